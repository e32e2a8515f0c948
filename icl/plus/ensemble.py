"""Which members `icl_plus` has, and how their scores become one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from icl.arrays import Floats, Ints
from icl.baselines.distinct import distinct_rows
from icl.plus.members import Crowd, Member, Nearest, Plane, View
from icl.plus.views import NormalScores, Whitened, soften

PLANE_NEIGHBOURS = 16
PLANE_RIDGE = 0.003
RANK_NEIGHBOURS = 3
#: With anomalies among the training rows: the share that is trusted, and the sample that stands for it.
CORE_SHARE = 0.75
CROWD_ROWS = 512
CROWD_RIDGE = 0.05
CALIBRATION_ROWS = 2048


class Ensemble:
    """Members on a common scale, set by the training rows' scores with each row left out."""

    def __init__(
        self, local: Sequence[Member], crowd: Sequence[Member], rows: Floats, rng: np.random.Generator
    ) -> None:
        self._members = [*local, *crowd]
        self._crowd = slice(len(local), None)
        probes = rng.permutation(len(rows))[:CALIBRATION_ROWS]
        scores = self._raw(rows[probes], probes)
        self._usual = np.median(scores, axis=1, keepdims=True)
        # For normal scores this is their standard deviation; one wild row moves it far less.
        excess = np.maximum(scores - self._usual, 0).mean(axis=1, keepdims=True)
        self._spread = np.sqrt(2 * np.pi) * excess + 1e-3

    def standardised(self, X: Floats, own: Ints) -> Floats:
        """(members, n) scores in standard deviations above the usual training row's."""
        scores = (self._raw(X, own) - self._usual) / self._spread
        # A small, consistent group is far from the crowd too. It should not outrank a row that is like no other.
        scores[self._crowd] = soften(scores[self._crowd])
        return scores

    def __call__(self, X: Floats, own: Ints) -> Floats:
        """(n,) a smooth maximum over the members: one alarm is enough."""
        return logsumexp(self.standardised(X, own), axis=0) - np.log(len(self._members))

    def _raw(self, X: Floats, own: Ints) -> Floats:
        return np.array([member(X, own) for member in self._members])


class Design:
    """The recipe for the training `rows`, of shape (n, d). The ablation overrides one step at a time."""

    def __init__(self, rows: Floats, seed: int, device: str = "cpu") -> None:
        self.rows = rows
        self.rng = np.random.default_rng(seed)
        self.device = device
        self.reference = _without_surplus_copies(rows, PLANE_NEIGHBOURS + 1)

    def build(self, contaminated: bool) -> Ensemble:
        """The fitted ensemble."""
        if contaminated:
            return Ensemble([self.plane()], self.crowd(self.core(), reach=0.1), self.rows, self.rng)
        return Ensemble([self.plane(), self.ranks()], [], self.rows, self.rng)

    def whitened(self, rows: Floats, ridge: float) -> View:
        """The view in which a broken relation between columns is a long way."""
        return Whitened(rows, ridge)

    def plane(self) -> Member:
        """Finds rows that break a relation, even one that holds only nearby."""
        view = self.whitened(self.rows, PLANE_RIDGE)
        return Plane(view, self.rows, self.reference, PLANE_NEIGHBOURS, self.rng, self.device)

    def ranks(self) -> Member:
        """Finds rows in empty regions, whatever the columns' tails."""
        return Nearest(
            NormalScores(self.rows), self.rows, self.reference, RANK_NEIGHBOURS, self.rng, self.device
        )

    def crowd(self, ids: Ints, reach: float) -> list[Member]:
        """Distances to the nearest `reach` of the rows `ids`: too many for a cluster of anomalies to supply."""
        sample = self.rng.permutation(ids)[:CROWD_ROWS]
        views = self.whitened(self.rows[ids], CROWD_RIDGE), NormalScores(self.rows[ids])
        return [Crowd(view, self.rows, sample, reach) for view in views]

    def core(self) -> Ints:
        """The rows nearest to the crowd of all rows."""
        ids = np.arange(len(self.rows))
        first = Ensemble(self.crowd(ids, reach=0.2), [], self.rows, self.rng)
        suspicion = first.standardised(self.rows, ids).sum(axis=0)
        # Rounding keeps the last bits, which change with the columns' units, from deciding ties.
        return np.sort(np.argsort(suspicion.round(8), kind="stable")[: int(np.ceil(CORE_SHARE * len(ids)))])


def _without_surplus_copies(rows: Floats, most: int) -> Ints:
    """The numbers of all rows but those repeated more often than any neighbourhood can hold."""
    _, inverse, counts = distinct_rows(rows)
    order = np.argsort(inverse, kind="stable")
    copy_number = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(order[copy_number < most])
