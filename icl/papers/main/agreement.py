"""How close our numbers come to the ones that the paper prints."""

from functools import partial

import pandas as pd

from icl.compare.leads import FEWEST_SPLITS, estimate
from icl.compare.scores import Scores
from icl.core.wording import listed
from icl.papers import printed
from icl.papers.evidence import Evidence, over_collection
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of, twelve
from icl.render.outputs import Canvas, Cell, Figure, Score, Table
from icl.render.style import COLOURS, GREY

_POINTS, _SDS = 3.0, 2
_TOLERANCE = f"within {_POINTS:g} points or {_SDS} of the paper's SDs, whichever is more"
_OUTSIDE = "•"


@per_protocol
def agreement(runs: pd.DataFrame) -> Drawn:
    """ICL dataset by dataset, and each of the twelve methods on average."""
    name, f1 = plan_of(runs).name, twelve(runs)
    auc = f1.in_metric("auc")
    icl = _beside_paper(f1, "icl")
    note = (
        f"A grey bar spans the values {_TOLERANCE}. A dot is our mean, with its 95% interval over splits; "
        f"a hollow one has fewer than {FEWEST_SPLITS} splits, and no interval."
    )
    size = (4.6, 1.1 + 0.135 * len(icl.datasets))
    chart = Figure(f"{name}-chart", "ICL's F1: ours and the paper's", partial(_draw, icl), size, [note])
    tables = [_icl_table(name, f1, auc), _methods_table(f"{name}-methods", f1, auc)]
    return [*tables, *([chart] if icl.datasets else [])]


def agreeing_datasets(runs: pd.DataFrame) -> Evidence | None:
    icl = _beside_paper(twelve(runs), "icl")
    if not icl.datasets:
        return None
    misses = [name for name in icl.datasets if not _agrees(icl.cell(name, "icl"))]
    agreeing, unrun = len(icl.datasets) - len(misses), len(printed.OBTAINED.difference(icl.datasets))
    facts = {
        "agreeing": agreeing,
        "near": int(((icl.means - icl.reported_means)["icl"].round(1).abs() <= _POINTS).sum()),
        "datasets": len(icl.datasets),
        "misses": f"; not {listed(misses, 10)}" * bool(misses),
        "splits": icl.splits["icl"].tolist(),
    }
    return Evidence(agreeing, agreeing, agreeing + unrun, icl.split_counts, facts=facts, is_range=True)


def gap_in_mean(runs: pd.DataFrame) -> Evidence | None:
    icl = scores_of(runs, "f1", ["icl"], printed.DATASETS)
    gap = over_collection(icl.of_method("icl").sub(icl.reported_means["icl"], axis=0), icl)
    own = icl.means["icl"].mean()
    return gap.noting(own=own, other=own - gap.mean) if gap else None


def differences_table(name: str, table: Table, scores: Scores) -> list[Table]:
    """A leaderboard's cells and footer as differences from the paper's, in the columns that it has."""
    kept = [index for index, count in enumerate(scores.reported_means.count(), 1) if count]
    rows, footer = (
        [[row[0], *(_as_difference(row[index], is_cell) for index in kept)] for row in part]
        for part, is_cell in ((table.rows, True), (table.footer, False))
    )
    notes = [
        f"{_OUTSIDE} is not {_TOLERANCE}. The paper's means and ranks are recomputed from its cells on our "
        f"datasets: its {printed.NOT_AVAILABLE} ranks last and leaves no mean."
    ]
    if any(score.paper_mark == printed.MISPRINT for score in table.scores):
        notes.append(f"{printed.MISPRINT} The paper's value is evidently a misprint.")
    columns, footer = [table.columns[i] for i in (0, *kept)], [row for row in footer if any(row[1:])]
    title = "Our value minus the paper's"
    return [Table(name, title, columns, rows, footer, notes, detail=True)] if kept else []


def _beside_paper(scores: Scores, method: str) -> Scores:
    """One method, on the datasets for which both we and the paper have a value."""
    return scores.select(list((scores.means + scores.reported_means)[method].dropna().index), [method])


def _tolerance(score: Score) -> float:
    return max(_POINTS, _SDS * (score.paper_sd or 0.0))


def _difference(score: Score) -> float | None:
    return None if score.mean is None or score.paper is None else score.mean - score.paper


