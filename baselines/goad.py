"""GOAD: Bergman and Hoshen, "Classification-Based Anomaly Detection for General Data" (ICLR 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from icl.baselines.goad_step import CACHED_VALUES, SLOPE, GoadStep, nearness
from icl.baselines.neural import NeuralDetector
from icl.baselines.weights import Weights, initial, initial_layers
from icl.core.cuda_graphs import GraphedStep
from icl.core.devices import resolve_device, resolve_precision
from icl.core.param_checks import check_counts, check_numbers

_ADAM_BETAS = (0.5, 0.999)
#: Narrower encoders spend their time outside the matrix products, so bfloat16 would only cost digits.
_BFLOAT16_FROM_WIDTH = 64
_GPU_SCORING_VALUES = 1 << 26


class GOAD(NeuralDetector):
    """Learns to tell random projections of a row apart; a row that confuses them is anomalous.

    The defaults are the configuration for Thyroid and Arrhythmia.

    Parameters
    ----------
    n_projections, projected_width : int
        M fixed Gaussian matrices of shape (d, r).
    embedding_width, n_layers : int
        The encoder that all projections share.
    epochs, batch_size : int
    lr, margin, triplet_weight : float
    scale : {"continuous", "zscore", "minmax", "none"}
        "continuous" is a z-score that leaves one-hot columns alone.
    device : {"auto", "cpu", "cuda"}
    precision : {"auto", "float32", "bfloat16"}
        Of the training products. "auto" takes bfloat16 for wide encoders on hardware that has it.
    random_state : int or None
    """

    def __init__(
        self,
        n_projections: int = 256,
        projected_width: int = 32,
        embedding_width: int = 8,
        n_layers: int = 1,
        epochs: int = 1,
        batch_size: int = 64,
        lr: float = 1e-3,
        margin: float = 1.0,
        triplet_weight: float = 0.1,
        scale: str = "continuous",
        device: str = "auto",
        precision: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_projections = n_projections
        self.projected_width = projected_width
        self.embedding_width = embedding_width
        self.n_layers = n_layers
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.margin = margin
        self.triplet_weight = triplet_weight
        self.scale = scale
        self.device = device
        self.precision = precision
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_projections", least=2)
        check_counts(self, "projected_width", "embedding_width", "n_layers", "epochs", "batch_size")
        check_numbers(self, "lr")
        check_numbers(self, "margin", "triplet_weight", allow_zero=True)

    def _train(self, X: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        M, r, h = self.n_projections, self.projected_width, self.embedding_width
        narrow = self.precision == "auto" and h < _BFLOAT16_FROM_WIDTH
        precision = self.facts_["precision"] = (
            "float32" if narrow else resolve_precision(self.precision, X.device)
        )
        projections = torch.randn(M, X.shape[1], r, generator=generator).to(X.device)
        fan_ins = [r] + [h] * (self.n_layers - 1)
        encoder = {f"encoder{i}": initial((n, h), n, generator) for i, n in enumerate(fan_ins)}
        weights = Weights(encoder | initial_layers("head", [h, M], generator), X.device, self.lr, _ADAM_BETAS)
        step = GoadStep(X, projections, weights, self.margin, self.triplet_weight, getattr(torch, precision))
        run = GraphedStep(step)
        for _, order in self._epochs(self.epochs, X, generator, weights.progress()):
            step.centre_sum.zero_()
            for rows in order.split(self.batch_size):
                run(rows)
        learned = {name: weights.values[name] for name in encoder}
        learned["encoder0"] = projections @ learned["encoder0"]  # (M, d, h)
        # As in the official code, the centres are the last epoch's batch means, with no extra pass.
        return learned | {"centres": step.centre_sum / -(-len(X) // self.batch_size)}

    def _score_distinct(self, X: Tensor) -> Tensor:
        # Scoring takes M² distances a row: too many for float64, or for a CPU when there is a GPU.
        device = resolve_device(self.device)
        learned = {name: torch.tensor(array, device=device) for name, array in self.learned_.items()}
        blocks = X.to(device, torch.float32).split(256 if device.type == "cpu" else 1024)
        return torch.cat([self._score_rows(learned, block) for block in blocks]).cpu()

    def _score_rows(self, learned: dict[str, Tensor], X: Tensor) -> Tensor:
        """Minus the sum, over the projections, of the log probability of each one's own centre."""
        M, h = learned["centres"].shape
        size = max(1, (_GPU_SCORING_VALUES if X.is_cuda else CACHED_VALUES) // (len(X) * max(M, h)))
        scores = X.new_zeros(len(X), dtype=torch.float64)
        for start in range(0, M, size):
            first = learned["encoder0"][start : start + size]
            z = leaky_relu_(torch.bmm(X.expand(len(first), -1, -1), first).view(-1, h), SLOPE)
            for i in range(1, len(learned) - 1):
                z = leaky_relu_(z @ learned[f"encoder{i}"], SLOPE)
            log_chances = nearness(z, learned["centres"]).log_softmax(dim=1).view(-1, len(X), M)
            scores -= log_chances.diagonal(start, dim1=0, dim2=2).sum(dim=1, dtype=torch.float64)
        return scores
