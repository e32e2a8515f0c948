"""How close our numbers come to the ones that the paper prints."""

from dataclasses import replace

from icl.core.wording import listed
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.evidence import MIN_DATASETS, Estimate, Statement
from icl.papers.margins import INTERVAL_RULE, estimate_of, filled, redrawn
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.outputs import Cell, Claim, Needs, Output, Score, Table

_POINTS = 3.0
_SDS = 2
_AGREEING_DATASETS = 22
NEAR = f"{_POINTS:g} points or {_SDS} SDs"
_TOLERANCE = f"within {_POINTS:g} points or {_SDS} of the paper's SDs, whichever is more"
_OUTSIDE = "•"


@per_protocol
def agreement(study: Study) -> list[Output]:
    """ICL dataset by dataset, and each of the twelve methods on average."""
    icl = study.as_in_paper(["icl"])
    return [
        _icl_table(study.name, icl.variants[0]),
        _methods_table(f"{study.name}-methods", study.as_in_paper(papers.METHODS)),
        _cells_claim(icl.complete(paper_too=True)),
        _mean_claim(icl.complete(paper_too=True), icl.lacking()),
    ]


def differences_table(name: str, table: Table, comparison: Comparison) -> list[Table]:
    """A leaderboard's cells and footer as differences from the paper's, in the columns that it has."""
    kept = [1 + comparison.variants.index(variant) for variant in comparison.printed().variants]
    rows, footer = (
        [[row[0], *(_as_difference(row[index], is_cell) for index in kept)] for row in part]
        for part, is_cell in ((table.rows, True), (table.footer, False))
    )
    footer = [row for row in footer if any(row[1:])]
    notes = [
        f"{_OUTSIDE} is not {_TOLERANCE}. The paper's means and ranks are recomputed from its cells on our "
        f"datasets: its {papers.NOT_AVAILABLE} ranks last and leaves no mean."
    ]
    if any(score.paper_mark == papers.MISPRINT for score in table.scores):
        notes.append(f"{papers.MISPRINT} The paper's value is evidently a misprint.")
    columns = [table.columns[index] for index in (0, *kept)]
    return (
        [Table(name, "Our value minus the paper's", columns, rows, footer, notes, detail=True)]
        if kept
        else []
    )


def tolerance(score: Score) -> float:
    return max(_POINTS, _SDS * (score.paper_sd or 0.0))


def difference(score: Score) -> float | None:
    return None if score.mean is None or score.paper is None else score.mean - score.paper


def agrees(score: Score) -> bool:
    """Whether our mean, to the paper's one decimal, is within the tolerance of the paper's."""
    gap = difference(score)
    return gap is not None and abs(round(gap, 1)) <= round(tolerance(score), 1)


def _as_difference(cell: Cell, is_cell: bool) -> Cell:
    if not isinstance(cell, Score) or cell.paper is None:
        return cell.paper_mark if isinstance(cell, Score) else ""
    gap = difference(cell)
    mark = _OUTSIDE * (is_cell and gap is not None and not agrees(cell))
    # Adding zero turns the -0.0 of a tiny gap into 0.0.
    shown = None if gap is None else round(gap, 1) + 0.0
    return Score(shown, paper=cell.paper, paper_mark=cell.paper_mark, mark=mark, form="+.1f")


def _icl_table(name: str, icl: MethodVariant) -> Table:
    rows: list[list[Cell]] = []
    for dataset in papers.DATASETS:
        f1 = icl.score(dataset)
        gap = difference(f1)
        outcome = None if gap is None else "yes" if agrees(f1) else "no, higher" if gap > 0 else "no, lower"
        shown = None if gap is None else f"{gap:+.1f}"
        rows.append([dataset, f1, shown, f"{tolerance(f1):.1f}", outcome, icl.score(dataset, "auc")])
    columns = ["Dataset", "F1", "Difference", "Tolerance", "Agrees", "AUC"]
    return Table(name, "ICL beside the paper", columns, rows, notes=[f"F1 agrees if it is {_TOLERANCE}."])


