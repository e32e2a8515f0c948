"""Measurements that need a fresh process: start-up, peak memory, and growth with the number of rows."""

import multiprocessing
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np
import torch

import icl
from icl import datasets
from icl.evaluation.split import Protocol, make_split
from icl.model.architecture import Architecture, initial_weights
from scripts.speed import Measurements

Result = TypeVar("Result")
#: Rows, features and anomalies.
_LARGEST = {"kdd": (494_020, 120, 97_277), "speech": (3686, 400, 61)}


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def _in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with fresh_processes(1) as pool:
        return pool.submit(function, *arguments).result()


def _peak_gigabytes() -> float:
    if sys.platform == "linux":  # There, ru_maxrss starts from the parent's peak.
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def _start_engine(cache: str) -> float:
    os.environ["ICL_CACHE_DIR"] = cache
    architecture = Architecture(d=13, k=2)
    weights, x = initial_weights(architecture, np.random.default_rng(0)), torch.ones(1, 13)
    assert "llvmlite" not in sys.modules, "The engine's imports are part of what is measured."
    start = time.perf_counter()
    from icl.model.engines import choose_backend

    choose_backend(architecture, "auto", "cpu", "auto", 1).open(architecture, weights, 1).step(x)
    return time.perf_counter() - start


def start_up(quick: bool) -> Measurements:
    with tempfile.TemporaryDirectory() as cache:
        rows = [[state, f"{_in_fresh_process(_start_engine, cache):.2f}"] for state in ("empty", "warm")]
    note = (
        "From importing the engine to the end of a first step. Target with a warm cache: 2 s (goal: 0.5 s)."
    )
    return Measurements("Start-up added by the engine", ["kernel cache", "seconds"], rows, note)


def _first_calls_only(method: Callable[..., Any], stand_in: Callable[..., Any]) -> Callable[..., Any]:
    remaining = iter(range(2))
    return lambda *arguments: (stand_in if next(remaining, None) is None else method)(*arguments)


def _run_once(name: str, quick: bool) -> list[str]:
    """Load, split, fit and score, with every allocation of a whole run but only two batches' arithmetic."""
    from icl.model.cpu.engine import CpuEngine

    if name == "kdd" and not quick and not datasets.fetch([name]).missing:
        data = datasets.load(name)
        X, y = data.X, data.y
    else:
        n, d, anomalies = (size // 10 if quick else size for size in _LARGEST[name])
        X, y = np.random.default_rng(0).normal(size=(n, d)), (np.arange(n) < anomalies).astype(int)
        name = f"random, shaped like {name}"
    split = make_split(X, y, 0, Protocol())
    before = _peak_gigabytes()
    step = _first_calls_only(CpuEngine.step, lambda *_: 1.0)
    losses = _first_calls_only(CpuEngine.window_losses, lambda e, x: torch.ones(len(x), e.architecture.m))
    with patch.object(CpuEngine, "step", step), patch.object(CpuEngine, "window_losses", losses):
        icl.ICL(max_epochs=1, device="cpu").fit(split.X_train).decision_function(split.X_test)
    return [f"{name} ({len(X):,} × {X.shape[1]})", f"{before:.2f}", f"{_peak_gigabytes():.2f}"]


def memory(quick: bool) -> Measurements:
    rows = [_in_fresh_process(_run_once, name, quick) for name in _LARGEST]
    note = (
        "Resident memory of the whole process. Batches after the second reuse its memory, and are skipped. "
        "Random rows are the worst case, as none repeats. Target: 4 GB (goal: 2 GB)."
    )
    return Measurements(
        "Peak memory, GB", ["data", "loading and splitting", "with fit and scoring"], rows, note
    )


def _one_epoch(n: int, batch_size: int) -> tuple[float, float]:
    """Seconds of an epoch, as the mean spacing of the steps times their number, and the peak memory."""
    from icl.model.cpu.engine import CpuEngine

    starts, step = [], CpuEngine.step

    def clocked(engine: CpuEngine, batch: torch.Tensor) -> float:
        starts.append(time.process_time())
        return step(engine, batch)

    steps = n // batch_size
    detector = icl.ICL(
        repeats=1, batch_size=batch_size, max_epochs=max(2, 12 // steps), device="cpu", n_jobs=1
    )
    with patch.object(CpuEngine, "step", clocked):
        detector.fit(np.random.default_rng(0).normal(size=(n, 6)))
    return float(np.diff(starts[1:]).mean()) * steps, _peak_gigabytes()


def scaling(quick: bool) -> Measurements:
    batch_size = 100 if quick else 3000
    table = Measurements(
        "Ten times the rows", ["rows of 6 features", "seconds an epoch", "µs a row", "peak GB"]
    )
    for n in (2 * batch_size, 20 * batch_size):
        seconds, peak = _in_fresh_process(_one_epoch, n, batch_size)
        table.rows.append([f"{n:,}", f"{seconds:.2f}", f"{seconds / n * 1e6:.1f}", f"{peak:.2f}"])
    table.note = "One thread. The time for a row and the memory should both stay as they are."
    return table
