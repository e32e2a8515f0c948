"""The leaderboard on ADBench, and what the protocol of recent papers does to it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icl import datasets
from icl.compare.export import beside_leaderboard, dataset_tables
from icl.compare.reported import reported_frame
from icl.compare.scores import Scores
from icl.compare.selection import select
from icl.compare.tables import leaderboard_table, ranked_cells
from icl.core.errors import InputError
from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.significance import mean_ranks
from icl.papers.evidence import MIN_DATASETS, Evidence
from icl.papers.frames import Drawn, plan_of, scores_of, with_failed
from icl.render.labels import METRICS
from icl.render.outputs import Cell, Score, Table, number

_DTE_NOTE = (
    "DTE's protocol draws 1,000 rows with replacement from a smaller dataset (resampled), draws 50,000 "
    "from a larger one (capped), and splits the others in file order. It also standardises every column."
)


def leaderboards(runs: pd.DataFrame) -> Drawn:
    """All the datasets, then the cheapest, which more methods have run on, then those for evaluation only."""
    plan = plan_of(runs)

    def standings(names: list[str]) -> Scores | None:
        try:
            return select(with_failed(runs), plan.options["metric"], names)
        except InputError:
            return None

    if not (overall := standings(plan.datasets)):
        return []
    caps = {datasets.entry(name).max_rows for name in overall.datasets if name in datasets.names()}
    notes = [
        f"A dataset with more than {cap:,} rows is sampled down to that many."
        for cap in sorted(filter(None, caps))
    ]
    notes += plan.notes
    if waiting := [method_label(name) for name in plan.methods if name not in overall.methods]:
        notes.append(f"Not run yet: {listed(waiting, 20)}.")
    board = leaderboard_table(plan.name, overall, reference="icl" if "icl" in overall.methods else None)
    subsets = {
        "cheapest": ("The cheapest datasets", plan.datasets[: plan.options["cheapest"]]),
        "held_out": (
            "The held-out datasets, on which no setting was chosen",
            datasets.suite("adbench_held_out"),
        ),
    }
    tables = [
        replace(leaderboard_table(f"{plan.name}_{key}", part, title), detail=True)
        for key, (title, names) in subsets.items()
        if (part := standings(names)) and part.started().datasets != overall.started().datasets
    ]
    return [
        replace(board, notes=[*board.notes, *notes]),
        *tables,
        *beside_leaderboard(overall, f"{plan.name}_"),
    ]


def rivals_ahead(runs: pd.DataFrame) -> Evidence | None:
    """How many of the leaderboard's methods have a significantly higher AUC than ICL."""
    scores = scores_of(runs, "auc")
    leads = {rival: lead for rival, lead in scores.leads("icl").items() if lead.datasets >= MIN_DATASETS}
    if not leads:
        return None
    ahead = [scores.label(rival) for rival, lead in leads.items() if lead.reading == "behind"]
    beaten = sum(lead.reading == "ahead" for lead in leads.values())
    fewest = min(leads.values(), key=lambda lead: lead.datasets)
    found = Evidence.exact(len(ahead), fewest.basis, "methods" * (len(leads) < len(scores.methods) - 1))
    names = f": {listed(ahead, 10)}" * bool(ahead)
    return found.noting(rivals=len(leads), beaten=beaten, ahead=len(ahead), names=names, sets=fewest.datasets)


def protocols(runs: pd.DataFrame) -> Drawn:
    """AUC under our protocol and DTE's: by method, by dataset, beside that paper's own, and cell by cell."""
    plan, is_dte = plan_of(runs), runs.protocol.str.contains("setting=dte")
    both = {
        under: Scores.of(part, "auc", datasets=plan.datasets, methods=plan.methods)
        for under, part in (("ours", runs[~is_dte]), ("DTE", runs[is_dte]))
    }
    reported = _beside_reported(f"{plan.name}_reported", runs[is_dte])
    changes = Scores.from_means(both["DTE"].means - both["ours"].means).complete().means
    if changes.empty:
        return reported
    # The experiment adbench has the cells under our protocol.
    cells = dataset_tables(f"{plan.name}_dte", both["DTE"].started())
    both = {under: scores.select(changes.index, changes.columns) for under, scores in both.items()}
    rows = runs.groupby("dataset").record.first().map(lambda record: record.data["rows"])
    treatment = pd.cut(
        rows[changes.index], [0, 999, 50_000, np.inf], labels=["resampled", "file order", "capped"]
    )
    ours, theirs = (scores.split_counts for scores in both.values())
    gaps = [method_label(name) for name in plan.methods if name not in changes]
    notes = [
        f"A cell has {ours} under our protocol and {theirs} under DTE's.",
        f"Only methods with all {counted(len(changes), 'dataset')} under both protocols count."
        + f" Left out: {listed(gaps, 20)}." * bool(gaps),
        _DTE_NOTE,
    ]
    by_method = _by_method(plan.name, both, treatment, notes)
    return [by_method, _by_dataset(f"{plan.name}_by_dataset", both, treatment, notes), *reported, *cells]


