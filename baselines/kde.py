"""Gaussian kernel density estimation, as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_numbers


class KDE(PyodMethod):
    """Scores a row by minus the log of a Gaussian kernel density estimate.

    Parameters
    ----------
    bandwidth : float
        In units of the scaled columns.
    scale : {"none", "zscore", "minmax", "continuous"}
    contamination : float
    """

    def __init__(self, bandwidth: float = 1.0, scale: str = "zscore", contamination: float = 0.1) -> None:
        self.bandwidth = bandwidth
        self.scale = scale
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_numbers(self, "bandwidth")

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import kde

        return kde.KDE(bandwidth=self.bandwidth).fit(X)