def _methods_table(name: str, twelve: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for variant in twelve.variants:
        f1, auc = (Comparison([variant], metric=metric).complete(paper_too=True) for metric in ("f1", "auc"))
        mean_f1, mean_auc = (
            Score(float(both.means.mean()), paper=float(both.paper_means.mean())) if both.datasets else None
            for both in (f1, auc)
        )
        gap = f"{difference(mean_f1):+.1f}" if mean_f1 else None
        agreeing = sum(agrees(score) for (score,) in f1.scores)
        rows.append([variant.label, len(f1.datasets), mean_f1, gap, agreeing, mean_auc])
    columns = ["Method", "Datasets", "Mean F1", "Difference", "Agreeing datasets", "Mean AUC"]
    note = (
        "Each row covers the datasets on which both we and the paper have a value, so rows are not "
        f"comparable with each other. A dataset agrees if F1 is {_TOLERANCE}. The paper prints no AUC for "
        "four methods. IForest's mean includes the paper's misprint on seismic."
    )
    return Table(name, "Every method beside the paper", columns, rows, notes=[note])


def _cells_claim(icl: Comparison) -> Claim:
    statement = Statement(
        "Table 2",
        "ICL's F1 on each dataset can be reproduced.",
        "the last column of Table 2",
        f"A dataset agrees if F1 is {_TOLERANCE}, which allows for a single split. Holds if "
        f"{_AGREEING_DATASETS} agree; does not hold if so many differ that they no longer can among the "
        f"{len(papers.OBTAINED)} datasets we could obtain.",
        Needs(seeds=1, methods=["icl"]),
        topic="ICL's F1 by dataset",
    )
    if not icl.datasets:
        return statement.untested()
    misses = [name for name, (score,) in zip(icl.datasets, icl.scores, strict=True) if not agrees(score)]
    agreeing, unrun = len(icl.datasets) - len(misses), len(papers.OBTAINED.difference(icl.datasets))
    # The final count lies between none and all of the unrun datasets agreeing.
    verdict = Estimate(agreeing, agreeing, agreeing + unrun, "").verdict(above=_AGREEING_DATASETS - 0.5)
    ours = f"{agreeing} of {len(icl.datasets)} agree" + (f"; not {listed(misses, 10)}" if misses else "")
    verdict = "too few runs" if verdict == "too close to call" else verdict
    return statement.claim(ours, icl.split_counts, verdict, agreeing=agreeing, datasets=len(icl.datasets))


def _mean_claim(icl: Comparison, lacking: int) -> Claim:
    statement = Statement(
        "Table 2",
        "ICL's mean F1 can be reproduced.",
        "69.7 on 30 datasets",
        "Does not hold if the 95% interval of our mean minus the paper's excludes 0: that is a gap. "
        f"Otherwise holds if it lies within {_POINTS:g} points of 0. Needs {MIN_DATASETS} datasets. "
        f"{INTERVAL_RULE} It takes the paper's means as exact.",
        Needs(1, MIN_DATASETS, ["icl"]),
        topic="ICL's mean F1",
    )
    if not icl.datasets:
        return statement.untested()
    ours, theirs = float(icl.means.mean()), float(icl.paper_means.mean())
    draws = filled(redrawn(icl.scores) - icl.paper_means, lacking).mean(axis=(1, 2))
    gap = replace(estimate_of(ours - theirs, draws, icl.scores), facts={"own": ours, "other": theirs})
    statement = replace(statement, published=f"{theirs:.1f} on the same datasets")
    if gap.verdict(above=0, below=0) == "does not hold":
        return statement.judge(gap, above=0, below=0, ours="{own:.1f}, a gap of {mean}")
    return statement.judge(gap, -_POINTS, _POINTS, "{own:.1f}, a difference of {mean}")
