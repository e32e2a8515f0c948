"""DAGMM: Zong et al., "Deep Autoencoding Gaussian Mixture Model" (ICLR 2018).

Shapes: n rows, K components, and D dimensions of z. The mixture is computed in float64, because the two
reconstruction features are nearly collinear.
"""

from math import ceil, log, pi
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.linalg import cholesky_ex, inv_ex, vector_norm

from icl.baselines.layers import MLP, Linear, dropout_factors
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.arrays import Array, Floats
from icl.core.param_checks import check_choice, check_counts, check_numbers

_ESTIMATOR_WIDTH = 10
_LEAST_NORM = 1e-6
_LEAST_MASS = 1e-12
#: Added to every variance, so that no covariance is singular.
_JITTER = 1e-6
#: The longest of the paper's schedules.
_MOST_STEPS = 40_000


class Preset(NamedTuple):
    """The paper's sizes for one dataset, and the shape of that dataset's training rows."""

    encoder: tuple[int, ...]
    components: int
    epochs: int
    batch_size: int
    shape: tuple[int, int]


PRESETS = {
    "kdd": Preset((60, 30, 10, 1), 4, 200, 1024, (198_000, 120)),
    "kddrev": Preset((60, 30, 10, 1), 2, 400, 1024, (49_000, 120)),
    "thyroid": Preset((12, 4, 1), 2, 20_000, 1024, (1800, 6)),
    "arrhythmia": Preset((10, 2), 2, 10_000, 128, (190, 274)),
}


def nearest_preset(n: int, d: int) -> str:
    """The preset made for the shape nearest in ratio. The width sizes the network, so it counts double."""
    shapes = {name: preset.shape for name, preset in PRESETS.items()}
    return min(shapes, key=lambda name: abs(log(n / shapes[name][0])) + 2 * abs(log(d / shapes[name][1])))


class Mixture(NamedTuple):
    """Weighted Gaussians."""

    means: Tensor  # (K, D, 1)
    precisions: Tensor  # (K, D, D)
    log_peaks: Tensor  # (K, 1): the log of each weighted component's density at its mean

    def energy(self, z: Tensor) -> Tensor:
        """Minus the log density of each row of z (n, D)."""
        residuals = z.T - self.means
        squared_distances = (residuals * self.precisions.bmm(residuals)).sum(dim=1)
        return -(self.log_peaks - squared_distances / 2).logsumexp(dim=0)


def estimate_mixture(z: Tensor, memberships: Tensor) -> tuple[Mixture, Tensor]:
    """The mixture of the rows z (n, D) with soft memberships (K, n), and its variances (K, D)."""
    n, D = z.shape
    masses = memberships.sum(dim=1, keepdim=True).clamp_min(_LEAST_MASS)
    shares = memberships / masses
    means = (shares @ z)[:, :, None]
    residuals = z.T - means
    jitter = _JITTER * torch.eye(D, dtype=z.dtype, device=z.device)
    covariances = (residuals * shares[:, None]).bmm(residuals.mT) + jitter
    # The _ex functions do not raise, so a diverged fit ends in NaN weights and the usual message.
    log_volumes = cholesky_ex(covariances).L.diagonal(dim1=1, dim2=2).log().sum(dim=1, keepdim=True)
    log_peaks = (masses / n).log() - log_volumes - D / 2 * log(2 * pi)
    return Mixture(means, inv_ex(covariances).inverse, log_peaks), covariances.diagonal(dim1=1, dim2=2)


