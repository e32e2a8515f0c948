"""Check that no shipped network is a straw man. It takes about half an hour of one core.

Each runs as it ships, on development sets, beside its untrained self and beside others' figures. The exit
status is 1 if a method is below chance, worse than untrained, or far behind those figures, and
docs/deep-baselines.md does not explain why.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import icl
from icl.compare.reported import reported_frame
from icl.core.files import write_atomically
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from icl.harness.ledger import published_ledger

DEVELOPMENT = [f"adbench_{name}" for name in ("hepatitis", "stamps", "wilt", "fault", "spambase")]
TRAINING_ROWS, MOST_BEHIND = 200, 10
BY_EPOCHS = """goad_thyroid goad_kdd goad_kddrev drocc_thyroid drocc_arrhythmia drocc_abalone dagmm deep_svdd
    dte_c neutral mcm tccm"""
#: The settings that leave each network untrained. LUNAR keeps an epoch's weights from before its step.
UNTRAINED = {name: {"epochs": 0} for name in BY_EPOCHS.split()}
UNTRAINED |= {"fbae": {"steps": 0}, "lunar": {"epochs": 1}, "icl": {"max_epochs": 0}}
#: Our methods, and their names in the DTE paper.
IN_DTE = {"goad_thyroid": "goad", "drocc_thyroid": "drocc"}
IN_DTE |= {name: name for name in ("dagmm", "deep_svdd", "dte_c", "icl")}
#: The only figures for these methods are on evaluation sets, trained on the first half of the normal rows.
IN_FILE_ORDER = [
    ("neutral", "thyroid", 98.5, "a second implementation"),
    ("mcm", "wbc", 98.14, "its authors"),
]
EXPLAINED = ["drocc_thyroid", "drocc_arrhythmia", "lunar"]


def auc(method: str, dataset: str, protocol: str, **settings: Any) -> float:
    data = icl.datasets.load(dataset)
    normal = np.flatnonzero(data.y == 0)
    if protocol == "file order":
        first = normal[: len(normal) // 2]
        train, test, labels = data.X[first], np.delete(data.X, first, axis=0), np.delete(data.y, first)
    else:
        few = Protocol(train_share=min(0.5, TRAINING_ROWS / len(normal)))
        split = make_split(data.X, data.y, 0, Protocol("dte", scaling="zscore") if protocol == "dte" else few)
        train, test, labels = split.X_train, split.X_test, split.y_test
    value = evaluate(labels, icl.make_detector(method, **settings).fit(train).decision_function(test))["auc"]
    print(f"{method} {settings or ''} on {dataset} ({protocol}): {value:.1f}", file=sys.stderr, flush=True)
    return value


def main() -> int:
    rows: list[tuple[Any, ...]] = [
        (method, name, auc(method, name, "few rows"), auc(method, name, "few rows", **untrained), "untrained")
        for method, untrained in UNTRAINED.items()
        for name in DEVELOPMENT
    ]
    dte = reported_frame().query("metric == 'auc'").set_index(["method", "dataset"])["mean"]
    rows += [
        (method, name, auc(method, name, "dte"), dte[theirs, name], "the DTE paper")
        for method, theirs in IN_DTE.items()
        for name in DEVELOPMENT[:2]
    ]
    rows += [(method, name, auc(method, name, "file order"), *rest) for method, name, *rest in IN_FILE_ORDER]
    frame = pd.DataFrame(rows, columns=["method", "dataset", "ours", "other", "source"])
    path = published_ledger().with_name("deep_baselines.csv")
    write_atomically(path, frame.to_csv(index=False, float_format="%.2f"))
    means = frame.groupby(["method", "source"], sort=False)[["ours", "other"]].mean()
    slack = np.where(means.index.get_level_values("source") == "untrained", 0, MOST_BEHIND)
    means["suspect"] = (means.ours < 50) | (means.ours < means.other - slack)
    print(means.round(1).to_string())
    return int(means.suspect.drop(EXPLAINED, level="method").any())


if __name__ == "__main__":
    sys.exit(main())
