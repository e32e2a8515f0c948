"""Distance to the nearest training rows: Ramaswamy, Rastogi and Shim (SIGMOD 2000)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from icl.baselines.neighbours import Neighbours
from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_choice, check_counts

_SUMMARIES: dict[str, Callable[..., Floats]] = {"largest": np.max, "mean": np.mean, "median": np.median}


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
        Both use scikit-learn's search. "fast" adds exact distances, which PyOD's class cannot be given.
    contamination : float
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
        check_choice(self, "method", list(_SUMMARIES))

    def _fit_model(self, X: Floats) -> Any:
        self.k_ = min(self.n_neighbors, len(X) - 1)
        if self.engine == "fast":
            return Neighbours(X, self.k_ + 1)
        from pyod.models import knn

        return knn.KNN(n_neighbors=self.k_, method=self.method).fit(X)

    def _score_scaled(self, X: Floats) -> Floats:
        if self.engine == "pyod":
            return super()._score_scaled(X)
        return _SUMMARIES[self.method](self.model_(X, self.k_)[0], axis=1)

    def _score_training_rows(self, X: Floats) -> Floats:
        if self.engine == "pyod":
            return super()._score_training_rows(X)
        distances = self.model_(self.model_.rows, self.k_ + 1)[0][:, 1:]  # The nearest is the row itself.
        return _SUMMARIES[self.method](distances, axis=1)[self.model_.position]
