"""A Gaussian mixture, as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts, resolve_seed


class GMM(PyodMethod):
    """Scores a row by minus its log density in a mixture of Gaussians with full covariances.

    Parameters
    ----------
    n_components : int
        At most n are used. With one, rows rank as by their Mahalanobis distance.
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_components: int = 1,
        scale: str = "zscore",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_components")
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import gmm

        count = min(self.n_components, len(X))
        return gmm.GMM(n_components=count, random_state=resolve_seed(self.random_state)).fit(X)
