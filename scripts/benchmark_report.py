"""Time `icl report` on a results folder of 50,000 made-up runs. Nothing is trained, and nothing is kept."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from icl import datasets
from icl.harness.record import Record, Run
from icl.harness.serialise import to_json
from icl.harness.store import record_path
from icl.papers import printed as papers

TARGET_SECONDS = 30


def made_up_records(count: int) -> Iterator[Record]:
    """The paper's grid, KNN's sweep and a researcher's 3 by 4 sweep, with as many seeds as it takes."""
    variants: list[tuple[str, dict[str, Any]]] = [
        (name, {}) for name in (*papers.METHODS, "knn_scaled", "mine")
    ]
    variants += [("knn", {"n_neighbors": k}) for k in (1, 2, 10, 20)]
    variants += [("mine", {"depth": d, "width": w}) for d in (1, 2, 3) for w in (8, 16, 32, 64)]
    rng = np.random.default_rng(0)
    cells = list(itertools.product(papers.DATASETS, variants))
    for index in range(count):
        dataset, (method, settings) = cells[index % len(cells)]
        shape = datasets.entry(dataset).shape
        yield Record(
            run=Run(dataset, method, index // len(cells), settings),
            status="finished",
            metrics={name: rng.uniform(20, 100) for name in ("f1", "auc", "average_precision")},
            fit_seconds=rng.uniform(0, 100),
            score_seconds=rng.uniform(0, 1),
            device="cpu",
            data={**(shape._asdict() if shape else {}), "copied_share": 0.1, "checksum": "0" * 64},
            diagnostics={"k": 2, "repeats": 1} if method == "icl" else {},
            details={},
            provenance={"commit": "0" * 40, "machine": "made up", "finished_at": "2000-01-01T00:00:00"},
            definition={"target": method, "settings": settings, "revision": 1},
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50_000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for record in made_up_records(runs):
            # Written directly: the store's flush to disk after each record would take minutes.
            path = record_path(record, folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(to_json(record), "utf-8")

        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "icl", "report", "--results", name], check=True, stdout=subprocess.DEVNULL
        )
        seconds, used = time.perf_counter() - started, os.times()
        tables, figures = (len(list(folder.glob(pattern))) for pattern in ("*.tex", "*.pdf"))
    print(
        f"icl report on {runs:,} runs, a file each: {seconds:.1f} s "
        f"({used.children_user + used.children_system:.1f} s of CPU) for {tables} tables and {figures} "
        f"figures, each in three formats. The target is {TARGET_SECONDS} s."
    )
    return int(seconds > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
