"""TCCM: Time-Conditioned Contraction Matching (NeurIPS 2025, arXiv 2510.18328)."""

import torch
from torch import Tensor

from icl.baselines.layers import MLP
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.param_checks import check_counts, check_numbers

_FREQUENCIES = 64


class Contraction(Network):
    """A velocity field f(x, t) that should point from a normal row to the origin, at every time t."""

    def __init__(self, d: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.field = MLP([d + 2 * _FREQUENCIES, width, width, d], generator)

    def residuals(self, x: Tensor, t: Tensor) -> Tensor:
        """f(x, t) + x, for rows (n, d) and times (n, 1)."""
        angles = t * 10_000 ** (-torch.arange(_FREQUENCIES, dtype=x.dtype, device=x.device) / _FREQUENCIES)
        return self.field(torch.cat([x, angles.sin(), angles.cos()], dim=1)) + x

    def forward(self, x: Tensor) -> Tensor:
        return self.residuals(x, x.new_ones(len(x), 1)).norm(dim=1)

    def loss(self, x: Tensor, t: Tensor) -> Tensor:
        return self.residuals(x, t).square().mean()


class TCCM(NeuralDetector):
    """Learns to contract normal rows to the origin, and scores a row by how far the contraction misses.

    Parameters
    ----------
    hidden_width : int
        Of both hidden layers.
    epochs, batch_size : int
        `epochs=0` leaves the network untrained.
    lr : float
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    def __init__(
        self,
        hidden_width: int = 256,
        epochs: int = 100,
        batch_size: int = 512,
        lr: float = 5e-3,
        scale: str = "zscore",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.hidden_width = hidden_width
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "hidden_width", "batch_size")
        check_counts(self, "epochs", least=0)
        check_numbers(self, "lr")

    def _network(self, d: int, generator: torch.Generator) -> Contraction:
        return Contraction(d, self.hidden_width, generator)

    def _train(self, network: Contraction, trainer: Trainer) -> None:
        for _ in trainer.epochs(self.epochs, self.lr):
            for x in trainer.shuffled().split(self.batch_size):
                trainer.step(x, torch.rand(len(x), 1, generator=trainer.generator))
