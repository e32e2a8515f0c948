"""Exact nearest neighbours from scikit-learn's search, for KNN and LOF.

Above 15 columns, scikit-learn computes |q - x|² as |q|² - 2qx + |x|², which loses the digits of a small
distance between large values, such as KDD's byte counts. Its trees are exact, but far slower on wide
data. So its search only proposes candidates, and their distances are computed again.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from icl.core.arrays import Array, Floats, Ints
from icl.core.distinct import distinct_rows

_SPARE_CANDIDATES = 3
_VALUES_AT_ONCE = 2**21


class Neighbours:
    """Finds the nearest rows of X. Among rows at the same distance, the one that appears first wins.

    Attributes
    ----------
    rows : (m, d) array
        X without the copies of a row beyond the `most` that a search can return.
    position : (n,) array
        For each row of X, the index in `rows` of its first copy.
    """

    def __init__(self, X: Floats, most: int) -> None:
        distinct, inverse, counts = distinct_rows(X)
        copies = np.minimum(counts, most)
        self.rows = np.repeat(distinct, copies, axis=0)
        self.position = (copies.cumsum() - copies)[inverse]
        self._centre = np.quantile(distinct, 0.5, axis=0, method="lower")
        self._search = NearestNeighbors().fit(self.rows - self._centre)

    def __call__(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """The distances to the k nearest `rows`, ascending, and their indices; both of shape (n, k)."""
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.intp)
        pending, count = np.arange(len(queries)), k + _SPARE_CANDIDATES
        while len(pending):
            count = min(count, len(self.rows))
            step = max(1, _VALUES_AT_ONCE // count)
            unsure = []
            for start in range(0, len(pending), step):
                block = pending[start : start + step]
                distances[block], indices[block], sure = self._among_candidates(queries[block], k, count)
                unsure.append(block[~sure])
            pending, count = np.concatenate(unsure), 8 * count
        return distances, indices

    def _among_candidates(self, queries: Floats, k: int, count: int) -> tuple[Floats, Ints, Array]:
        """The k nearest of `count` candidates, and whether every other row is certainly farther."""
        centred = queries - self._centre
        if count < len(self.rows):
            rough, candidates = self._search.kneighbors(centred, count)
            candidates.sort(axis=1)
        else:
            rough, candidates = (
                np.full((len(queries), 1), np.inf),
                np.tile(np.arange(count), (len(queries), 1)),
            )
        squared = np.empty(candidates.shape)
        step = max(1, _VALUES_AT_ONCE // (16 * count * queries.shape[1]))
        for start in range(0, len(queries), step):
            block = slice(start, start + step)
            offsets = self.rows[candidates[block]] - queries[block, None]
            squared[block] = np.einsum("ncd,ncd->nc", offsets, offsets)
        order = np.argsort(squared, axis=1, kind="stable")[:, :k]
        distances = np.sqrt(np.take_along_axis(squared, order, axis=1))
        radius = distances[:, -1]
        # A bound on the rounding error in the rough squared distance of any row within that radius.
        error = (
            (queries.shape[1] + 8) * np.finfo(float).eps * (2 * np.linalg.norm(centred, axis=1) + radius) ** 2
        )
        sure = (rough[:, -1] ** 2 > radius**2 + error) | (count == len(self.rows))
        return distances, np.take_along_axis(candidates, order, axis=1), sure
