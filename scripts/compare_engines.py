"""Do F1, AUC and the epochs to stop shift between ICL's plain version and its engines?

Each engine trains one network from the same weights on the same splits. The measurements are added to a CSV
file, so that those from a CPU and from a GPU can be compared.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

import icl
from icl.core.files import write_atomically
from icl.evaluation.metrics import evaluate
from icl.evaluation.significance import t_interval
from icl.evaluation.split import make_split

# Small sets, because the plain version takes half a minute of a core even for these.
DATASETS = ("wine", "glass", "vertebral", "ecoli", "adbench_hepatitis", "adbench_stamps")
ENGINES = {f"plain_{device}": {"engine": "plain", "device": device} for device in ("cpu", "cuda")} | {
    f"{device}_{precision}": {"device": device, "precision": precision}
    for device, precision in product(("cpu", "cuda"), ("float32", "bfloat16"))
}
KEYS, SEEDS = ["engine", "dataset", "seed"], 5


def measure(engine: str, dataset: str, seed: int) -> list[object]:
    data = icl.datasets.load(dataset)
    split = make_split(data.X, data.y, seed)
    detector = icl.make_detector("icl", random_state=seed, repeats=1, **ENGINES[engine]).fit(split.X_train)
    metrics = evaluate(split.y_test, detector.decision_function(split.X_test))
    return [engine, dataset, seed, metrics["f1"], metrics["auc"], detector.diagnostics()["epochs"][0]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", nargs="+", choices=ENGINES, default=[], help="default: only summarise")
    parser.add_argument("--file", type=Path, default=Path("results/published/engines.csv"))
    options = parser.parse_args()
    runs = pd.read_csv(options.file)
    for run in product(options.measure, DATASETS, range(SEEDS)):
        runs.loc[len(runs)] = measure(*run)
    runs = runs.drop_duplicates(KEYS, keep="last").set_index(KEYS).sort_index()
    write_atomically(options.file, runs.round(3).to_csv())
    print("Means, and paired differences from plain_cpu with their 95 % intervals.")
    for engine in runs.index.unique("engine"):
        for column, shifts in (runs.loc[engine] - runs.loc["plain_cpu"]).dropna().items():
            mean, margin = runs.loc[engine][column].mean(), t_interval(shifts)[1] - shifts.mean()
            print(f"{engine:14}{column:7}{mean:6.1f} ({shifts.mean():+.1f} ± {margin:.1f})")
