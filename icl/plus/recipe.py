"""The members of `icl_plus`, by name. The constants were chosen on development data: docs/icl-plus.md."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.plus.ensemble import CALIBRATION_ROWS, Ensemble
from icl.plus.members import Member, Nearest, Plane, QuantileDistance
from icl.plus.search import Search
from icl.plus.views import NormalScores, Ranges, SoftScores, View, Whitened

PLANE_NEIGHBOURS = 16
PLANE_RIDGE = 0.003
STEP_NEIGHBOURS = 3
STEP_RIDGE = 0.3
# The rest apply when the training rows may hold anomalies.
TAME_SHARE = 0.99
CORE_SHARE = 0.75
QUANTILE_ROWS = 512
QUANTILE_RIDGE = 0.05
FIRST_REACH = 0.2
FINAL_REACH = 0.1

MEMBERS: dict[str, Callable[["Recipe"], Member]] = {
    "plane": lambda recipe: recipe.plane(),
    "steps": lambda recipe: recipe.nearest(recipe.whitened_by_steps(), 5),
    "ranks1": lambda recipe: recipe.nearest(NormalScores(recipe.soft, recipe.rows), 1),
    "ranks3": lambda recipe: recipe.nearest(NormalScores(recipe.soft, recipe.rows), 3),
    "ranges1": lambda recipe: recipe.nearest(Ranges(recipe.soft, recipe.rows), 1),
    "quantile_whitened": lambda recipe: recipe.quantile_distances_to_core[0],
    "quantile_ranks": lambda recipe: recipe.quantile_distances_to_core[1],
}
#: The members and their blend for clean training rows (False) and for contaminated ones (True).
DEFAULTS: dict[bool, tuple[Sequence[str], str]] = {
    False: (("plane", "steps", "ranks1"), "mean"),
    True: (("plane", "quantile_whitened", "quantile_ranks"), "max"),
}


class Recipe:
    """What the members learn from the training `rows`, of shape (n, d)."""

    def __init__(self, rows: Floats, contaminated: bool, seed: int, device: str = "cpu") -> None:
        self.rows: Floats = rows
        self.contaminated = contaminated
        self.rng = np.random.default_rng(seed)
        self.device = device
        # The square root of n is the z-score that one differing row among n would have.
        self.soft: SoftScores = SoftScores(rows, move=np.sqrt(len(rows)))
        self.reference = _without_surplus_copies(rows, PLANE_NEIGHBOURS + 1)

    def nearest(self, view: View, k: int) -> Member:
        """Finds rows in empty regions."""
        return Nearest(view, self.rows, self.reference, k, self.rng, self.device)

    def plane(self) -> Member:
        """Finds rows that break a relation, even one that holds only nearby."""
        view = Whitened.by_rows(self.soft, self.rows, PLANE_RIDGE)
        if self.contaminated:
            # Whiten without the farthest rows: one gross error would inflate the variance in its direction,
            # and so hide smaller errors there.
            tame = _lowest(np.linalg.norm(view(self.rows), axis=1), TAME_SHARE)
            view = Whitened.by_rows(self.soft, self.rows[tame], PLANE_RIDGE)
        return Plane(view, self.rows, self.reference, PLANE_NEIGHBOURS, self.rng, self.device)

    def whitened_by_steps(self) -> View:
        """A view that shrinks the directions in which rows differ from their neighbours: mostly noise."""
        view = Ranges(self.soft, self.rows)
        points = view(self.rows[self.reference])
        probes = points[self.rng.permutation(len(points))[:CALIBRATION_ROWS]]
        found = Search(points, min(STEP_NEIGHBOURS + 1, len(points)), self.rng, self.device)(probes)
        steps = (points[found] - probes[:, None]).reshape(-1, points.shape[1])
        return Whitened(view, steps / np.sqrt(np.mean(steps**2) + 1e-9), STEP_RIDGE)

    @cached_property
    def quantile_distances_to_core(self) -> list[Member]:
        """The core holds the rows that a first pass over all rows finds most ordinary."""
        ids = np.arange(len(self.rows))
        first = Ensemble(self._quantile_distances(ids, FIRST_REACH), "max", self.rows, self.rng)
        core = _lowest(first.standardised(self.rows, ids).sum(axis=0), CORE_SHARE)
        return self._quantile_distances(core, FINAL_REACH)

    def _quantile_distances(self, ids: Ints, reach: float) -> list[Member]:
        """Find clusters of anomalies, whose rows look normal among their few nearest neighbours."""
        trusted = self.rows[ids]
        # A column that is constant only among the trusted rows is usually just a rare category.
        soft = SoftScores(trusted, move=1.0)
        views = Whitened.by_rows(soft, trusted, QUANTILE_RIDGE), NormalScores(soft, trusted)
        sample = self.rng.permutation(ids)[:QUANTILE_ROWS]
        return [QuantileDistance(view, self.rows, sample, reach) for view in views]


def _lowest(values: Floats, share: float) -> Ints:
    # Rounding keeps the last bits, which change with the columns' units, from deciding ties.
    return np.sort(np.argsort(values.round(6), kind="stable")[: int(np.ceil(share * len(values)))])


def _without_surplus_copies(rows: Floats, most: int) -> Ints:
    """The indices of all rows, but with at most `most` copies of each."""
    _, inverse, counts = distinct_rows(rows)
    order = np.argsort(inverse, kind="stable")
    copy_number = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(order[copy_number < most])
