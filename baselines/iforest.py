"""Isolation forest: Liu, Ting and Zhou (ICDM 2008)."""

from typing import Any

import numpy as np

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, resolve_seed

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class IForest(PyodMethod):
    """Scores a row by how few random cuts isolate it: 2^(-mean depth / expected depth), in (0, 1].

    Parameters
    ----------
    n_estimators : int
    max_samples : int
        Rows for each tree; at most n are used.
    engine : {"fast", "pyod"}
        "pyod" keeps the constant that PyOD adds to every score.
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_samples: int = 256,
        engine: str = "fast",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.engine = engine
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_estimators")
        check_counts(self, "max_samples", least=2)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import iforest

        if np.abs(X).max() > _LARGEST_FLOAT32:
            raise InputError("X has values too large for IForest's float32 trees. Rescale the columns.")
        size, seed = min(self.max_samples, len(X)), resolve_seed(self.random_state)
        return iforest.IForest(n_estimators=self.n_estimators, max_samples=size, random_state=seed).fit(X)

    def _score_scaled(self, X: Floats) -> Floats:
        # The trees compare in float32. A larger value falls on the same side of every cut as the largest.
        rows = X.clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32)
        if self.engine == "pyod":
            return self.model_.decision_function(rows)
        return -self.model_.detector_.score_samples(rows)

    def _score_training_rows(self, X: Floats) -> Floats:
        return self._score(X)
