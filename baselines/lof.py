"""Local outlier factor: Breunig, Kriegel, Ng and Sander (SIGMOD 2000)."""

from typing import Any

import numpy as np

from icl.baselines.classical import PyodMethod
from icl.baselines.neighbours import Neighbours
from icl.core.arrays import Floats, Ints
from icl.core.param_checks import check_counts

#: scikit-learn's guard against the infinite density of a row with more than K copies.
_MIN_REACH = 1e-10


class LOF(PyodMethod):
    """Scores a row by its neighbours' density divided by its own.

    Parameters
    ----------
    n_neighbors : int
        K; at most n - 1 are used.
    scale : {"none", "zscore", "minmax", "continuous"}
    engine : {"fast", "pyod"}
    """

    def __init__(
        self, n_neighbors: int = 20, scale: str = "none", engine: str = "fast", contamination: float = 0.1
    ) -> None:
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.engine = engine
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_neighbors")

    def _pyod_model(self, n: int) -> Any:
        from pyod.models import lof

        return lof.LOF(n_neighbors=min(self.n_neighbors, n - 1))

    def _fit_fast(self, X: Floats) -> None:
        self.neighbours_ = Neighbours(X, min(self.n_neighbors, len(X) - 1))
        distances, found = self.neighbours_.of_training_rows()
        self.radii_ = distances[:, -1].copy()
        self.densities_ = self._density(distances, found)
        self.factors_ = self._factor(distances, found)

    def _score_fast(self, X: Floats) -> Floats:
        return self.neighbours_.score(X, self._factor)

    def _score_training_rows_fast(self, X: Floats) -> Floats:
        return self.factors_[self.neighbours_.inverse]

    def _density(self, distances: Floats, found: Ints) -> Floats:
        return 1 / (np.maximum(distances, self.radii_[found]).mean(axis=1) + _MIN_REACH)

    def _factor(self, distances: Floats, found: Ints) -> Floats:
        return self.densities_[found].mean(axis=1) / self._density(distances, found)
