"""The epoch loop of a stack. Members stop on the device, and the host reads their losses now and then."""

import warnings
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icl.core.checkpoint import Checkpoint
from icl.core.errors import TrainingError
from icl.model.architecture import Architecture, Weights
from icl.model.engines import Backend
from icl.model.gpu.stacks import Stack, StackEngine, allowed_engines
from icl.model.gpu.verdicts import engine_fault
from icl.model.repeats import Repeat, Trained, TrainingPlan
from icl.model.training import train_separately

_EPOCHS_BETWEEN_SYNCS = 8


def train_stacked(
    architecture: Architecture,
    rows: Tensor,
    repeats: list[Repeat],
    plan: TrainingPlan,
    backend: Backend,
    checkpoint: Checkpoint,
) -> tuple[list[Trained], dict[str, str]]:
    """Train with the fastest engine that passes its check; also return the engine and precision used."""
    candidates = [
        engine
        for engine in allowed_engines(backend.device)
        if engine.precision in (backend.precision, "float32")
        and engine.can_train(architecture, min(len(rows), plan.batch_size))
    ]
    names = [*(engine.name for engine in candidates), "plain"]
    with torch.cuda.device(backend.device) if backend.device.type == "cuda" else nullcontext():
        try:
            for engine, fallback in zip(candidates, names[1:], strict=True):
                if fault := engine_fault(engine, architecture, backend.device):
                    warnings.warn(f"ICL's {engine.name} engine {fault}; {fallback} takes over.", stacklevel=2)
                    continue
                checkpoint.belong_to(engine.name)
                on_device = rows.to(backend.device)
                trained = _train_in_groups(engine, architecture, on_device, repeats, plan, checkpoint)
                return trained, engine.diagnostics
            checkpoint.belong_to("plain")
            trained = train_separately(architecture, rows, repeats, plan, backend, checkpoint)
            return trained, {"engine": "plain", "precision": "float32"}
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                "The GPU has too little free memory for even one repeat. "
                "If other runs share it, use workers=1. Otherwise lower batch_size or use device=cpu."
            ) from error


def _train_in_groups(
    engine: StackEngine,
    architecture: Architecture,
    rows: Tensor,
    repeats: list[Repeat],
    plan: TrainingPlan,
    checkpoint: Checkpoint,
) -> list[Trained]:
    """All repeats at once if they fit in memory, else in ever smaller stacks."""
    progress = checkpoint.load() or {"size": len(repeats), "done": [], "running": None}

    def train(group: list[Repeat]) -> list[tuple[Weights, list[float]]]:
        with engine.open(architecture, rows, group, plan.batch_size) as stack:
            curves = _run_epochs(stack, architecture, rows, group, plan, checkpoint, progress)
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
    plan: TrainingPlan,
    checkpoint: Checkpoint,
    progress: dict[str, Any],
) -> list[list[float]]:
    n, device = len(rows), rows.device
    curves: list[list[float]] = [[] for _ in group]
    if progress["running"]:
        curves = progress["running"]["curves"]
        for tensor, saved in zip(stack.state(), progress["running"]["state"], strict=True):
            tensor.copy_(saved)
    while any(unfinished := [not plan.is_finished(curve) for curve in curves]):
        active = torch.tensor(unfinished, device=device)
        first, losses = max(map(len, curves)), []
        for epoch in range(first, min(first + _EPOCHS_BETWEEN_SYNCS, plan.max_epochs)):
            order = None
            if plan.shuffles(architecture, n):
                order = torch.from_numpy(np.stack([repeat.row_order(n, epoch) for repeat in group]))
                order = order.to(device, non_blocking=True)
            losses.append(stack.run_epoch(order, active).double())
            active &= losses[-1] >= plan.stop_loss
        for epoch_losses in torch.stack(losses).tolist():
            for curve, loss in zip(curves, epoch_losses, strict=True):
                if not plan.is_finished(curve):
                    curve.append(loss)
        if checkpoint.due():
            state = [tensor.cpu() for tensor in stack.state()]
            checkpoint.save(progress | {"running": {"curves": curves, "state": state}})
    return curves
