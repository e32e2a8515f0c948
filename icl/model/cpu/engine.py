"""Train and score one pair of networks with the compiled kernels."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch
from torch import Tensor

from icl.core.arrays import Array
from icl.core.devices import Precision
from icl.core.errors import InputError
from icl.model.architecture import ADAM_BETAS, LEARNING_RATE, Architecture, Weights, is_parameter
from icl.model.cpu import memory, passes, structs
from icl.model.cpu.jit.compiler import Entry, Library
from icl.model.cpu.jit.functions import FilledStruct
from icl.model.cpu.jit.target import Target, host_target

#: Scoring returns to Python after this many windows, so that Ctrl-C can interrupt it.
_SCORED_WINDOWS = 1 << 16
_COMPILING = threading.Lock()


@cache
def _library(target: Target, precision: Precision, depth: int, other_rows: bool) -> Library:
    return Library(
        passes.ENTRIES, target, bfloat16=precision == "bfloat16", depth=depth, other_rows=other_rows
    )


class CpuEngine:
    """A faster `PlainEngine`, with the same results up to rounding.

    It changes no setting of the process, but for asking Linux's permission to use AMX. Use each engine from
    one Python thread at a time.

    Parameters
    ----------
    architecture
        If its negatives come from other rows, the engine only trains.
    weights
        The initial parameters and running statistics, which are copied.
    precision
        Of the products of all layers but the first. Everything else is float32, or float64 for statistics.
    threads
        The most threads that work on a batch. It can be changed at any time, and has no effect on any result.
    target
        The processor to compile for, if not the host's. The host must support all its instructions.
    """

    def __init__(
        self,
        architecture: Architecture,
        weights: Weights,
        precision: Precision = "float32",
        threads: int = 1,
        target: Target | None = None,
    ) -> None:
        if architecture.u < 4 or not 1 <= architecture.k < architecture.d:
            raise InputError(f"The CPU engine needs u >= 4 and 1 <= k < d, not {architecture}.")
        self.architecture = architecture
        self.threads = threads
        self._other_rows = architecture.negatives == "rows"
        with _COMPILING:
            self._library = _library(
                target or host_target(), precision, architecture.hidden_layers, self._other_rows
            )

        self._layout = memory.ParameterLayout(architecture, list(weights))
        parameters, self._gradient, self._average, self._average_square = (
            memory.aligned(self._layout.size) for _ in range(4)
        )
        views = self._layout.views(parameters)
        self._weights = {
            name: views[name] if is_parameter(name) else memory.aligned(w.numel()).reshape(w.shape)
            for name, w in weights.items()
        }
        for name, view in self._weights.items():
            view[...] = weights[name].detach().cpu().numpy()
        self._network = memory.network(architecture, self._layout, parameters, self._weights)
        self._library[passes.pack_weights](self._network.address)

        self._steps = 0
        self._saved = memory.saved(architecture, 0)
        self._part_gradients = memory.matrix(0, self._layout.size)
        self._scratches: list[FilledStruct] = []
        self._helpers: ThreadPoolExecutor | None = None

    def loss_and_gradients(self, batch: Tensor) -> tuple[float, Weights]:
        """The mean loss of `batch`, (b, d), and its gradients. This updates the running statistics."""
        return self._train(batch, updates=False), _tensors(self._layout.views(self._gradient))

    def step(self, batch: Tensor) -> float:
        """Take one step of Adam on `batch`, (b, d), and return its loss before the step."""
        return self._train(batch, updates=True)

    def window_losses(self, x: Tensor) -> Tensor:
        """The loss of each window of each row, by the running statistics: (n, d) to (n, m)."""
        if self._other_rows:
            raise InputError("The CPU engine cannot score against other rows. Use the plain version.")
        rows, m = self._rows(x), self.architecture.m
        losses = np.empty((len(rows), m), np.float32)
        size = max(self.threads, self.threads * _SCORED_WINDOWS // m)
        for start in range(0, len(rows), size):
            batch = _batch(rows[start : start + size], losses[start : start + size])
            self._run(
                passes.score, [batch], min(batch.rows, math.ceil(batch.rows * m / memory.BLOCK_WINDOWS))
            )
        return torch.from_numpy(losses)

    def weights(self) -> Weights:
        return _tensors(self._weights)

    def optimiser_state(self) -> dict[str, Tensor]:
        """In `PlainEngine`'s form, so that either engine can resume the other's training."""
        steps = {f"{i}/step": np.array(self._steps, np.float32) for i in range(len(self._averages()) // 2)}
        return _tensors(steps | self._averages()) if self._steps else {}

    def load_optimiser_state(self, state: dict[str, Tensor]) -> None:
        self._steps = int(state["0/step"]) if state else 0
        for name, view in self._averages().items():
            view[...] = state[name].cpu().numpy() if state else 0

    def _averages(self) -> dict[str, Array]:
        return {
            f"{i}/{part}": view
            for part, flat in (("exp_avg", self._average), ("exp_avg_sq", self._average_square))
            for i, view in enumerate(self._layout.views(flat).values())
        }

    def _rows(self, x: Tensor) -> Array:
        if x.ndim != 2 or x.shape[1] != self.architecture.d:
            raise InputError(f"Expected rows of {self.architecture.d} features, not shape {tuple(x.shape)}.")
        return x.detach().numpy()

    def _train(self, x: Tensor, updates: bool) -> float:
        if len(x) == 0:
            raise InputError("A training batch needs at least one row.")
        # Copies of a row have the same loss, unless their places in the batch pick their negatives.
        rows = self._rows(x)
        rows, copies = (rows, np.ones(len(rows), np.float32)) if self._other_rows else _distinct(rows)
        m = self.architecture.m
        parts = memory.part_count(len(rows), m)
        if len(self._saved.f1) < len(rows) * m:
            # Room for any batch of this size. Pages left unused by repeated rows take no real memory.
            self._saved = memory.saved(self.architecture, len(x))
        if len(self._part_gradients) < parts:
            self._part_gradients = memory.matrix(parts, self._layout.size)
        batch = _batch(rows, np.empty((len(rows), m), np.float32))
        step = FilledStruct(
            structs.Step,
            copies=copies,
            all_rows=len(x),
            parts=parts,
            saved=self._saved,
            part_gradients=self._part_gradients,
            gradient=self._gradient,
            updates=updates,
            average=self._average,
            average_square=self._average_square,
            step_size=LEARNING_RATE / (1 - ADAM_BETAS[0] ** (self._steps + 1)),
            square_correction=1 / math.sqrt(1 - ADAM_BETAS[1] ** (self._steps + 1)),
        )
        self._steps += updates
        self._run(passes.train, [batch, step], parts)
        return float((batch.losses.sum(axis=1, dtype=np.float64) * copies).sum()) / (len(x) * m)

    def _run(self, entry: Entry, arguments: list[FilledStruct], useful_threads: int) -> None:
        """Run `entry` on this thread, and on helpers that share its work."""
        threads = max(1, min(self.threads, useful_threads))
        if len(self._scratches) < threads:
            self._scratches += [
                memory.scratch(self.architecture) for _ in range(len(self._scratches), threads)
            ]
            self._helpers = ThreadPoolExecutor(threads - 1, "icl-kernel") if threads > 1 else None

        def work(scratch: FilledStruct) -> None:
            self._library[entry](*(struct.address for struct in (self._network, *arguments, scratch)))

        helping = [self._helpers.submit(work, s) for s in self._scratches[1:threads]] if self._helpers else []
        work(self._scratches[0])
        for helper in helping:
            if not helper.cancel():
                helper.result()


def _batch(rows: Array, losses: Array) -> FilledStruct:
    x = memory.aligned(rows.size).reshape(rows.shape)
    x[...] = rows
    return FilledStruct(
        structs.Batch, rows=len(x), x=x, losses=losses, counters=np.zeros(passes.COUNTERS, np.int64)
    )


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The distinct rows, and how often each occurs."""
    rows = np.ascontiguousarray(rows, np.float32)
    whole_rows = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    distinct, copies = np.unique(whole_rows, return_counts=True)
    return distinct.view(np.float32).reshape(len(distinct), -1), copies.astype(np.float32)


def _tensors(arrays: dict[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}
