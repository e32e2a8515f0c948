"""Time the EM/MV estimator on 100,000 rows and points, and `icl select` on 10,000 x 30."""

import io
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from icl.cli.main import main as icl
from icl.evaluation.emmv.exact import level_sets


def estimator_seconds() -> float:
    """The median CPU time of 9 runs."""
    rows, points = np.random.default_rng(0).normal(size=(2, 100_000))
    times = []
    for _ in range(9):
        start = time.process_time()
        level_sets(rows, points + 1).areas()
        times.append(time.process_time() - start)
    return float(np.median(times))


def select_seconds() -> tuple[float, float]:
    """CPU and wall time of the whole command, with the imports that it makes."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(10_000, 8)) @ generator.normal(size=(8, 30))
    X += generator.standard_t(4, size=X.shape)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        path = Path(folder, "table.csv")
        np.savetxt(path, X, "%.5f", ",", header=",".join(f"x{j}" for j in range(30)), comments="")
        cpu, wall = time.process_time(), time.perf_counter()
        if icl(["select", str(path)]):
            raise SystemExit(1)
        return time.process_time() - cpu, time.perf_counter() - wall


if __name__ == "__main__":
    print(f"estimator, 100,000 rows and points: {estimator_seconds():.3f} s of CPU")
    print("icl select, 10,000 x 30: {:.0f} s of CPU, {:.0f} s in all".format(*select_seconds()))
