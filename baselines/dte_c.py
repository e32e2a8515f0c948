"""DTE-C: Livernoche et al., "On Diffusion Modeling for Anomaly Detection" (ICLR 2024), as a classifier."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from icl.baselines.dte_np import noise_variances
from icl.baselines.layers import MLP, dropout_factors
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.param_checks import check_counts, check_numbers

_WIDTHS = (256, 512, 256)


class TimeClassifier(Network):
    """Tells, from a noisy row, in which bin of diffusion times its noise was drawn."""

    def __init__(self, d: int, n_bins: int, generator: torch.Generator) -> None:
        super().__init__()
        self.layers = MLP([d, *_WIDTHS, n_bins], generator).layers

    def probabilities(
        self, x: Tensor, dropout1: Tensor | float = 1.0, dropout2: Tensor | float = 1.0
    ) -> Tensor:
        """Of shape (n, bins). Only the second and third hidden layers have dropout."""
        x = self.layers[0](x).relu()
        x = self.layers[1](x).relu() * dropout1
        x = self.layers[2](x).relu() * dropout2
        return self.layers[3](x).softmax(dim=1)

    def forward(self, x: Tensor) -> Tensor:
        """The expected bin."""
        p = self.probabilities(x)
        return p @ torch.arange(p.shape[1]).to(p)

    def loss(self, x: Tensor, noise: Tensor, bins: Tensor, *dropout: Tensor) -> Tensor:
        # cross_entropy applies a second softmax. The authors' code does this, and their results rest on it.
        return cross_entropy(self.probabilities(x + noise, *dropout), bins)


class DTEC(NeuralDetector):
    """Learns how much noise was added to a row, and scores a row by how noisy it looks as it is.

    Parameters
    ----------
    timesteps, n_bins : int
        The diffusion times are divided into bins of equal length. Scores lie between 0 and n_bins - 1.
    epochs, batch_size : int
        `epochs=0` leaves the network untrained.
    lr, weight_decay : float
    scale : {"zscore", "continuous", "minmax", "none"}
        The noise is sized for z-scores.
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    def __init__(
        self,
        timesteps: int = 400,
        n_bins: int = 7,
        epochs: int = 400,
        batch_size: int = 64,
        lr: float = 1e-4,
        weight_decay: float = 5e-4,
        scale: str = "zscore",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.timesteps = timesteps
        self.n_bins = n_bins
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.weight_decay = weight_decay
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "timesteps", "n_bins", least=2)
        check_counts(self, "epochs", least=0)
        check_counts(self, "batch_size")
        check_numbers(self, "lr")
        check_numbers(self, "weight_decay", allow_zero=True)

    def _network(self, d: int, generator: torch.Generator) -> TimeClassifier:
        return TimeClassifier(d, self.n_bins, generator)

    def _train(self, network: TimeClassifier, trainer: Trainer) -> None:
        deviations, generator = noise_variances(self.timesteps).sqrt().float(), trainer.generator
        for _ in trainer.epochs(self.epochs, self.lr, weight_decay=self.weight_decay):
            for x in trainer.shuffled().split(self.batch_size):
                t = torch.randint(self.timesteps, (len(x),), generator=generator)
                # Unlike in ordinary diffusion, the row is not shrunk as the noise grows.
                noise = deviations[t, None] * torch.randn(x.shape, generator=generator)
                dropout = [dropout_factors((len(x), width), generator) for width in _WIDTHS[1:]]
                trainer.step(x, noise, self.n_bins * t // self.timesteps, *dropout)
