"""Layers that draw their random numbers from a given generator, where `torch.nn` uses the global one."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def initial(shape: Sequence[int], fan_in: int, generator: torch.Generator) -> Tensor:
    """PyTorch's default for a linear layer: uniform on ±1 / sqrt(fan_in)."""
    return torch.empty(tuple(shape)).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)


def dropout_factors(shape: Sequence[int], generator: torch.Generator) -> Tensor:
    """Dropout of one half, as factors of 0 and 2 to multiply a layer's output by."""
    return 2 * torch.empty(tuple(shape)).random_(2, generator=generator)


class Linear(nn.Module):
    """x @ weight + bias. With `copies`, that many separate layers map (n, in) to (copies, n, out)."""

    def __init__(
        self, n_in: int, n_out: int, generator: torch.Generator, bias: bool = True, copies: int | None = None
    ) -> None:
        super().__init__()
        weight, offset = ((copies, n_in, n_out), (copies, 1, n_out)) if copies else ((n_in, n_out), (n_out,))
        self.weight = nn.Parameter(initial(weight, n_in, generator))
        self.bias = nn.Parameter(initial(offset, n_in, generator)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight if self.bias is None else x @ self.weight + self.bias


class MLP(nn.Module):
    """Linear layers of the given widths, input first, with `activation` between them."""

    def __init__(
        self,
        widths: Sequence[int],
        generator: torch.Generator,
        activation: Callable[[Tensor], Tensor] = torch.relu,
        bias: bool = True,
        copies: int | None = None,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Linear(*pair, generator, bias, copies) for pair in pairwise(widths))
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = self.activation(layer(x))
        return last(x)
