"""Whole fits by the plain version and by the engine, from the same seeds: do the results shift?"""

import time
from concurrent.futures import Future

import numpy as np
import torch
from joblib import cpu_count
from scipy.stats import sem

import icl
from icl import datasets
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from scripts.speed import Table
from scripts.speed.processes import fresh_processes

DATASETS = ["wine", "glass", "vertebral", "ecoli", "lympho", "breastw"]
SEEDS = 5
VERSIONS = {
    "plain": {"engine": "plain"},
    "float32": {"precision": "float32"},
    "bfloat16": {"precision": "bfloat16"},
}


def _fit(name: str, version: str, seed: int, max_epochs: int) -> list[float]:
    torch.set_num_threads(1)
    data = datasets.load(name)
    split = make_split(data.X, data.y, seed, Protocol())
    detector = icl.ICL(repeats=1, max_epochs=1, device="cpu", random_state=seed).set_params(
        **VERSIONS[version]
    )
    detector.fit(split.X_train)  # So that no fit's time includes imports or compilation.
    start = time.process_time()
    detector.set_params(max_epochs=max_epochs).fit(split.X_train)
    seconds = time.process_time() - start
    metrics = evaluate(split.y_test, detector.decision_function(split.X_test))
    return [metrics["f1"], metrics["auc"], detector.diagnostics()["epochs"][0], seconds]


def agreement(quick: bool) -> Table:
    names, seeds, max_epochs = (DATASETS[:1], 2, 3) if quick else (DATASETS, SEEDS, 2000)
    if missing := datasets.fetch(names).missing:
        raise SystemExit(datasets.describe_missing(missing))
    with fresh_processes(min(cpu_count(), len(names) * seeds)) as pool:
        fits: dict[str, list[Future[list[float]]]] = {
            version: [
                pool.submit(_fit, name, version, seed, max_epochs) for name in names for seed in range(seeds)
            ]
            for version in VERSIONS
        }
        results = {version: np.array([fit.result() for fit in fits[version]]) for version in VERSIONS}

    table = Table("The same results", ["dataset", "F1", "AUC", "epochs to stop", "seconds a fit"])
    for i, name in [*enumerate(names), (None, "mean")]:
        chosen = slice(None) if i is None else slice(i * seeds, (i + 1) * seeds)
        means = np.array([values[chosen].mean(axis=0) for values in results.values()])
        cells = [" / ".join(f"{v:.{digits}f}" for v in means[:, j]) for j, digits in enumerate((1, 1, 0, 1))]
        table.rows.append([name, *cells])
    for version in ("float32", "bfloat16"):
        shifts = (results[version] - results["plain"]).T[:3]
        table.rows.append([f"{version} − plain", *(f"{s.mean():+.2f} ± {sem(s):.2f}" for s in shifts), ""])
    table.note = (
        f"Means over {seeds} seeds of one repeat each: plain / engine in float32 / engine in bfloat16, which "
        "is emulated where the processor lacks it. The last rows are paired differences ± standard errors."
    )
    return table
