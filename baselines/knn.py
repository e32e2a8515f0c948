"""Distance to the nearest training rows: Ramaswamy, Rastogi and Shim (SIGMOD 2000)."""

from typing import Any

import numpy as np

from icl.baselines.classical import PyodMethod
from icl.baselines.neighbours import Neighbours
from icl.core.arrays import Floats, Ints
from icl.core.param_checks import check_choice, check_counts


class KNN(PyodMethod):
    """Scores a row by its Euclidean distance to the nearest training rows.

    Parameters
    ----------
    n_neighbors : int
        K; at most n - 1 are used.
    method : {"largest", "mean", "median"}
        How the K distances become one score.
    scale : {"none", "zscore", "minmax", "continuous"}
    engine : {"fast", "pyod"}
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        method: str = "largest",
        scale: str = "none",
        engine: str = "fast",
        contamination: float = 0.1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self.scale = scale
        self.engine = engine
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_neighbors")
        check_choice(self, "method", ["largest", "mean", "median"])

    def _pyod_model(self, n: int) -> Any:
        from pyod.models import knn

        return knn.KNN(n_neighbors=min(self.n_neighbors, n - 1), method=self.method)

    def _fit_fast(self, X: Floats) -> None:
        self.neighbours_ = Neighbours(X, min(self.n_neighbors, len(X) - 1))

    def _score_fast(self, X: Floats) -> Floats:
        return self.neighbours_.score(X, self._summarise)

    def _score_training_rows_fast(self, X: Floats) -> Floats:
        return self._summarise(*self.neighbours_.of_training_rows())[self.neighbours_.inverse]

    def _summarise(self, distances: Floats, found: Ints) -> Floats:
        if self.method == "largest":
            return distances[:, -1].copy()
        return distances.mean(axis=1) if self.method == "mean" else np.median(distances, axis=1)
