"""Tables 4, 7 and 8, Appendices E, F and H, and the authors' code: one setting of ICL changed.

In an experiment's file, `columns` or `rows` label the variants, the default first.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd

from icl.compare.leads import Over
from icl.compare.scores import Scores, in_order
from icl.papers import printed
from icl.papers.evidence import Parts, leads
from icl.papers.frames import Drawn, derived, joined, per_protocol, plan_of, scores_of
from icl.render.outputs import Cell, Score, Table

#: Each metric's heading and format.
_METRICS = {
    "f1": ("F1", ".1f"),
    "auc": ("AUC", ".1f"),
    "normal_loss": ("Normal loss", ".3f"),
    "anomalous_loss": ("Anomalous loss", ".3f"),
}


@per_protocol
def variants(runs: pd.DataFrame) -> Drawn:
    """A table of the file's `columns`, or one for each entry of its `tables`."""
    options = plan_of(runs).options
    return [variant_table(runs, keys) for keys in options.get("tables", [options])]


def variant_table(runs: pd.DataFrame, keys: Mapping[str, Any]) -> Table:
    """A row for each dataset, and a column for each of the `metrics` and each variant in `columns`."""
    plan, labels = plan_of(runs), keys["columns"]
    datasets = [dataset for name in list(labels)[1:] for dataset in plan.variants.get(name, ())]
    scores = scores_of(runs, "f1", labels, in_order(datasets or plan.datasets, printed.DATASETS))
    metrics = [scores.in_metric(metric) for metric in keys.get("metrics", ["f1", "auc"])]
    complete = pd.concat([each.means for each in metrics], axis=1).dropna().index
    columns: dict[str, list[Cell]] = {"Dataset": [*scores.datasets]}
    means: list[Cell] = [f"Mean of {len(complete)}"]
    changes: list[Cell] = ["Change, same splits"]
    for each in metrics:
        (heading, form), block = _METRICS[each.metric], each.select(complete)
        for name, label in labels.items():
            columns[f"{heading}: {label}"] = [each.cell(dataset, name, form) for dataset in each.datasets]
            means.append(block.mean(name, form))
            changes.append(_change(block, name, form))
    name, title = plan.name + keys.get("suffix", ""), keys.get("title", plan.title)
    footer = [means, changes] if len(complete) else []
    return Table.of(name, title, pd.DataFrame(columns), footer=footer, notes=keys["notes"])


@per_protocol
def table4(runs: pd.DataFrame) -> Drawn:
    """A row for each variant, as in the paper."""
    plan = plan_of(runs)
    f1 = scores_of(runs, "f1", plan.options["rows"])
    rows: list[list[Cell]] = [
        [f1.label(name), *(f1.cell(dataset, name) for dataset in f1.datasets), _change(f1, name)]
        for name in f1.methods
    ]
    return [Table(plan.name, plan.title, ["Variant", *f1.datasets, "Change"], rows, notes=plan.notes)]


@per_protocol
def appendix_e(runs: pd.DataFrame) -> Drawn:
    """A row for each dataset and variant. Only ICL has losses."""
    plan = plan_of(runs)
    icl = {
        plan.icl(): "ICL, original order",
        "shared norms": "ICL, original order, norms shared",
        plan.icl(permute="all"): "ICL, permuted",
    }
    runs = joined(runs, {"shared norms": derived(runs, plan.icl(), "shared_norms", dict)})
    scores = scores_of(runs, "f1", icl | {method: "" for method in plan.methods if method != "icl"})
    rows: list[list[Cell]] = []
    for dataset, name in product(scores.datasets, scores.methods):
        rows.append([plan.options["dataset_labels"].get(dataset, dataset), scores.label(name)])
        for metric, (_, form) in _METRICS.items():
            is_blank = "loss" in metric and name not in icl
            rows[-1].append("" if is_blank else scores.in_metric(metric).cell(dataset, name, form))
    columns = ["Rows", "Method", *(heading for heading, _ in _METRICS.values())]
    return [Table(plan.name, plan.title, columns, rows, notes=plan.notes)]


def leads_in_loss_gap(runs: pd.DataFrame, of: str, against: str, over: Over) -> Parts:
    losses = runs.reindex(columns=["anomalous_loss", "normal_loss"])
    return leads(runs.assign(gap=losses["anomalous_loss"] - losses["normal_loss"]), of, against, over, "gap")


def _change(scores: Scores, name: str, form: str = ".1f") -> Cell:
    if name == scores.methods[0]:
        return ""
    lead = scores.lead(name, scores.methods[0], over="splits")
    return Score(lead.mean if lead else None, form=f"+{form}")
