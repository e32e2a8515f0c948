"""Tables 2, 3 and 6, Appendix C, and any table like them."""

from dataclasses import replace

import pandas as pd

from icl.compare.scores import Scores
from icl.compare.tables import dataset_table, summary_rows
from icl.core.errors import unknown_name
from icl.papers import printed
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of
from icl.papers.main.agreement import differences_table
from icl.render.labels import METRICS
from icl.render.outputs import Table


@per_protocol
def leaderboard(runs: pd.DataFrame) -> Drawn:
    """An experiment's methods on its datasets, and their differences from the paper where it has them.

    Name it as an experiment's `draw`. The file's `metric` is `f1` (the default), `auc`, `average_precision`
    or one that a measure adds, and its `notes` go under the table.

    Parameters
    ----------
    runs : DataFrame
    """
    plan = plan_of(runs)
    metric, known = plan.options.get("metric", "f1"), {*METRICS, *runs.select_dtypes(float).columns}
    if metric not in known and not any(block.measures for block in plan.blocks):
        raise unknown_name(f"metric of the experiment {plan.name}", metric, known)
    scores = scores_of(runs, metric)
    notes = [] if scores.metric_label in plan.title else [f"The metric is {scores.metric_label}."]
    table = dataset_table(plan.name, plan.title, scores, [*notes, *plan.notes])
    if metric == "f1" and not plan.protocol:
        table = _with_papers_ranks(table, scores, scores_of(runs, metric, printed.METHODS, scores.datasets))
    return [table, *differences_table(f"{plan.name}-differences", table, scores)]


def _with_papers_ranks(table: Table, shown: Scores, twelve: Scores) -> Table:
    """Tables 2 and 3 rank the paper's twelve methods together, though each shows only some."""
    block = twelve.complete(keep=twelve.methods)
    names = [name for name in block.datasets if name in printed.DATASETS]
    if not names or len(block.methods) < len(printed.METHODS) or len({*shown.methods} & {*block.methods}) < 2:
        return table
    _, ranks = summary_rows(shown, block.select(names))
    note = f"The last rank is among the paper's twelve methods, on the {len(names)} datasets that all have."
    return replace(table, footer=[*table.footer, ranks], notes=[*table.notes, note])
