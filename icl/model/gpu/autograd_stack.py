"""The stack in PyTorch operations alone: every variant of the method, on any device, in float32."""

import torch
from torch import Tensor

from icl.core.cuda_graphs import GraphedStep
from icl.model.architecture import ADAM_BETAS, ADAM_EPS, LEARNING_RATE, Architecture, Weights, is_parameter
from icl.model.plain import window_losses
from icl.model.repeats import Repeat


class AutogradStack:
    """The plain network, mapped over a leading axis of members. A stopped member no longer changes."""

    def __init__(
        self, architecture: Architecture, rows: Tensor, repeats: list[Repeat], batch_size: int
    ) -> None:
        self._architecture, self._rows, self._batch_size = architecture, rows, batch_size
        device = rows.device
        self._permutations = torch.stack([torch.from_numpy(r.permutation) for r in repeats]).to(device)
        stacked = {
            name: torch.stack([r.weights[name] for r in repeats]).to(device) for name in repeats[0].weights
        }
        self._shapes = {name: w.shape for name, w in stacked.items() if is_parameter(name)}
        self._buffers = {name: w for name, w in stacked.items() if not is_parameter(name)}
        self._parameters = torch.cat([stacked[name].flatten(1) for name in self._shapes], dim=1)
        self._first, self._second = torch.zeros_like(self._parameters), torch.zeros_like(self._parameters)
        self._steps = torch.zeros((), dtype=torch.float64, device=device)
        self._in_order = torch.arange(len(rows), device=device).expand(len(repeats), -1)
        self._graphed_step = GraphedStep(self._step)

    def run_epoch(self, order: Tensor | None, active: Tensor) -> Tensor:
        batches = (self._in_order if order is None else order).split(self._batch_size, dim=1)
        return torch.stack([self._graphed_step(batch, active).clone() for batch in batches]).mean(0)

    def weights(self) -> list[Weights]:
        return self._members(self._named(self._parameters) | self._buffers)

    def last_gradients(self) -> list[Weights]:
        return self._members(self._named(self._gradient))

    def state(self) -> list[Tensor]:
        return [self._parameters, self._first, self._second, self._steps, *self._buffers.values()]

    def close(self) -> None:
        del self._graphed_step

    @torch.enable_grad()
    def _step(self, batch: Tensor, active: Tensor) -> Tensor:
        x = self._rows[batch[:, :, None], self._permutations[:, None, :]]
        parameters = self._parameters.detach().requires_grad_()
        buffers = {name: w.clone() for name, w in self._buffers.items()}
        losses = torch.vmap(lambda weights, x: window_losses(self._architecture, weights, x, True).mean())(
            self._named(parameters) | buffers, x
        )
        (gradient,) = torch.autograd.grad(losses.sum(), parameters)
        self._gradient = gradient

        beta1, beta2 = ADAM_BETAS
        self._steps += 1
        self._first.lerp_(gradient, 1 - beta1)
        self._second.lerp_(gradient.square(), 1 - beta2)
        spread = (self._second / (1 - beta2**self._steps)).sqrt() + ADAM_EPS
        update = self._first * (LEARNING_RATE / (1 - beta1**self._steps)) / spread
        self._parameters -= torch.where(active[:, None], update, 0)
        for name, w in self._buffers.items():
            if "running" in name:
                w.copy_(torch.where(active[:, None], buffers[name], w))
        return losses.detach()

    def _named(self, flat: Tensor) -> Weights:
        parts = flat.split([shape[1:].numel() for shape in self._shapes.values()], dim=1)
        return {
            name: part.reshape(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def _members(self, stacked: Weights) -> list[Weights]:
        on_host = {name: w.cpu() for name, w in stacked.items()}
        return [{name: w[i].clone() for name, w in on_host.items()} for i in range(len(self._parameters))]
