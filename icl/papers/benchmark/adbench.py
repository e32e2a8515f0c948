"""The leaderboard on ADBench, and what the protocol of recent papers does to it."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from icl import datasets
from icl.compare.export import outputs_of
from icl.compare.frame import runs_frame
from icl.compare.scores import Scores
from icl.compare.selection import select
from icl.compare.tables import leaderboard_table, number_cells
from icl.core.errors import InputError
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.significance import mean_ranks
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.render.labels import split_range
from icl.render.outputs import Cell, Output, Table

_PROTOCOLS = ("ours", "DTE")
_METHODS_IN_A_TABLE = 5


def leaderboards(experiment: Experiment, records: list[Record]) -> list[Output]:
    """All the datasets, then the cheapest, which more methods have run on, then those for evaluation only."""
    runs = runs_frame(experiment.select(records), failed=True)

    def standings(names: list[str]) -> Scores | None:
        try:
            return select(runs, experiment.options["metric"], names)
        except InputError:
            return None

    if not (overall := standings(experiment.datasets)):
        return []
    board, *others = outputs_of(overall, f"{experiment.name}_")
    caps = sorted(
        {datasets.entry(name).max_rows or 0 for name in overall.datasets if name in datasets.names()}
    )
    notes = [f"A dataset with more than {cap:,} rows is sampled down to that many." for cap in caps if cap]
    notes += experiment.options.get("notes", [])
    if waiting := [method_label(name) for name in experiment.methods if name not in overall.methods]:
        notes.append(f"Not run yet: {listed(waiting, 20)}.")
    subsets = {
        "cheapest": ("The cheapest datasets", experiment.datasets[: experiment.options["cheapest"]]),
        "held_out": (
            "The held-out datasets, which never chose a setting",
            datasets.suite("adbench_held_out"),
        ),
    }
    tables = [
        replace(leaderboard_table(f"{experiment.name}_{key}", part, title), detail=True)
        for key, (title, names) in subsets.items()
        if (part := standings(names)) and part.started().datasets != overall.started().datasets
    ]
    return [replace(board, name=experiment.name, notes=[*board.notes, *notes]), *tables, *others]


def protocols(experiment: Experiment, records: list[Record]) -> list[Output]:
    """AUC under our protocol and DTE's, by method and by dataset, with the share of copied test rows."""
    runs = runs_frame(experiment.select(records))
    runs["under"] = np.where(runs.protocol.str.contains("setting=dte"), "DTE", "ours")
    if runs.under.nunique() < 2:
        return []
    auc = {
        name: part.pivot_table("auc", "dataset", "method").reindex(experiment.datasets)
        for name, part in runs.groupby("under")
    }
    ours, theirs = (auc[name].reindex(columns=experiment.methods) for name in _PROTOCOLS)
    # Per split first, so that a method with more splits does not weigh more.
    by_split = runs.groupby(["under", "dataset", "seed"]).copied_share.first()
    copied = 100 * by_split.groupby(["dataset", "under"]).mean().unstack().reindex(experiment.datasets)
    rows = runs.groupby("dataset").record.first().map(lambda record: record.data["rows"])
    treatment = pd.cut(rows, [0, 999, 50_000, np.inf], labels=["resampled", "file order", "capped"])

    cells = _cell_tables(experiment.name, ours, theirs, copied)
    both = Scores.from_means(theirs - ours).complete().means
    if both.empty:
        return list(cells)
    ours, theirs = ours.loc[both.index, both.columns], theirs.loc[both.index, both.columns]
    gaps = [method_label(name) for name in experiment.methods if name not in both]
    splits = runs.groupby(["under", "dataset", "method"]).size()
    ours_splits, their_splits = (split_range(splits[name].tolist()) for name in _PROTOCOLS)
    notes = [
        f"A cell has {ours_splits} under our protocol and {their_splits} under DTE's.",
        f"Only methods with all {counted(len(both), 'dataset')} under both protocols count."
        + f" Left out: {listed(gaps, 20)}." * bool(gaps),
        "DTE's protocol draws 1,000 rows with replacement from a smaller dataset (resampled), draws 50,000 "
        "from a larger one (capped), and splits the others in file order. It also standardises every column.",
    ]
    return [
        _by_method(experiment.name, ours, theirs, treatment.reindex(both.index), notes),
        _by_dataset(f"{experiment.name}_by_dataset", ours, theirs, copied, treatment, notes),
        *cells,
    ]


