"""What COPOD and ECOD share: PyOD's pooled score, and a frozen one that PyOD lacks."""

from abc import abstractmethod
from typing import Any

import numpy as np

from icl.baselines.pyod_method import ENGINES, calling_pyod
from icl.core.arrays import Array, Floats
from icl.core.detector import Detector
from icl.core.param_checks import check_choice, check_flag


class TailMethod(Detector):
    """Sums over the columns how far into a tail each value lies.

    Parameters
    ----------
    frozen : bool
        False, as in PyOD, pools the rows being scored with the training rows, so a score depends
        on the batch. True takes the skewness from the training rows alone, and each tail as
        (training values at least as extreme + 1) / (n + 1).
    engine : {"fast", "pyod"}
        The same here: pooled rows cannot be left out, even if they are repeats.
    contamination : float
    """

    def __init__(self, frozen: bool = False, engine: str = "fast", contamination: float = 0.1) -> None:
        self.frozen = frozen
        self.engine = engine
        self.contamination = contamination

    @property
    def batch_dependent(self) -> bool:
        return not self.frozen

    @abstractmethod
    def _pyod_model(self) -> Any:
        """PyOD's detector, unfitted."""

    @abstractmethod
    def _combine(self, left: Floats, right: Floats, skewed: Floats) -> Floats:
        """A column's share of the score, from -ln of its left tail, its right, and the one it leans to."""

    def _fit(self, X: Floats) -> None:
        check_flag(self, "frozen")
        check_choice(self, "engine", ENGINES)
        self.rows_ = X
        self.histograms_ = [np.unique(column, return_counts=True) for column in X.T]

    def _score(self, X: Floats) -> Floats:
        if not self.frozen:
            # What PyOD's `decision_function` does, without its earlier pass over the training rows.
            return self._score_training_rows(np.vstack([self.rows_, X]))[len(self.rows_) :]
        scores, total = np.zeros(len(X)), len(self.rows_) + 1
        for column, (values, counts) in zip(X.T, self.histograms_, strict=True):
            below = np.concatenate([[0], np.cumsum(counts)])
            left = -np.log((below[np.searchsorted(values, column, "right")] + 1) / total)
            right = -np.log((total - below[np.searchsorted(values, column, "left")]) / total)
            lean = _skewness_sign(values, counts)
            scores += self._combine(left, right, left * (lean <= 0) + right * (lean >= 0))
        return scores

    def _score_training_rows(self, X: Floats) -> Floats:
        # Columns are independent, and PyOD keeps several copies of those that it is given.
        step = max(1, 2**22 // len(X))
        with calling_pyod(self):
            blocks = (X[:, start : start + step] for start in range(0, X.shape[1], step))
            return np.sum([self._pyod_model().fit(block).decision_scores_ for block in blocks], axis=0)


def _skewness_sign(values: Floats, counts: Array) -> float:
    if len(values) == 1:
        return 0.0
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])  # Exact, and no cube can overflow.
    centred = values - values @ counts / counts.sum()
    return float(np.sign((centred * centred * centred * counts).sum()))
