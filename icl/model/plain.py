"""ICL as the paper states it, in ordinary PyTorch. Every faster engine is tested against this file."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from icl.model.architecture import (
    ADAM_BETAS,
    ADAM_EPS,
    LEAKY_SLOPE,
    LEARNING_RATE,
    NORM_EPS,
    NORM_MOMENTUM,
    Architecture,
    Side,
    Weights,
    is_parameter,
)

#: The axes of a (..., m, u) embedding to L2-normalise along, in order. "both" is the paper's.
NORMALISATIONS = {"both": (-2, -1), "first": (-2,), "second": (-1,), "reversed": (-1, -2), "none": ()}


def encode(architecture: Architecture, weights: Weights, side: Side, h: Tensor, training: bool) -> Tensor:
    """F or G: (n, m, inputs) to (n, m, u)."""
    for i, layer in enumerate(architecture.layers(side), start=1):
        h = functional.linear(h, weights[f"{side}.linear{i}.weight"], weights[f"{side}.linear{i}.bias"])
        h = torch.tanh(h) if layer.tanh else functional.leaky_relu(h, LEAKY_SLOPE)
        if layer.normed:
            # Axis 1 is the channel: each window has one mean and variance, over rows and hidden units.
            norm = [
                weights[f"{side}.norm{i}.{part}"]
                for part in ("running_mean", "running_var", "weight", "bias")
            ]
            h = functional.batch_norm(
                h, norm[0], norm[1], norm[2], norm[3], training, NORM_MOMENTUM, NORM_EPS
            )
    return h


def normalise(architecture: Architecture, embedding: Tensor) -> Tensor:
    """F^N and G^N: unit length across a row's windows first, then within each window."""
    for axis in NORMALISATIONS[architecture.normalisation]:
        embedding = functional.normalize(embedding, dim=axis)
    return embedding


def contrast(architecture: Architecture, f: Tensor, g: Tensor, other_rows: Tensor | None = None) -> Tensor:
    """Equation 1 for normalised embeddings (..., n, m, u), as losses (..., n, m).

    With `negatives="rows"` (Equation 3) the m - 1 negatives are the same window of other rows: those that
    follow in the shuffled batch, or the embeddings `other_rows`, (m - 1, m, u), when these are given.
    """
    if architecture.negatives == "windows":
        logits = f @ g.transpose(-1, -2) / architecture.tau
        return -torch.log_softmax(logits, dim=-1).diagonal(dim1=-2, dim2=-1)
    negatives = [g.roll(-i, dims=-3) for i in range(1, architecture.m)] if other_rows is None else other_rows
    logits = (
        torch.stack([(f * candidate).sum(-1) for candidate in (g, *negatives)], dim=-1) / architecture.tau
    )
    return -torch.log_softmax(logits, dim=-1)[..., 0]


def window_losses(architecture: Architecture, weights: Weights, x: Tensor, training: bool) -> Tensor:
    """The loss of each window of each row: (n, d) to (n, m). Training updates the running statistics."""
    a_columns, b_columns = architecture.window_columns(x.device)

    def embed(side: Side, parts: Tensor) -> Tensor:
        return normalise(architecture, encode(architecture, weights, side, parts, training))

    other_rows = None
    if architecture.negatives == "rows" and not training:
        # Stored training rows, so that a row's score does not depend on those scored with it.
        other_rows = embed("G", weights["other_rows"][:, a_columns])
    return contrast(architecture, embed("F", x[:, b_columns]), embed("G", x[:, a_columns]), other_rows)


class PlainEngine:
    """One pair of networks, trained by autograd and Adam on the device and in the type of its weights."""

    #: Not used: the operations run on PyTorch's own threads.
    threads = 1

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self.architecture = architecture
        self._weights = {name: w.clone().requires_grad_(is_parameter(name)) for name, w in weights.items()}
        self._parameters = {name: w for name, w in self._weights.items() if is_parameter(name)}

    @cached_property
    def _adam(self) -> torch.optim.Adam:
        # The first optimiser of a process imports PyTorch's compiler, which scoring need not wait for.
        return torch.optim.Adam(self._parameters.values(), LEARNING_RATE, ADAM_BETAS, ADAM_EPS)

    @torch.enable_grad()
    def loss_and_gradients(self, batch: Tensor) -> tuple[float, Weights]:
        for w in self._parameters.values():
            w.grad = None
        loss = window_losses(self.architecture, self._weights, batch, training=True).mean()
        loss.backward()
        return loss.item(), {name: w.grad for name, w in self._parameters.items() if w.grad is not None}

    def step(self, batch: Tensor) -> float:
        loss, _ = self.loss_and_gradients(batch)
        self._adam.step()
        return loss

    @torch.no_grad()
    def window_losses(self, x: Tensor) -> Tensor:
        return window_losses(self.architecture, self._weights, x, training=False)

    def weights(self) -> Weights:
        return {name: w.detach().cpu().clone() for name, w in self._weights.items()}

    def optimiser_state(self) -> dict[str, Tensor]:
        state = self._adam.state_dict()["state"]
        return {f"{i}/{part}": value.cpu().clone() for i in state for part, value in state[i].items()}

    def load_optimiser_state(self, state: dict[str, Tensor]) -> None:
        whole = self._adam.state_dict()
        for key, value in state.items():
            i, part = key.split("/")
            whole["state"].setdefault(int(i), {})[part] = value
        self._adam.load_state_dict(whole)
