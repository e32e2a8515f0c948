"""The recipe of `icl_plus`. Its constants were chosen on development data: see docs/icl-plus.md."""

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.plus.ensemble import Ensemble
from icl.plus.members import Member, Nearest, Plane, QuantileDistance, View
from icl.plus.views import NormalScores, SoftScores, Whitened

PLANE_NEIGHBOURS = 16
PLANE_RIDGE = 0.003
RANK_NEIGHBOURS = 3
# The rest apply when the training rows may hold anomalies.
TAME_SHARE = 0.99
CORE_SHARE = 0.75
QUANTILE_ROWS = 512
QUANTILE_RIDGE = 0.05
FIRST_REACH = 0.2
FINAL_REACH = 0.1


class EnsembleRecipe:
    """Builds the ensemble for training `rows`, of shape (n, d). The ablation overrides single steps."""

    def __init__(self, rows: Floats, contaminated: bool, seed: int, device: str = "cpu") -> None:
        self.rows = rows
        self.contaminated = contaminated
        self.rng = np.random.default_rng(seed)
        self.device = device
        # The square root of n is the z-score that one differing row among n would have.
        self.soft = SoftScores(rows, move=np.sqrt(len(rows)))
        self.reference = _without_surplus_copies(rows, PLANE_NEIGHBOURS + 1)

    def build(self) -> Ensemble:
        """The fitted ensemble."""
        return Ensemble(self.members(), self.rows, self.rng)

    def members(self) -> list[Member]:
        """The scores to combine: the plane first, then those that find what it misses."""
        if self.contaminated:
            return [self.plane(), *self.quantile_distances(self.core(), FINAL_REACH)]
        return [self.plane(), self.ranks()]

    def metric(self) -> View:
        """The whitened view, in which a row that breaks a linear relation lies far from the others."""
        view = Whitened(self.soft, self.rows, PLANE_RIDGE)
        if not self.contaminated:
            return view
        # Whiten without the farthest rows: one gross error would inflate the variance in its direction,
        # and so hide smaller errors there.
        tame = _lowest(np.linalg.norm(view(self.rows), axis=1), TAME_SHARE)
        return Whitened(self.soft, self.rows[tame], PLANE_RIDGE)

    def plane(self) -> Member:
        """Finds rows that break a relation, even one that holds only nearby."""
        return Plane(self.metric(), self.rows, self.reference, PLANE_NEIGHBOURS, self.rng, self.device)

    def ranks(self) -> Member:
        """Finds rows in empty regions, whatever the columns' tails."""
        view = NormalScores(self.soft, self.rows)
        return Nearest(view, self.rows, self.reference, RANK_NEIGHBOURS, self.rng, self.device)

    def quantile_distances(self, ids: Ints, reach: float) -> list[Member]:
        """Find clusters of anomalies, whose rows look normal among their few nearest neighbours."""
        trusted = self.rows[ids]
        # A column that is constant only among the trusted rows is usually just a rare category.
        soft = SoftScores(trusted, move=1.0)
        views = Whitened(soft, trusted, QUANTILE_RIDGE), NormalScores(soft, trusted)
        sample = self.rng.permutation(ids)[:QUANTILE_ROWS]
        return [QuantileDistance(view, self.rows, sample, reach) for view in views]

    def core(self) -> Ints:
        """The indices of the rows that a first pass of the quantile distances finds most ordinary."""
        ids = np.arange(len(self.rows))
        first = Ensemble(self.quantile_distances(ids, FIRST_REACH), self.rows, self.rng)
        return _lowest(first.standardised(self.rows, ids).sum(axis=0), CORE_SHARE)


def _lowest(values: Floats, share: float) -> Ints:
    # Rounding keeps the last bits, which change with the columns' units, from deciding ties.
    return np.sort(np.argsort(values.round(6), kind="stable")[: int(np.ceil(share * len(values)))])


def _without_surplus_copies(rows: Floats, most: int) -> Ints:
    """The indices of all rows, but with at most `most` copies of each."""
    _, inverse, counts = distinct_rows(rows)
    order = np.argsort(inverse, kind="stable")
    copy_number = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(order[copy_number < most])
