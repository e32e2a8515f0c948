"""Compile the Triton kernels for real GPUs, without one. `ICL_TEST_FULL_GRID=1` takes every shape and GPU.

The engine itself launches them, so each is compiled for the arguments that it gets in training.
"""

import os
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from icl import datasets
from icl.model.architecture import Architecture, default_k
from icl.model.gpu.stacks import StackEngine
from icl.model.repeats import draw_repeat

triton = pytest.importorskip("triton")
pytestmark = pytest.mark.gpu_compile

FULL_GRID = bool(os.environ.get("ICL_TEST_FULL_GRID"))
#: Bytes of shared memory that a block may use, by compute capability, from NVIDIA's programming guide.
SHARED_MEMORY = {80: 163 * 1024, 86: 99 * 1024, 90: 227 * 1024}
#: Columns and window widths: the paper's datasets, and the most windows that the engine takes.
SHAPES = [
    *(
        (d, default_k(d))
        for d in sorted({datasets.entry(name).shape.features for name in datasets.suite("paper")})
    ),
    (513, 2),
]


@pytest.fixture
def compile_for(monkeypatch):
    """Train an epoch in which each launch only compiles its kernel; returns the kernels, launch by launch."""
    from triton.backends.compiler import GPUTarget

    run = triton.JITFunction.run

    def compile_for(capability, engine, d, k, members=1, n=4, only=None):
        launched = []

        def compile_only(kernel, *arguments, warmup, **options):
            if only in (None, kernel.__name__):
                launched.append(run(kernel, *arguments, warmup=True, **options))

        monkeypatch.setattr(triton.JITFunction, "run", compile_only)
        # Triton keeps compiled kernels by device, so each capability poses as a device of its own.
        driver = SimpleNamespace(
            get_current_device=lambda: f"sm_{capability}",
            get_current_stream=lambda device: None,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
        monkeypatch.setattr(triton.runtime.driver, "_active", driver)
        architecture, X = Architecture(d, k), np.random.default_rng(0).normal(size=(n, d))
        repeats = [draw_repeat(architecture, X, 0, index, "all") for index in range(members)]
        with engine.open(architecture, torch.tensor(X, dtype=torch.float32), repeats, 4) as stack:
            stack.run_epoch(None, torch.ones(members, dtype=torch.bool))
        assert launched
        return launched

    return compile_for


def too_large(kernels, capability):
    return {k.name: k.metadata.shared for k in kernels if k.metadata.shared > SHARED_MEMORY[capability]}


@pytest.mark.parametrize(
    ("capability", "precision"),
    list(product(SHARED_MEMORY, ["bfloat16", "float32"])) if FULL_GRID else [(90, "bfloat16")],
)
def test_every_kernel_fits_in_shared_memory(compile_for, capability, precision):
    from icl.model.gpu import layer_kernels, loss_kernels, update_kernels

    for d, k in SHAPES if FULL_GRID else [(13, 2)]:
        kernels = compile_for(capability, StackEngine("fused", precision), d, k)
        assert not too_large(kernels, capability), f"d={d}"
    defined = {
        name
        for module in (layer_kernels, loss_kernels, update_kernels)
        for name, kernel in vars(module).items()
        if isinstance(kernel, triton.JITFunction) and not name.startswith("_")
    }
    assert {kernel.name for kernel in kernels} == defined - {"member_batch"}


def test_the_loss_of_wide_data_fits_a_consumer_card(compile_for):
    assert not too_large(compile_for(86, StackEngine("fused"), 274, 124, only="contrast_forward"), 86)


def test_batches_and_stack_sizes_share_one_compilation(compile_for):
    """So that the check of an engine covers the very code that trains, and nothing compiles during a fit."""
    engine = StackEngine("fused", "bfloat16")
    checked = compile_for(90, engine, 13, 2, members=2)
    for members in (1, 3):
        trained = compile_for(90, engine, 13, 2, members=members, n=11)
        assert {kernel.hash for kernel in trained} == {kernel.hash for kernel in checked}


def test_the_fallback_for_hopper_has_no_wgmma(compile_for):
    def uses_wgmma(wgmma):
        engine = StackEngine("fused", "bfloat16", wgmma)
        kernels = compile_for(90, engine, 13, 2, only=None if FULL_GRID else "first_layer")
        assert not too_large(kernels, 90)
        return any("wgmma" in kernel.asm["ptx"] for kernel in kernels)

    assert [uses_wgmma(True), uses_wgmma(False), uses_wgmma(True)] == [True, False, True]
