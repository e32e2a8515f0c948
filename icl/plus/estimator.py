"""The `icl_plus` detector."""

from typing import Any

import numpy as np

from icl.arrays import Array, Floats
from icl.detector import Detector

REFERENCE_ROWS = 2048


class ICLPlus(Detector):
    """Distance to neighbours after whitening."""

    def __init__(
        self, contaminated: bool = False, device: str = "auto", random_state: int | None = 0
    ) -> None:
        self.contaminated = contaminated
        self.device = device
        self.random_state = random_state

    def _fit(self, X: Floats) -> None:
        rng = np.random.default_rng(self.random_state)
        self.centre_ = np.median(X, axis=0)
        spread = X.std(axis=0)
        self.scale_ = np.where(spread > 0, spread, 1e-3 * np.maximum(np.abs(self.centre_), 1e-3))
        Z = (X - self.centre_) / self.scale_
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(Z.T)) + 0.02 * np.eye(X.shape[1]))
        self.whitener_ = vectors / np.sqrt(values)
        self.reference_ = Z[rng.permutation(len(Z))[:REFERENCE_ROWS]] @ self.whitener_

    def _offsets(self, X: Floats, skip_own: bool) -> Floats:
        k = min(20 if self.contaminated else 5, len(self.reference_) - 1)
        norms = (self.reference_**2).sum(axis=1)
        offsets = np.empty(X.shape)
        for start in range(0, len(X), 128):
            rows = (X[start : start + 128] - self.centre_) / self.scale_ @ self.whitener_
            squared = norms - 2 * rows @ self.reference_.T
            if skip_own:
                at = np.arange(len(rows)), squared.argmin(axis=1)
                squared[at] = np.where(squared[at] + (rows**2).sum(axis=1) < 1e-8, np.inf, squared[at])
            nearest = np.argpartition(squared, k - 1, axis=1)[:, :k]
            offsets[start : start + 128] = rows - self.reference_[nearest].mean(axis=1)
        return offsets

    def _score(self, X: Floats) -> Floats:
        return np.linalg.norm(self._offsets(X, skip_own=False), axis=1)

    def _score_training_rows(self, X: Floats) -> Floats:
        return np.linalg.norm(self._offsets(X, skip_own=True), axis=1)

    def explain(self, X: Any) -> Floats:
        """Each column's share of each row's score, of shape (n, d)."""
        pull = self._offsets(self._rows_to_score(X), skip_own=True) @ self.whitener_.T
        blame = pull**2 / (self.whitener_**2).sum(axis=1) + 1e-12
        return blame / blame.sum(axis=1, keepdims=True)

    def _get_state(self) -> dict[str, Array]:
        return {name: getattr(self, f"{name}_") for name in ("centre", "scale", "whitener", "reference")}

    def _set_state(self, state: dict[str, Array]) -> None:
        for name in ("centre", "scale", "whitener", "reference"):
            setattr(self, f"{name}_", state[name])
