"""Minimum covariance determinant: Rousseeuw and Van Driessen (Technometrics 1999), as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_numbers, resolve_seed


class MCD(PyodMethod):
    """Scores a row by its squared Mahalanobis distance under a robust covariance.

    Parameters
    ----------
    support_fraction : float or None
        The share of rows that the first estimate rests on. None is (n + d + 1) / 2n.
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    needs_variation = True

    def __init__(
        self,
        support_fraction: float | None = None,
        scale: str = "zscore",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.support_fraction = support_fraction
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def diagnostics(self) -> dict[str, Any]:
        fell_back = self.model_ is not None and self.model_.support_fraction != self.support_fraction
        return {"support_fraction": 1.0} if fell_back else {}

    def _check_settings(self) -> None:
        if self.support_fraction is not None:
            check_numbers(self, "support_fraction", most=1)
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import mcd

        seed = resolve_seed(self.random_state)
        try:
            return mcd.MCD(support_fraction=self.support_fraction, random_state=seed).fit(X)
        except ValueError:  # So many rows are equal that the tightest subset has no covariance.
            return mcd.MCD(support_fraction=1.0, random_state=seed).fit(X)
