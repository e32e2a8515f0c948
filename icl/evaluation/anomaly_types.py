"""ADBench's four types of anomaly (Han et al., 2022), generated from a dataset's normal rows."""

import warnings
from functools import lru_cache

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError

ANOMALY_TYPES = ("local", "cluster", "global", "dependency")
#: Multiplies the mixture's covariances for local anomalies, and its means for clustered ones.
FACTOR = 5
#: Multiplies each column's minimum and maximum for global anomalies.
RANGE_FACTOR = 1.1
MOST_COMPONENTS, MOST_FITTED_ROWS = 9, 10_000


def generate(X: Floats, y: Ints, anomaly_type: str, seed: int) -> tuple[Floats, Ints]:
    """A new table with the same share of anomalies, all of one type. The real anomalies are not used.

    Local, cluster and global anomalies come with the same normal rows, drawn from a Gaussian mixture.
    For dependency ADBench fits a copula; here the normal rows are real, and some are set aside and have
    each column shuffled, which keeps the columns' distributions and breaks their relations.
    """
    # A separate random stream, because the split and the detector use the same seed.
    rng = np.random.default_rng([seed, *b"anomaly type"])
    real, count = np.asarray(X[y == 0], dtype=np.float64), int(y.sum())
    if anomaly_type == "dependency":
        aside, normal = np.split(rng.permutation(real), [max(2, round(y.mean() * len(real)))])
        anomalies = rng.permuted(aside, axis=0)
    else:
        fitted = real[:: 1 + (len(real) - 1) // MOST_FITTED_ROWS]
        weights, means, covariances = _mixture(fitted.tobytes(), X.shape[1])
        normal = _sample(weights, means, covariances, len(real), rng)
        if anomaly_type == "local":
            anomalies = _sample(weights, means, FACTOR * covariances, count, rng)
        elif anomaly_type == "cluster":
            anomalies = _sample(weights, FACTOR * means, covariances, count, rng)
        else:
            low, high = RANGE_FACTOR * normal.min(axis=0), RANGE_FACTOR * normal.max(axis=0)
            anomalies = rng.uniform(low, high, (count, X.shape[1]))
    return np.vstack([normal, anomalies]), np.repeat([0, 1], [len(normal), len(anomalies)]).astype(y.dtype)


@lru_cache(maxsize=16)
def _mixture(rows: bytes, columns: int) -> tuple[Floats, Floats, Floats]:
    """The weights, means and covariances with the lowest BIC. The rows are bytes, to be a cache key."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    X = np.frombuffer(rows).reshape(-1, columns)
    sizes = range(1, min(MOST_COMPONENTS, len(X)) + 1)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best = min((GaussianMixture(n, random_state=0).fit(X) for n in sizes), key=lambda fit: fit.bic(X))
    except ValueError as error:
        raise InputError(
            "No Gaussian mixture fits this dataset's normal rows: they are too few, or columns of large "
            "values repeat each other. Rescale the columns, or use protocol.anomaly_type=dependency."
        ) from error
    return best.weights_, best.means_, best.covariances_


def _sample(weights: Floats, means: Floats, covariances: Floats, n: int, rng: np.random.Generator) -> Floats:
    # Unlike the default SVD, a Cholesky factor has the same signs on every machine.
    parts = [
        rng.multivariate_normal(mean, covariance, size, method="cholesky")
        for mean, covariance, size in zip(means, covariances, rng.multinomial(n, weights), strict=True)
    ]
    return np.vstack(parts)
