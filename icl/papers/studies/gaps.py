"""Where our F1 is far from the paper's: whether another setting, or the authors' network, closes the gap."""

import pandas as pd

from icl.compare.leads import FEWEST_SPLITS, estimate
from icl.compare.scores import Scores, variant_label
from icl.papers import printed
from icl.papers.evidence import lead_text
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of
from icl.render.outputs import Cell, Score, Table

_COLUMNS = ["F1", "Change in F1", "AUC", "Change in AUC"]
_INTERVAL = f"on the same splits, with Student's 95% interval if there are {FEWEST_SPLITS}"


@per_protocol
def gaps(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    both = [scores_of(runs, metric, [*plan.methods, *plan.variants()]) for metric in ("f1", "auc")]
    rows: list[list[Cell]] = []
    for dataset in plan.datasets:
        for name, datasets in plan.variants().items():
            method, _, settings = name.partition(" ")
            if dataset in datasets and both[0].splits.loc[dataset, name]:
                rows.append([dataset, variant_label(method), settings or "default"])
                for scores in both:
                    lead = scores.select([dataset]).lead(name, method, over="splits") if settings else None
                    rows[-1] += [scores.cell(dataset, name), lead_text(lead) if settings else ""]
    notes = [
        f"A change is from the default {_INTERVAL}.",
        f"{printed.QUOTED} The paper quotes this value from another protocol.",
    ]
    table = Table(plan.name, plan.title, ["Dataset", "Method", "Setting", *_COLUMNS], rows, notes=notes)
    return [table, *([] if plan.protocol else _beside_authors_network(runs, both))]


def _beside_authors_network(runs: pd.DataFrame, both: list[Scores]) -> list[Table]:
    """Pairs our runs on wine, split by split, with those of the authors' network."""
    plan = plan_of(runs)
    theirs = plan.options["authors_network"]
    rows: list[list[Cell]] = [
        ["The authors' network", Score.of(theirs["f1"]), "", Score.of(theirs["auc"]), ""]
    ]
    for name, datasets in plan.variants().items():
        method, _, settings = name.partition(" ")
        if "wine" in datasets and method == "icl" and both[0].splits.loc["wine", name]:
            rows.append([f"Ours, {settings or 'default'}"])
            for scores in both:
                paired = scores.of_method(name).loc[["wine"]] - pd.Series(theirs[scores.metric])
                rows[-1] += [scores.cell("wine", name), lead_text(estimate(paired, over="splits"))]
    note = (
        "The authors' network and loss were run separately, with all repeats permuted, on our splits. "
        f"A change is from that network {_INTERVAL}."
    )
    name, title = f"{plan.name}-wine", "ICL on wine, beside the authors' network"
    return [Table(name, title, ["Network", *_COLUMNS], rows, notes=[note])] if rows[1:] else []
