"""DROCC: Goyal, Raghunathan, Jain, Simhadri and Jain, "Deep Robust One-Class Classification" (ICML 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from icl.baselines.layers import Linear
from icl.baselines.neural import NeuralDetector
from icl.baselines.training import Network, Trainer
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, check_numbers

_STEP_LENGTH = 1e-3
_STEPS_PER_PROJECTION = 10


class Classifier(Network):
    """One hidden layer. Its output f(x) is the logit of "normal", so the score is -f(x)."""

    def __init__(self, d: int, settings: "DROCC", generator: torch.Generator) -> None:
        super().__init__()
        self.layer0 = Linear(d, settings.hidden_width, generator)
        self.layer1 = Linear(settings.hidden_width, 1, generator)
        self.shell = float(settings.radius), float(settings.gamma * settings.radius)
        self.ascent_steps = settings.ascent_steps
        self.adversarial_weight = float(settings.adversarial_weight)

    def forward(self, x: Tensor) -> Tensor:
        return -self.layer1(self.layer0(x).relu())[:, 0]

    def loss(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        """The cross-entropy of the rows as normal, plus, after the warm-up, of the negatives as anomalous."""
        loss = softplus(self(x)).mean()
        if noise is None:
            return loss
        return loss + self.adversarial_weight * softplus(-self(self.negatives(x, noise))).mean()

    @torch.no_grad()
    def negatives(self, x: Tensor, noise: Tensor) -> Tensor:
        """Climb f from x + noise, projecting the offset from x into the shell every ten steps."""
        # The gradient of f is the sum of the active units' slopes. This saves fifty backward passes a batch.
        slopes = (self.layer0.weight * self.layer1.weight.T).T
        at_rows, offset = self.layer0(x), noise.clone()
        for step in range(1, self.ascent_steps + 1):
            gradient = torch.addmm(at_rows, offset, self.layer0.weight).gt_(0) @ slopes
            offset.addcdiv_(gradient, _lengths(gradient), value=_STEP_LENGTH)
            if step % _STEPS_PER_PROJECTION == 0:
                length = _lengths(offset)
                offset *= length.clamp(*self.shell) / length
        return x + offset


def _lengths(rows: Tensor) -> Tensor:
    """Never zero, so that a point with no active unit, and thus no gradient, stays where it is."""
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_min_(1e-30)


class DROCC(NeuralDetector):
    """Trains a classifier to tell the rows from adversarial points nearby; the score is minus its logit.

    The defaults are the configuration for Thyroid. The last epoch's model is used.

    Parameters
    ----------
    radius, gamma : float
        Negatives lie between radius and gamma * radius from their row.
    lr : float
        Divided by ten at 30, 60 and 90 % of the epochs after the warm-up.
    epochs, warmup_epochs : int
        The warm-up is part of the epochs, and has no negatives. `epochs=0` leaves the network untrained.
    hidden_width, batch_size : int
    adversarial_weight : float
    ascent_steps : int
        A multiple of ten.
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
    contamination : float
        Sets `threshold_`, and changes no score.
    """

    _spread_padding = 1e-4

    def __init__(
        self,
        radius: float = 2.5,
        gamma: float = 2.0,
        lr: float = 1e-3,
        epochs: int = 100,
        warmup_epochs: int = 50,
        hidden_width: int = 128,
        batch_size: int = 256,
        adversarial_weight: float = 1.0,
        ascent_steps: int = 50,
        scale: str = "zscore",
        device: str = "auto",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.radius = radius
        self.gamma = gamma
        self.lr = lr
        self.epochs = epochs
        self.warmup_epochs = warmup_epochs
        self.hidden_width = hidden_width
        self.batch_size = batch_size
        self.adversarial_weight = adversarial_weight
        self.ascent_steps = ascent_steps
        self.scale = scale
        self.device = device
        self.random_state = random_state
        self.contamination = contamination

    def learning_rate(self, epoch: int) -> float:
        """The rate of an epoch, counted from 0."""
        done, total = epoch - self.warmup_epochs, self.epochs - self.warmup_epochs
        return self.lr * 0.1 ** sum(10 * done > tenths * total for tenths in (3, 6, 9))

    def _check_settings(self) -> None:
        check_counts(self, "hidden_width", "batch_size", "ascent_steps")
        check_counts(self, "epochs", "warmup_epochs", least=0)
        check_numbers(self, "radius", "gamma", "lr", "adversarial_weight")
        if self.gamma < 1:
            raise InputError(f"DROCC cannot use gamma={self.gamma}: its shell would be empty. Use 1 or more.")
        if self.ascent_steps % _STEPS_PER_PROJECTION:
            raise InputError(
                f"With ascent_steps={self.ascent_steps}, DROCC's negatives would end outside their shell. "
                f"Use a multiple of {_STEPS_PER_PROJECTION}."
            )
        if 0 < self.epochs <= self.warmup_epochs:
            raise InputError(
                f"With epochs={self.epochs} and warmup_epochs={self.warmup_epochs}, DROCC would see no "
                "negatives, and tends to rank backwards. Raise epochs or lower warmup_epochs."
            )

    def _network(self, d: int, generator: torch.Generator) -> Classifier:
        return Classifier(d, self, generator)

    def _train(self, network: Classifier, trainer: Trainer) -> None:
        for epoch in trainer.epochs(self.epochs, self.lr):
            trainer.set_lr(self.learning_rate(epoch))
            batches = [trainer.shuffled().split(self.batch_size)]
            if epoch >= self.warmup_epochs:
                batches.append(
                    torch.randn(trainer.X.shape, generator=trainer.generator).split(self.batch_size)
                )
            for rows_and_noise in zip(*batches, strict=True):
                trainer.step(*rows_and_noise)
