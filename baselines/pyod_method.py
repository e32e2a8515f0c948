"""What the wrappers of PyOD's detectors share: scaling, repeated rows scored once, and clear errors."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import numpy as np

from icl.core.arrays import Floats
from icl.core.detector import Detector
from icl.core.distinct import distinct_rows
from icl.core.errors import IclError, InputError
from icl.core.param_checks import check_choice
from icl.core.scaling import fit_scaling

ENGINES = ["fast", "pyod"]


class PyodMethod(Detector):
    """A subclass checks its settings and fits one of PyOD's classes.

    It imports PyOD only then, because some of PyOD's modules take seconds to load.
    """

    scale: str = "none"
    #: "pyod" hands every row to PyOD's class and returns its scores as they are.
    engine: str = "fast"
    #: True where the method is undefined if all training rows are equal. The score is then the distance.
    needs_variation: ClassVar[bool] = False

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _fit_model(self, X: Floats) -> Any:
        """The model fitted on the scaled rows X. It has `decision_function` and `decision_scores_`."""

    def _rows_to_learn(self, X: Floats) -> Floats:
        return X

    def _fit(self, X: Floats) -> None:
        check_choice(self, "engine", ENGINES)
        self._check_settings()
        self.scaling_ = fit_scaling(X, self.scale)
        rows = self.scaling_(self._rows_to_learn(X))
        self.only_row_ = rows[0] if self.needs_variation and (rows == rows[0]).all() else None
        with calling_pyod(self):
            self.model_: Any = self._fit_model(rows) if self.only_row_ is None else None

    def _score(self, X: Floats) -> Floats:
        rows, inverse = distinct_rows(X)[:2] if self.engine == "fast" else (X, np.arange(len(X)))
        with calling_pyod(self):
            return self._score_scaled(self.scaling_(rows))[inverse]

    def _score_scaled(self, X: Floats) -> Floats:
        if self.only_row_ is not None:
            return np.linalg.norm(X - self.only_row_, axis=1)
        return self.model_.decision_function(X)

    def _score_training_rows(self, X: Floats) -> Floats:
        own = np.asarray(getattr(self.model_, "decision_scores_", []))
        return own if len(own) == len(X) else self._score(X)


@contextmanager
def calling_pyod(detector: Detector) -> Iterator[None]:
    """Report PyOD's refusals as input errors, and keep its warnings about constant columns from the user."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except IclError:
        raise
    except ValueError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{type(detector).__name__} cannot use these rows: {cause}. "
            "If they hold huge values, rescale the columns."
        ) from error


def keeping_torch_seeds() -> AbstractContextManager[None]:
    """PyOD's networks seed PyTorch's global generators. This restores them, without waking an idle GPU."""
    import torch

    return torch.random.fork_rng(range(torch.cuda.device_count()) if torch.cuda.is_initialized() else [])
