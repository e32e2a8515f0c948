"""Deep SVDD: Ruff et al., "Deep One-Class Classification" (ICML 2018), as PyOD defines it."""

from typing import Any

from icl.baselines.pyod_method import PyodMethod, keeping_torch_seeds
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts, check_numbers, resolve_seed


class DeepSVDD(PyodMethod):
    """Scores a row by the squared distance of its embedding from a fixed centre. It trains on the CPU.

    Parameters
    ----------
    epochs : int
    batch_size : int
    lr : float
    scale : {"none", "zscore", "minmax", "continuous"}
    random_state : int or None
    contamination : float
    """

    needs_variation = True

    def __init__(
        self,
        epochs: int = 100,
        batch_size: int = 32,
        lr: float = 1e-4,
        scale: str = "zscore",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.scale = scale
        self.random_state = random_state
        self.contamination = contamination

    def diagnostics(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def _check_settings(self) -> None:
        check_counts(self, "batch_size")
        check_counts(self, "epochs", least=0)
        check_numbers(self, "lr")
        resolve_seed(self.random_state)

    def _fit_model(self, X: Floats) -> Any:
        from pyod.models import deep_svdd

        model = deep_svdd.DeepSVDD(
            X.shape[1],
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.lr,
            preprocessing=False,
            verbose=0,
            random_state=resolve_seed(self.random_state),
        )
        with keeping_torch_seeds():
            return model.fit(X)
