"""Whole commands and programs, each in a new interpreter and with its start-up.

A child's peak memory starts from its parent's, so this module keeps its own small.
"""

import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from scripts.timings import CPU, WALL, Rows, python

_SCRATCH = tempfile.TemporaryDirectory()
icl = partial(python, "-m", "icl")
_RANDOM_FIT = """
import icl, numpy
icl.ICL(device="cpu", {}).fit(numpy.random.default_rng(0).normal(size={}))
"""
_KDD = """
import icl, icl.evaluation.split
data = icl.datasets.load("kdd")
split = icl.evaluation.split.make_split(data.X, data.y, 0)
"""
_OWN_DETECTOR = """
import icl

class Centre:
    def fit(self, X):
        self.mean, self.sd = X.mean(0), X.std(0) + 1e-9
    def decision_function(self, X):
        return (((X - self.mean) / self.sd) ** 2).sum(1)

icl.benchmark(dict(mine=Centre()), datasets={!r}, against="published", workers=1).leaderboard()
"""


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def start_up(options: Namespace) -> Rows:
    """A process that fits one epoch on four rows. The first only imports ICL, for comparison."""
    yield {"process": "imports only", **python("-c", "import icl; icl.ICL")}
    program, cache = _RANDOM_FIT.format("max_epochs=1, repeats=1", (4, 13)), new_folder()
    for state in ("empty", "warm"):
        yield {"process": f"{state} kernel cache", **python("-c", program, ICL_CACHE_DIR=cache)}


def memory(options: Namespace) -> Rows:
    """ICL on ten times the rows, for 20 epochs; and on KDD's first split, for one epoch and with scoring."""
    for n in (60, 600) if options.quick else (6000, 60_000):
        yield {"data": f"{n:,} x 6", **python("-c", _RANDOM_FIT.format("max_epochs=20, repeats=1", (n, 6)))}
    if not options.quick:
        yield {"data": "kdd, only loaded and split", **python("-c", _KDD)}
        fit = 'icl.ICL(max_epochs=1, device="cpu").fit(split.X_train).decision_function(split.X_test)'
        yield {"data": "kdd", **python("-c", _KDD + fit)}


