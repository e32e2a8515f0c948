"""Print the AUC of DTE, NeuTraL AD, MCM and TCCM beside others' figures, on their splits and settings.

It takes about a minute of one core.
"""

from statistics import mean
from typing import Any

import numpy as np

import icl
from icl import datasets
from icl.core.arrays import Floats, Ints
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split

#: FoMo-0D's rerun of DTE-NP (github.com/A-Chicharito-S/FoMo-0D at 34d4339), the mean of seeds 0 to 4.
DTE_NP = {
    "thyroid": 98.58,
    "vowels": 82.11,
    "letter": 36.12,
    "cardio": 91.53,
    "fault": 58.34,
    "musk": 100.0,
    "breastw": 99.10,
    "pima": 82.21,
    "vertebral": 79.59,
    "wine": 99.90,
}
#: TCCM's authors publish no figures by dataset. These are a second implementation's, at 100 epochs.
TCCM = {"cardiotocography": 77.2, "thyroid": 95.9, "wbc": 98.4, "breastw": 98.7}
NEUTRAL_THYROID = {"scale": "none", "view_width": 24, "hidden_width": 24, "embedding_width": 24}
PROTOCOLS = {"dte": Protocol(setting="dte", scaling="zscore"), "paper": Protocol()}

#: Method, dataset, split, seeds, settings, the figure to match, and its source.
CHECKS: list[tuple[str, str, str, int, dict[str, Any], float, str]] = [
    *(("dte_np", f"adbench_{name}", "dte", 5, {}, auc, "FoMo-0D") for name, auc in DTE_NP.items()),
    ("dte_c", "adbench_vowels", "dte", 1, {}, 86.93, "its authors, SD 2.25"),
    ("neutral", "thyroid", "file order", 1, NEUTRAL_THYROID, 98.5, "a second implementation"),
    ("mcm", "wbc", "file order", 2, {"scale": "none"}, 98.14, "its authors, one run"),
    *(
        ("tccm", f"adbench_{name}", "paper", 3, {}, auc, "a second implementation")
        for name, auc in TCCM.items()
    ),
]


def divide(dataset: str, split: str, seed: int) -> tuple[Floats, Floats, Ints]:
    """Training rows, test rows and test labels."""
    data = datasets.load(dataset)
    if split in PROTOCOLS:
        parts = make_split(data.X, data.y, seed, PROTOCOLS[split])
        return parts.X_train, parts.X_test, parts.y_test
    normal = np.flatnonzero(data.y == 0)
    train = normal[: len(normal) // 2]
    return data.X[train], np.delete(data.X, train, axis=0), np.delete(data.y, train)


def main() -> None:
    for method, dataset, split, seeds, settings, theirs, source in CHECKS:
        aucs = []
        for seed in range(seeds):
            train, test, labels = divide(dataset, split, seed)
            detector = icl.make_detector(method, seed, **settings).fit(train)
            aucs.append(evaluate(labels, detector.decision_function(test))["auc"])
        ours = f"{mean(aucs):6.2f} ({min(aucs):.1f} to {max(aucs):.1f})"
        print(f"{method:8}{dataset:25}ours {ours:24}theirs {theirs:6.2f} ({source})", flush=True)


if __name__ == "__main__":
    main()
