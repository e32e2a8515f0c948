"""Pick the engine that trains or scores one pair of networks at a time."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from icl.core.devices import Precision, resolve_device, resolve_precision
from icl.model.architecture import Architecture, Weights
from icl.model.plain import PlainEngine


class Engine(Protocol):
    """One pair of networks and its optimiser. `PlainEngine` is the reference."""

    #: May change between steps, with no effect on the results.
    threads: int

    def step(self, batch: Tensor) -> float: ...
    def window_losses(self, x: Tensor) -> Tensor: ...
    def weights(self) -> Weights: ...
    def optimiser_state(self) -> dict[str, Tensor]: ...
    def load_optimiser_state(self, state: dict[str, Tensor]) -> None: ...


@dataclass(frozen=True)
class Backend:
    """Where and how to compute. `engine` is "plain", "cpu" or "stacked"."""

    engine: str
    device: torch.device
    precision: Precision
    threads: int

    def open(self, architecture: Architecture, weights: Weights, threads: int) -> Engine:
        if self.engine == "cpu":
            from icl.model.cpu.engine import CpuEngine

            return CpuEngine(architecture, weights, self.precision, threads)
        return PlainEngine(architecture, {name: w.to(self.device) for name, w in weights.items()})


def choose_backend(
    architecture: Architecture, engine: str, device: str, precision: str, n_jobs: int | None
) -> Backend:
    place = resolve_device(device)
    resolved = resolve_precision(precision, place)
    threads = torch.get_num_threads() if n_jobs in (None, -1) else int(n_jobs or 1)
    if engine == "auto":
        engine = "stacked" if place.type == "cuda" else "cpu"
    if engine == "cpu" and precision == "auto":
        from icl.model.cpu.jit.target import bfloat16_is_faster

        resolved = "bfloat16" if bfloat16_is_faster() else "float32"
    # bfloat16 has been compared with float32 on the paper's own networks only.
    may_round = engine != "plain" and architecture.is_standard
    return Backend(engine, place, resolved if may_round else "float32", threads)
