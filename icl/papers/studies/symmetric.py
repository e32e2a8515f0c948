"""Appendix E: two rows that hold the same pairs of window and rest."""

import pandas as pd

from icl.compare.scores import variant_label
from icl.papers.frames import Drawn, derived, joined, per_protocol, plan_of, scores_of
from icl.render.outputs import Cell, Table

DATASET = "synthetic_symmetric"
_ROWS = {DATASET: "exact", f"{DATASET}_noisy": "with noise"}
_FORMS = {"f1": ".1f", "auc": ".1f", "normal_loss": ".3f", "anomalous_loss": ".3f"}


@per_protocol
def appendix_e(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    runs = joined(runs, {"shared": derived(runs, plan.icl(), "shared_norms", dict)})
    icl = {
        plan.icl(): "ICL, original order",
        "shared": "ICL, original order, norms shared",
        plan.icl(permute="all"): "ICL, permuted",
    }
    labels = icl | {method: variant_label(method) for method in plan.methods if method != "icl"}
    scores = {metric: scores_of(runs, metric, labels) for metric in _FORMS}
    rows: list[list[Cell]] = []
    for dataset in scores["f1"].datasets:
        for name in labels:
            cells = [
                scores[m].cell(dataset, name, _FORMS[m]) if name in icl or "loss" not in m else ""
                for m in _FORMS
            ]
            rows.append([_ROWS.get(dataset, dataset), labels[name], *cells])
    columns = ["Rows", "Method", "F1", "AUC", "Loss: normal", "Loss: anomalous"]
    return [Table(plan.name, plan.title, columns, rows, notes=plan.options["notes"])]
