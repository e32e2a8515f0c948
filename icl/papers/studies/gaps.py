"""Where our F1 is far from the paper's: whether another setting, or the authors' network, closes the gap."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from icl.compare.leads import FEWEST_SPLITS
from icl.compare.scores import Scores, variant_label
from icl.papers import printed
from icl.papers.evidence import lead_text
from icl.papers.frames import Drawn, joined, per_protocol, plan_of, scores_of
from icl.render.outputs import Cell, Table

_AUTHORS = "The authors' network"
_COLUMNS = ["F1", "Change in F1", "AUC", "Change in AUC"]
_INTERVAL = f"on the same splits, with Student's 95% interval if there are {FEWEST_SPLITS}"
_NOTES = (
    f"A change is from the default {_INTERVAL}.",
    f"{printed.QUOTED} The paper quotes this value from another protocol.",
)
_WINE_NOTE = (
    "The authors' network and loss were run separately, with all repeats permuted, on our splits. "
    f"A change is from that network {_INTERVAL}."
)


@per_protocol
def gaps(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    theirs = pd.DataFrame(plan.options["authors_network"]).reset_index(names="seed").assign(dataset="wine")
    scores = scores_of(joined(runs, {_AUTHORS: theirs}), "f1", [*plan.methods, *plan.variants, _AUTHORS])
    rows: list[list[Cell]] = []
    on_wine: list[list[Cell]] = [[_AUTHORS, *_cells(scores, "wine", _AUTHORS, _AUTHORS)]]
    for dataset, name in product(plan.datasets, plan.variants):
        if dataset in plan.variants[name] and scores.splits.loc[dataset, name]:
            method, _, settings = name.partition(" ")
            settings = settings or "default"
            rows.append([dataset, variant_label(method), settings, *_cells(scores, dataset, name, method)])
            if (dataset, method) == ("wine", "icl") and not plan.protocol:
                on_wine.append([f"Ours, {settings}", *_cells(scores, dataset, name, _AUTHORS)])
    table = Table(plan.name, plan.title, ["Dataset", "Method", "Setting", *_COLUMNS], rows, notes=_NOTES)
    title = "ICL on wine, beside the authors' network"
    wine = Table(f"{plan.name}-wine", title, ["Network", *_COLUMNS], on_wine, notes=[_WINE_NOTE])
    return [table, wine] if on_wine[1:] else [table]


def _cells(scores: Scores, dataset: str, name: str, base: str) -> Iterator[Cell]:
    """A variant's F1 and AUC on one dataset, each with its change from `base`."""
    for each in map(scores.select([dataset]).in_metric, ("f1", "auc")):
        yield each.cell(dataset, name)
        yield "" if name == base else lead_text(each.lead(name, base, over="splits"))
