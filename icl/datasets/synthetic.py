"""Seeded synthetic sets for the paper's studies and for testing explanations. Each seed is a new sample."""

from collections.abc import Callable
from functools import partial

import numpy as np

from icl.core.arrays import Floats, Ints

#: Raise this whenever a generator changes, so that stored runs are not reused.
REVISION = 1

Sample = tuple[Floats, Ints]

NORMAL_ROWS = 1000
#: Sets that exist only to be trained on still need a few anomalies to be split and scored.
FEW_ANOMALIES = 100
CORRELATION = 0.85
SHIFT_IN_SDS = 5.0


def uniform_noise(seed: int, d: int) -> Sample:
    """Independent features, uniform in [-1, 1]. The rows labelled anomalous are no different."""
    rows = _generator(seed).uniform(-1, 1, (NORMAL_ROWS + FEW_ANOMALIES, d))
    return _labelled(rows[:NORMAL_ROWS], rows[NORMAL_ROWS:])


def gaussian_noise(seed: int, d: int) -> Sample:
    """Independent features of unit variance, each with its own mean from [0, 1]. No real anomalies."""
    rng = _generator(seed)
    rows = rng.uniform(0, 1, d) + rng.normal(size=(NORMAL_ROWS + FEW_ANOMALIES, d))
    return _labelled(rows[:NORMAL_ROWS], rows[NORMAL_ROWS:])


def correlated_pair(seed: int) -> Sample:
    """Four unit Gaussians with means 1 to 4. The second and third are correlated in normal rows only."""
    normal, anomalous = _generator(seed).normal(size=(2, NORMAL_ROWS, 4))
    normal[:, 2] = CORRELATION * normal[:, 1] + np.sqrt(1 - CORRELATION**2) * normal[:, 2]
    means = np.arange(1.0, 5.0)
    return _labelled(normal + means, anomalous + means)


def symmetric(seed: int, noise: float) -> Sample:
    """(0, 1, 0, 0, 0) against (0, 0, 0, 1, 0): with k = 2 both hold the same pairs of window and rest."""
    X, y = _labelled(np.eye(5)[[1] * 200], np.eye(5)[[3] * FEW_ANOMALIES])
    return X + _generator(seed).normal(0, noise, X.shape), y


def related_columns(seed: int, d: int, factors: int) -> Sample:
    """Columns that follow a few common factors closely. Each anomaly has one cell out of step."""
    rng = _generator(seed)
    loadings = rng.normal(size=(factors, d))
    loadings /= np.linalg.norm(loadings, axis=0)
    n = NORMAL_ROWS + FEW_ANOMALIES
    rows = rng.uniform(-2, 2, d) + rng.normal(size=(n, factors)) @ loadings + rng.normal(0, 0.1, (n, d))
    normal, spoiled = rows[:NORMAL_ROWS], rows[NORMAL_ROWS:]
    return _labelled(normal, break_relation(spoiled, np.arange(FEW_ANOMALIES) % d, normal))


def shift_cell(X: Floats, columns: Ints, normal: Floats) -> Floats:
    """X with each row's cell in `columns` moved five of `normal`'s standard deviations further out."""
    faulty, rows = X.copy(), np.arange(len(X))
    outwards = np.where(X[rows, columns] >= normal.mean(axis=0)[columns], 1, -1)
    faulty[rows, columns] += outwards * SHIFT_IN_SDS * normal.std(axis=0)[columns]
    return faulty


def break_relation(X: Floats, columns: Ints, normal: Floats) -> Floats:
    """X with each row's cell in `columns` replaced by the value half of `normal`'s ranks away.

    The column keeps its distribution, so only its relation to the other columns betrays the fault.
    """
    faulty, ordered, n = X.copy(), np.sort(normal, axis=0), len(normal)
    for i, j in enumerate(columns):
        faulty[i, j] = ordered[(ordered[:, j].searchsorted(X[i, j]) + n // 2) % n, j]
    return faulty


def _generator(seed: int) -> np.random.Generator:
    # A separate random stream, because the split and the detector use the same seed.
    return np.random.default_rng([seed, *b"synthetic"])


def _labelled(normal: Floats, anomalous: Floats) -> Sample:
    return np.vstack([normal, anomalous]), np.repeat([0, 1], [len(normal), len(anomalous)])


GENERATORS: dict[str, Callable[[int], Sample]] = {
    "synthetic_symmetric": partial(symmetric, noise=0.0),
    "synthetic_symmetric_noisy": partial(symmetric, noise=0.05),
    "synthetic_correlated": correlated_pair,
    **{f"synthetic_uniform_{d}": partial(uniform_noise, d=d) for d in (6, 15, 30)},
    **{f"synthetic_gaussian_{d}": partial(gaussian_noise, d=d) for d in (6, 15, 30)},
    "synthetic_related_8": partial(related_columns, d=8, factors=2),
    "synthetic_related_30": partial(related_columns, d=30, factors=4),
}
