"""Table 5: the datasets as they were used, beside the paper's description."""

import pandas as pd

from icl import datasets
from icl.papers import printed
from icl.papers.frames import Drawn, per_protocol, plan_of
from icl.render.outputs import Cell, Score, Table


@per_protocol
def table5(runs: pd.DataFrame) -> Drawn:
    """Sizes as the records state them, and the share of test rows that have a copy in training."""
    plan, splits = plan_of(runs), runs.drop_duplicates(["dataset", "seed"]).sort_values("seed")
    entries = {name: datasets.entry(name) for name in datasets.suite("paper")}
    rows: list[list[Cell]] = []
    notes = [
        "The paper's counts are shown only where ours differ or are missing.",
        "Copied: the percentage of test rows that have an identical row in training.",
    ]
    for name in printed.in_paper_order(plan.datasets):
        entry, own = entries.get(name), splits[splits["dataset"] == name]
        theirs = entry.paper_shape._asdict() if entry and entry.paper_shape else {}
        ours = own["record"].iloc[0].data if len(own) else {}
        counts = [
            Score(
                ours.get(key),
                paper=None if ours.get(key) == theirs.get(key) else theirs.get(key),
                form=",.0f",
            )
            for key in ("rows", "features", "anomalies")
        ]
        rate = Score(100 * ours["anomalies"] / ours["rows"] if "anomalies" in ours else None, form=".2f")
        rows.append([name, *counts, rate, Score.of(100 * own["copied_share"].dropna())])
        if entry and entry.note:
            notes.append(f"{name}: {entry.note}")
    columns = ["Dataset", "Rows", "Features", "Anomalies", "Anomalies, %", "Copied, %"]
    return [Table(plan.name, plan.title, columns, rows, notes=notes)]
