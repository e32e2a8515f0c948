"""Exact nearest neighbours for data too wide for a tree: matrix products rule rows out, differences decide.

A float32 product, less its largest possible rounding error, is a lower bound on a squared distance.
Only rows whose bound is small enough have their distance computed, exactly as the k-d tree does.
"""

import numpy as np

from icl.baselines.compiled import compiled
from icl.core.arrays import Floats, Ints

_BLOCK_QUERIES, _BLOCK_ROWS = 256, 1024
#: Squares of larger values would overflow float32.
LARGEST_VALUE = 1e15
#: More than products can lose to underflow.
_UNDERFLOW = 1e-30


def nearest_by_sieve(rows: Floats, counts: Ints, queries: Floats, k: int) -> tuple[Floats, Ints]:
    """The result of `kdtree.nearest`, for values within ±LARGEST_VALUE."""
    centre = np.median(rows[:: 1 + len(rows) // 256], axis=0)
    right = _with_norms(rows - centre)
    right[:, :-2] *= -2
    right[:, -2:] = right[:, :-3:-1].copy()
    rows = np.require(rows, requirements=["C", "W"])
    squared = np.full((len(queries), k), np.inf)
    found = np.zeros((len(queries), k), dtype=np.int64)
    for start in range(0, len(queries), _BLOCK_QUERIES):
        block = slice(start, start + _BLOCK_QUERIES)
        asked = queries[block].copy()
        left = _with_norms(asked - centre)
        for first in range(0, len(rows), _BLOCK_ROWS):
            bounds = left @ right[first : first + _BLOCK_ROWS].T
            _sift(bounds, first, rows, counts, asked, squared[block], found[block])
    return np.sqrt(squared, out=squared), found


def _with_norms(X: Floats) -> Floats:
    """Each row followed by 1 and by its squared norm, shrunk by more than a float32 product's error."""
    n, d = X.shape
    extended = np.ones((n, d + 2), dtype=np.float32)
    extended[:, :d] = X
    extended[:, -1] = np.einsum("ij,ij->i", X, X) * (1 - 4 * (d + 8) * 2.0**-24) - _UNDERFLOW
    return extended


@compiled
def _sift(
    bounds: Floats, first: int, rows: Floats, counts: Ints, queries: Floats, squared: Floats, found: Ints
) -> None:
    last = squared.shape[1] - 1
    for i in range(len(queries)):
        limit = squared[i, last]
        for r in range(bounds.shape[1]):
            if bounds[i, r] > limit:
                continue
            row, distance = first + r, 0.0
            for j in range(queries.shape[1]):
                distance += (queries[i, j] - rows[row, j]) ** 2
            # Rows come in order, so among equal distances the lowest number stays ahead.
            for _ in range(counts[row]):
                if distance >= limit:
                    break
                slot = last
                while slot and distance < squared[i, slot - 1]:
                    squared[i, slot], found[i, slot] = squared[i, slot - 1], found[i, slot - 1]
                    slot -= 1
                squared[i, slot], found[i, slot] = distance, row
                limit = squared[i, last]
