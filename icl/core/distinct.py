"""Find repeated rows, so that each is stored and scored once. 71 % of KDD's rows are repeats."""

import numpy as np

from icl.core.arrays import Array, Floats, Ints

_BLOCK_VALUES = 1 << 15


def distinct_rows(X: Floats) -> tuple[Floats, Ints, Ints]:
    """`np.unique(X, axis=0)` by hashing, with the rows in order of first appearance.

    Returns
    -------
    rows : (m, d) array
    inverse : (n,) array such that `rows[inverse]` is X
    counts : (m,) array of each row's multiplicity
    """
    step = max(1, _BLOCK_VALUES // X.shape[1])
    blocks = [slice(start, start + step) for start in range(0, len(X), step)]
    multipliers = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)
    hashes = np.concatenate([_scrambled(X[block]) @ multipliers for block in blocks])
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) == len(X):
        return X, np.arange(len(X)), np.ones(len(X), dtype=np.int64)
    if not all(np.array_equal(X[first[inverse[block]]], X[block]) for block in blocks):  # Hashes collided.
        _, first, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    inverse = np.argsort(order)[inverse.ravel()]
    return X[first[order]], inverse, np.bincount(inverse)


def _scrambled(block: Floats) -> Array:
    # Adding zero turns -0.0 into 0.0. Round numbers differ only in their top bits, which the
    # hash's multiplication would overflow and lose, so XOR those into the bottom bits.
    bits = np.add(block, 0.0, dtype=np.float64).view(np.uint64)
    bits ^= bits >> np.uint64(37)
    return bits
