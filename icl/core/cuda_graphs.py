"""Replay a training step as one CUDA graph. Small networks are otherwise bound by kernel launches."""

import gc
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

# Libraries create their handles, and optimisers their state, during the first calls.
_EAGER_CALLS = 2


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Capturing needs a stream other than the default. Each stream keeps its own cuBLAS workspace."""
    return torch.cuda.Stream(device)


class GraphedStep:
    """Call `step(*inputs)`, through a graph for each distinct set of input shapes when they are on CUDA.

    The step must not wait for the device or depend on host values that change. What it returns is
    overwritten by the next call.
    """

    def __init__(self, step: Callable[..., Any]) -> None:
        self._step = step
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}

    def __call__(self, *inputs: Tensor) -> Any:
        device = inputs[0].device
        if device.type != "cuda":
            return self._step(*inputs)
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._graphs:
            self._calls[shapes] += 1
            if self._calls[shapes] <= _EAGER_CALLS:
                return _on_side_stream(device, lambda: self._step(*inputs))
            buffers = [tensor.clone() for tensor in inputs]
            self._graphs[shapes] = _on_side_stream(device, lambda: self._capture(buffers))
        graph, buffers, output = self._graphs[shapes]
        for buffer, tensor in zip(buffers, inputs, strict=True):
            buffer.copy_(tensor)
        graph.replay()
        return output

    def _capture(self, buffers: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Any]:
        # torch.cuda.graph would also empty the allocator's cache, which costs more than a small fit.
        graph = torch.cuda.CUDAGraph()
        # Collecting an older graph during a capture would invalidate the capture.
        collecting = gc.isenabled()
        gc.disable()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            output = self._step(*buffers)
        finally:
            if collecting:
                gc.enable()
            graph.capture_end()
        return graph, buffers, output


def _on_side_stream(device: torch.device, work: Callable[[], Any]) -> Any:
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        result = work()
    main.wait_stream(side)
    return result
