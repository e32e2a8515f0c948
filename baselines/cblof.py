"""Cluster-based local outlier factor: He, Xu and Deng (2003), as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.distinct import distinct_rows
from icl.core.param_checks import check_counts, resolve_seed


class CBLOF(PyodMethod):
    """Scores a row by its distance to the centre of its k-means cluster, or of the nearest large one.

    Parameters
    ----------
    n_clusters : int
        At most as many as there are distinct rows are used.
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    needs_variation = True

    def __init__(
        self,
        n_clusters: int = 8,
        scale: str = "zscore",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_clusters", least=2)
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import cblof

        count, seed = min(self.n_clusters, len(distinct_rows(X)[0])), resolve_seed(self.random_state)
        try:
            return cblof.CBLOF(n_clusters=count, random_state=seed).fit(X)
        except ValueError:
            # PyOD gives up if no cluster is small. With this share, the smallest one counts as small.
            return cblof.CBLOF(n_clusters=count, alpha=1 - 1.001 / count, random_state=seed).fit(X)
