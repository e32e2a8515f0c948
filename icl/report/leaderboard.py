"""A comparison as a table of datasets by methods, with means and mean ranks beneath."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icl.core.wording import counted
from icl.evaluation.significance import mean_ranks
from icl.report import published
from icl.report.comparison import Comparison, Contender
from icl.report.render.outputs import Cell, Score, Table

MISPRINT = "?"


def leaderboard_table(
    name: str, title: str, comparison: Comparison, notes: Sequence[str] = (), beside_paper: bool = True
) -> Table:
    """Every cell of `comparison`, with the paper's values beside ours where it has them."""
    rows: list[list[Cell]] = []
    for dataset, scores in zip(comparison.datasets, comparison.scores, strict=True):
        cells = [
            _annotated(score, contender, (dataset, contender.method, comparison.metric))
            if beside_paper
            else score.without_paper()
            for score, contender in zip(scores, comparison.contenders, strict=True)
        ]
        rows.append([dataset, *mark_best(cells)])

    footer = [_mean_row(comparison, block, beside_paper) for block in _blocks(comparison)]
    explained = ["Mean of N: over the same N datasets in every column that shows one."] * bool(footer)
    ranked = comparison.started().largest_block()
    if ranked.datasets and len(ranked.contenders) > 1:
        footer.append(rank_row(comparison, ranked))
        explained[0] += (
            f" Rank of M: mean rank among M methods on {counted(len(ranked.datasets), 'dataset')}; 1 is best."
        )
    explained += notes
    if any(isinstance(cell, Score) and cell.paper_mark == MISPRINT for row in rows for cell in row):
        explained.append(f"{MISPRINT} The paper's value is evidently a misprint.")
    return Table(name, title, ["Dataset", *comparison.labels], rows, footer, explained)


def mark_best(scores: Sequence[Score], sign: int = 1) -> list[Score]:
    """Mark the highest of two or more means as they are printed, or the lowest for a `sign` of -1."""
    printed = [None if s.mean is None else sign * float(f"{s.mean:{s.form}}") for s in scores]
    present = [value for value in printed if value is not None]
    if len(present) < 2:
        return list(scores)
    return [replace(score, best=value == max(present)) for score, value in zip(scores, printed, strict=True)]


def rank_row(comparison: Comparison, pool: Comparison, beside_paper: bool = False) -> list[Cell]:
    """The mean ranks within `pool`, which has no gap, under the columns of `comparison`."""
    ours = mean_ranks(pool.means)
    theirs = mean_ranks(pool.paper_means) if beside_paper else [None] * len(ours)
    scores = [
        Score(float(rank), paper=None if paper is None else float(paper))
        for rank, paper in zip(ours, theirs, strict=True)
    ]
    return _under(comparison, f"Rank of {len(ours)}", pool, mark_best(scores, sign=-1))


def _annotated(score: Score, contender: Contender, cell: tuple[str, str, str]) -> Score:
    if contender.in_paper and cell == published.MISPRINT:
        return replace(score, paper_mark=MISPRINT)
    return (
        replace(score, paper_mark="N/A")
        if contender.in_paper and published.is_not_available(*cell)
        else score
    )


def _blocks(comparison: Comparison) -> list[Comparison]:
    """The parts without gaps that get a row of means: all columns first, then more datasets for fewer."""
    started = comparison.started()
    if not started.contenders:
        return []
    present = ~np.isnan(started.means)
    fullest = started.among([started.contenders[present.sum(axis=0).argmax()]]).complete()
    blocks = {}
    for datasets in (started.complete().datasets, started.largest_block().datasets, fullest.datasets):
        covers = [column.all() for column in present[np.isin(started.datasets, datasets)].T]
        contenders = [contender for contender, full in zip(started.contenders, covers, strict=True) if full]
        if datasets:
            blocks[tuple(datasets)] = Comparison(contenders, datasets, comparison.metric)
    return list(blocks.values())


def _mean_row(comparison: Comparison, block: Comparison, beside_paper: bool) -> list[Cell]:
    scores = [
        Score(float(ours), paper=float(paper) if beside_paper and not np.isnan(paper) else None)
        for ours, paper in zip(block.means.mean(axis=0), block.paper_means.mean(axis=0), strict=True)
    ]
    return _under(comparison, f"Mean of {len(block.datasets)}", block, mark_best(scores))


def _under(comparison: Comparison, label: str, block: Comparison, scores: Sequence[Score]) -> list[Cell]:
    by_label = dict(zip(block.labels, scores, strict=True))
    return [label, *(by_label.get(column) for column in comparison.labels)]
