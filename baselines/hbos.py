"""Histogram-based outlier score: Goldstein and Dengel (KI 2012), as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts


class HBOS(PyodMethod):
    """Scores a row by minus the log height of its bin in each column's histogram, summed over the columns.

    Parameters
    ----------
    n_bins : int
    scale : {"none", "zscore", "minmax", "continuous"}
    contamination : float
    """

    def __init__(self, n_bins: int = 10, scale: str = "zscore", contamination: float = 0.1) -> None:
        self.n_bins = n_bins
        self.scale = scale
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_bins", least=3)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import hbos

        return hbos.HBOS(n_bins=self.n_bins).fit(X)
