"""Which training row a scored row is a copy of. That row is left out, so that it cannot hide an anomaly."""

import numpy as np
from scipy.spatial import KDTree

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.plus.views import View

#: In standard deviations. Far above what rounding moves a row by, and far below the usual gap between rows.
RADIUS = 0.01


def first_equal(training: Floats, X: Floats) -> Ints:
    """For each row of X, the index of the first training row that equals it, or -1."""
    _, inverse, _ = distinct_rows(np.vstack([training, X]))
    first = np.unique(inverse, return_index=True)[1][inverse[len(training) :]]
    return np.where(first < len(training), first, -1)


class Copies:
    """Recognises the training `rows` after rounding, as by a text file or another processor."""

    def __init__(self, view: View, rows: Floats) -> None:
        self._view = view
        self._first = np.unique(distinct_rows(rows)[1], return_index=True)[1]
        self._tree = KDTree(view(rows[self._first]), balanced_tree=False)

    def nearly_equal(self, X: Floats) -> tuple[Ints, Floats]:
        """For each row, the index of the nearest training row within `RADIUS` or -1, and a weight.

        The weight falls smoothly from 1 for an exact copy to 0 at `RADIUS`.
        """
        distances, found = self._tree.query(self._view(X), distance_upper_bound=RADIUS)
        # The tree answers with the number of its points where none is in range.
        indices = np.append(self._first, -1)[found]
        return indices, (1 - np.minimum(distances / RADIUS, 1) ** 2) ** 2
