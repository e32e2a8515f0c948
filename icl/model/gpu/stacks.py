"""The engines that train a stack of repeats, fastest first."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

import torch
from torch import Tensor

from icl.core.devices import Precision
from icl.core.errors import unknown_name
from icl.model.architecture import Architecture, Weights
from icl.model.gpu.autograd_stack import AutogradStack
from icl.model.gpu.layout import pitch
from icl.model.repeats import Repeat

#: The environment variable that limits training to the engines it lists, separated by commas.
ALLOWED_ENGINES = "ICL_GPU_ENGINES"
_MOST_FUSED_WINDOWS = 512


class Stack(Protocol):
    """Several repeats, its members, trained in step with each other."""

    def run_epoch(self, order: Tensor | None, active: Tensor) -> Tensor:
        """Train the `active` members, each on the row indices in its `order`; return their mean losses."""

    def weights(self) -> list[Weights]: ...
    def last_gradients(self) -> list[Weights]: ...

    def state(self) -> list[Tensor]:
        """The tensors that training changes; copying into them restores a checkpoint."""

    def close(self) -> None:
        """Drop the graph, which refers back to the stack and would keep its memory until a collection."""


@dataclass(frozen=True)
class StackEngine:
    """A kind of stack, "fused" or "stacked", and how it computes."""

    kind: str
    precision: Precision = "float32"
    #: False compiles without Hopper's WGMMA instructions, which some versions of ptxas assemble wrongly.
    wgmma: bool = True

    @property
    def name(self) -> str:
        if self.kind == "stacked":
            return self.kind
        return f"{self.kind}-{self.precision}" + ("" if self.wgmma else "-no-wgmma")

    @property
    def diagnostics(self) -> dict[str, str]:
        return {"engine": self.kind + ("" if self.wgmma else "-no-wgmma"), "precision": self.precision}

    def runs_on(self, device: torch.device) -> bool:
        if self.kind == "stacked":
            return True
        if device.type != "cuda" or not find_spec("triton"):
            return False
        major, _ = torch.cuda.get_device_capability(device)
        return major >= 8 if self.wgmma else major == 9

    def can_train(self, architecture: Architecture, batch_rows: int) -> bool:
        # The loss kernels index one member's embeddings with 32 bits.
        indexable = architecture.m * batch_rows * pitch(architecture.u) < 2**31
        fits = architecture.is_standard and architecture.m <= _MOST_FUSED_WINDOWS and indexable
        return fits or self.kind == "stacked"

    @contextmanager
    def open(
        self, architecture: Architecture, rows: Tensor, repeats: list[Repeat], batch_size: int
    ) -> Iterator[Stack]:
        if self.kind == "stacked":
            with closing(AutogradStack(architecture, rows, repeats, batch_size)) as stack:
                yield stack
            return
        from icl.model.gpu.fused_stack import FusedStack, without_wgmma

        with (
            nullcontext() if self.wgmma else without_wgmma(),
            closing(FusedStack(architecture, rows, repeats, batch_size, self.precision)) as fused,
        ):
            yield fused


STACK_ENGINES = (
    StackEngine("fused", "bfloat16"),
    StackEngine("fused", "bfloat16", wgmma=False),
    StackEngine("fused", "float32"),
    StackEngine("fused", "float32", wgmma=False),
    StackEngine("stacked"),
)


def allowed_engines(device: torch.device) -> list[StackEngine]:
    """Those that the device can run and `ICL_GPU_ENGINES` allows. The plain version is always allowed."""
    known = [*(engine.name for engine in STACK_ENGINES), "plain"]
    allowed = os.environ.get(ALLOWED_ENGINES, "").replace(",", " ").split() or known
    for name in set(allowed) - set(known):
        raise unknown_name(f"engine in {ALLOWED_ENGINES}", name, known)
    return [engine for engine in STACK_ENGINES if engine.name in allowed and engine.runs_on(device)]
