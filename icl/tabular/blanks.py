"""Guess a blank from the rest of its row, so that a row is not odd merely for having one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats

#: With more features than this, a blank gets the typical value: the regression would cost too much.
MAX_REGRESSED = 256
_ROWS_FITTED = 5000
_FARTHEST = 6.0
_RIDGE = 1e-3


@dataclass(frozen=True)
class Guesser:
    """The conditional mean of a Gaussian fitted to the features."""

    #: (d,)
    mean: Floats
    #: (d, d), or empty when there are too many features.
    precision: Floats

    @classmethod
    def fit(cls, X: Floats) -> Self:
        X = np.clip(X[:: 1 + len(X) // _ROWS_FITTED], -_FARTHEST, _FARTHEST)
        n, d = X.shape
        guesser = cls(np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1), np.empty((0, 0)))
        if d > MAX_REGRESSED:
            return guesser
        ordinary = np.ones(n, dtype=bool)
        # Each round improves the guesses, and leaves out the rows that would blur the relations.
        for _ in range(4):
            filled = guesser.fill(X)
            mean = filled[ordinary].mean(axis=0)
            centred = filled - mean
            covariance = centred[ordinary].T @ centred[ordinary] / ordinary.sum()
            guesser = cls(mean, np.linalg.inv(covariance + (_RIDGE + 0.1 * d / n) * np.eye(d)))
            distances = ((centred @ guesser.precision) * centred).sum(axis=1)
            ordinary = distances <= np.quantile(distances, 0.98, method="higher")
        return guesser

    def fill(self, X: Floats) -> Floats:
        """A copy of X, of shape (n, d), with a guess for each NaN."""
        blank = np.isnan(X)
        filled = np.where(blank, self.mean, X)
        if not self.precision.size:
            return filled
        counts = blank.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, 1 + len(alike) * count**2 // 2**22):
                at = np.nonzero(blank[rows])[1].reshape(len(rows), count)
                pull = (np.clip(filled[rows], -_FARTHEST, _FARTHEST) - self.mean) @ self.precision
                blocks = self.precision[at[:, :, None], at[:, None, :]]
                shift = np.linalg.solve(blocks, np.take_along_axis(pull, at, axis=1)[:, :, None])
                filled[rows[:, None], at] -= shift[:, :, 0]
        return filled
