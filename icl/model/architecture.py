"""The shapes of the networks F and G, the paper's rules for its settings, and initial weights."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

#: One network's parameters and running statistics, named like "F.linear1.weight" and "G.norm1.running_var".
Weights = dict[str, Tensor]
Side = Literal["F", "G"]
SIDES: tuple[Side, Side] = ("F", "G")

LEAKY_SLOPE = 0.2
NORM_EPS = 1e-5
NORM_MOMENTUM = 0.1
UNIT_EPS = 1e-12
LEARNING_RATE = 1e-3
ADAM_BETAS = (0.9, 0.999)
ADAM_EPS = 1e-8


@dataclass(frozen=True)
class Layer:
    """Linear, then the activation, then, if `normed`, a batch norm whose channels are the windows."""

    inputs: int
    outputs: int
    tanh: bool
    normed: bool


@dataclass(frozen=True)
class Architecture:
    """d features, windows of k, embeddings of u. The last four fields select the paper's ablations."""

    d: int
    k: int
    u: int = 200
    tau: float = 0.01
    first_activation: str = "tanh"
    normalisation: str = "both"
    hidden_layers: int = 2
    negatives: str = "windows"

    @property
    def m(self) -> int:
        """Windows per row."""
        return self.d - self.k + 1

    @property
    def is_standard(self) -> bool:
        """Whether these are the paper's layers and loss, with or without the tanh."""
        return (self.normalisation, self.hidden_layers, self.negatives) == ("both", 2, "windows")

    def layers(self, side: Side) -> list[Layer]:
        u, depth = self.u, self.hidden_layers
        if side == "F":
            widths = [self.d - self.k, *[u, 2 * u, 2 * u][:depth], u]
        else:
            widths = [self.k, *[u // 4, u // 2, u // 2][:depth], u]
        return [
            Layer(
                widths[i],
                widths[i + 1],
                tanh=side == "F" and i == 0 and self.first_activation == "tanh",
                normed=i < depth if side == "F" else i == 0,
            )
            for i in range(depth + 1)
        ]

    def window_columns(self, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """Column indices of each window a, (m, k), and of its complement b, (m, d - k)."""
        start = torch.arange(self.m, device=device)[:, None]
        rest = torch.arange(self.d - self.k, device=device)
        return start + torch.arange(self.k, device=device), rest + self.k * (rest >= start)


def default_k(d: int) -> int:
    return 2 if d < 40 else 10 if d <= 160 else d - 150


def default_repeats(n: int, d: int) -> int:
    return 1 + math.floor(100 / (math.log(n) + d))


def default_stop_loss(d: int) -> float:
    return 1e-3 if d < 40 else 1e-2


def initial_weights(architecture: Architecture, generator: np.random.Generator) -> Weights:
    """PyTorch's default initialisation, drawn from `generator` so that every device starts alike."""
    weights = {}
    m = architecture.m
    for side in SIDES:
        for i, layer in enumerate(architecture.layers(side), start=1):
            bound = 1 / math.sqrt(layer.inputs)
            for name, shape in (("weight", (layer.outputs, layer.inputs)), ("bias", (layer.outputs,))):
                drawn = generator.uniform(-bound, bound, shape)
                weights[f"{side}.linear{i}.{name}"] = torch.from_numpy(drawn).float()
            if layer.normed:
                for name, value in (
                    ("weight", 1.0),
                    ("bias", 0.0),
                    ("running_mean", 0.0),
                    ("running_var", 1.0),
                ):
                    weights[f"{side}.norm{i}.{name}"] = torch.full((m,), value)
    return weights


def is_parameter(name: str) -> bool:
    """Whether Adam trains this entry of `Weights`."""
    return name.endswith((".weight", ".bias"))