def cores(options: Namespace) -> Rows:
    """Four splits on two cores: one command's throughput, as a share of two commands' with one thread each.

    With one worker, of two threads, only the fits are timed. With two workers, start-up counts too.
    """
    from icl.harness.store import load_records

    def seconds(dataset: str, whole: bool, seeds: int = 2, workers: int = 1, threads: int = 1) -> float:
        folder, epochs = new_folder(), 1 if options.quick else 150
        keys = [f"dataset={dataset}", f"seeds={seeds}", f"workers={workers}", f"method.max_epochs={epochs}"]
        cost = icl("run", "method=icl", "device=cpu", *keys, ICL_RESULTS_DIR=folder, OMP_NUM_THREADS=threads)
        return cost[WALL] if whole else sum(record.fit_seconds for record in load_records(folder))

    for dataset, workers in [("wine", 1), ("wine", 2), ("arrhythmia", 1)][: 1 if options.quick else None]:
        with ThreadPoolExecutor(2) as pool:
            apart = max(pool.map(seconds, [dataset] * 2, [workers > 1] * 2))
        together = seconds(dataset, workers > 1, 4, workers, 2 // workers)
        row = {"dataset": dataset, "workers": workers, "two commands, s": apart, "one command, s": together}
        yield row | {"throughput": f"{apart / together:.0%}"}


def _table(rows: int) -> Path:
    """26 correlated numbers, two categories, a date and an identifier, with 0.5 % of the rows spoiled."""
    rng, path = np.random.default_rng(0), new_folder() / "table.csv"
    mixing, layout = rng.normal(size=(6, 26)), "A{},{},{},P{}" + ",{:.4f}" * 26 + "\n"
    with path.open("w", encoding="utf-8") as file:
        print("id,day,region,product", *(f"x{j + 1}" for j in range(26)), sep=",", file=file)
        for start in range(0, rows, 10_000):
            n = min(10_000, rows - start)
            numbers = rng.normal(size=(n, 6)) @ mixing + rng.normal(0, 0.3, (n, 26))
            spoiled = np.flatnonzero(rng.random(n) < 0.005)
            numbers[spoiled, rng.integers(26, size=len(spoiled))] += 10
            days = np.datetime64("2025-01-01") + rng.integers(365, size=n)
            regions, products = rng.choice(["EU", "NA", "UK"], n), rng.integers(40, size=n)
            for i, row in enumerate(numbers.tolist()):
                file.write(layout.format(start + i, days[i], regions[i], products[i], *row))
    return path


def score(options: Namespace) -> Rows:
    """`icl score` on 30 mixed columns, up to the written file. Targets: 10 s, 60 s and 600 s, within 1 GB."""
    yield {"rows": "icl --help", **icl("--help")}
    for rows in [100] if options.quick else [1000, 100_000, 1_000_000]:
        yield {"rows": f"{rows:,}", **icl("score", _table(rows), "--out", new_folder() / "scored.csv")}


def select(options: Namespace) -> Rows:
    """`icl select` with its default pool, on 30 columns that follow 8 factors."""
    rng, n, path = np.random.default_rng(0), 100 if options.quick else 10_000, new_folder() / "table.csv"
    X = rng.normal(size=(n, 8)) @ rng.normal(size=(8, 30)) + rng.standard_t(4, size=(n, 30))
    np.savetxt(path, X, "%.5f", ",", header=",".join(f"x{j}" for j in range(30)), comments="")
    yield {"rows": f"{n:,}", **icl("select", path)}


def harness(options: Namespace) -> Rows:
    """What the harness adds to a run of the random scorer. Two sweeps' difference leaves out start-up."""
    more = 10 if options.quick else 400
    for sweep, key in {"seeds": "seeds={}", "a setting": "protocol.anomaly_cap=range(1,{}.5)"}.items():
        few, many = (
            icl("run", "-m", "method=random", "workers=1", key.format(n), ICL_RESULTS_DIR=new_folder())
            for n in (10, 10 + more)
        )
        wall, cpu = (1000 * (many[clock] - few[clock]) / more for clock in (WALL, CPU))
        yield {"sweep over": sweep, "milliseconds": wall, "CPU milliseconds": cpu}


def leaderboard(options: Namespace) -> Rows:
    """The published leaderboard, and a trivial detector of one's own beside it, with one worker."""
    yield {"call": "published", **python("-c", "import icl; icl.published().leaderboard()")}
    folder, program = new_folder(), _OWN_DETECTOR.format("wine" if options.quick else "odds")
    for call in ("a new detector", "again, with every run stored", "again, with one small run to do"):
        if "to do" in call:
            next(folder.glob("runs/wine/**/*.json")).unlink()
        yield {"call": call, **python("-c", program, ICL_RESULTS_DIR=folder)}


def report(options: Namespace) -> Rows:
    """`icl report` on Table 3's stored first splits, copied to further seeds, a file each. Target: 30 s."""
    from icl.harness.experiment import load_experiment
    from icl.harness.ledger import published_ledger
    from icl.harness.serialise import to_json
    from icl.harness.store import load_records, record_path

    folder, runs = new_folder(), 200 if options.quick else 50_000
    first = [r for r in load_experiment("table3").select(load_records(published_ledger())) if r.run.seed == 0]
    for record in islice((replace(r, run=r.run.with_seed(seed)) for seed in count() for r in first), runs):
        # The store would flush each file to disk, which takes minutes.
        path = record_path(record, folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(to_json(record), "utf-8")
    cost = icl("report", "--results", folder)
    yield {"runs": f"{runs:,}", WALL: cost[WALL], CPU: cost[CPU]}
