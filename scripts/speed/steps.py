"""One thread's training step and scoring: the engine, the plain version and the products alone."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from unittest.mock import patch

import numpy as np
import torch

from icl.core.devices import Precision, has_bfloat16
from icl.model import plain as plain_version
from icl.model.architecture import Architecture, initial_weights
from icl.model.cpu.engine import CpuEngine
from icl.model.plain import PlainEngine
from scripts.speed import Measurements, products

#: Training rows, features and k of wine, thyroid, a middling table and arrhythmia.
SHAPES = [(60, 13, 2), (1840, 6, 2), (750, 32, 2), (194, 274, 124)]
#: The plain version scores fastest in blocks of about this many windows, as `icl.ICL` gives it them.
_PLAIN_WINDOWS = 1024
FEWEST_ROUNDS, SECONDS_A_SHAPE = 3, 4


def _microseconds(n: int, architecture: Architecture, precision: Precision, training: bool) -> list[float]:
    """Medians for a window. The four take turns, so that a busy machine slows them alike."""
    generator = np.random.default_rng(0)
    weights = initial_weights(architecture, generator)
    x = torch.from_numpy(generator.normal(size=(n, architecture.d))).float()
    plain, engine = PlainEngine(architecture, weights), CpuEngine(architecture, weights, precision)
    calls: list[Callable[[], object]] = [partial(plain.step, x), partial(engine.step, x)]
    if not training:
        blocks = x.split(max(1, _PLAIN_WINDOWS // architecture.m))
        calls = [lambda: [plain.window_losses(block) for block in blocks], partial(engine.window_losses, x)]
    timers: list[Callable[[], float]] = [
        *(partial(products.seconds, call) for call in calls),
        products.whole_batch(architecture, n, precision, training),
        products.in_cache(architecture, n, precision, training),
    ]
    rounds: list[list[float]] = []
    end = time.process_time() + SECONDS_A_SHAPE
    while len(rounds) <= FEWEST_ROUNDS or time.process_time() < end:
        rounds.append([timer() for timer in timers])
    return [median(times) * 1e6 / (n * architecture.m) for times in zip(*rounds[1:], strict=True)]


def _row(label: str, times: list[float]) -> list[str]:
    plain, engine, whole_batch, in_cache = times
    ratios = plain / engine, engine / whole_batch, engine / in_cache
    return [label, *(f"{t:.1f}" for t in times), *(f"{ratio:.2f}×" for ratio in ratios)]


def _table(title: str, training: bool, shapes: list[tuple[int, int, int]]) -> Measurements:
    torch.set_num_threads(1)
    header = ["precision; n, d, k", "plain", "engine", "products", "in cache", "speed-up"]
    table = Measurements(
        f"{title}, one thread, µs a window", [*header, "engine / products", "engine / in cache"]
    )
    precisions: list[Precision] = (
        ["float32", "bfloat16"] if has_bfloat16(torch.device("cpu")) else ["float32"]
    )
    for precision in precisions:
        times = [_microseconds(n, Architecture(d, k), precision, training) for n, d, k in shapes]
        table.rows += [
            _row(f"{precision}; {n}, {d}, {k}", t) for (n, d, k), t in zip(shapes, times, strict=True)
        ]
        means = [geometric_mean(column) for column in zip(*times, strict=True)]
        table.rows.append(_row(f"{precision}; geometric mean", means))
    table.note = (
        "Targets: in float32 a speed-up of 2× (goal: within 1.15× of the products); in bfloat16 5×, and none "
        'under 4× (goal: 8×). The plain version is always float32. "products" are PyTorch\'s at the size of '
        'the batch; "in cache" takes for each the faster of PyTorch and the engine, on a few rows in cache.'
    )
    if len(precisions) == 1:
        table.note += " This processor has no bfloat16, so that precision's speed is not measured."
    return table


def step(quick: bool) -> Measurements:
    return _table("Training step", True, SHAPES[:1] if quick else SHAPES)


def scoring(quick: bool) -> Measurements:
    return _table("Scoring", False, SHAPES[:1] if quick else SHAPES)


def compiled(quick: bool) -> Measurements:
    """The alternative to an engine of our own: the plain version under `torch.compile`."""
    torch.set_num_threads(1)
    header = ["n, d, k", "plain", "compiled", "engine", "seconds to compile"]
    table = Measurements("Training step in float32, one thread, µs a window", header)
    for n, d, k in SHAPES[:1] if quick else SHAPES[:2]:
        architecture, generator = Architecture(d, k), np.random.default_rng(0)
        weights = initial_weights(architecture, generator)
        x = torch.from_numpy(generator.normal(size=(n, d))).float()
        plain, engine = PlainEngine(architecture, weights), CpuEngine(architecture, weights)
        compiled_losses = torch.compile(plain_version.window_losses, dynamic=False)
        compiled_step = patch.object(plain_version, "window_losses", compiled_losses)(plain.step)
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=cache):
            # The C++ compiler runs in child processes.
            start = sum(os.times()[:4])
            compiled_step(x)
            compiling = sum(os.times()[:4]) - start
        calls = [partial(step, x) for step in (plain.step, compiled_step, engine.step)]
        rounds = [[products.seconds(call) for call in calls] for _ in range(9)]
        times = [median(column) * 1e6 / (n * architecture.m) for column in zip(*rounds, strict=True)]
        table.rows.append([f"{n}, {d}, {k}", *(f"{t:.1f}" for t in times), f"{compiling:.0f}"])
    table.note = "torch.compile needs a C++ compiler, and compiles again for each shape."
    return table
