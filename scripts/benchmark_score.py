"""Time `icl score` from start-up to the written file, and measure its peak memory.

Exits with 1 if a target is missed. The targets are for two otherwise idle cores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

COLUMNS = 30
HELP_SECONDS = 0.5
TARGET_SECONDS = {1000: 10.0, 100_000: 60.0, 1_000_000: 600.0}
TARGET_GB = 1.0


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def write_table(path: Path, rows: int) -> None:
    """26 correlated numbers, two categories, a date and an identifier, with 0.5 % of the rows spoiled."""
    random = np.random.default_rng(0)
    mixing = random.normal(size=(6, COLUMNS - 4))
    with path.open("w", encoding="utf-8") as file:
        print("id,day,region,product", *(f"x{j + 1}" for j in range(COLUMNS - 4)), sep=",", file=file)
        for start in range(0, rows, 10_000):
            n = min(10_000, rows - start)
            numbers = random.normal(size=(n, 6)) @ mixing + random.normal(0, 0.3, (n, COLUMNS - 4))
            spoiled = np.flatnonzero(random.random(n) < 0.005)
            numbers[spoiled, random.integers(COLUMNS - 4, size=len(spoiled))] += 10
            days = np.datetime64("2025-01-01") + random.integers(365, size=n)
            regions, products = random.choice(["EU", "NA", "UK"], n), random.integers(40, size=n)
            layout = "A{},{},{},P{}" + ",{:.4f}" * (COLUMNS - 4) + "\n"
            for i, row in enumerate(numbers.tolist()):
                file.write(layout.format(start + i, days[i], regions[i], products[i], *row))


def measure(*arguments: str | Path) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([sys.executable, "-m", "icl", *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)


def report(task: str, cost: Cost, target: float | None) -> bool:
    met = (target is None or cost.seconds <= target) and cost.peak_gb <= TARGET_GB
    verdict = ("" if target is None else f"{target:.3g} s") + ("" if met else ", missed")
    print(
        f"| {task} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.peak_gb:.2f} | {verdict} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=list(TARGET_SECONDS))
    parser.add_argument("--model", action="store_true", help="also score each table with a saved model")
    args = parser.parse_args()
    print("| Task | Seconds | CPU seconds | Peak GB | Target |\n|---|--:|--:|--:|--:|")
    # A child's peak memory starts from its parent's, so this script keeps its own small.
    met = [report("icl --help", measure("--help"), HELP_SECONDS)]
    targets = dict(TARGET_SECONDS)
    with tempfile.TemporaryDirectory() as name:
        table, out, model = (Path(name) / file for file in ("table.csv", "scored.csv", "model.icl"))
        if args.model:
            write_table(table, 10_000)
            measure("fit", table, "--out", model)
        for rows in sorted(args.rows):
            write_table(table, rows)
            cost = measure("score", table, "--out", out)
            met.append(report(f"{rows:,} x {COLUMNS}", cost, targets.get(rows)))
            if rows == 100_000:
                targets[1_000_000] = 10 * cost.seconds
            if args.model:
                cost = measure("score", table, "--model", model, "--out", out)
                met.append(report(f"{rows:,} x {COLUMNS}, with a model of 10,000 rows", cost, None))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
