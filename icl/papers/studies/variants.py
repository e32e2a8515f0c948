"""Tables 4, 7 and 8, Appendices F and H, and the authors' code: one setting of ICL changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from icl.compare.leads import Over
from icl.compare.scores import Scores
from icl.compare.tables import mean_row
from icl.papers.evidence import Parts, leads
from icl.papers.frames import Drawn, per_protocol, plan_of, planned_by, scores_of
from icl.render.outputs import Cell, Score, Table

#: Where the authors' code departs from our defaults, by setting: its value, its label, and what is known.
_DEPARTURES = {
    "permute": (
        "all",
        "All permuted",
        "The paper keeps the first repeat's columns in their order, and so does our default. The authors' "
        "code permutes them too. Both columns share every other repeat of a split.",
    ),
    "batch_size": (
        1000,
        "Batch of 1,000",
        "The paper states no batch size. Three public copies of the authors' code have 3,000, our default, "
        "and one has 1,000. It can matter only with over 1,000 training rows.",
    ),
}


@per_protocol
def variants(runs: pd.DataFrame) -> Drawn:
    """A row for each dataset. The file's `columns` label the variants, the default first."""
    return [variant_table(runs, plan_of(runs).options["columns"])]


@per_protocol
def table4(runs: pd.DataFrame) -> Drawn:
    """A row for each variant, as in the paper."""
    plan = plan_of(runs)
    f1 = scores_of(runs, "f1", plan.options["rows"])
    rows: list[list[Cell]] = [
        [f1.label(name), *(f1.cell(dataset, name) for dataset in f1.datasets), _change(f1, name)]
        for name in f1.methods
    ]
    columns = ["Variant", *f1.datasets, "Change"]
    return [Table(plan.name, plan.title, columns, rows, notes=plan.options["notes"])]


@per_protocol
def table8(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    names = plan.options["columns"]
    normal, anomalous = (scores_of(runs, metric, names) for metric in ("normal_loss", "anomalous_loss"))
    kinds = {"Normal": (normal, ".3f"), "Anomalous": (anomalous, ".2f")}
    rows: list[list[Cell]] = [
        [dataset, *(losses.cell(dataset, name, form) for losses, form in kinds.values() for name in names)]
        for dataset in normal.means.iloc[:, 1:].dropna(how="all").index
    ]
    note = (
        "Over the test rows of each class, all windows and all repeats, for the datasets that have a "
        "run with another depth. The paper's means over its 30 datasets: normal rows 0.016 by default "
        "and 0.014 with 3 layers; anomalous rows 1.54 and 0.96."
    )
    columns = ["Dataset", *(f"{kind}: {label}" for kind in kinds for label in names.values())]
    title = "Appendix H: mean loss of a window by number of hidden layers"
    losses = Table(f"{plan.name}-losses", title, columns, rows, [mean_row(rows)] if rows else [], [note])
    return [variant_table(runs, names), losses]


@per_protocol
def authors_code(runs: pd.DataFrame) -> Drawn:
    """Do the points on which the authors' code departs from our defaults explain a gap to Table 2?"""
    plan, outputs = plan_of(runs), Drawn()
    for setting, (value, label, note) in _DEPARTURES.items():
        if blocks := [block for block in plan.blocks if setting in block.settings]:
            title = f"ICL with {setting}={value}, as in the authors' code"
            part = replace(
                plan, name=f"{plan.name}-{setting}", title=title, blocks=blocks, options={"notes": [note]}
            )
            outputs.append(
                variant_table(planned_by(runs, part), {"icl": "Default", f"icl {setting}={value}": label})
            )
    return outputs


def leads_in_loss_gap(runs: pd.DataFrame, of: str, against: str, over: Over) -> Parts:
    losses = runs.reindex(columns=["anomalous_loss", "normal_loss"])
    return leads(runs.assign(gap=losses["anomalous_loss"] - losses["normal_loss"]), of, against, over, "gap")


def variant_table(
    runs: pd.DataFrame, labels: Mapping[str, str], printed_as: Mapping[str, str] | None = None
) -> Table:
    """A row a dataset and a column a metric and variant. The first variant is the one compared against."""
    plan = plan_of(runs)
    both = [scores_of(runs, metric, labels, printed_as=printed_as) for metric in ("f1", "auc")]
    pairs = [(scores, name) for scores in both for name in labels]
    rows: list[list[Cell]] = [
        [dataset, *(scores.cell(dataset, name) for scores, name in pairs)] for dataset in both[0].datasets
    ]
    complete = list((both[0].means + both[1].means).dropna().index)
    footer: list[Sequence[Cell]] = []
    if complete:
        footer = [
            mean_row(rows),
            ["Change, same splits", *(_change(s.select(complete), n) for s, n in pairs)],
        ]
    columns = ["Dataset", *(f"{scores.metric_label}: {labels[name]}" for scores, name in pairs)]
    return Table(plan.name, plan.title, columns, rows, footer, plan.options["notes"])


def _change(scores: Scores, name: str) -> Cell:
    if name == scores.methods[0]:
        return ""
    lead = scores.lead(name, scores.methods[0], over="splits")
    return Score(lead.mean if lead else None, form="+.1f")
