"""DTE-NP: Livernoche et al., "On Diffusion Modeling for Anomaly Detection" (ICLR 2024), without a network."""

import torch
from torch import Tensor, nn

from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.arrays import Floats
from icl.core.param_checks import check_counts

_DISTANCES_AT_ONCE = 1 << 23


def noise_variances(timesteps: int) -> Tensor:
    """The variance of the noise at each diffusion time, for rates that rise evenly from 1e-4 to 0.01."""
    return 1 - (1 - torch.linspace(1e-4, 0.01, timesteps, dtype=torch.float64)).cumprod(dim=0)


class Posterior(Network):
    """The likeliest diffusion time t of a row at mean distance D from its nearest training rows.

    The inverse-gamma density is largest where -d ln v_t - D / v_t is. Neighbouring times tie at one value
    of D, so t is the number of those values below D. This also holds for d ≤ 2, where there is no density.
    """

    def __init__(self, rows: Tensor, n_neighbors: int, timesteps: int, skipped: int = 0) -> None:
        super().__init__()
        self.rows: Tensor = nn.Buffer(rows)
        self.n_neighbors, self.skipped = n_neighbors, skipped
        v = noise_variances(timesteps)
        self.ties = nn.Buffer(rows.shape[1] * v.log().diff() / -v.reciprocal().diff(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        k = min(self.n_neighbors, len(self.rows) - 1) + self.skipped
        batches = x.split(max(1, _DISTANCES_AT_ONCE // len(self.rows)))
        nearest = torch.cat(
            [torch.cdist(batch, self.rows).topk(k, largest=False).values for batch in batches]
        )
        return torch.bucketize(nearest[:, self.skipped :].mean(dim=1), self.ties)


class DTENP(NeuralDetector):
    """Scores a row by the diffusion time that best explains its distance to the training rows.

    Parameters
    ----------
    n_neighbors : int
        At most n - 1 are used.
    timesteps : int
        Scores are the whole numbers below it.
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    # Nothing is drawn or trained.
    random_state = None
    resumable = False

    def __init__(
        self,
        n_neighbors: int = 5,
        timesteps: int = 1000,
        scale: str = "zscore",
        device: str = "auto",
        contamination: float = 0.1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.timesteps = timesteps
        self.scale = scale
        self.device = device
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_neighbors")
        check_counts(self, "timesteps", least=2)

    def _network(self, d: int, generator: torch.Generator) -> Posterior:
        return Posterior(torch.empty(0, d), self.n_neighbors, self.timesteps)

    def _train(self, network: Posterior, trainer: Trainer) -> None:
        network.rows = trainer.X

    def _score_training_rows(self, X: Floats) -> Floats:
        without_itself = Posterior(
            self.network_.get_buffer("rows"), self.n_neighbors, self.timesteps, skipped=1
        )
        return self._score_with(without_itself, X)
