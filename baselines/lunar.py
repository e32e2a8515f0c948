"""LUNAR: Goodge, Hooi, Ng and Ng (AAAI 2022), as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod, keeping_torch_seeds
from icl.core.arrays import Floats
from icl.core.devices import resolve_device
from icl.core.param_checks import check_counts, check_numbers, resolve_seed


class LUNAR(PyodMethod):
    """Scores a row by its distances to its neighbours, weighted by a network.

    The network learns to tell training rows from artificial anomalies.

    Parameters
    ----------
    n_neighbors : int
        Fewer are used if there are too few rows.
    epochs : int
        Each is one step on all rows.
    lr : float
    scale : {"minmax", "none", "zscore", "continuous"}
        The noise that makes the artificial anomalies has a fixed size, which suits "minmax".
    random_state : int or None
    contamination : float
    device : {"auto", "cpu", "cuda"}
    """

    revision = 2
    scoring_revision = 1

    def __init__(
        self,
        n_neighbors: int = 5,
        epochs: int = 200,
        lr: float = 1e-3,
        scale: str = "minmax",
        random_state: int | None = 0,
        contamination: float = 0.1,
        device: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.epochs = epochs
        self.lr = lr
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination
        self.device = device

    @classmethod
    def _saved_settings(cls, settings: dict[str, Any], revision: int) -> dict[str, Any]:
        return settings | {"scale": "minmax"} if revision == 1 else settings  # Revision 1 ignored `scale`.

    def diagnostics(self) -> dict[str, Any]:
        return {"device": self.model_.device.type, "epochs": self.epochs}

    def _check_settings(self) -> None:
        check_counts(self, "n_neighbors", "epochs")
        check_numbers(self, "lr")
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import lunar

        k, seed = min(self.n_neighbors, len(X) - 1), resolve_seed(self.random_state)
        # PyOD's own min-max scaling leaves out its validation rows, and would undo any other scaling.
        scaler = None if self.scale == "minmax" else False
        with keeping_torch_seeds():
            # Without a model type PyOD builds no network, which it would put on any GPU that it sees.
            model = lunar.LUNAR(None, k, scaler=scaler, n_epochs=self.epochs, lr=self.lr, random_state=seed)
            model.device = resolve_device(self.device)
            model.network = lunar.WEIGHT_MODEL(k).to(model.device)
            return model.fit(X)
