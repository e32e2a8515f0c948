"""Explain cells that are wrong together, as a price is with the total and the tax computed from it.

They agree with each other, so changing one alone does not help, and the blame would fall on a sound cell.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.explain import Explanation

#: A cell is far out at this distance from the median. The encoder gives features a spread of about 1.
_FAR = 3.0
_DONORS = 32
#: Changing the far cells together must help this many times as much as the best single change.
_BETTER = 2.0


def with_joint_changes(
    singly: Explanation, detector: Detector, X: Floats, groups: Sequence[Sequence[int]]
) -> Explanation:
    """`singly`, but where it helps far more, with a row's far cells all taken from one similar row.

    The farthest of them gets the whole drop, and the others less, in proportion to their distances.
    """
    reference = detector.reference_rows_
    offsets = np.abs(X - np.median(reference, axis=0))
    distances = np.column_stack([offsets[:, group].max(axis=1) for group in groups])
    far = distances > _FAR
    rows = np.flatnonzero(far.sum(axis=1) > 1)
    if not len(rows):
        return singly
    replaced = np.zeros(X.shape, dtype=bool)
    for g, group in enumerate(groups):
        replaced[:, group] = far[:, [g]]

    def similar(i: int) -> Ints:
        sound = ~replaced[i]
        return cdist([X[i] * sound], reference * sound)[0].argsort(kind="stable")[:_DONORS]

    drops, expected = singly.drops.copy(), singly.expected.copy()
    best = _BETTER * drops[rows].max(axis=1)
    for donors in np.column_stack([similar(i) for i in rows.tolist()]):
        changed = np.where(replaced[rows], reference[donors], X[rows])
        falls = singly.scores[rows] - detector.decision_function(changed)
        for at in np.flatnonzero(falls > best):
            i, best[at] = rows[at], falls[at]
            drops[i] = falls[at] * far[i] * distances[i] / distances[i].max()
            expected[i] = changed[at]
    return Explanation(singly.scores, drops, expected)
