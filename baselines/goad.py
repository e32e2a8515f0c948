"""GOAD: Bergman and Hoshen, "Classification-Based Anomaly Detection for General Data" (ICLR 2020).

Shapes: M projections, n rows, d columns, r projected columns, and embeddings of width h.
"""

from collections.abc import Iterator
from math import ceil, inf

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, leaky_relu_, linear

from icl.baselines.layers import Linear, initial
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.devices import resolve_precision
from icl.core.param_checks import check_counts, check_numbers

_SLOPE = 0.2
_ADAM_BETAS = (0.5, 0.999)
#: Narrower encoders spend their time outside the matrix products, so bfloat16 would only cost digits.
_BFLOAT16_FROM_WIDTH = 64
#: Tables of shape (M, n, M) are computed in groups of about this many values, to stay in a CPU's cache.
_GROUP_VALUES = {"cpu": 1 << 18, "cuda": 1 << 26}


class Encoder(Network):
    """Embeds each projection of a row. Projection m should land near centre m, and far from the others."""

    projections: Tensor | None

    def __init__(self, d: int, settings: "GOAD", generator: torch.Generator) -> None:
        super().__init__()
        M, r, h = settings.n_projections, settings.projected_width, settings.embedding_width
        self.projections = nn.Buffer(torch.randn(M, d, r, generator=generator))
        widths = [r] + [h] * (settings.n_layers - 1)
        self.layers = nn.ParameterList(initial((n_in, h), n_in, generator) for n_in in widths)
        self.head = Linear(h, M, generator)
        self.centres: Tensor = nn.Buffer(torch.zeros(M, h))
        self.margin, self.triplet_weight = float(settings.margin), float(settings.triplet_weight)
        self.bfloat16_products = False

    def embed(self, x: Tensor) -> Tensor:
        """The embeddings, of shape (M, n, h). The last layer is followed by its activation too."""
        first, *others = self.layers
        if self.projections is not None:
            first = self.projections @ first
        z = leaky_relu_(x.expand(len(first), -1, -1).bmm(first), _SLOPE)
        for weight in others:
            z = leaky_relu_(z @ weight, _SLOPE)
        return z

    def forward(self, x: Tensor) -> Tensor:
        """Minus the sum, over the projections, of the log probability of each one's own centre."""
        z = self.embed(x)
        own = [
            _own(_nearness(group, self.centres).log_softmax(dim=2), m).sum(dim=1) for m, group in _groups(z)
        ]
        return -torch.stack(own).sum(dim=0, dtype=torch.float64)

    def loss(self, x: Tensor) -> Tensor:
        """The head's cross-entropy plus the triplet loss. The batch's centres are added to `centres`."""
        with torch.autocast(x.device.type, torch.bfloat16, self.bfloat16_products, cache_enabled=False):
            z = self.embed(x)
            logits = ((m, linear(group, self.head.weight.T, self.head.bias)) for m, group in _groups(z))
            entropy = -sum(_own(table.float().log_softmax(dim=2), m).sum() for m, table in logits)
        z = z.float()  # Distances cancel digits that bfloat16 lacks.
        centres = z.mean(dim=1)
        self.centres += centres.detach()
        own, rival = z - centres[:, None], z - embedding(_nearest_rivals(z, centres), centres)
        triplet = ((own * own - rival * rival).sum(dim=2) + self.margin).relu().sum()
        return (entropy + self.triplet_weight * triplet) / (len(z) * len(x))

    def fold(self) -> None:
        """Multiply the projections into the first layer for good, which makes that layer (M, d, h)."""
        if self.projections is not None:
            self.layers[0], self.projections = self.projections @ self.layers[0].detach(), None


def _groups(z: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Split z (M, n, h) by projections, giving each group with the number of its first projection."""
    M, n, _ = z.shape
    size = ceil(_GROUP_VALUES[z.device.type] / (n * M))
    return zip(range(0, M, size), z.split(size), strict=True)


def _own(table: Tensor, first: int) -> Tensor:
    """From a group's table (projections, n, M), a view (n, projections) of the entries for the own centre."""
    return table.diagonal(first, dim1=0, dim2=2)


def _nearness(z: Tensor, centres: Tensor) -> Tensor:
    """-|z - c|² for each centre c, less the term |z|², on which neither softmax nor argmax depends."""
    return linear(z, 2 * centres, -centres.square().sum(dim=1))


@torch.no_grad()
def _nearest_rivals(z: Tensor, centres: Tensor) -> Tensor:
    """The number of the nearest centre other than its own, for each embedding: shape (M, n)."""
    rivals = []
    for m, group in _groups(z):
        nearness = _nearness(group, centres)
        _own(nearness, m).fill_(-inf)
        # NumPy's argmax is vectorised; PyTorch's is not on a CPU.
        rivals.append(nearness.argmax(dim=2) if z.is_cuda else torch.tensor(nearness.numpy().argmax(axis=2)))
    return torch.cat(rivals)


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
        `epochs=0` leaves the encoder untrained, and only computes the centres.
    lr, margin, triplet_weight : float
    scale : {"continuous", "zscore", "minmax", "none"}
        "continuous" is a z-score that leaves one-hot columns alone.
    device : {"auto", "cpu", "cuda"}
    precision : {"auto", "float32", "bfloat16"}
        Of the training products. "auto" takes bfloat16 for wide encoders on hardware that has it.
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    _scoring_dtype = torch.float32  # Scoring takes M² distances a row, which is too slow in float64.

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
        check_counts(self, "projected_width", "embedding_width", "n_layers", "batch_size")
        check_counts(self, "epochs", least=0)
        check_numbers(self, "lr")
        check_numbers(self, "margin", "triplet_weight", allow_zero=True)

    def _network(self, d: int, generator: torch.Generator) -> Encoder:
        return Encoder(d, self, generator)

    def _train(self, network: Encoder, trainer: Trainer) -> None:
        narrow = self.precision == "auto" and self.embedding_width < _BFLOAT16_FROM_WIDTH
        self.facts_["precision"] = (
            "float32" if narrow else resolve_precision(self.precision, trainer.X.device)
        )
        network.bfloat16_products = self.facts_["precision"] == "bfloat16"
        for _ in trainer.epochs(self.epochs, self.lr, betas=_ADAM_BETAS):
            network.centres.zero_()
            for x in trainer.shuffled().split(self.batch_size):
                trainer.step(x)
        network.fold()
        batches = trainer.X.split(self.batch_size)
        if self.epochs == 0:
            for x in batches:
                network.centres += network.embed(x).detach().mean(dim=1)
        # As in the official code, the centres are the last epoch's batch means, with no extra pass.
        network.centres /= len(batches)

    def _stored(self, network: Encoder) -> dict[str, Tensor]:
        network.fold()  # A network that is about to receive a saved model has not been folded yet.
        return {f"encoder{i}": layer for i, layer in enumerate(network.layers)} | {"centres": network.centres}
