"""MCM: Yin et al., "Masked Cell Modeling for Anomaly Detection in Tabular Data" (ICLR 2024)."""

from math import inf, log

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from icl.baselines.layers import MLP
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.param_checks import check_counts, check_numbers

_TEMPERATURE = 0.1
_SLOPE = 0.2
_LR_DECAY = 0.98


class MaskedAutoencoder(Network):
    """K networks that each mask a row softly, and one autoencoder that restores the row from every mask."""

    def __init__(self, d: int, settings: "MCM", generator: torch.Generator) -> None:
        super().__init__()
        h, z = settings.hidden_width, settings.code_width
        self.masks = MLP([d, d, d, d], generator, bias=False, copies=settings.n_masks)
        self.encoder = MLP([d, h, h, z], generator, nn.LeakyReLU(_SLOPE), bias=False)
        self.decoder = MLP([z, h, h, d], generator, nn.LeakyReLU(_SLOPE), bias=False)
        self.diversity_weight = float(settings.diversity_weight)

    def error(self, x: Tensor, logits: Tensor) -> Tensor:
        """Each row's Euclidean error, not squared, averaged over the masks with these logits (K, n, d)."""
        return (self.decoder(self.encoder(x * logits.sigmoid())) - x).norm(dim=2).mean(dim=0)

    def forward(self, x: Tensor) -> Tensor:
        return self.error(x, self.masks(x))

    def loss(self, x: Tensor) -> Tensor:
        """The error, plus a penalty on masks that resemble each other."""
        logits = self.masks(x)
        K, directions = len(logits), normalize(logits, dim=2).transpose(0, 1)
        similarities = directions @ directions.mT / _TEMPERATURE  # (n, K, K)
        itself = torch.eye(K, dtype=torch.bool, device=x.device)
        overlap = similarities.masked_fill(itself, -inf).logsumexp(dim=2).sum(dim=1) / ((K - 1) * log(K - 1))
        return (self.error(x, logits) + self.diversity_weight * overlap).mean()


class MCM(NeuralDetector):
    """Scores a row by how badly an autoencoder restores it from learned masks of its cells.

    Parameters
    ----------
    n_masks : int
        At least 3.
    hidden_width, code_width : int
        Of the autoencoder.
    diversity_weight : float
    epochs, batch_size : int
        The rows are never shuffled, and the epoch whose last batch had the lowest loss is kept.
        `epochs=0` leaves the networks untrained.
    lr, weight_decay : float
        The rate falls by 2 % after each epoch.
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    revision = 2
    scoring_revision = 1

    def __init__(
        self,
        n_masks: int = 15,
        hidden_width: int = 256,
        code_width: int = 128,
        diversity_weight: float = 5.0,
        epochs: int = 200,
        batch_size: int = 512,
        lr: float = 1e-3,
        weight_decay: float = 1e-5,
        scale: str = "zscore",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_masks = n_masks
        self.hidden_width = hidden_width
        self.code_width = code_width
        self.diversity_weight = diversity_weight
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.weight_decay = weight_decay
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_masks", least=3)
        check_counts(self, "hidden_width", "code_width", "batch_size")
        check_counts(self, "epochs", least=0)
        check_numbers(self, "lr")
        check_numbers(self, "diversity_weight", "weight_decay", allow_zero=True)

    def _network(self, d: int, generator: torch.Generator) -> MaskedAutoencoder:
        return MaskedAutoencoder(d, self, generator)

    def _train(self, network: MaskedAutoencoder, trainer: Trainer) -> None:
        for epoch in trainer.epochs(self.epochs, self.lr, weight_decay=self.weight_decay):
            trainer.set_lr(self.lr * _LR_DECAY**epoch)
            for x in trainer.X.split(self.batch_size):
                trainer.step(x)
            trainer.keep_if_best(trainer.last_loss)
