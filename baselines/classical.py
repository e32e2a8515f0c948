"""What the six PyOD methods share: scaling, and a choice of two engines with the same scores."""

from abc import abstractmethod
from typing import Any

from icl.core.arrays import Floats
from icl.core.detector import Detector
from icl.core.param_checks import check_choice
from icl.core.scaling import fit_scaling


class PyodMethod(Detector):
    """A method that PyOD defines.

    `engine="pyod"` fits and scores with PyOD's class. `engine="fast"` is tested to give the
    same scores, without PyOD's passes over the training rows and once for each distinct row.
    """

    engine: str
    scale: str = "none"

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _pyod_model(self, n: int) -> Any:
        """PyOD's detector with these settings, unfitted, for n training rows."""

    @abstractmethod
    def _fit_fast(self, X: Floats) -> None: ...

    @abstractmethod
    def _score_fast(self, X: Floats) -> Floats: ...

    def _score_training_rows_fast(self, X: Floats) -> Floats:
        return self._score_fast(X)

    def _rows_to_learn(self, X: Floats) -> Floats:
        return X

    def _fit(self, X: Floats) -> None:
        check_choice(self, "engine", ["fast", "pyod"])
        self._check_settings()
        self.scaling_ = fit_scaling(X, self.scale)
        rows = self.scaling_(self._rows_to_learn(X))
        self.pyod_ = self._pyod_model(len(rows)).fit(rows) if self.engine == "pyod" else None
        if self.pyod_ is None:
            self._fit_fast(rows)

    def _score(self, X: Floats) -> Floats:
        rows = self.scaling_(X)
        return self._score_fast(rows) if self.pyod_ is None else self.pyod_.decision_function(rows)

    def _score_training_rows(self, X: Floats) -> Floats:
        if self.pyod_ is None:
            return self._score_training_rows_fast(self.scaling_(X))
        own = self.pyod_.decision_scores_
        return own if len(own) == len(X) else self._score(X)
