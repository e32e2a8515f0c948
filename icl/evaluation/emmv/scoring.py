"""Score one draw with one detector, refitting a copy where the draw has other columns than the fit."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from icl.core.adapter import Adapted, as_detector, row_independent
from icl.core.arrays import Floats
from icl.core.detector import Detector
from icl.core.errors import IclError, InputError
from icl.evaluation.emmv.sampling import Draw

PROBE_ROWS = 32


class Scorer:
    """Any detector as a fixed function of a row. The caller's object is never changed.

    Parameters
    ----------
    X_train : (n, d) array or None
    names : list of str, optional
        The columns' names, for a detector that was fitted on a DataFrame.
    refit : bool
        Fit a copy even when the draw has all columns, because `X_train` is not what it was fitted on.
    """

    def __init__(
        self, detector: Any, X_train: Floats | None, seed: int, names: Any = None, refit: bool = False
    ) -> None:
        self.detector = row_independent(as_detector(detector, random_state=seed))
        self.X_train, self.names, self.refit = X_train, names, refit

    def __call__(self, draw: Draw) -> tuple[Floats, Floats]:
        """The scores of the draw's rows and of its points."""
        if self.X_train is None or (len(draw.columns) == self.X_train.shape[1] and not self.refit):
            try:
                return self._score(self.detector, draw, self.names)
            except NotFittedError as error:
                if self.X_train is None:
                    raise InputError("The detector is not fitted. Fit it first, or pass X_train.") from error
            except AttributeError:
                # An unfitted class that does not follow scikit-learn fails on its missing attributes.
                if self.X_train is None:
                    raise
        if not hasattr(getattr(self.detector, "estimator", self.detector), "fit"):
            raise InputError(
                "Wide data and discrete columns need refits on some of the columns, but this detector has no "
                "fit(X). Give it one, or leave out X_train."
            )
        try:
            return self._score(clone(self.detector).fit(self.X_train[:, draw.columns]), draw, None)
        except Exception as error:
            if isinstance(error, IclError) or not isinstance(self.detector, Adapted):
                raise
            raise InputError(
                f"{type(self.detector.estimator).__name__} failed when fitted anew on an array of "
                f"{len(draw.columns)} of the {self.X_train.shape[1]} columns "
                f"({type(error).__name__}: {error}). Give it settings that name no column and suit that many."
            ) from error

    def _score(self, detector: Detector, draw: Draw, names: Any) -> tuple[Floats, Floats]:
        def score(X: Floats) -> Floats:
            if names is None:
                return detector.decision_function(X)
            import pandas as pd

            return detector.decision_function(pd.DataFrame(X, columns=names))

        rows = score(draw.rows)
        if isinstance(detector, Adapted):
            # Other libraries do not say whether scores depend on the batch, so rescore a few rows in another.
            count = min(PROBE_ROWS, len(rows))
            again = score(np.vstack([draw.rows[:count], draw.points[:PROBE_ROWS]]))[:count]
            if not np.allclose(again, rows[:count], rtol=1e-5, atol=1e-4 * np.ptp(rows[:count])):
                raise InputError(
                    f"{type(detector.estimator).__name__} gives a row other scores in another batch, so it "
                    "has no fixed level sets. Use a detector that scores each row on its own and repeatably."
                )
        return rows, score(draw.points)
