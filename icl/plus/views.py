"""The coordinates in which `icl_plus` measures distances. Each is learned from rows of shape (n, d)."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from icl.core.arrays import Floats

#: Maps rows (n, d) to the coordinates in which distances are taken.
View = Callable[[Floats], Floats]

#: Standard deviations from the mean at which `soften` turns logarithmic.
LINEAR_RANGE = 3.0
#: For a column's mean and spread, deviations are clipped at this many times their 90th percentile.
_WILD = 20.0
_KNOT_LEVELS = ndtr(np.linspace(-4.5, 4.5, 1024))
_LARGEST = 1e300


def soften(Z: Floats) -> Floats:
    """Leave ordinary z-scores as they are, which keeps linear relations exact, and compress the others."""
    ordinary = np.clip(Z, -LINEAR_RANGE, LINEAR_RANGE)
    return ordinary * (1 + np.log(np.clip(np.abs(Z), LINEAR_RANGE, _LARGEST) / LINEAR_RANGE))


class SoftScores:
    """Softened z-scores, with a mean and a spread that a few wild cells cannot move.

    A constant column has no unit, so any move from its value gets the z-score `move`.
    """

    def __init__(self, X: Floats, move: float) -> None:
        self._centre = np.quantile(X, 0.5, axis=0, method="lower")
        self._spread = np.ones(X.shape[1])
        self._constant = (self._centre == X).all(axis=0)
        self._move = move
        for j in np.flatnonzero(~self._constant):
            deviations = X[:, j] - self._centre[j]
            sizes = np.sort(np.abs(deviations[deviations != 0]))
            large = sizes[int(0.9 * (len(sizes) - 1))]
            tamed = np.clip(deviations, -_WILD * large, _WILD * large) / large
            self._centre[j] += large * tamed.mean()
            self._spread[j] = large * tamed.std()

    def __call__(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = (X - self._centre) / self._spread
            # A move in the last few bits is rounding, and fades to nothing.
            rounding = 1e-13 * np.abs(self._centre[self._constant]) + 1e-200
            Z[:, self._constant] = self._move * np.clip(Z[:, self._constant] / rounding, -1, 1) ** 3
        return soften(Z)


class Ranges:
    """Soft scores divided by each column's range, and then by one number that makes the mean variance 1."""

    def __init__(self, soft: SoftScores, X: Floats) -> None:
        self._soft = soft
        Z = soft(X)
        ranges = np.where(np.ptp(Z, axis=0) > 0, np.ptp(Z, axis=0), np.sqrt(len(X)))
        self._units = ranges * (np.sqrt((Z / ranges).var(axis=0).mean()) or 1.0)

    def __call__(self, X: Floats) -> Floats:
        return self._soft(X) / self._units


class Whitened:
    """A view, stretched along the directions in which the `deviations`, of shape (n, d), hardly vary.

    `ridge` is added to every variance, so that no direction is stretched without bound.
    """

    def __init__(self, view: View, deviations: Floats, ridge: float) -> None:
        n, d = deviations.shape
        self._view = view
        # Wide data has at most n directions, and its d x d covariance is never formed.
        if d > n:
            _, singular, directions = np.linalg.svd(deviations, full_matrices=False)
            variances, self._directions = singular**2 / n, directions.T
        else:
            variances, self._directions = np.linalg.eigh(deviations.T @ deviations / n)
        self._gain_elsewhere = ridge**-0.5
        self._extra_gains = (variances + ridge) ** -0.5 - self._gain_elsewhere

    @classmethod
    def by_rows(cls, view: View, X: Floats, ridge: float) -> Self:
        """By the covariance of X. The ridge grows with d / n, as few rows underestimate small variances."""
        Z = view(X)
        return cls(view, Z - Z.mean(axis=0), ridge + 0.3 * X.shape[1] / len(X))

    def __call__(self, X: Floats) -> Floats:
        Z = self._view(X)
        return self._gain_elsewhere * Z + (Z @ self._directions * self._extra_gains) @ self._directions.T


class NormalScores:
    """Each column's ranks as standard normal values, continued by soft scores beyond the training range."""

    def __init__(self, soft: SoftScores, X: Floats) -> None:
        n = len(X)
        self._soft = soft
        self._tables = []
        for column in np.sort(self._soft(X).T):
            knots = np.unique(column[np.round(_KNOT_LEVELS * (n - 1)).astype(int)])
            ranks = (column.searchsorted(knots, "left") + column.searchsorted(knots, "right")) / 2
            scores = ndtri((ranks + 0.5) / (n + 1))
            if len(knots) > 1:
                scores /= np.interp(column, knots, scores).std()
            self._tables.append((knots, scores))

    def __call__(self, X: Floats) -> Floats:
        columns = np.ascontiguousarray(self._soft(X).T)
        for column, (knots, scores) in zip(columns, self._tables, strict=True):
            beyond = column - np.clip(column, knots[0], knots[-1])
            column[:] = np.interp(column, knots, scores) + beyond
        return np.ascontiguousarray(columns.T)
