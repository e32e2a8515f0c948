"""DROCC: Goyal, Raghunathan, Jain, Simhadri and Jain, "Deep Robust One-Class Classification" (ICML 2020)."""

from collections.abc import Iterator

import torch
from torch import Tensor

from icl.baselines.drocc_ascent import STEPS_PER_PROJECTION, Shell, fastest_search
from icl.baselines.neural import NeuralDetector
from icl.baselines.weights import Weights, initial_layers, layer_gradients, linear
from icl.core.cuda_graphs import GraphedStep
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, check_numbers

_BATCHES_PER_DRAW = 16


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
        The warm-up is part of the epochs, and has no negatives.
    hidden_width, batch_size : int
    adversarial_weight : float
    ascent_steps : int
        A multiple of ten.
    scale : {"zscore", "continuous", "minmax", "none"}
    device : {"auto", "cpu", "cuda"}
    random_state : int or None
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
        check_counts(self, "epochs", "hidden_width", "batch_size", "ascent_steps")
        check_counts(self, "warmup_epochs", least=0)
        check_numbers(self, "radius", "gamma", "lr", "adversarial_weight")
        if self.gamma < 1:
            raise InputError(f"DROCC cannot use gamma={self.gamma}: its shell would be empty. Use 1 or more.")
        if self.ascent_steps % STEPS_PER_PROJECTION:
            raise InputError(
                f"With ascent_steps={self.ascent_steps}, DROCC's negatives would end outside their shell. "
                f"Use a multiple of {STEPS_PER_PROJECTION}."
            )
        if self.epochs <= self.warmup_epochs:
            raise InputError(
                f"With epochs={self.epochs} and warmup_epochs={self.warmup_epochs}, DROCC would see no "
                "negatives, and tends to rank backwards. Raise epochs or lower warmup_epochs."
            )

    def _train(self, X: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        weights = Weights(
            initial_layers("layer", [X.shape[1], self.hidden_width, 1], generator), X.device, self.lr
        )
        values = weights.values
        network = values["layer0.weight"], values["layer0.bias"], values["layer1.weight"][:, 0]
        shell = Shell(float(self.radius), float(self.gamma * self.radius), self.ascent_steps)
        search = fastest_search(X, *network, shell)

        def step(rows: Tensor, noise: Tensor | None = None) -> None:
            x = X.index_select(0, rows)
            negatives = None if noise is None else search(x, noise, *network, shell)
            backward(weights, x, negatives, self.adversarial_weight)
            weights.update()

        run = GraphedStep(step)
        for epoch, order in self._epochs(self.epochs, X, generator, weights.progress()):
            weights.lr.fill_(self.learning_rate(epoch))
            if epoch < self.warmup_epochs:
                for rows in order.split(self.batch_size):
                    run(rows)
            else:
                for rows, noise in self._batches_with_noise(order, X.shape[1], generator):
                    run(rows, noise)
        return values

    def _batches_with_noise(
        self, order: Tensor, d: int, generator: torch.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for rows in order.split(_BATCHES_PER_DRAW * self.batch_size):
            noise = torch.randn(len(rows), d, generator=generator).to(order.device, non_blocking=True)
            yield from zip(rows.split(self.batch_size), noise.split(self.batch_size), strict=True)

    def _score_rows(self, learned: dict[str, Tensor], X: Tensor) -> Tensor:
        return -linear(learned, "layer1", linear(learned, "layer0", X).relu_())[:, 0]


def backward(weights: Weights, x: Tensor, negatives: Tensor | None, adversarial_weight: float) -> None:
    """The gradient of the rows' mean cross-entropy against 1, plus the negatives' weighted one against 0."""
    n = len(x)
    inputs = x if negatives is None else torch.cat([x, negatives])
    hidden = linear(weights.values, "layer0", inputs).relu_()
    errors = linear(weights.values, "layer1", hidden)
    # sigmoid(logit) - 1 is taken as -sigmoid(-logit), which keeps its digits once the rows are learned.
    errors[:n].neg_().sigmoid_().div_(-n)
    if negatives is not None:
        errors[n:].sigmoid_().mul_(adversarial_weight / n)
    layer_gradients(weights.gradients, "layer1", hidden, errors)
    upstream = hidden.sign_().mul_(errors).mul_(weights.values["layer1.weight"].T)
    layer_gradients(weights.gradients, "layer0", inputs, upstream)
