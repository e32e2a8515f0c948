"""The development study of icl_plus: its lead over the controls, and what each member adds."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.core.methods import make_detector
from icl.evaluation.metrics import evaluate
from icl.plus.recipe import DEFAULTS
from scripts.development.tasks import CATALOGUE, GROUPS, Task, real_sets, tasks


def variants(contaminated: bool) -> dict[str, tuple[str, dict[str, Any]]]:
    """For one setting, each variant's method and settings."""
    members, blend = DEFAULTS[contaminated]
    changes: dict[str, dict[str, Any]] = {"icl_plus": {}}
    changes |= {f"without {name}": {"members": [m for m in members if m != name]} for name in members}
    changes["the other blend"] = {"blend": "max" if blend == "mean" else "mean"}
    changes["the other members"] = {"members": list(DEFAULTS[not contaminated][0])}
    plus = {name: ("icl_plus", {"contaminated": contaminated, **more}) for name, more in changes.items()}
    return plus | {name: (name, {}) for name in ("knn_scaled", "iforest")}


def measure(planned: Iterable[Task]) -> pd.DataFrame:
    """AUC and F1 of each variant on each set, as means over the splits."""
    rows = []
    for task in planned:
        for variant, (method, settings) in variants(task.contaminated).items():
            fit = make_detector(method, task.seed, **settings).fit(task.split.X_train)
            scores = fit.decision_scores_ if task.contaminated else fit.decision_function(task.split.X_test)
            metrics = evaluate(task.split.y_test, scores)
            rows.append((task.contaminated, task.group, task.name, variant, metrics["auc"], metrics["f1"]))
    keys = ["contaminated", "group", "dataset", "variant"]
    return pd.DataFrame(rows, columns=[*keys, "auc", "f1"]).groupby(keys, sort=False).mean().reset_index()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="development sets: .npz files with X and y")
    parser.add_argument("--out", type=Path, default=Path("results/local"), help="default: %(default)s")
    parser.add_argument("--splits", type=int, choices=range(1, 31), default=3, metavar="N", help="default: 3")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--catalogue", nargs="*", default=CATALOGUE, metavar="NAME", help="further real sets")
    options = parser.parse_args(arguments)
    try:
        results = measure(tasks(real_sets(options.folder, options.catalogue), options.groups, options.splits))
        text = results.to_csv(index=False, float_format="%.2f")
        write_atomically(options.out / "icl_plus_development.csv", text)
    except IclError as error:
        sys.exit(str(error))
    print(results.pivot_table("auc", "variant", ["contaminated", "group"]).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
