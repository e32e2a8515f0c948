"""A comparison as a table of datasets by methods, with means and mean ranks beneath."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from icl.core.wording import counted
from icl.evaluation.significance import mean_ranks
from icl.papers.comparison import Comparison
from icl.render.outputs import Cell, Score, Table


def leaderboard_table(
    name: str, title: str, comparison: Comparison, notes: Sequence[str] = (), ranked: Comparison | None = None
) -> Table:
    """Every cell of `comparison`. The ranks are among the variants of `ranked`, by default all."""
    rows: list[list[Cell]] = [
        [dataset, *mark_best(scores)]
        for dataset, scores in zip(comparison.datasets, comparison.scores, strict=True)
    ]
    footer = [_mean_row(comparison, block) for block in _blocks(comparison)]
    legend = "Mean of N: over the same N datasets in every column that shows one."
    pool = (ranked or comparison).started().largest_block()
    if pool.datasets and len(pool.variants) > 1:
        footer.append(rank_row(comparison, pool))
        legend += (
            f" Rank of M: mean rank among M methods on {counted(len(pool.datasets), 'dataset')}; 1 is best."
        )
    notes = [legend, *notes] if footer else notes
    return Table(name, title, ["Dataset", *comparison.labels], rows, footer, notes, clean=True)


def mark_best(scores: Sequence[Score], sign: int = 1) -> list[Score]:
    """Mark the highest of two or more means as they are printed, or the lowest for a `sign` of -1."""
    printed = [None if s.mean is None else sign * float(f"{s.mean:{s.form}}") for s in scores]
    present = [value for value in printed if value is not None]
    if len(present) < 2:
        return list(scores)
    return [replace(score, best=value == max(present)) for score, value in zip(scores, printed, strict=True)]


def rank_row(comparison: Comparison, pool: Comparison, with_paper: bool = False) -> list[Cell]:
    """The mean ranks within `pool`, which has no gap, under the columns of `comparison`."""
    ours = mean_ranks(pool.means).tolist()
    theirs = mean_ranks(pool.paper_means).tolist() if with_paper else [None] * len(ours)
    scores = [Score(rank, paper=paper) for rank, paper in zip(ours, theirs, strict=True)]
    return _under(comparison, f"Rank of {len(ours)}", pool, mark_best(scores, sign=-1))


def mean_row(rows: Sequence[Sequence[Cell]]) -> list[Cell]:
    """A footer of column means for rows that start with a dataset's name.

    Only rows without a gap count, so every mean, the paper's too, covers the same datasets.
    """
    complete = [row for row in rows if all(cell.mean is not None for cell in row if isinstance(cell, Score))]
    means: list[Cell] = []
    for index in range(1, len(rows[0]) if rows else 0):
        scores = [cell for row in complete if isinstance(cell := row[index], Score)]
        ours = [score.mean for score in scores if score.mean is not None]
        theirs = [score.paper for score in scores if score.paper is not None]
        paper = fmean(theirs) if scores and len(theirs) == len(scores) else None
        means.append(Score(fmean(ours), paper=paper, form=scores[0].form) if scores else "")
    return [f"Mean of {len(complete)}", *means]


def _blocks(comparison: Comparison) -> list[Comparison]:
    """The parts without gaps that get a row of means: all columns first, then more datasets for fewer."""
    started = comparison.started()
    if not started.variants:
        return []
    fullest = started.among([started.variants[np.isfinite(started.means).sum(axis=0).argmax()]])
    choices = (started.complete(), started.largest_block(), fullest.complete())
    return [started.covering(names) for names in dict.fromkeys(tuple(c.datasets) for c in choices) if names]


def _mean_row(comparison: Comparison, block: Comparison) -> list[Cell]:
    label, *means = mean_row([["", *scores] for scores in block.scores])
    return _under(comparison, str(label), block, mark_best([m for m in means if isinstance(m, Score)]))


def _under(comparison: Comparison, label: str, block: Comparison, scores: Sequence[Score]) -> list[Cell]:
    """A footer row, with each score of `block` in its variant's column."""
    by_variant = dict(zip(block.variants, scores, strict=True))
    return [label, *(by_variant.get(variant, "") for variant in comparison.variants)]
