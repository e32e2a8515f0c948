"""CUDA graphs and the sharing of a GPU, against a stand-in for PyTorch's allocator."""

import weakref
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from icl.core import cuda_graphs, devices, nvidia
from icl.core.cuda_graphs import GraphedStep

GB = 10**9


class OnGpu(torch.Tensor):
    device = torch.device("cuda")


class Allocator:
    """Eager calls leave their memory cached, and a graph's pool lives as long as a graph that uses it."""

    def __init__(self, step_bytes):
        self.step_bytes, self.cached, self.peak = step_bytes, 0, 0
        self.pools, self.graphs, self.capturing, self.events = set(), weakref.WeakSet(), False, []

    def step(self, batch):
        if not self.capturing:
            self.cached = self.step_bytes
        self.peak = max(self.peak, self.cached + len(self.pools) * self.step_bytes)
        self.events.append("capture" if self.capturing else "eager")
        return batch.sum()

    def empty_cache(self):
        self.cached, self.pools = 0, {graph.pool() for graph in self.graphs}
        self.events.append("empty")


@pytest.fixture
def gpu(monkeypatch):
    allocator = Allocator(7 * GB)

    class Graph:
        def capture_begin(self, pool, capture_error_mode):
            self._pool, allocator.capturing = pool or object(), True
            allocator.pools.add(self._pool)
            allocator.graphs.add(self)

        def capture_end(self):
            allocator.capturing = False

        def pool(self):
            return self._pool

        def replay(self):
            allocator.events.append("replay")

    stream = SimpleNamespace(wait_stream=lambda other: None)
    monkeypatch.setattr(cuda_graphs, "_side_stream", lambda device: stream)
    for name, stand_in in {
        "CUDAGraph": Graph,
        "current_stream": lambda device: stream,
        "stream": nullcontext,
        "empty_cache": allocator.empty_cache,
        "memory_reserved": lambda device: allocator.cached,
        "memory_allocated": lambda device: 0,
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    return allocator


def run_epochs(step, epochs):
    for _ in range(epochs):
        for rows in (3, 3, 3, 2):
            step(torch.ones(rows).as_subclass(OnGpu))


def test_graphs_need_the_memory_of_one_step(gpu):
    run_epochs(GraphedStep(gpu.step), 4)
    assert gpu.peak == gpu.step_bytes
    assert gpu.events[-4:] == ["replay"] * 4
    assert gpu.events.count("eager") + gpu.events.count("replay") == 16


def test_a_small_step_keeps_the_cache_and_its_graphs(gpu):
    gpu.step_bytes = 10**6
    run_epochs(GraphedStep(gpu.step), 4)
    assert "empty" not in gpu.events and gpu.events.count("capture") == 2


def test_a_failed_capture_goes_on_eagerly(gpu):
    def step(batch):
        if gpu.capturing:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return gpu.step(batch)

    with pytest.warns(UserWarning, match="without CUDA graphs.*out of memory") as caught:
        run_epochs(GraphedStep(step), 2)
    assert len(caught) == 1
    assert gpu.events.count("eager") == 8 and gpu.peak == gpu.step_bytes


@pytest.mark.parametrize(
    ("free", "shapes", "workers"),
    [(15, [(129, 13), (494_020, 120)], 1), (80, [(494_020, 120)], 8), (15, [(129, 13)], 7), (1, [], 1)],
)
def test_workers_fit_in_the_free_memory(free, shapes, workers, monkeypatch):
    monkeypatch.setattr(devices, "resolve_device", torch.device)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free * GB, 80 * GB))
    assert devices.gpu_workers("cuda", shapes) == workers


@pytest.mark.parametrize(
    ("message", "from_device", "full"),
    [
        ("OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", True, True),
        ("AcceleratorError: CUDA error: out of memory", True, True),
        ("RuntimeError: Triton Error [CUDA]: out of memory", True, True),
        (
            "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
            True,
            True,
        ),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", True, False),
        ("AcceleratorError: CUDA error: an illegal memory access was encountered", True, False),
        ("MemoryError: Unable to allocate 8.00 GiB for an array", False, False),
    ],
)
def test_errors_of_the_gpu_are_recognised(message, from_device, full):
    assert (nvidia.is_device_error(message), nvidia.is_out_of_memory(message)) == (from_device, full)