def _agrees(score: Score) -> bool:
    """Whether our mean, to the paper's one decimal, is within the tolerance of the paper's."""
    gap = _difference(score)
    return gap is not None and abs(round(gap, 1)) <= round(_tolerance(score), 1)


def _as_difference(cell: Cell, is_cell: bool) -> Cell:
    if not isinstance(cell, Score) or cell.paper is None:
        return cell.paper_mark if isinstance(cell, Score) else ""
    gap = _difference(cell)
    mark = _OUTSIDE * (is_cell and gap is not None and not _agrees(cell))
    return Score(gap, paper=cell.paper, paper_mark=cell.paper_mark, mark=mark, form="+z.1f")


def _icl_table(name: str, f1: Scores, auc: Scores) -> Table:
    rows: list[list[Cell]] = []
    for dataset in f1.datasets:
        cell = f1.cell(dataset, "icl")
        gap = _difference(cell)
        outcome = None if gap is None else "yes" if _agrees(cell) else f"no, {('lower', 'higher')[gap > 0]}"
        shown = None if gap is None else f"{gap:+.1f}"
        rows.append([dataset, cell, shown, f"{_tolerance(cell):.1f}", outcome, auc.cell(dataset, "icl")])
    columns = ["Dataset", "F1", "Difference", "Tolerance", "Agrees", "AUC"]
    note = (
        f"F1 agrees if it is {_TOLERANCE}. That allows for a single split, so a mean of many splits can "
        "agree and yet be clearly lower, as the chart's intervals show."
    )
    return Table(name, "ICL beside the paper", columns, rows, notes=[note])


def _methods_table(name: str, all_f1: Scores, all_auc: Scores) -> Table:
    rows: list[list[Cell]] = []
    for method in all_f1.methods:
        f1, auc = _beside_paper(all_f1, method), _beside_paper(all_auc, method)
        mean_f1, mean_auc = (both.mean(method) if both.datasets else None for both in (f1, auc))
        gap = f"{_difference(mean_f1):+z.1f}" if mean_f1 else None
        agreeing = sum(_agrees(f1.cell(dataset, method)) for dataset in f1.datasets)
        rows.append([all_f1.label(method), len(f1.datasets), mean_f1, gap, agreeing, mean_auc])
    columns = ["Method", "Datasets", "Mean F1", "Difference", "Agreeing datasets", "Mean AUC"]
    note = (
        "Each row covers the datasets on which both we and the paper have a value, so rows are not "
        f"comparable with each other. A dataset agrees if F1 is {_TOLERANCE}. The paper prints no AUC for "
        "four methods. IForest's mean includes the paper's misprint on seismic."
    )
    return Table(name, "Every method beside the paper", columns, rows, notes=[note])


def _draw(icl: Scores, canvas: Canvas) -> None:
    ax, theirs = canvas.subplots(), icl.reported_means["icl"].sort_values(kind="stable")
    cells, rows = [icl.cell(name, "icl") for name in theirs.index], range(len(theirs))
    widths = pd.Series(map(_tolerance, cells), theirs.index)
    ax.barh(rows, 2 * widths, 0.7, theirs - widths, color="#dddddd", label="Tolerance")
    ax.plot(theirs, rows, "|", color="black", markersize=7, label="The paper")
    for row, name, cell in zip(rows, theirs.index, cells, strict=True):
        colour, found = COLOURS[not _agrees(cell)], estimate(icl.of_method("icl").loc[[name]], over="splits")
        assert found, "Each of these datasets has a run."
        if found.has_interval:
            ax.hlines(row, found.low, min(found.high, 100), color=colour, linewidth=1.2)
        ax.plot(found.mean, row, "o", color=colour, markerfacecolor=colour if found.has_interval else "white")
    ax.plot([], [], "o-", color=COLOURS[0], label="Ours, 95% interval")
    ax.set_yticks(rows, theirs.index, fontsize=8)
    ax.set(xlim=(0, 102), ylim=(-0.7, len(rows) - 0.3), xlabel="F1")
    ax.grid(color="#eeeeee")
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [str(cell.splits) for cell in cells], fontsize=8, color=GREY)
    right.set_ylabel("Our splits", color=GREY)
    right.spines["right"].set_visible(False)
    for axes in (ax, right):
        axes.tick_params(axis="y", length=0)
    canvas.legend(loc="outside upper center", ncols=3)
