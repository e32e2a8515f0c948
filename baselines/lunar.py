"""LUNAR: Goodge, Hooi, Ng and Ng (AAAI 2022), as PyOD defines it."""

from typing import Any

import torch

from icl.baselines.pyod_method import PyodMethod
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts, check_numbers, resolve_seed


class LUNAR(PyodMethod):
    """Scores a row by its distances to its neighbours, weighted by a network.

    The network learns to tell training rows from artificial anomalies. PyOD uses a GPU if there is one.

    Parameters
    ----------
    n_neighbors : int
        Fewer are used if there are too few rows.
    epochs : int
        Each is one step on all rows.
    lr : float
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        epochs: int = 200,
        lr: float = 1e-3,
        scale: str = "minmax",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.epochs = epochs
        self.lr = lr
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def diagnostics(self) -> dict[str, Any]:
        return {"device": self.model_.device.type, "epochs": self.epochs}

    def _check_settings(self) -> None:
        check_counts(self, "n_neighbors", "epochs")
        check_numbers(self, "lr")
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import lunar

        k, seed = min(self.n_neighbors, len(X) - 1), resolve_seed(self.random_state)
        # PyOD seeds the global generators of PyTorch.
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            return lunar.LUNAR(n_neighbours=k, n_epochs=self.epochs, lr=self.lr, random_state=seed).fit(X)