class Networks(Network):
    """The compression network (an autoencoder), the estimation network, and the mixture used for scoring."""

    capturable = False  # On a GPU, torch.linalg may wait for the device.

    def __init__(self, d: int, preset: Preset, settings: "DAGMM", generator: torch.Generator) -> None:
        super().__init__()
        self.encoder = MLP([d, *preset.encoder], generator, torch.tanh)
        self.decoder = MLP([*reversed(preset.encoder), d], generator, torch.tanh)
        self.estimator0 = Linear(preset.encoder[-1] + 2, _ESTIMATOR_WIDTH, generator)
        self.estimator1 = Linear(_ESTIMATOR_WIDTH, preset.components, generator)
        self.means: Tensor = nn.Buffer(torch.empty(0))
        self.precisions: Tensor = nn.Buffer(torch.empty(0))
        self.log_peaks: Tensor = nn.Buffer(torch.empty(0))
        self.energy_weight = float(settings.energy_weight)
        self.penalty_weight = float(settings.penalty_weight)

    def compress(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """z = (code, relative error, cosine similarity), and the reconstruction errors (n, d)."""
        code = self.encoder(x)
        rebuilt = self.decoder(code)
        errors = rebuilt - x
        x_norm, rebuilt_norm, error_norm = (
            vector_norm(t, dim=1).clamp_min(_LEAST_NORM) for t in (x, rebuilt, errors)
        )
        cosine = (x * rebuilt).sum(dim=1) / (x_norm * rebuilt_norm)
        return torch.column_stack([code, error_norm / x_norm, cosine]), errors

    def memberships(self, z: Tensor, dropout: Tensor | float = 1.0) -> Tensor:
        """Each row's soft assignment to the components, of shape (K, n)."""
        return self.estimator1(self.estimator0(z).tanh() * dropout).double().T.softmax(dim=0)

    def forward(self, x: Tensor) -> Tensor:
        return Mixture(self.means, self.precisions, self.log_peaks).energy(self.compress(x)[0])

    def loss(self, x: Tensor, dropout: Tensor) -> Tensor:
        """Reconstruction error + energy under the batch's mixture + a penalty on small variances."""
        z, errors = self.compress(x)
        memberships, z = self.memberships(z, dropout), z.double()
        mixture, variances = estimate_mixture(z, memberships)
        energy, penalty = mixture.energy(z).mean(), variances.reciprocal().sum()
        return (errors * errors).sum() / len(x) + self.energy_weight * energy + self.penalty_weight * penalty

    @torch.no_grad()
    def fix_mixture(self, X: Tensor) -> None:
        """Estimate the mixture for scoring on all rows, without dropout and in float64."""
        self.double()
        z = torch.cat([self.compress(x.double())[0] for x in X.split(4096)])
        self.means, self.precisions, self.log_peaks = estimate_mixture(z, self.memberships(z))[0]


class DAGMM(NeuralDetector):
    """Scores a row by its energy in a Gaussian mixture over an autoencoder's code and errors.

    Parameters
    ----------
    preset : {"auto", "kdd", "kddrev", "thyroid", "arrhythmia"}
        Which of the paper's networks and schedules; "auto" takes the one made for the most similar shape.
    epochs : int or None
        None is the preset's number, or as many as take 40,000 steps if that is fewer.
        0 leaves the networks untrained, and only estimates the mixture.
    lr, energy_weight, penalty_weight : float
    scale : {"continuous", "zscore", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    def __init__(
        self,
        preset: str = "auto",
        epochs: int | None = None,
        lr: float = 1e-4,
        energy_weight: float = 0.1,
        penalty_weight: float = 0.005,
        scale: str = "continuous",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.preset = preset
        self.epochs = epochs
        self.lr = lr
        self.energy_weight = energy_weight
        self.penalty_weight = penalty_weight
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_choice(self, "preset", ["auto", *PRESETS])
        check_numbers(self, "lr")
        check_numbers(self, "energy_weight", "penalty_weight", allow_zero=True)
        if self.epochs is not None:
            check_counts(self, "epochs", least=0)

    def _fit(self, X: Floats) -> None:
        self.preset_ = nearest_preset(*X.shape) if self.preset == "auto" else self.preset
        super()._fit(X)
        self.facts_["preset"] = self.preset_

    def _network(self, d: int, generator: torch.Generator) -> Networks:
        return Networks(d, PRESETS[self.preset_], self, generator)

    def _train(self, network: Networks, trainer: Trainer) -> None:
        preset, n = PRESETS[self.preset_], len(trainer.X)
        batches = ceil(n / preset.batch_size)
        epochs = min(preset.epochs, ceil(_MOST_STEPS / batches)) if self.epochs is None else self.epochs
        for _ in trainer.epochs(epochs, self.lr):
            rows = trainer.shuffled()
            dropout = dropout_factors((n, _ESTIMATOR_WIDTH), trainer.generator)
            # Batches of equal size: a last one of a few rows would have a singular covariance.
            for batch in zip(rows.tensor_split(batches), dropout.tensor_split(batches), strict=True):
                trainer.step(*batch)
        network.fix_mixture(trainer.X)

    def _stored(self, network: Networks) -> dict[str, Tensor]:
        layers = [*network.encoder.layers, *network.decoder.layers]
        named = nn.ModuleDict({f"auto{i}": layer for i, layer in enumerate(layers)})
        named.update({"estimator0": network.estimator0, "estimator1": network.estimator1})
        return named.state_dict(keep_vars=True) | dict(network.named_buffers())

    def _set_state(self, state: dict[str, Array]) -> None:
        # A saved model does not say which preset "auto" chose, but its depth and components do.
        saved = sum(name.startswith("auto") for name in state) // 4, len(state["means"])
        [self.preset_] = [name for name, p in PRESETS.items() if (len(p.encoder), p.components) == saved]
        super()._set_state(state)
