"""The training rows' nearest neighbours, with each repeated row stored and looked up once."""

from collections.abc import Callable

import numpy as np

from icl.arrays import Floats, Ints
from icl.baselines.distinct import distinct_rows
from icl.baselines.kdtree import build_tree, nearest

#: Turns the distances to, and the numbers of, k neighbours, both (n, k), into scores of shape (n,).
Summary = Callable[[Floats, Ints], Floats]

_BLOCK_NEIGHBOURS = 1 << 20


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
        return np.concatenate([summary(*nearest(self.tree, self.counts, b, self.k)) for b in blocks])[inverse]

    def of_training_rows(self) -> tuple[Floats, Ints]:
        """Distances and numbers for each distinct training row, leaving out one copy of the row itself."""
        distances, found = nearest(self.tree, self.counts, self.rows, self.k + 1)
        return distances[:, 1:], found[:, 1:]
