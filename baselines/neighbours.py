"""The training rows' nearest neighbours, with each repeated row stored and looked up once."""

from collections.abc import Callable

import numpy as np

from icl.baselines.kdtree import build_tree, nearest, scanned_share
from icl.baselines.sieve import LARGEST_VALUE, nearest_by_sieve
from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows

#: Turns the distances to, and the numbers of, k neighbours, both (n, k), into scores of shape (n,).
Summary = Callable[[Floats, Ints], Floats]

_BLOCK_NEIGHBOURS = 1 << 20
#: The sieve pays on data this wide, for this many queries, if the tree would scan this share of the rows.
_WIDE, _MANY_QUERIES, _SCANNED_SHARE = 24, 500, 0.08
_PROBES = 32


class Neighbours:
    """The k nearest of the rows of X, copies counted. Neighbours are numbered as in `rows`."""

    def __init__(self, X: Floats, k: int) -> None:
        self.k = k
        self.rows, self.inverse, self.counts = distinct_rows(X)
        self.tree = build_tree(self.rows)

    def score(self, X: Floats, summary: Summary) -> Floats:
        """Summarise the neighbours of each row of X, in blocks that bound the memory."""
        rows, inverse, _ = distinct_rows(X)
        step = max(1, _BLOCK_NEIGHBOURS // self.k)
        blocks = (rows[start : start + step] for start in range(0, len(rows), step))
        return np.concatenate([summary(*self._nearest(b, self.k)) for b in blocks])[inverse]

    def of_training_rows(self) -> tuple[Floats, Ints]:
        """Distances and numbers for each distinct training row, leaving out one copy of the row itself."""
        distances, found = self._nearest(self.rows, self.k + 1)
        return distances[:, 1:], found[:, 1:]

    def _nearest(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """By the cheaper of two searches, whose results are identical."""
        if (
            queries.shape[1] >= _WIDE
            and len(queries) >= _MANY_QUERIES
            and all(max(X.max(), -X.min()) < LARGEST_VALUE for X in (queries, self.rows))
            and scanned_share(self.tree, self.counts, queries[:: len(queries) // _PROBES], k) > _SCANNED_SHARE
        ):
            return nearest_by_sieve(self.rows, self.counts, queries, k)
        return nearest(self.tree, self.counts, queries, k)
