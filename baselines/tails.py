"""Per-column tail probabilities, on which COPOD and ECOD are built."""

from abc import abstractmethod

import numpy as np

from icl.baselines.classical import PyodMethod
from icl.core.arrays import Array, Floats
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError
from icl.core.param_checks import check_flag


class TailMethod(PyodMethod):
    """Sums over the columns how far into a tail each value lies.

    Parameters
    ----------
    frozen : bool
        False, as in PyOD, pools the rows being scored with the training rows, so a score depends
        on the batch. True takes the skewness from the training rows alone, and each tail as
        (training values at least as extreme + 1) / (n + 1).
    engine : {"fast", "pyod"}
    """

    def __init__(self, frozen: bool = False, engine: str = "fast", contamination: float = 0.1) -> None:
        self.frozen = frozen
        self.engine = engine
        self.contamination = contamination

    @property
    def batch_dependent(self) -> bool:
        return not self.frozen

    @abstractmethod
    def _combine(self, left: Floats, right: Floats, skewed: Floats) -> Floats:
        """A column's share of the score, from -ln of its left tail, its right, and the one it leans to."""

    def _check_settings(self) -> None:
        check_flag(self, "frozen")
        if self.frozen and self.engine == "pyod":
            raise InputError("PyOD has no frozen mode. Use engine=fast or frozen=false.")

    def _fit_fast(self, X: Floats) -> None:
        rows, _, counts = distinct_rows(X)
        self.histograms_ = []
        for column in rows.T.copy():
            values, position = np.unique(column, return_inverse=True)
            self.histograms_.append((values, np.bincount(position, counts)))

    def _score_fast(self, X: Floats) -> Floats:
        return self._tail_scores(X, pool=not self.frozen, pseudocount=int(self.frozen))

    def _score_training_rows_fast(self, X: Floats) -> Floats:
        return self._tail_scores(X, pool=False, pseudocount=0)

    def _tail_scores(self, X: Floats, pool: bool, pseudocount: int) -> Floats:
        rows, inverse, repeats = distinct_rows(X)
        scores = np.zeros(len(rows))
        for column, (values, counts) in zip(rows.T.copy(), self.histograms_, strict=True):
            asked, position = np.unique(column, return_inverse=True)
            if pool:
                values, merged = np.unique(np.concatenate([values, asked]), return_inverse=True)
                counts = np.bincount(merged, np.concatenate([counts, np.bincount(position, repeats)]))
            below = np.concatenate([[0.0], np.cumsum(counts)])
            total = below[-1] + pseudocount
            left = -np.log((below[np.searchsorted(values, asked, "right")] + pseudocount) / total)
            right = -np.log((total - below[np.searchsorted(values, asked, "left")]) / total)
            lean = _skewness_sign(values, counts)
            scores += self._combine(left, right, left * (lean <= 0) + right * (lean >= 0))[position]
        return scores[inverse]


def _skewness_sign(values: Floats, counts: Array) -> float:
    if len(values) == 1:
        return 0.0
    values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])  # Exact, and no cube can overflow.
    centred = values - values @ counts / counts.sum()
    return float(np.sign((centred * centred * centred * counts).sum()))
