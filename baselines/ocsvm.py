"""One-class SVM: Schölkopf, Platt, Shawe-Taylor, Smola and Williamson (Neural Computation 2001)."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import OneClassSVM

from icl.baselines import rbf
from icl.baselines.classical import PyodMethod
from icl.core.arrays import Floats
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError
from icl.core.param_checks import check_choice, check_counts, check_numbers, resolve_seed

_BLOCK_VALUES = 1 << 16
#: Kernel values below exp(-60) vanish beside the offset, and underflow is slow.
_LOWEST_EXPONENT = -60.0
#: Beyond this squared norm, expanding |x - v|² into products would cost the exponent its ninth decimal.
_LARGEST_EXPANDED = 1e6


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
    random_state : int or None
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

    def _pyod_model(self, n: int) -> Any:
        from pyod.models import ocsvm

        return ocsvm.OCSVM(nu=self.nu, gamma=self.gamma)

    def _fit_fast(self, X: Floats) -> None:
        if isinstance(self.gamma, str):
            self.gamma_ = 1 / (X.shape[1] * ((X.var() or 1.0) if self.gamma == "scale" else 1.0))
        else:
            self.gamma_ = self.gamma
        self.vectorised_ = rbf.suits(X, self.gamma_)
        if self.vectorised_:
            rows, _, counts = distinct_rows(X)
            units = rbf.kernel_units(rows, np.median(X, axis=0), self.gamma_)
            weights, self.offset_ = rbf.solve(units, counts, self.nu)
            self.support_vectors_, self.dual_coef_ = rows[weights > 0], weights[weights > 0]
            return
        svm = OneClassSVM(nu=self.nu, gamma=self.gamma_, cache_size=400)
        svm.random_state = 0  # It has no use for a seed, yet would draw one from the global generator.
        try:
            svm.fit(X)
        except ValueError as error:
            raise InputError("X has values too large for OCSVM's kernel. Rescale the columns.") from error
        self.support_vectors_, inverse, _ = distinct_rows(svm.support_vectors_)
        self.dual_coef_ = np.bincount(inverse, svm.dual_coef_[0]).astype(np.float64)
        self.offset_ = float(svm.offset_[0])

    def _score_fast(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X)
        summed = rbf.kernel_sums if self.vectorised_ else kernel_sums
        return (self.offset_ - summed(rows, self.support_vectors_, self.dual_coef_, self.gamma_))[inverse]


def kernel_sums(X: Floats, vectors: Floats, weights: Floats, gamma: float) -> Floats:
    """Sum over the vectors v of weight * exp(-gamma |x - v|²), for each row x; shape (n,)."""
    centre = np.median(vectors, axis=0)
    rows, vectors = (X - centre) * gamma**0.5, (vectors - centre) * gamma**0.5
    # With two more columns, one product gives 2xv - |x|² - |v|².
    right = np.vstack([2 * vectors.T, -np.ones(len(vectors)), -np.square(vectors).sum(axis=1)])
    norms = np.einsum("ij,ij->i", rows, rows)
    left = np.column_stack([rows, norms, np.ones(len(rows))])
    # Rows too far from the vectors' box for any kernel value to count keep a sum of zero.
    outside = rows - np.clip(rows, vectors.min(axis=0), vectors.max(axis=0))
    within_reach = np.einsum("ij,ij->i", outside, outside) < -_LOWEST_EXPONENT
    sums = np.zeros(len(rows))
    step = max(X.shape[1], _BLOCK_VALUES // len(vectors), 8)
    for expand in (True, False):
        chosen = np.flatnonzero(within_reach & ((norms <= _LARGEST_EXPANDED) == expand))
        for start in range(0, len(chosen), step):
            block = chosen[start : start + step]
            exponents = left[block] @ right if expand else -cdist(rows[block], vectors, "sqeuclidean")
            np.clip(exponents, _LOWEST_EXPONENT, 0.0, out=exponents)
            sums[block] = np.exp(exponents, out=exponents) @ weights
    return sums
