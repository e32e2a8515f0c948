"""PyOD's score from principal components, after Shyu, Chen, Sarinnapakorn and Chang (2003)."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts, resolve_seed


class PCA(PyodMethod):
    """Scores a row by its distances to the unit eigenvectors, each divided by its share of the variance.

    PyOD treats the eigenvectors as points, so this is neither a reconstruction error nor a Mahalanobis
    distance. It is the score that benchmarks report as PCA.

    Parameters
    ----------
    n_components : int or None
        How many of the leading components count. None is all.
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    needs_variation = True

    def __init__(
        self,
        n_components: int | None = None,
        scale: str = "zscore",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        if self.n_components is not None:
            check_counts(self, "n_components")
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import pca

        count = self.n_components and min(self.n_components, *X.shape)
        seed = resolve_seed(self.random_state)
        return pca.PCA(n_components=count, standardization=False, random_state=seed).fit(X)
