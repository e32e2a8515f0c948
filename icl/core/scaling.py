"""Column scaling learned from the training rows. Which one applies is each method's own setting."""

from typing import NamedTuple

import numpy as np

from icl.core.arrays import Array, Floats
from icl.core.errors import InputError, unknown_name

SCALES = ("none", "zscore", "minmax", "continuous")


class Scaling(NamedTuple):
    """The map x -> (x - shift) / spread, with both of shape (d,)."""

    shift: Floats
    spread: Floats

    def __call__(self, X: Floats) -> Floats:
        if not self.shift.any() and (self.spread == 1).all():
            return X
        scaled = X - self.shift
        scaled /= self.spread
        return scaled


def fit_scaling(X: Floats, scale: str, padding: float = 0.0) -> Scaling:
    """Learn the scaling called `scale`. `padding` is added to each spread, and a spread of 0 becomes 1.

    `continuous` is a z-score that leaves one-hot columns at 0 and 1.
    """
    if scale not in SCALES:
        raise unknown_name("scale", scale, SCALES)
    if scale == "none":
        return Scaling(np.zeros(X.shape[1]), np.ones(X.shape[1]))
    low, high = X.min(axis=0), X.max(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        shift, spread = (low, high - low) if scale == "minmax" else (X.mean(axis=0), X.std(axis=0))
    # Rounding gives a constant column, of 0.1 say, a tiny deviation that must not be divided by.
    shift, spread = np.where(low == high, low, shift), np.where(low == high, 0.0, spread) + padding
    if not np.isfinite(spread).all():
        column = np.argmin(np.isfinite(spread))
        raise InputError(f"Column {column} has values too large to compute with. Rescale it.")
    spread[spread == 0] = 1.0
    if scale == "continuous":
        one_hot = one_hot_columns(X)
        shift[one_hot], spread[one_hot] = 0.0, 1.0
    return Scaling(shift, spread)


def one_hot_columns(X: Floats) -> Array:
    """A mask, of shape (d,), of the runs of adjacent 0/1 columns that hold exactly one 1 in every row."""
    ones = np.ascontiguousarray((X == 1).T)
    binary = ones.sum(axis=1) + (X == 0).sum(axis=0) == len(X)
    mask = np.zeros(X.shape[1], dtype=bool)
    for start in np.flatnonzero(binary):
        covered = np.zeros(len(X), dtype=bool)
        for end in range(start, X.shape[1]):
            if mask[end] or not binary[end] or (covered & ones[end]).any():
                break
            covered |= ones[end]
            if covered.all():
                mask[start : end + 1] = True
                break
    return mask
