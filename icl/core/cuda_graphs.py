"""Replay a training step as one CUDA graph. Small networks are otherwise bound by kernel launches."""

import gc
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from icl.core import nvidia

# Libraries create their handles, and optimisers their state, during the first calls.
_WARM_UP_CALLS = 2
# Emptying the allocator's cache costs more than a small fit, so it is done only above this size.
_LARGE_BYTES = 2**28


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Capturing needs a stream other than the default. Each stream keeps its own cuBLAS workspace."""
    return torch.cuda.Stream(device)


class GraphedStep:
    """Call `step(*inputs)`, through a graph for each distinct set of input shapes when they are on CUDA.

    The step must not wait for the device or depend on host values that change. What it returns is
    overwritten by the next call. If a graph cannot be captured, a warning says so and the step runs eagerly.
    If the capture could not even be ended, the process captures no more graphs.

    Graphs and eager calls cannot reuse each other's memory, so a large step never holds both kinds at once.
    """

    def __init__(self, step: Callable[..., Any]) -> None:
        self._step = step
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}
        self._can_capture, self._is_large = True, False

    def __call__(self, *inputs: Tensor) -> Any:
        device = inputs[0].device
        if device.type != "cuda" or not self._can_capture or nvidia.needs_new_process.is_set():
            return self._step(*inputs)
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._graphs:
            self._calls[shapes] += 1
            if self._calls[shapes] <= _WARM_UP_CALLS:
                if self._is_large and self._graphs:
                    self._drop_graphs()
                return _on_side_stream(device, lambda: self._step(*inputs))
            try:
                self._graphs[shapes] = self._capture(device, [tensor.clone() for tensor in inputs])
            except RuntimeError as error:
                self._can_capture = False
                warnings.warn(f"Training goes on without CUDA graphs, more slowly: {error}", stacklevel=2)
            # Not in the `except` block, where the traceback would keep the failed graph's memory alive.
            if not self._can_capture:
                self._drop_graphs()
                return self._step(*inputs)
        graph, buffers, output = self._graphs[shapes]
        for buffer, tensor in zip(buffers, inputs, strict=True):
            buffer.copy_(tensor)
        graph.replay()
        return output

    def _drop_graphs(self) -> None:
        self._graphs.clear()
        # An allocator that believes a capture is running cannot empty its cache.
        if not nvidia.needs_new_process.is_set():
            torch.cuda.empty_cache()

    def _capture(
        self, device: torch.device, buffers: list[Tensor]
    ) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Any]:
        if torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device) > _LARGE_BYTES:
            # The allocator cannot release the warm-up's blocks once the capture has begun.
            torch.cuda.empty_cache()
            self._is_large = True
        # The graphs run one at a time, so they can share their working memory.
        pool = next((earlier.pool() for earlier, _, _ in self._graphs.values()), None)
        graph = torch.cuda.CUDAGraph()

        def record() -> Any:
            with _failure_needs_new_process():
                graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                return self._step(*buffers)
            finally:
                with _failure_needs_new_process():
                    graph.capture_end()

        # Collecting an older graph during a capture would invalidate the capture.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return graph, buffers, _on_side_stream(device, record)
        finally:
            if collecting:
                gc.enable()


@contextmanager
def _failure_needs_new_process() -> Iterator[None]:
    """If a capture fails to begin or end, PyTorch 2.11 leaks its pool and believes that it still runs."""
    try:
        yield
    except RuntimeError:
        nvidia.needs_new_process.set()
        raise


def _on_side_stream(device: torch.device, work: Callable[[], Any]) -> Any:
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    try:
        with torch.cuda.stream(side):
            return work()
    finally:
        main.wait_stream(side)
