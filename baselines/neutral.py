"""NeuTraL AD: Qiu et al., "Neural Transformation Learning for Deep Anomaly Detection Beyond Images"
(ICML 2021).
"""

from math import inf, log

import torch
from torch import Tensor
from torch.nn.functional import normalize

from icl.baselines.layers import MLP
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, check_numbers

_TEMPERATURE = 0.1
#: Counted from 0. The authors' code keeps no earlier epoch.
_FIRST_EPOCH_KEPT = 5


class Views(Network):
    """K learned views x + g_k(x) of a row, and the encoder that they share with the row itself."""

    def __init__(self, d: int, K: int, w: int, h: int, z: int, generator: torch.Generator) -> None:
        super().__init__()
        self.transformations = MLP([d, w, d], generator, bias=False, copies=K)
        self.encoder = MLP([d, h, h, h, h, z], generator, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Both the loss and the score: each view should be near the row, and far from the other views."""
        views = torch.cat([x[None], x + self.transformations(x)])
        z = normalize(self.encoder(views), dim=2).transpose(0, 1)  # (n, K + 1, width), the row first
        similarities = z[:, 1:] @ z.mT / _TEMPERATURE  # (n, K, K + 1)
        K = len(views) - 1
        itself = torch.eye(K + 1, dtype=torch.bool, device=x.device)[1:]
        losses = similarities.masked_fill(itself, -inf).logsumexp(dim=2) - similarities[:, :, 0]
        return losses.sum(dim=1) / (K * log(K))


class NeuTraL(NeuralDetector):
    """Learns views that resemble a normal row but not each other, and scores a row by how far they fail.

    Parameters
    ----------
    n_views : int
    view_width, hidden_width, embedding_width : int or None
        None follows the authors' rule. The views have d hidden units. The encoder's layers and output have
        2d and 2d units below 32 columns, 64 and 32 up to 300 columns, and 256 and 64 above.
    epochs, patience : int
        The epoch of lowest training loss is kept, and training stops `patience` epochs after it.
        `epochs=0` leaves the networks untrained.
    batch_size : int
        An epoch's last, short batch is dropped unless it is the only one.
    lr, weight_decay : float
    scale : {"none", "minmax", "zscore", "continuous"}
        The networks have no biases, so they see only a row's direction. Centring hides how far out it lies.
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    revision = 2
    scoring_revision = 1

    def __init__(
        self,
        n_views: int = 11,
        view_width: int | None = None,
        hidden_width: int | None = None,
        embedding_width: int | None = None,
        epochs: int = 200,
        patience: int = 100,
        batch_size: int = 128,
        lr: float = 1e-3,
        weight_decay: float = 1e-5,
        scale: str = "none",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_views = n_views
        self.view_width = view_width
        self.hidden_width = hidden_width
        self.embedding_width = embedding_width
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.lr = lr
        self.weight_decay = weight_decay
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        widths = "view_width", "hidden_width", "embedding_width"
        check_counts(self, "patience", "batch_size", *(w for w in widths if getattr(self, w) is not None))
        check_counts(self, "n_views", least=2)
        check_counts(self, "epochs", least=0)
        check_numbers(self, "lr")
        check_numbers(self, "weight_decay", allow_zero=True)

    def _network(self, d: int, generator: torch.Generator) -> Views:
        if d == 1:
            raise InputError(
                "X has 1 feature(s), of which NeuTraL AD would see only the sign. Use two columns or more."
            )
        h, z = (2 * d, 2 * d) if d < 32 else (64, 32) if d <= 300 else (256, 64)
        widths = self.view_width or d, self.hidden_width or h, self.embedding_width or z
        return Views(d, self.n_views, *widths, generator)

    def _train(self, network: Views, trainer: Trainer) -> None:
        full_batches = max(1, len(trainer.X) // self.batch_size)
        for epoch in trainer.epochs(self.epochs, self.lr, self.patience, weight_decay=self.weight_decay):
            for x in trainer.shuffled().split(self.batch_size)[:full_batches]:
                trainer.step(x)
            if epoch >= _FIRST_EPOCH_KEPT:
                trainer.keep_if_best(trainer.epoch_loss)
