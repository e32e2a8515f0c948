"""Keep ICL's unscaled inputs within what float32 can compute. Ordinary data passes through unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import InputError

# If a column's median is this many times its spread, float32 has only 8 bits left for its variation.
_CENTRE_RATIO = 2**16
# Beyond this multiple of the training values, normalising across windows rounds the other windows to zero.
_CLIP_RATIO = 1e9
# Batch norm squares the activations, and float32 ends at 3e38.
_LARGEST_TRAINING_VALUE = 1e17
# Smaller differences round away when the first layer's biases are added.
_SMALLEST_RANGE = 1e-6


@dataclass(frozen=True)
class InputRange:
    """For each column, the offset that is subtracted and the magnitude at which the result is clipped."""

    offsets: Floats
    limits: Floats

    @classmethod
    def fit(cls, X: Floats, names: Sequence[str] | None = None) -> Self:
        """Centre the columns that float32 cannot resolve, and refuse those that it cannot hold."""
        offsets = np.array([_offset(column) for column in X.T])
        lowest, highest = X.min(axis=0) - offsets, X.max(axis=0) - offsets
        magnitudes = np.maximum(-lowest, highest)
        if magnitudes.max() > _LARGEST_TRAINING_VALUE:
            j = int(magnitudes.argmax())
            row = np.abs(X[:, j] - offsets[j]).argmax()
            raise InputError(
                f"Column {j if names is None else repr(names[j])} holds {X[row, j]:.3g} in row {row}, which "
                "is too large for ICL to train on. Correct the value, rescale the column or use icl_plus."
            )
        if 0 < (widest := (highest - lowest).max()) < _SMALLEST_RANGE:
            raise InputError(
                f"No column of X varies by more than {widest:.3g}, which is too little for ICL to resolve. "
                "Rescale the columns or use icl_plus."
            )
        return cls(offsets, cls.limits_for(magnitudes))

    @staticmethod
    def limits_for(magnitudes: Floats) -> Floats:
        return _CLIP_RATIO * np.maximum(magnitudes, 1)

    def apply(self, X: Floats) -> tuple[Floats, Floats]:
        """The networks' input in float32, (n, d), and the powers of ten clipped from each row, (n,)."""
        shifted = X - self.offsets if self.offsets.any() else X
        if max(-shifted.min(), shifted.max()) <= self.limits.min():
            return shifted.astype(np.float32), np.zeros(len(X))
        excess = np.log10(np.maximum(np.abs(shifted) / self.limits, 1)).sum(axis=1)
        return shifted.clip(-self.limits, self.limits).astype(np.float32), excess


def _offset(column: Floats) -> float:
    """The column's median if float32 cannot resolve the typical distance from it, and otherwise 0."""
    median = np.quantile(column, 0.5, method="lower")
    distances = np.abs(column[column != median] - median)
    typical = np.median(distances) if len(distances) else 1.0
    return float(median) if abs(median) / _CENTRE_RATIO > typical else 0.0
