"""Which method finds which of ADBench's four types of anomaly, and where ICL leads."""

import pandas as pd

from icl.compare.scores import Scores, variant_label
from icl.compare.tables import ranked_cells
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
    cells = means.rename(index=variant_label).rename_axis("Method").apply(ranked_cells)
    tables: Drawn = [Table.of(plan.name, plan.title, cells, footer=footer, notes=notes)]

    leads = {kind: _leads(found) for kind, found in scores.items()}
    if len(cells := pd.DataFrame(leads).rename_axis("Over")):
        title = "ICL's lead in AUC, by type of anomaly"
        tables.append(Table.of(f"{plan.name}_leads", title, cells, notes=[_TEST]))
    return tables


def _leads(scores: Scores) -> dict[str, str]:
    leads = scores.leads("icl") if "icl" in scores.methods else {}
    return {
        scores.label(m): f"{lead.mean:+.1f}, {lead.reading} ({lead.datasets})" for m, lead in leads.items()
    }
