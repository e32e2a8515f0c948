"""The one contract for detectors: a scikit-learn estimator whose higher scores are more anomalous."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from icl.core.arrays import Array, Floats
from icl.core.errors import InputError, TrainingError
from icl.core.explain import Explanation, counterfactuals, named_like, reference_rows
from icl.core.validation import as_matrix, check_same_columns, column_names


class Detector(BaseEstimator, ABC):
    """Subclasses store their settings in `__init__` and implement `_fit` and `_score`.

    Both receive finite float64 arrays of shape (n, d), which they must not change.
    """

    #: Raised whenever a change moves the method's results, so that stored runs are not reused.
    revision: ClassVar[int] = 1
    min_rows: ClassVar[int] = 2

    @abstractmethod
    def _fit(self, X: Floats) -> None: ...

    @abstractmethod
    def _score(self, X: Floats) -> Floats: ...

    @property
    def batch_dependent(self) -> bool:
        """Whether a row's score depends on the other rows scored with it."""
        return False

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from the rows of X, of shape (n, d). Labels are never used."""
        rows = as_matrix(X).copy()
        n, d = rows.shape
        if n < self.min_rows or d < 1:
            raise InputError(
                f"{type(self).__name__} needs at least {self.min_rows} rows and one column, "
                f"but X has {n} and {d}. Give it more data."
            )
        for learned in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learned)
        self._fit(rows)
        self.training_rows_: Floats | None = rows
        self.reference_rows_ = reference_rows(rows)
        self.n_features_in_ = d
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Anomaly scores of shape (n,); higher is more anomalous."""
        rows = self._rows_to_score(X)
        return self._checked(self._score(rows)) if len(rows) else np.empty(0)

    @property
    def decision_scores_(self) -> Floats:
        """The training rows' own scores, computed on first use."""
        self._require_fitted()
        if "training_scores_" not in vars(self):
            if self.training_rows_ is None:
                raise AttributeError("This saved model holds no training rows. Use decision_function(X).")
            self.training_scores_ = self._checked(self._score_training_rows(self.training_rows_))
        return self.training_scores_

    def explain(self, X: Any) -> Any:
        """Each column's share of each row's score: shape (n, d), in X's column order, rows adding up to 1.

        A column's share is how far the score falls when that column alone gets an ordinary value.
        A DataFrame gives a DataFrame with the same names and index; anything else gives an array.
        """
        return named_like(X, self.counterfactuals(X).shares)

    def counterfactuals(self, X: Any, groups: Sequence[Sequence[int]] | None = None) -> Explanation:
        """What `explain` is computed from, with the expected values; `groups` of columns change together."""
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
        """Store the fitted detector in one file that `icl.load` reads."""
        from icl.core.persistence import save

        self._require_fitted()
        save(self, path)

    def _score_training_rows(self, X: Floats) -> Floats:
        """Neighbour methods override this to keep each row out of its own neighbourhood."""
        return self._score(X)

    def _get_state(self) -> dict[str, Array] | None:
        """All that was learned, as numeric arrays. None saves the training rows, to refit on loading."""
        return None

    def _set_state(self, state: dict[str, Array]) -> None:
        """Restore what `_get_state` returned; `n_features_in_` is already set."""
        raise InputError(f"{type(self).__name__} stores no learned arrays. Fit and save the model again.")

    def _require_fitted(self) -> None:
        if "n_features_in_" not in vars(self):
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
