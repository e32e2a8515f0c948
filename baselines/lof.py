"""Local outlier factor: Breunig, Kriegel, Ng and Sander (SIGMOD 2000)."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from icl.baselines.neighbours import Neighbours
from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts


class LOF(PyodMethod):
    """Scores a row by its neighbours' density divided by its own.

    Parameters
    ----------
    n_neighbors : int
        K; at most n - 1 are used.
    scale : {"none", "zscore", "minmax", "continuous"}
    engine : {"fast", "pyod"}
        "fast" hands PyOD's class exact distances, with ties in a fixed order. "pyod" lets it search.
    contamination : float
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

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import lof

        self.k_ = min(self.n_neighbors, len(X) - 1)
        if self.engine == "pyod":
            return lof.LOF(n_neighbors=self.k_).fit(X)
        # A training row finds itself too, so it needs one neighbour more.
        self.neighbours_ = Neighbours(X, self.k_ + 1)
        graph = self._graph(self.neighbours_.rows, self.k_ + 1)
        return lof.LOF(n_neighbors=self.k_, metric="precomputed").fit(graph)

    def _score_scaled(self, X: Floats) -> Floats:
        return self.model_.decision_function(X if self.engine == "pyod" else self._graph(X, self.k_))

    def _score_training_rows(self, X: Floats) -> Floats:
        own = self.model_.decision_scores_
        return own if self.engine == "pyod" else own[self.neighbours_.position]

    def _graph(self, X: Floats, k: int) -> Any:
        """The distances from each row of X to its k neighbours, as a sparse matrix."""
        distances, indices = self.neighbours_(X, k)
        starts = np.arange(len(X) + 1) * k
        return csr_matrix((distances.ravel(), indices.ravel(), starts), (len(X), len(self.neighbours_.rows)))
