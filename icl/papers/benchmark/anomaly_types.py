"""Which method finds which of ADBench's four types of anomaly, and where ICL leads."""

from dataclasses import replace

import pandas as pd

from icl.compare.leads import Estimate
from icl.compare.scores import variant_label
from icl.compare.tables import means_table
from icl.evaluation.anomaly_types import ANOMALY_TYPES
from icl.papers.frames import Drawn, plan_of, scores_of, under_protocol
from icl.render.outputs import Cell, Table

_DESIGN = (
    "Local, cluster and global anomalies and their normal rows come from a Gaussian mixture fitted to each "
    "dataset, which favours GMM. Dependency anomalies are real normal rows with each column shuffled, where "
    "ADBench samples a copula. Methods train on normal rows only."
)
_TEST = (
    "The mean difference on the splits that both have run. Ahead or behind: by Wilcoxon's two-sided test "
    "over datasets, at 5% with Holm's correction within a type. Parentheses count the datasets."
)


def draw(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    parts = {kind: under_protocol(runs, {"anomaly_type": kind}) for kind in ANOMALY_TYPES}
    scores = {kind.title(): scores_of(part, "auc") for kind, part in parts.items() if len(part)}
    if not scores:
        return []
    complete = {kind: found.complete() for kind, found in scores.items()}
    means = pd.DataFrame({kind: found.means.mean() for kind, found in complete.items()})
    means = means.loc[means.mean(axis=1).sort_values(ascending=False, kind="stable").index]
    footer: list[list[Cell]] = [["Datasets", *(len(found.datasets) for found in complete.values())]]
    splits = "; ".join(dict.fromkeys(found.split_counts for found in complete.values()))
    notes = [f"Mean AUC over datasets, with {splits} each. A method with gaps has no mean.", _DESIGN]
    tables: Drawn = [
        replace(means_table(plan.name, plan.title, means.rename(index=variant_label), notes), footer=footer)
    ]

    leads = [found.leads("icl") if "icl" in found.methods else {} for found in scores.values()]
    if rivals := dict.fromkeys(rival for by_rival in leads for rival in by_rival):
        rows = [
            (variant_label(rival), *(_lead(by_rival.get(rival)) for by_rival in leads)) for rival in rivals
        ]
        title = "ICL's lead in AUC, by type of anomaly"
        tables.append(Table(f"{plan.name}_leads", title, ["Over", *scores], rows, notes=[_TEST]))
    return tables


def _lead(lead: Estimate | None) -> str | None:
    return f"{lead.mean:+.1f}, {lead.reading} ({lead.datasets})" if lead else None
