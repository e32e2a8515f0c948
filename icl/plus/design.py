"""The recipe of `icl_plus`. Its numbers were chosen on development data: see docs/icl-plus.md."""

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.plus.ensemble import Ensemble
from icl.plus.members import Crowd, Member, Nearest, Plane, View
from icl.plus.views import NormalScores, SoftScores, Whitened

PLANE_NEIGHBOURS = 16
PLANE_RIDGE = 0.003
RANK_NEIGHBOURS = 3
# The rest apply when the training rows may hold anomalies.
TAME_SHARE = 0.99
CORE_SHARE = 0.75
CROWD_ROWS = 512
CROWD_RIDGE = 0.05
FIRST_REACH = 0.2
FINAL_REACH = 0.1


class Design:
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
        """The plane, then the members that cover what it misses."""
        if self.contaminated:
            return [self.plane(), *self.crowds(self.core(), FINAL_REACH)]
        return [self.plane(), self.ranks()]

    def metric(self) -> View:
        """The view in which breaking a relation between columns is a long way."""
        view = Whitened(self.soft, self.rows, PLANE_RIDGE)
        if not self.contaminated:
            return view
        # One gross error would pass for variance in the very direction that gives the others away.
        tame = _lowest(np.linalg.norm(view(self.rows), axis=1), TAME_SHARE)
        return Whitened(self.soft, self.rows[tame], PLANE_RIDGE)

    def plane(self) -> Member:
        """Finds rows that break a relation, even one that holds only nearby."""
        return Plane(self.metric(), self.rows, self.reference, PLANE_NEIGHBOURS, self.rng, self.device)

    def ranks(self) -> Member:
        """Finds rows in empty regions, whatever the columns' tails."""
        view = NormalScores(self.soft, self.rows)
        return Nearest(view, self.rows, self.reference, RANK_NEIGHBOURS, self.rng, self.device)

    def crowds(self, ids: Ints, reach: float) -> list[Member]:
        """Find clusters of anomalies, which vouch for each other in a small neighbourhood."""
        trusted = self.rows[ids]
        # A column that is constant only among the trusted rows is usually a rare category, no more.
        soft = SoftScores(trusted, move=1.0)
        views = Whitened(soft, trusted, CROWD_RIDGE), NormalScores(soft, trusted)
        sample = self.rng.permutation(ids)[:CROWD_ROWS]
        return [Crowd(view, self.rows, sample, reach) for view in views]

    def core(self) -> Ints:
        """The numbers of the rows nearest to the crowd of all rows."""
        ids = np.arange(len(self.rows))
        first = Ensemble(self.crowds(ids, FIRST_REACH), self.rows, self.rng)
        return _lowest(first.standardised(self.rows, ids).sum(axis=0), CORE_SHARE)


def _lowest(values: Floats, share: float) -> Ints:
    # Rounding keeps the last bits, which change with the columns' units, from deciding ties.
    return np.sort(np.argsort(values.round(6), kind="stable")[: int(np.ceil(share * len(values)))])


def _without_surplus_copies(rows: Floats, most: int) -> Ints:
    """The numbers of all rows but the copies beyond what any neighbourhood can hold."""
    _, inverse, counts = distinct_rows(rows)
    order = np.argsort(inverse, kind="stable")
    copy_number = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(order[copy_number < most])