def _by_method(name: str, both: dict[str, Scores], treatment: "pd.Series[str]", notes: list[str]) -> Table:
    order = both["ours"].means.columns[np.argsort(mean_ranks(both["ours"].means), kind="stable")]
    cells = pd.DataFrame({"Method": order.map(method_label)}, order)
    for under, scores in both.items():
        cells[f"AUC ({under})"] = ranked_cells(scores.means[order].mean())
        cells[f"Rank ({under})"] = ranked_cells(pd.Series(mean_ranks(scores.means[order])), sign=-1)
    for kind, part in (both["DTE"].means - both["ours"].means).groupby(treatment, observed=True):
        cells[f"Change ({len(part)} {kind})"] = part.mean()
    legend = (
        "Rank is the mean rank. Change is the mean AUC under DTE's protocol less ours, by kind of dataset."
    )
    return Table.of(name, "The ranking under our protocol and DTE's", cells, "+z.1f", notes=[legend, *notes])


def _by_dataset(name: str, both: dict[str, Scores], treatment: "pd.Series[str]", notes: list[str]) -> Table:
    cells = treatment.rename_axis("Dataset").to_frame("Under DTE")
    for under, scores in both.items():
        splits, shown = scores.runs.drop_duplicates(["dataset", "seed"]), scores.means.round(1)
        ties = shown.eq(shown.max(axis=1), axis=0).sum(axis=1)
        cells[f"Copied % ({under})"] = 100 * splits.groupby("dataset").copied_share.mean()
        cells[f"Mean AUC ({under})"] = scores.means.mean(axis=1)
        cells[f"Best ({under})"] = (
            shown.idxmax(axis=1).map(scores.label).where(ties == 1, ties.map("{} tied".format))
        )
    legend = "Copied is the percentage of test rows that have an exact copy among the training rows."
    title = "Each dataset under our protocol and DTE's"
    return Table.of(name, title, cells, notes=[legend, *notes], detail=True)


def _beside_reported(name: str, runs: pd.DataFrame) -> Drawn:
    """How closely each of our methods meets the DTE paper's own numbers, under its protocol."""
    keys, theirs = ["method", "dataset"], reported_frame()
    failures = theirs.query("metric == 'auc' and mean == 50 and sd == 0").set_index(keys).index
    theirs = theirs.pivot(index=keys, columns="metric", values="mean").drop(failures)
    ours, theirs = runs.groupby(keys)[list(METRICS)].mean().align(theirs, join="inner", axis=0)
    gaps = (ours["auc"] - theirs["auc"]).abs()
    rows = []
    for method in gaps.groupby("method").mean().sort_values(kind="stable").index:
        gap = gaps[method]
        row: dict[str, Cell] = {"Method": method_label(method), "Datasets": len(gap)}
        for metric in ("auc", "average_precision", "f1"):
            row[METRICS[metric]] = Score(ours[metric][method].mean(), paper=theirs[metric][method].mean())
        row |= {"Mean gap": number(gap.mean(), ".2f"), "Within 1": int((gap <= 1).sum())}
        rows.append(row | {"Largest gap": number(gap.max()), "On": gap.idxmax()})
    notes = [
        "Brackets hold the numbers of Livernoche et al. (ICLR 2024), as means over the same datasets. A gap "
        "is the absolute difference in one dataset's mean AUC. Cells where they report 50 ± 0 seem to be "
        "failed runs, and are left out.",
        "Two of their columns cannot be matched: their ICL is one network without permutations at a "
        "temperature of 0.1, and their DTE-NP varies on fixed splits though the method is deterministic.",
    ]
    title = "Our runs under DTE's protocol, beside that paper's own"
    return [Table.of(name, title, pd.DataFrame(rows), notes=notes)] if rows else []
