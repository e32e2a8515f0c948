"""Dolan-Moré performance profiles."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def ratios_to_best(scores: ArrayLike) -> NDArray[np.float64]:
    """Each score as a share of its dataset's best, for scores of shape (datasets, methods).

    Where all methods score 0, all are the best.
    """
    matrix = np.asarray(scores, dtype=float)
    best = matrix.max(axis=-1, keepdims=True)
    return np.divide(matrix, best, out=np.ones_like(matrix), where=best > 0).round(9)


def dolan_more(scores: ArrayLike, thetas: ArrayLike) -> NDArray[np.float64]:
    """The share of datasets on which each method scores at least θ times the best method.

    Parameters
    ----------
    scores : array of shape (datasets, methods)
        Non-negative; higher is better. Datasets with a missing score (NaN) are left out.
    thetas : array of shape (thresholds,)

    Returns
    -------
    array of shape (methods, thresholds)
    """
    matrix = np.asarray(scores, dtype=float)
    complete = matrix[~np.isnan(matrix).any(axis=1)]
    return (ratios_to_best(complete)[:, :, None] >= np.asarray(thetas, dtype=float)).mean(axis=0)
