"""How much of two cores' throughput one fit, and one sweep, can use."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor
from statistics import median
from typing import Any

import numpy as np

import icl
from scripts.speed import Measurements
from scripts.speed.processes import fresh_processes

#: Rows, features and epochs. wine's shape has six repeats to share out; arrhythmia's has one.
_FITS = {"wine": (60, 13, 30), "arrhythmia": (194, 274, 5)}
_ROUNDS = 3


def _fit_seconds(n: int, d: int, epochs: int, threads: int) -> float:
    detector = icl.ICL(max_epochs=epochs, device="cpu", n_jobs=threads)
    X = np.random.default_rng(0).normal(size=(n, d))
    start = time.perf_counter()
    detector.fit(X)
    return time.perf_counter() - start


def _fit_pair(pool: Executor, shape: tuple[int, int, int]) -> tuple[float, float]:
    """Seconds a fit: of two processes that each make one, and of one process with two threads."""
    apart = [pool.submit(_fit_seconds, *shape, 1) for _ in range(2)]
    return 1 / sum(1 / fit.result() for fit in apart), pool.submit(_fit_seconds, *shape, 2).result()


def _sweep_seconds(seed_lists: list[list[int]], workers: int, epochs: int) -> float:
    """Run one `icl run` for each list of seeds, all at once, each with a results folder of its own."""
    command = [sys.executable, "-m", "icl", "run", "dataset=wine", "method=icl", "device=cpu"]
    command += [f"method.max_epochs={epochs}", f"workers={workers}"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        runs: list[subprocess.Popen[Any]] = [
            subprocess.Popen(
                [*command, f"seeds={seeds}".replace(" ", "")],
                env={**os.environ, "ICL_RESULTS_DIR": os.path.join(folder, str(i)), "OMP_NUM_THREADS": "1"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            for i, seeds in enumerate(seed_lists)
        ]
        for run, (_, errors) in [(run, run.communicate()) for run in runs]:
            if run.returncode:
                raise SystemExit(f"`icl run` failed:\n{errors}")
        return time.perf_counter() - start


def _row(label: str, apart: float, together: float) -> list[str]:
    return [label, f"{apart:.2f}", f"{together:.2f}", f"{apart / together:.0%}"]


def cores(quick: bool) -> Measurements:
    table = Measurements(
        "Two cores, wall-clock seconds", ["work", "two processes", "one command", "throughput"]
    )
    with fresh_processes(2) as pool:
        for name, (n, d, epochs) in _FITS.items():
            shape = (n // 10, d, 1) if quick else (n, d, epochs)
            # The first round waits for imports and for the kernels.
            rounds = [_fit_pair(pool, shape) for _ in range(1 + _ROUNDS)][1:]
            table.rows.append(_row(f"one fit, {name}'s shape", *map(median, zip(*rounds, strict=True))))
    epochs = 1 if quick else 150
    apart, together = _sweep_seconds([[0, 1], [2, 3]], 1, epochs), _sweep_seconds([[0, 1, 2, 3]], 2, epochs)
    table.rows.append(_row("a sweep of four seeds on wine, with start-up", apart, together))
    table.note = "Epochs are capped. Targets: 80% for a fit and 90% for a sweep (goal: 95%)."
    return table
