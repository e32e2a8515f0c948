"""The leaderboard on ADBench, and what the protocol of recent papers does to it."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from icl import datasets
from icl.compare.export import outputs_of
from icl.compare.reported import reported_frame
from icl.compare.scores import Scores
from icl.compare.selection import select
from icl.compare.tables import leaderboard_table, leads_table, number_cells
from icl.core.errors import InputError
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.significance import mean_ranks
from icl.papers.evidence import MIN_DATASETS, Evidence
from icl.papers.frames import Drawn, by_protocol, plan_of, scores_of, with_failed
from icl.render.labels import METRICS, file_stem, split_range
from icl.render.outputs import Cell, Score, Table

_PROTOCOLS = ("ours", "DTE")
_METHODS_IN_A_TABLE = 5


def leaderboards(runs: pd.DataFrame) -> Drawn:
    """All the datasets, then the cheapest, which more methods have run on, then those for evaluation only."""
    plan, outputs = plan_of(runs), Drawn()
    for number, part in enumerate(by_protocol(runs)):
        switches = "_".join(map(str, plan_of(part).protocol.values())) or "paper"
        outputs += _leaderboards(f"{plan.name}_{file_stem(switches)}" if number else plan.name, part)
    return outputs


def _leaderboards(stem: str, runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)

    def standings(names: list[str]) -> Scores | None:
        try:
            return select(with_failed(runs), plan.options["metric"], names)
        except InputError:
            return None

    if not (overall := standings(plan.datasets)):
        return []
    board, *others = outputs_of(overall, f"{stem}_")
    caps = sorted(
        {datasets.entry(name).max_rows or 0 for name in overall.datasets if name in datasets.names()}
    )
    notes = [f"A dataset with more than {cap:,} rows is sampled down to that many." for cap in caps if cap]
    notes += plan.options.get("notes", [])
    if waiting := [method_label(name) for name in plan.methods if name not in overall.methods]:
        notes.append(f"Not run yet: {listed(waiting, 20)}.")
    subsets = {
        "cheapest": ("The cheapest datasets", plan.datasets[: plan.options["cheapest"]]),
        "held_out": (
            "The held-out datasets, which never chose a setting",
            datasets.suite("adbench_held_out"),
        ),
    }
    tables = [
        replace(leaderboard_table(f"{stem}_{key}", part, title), detail=True)
        for key, (title, names) in subsets.items()
        if (part := standings(names)) and part.started().datasets != overall.started().datasets
    ]
    if "icl" in overall.methods:
        tables += [replace(table, detail=True) for table in leads_table(f"{stem}_icl", overall, "icl")]
    return [replace(board, name=stem, notes=[*board.notes, *notes]), *tables, *others]


def rivals_ahead(runs: pd.DataFrame) -> Evidence | None:
    """How many of the leaderboard's methods have a significantly higher AUC than ICL."""
    planned = plan_of(runs).runs()
    scores = scores_of(runs.loc[[record.run in planned for record in runs["record"]]], "auc")
    leads = {rival: lead for rival, lead in scores.leads("icl").items() if lead.datasets >= MIN_DATASETS}
    if not leads:
        return None
    ahead = [scores.label(rival) for rival, lead in leads.items() if lead.reading == "behind"]
    beaten, names = (
        sum(lead.reading == "ahead" for lead in leads.values()),
        f": {listed(ahead, 10)}" * bool(ahead),
    )
    basis = min(leads.values(), key=lambda lead: lead.datasets).basis
    short_of = "methods" * (len(leads) < len(scores.methods) - 1)
    return Evidence.exact(
        len(ahead), basis, short_of, rivals=len(leads), beaten=beaten, ahead=len(ahead), names=names
    )


def protocols(runs: pd.DataFrame) -> Drawn:
    """AUC under our protocol and DTE's, by method and by dataset, with the share of copied test rows."""
    plan = plan_of(runs)
    runs["under"] = np.where(runs.protocol.str.contains("setting=dte"), "DTE", "ours")
    reported = _beside_reported(f"{plan.name}_reported", runs[runs.under == "DTE"])
    if runs.under.nunique() < 2:
        return reported
    auc = {
        name: part.pivot_table("auc", "dataset", "method").reindex(plan.datasets)
        for name, part in runs.groupby("under")
    }
    ours, theirs = (auc[name].reindex(columns=plan.methods) for name in _PROTOCOLS)
    # Per split first, so that a method with more splits does not weigh more.
    by_split = runs.groupby(["under", "dataset", "seed"]).copied_share.first()
    copied = 100 * by_split.groupby(["dataset", "under"]).mean().unstack().reindex(plan.datasets)
    rows = runs.groupby("dataset").record.first().map(lambda record: record.data["rows"])
    treatment = pd.cut(rows, [0, 999, 50_000, np.inf], labels=["resampled", "file order", "capped"])

    cells = _cell_tables(plan.name, ours, theirs, copied)
    both = Scores.from_means(theirs - ours).complete().means
    if both.empty:
        return [*reported, *cells]
    ours, theirs = ours.loc[both.index, both.columns], theirs.loc[both.index, both.columns]
    gaps = [method_label(name) for name in plan.methods if name not in both]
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
        _by_method(plan.name, ours, theirs, treatment.reindex(both.index), notes),
        _by_dataset(f"{plan.name}_by_dataset", ours, theirs, copied, treatment, notes),
        *reported,
        *cells,
    ]


def _beside_reported(name: str, runs: pd.DataFrame) -> Drawn:
    """How closely each of our methods meets the DTE paper's own numbers, under its protocol."""
    keys = ["method", "dataset"]
    theirs = reported_frame("dte")
    failures = theirs.query("metric == 'auc' and mean == 50 and sd == 0").set_index(keys).index
    theirs = theirs.pivot(index=keys, columns="metric", values="mean").drop(failures)
    ours, theirs = runs.groupby(keys)[list(METRICS)].mean().align(theirs, join="inner", axis=0)
    gaps = (ours["auc"] - theirs["auc"]).abs()
    rows: list[list[Cell]] = []
    for method in gaps.groupby("method").mean().sort_values(kind="stable").index:
        gap = gaps[method]
        means = [
            Score(ours[m][method].mean(), paper=theirs[m][method].mean())
            for m in ("auc", "average_precision", "f1")
        ]
        closeness: list[Cell] = [
            Score(gap.mean(), form=".2f"),
            int((gap <= 1).sum()),
            Score(gap.max()),
            gap.idxmax(),
        ]
        rows.append([method_label(method), len(gap), *means, *closeness])
    columns = [
        "Method",
        "Datasets",
        "AUC",
        "Average precision",
        "F1",
        "Mean gap",
        "Within 1",
        "Largest gap",
        "On",
    ]
    notes = [
        "Brackets hold the numbers of Livernoche et al. (ICLR 2024), as means over the same datasets. A gap "
        "is the absolute difference in one dataset's mean AUC. Cells where they report 50 ± 0 seem to be "
        "failed runs, and are left out.",
        "Two of their columns are no targets: their ICL is one network without permutations at a temperature "
        "of 0.1, and their DTE-NP varies on fixed splits though the method is deterministic.",
    ]
    return (
        [Table(name, "Our runs under DTE's protocol, beside that paper's own", columns, rows, notes=notes)]
        if rows
        else []
    )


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
