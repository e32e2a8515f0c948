"""One-class SVM: Schölkopf, Platt, Shawe-Taylor, Smola and Williamson (Neural Computation 2001)."""

from typing import Any

import numpy as np

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_choice, check_counts, check_numbers, resolve_seed


class OCSVM(PyodMethod):
    """Scores a row by how far outside an RBF one-class SVM's boundary it lies.

    Parameters
    ----------
    nu : float
        Bounds the share of training rows outside the boundary; in (0, 1).
    gamma : float, "auto" or "scale"
        The kernel's inverse squared width; "auto" is 1 / d, "scale" 1 / (d * variance).
    scale : {"none", "zscore", "minmax", "continuous"}
    max_rows : int or None
        Training is quadratic, so at most this many rows are used. None uses all.
    subsample : {"random", "first"}
        Which rows those are.
    engine : {"fast", "pyod"}
        "fast" scores a repeated row once.
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        nu: float = 0.5,
        gamma: float | str = "auto",
        scale: str = "none",
        max_rows: int | None = 10_000,
        subsample: str = "random",
        engine: str = "fast",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.scale = scale
        self.max_rows = max_rows
        self.subsample = subsample
        self.engine = engine
        self.random_state = random_state
        self.contamination = contamination

    def diagnostics(self) -> dict[str, Any]:
        return {"subsampled_rows": self.max_rows} if self.subsampled_ else {}

    def _check_settings(self) -> None:
        check_numbers(self, "nu", most=0.999)
        resolve_seed(self.random_state)
        check_choice(self, "subsample", ["random", "first"])
        if isinstance(self.gamma, str):
            check_choice(self, "gamma", ["auto", "scale"])
        else:
            check_numbers(self, "gamma")
        if self.max_rows is not None:
            check_counts(self, "max_rows", least=2)

    def _rows_to_learn(self, X: Floats) -> Floats:
        self.subsampled_ = self.max_rows is not None and len(X) > self.max_rows
        if not self.subsampled_ or self.subsample == "first":
            return X[: self.max_rows]
        rng = np.random.default_rng(resolve_seed(self.random_state))
        return X[rng.choice(len(X), self.max_rows, replace=False)]

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import ocsvm

        # scikit-learn draws a seed for libsvm from the global generator, though a one-class SVM uses none.
        state = np.random.get_state()
        try:
            return ocsvm.OCSVM(nu=self.nu, gamma=self.gamma, cache_size=400).fit(X)
        finally:
            np.random.set_state(state)
