"""The leaderboard and the scores by dataset, as tables for a paper."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from icl.compare.standings import Labeller, Standings
from icl.render.labels import METRICS, p_text
from icl.render.outputs import FAILED, SUBSAMPLED, Cell, Score, Table

# More columns of mean±SD than this cannot be read across a page.
_METHODS_IN_A_TABLE = 10


def leaderboard_table(name: str, standings: Standings, label: Labeller, title: str = "Leaderboard") -> Table:
    """A row for each method, with notes on the statistics and on every gap."""
    board = standings.leaderboard
    # A lead on a few datasets says little, so such methods stand apart and are never in bold.
    is_main = board.coverage >= 0.5
    columns: dict[str, list[Cell]] = {
        "Method": [label(method) for method in board.index],
        "Elo": number_cells(board.elo, ".0f", best=board.elo[is_main].max()),
        "95% interval": [
            f"{low:.0f} to {high:.0f}" if low < high else None
            for low, high in zip(board.elo_low, board.elo_high, strict=True)
        ],
        METRICS[standings.metric]: number_cells(board["mean"], ".1f", best=board["mean"].max()),
        "Mean rank": number_cells(board.mean_rank, ".1f", best=board.mean_rank.min()),
        "Wins (%)": number_cells(100 * board.win_rate, ".0f", best=100 * board.win_rate[is_main].max()),
        "p": [None if math.isnan(p) else p_text(p) for p in board.p_holm],
        "Time (s)": [None if math.isnan(seconds) else _rounded(seconds) for seconds in board.seconds],
        "Datasets": board.datasets.tolist(),
        "Splits": [
            f"{fewest}–{most}" if fewest < most else str(most)
            for fewest, most in zip(board.min_splits, board.max_splits, strict=True)
        ],
    }
    notes = [*standings.method_notes(label), *standings.source_notes(label), *standings.gap_notes(label)]
    rows = list(zip(*columns.values(), strict=True))
    main, apart = list(compress(rows, is_main)), list(compress(rows, ~is_main))
    if apart:
        notes.append("The methods with fewer than half of the datasets are listed last.")
    return Table(name, f"{title}: {standings.title}", list(columns), main, apart, notes)


def dataset_tables(name: str, standings: Standings, label: Labeller) -> list[Table]:
    """Every method's score on every dataset, in as many tables as it takes to fit the width of a page."""
    methods, runs = standings.leaderboard.index, standings.runs
    thinned = runs[runs.subsampled_rows.notna()]
    marked = {
        SUBSAMPLED: set(zip(thinned.dataset, thinned.method, strict=True)),
        FAILED: {(run.dataset, run.method) for run in standings.failed},
    }
    best = standings.means.round(1).max(axis=1)

    def cell(dataset: str, method: str) -> Score:
        values = standings.scores[standings.datasets.index(dataset), :, standings.methods.index(method)]
        score = Score.of(values[np.isfinite(values)])
        mark = "".join(sign for sign, cells in marked.items() if (dataset, method) in cells)
        is_best = round(standings.means[method][dataset], 1) == best[dataset]
        return replace(score, mark=mark, best=bool(is_best))

    parts = np.array_split(methods.to_numpy(), math.ceil(len(methods) / _METHODS_IN_A_TABLE))
    means = standings.leaderboard["mean"]
    return [
        Table(
            name if number == 1 else f"{name}_{number}",
            f"By dataset: {standings.title}" + f", part {number} of {len(parts)}" * (len(parts) > 1),
            ["Dataset", *map(label, part)],
            [[dataset, *(cell(dataset, method) for method in part)] for dataset in standings.datasets],
            [[f"Mean of {len(standings.complete)}", *number_cells(means[part], ".1f", best=means.max())]],
            clean=True,
            detail=True,
        )
        for number, part in enumerate(parts, 1)
    ]


def number_cells(values: "pd.Series[float]", form: str, best: float = math.nan) -> list[Cell]:
    """Numbers in the format `form`, in bold where they print as `best` does. NaN is a gap."""
    return [
        None if math.isnan(value) else Score(value, form=form, best=f"{value:{form}}" == f"{best:{form}}")
        for value in values
    ]


def _rounded(seconds: float) -> Score:
    """Two significant digits, without an exponent."""
    return Score(seconds, form=f".{max(0, 1 - math.floor(math.log10(max(seconds, 1e-3))))}f")
