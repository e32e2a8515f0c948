"""Table 5: the datasets as they were used, beside the paper's description."""

from dataclasses import replace

import pandas as pd

from icl import datasets
from icl.compare.tables import data_table
from icl.papers.frames import Drawn, per_protocol, plan_of


@per_protocol
def table5(runs: pd.DataFrame) -> Drawn:
    plan, paper = plan_of(runs), datasets.suite("paper")
    shapes: dict[str, dict[str, int]] = {name: {} for name in plan.ordered_datasets}
    notes = []
    for entry in (datasets.entry(name) for name in shapes if name in paper):
        shapes[entry.name] = entry.paper_shape._asdict() if entry.paper_shape else {}
        notes += [f"{entry.name}: {entry.note}"] if entry.note else []
    table = data_table(plan.name, plan.title, runs, shapes)
    legend = "The paper's counts are shown only where ours differ or are missing."
    return [replace(table, notes=[legend, *table.notes, *notes])]
