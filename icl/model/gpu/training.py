"""The epoch loop of a stack. Members stop on the device; the host looks only now and then."""

import warnings
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from icl.core.checkpoint import Checkpoint
from icl.core.errors import TrainingError
from icl.model.architecture import Architecture, Weights
from icl.model.engines import Backend
from icl.model.gpu.autograd_stack import AutogradStack
from icl.model.plain import PlainEngine
from icl.model.repeats import Repeat, Schedule, Trained
from icl.model.training import train_separately

_EPOCHS_BETWEEN_LOOKS = 8
_CHECKED_ROWS = 256
#: The largest relative error of the first loss, and of the first gradient, that passes for rounding.
_TOLERANCES = {"float32": (1e-3, 0.03), "bfloat16": (0.03, 0.3)}
_MOST_FUSED_WINDOWS = 512


class Stack(Protocol):
    """Several repeats, trained in step with each other."""

    def run_epoch(self, order: Tensor | None, active: Tensor) -> Tensor:
        """Train the `active` members, each on the rows in its `order`; return their mean batch losses."""

    def weights(self) -> list[Weights]: ...
    def last_gradients(self) -> list[Weights]: ...

    def state(self) -> list[Tensor]:
        """The tensors that training changes; copying into them restores a checkpoint."""

    def close(self) -> None:
        """Drop the graph, which refers back to the stack and would keep its memory until a collection."""


MakeStack = Callable[[Architecture, Tensor, list[Repeat], int], Stack]


def train_stacked(
    architecture: Architecture,
    rows: Tensor,
    repeats: list[Repeat],
    schedule: Schedule,
    backend: Backend,
    checkpoint: Checkpoint,
) -> tuple[list[Trained], dict[str, str]]:
    """Train with the fastest stack that passes its check; also return the engine and precision used."""
    with torch.cuda.device(backend.device) if backend.device.type == "cuda" else nullcontext():
        try:
            on_device = rows.to(backend.device)
            for name, precision, make in _candidates(architecture, backend):
                fault = first_step_fault(make, precision, architecture, on_device, repeats[0])
                if fault is None:
                    checkpoint.belong_to(f"{name} {precision}")
                    trained = _train_in_groups(make, architecture, on_device, repeats, schedule, checkpoint)
                    return trained, {"engine": name, "precision": precision}
                warnings.warn(f"ICL's {name} engine {fault}; a slower engine takes over.", stacklevel=2)
            checkpoint.belong_to("plain")
            trained = train_separately(architecture, rows, repeats, schedule, backend, checkpoint)
            return trained, {"engine": "plain", "precision": "float32"}
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                "The GPU has too little free memory for even one repeat. "
                "Free some, lower batch_size or use device=cpu."
            ) from error


def first_step_fault(
    make: MakeStack, precision: str, architecture: Architecture, rows: Tensor, repeat: Repeat
) -> str | None:
    """How a stack's first step departs from the plain version's, or None if it does not."""
    sample = rows[:: max(1, len(rows) // _CHECKED_ROWS)][:_CHECKED_ROWS].contiguous()
    plain = PlainEngine(architecture, {name: w.to(rows.device) for name, w in repeat.weights.items()})
    loss, gradients = plain.loss_and_gradients(sample[:, torch.from_numpy(repeat.permutation)])
    if not np.isfinite(loss):
        # The fault is the data's, and training will say so.
        return None
    try:
        with closing(make(architecture, sample, [repeat], len(sample))) as stack:
            stack_loss = stack.run_epoch(None, torch.ones(1, dtype=torch.bool, device=rows.device)).item()
            stack_gradients = stack.last_gradients()[0]
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Compilers and drivers raise many types, and each means the same here.
        return f"failed on this device ({type(error).__name__}: {error})"
    expected = torch.cat([gradient.flatten() for gradient in gradients.values()]).cpu().double()
    found = torch.cat([stack_gradients[name].flatten() for name in gradients])
    loss_error = abs(stack_loss - loss) / max(loss, 1e-2)
    gradient_error = float((found - expected).norm() / expected.norm().clamp(min=1e-2))
    loss_tolerance, gradient_tolerance = _TOLERANCES[precision]
    if loss_error <= loss_tolerance and gradient_error <= gradient_tolerance:
        return None
    return f"differs from the plain version, by {loss_error:.1%} in loss and {gradient_error:.1%} in gradient"


def _candidates(architecture: Architecture, backend: Backend) -> list[tuple[str, str, MakeStack]]:
    candidates: list[tuple[str, str, MakeStack]] = []
    if (
        backend.device.type == "cuda"
        and torch.cuda.get_device_capability(backend.device)[0] >= 8
        and architecture.is_standard
        and architecture.m <= _MOST_FUSED_WINDOWS
        and find_spec("triton")
    ):
        from icl.model.gpu.fused_stack import FusedStack

        for precision in dict.fromkeys([backend.precision, "float32"]):
            candidates.append(("fused", precision, partial(FusedStack, precision=precision)))
    return [*candidates, ("stacked", "float32", AutogradStack)]


def _train_in_groups(
    make: MakeStack,
    architecture: Architecture,
    rows: Tensor,
    repeats: list[Repeat],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> list[Trained]:
    """All repeats at once if they fit in memory, else in ever smaller stacks."""
    progress = checkpoint.load() or {"size": len(repeats), "done": [], "running": None}

    def train(group: list[Repeat]) -> list[tuple[Weights, list[float]]]:
        with closing(make(architecture, rows, group, schedule.batch_size)) as stack:
            curves = _run_epochs(stack, architecture, rows, group, schedule, checkpoint, progress)
            return list(zip(stack.weights(), curves, strict=True))

    while len(progress["done"]) < len(repeats):
        group = repeats[len(progress["done"]) :][: progress["size"]]
        try:
            progress["done"] += train(group)
        except torch.OutOfMemoryError:
            if len(group) == 1:
                raise
            progress["size"] = (len(group) + 1) // 2
        progress["running"] = None
    return [Trained(weights, losses) for weights, losses in progress["done"]]


def _run_epochs(
    stack: Stack,
    architecture: Architecture,
    rows: Tensor,
    group: list[Repeat],
    schedule: Schedule,
    checkpoint: Checkpoint,
    progress: dict[str, Any],
) -> list[list[float]]:
    n, device = len(rows), rows.device
    curves: list[list[float]] = [[] for _ in group]
    if progress["running"]:
        curves = progress["running"]["curves"]
        for tensor, saved in zip(stack.state(), progress["running"]["state"], strict=True):
            tensor.copy_(saved)
    while any(unfinished := [not schedule.is_finished(curve) for curve in curves]):
        active = torch.tensor(unfinished, device=device)
        first, losses = max(map(len, curves)), []
        for epoch in range(first, min(first + _EPOCHS_BETWEEN_LOOKS, schedule.max_epochs)):
            order = None
            if schedule.shuffles(architecture, n):
                order = torch.from_numpy(np.stack([repeat.row_order(n, epoch) for repeat in group]))
                order = order.to(device, non_blocking=True)
            losses.append(stack.run_epoch(order, active).double())
            active &= losses[-1] >= schedule.stop_loss
        for epoch_losses in torch.stack(losses).tolist():
            for curve, loss in zip(curves, epoch_losses, strict=True):
                if not schedule.is_finished(curve):
                    curve.append(loss)
        if checkpoint.due():
            state = [tensor.cpu() for tensor in stack.state()]
            checkpoint.save(progress | {"running": {"curves": curves, "state": state}})
    return curves
