"""A small network's weights in one flat tensor, with Adam and the backward pass of a perceptron.

The neural baselines take tens of thousands of tiny steps, so the number of operations decides
their speed. Their gradients are therefore written out, and the tests check each against autograd.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

#: CUDA's fused Adam gives each tensor few thread blocks, so it is handed short pieces.
_ADAM_PIECE = 8192


def initial(shape: Sequence[int], fan_in: int, generator: torch.Generator) -> Tensor:
    """PyTorch's default for a linear layer: uniform on ±1 / sqrt(fan_in)."""
    return torch.empty(tuple(shape)).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)


def initial_layers(name: str, widths: Sequence[int], generator: torch.Generator) -> dict[str, Tensor]:
    """Linear layers `name0`, `name1`, ..., each a weight of shape (in, out) and a bias."""
    layers = {}
    for i, (n_in, n_out) in enumerate(pairwise(widths)):
        layers[f"{name}{i}.weight"] = initial((n_in, n_out), n_in, generator)
        layers[f"{name}{i}.bias"] = initial((n_out,), n_in, generator)
    return layers


class Weights:
    """Named views of `flat`, the matching views of its gradient, and Adam's state."""

    def __init__(
        self,
        start: dict[str, Tensor],
        device: torch.device,
        lr: float,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self._shapes = {name: tensor.shape for name, tensor in start.items()}
        self.flat = torch.cat([tensor.flatten() for tensor in start.values()]).to(device)
        self.flat_gradient = torch.zeros_like(self.flat)
        self.values, self.gradients = self.views(self.flat), self.views(self.flat_gradient)
        # On the device, so that a captured step sees them change.
        self.lr = torch.tensor(lr, device=device)
        self.steps = torch.zeros((), device=device)
        self.moments = self.flat.new_zeros(2, len(self.flat))
        self._betas = betas
        piece = _ADAM_PIECE if device.type == "cuda" else len(self.flat)
        self._pieces = [list(t.split(piece)) for t in (self.flat, self.flat_gradient, *self.moments)]

    def views(self, flat: Tensor) -> dict[str, Tensor]:
        """Any tensor laid out like `flat`, by name."""
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        return {
            name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def update(self) -> None:
        """One step with the kernel of `torch.optim.Adam(fused=True)`, a class that takes seconds to load."""
        values, gradients, first, second = self._pieces
        self.steps += 1
        torch._fused_adam_(
            values,
            gradients,
            first,
            second,
            [],
            [self.steps] * len(values),
            lr=self.lr,
            beta1=self._betas[0],
            beta2=self._betas[1],
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def progress(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold."""
        return {"weights": self.flat, "moments": self.moments, "steps": self.steps}


def layer_gradients(gradients: dict[str, Tensor], name: str, inputs: Tensor, upstream: Tensor) -> None:
    """Store the gradients of a linear layer that turned `inputs` into outputs with gradient `upstream`."""
    torch.mm(inputs.T, upstream, out=gradients[f"{name}.weight"])
    torch.sum(upstream, dim=0, out=gradients[f"{name}.bias"])


def linear(values: dict[str, Tensor], name: str, inputs: Tensor) -> Tensor:
    """Apply the layer called `name`."""
    return torch.addmm(values[f"{name}.bias"], inputs, values[f"{name}.weight"])
