"""The one contract for detectors: a scikit-learn estimator whose higher scores are more anomalous."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from icl.core.arrays import Array, Floats, Ints
from icl.core.errors import InputError, TrainingError
from icl.core.explain import Explanation, counterfactuals, named_like, reference_rows
from icl.core.model_file import ModelFile, loadable_classes, setting_to_json, write_model_file
from icl.core.param_checks import check_numbers
from icl.core.validation import as_matrix, check_same_columns, column_names

#: A model that is refitted on loading stores the scores of this many rows, to notice a changed library.
_PROBE_ROWS = 16


class _overridable_property(cached_property[Any]):
    """A property that is computed on every access, and that a subclass may shadow by assigning to it."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else self.func(instance)


class Detector(BaseEstimator, ABC):
    """The base class of all detectors, with the members of PyOD's.

    A subclass stores its settings in `__init__`, and implements `_fit(X)` and `_score(X)`. Both receive
    finite float64 arrays of shape (n, d), which they must not change.

    Attributes
    ----------
    contamination : float
        The share of training rows that score above `threshold_`, in (0, 0.5]. It changes no score. Every
        shipped detector takes it as a setting; a subclass that does not gets 0.1.
    revision : int
        Raise it whenever a change moves the method's scores, so that stored runs are not reused.
    """

    contamination: float = 0.1
    revision: ClassVar[int] = 1
    #: The oldest revision whose saved models still give their scores, and so load without a warning.
    scoring_revision: ClassVar[int | None] = None
    min_rows: ClassVar[int] = 2
    #: Whether `fit` saves checkpoints, so that a budget can stop it without losing its work.
    resumable: ClassVar[bool] = False

    @abstractmethod
    def _fit(self, X: Floats) -> None: ...

    @abstractmethod
    def _score(self, X: Floats) -> Floats: ...

    @property
    def batch_dependent(self) -> bool:
        """Whether a row's score depends on the other rows scored with it."""
        return False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what normal rows look like, and return the detector.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
            Finite numbers.
        y : ignored
        """
        # A user's subclass may have a `contamination` of its own, with other values.
        if type(self).__module__.startswith("icl."):
            check_numbers(self, "contamination", most=0.5)
        rows = as_matrix(X).copy()
        n, d = rows.shape
        if n < self.min_rows or d < 1:
            raise InputError(
                f"X has {n} sample(s) and {d} feature(s) (shape={rows.shape}) while a minimum of "
                f"{self.min_rows if d else 1} is required. Give {type(self).__name__} more "
                f"{'rows' if d else 'columns'}."
            )
        for learned in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learned)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._fit(rows)
        self.training_rows_: Floats | None = rows
        self.reference_rows_ = reference_rows(rows)
        #: Holds the training rows' scores once they are asked for. Most fits never need them.
        self.cache_: dict[str, Array] = {}
        self.n_features_in_ = d
        return self

    def decision_function(self, X: Any) -> Floats:
        """Anomaly scores of shape (n,); higher is more anomalous.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
            With the columns of the fit, in their order.
        """
        rows = self._rows_to_score(X)
        return self._checked(self._score(rows)) if len(rows) else np.empty(0)

    def predict(self, X: Any) -> Ints:
        """1 for each row that scores above `threshold_`, and 0 for the others, as in PyOD.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
        """
        return (self.decision_function(X) > self.threshold_).astype(int)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and return `labels_`.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
        y : ignored
        """
        return (self.fit(X).decision_scores_ > self.threshold_).astype(int)

    @property
    def decision_scores_(self) -> Floats:
        """The training rows' scores, of shape (n,), computed on first use.

        Methods that look for neighbours leave each row out of its own neighbourhood here. These scores then
        differ from `decision_function` on the training rows, where each row finds itself at distance 0.
        """
        self._require_fitted()
        if "training_scores" not in self.cache_:
            if self.training_rows_ is None:
                raise AttributeError("This saved model holds no training scores. Use decision_function(X).")
            self.cache_["training_scores"] = self._checked(self._score_training_rows(self.training_rows_))
        return self.cache_["training_scores"]

    @_overridable_property
    def threshold_(self) -> float:
        """The score that the share `contamination` of `decision_scores_` exceeds."""
        check_numbers(self, "contamination", most=0.5)
        scores = getattr(self, "decision_scores_", None)
        if scores is None:  # Model files of format 1 hold only a sample of the training rows.
            self._require_fitted()
            scores = self._checked(self._score_training_rows(self.reference_rows_))
        return float(np.percentile(scores, 100 * (1 - self.contamination)))

    @_overridable_property
    def labels_(self) -> Ints:
        """For each training row, 1 if its entry of `decision_scores_` is above `threshold_`, and else 0."""
        return (self.decision_scores_ > self.threshold_).astype(int)

    def explain(self, X: Any) -> Any:
        """Each column's share of each row's score: how far the score falls if it gets an ordinary value.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)

        Returns
        -------
        array or DataFrame of shape (n, d)
            Rows add up to 1. A DataFrame gives a DataFrame with the same names and index.
        """
        return named_like(X, self.counterfactuals(X).shares)

    def counterfactuals(self, X: Any, groups: Sequence[Sequence[int]] | None = None) -> Explanation:
        """What `explain` is computed from: `.scores`, `.drops` and the `.expected` values.

        Parameters
        ----------
        X : array or DataFrame of shape (n, d)
        groups : lists of column indices, or None
            Columns that change together, such as one category's indicators. None changes one at a time.
        """
        rows = self._rows_to_score(X)
        if self.batch_dependent:
            raise InputError(
                f"{type(self).__name__} cannot explain a row: its score depends on the rows scored with it. "
                "Use a method that scores each row by itself, or this one's frozen or fitted mode."
            )
        return counterfactuals(lambda x: self._checked(self._score(x)), rows, self.reference_rows_, groups)

    def score_with_details(self, X: Any) -> tuple[Floats, dict[str, Floats]]:
        """The scores, and any per-row arrays behind them that a run record should summarise."""
        return self.decision_function(X), {}

    def diagnostics(self) -> dict[str, Any]:
        """JSON-ready facts about the last fit, such as `device`, `epochs` or `subsampled_rows`."""
        return {}

    def save(self, path: str | PathLike[str]) -> None:
        """Store the fitted detector in one file that `icl.load` reads.

        Parameters
        ----------
        path : str or Path
            Replaced only once the new file is whole.
        """
        self._require_fitted()
        file = pack_detector(self)
        # Without the training rows, a loaded model needs their scores for `threshold_` and `labels_`.
        if "training_rows" not in file.arrays and hasattr(self, "decision_scores_"):
            file.arrays["training_scores"] = self.decision_scores_
        write_model_file(file, path)

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _score_training_rows(self, X: Floats) -> Floats:
        """Neighbour methods override this to keep each row out of its own neighbourhood."""
        return self._score(X)

    def _get_state(self) -> dict[str, Array] | None:
        """All that was learned, as numeric arrays. None saves the training rows, to refit on loading."""
        return None

    def _set_state(self, state: dict[str, Array]) -> None:
        """Restore what `_get_state` returned; `n_features_in_` is already set."""
        raise InputError(f"{type(self).__name__} stores no learned arrays. Fit and save the model again.")

    @classmethod
    def _saved_settings(cls, settings: dict[str, Any], revision: int) -> dict[str, Any]:
        """The settings that give today's class the scores of a model saved at an earlier `revision`."""
        return settings

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit(X) first.")

    def _rows_to_score(self, X: Any) -> Floats:
        self._require_fitted()
        rows = as_matrix(X)
        fitted_names = getattr(self, "feature_names_in_", None)
        check_same_columns(column_names(X), rows.shape[1], fitted_names, self.n_features_in_)
        return rows

    def _checked(self, scores: Floats) -> Floats:
        scores = np.asarray(scores, dtype=np.float64)
        if not np.isfinite(scores).all():
            raise TrainingError(
                f"{type(self).__name__} gave row {np.argmin(np.isfinite(scores))} a non-finite score. "
                "Its values may be too large to compute with: rescale the columns."
            )
        return scores


def pack_detector(detector: Detector) -> ModelFile:
    """A fitted detector's name, settings and what it learned. `icl.core.persistence` reverses this."""
    settings = detector.get_params(deep=False)
    state = detector._get_state()
    if state is not None:
        arrays = {f"state/{name}": value for name, value in state.items()}
        arrays["reference_rows"] = detector.reference_rows_
    elif (rows := detector.training_rows_) is None or settings.get("random_state", 0) is None:
        raise InputError(
            f"{type(detector).__name__} is saved as its training rows and fitted again on loading, "
            "which needs a fixed seed. Fit it with random_state=0, then save it."
        )
    else:
        arrays = {"training_rows": rows, "probe_scores": detector.decision_function(rows[:_PROBE_ROWS])}
    kind, names = type(detector), getattr(detector, "feature_names_in_", None)
    target = f"{kind.__module__}.{kind.__name__}"
    description = {
        "method": next((name for name, shipped in loadable_classes().items() if shipped == target), None),
        "class": kind.__name__,
        "revision": detector.revision,
        "settings": {name: setting_to_json(name, value) for name, value in settings.items()},
        "n_features": detector.n_features_in_,
        "feature_names": None if names is None else list(names),
    }
    return ModelFile({"detector": description}, arrays)