def _by_method(
    name: str, ours: pd.DataFrame, theirs: pd.DataFrame, treatment: "pd.Series[str]", notes: list[str]
) -> Table:
    order = ours.columns[np.argsort(mean_ranks(ours), kind="stable")]
    columns: dict[str, list[Cell]] = {"Method": [method_label(method) for method in order]}
    for under, means in zip(_PROTOCOLS, (ours[order], theirs[order]), strict=True):
        ranks = pd.Series(mean_ranks(means))
        columns[f"AUC ({under})"] = number_cells(means.mean(), ".1f", best=means.mean().max())
        columns[f"Rank ({under})"] = number_cells(ranks, ".1f", best=ranks.min())
    for kind, changes in (theirs - ours)[order].groupby(treatment, observed=True):
        columns[f"Change ({len(changes)} {kind})"] = number_cells(changes.mean(), "+z.1f")
    legend = (
        "Rank is the mean rank. Change is the mean AUC under DTE's protocol less ours, by kind of dataset."
    )
    rows = list(zip(*columns.values(), strict=True))
    return Table(
        name, "The ranking under our protocol and DTE's", list(columns), rows, notes=[legend, *notes]
    )


def _by_dataset(
    name: str,
    ours: pd.DataFrame,
    theirs: pd.DataFrame,
    copied: pd.DataFrame,
    treatment: "pd.Series[str]",
    notes: list[str],
) -> Table:
    columns: dict[str, list[Cell]] = {"Dataset": list(ours.index), "Under DTE": list(treatment[ours.index])}
    columns |= _copied_columns(copied.loc[ours.index])
    for under, means in zip(_PROTOCOLS, (ours, theirs), strict=True):
        columns[f"Mean AUC ({under})"] = number_cells(means.mean(axis=1), ".1f")
    for under, means in zip(_PROTOCOLS, (ours, theirs), strict=True):
        leaders = (row.index[row == row.max()] for _, row in means.round(1).iterrows())
        columns[f"Best ({under})"] = [
            method_label(n[0]) if len(n) == 1 else f"{len(n)} tied" for n in leaders
        ]
    legend = "Copied is the percentage of test rows that have an exact copy among the training rows."
    rows = list(zip(*columns.values(), strict=True))
    title = "Each dataset under our protocol and DTE's"
    return Table(name, title, list(columns), rows, notes=[legend, *notes], detail=True)


def _cell_tables(name: str, ours: pd.DataFrame, theirs: pd.DataFrame, copied: pd.DataFrame) -> list[Table]:
    """Every method on every dataset under both protocols, a few methods to a table."""
    parts = np.array_split(ours.columns.to_numpy(), math.ceil(ours.shape[1] / _METHODS_IN_A_TABLE))
    tables = []
    for number, part in enumerate(parts, 1):
        columns: dict[str, list[Cell]] = {"Dataset": list(ours.index), **_copied_columns(copied)}
        for method in part:
            for under, means in zip(_PROTOCOLS, (ours, theirs), strict=True):
                columns[f"{method_label(method)} ({under})"] = number_cells(means[method], ".1f")
        title = f"AUC under both protocols, part {number} of {len(parts)}"
        rows, notes = list(zip(*columns.values(), strict=True)), ["Means over splits; – has no finished run."]
        tables.append(Table(f"{name}_auc_{number}", title, list(columns), rows, notes=notes, detail=True))
    return tables


def _copied_columns(copied: pd.DataFrame) -> dict[str, list[Cell]]:
    return {f"Copied % ({under})": number_cells(copied[under], ".1f") for under in _PROTOCOLS}
