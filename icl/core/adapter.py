"""Bring detectors from PyOD, scikit-learn or a user's own code under the one contract."""

from copy import copy
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import Pipeline

from icl.core.arrays import Floats
from icl.core.copies import parts, set_seed, unfitted_copy
from icl.core.detector import Detector
from icl.core.errors import InputError, TrainingError
from icl.core.param_checks import is_number
from icl.core.validation import as_matrix

#: PyOD classes whose `decision_function` compares the rows of one call with each other.
_POOLING = frozenset({"CD", "COF", "COPOD", "ECOD", "LMDD", "LOCI", "ROD", "SOD", "SOS"})


class Adapted(Detector):
    """Any object with `fit(X)` and `decision_function(X)`, as a `Detector`.

    `fit` trains a fresh copy and leaves `estimator` as it was. Until then, scoring uses
    `estimator` itself, so one that arrives fitted needs no second fit.

    Parameters
    ----------
    estimator : object
        Its scores are taken to have PyOD's sign, unless it is one of scikit-learn's own
        outlier detectors, by itself or in a pipeline, a parameter search or a `FrozenEstimator`.
    random_state : int or None
        Replaces every `random_state` and `seed` of the copy. None keeps the estimator's own.
    contamination : float
        See `Detector`.
    """

    def __init__(self, estimator: Any, random_state: int | None = None, contamination: float = 0.1) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.contamination = contamination

    @property
    def batch_dependent(self) -> bool:
        return any(
            getattr(part, "batch_dependent", False)
            or any(kind.__name__ in _POOLING for kind in _ancestors_from("pyod", part))
            for part in parts(self.estimator)
        )

    @property
    def decision_scores_(self) -> Floats:
        """The training rows' scores; for an estimator that arrived fitted, those that it kept."""
        if "model_" not in vars(self) and hasattr(self.estimator, "decision_scores_"):
            return np.asarray(self.estimator.decision_scores_, dtype=np.float64)
        return super().decision_scores_

    def decision_function(self, X: Any) -> Floats:
        if "model_" in vars(self):
            return super().decision_function(X)
        rows = as_matrix(X)
        # An estimator fitted on a DataFrame may pick its columns by name.
        named = hasattr(X, "columns") and hasattr(self.estimator, "feature_names_in_")
        return self._checked(_anomaly_scores(self.estimator, X if named else rows.copy()))

    def save(self, path: str | PathLike[str]) -> None:
        raise InputError(
            f"A saved model holds no code, so it cannot hold a {type(self.estimator).__name__}. "
            "Use a method of icl.make_detector or a subclass of icl.Detector, or that library's own storage."
        )

    def _fit(self, X: Floats) -> None:
        model = unfitted_copy(self.estimator)
        for part in parts(model):
            if self.random_state is not None:
                set_seed(part, self.random_state)
            if isinstance(part, LocalOutlierFactor):
                part.novelty = True  # Without it, LOF refuses to score new rows.
        # Copies, here and in `_score`: foreign code has not promised to leave its input alone.
        model.fit(X.copy())
        self.model_ = model

    def _score(self, X: Floats) -> Floats:
        return _anomaly_scores(self.model_, X.copy())

    def _score_training_rows(self, X: Floats) -> Floats:
        last = _last_step(self.model_)
        if isinstance(last, LocalOutlierFactor):
            return _with_pyod_sign(last, last.negative_outlier_factor_ - last.offset_)
        own = np.asarray(getattr(last, "decision_scores_", []))
        return own if own.shape == (len(X),) else self._score(X)

    def _checked(self, scores: Floats) -> Floats:
        for row in np.flatnonzero(~np.isfinite(scores))[:1]:
            raise TrainingError(
                f"{type(_last_step(self.estimator)).__name__} gave row {row} a non-finite score, "
                f"{scores[row]}. Look in its code for a division by zero, as by a constant column's spread, "
                "a logarithm of zero, or a loss that diverged."
            )
        return super()._checked(scores)


def as_detector(estimator: Any, random_state: int | None = None) -> Detector:
    """Give a foreign detector the members of `icl.Detector`, with higher scores for anomalies.

    Parameters
    ----------
    estimator : object
        Anything with `fit(X)` and `decision_function(X)`. A `Detector` is returned as it is. Its
        `contamination` is taken over if that is a number.
    random_state : int or None
        Replaces every `random_state` and `seed` in the copy that `fit` trains. None keeps them.
    """
    if isinstance(estimator, Detector):
        return estimator
    if isinstance(estimator, type):
        name = estimator.__name__
        raise InputError(f"{name} is a class, not a detector. Pass an instance: {name}().")
    if not isinstance(_last_step(estimator), LocalOutlierFactor) and not hasattr(
        estimator, "decision_function"
    ):
        raise InputError(
            f"{type(estimator).__name__} has no decision_function, so it cannot serve as a detector. "
            "Give it fit(X) and decision_function(X), with higher scores for more anomalous rows."
        )
    own: Any = getattr(_last_step(estimator), "contamination", None)
    return Adapted(estimator, random_state, own if is_number(own, most=0.5) else Detector.contamination)


def row_independent(detector: Detector) -> Detector:
    """The detector in a mode that scores each row on its own; a fitted one stays fitted."""
    if not detector.batch_dependent:
        return detector
    if "frozen" in detector.get_params(deep=False):
        return copy(detector).set_params(frozen=True)
    name = type(getattr(detector, "estimator", detector)).__name__
    raise InputError(
        f"{name} scores a row by the other rows scored with it, so it has no fixed scoring function. "
        "Use copod or ecod with frozen=true, rrcf_fitted, or another method."
    )


def _anomaly_scores(model: Any, X: Any) -> Floats:
    name = type(model).__name__
    if not hasattr(model, "decision_function"):
        raise InputError(f"This {name} cannot score new rows. Fit it with novelty=True.")
    scores = np.asarray(model.decision_function(X), dtype=np.float64)
    if scores.shape not in ((len(X),), (len(X), 1)):
        raise InputError(
            f"{name}.decision_function returned shape {scores.shape} for {len(X)} rows. "
            "Return one score for each row."
        )
    return _with_pyod_sign(model, scores.ravel())


def _with_pyod_sign(model: Any, scores: Floats) -> Floats:
    """The one place that flips scikit-learn's sign, by which higher is more normal."""
    ancestors = _ancestors_from("sklearn", _source_of_scores(model))
    # The mixin alone does not count: a user's class may inherit it and still use PyOD's sign.
    flipped = any(issubclass(kind, OutlierMixin) and kind is not OutlierMixin for kind in ancestors)
    return -scores if flipped else scores


def _ancestors_from(package: str, model: Any) -> list[type]:
    return [kind for kind in type(model).__mro__ if kind.__module__.partition(".")[0] == package]


def _last_step(model: Any) -> Any:
    return _last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def _source_of_scores(model: Any) -> Any:
    """The estimator inside scikit-learn's wrappers that pass `decision_function` through."""
    last = _last_step(model)
    if _ancestors_from("sklearn", last) and "best_estimator_" in vars(last):
        return _source_of_scores(last.best_estimator_)
    return _source_of_scores(last.estimator) if isinstance(last, FrozenEstimator) else last
