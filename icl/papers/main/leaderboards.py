"""Tables 2, 3 and 6, and any table like them."""

from dataclasses import replace

from icl.core.errors import unknown_name
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.leaderboard import leaderboard_table, rank_row
from icl.papers.main.agreement import differences_table
from icl.papers.study import Study, per_protocol
from icl.render.labels import METRICS
from icl.render.outputs import Cell, Output, Table


@per_protocol
def leaderboard(study: Study) -> list[Output]:
    """An experiment's methods on its datasets, and their differences from the paper where it has them.

    Name it as an experiment's `draw`. The file's `metric` is `f1` (the default), `auc`, `average_precision`
    or one that a measure adds.

    Parameters
    ----------
    experiment : Experiment
    records : list of Record
    """
    metric = study.experiment.options.get("metric", "f1")
    comparison = study.comparison(metric)
    known = [*METRICS, *study.results.full_frame.select_dtypes(float).columns]
    if metric not in known and not any(block.measures for block in study.experiment.blocks):
        raise unknown_name(f"metric of the experiment {study.name}", metric, set(known))
    label = METRICS.get(metric, metric)
    notes = [] if label in study.title else [f"The metric is {label}."]
    table = leaderboard_table(study.name, study.title, comparison, notes)
    if pool := _papers_pool(study, comparison):
        last = rank_row(comparison, pool, with_paper=True)
        footer = [*(row for row in table.footer if row[0] != last[0]), last]
        table = replace(
            table, footer=footer, notes=[*table.notes, "The last rank is among the paper's methods."]
        )
    return [
        table,
        *differences_table(f"{study.name}-differences", table, comparison),
        *_splits(table, comparison),
    ]


def _papers_pool(study: Study, comparison: Comparison) -> Comparison | None:
    """The methods to rank as the paper does: its twelve if they have all run, else those in this table."""
    shared = comparison.started().largest_block()
    shown = [variant for variant in shared.variants if variant.in_paper]
    if len(shown) < 2 or not shared.datasets or not set(shared.datasets) <= set(papers.DATASETS):
        return None
    twelve = shared.among(map(study.variant, papers.METHODS))
    if comparison.metric == "f1" and twelve.complete().datasets == shared.datasets:
        return twelve
    return shared.among(shown)


def _splits(table: Table, comparison: Comparison) -> list[Table]:
    """Each cell's number of splits, if the one row for them in `table` gives only a range."""
    counts = [[score.splits or None for score in row] for row in comparison.scores]
    if all(len(set(column) - {None}) < 2 for column in zip(*counts, strict=True)):
        return []
    rows: list[list[Cell]] = [[name, *row] for name, row in zip(comparison.datasets, counts, strict=True)]
    return [
        Table(f"{table.name}-splits", "The number of splits in each cell", table.columns, rows, detail=True)
    ]
