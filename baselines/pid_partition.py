"""PIDForest's split: the cut of a column into at most three buckets that best explains its sparsity."""

import numpy as np

from icl.baselines.compiled import compiled
from icl.core.arrays import Floats

#: Relative differences this small are rounding, not structure.
_ROUNDING = 1e-12


@compiled
def best_partitions(columns: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Search every partition of every column.

    Each distinct value owns the cell between the midpoints to its neighbours. A partition
    joins adjacent cells, and its quality is the sum over its buckets of width² / count.

    Parameters
    ----------
    columns : (d, n) array, each row sorted
    low, high : (d,) arrays
        The node's box, upper ends excluded.

    Returns
    -------
    gains : (d,) array
        The share of the possible improvement over one bucket; 0 if there is none.
    cuts : (d, 2) array
        With two buckets, the second cut is `high`.
    """
    d, n = columns.shape
    gains, cuts = np.zeros(d), np.zeros((d, 2))
    # For each cell border: its position, and the width and count to its left.
    border, width, count = np.zeros(n + 1), np.zeros(n + 1), np.zeros(n + 1)
    rest = np.zeros(n + 1)
    for j in range(d):
        cells = 1
        for i in range(1, n):
            before, after = columns[j, i - 1], columns[j, i]
            if after > before:
                middle = before / 2 + after / 2
                border[cells] = middle if middle > before else after
                width[cells], count[cells] = (border[cells] - low[j]) / (high[j] - low[j]), i
                cells += 1
        border[cells], width[cells], count[cells] = high[j], 1.0, n
        finest = 0.0
        for a in range(cells):
            finest += (width[a + 1] - width[a]) ** 2 / (count[a + 1] - count[a])
            rest[a] = (1 - width[a]) ** 2 / (n - count[a])
        if finest - 1 / n <= _ROUNDING * finest:
            continue
        best, first, second = 0.0, 1, cells
        for a in range(1, cells):
            quality = width[a] ** 2 / count[a] + rest[a]
            if quality > best * (1 + _ROUNDING):
                best, first = quality, a
        for a in range(1, cells - 1):
            leading = width[a] ** 2 / count[a]
            for b in range(a + 1, cells):
                quality = leading + (width[b] - width[a]) ** 2 / (count[b] - count[a]) + rest[b]
                if quality > best * (1 + _ROUNDING):
                    best, first, second = quality, a, b
        gains[j] = (best - 1 / n) / (finest - 1 / n)
        cuts[j, 0], cuts[j, 1] = border[first], border[second]
    return gains, cuts
