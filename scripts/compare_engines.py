"""Do F1, AUC and the epochs to stop shift between ICL's plain version and its engines?

Each engine trains one network from the same weights on the same splits. The measurements are added to a CSV
file, so that those from a CPU and from a GPU can be compared.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import icl
from icl import datasets
from icl.core.files import write_atomically
from icl.evaluation.metrics import evaluate
from icl.evaluation.significance import t_interval
from icl.evaluation.split import Protocol, make_split

# Small sets, because the plain version takes half a minute of a core even for these.
DATASETS = ("wine", "glass", "vertebral", "ecoli", "adbench_hepatitis", "adbench_stamps")
SEEDS = 5
ENGINES = {
    "plain_cpu": {"engine": "plain", "device": "cpu"},
    "plain_cuda": {"engine": "plain", "device": "cuda"},
    "cpu_float32": {"device": "cpu", "precision": "float32"},
    "cpu_bfloat16": {"device": "cpu", "precision": "bfloat16"},
    "cuda_float32": {"device": "cuda", "precision": "float32"},
    "cuda_bfloat16": {"device": "cuda", "precision": "bfloat16"},
}
KEYS = ["engine", "dataset", "seed"]


def measure(engine: str, dataset: str, seed: int) -> dict[str, object]:
    data = datasets.load(dataset)
    split = make_split(data.X, data.y, seed, Protocol())
    detector = icl.make_detector("icl", random_state=seed, repeats=1, **ENGINES[engine]).fit(split.X_train)
    metrics = evaluate(split.y_test, detector.decision_function(split.X_test))
    found = {"f1": metrics["f1"], "auc": metrics["auc"], "epochs": detector.diagnostics()["epochs"][0]}
    return {"engine": engine, "dataset": dataset, "seed": seed} | found


def summary(runs: pd.DataFrame) -> str:
    """Each engine's means, with their paired difference from the plain version and its 95 % interval."""
    by_engine = {str(name): group.set_index(KEYS[1:]) for name, group in runs.groupby("engine")}
    reference = next((name for name in ("plain_cpu", "plain_cuda") if name in by_engine), None)
    lines = ["| Engine | Runs | F1 | AUC | Epochs |", "|---|--:|--:|--:|--:|"]
    for name in (name for name in ENGINES if name in by_engine):
        cells = []
        for column in ("f1", "auc", "epochs"):
            values = by_engine[name][column]
            cells.append(f"{values.mean():.1f}")
            if reference not in (None, name):
                shifts = (values - by_engine[str(reference)][column]).dropna()
                margin = t_interval(shifts)[1] - shifts.mean()
                cells[-1] += f" ({shifts.mean():+.1f} ± {margin:.1f})"
        lines.append(f"| {name} | {len(by_engine[name])} | {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "engines", nargs="*", help=f"to measure, of {', '.join(ENGINES)}; none only summarises"
    )
    parser.add_argument("--file", type=Path, default=Path("results/published/engines.csv"))
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.engines) - set(ENGINES):
        parser.error(f"unknown engine {unknown.pop()}; choose from {', '.join(ENGINES)}")
    tables = [pd.read_csv(arguments.file)] if arguments.file.exists() or not arguments.engines else []
    if arguments.engines:
        plan = product(arguments.engines, DATASETS, range(SEEDS))
        tables.append(pd.DataFrame(Parallel(arguments.workers)(delayed(measure)(*run) for run in plan)))
    runs = pd.concat(tables).drop_duplicates(KEYS, keep="last").sort_values(KEYS)
    write_atomically(arguments.file, runs.round(3).to_csv(index=False))
    print(summary(runs))


if __name__ == "__main__":
    main()
