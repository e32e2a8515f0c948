"""DAGMM: Zong et al., "Deep Autoencoding Gaussian Mixture Model" (ICLR 2018)."""

from math import ceil, log
from typing import NamedTuple

import torch
from torch import Tensor

from icl.baselines.mixture import Mixture, estimate, mixture_gradients
from icl.baselines.neural import NeuralDetector
from icl.baselines.weights import Weights, initial_layers, layer_gradients, linear
from icl.core.cuda_graphs import GraphedStep
from icl.core.param_checks import check_choice, check_counts, check_numbers

_ESTIMATOR_WIDTH = 10
_LEAST_NORM = 1e-6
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


class DAGMM(NeuralDetector):
    """Scores a row by its energy in a Gaussian mixture over an autoencoder's code and errors.

    Parameters
    ----------
    preset : {"auto", "kdd", "kddrev", "thyroid", "arrhythmia"}
        Which of the paper's networks and schedules; "auto" takes the one made for the most similar shape.
    epochs : int or None
        None is the preset's number, or as many as take 40,000 steps if that is fewer.
    lr, energy_weight, penalty_weight : float
    scale : {"continuous", "zscore", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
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
            check_counts(self, "epochs")

    def _train(self, X: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        n, d = X.shape
        self.facts_["preset"] = nearest_preset(n, d) if self.preset == "auto" else self.preset
        preset = PRESETS[self.facts_["preset"]]
        weights = Weights(initial_network(d, preset, generator), X.device, self.lr)

        def step(rows: Tensor, kept: Tensor) -> None:
            backward(weights, X.index_select(0, rows), kept, self.energy_weight, self.penalty_weight)
            weights.update()

        run = GraphedStep(step)
        batches = ceil(n / preset.batch_size)
        epochs = self.epochs or min(preset.epochs, ceil(_MOST_STEPS / batches))
        for _, order in self._epochs(epochs, X, generator, weights.progress()):
            # Dropout of one half, as a factor of 0 or 2.
            kept = torch.empty(n, _ESTIMATOR_WIDTH).random_(2, generator=generator).mul_(2)
            kept = kept.to(X.device, non_blocking=True)
            # Batches of equal size: a last one of a few rows would have a singular covariance.
            for batch in zip(order.tensor_split(batches), kept.tensor_split(batches), strict=True):
                run(*batch)
        learned = {name: value.cpu().double() for name, value in weights.values.items()}
        z = torch.cat([compress(learned, block.double()).z for block in X.cpu().split(4096)])
        memberships = linear(learned, "estimator1", linear(learned, "estimator0", z).tanh_()).softmax(dim=1)
        return learned | estimate(z.T, memberships.T).mixture._asdict()

    def _score_rows(self, learned: dict[str, Tensor], X: Tensor) -> Tensor:
        return Mixture(*(learned[name] for name in Mixture._fields)).energy(compress(learned, X).z.T)


def nearest_preset(n: int, d: int) -> str:
    """The preset made for the shape nearest in ratio. The width sizes the network, so it counts double."""
    shapes = {name: preset.shape for name, preset in PRESETS.items()}
    return min(shapes, key=lambda name: abs(log(n / shapes[name][0])) + 2 * abs(log(d / shapes[name][1])))


def initial_network(d: int, preset: Preset, generator: torch.Generator) -> dict[str, Tensor]:
    """The autoencoder, whose decoder mirrors its encoder, and the network that estimates memberships."""
    autoencoder = [d, *preset.encoder, *preset.encoder[-2::-1], d]
    estimator = [preset.encoder[-1] + 2, _ESTIMATOR_WIDTH, preset.components]
    return initial_layers("auto", autoencoder, generator) | initial_layers("estimator", estimator, generator)


class Compressed(NamedTuple):
    """A batch after the autoencoder. z is the code, then the relative error, then the cosine."""

    z: Tensor
    activations: list[Tensor]  # The batch, then each layer's output.
    errors: Tensor
    norms: Tensor  # (3, n, 1): of the rows, their reconstructions and the errors


def compress(values: dict[str, Tensor], x: Tensor) -> Compressed:
    """Run the autoencoder. Hidden layers use tanh; the code and the reconstruction are linear."""
    depth = sum(name.startswith("auto") for name in values) // 2
    activations = [x]
    for i in range(1, depth + 1):
        output = linear(values, f"auto{i - 1}", activations[-1])
        activations.append(output if i in (depth // 2, depth) else output.tanh_())
    rebuilt = activations[-1]
    errors = rebuilt - x
    norms = torch.stack([torch.linalg.vector_norm(t, dim=1, keepdim=True) for t in (x, rebuilt, errors)])
    own, theirs, error = norms.clamp_min_(_LEAST_NORM)
    cosine = (x * rebuilt).sum(dim=1, keepdim=True).div_(own * theirs)
    return Compressed(
        torch.cat([activations[depth // 2], error / own, cosine], dim=1), activations, errors, norms
    )


def backward(weights: Weights, x: Tensor, kept: Tensor, energy_weight: float, penalty_weight: float) -> None:
    """The gradient of mean squared reconstruction error + the weighted energy and variance penalty."""
    values, gradients = weights.values, weights.gradients
    z, activations, errors, (own, theirs, error) = compress(values, x)
    hidden = linear(values, "estimator0", z).tanh_()
    dropped = hidden * kept
    memberships = linear(values, "estimator1", dropped).double().T.softmax(dim=0)
    of_z, of_memberships = mixture_gradients(
        z.T.contiguous().double(), memberships, energy_weight, penalty_weight
    )

    of_memberships *= memberships
    upstream = of_memberships.addcmul_(memberships, of_memberships.sum(dim=0), value=-1).T.to(x.dtype)
    layer_gradients(gradients, "estimator1", dropped, upstream)
    upstream = torch.ops.aten.tanh_backward((upstream @ values["estimator1.weight"].T).mul_(kept), hidden)
    layer_gradients(gradients, "estimator0", z, upstream)
    of_z = of_z.to(x.dtype).addmm_(values["estimator0.weight"], upstream.T).T

    of_code, of_error, of_cosine = of_z[:, :-2], of_z[:, -2:-1], of_z[:, -1:] / theirs
    upstream = errors.mul_((of_error / (own * error)).add_(2 / len(x)))
    upstream.addcmul_(x, of_cosine / own).addcmul_(activations[-1], of_cosine * z[:, -1:] / theirs, value=-1)
    depth = len(activations) - 1
    for i in reversed(range(depth)):
        layer_gradients(gradients, f"auto{i}", activations[i], upstream)
        if i == depth // 2:
            upstream = torch.addmm(of_code, upstream, values[f"auto{i}.weight"].T)
        elif i > 0:
            upstream = torch.ops.aten.tanh_backward(upstream @ values[f"auto{i}.weight"].T, activations[i])
