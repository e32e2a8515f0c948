"""Synthetic development sets: six kinds of anomaly crossed with four kinds of column."""

import numpy as np

from icl.core.arrays import Floats, Ints

ANOMALIES = ("local", "global", "clustered", "relation", "cell", "shifted")
COLUMNS = ("plain", "irrelevant", "discrete", "heavy")


def generate(
    anomalies: str, columns: str, seed: int, n: int = 600, rate: float = 0.08
) -> tuple[Floats, Ints]:
    """Rows of shape (n, d) from three curved, noisy sheets, and labels that are 1 for the anomalies."""
    rng = np.random.default_rng([ANOMALIES.index(anomalies), COLUMNS.index(columns), seed])
    d, m = int(rng.integers(6, 20)), int(rate * n)
    sheet = rng.choice(3, size=n, p=[0.6, 0.3, 0.1])
    latent = rng.normal(size=(n, 3))
    noise = 0.25 * rng.normal(size=(n, d))
    if anomalies == "local":
        latent[:m] *= 1.5
        noise[:m] *= 1.8
    straight, curved = (np.einsum("nl,nld->nd", latent, rng.normal(size=(3, 3, d))[sheet]) for _ in range(2))
    X = 1.2 * rng.normal(size=(3, d))[sheet] + 0.5 * straight + 0.7 * np.sin(0.7 * curved) + noise
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if anomalies == "global":
        low, high = np.quantile(X, [0.05, 0.95], axis=0)
        X[:m] = rng.uniform(low, high, size=(m, d))
    elif anomalies == "clustered":
        X[:m] = X[-1] + rng.choice([-1, 1], size=d) * 3 / np.sqrt(d) + 0.15 * rng.normal(size=(m, d))
    elif anomalies == "relation":
        for row in X[:m]:
            swapped = rng.choice(d, size=2, replace=False)
            row[swapped] = X[rng.integers(m, n), swapped]
    elif anomalies == "cell":
        X[:m, 0] = rng.choice([-1, 1], size=m) * rng.uniform(2, 4, size=m)
    elif anomalies == "shifted":
        X[:m] = X[-1] + 1.5 * rng.normal(size=d) + rng.uniform(0.1, 0.6) * rng.normal(size=(m, d))
    if columns == "irrelevant":
        X = np.hstack([X, rng.normal(size=(n, d)), rng.random((n, d // 2)) < 0.03])
    elif columns == "discrete":
        X[:, 1::3] = X[:, 1::3] > rng.normal(size=X[:, 1::3].shape[1])
        X[:, 2::3] = np.round(X[:, 2::3])
    elif columns == "heavy":
        X[:, ::2] = np.exp(1.5 * X[:, ::2])
    return X, (np.arange(n) < m).astype(np.int64)
