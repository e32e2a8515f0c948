"""How close our numbers come to the ones that the paper prints."""

from dataclasses import replace

import numpy as np

from icl.core.wording import counted, listed
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.claims import MIN_DATASETS, above, all_hold, undecided
from icl.report.comparison import Comparison
from icl.report.leads import INTERVAL_RULE, filled, interval, redrawn
from icl.report.render.outputs import Cell, Claim, Output, Score, Table, Verdict
from icl.report.results import Results

_POINTS = 3.0
_SDS = 2
_AGREEING_DATASETS = 22
_TOLERANCE = f"within {_POINTS:g} points or {_SDS} of the paper's SDs, whichever is more"


def agreement(experiment: Experiment, records: list[Record]) -> list[Output]:
    """ICL dataset by dataset, and each of the twelve methods on average."""
    results = Results(records)
    icl = Comparison.as_in_paper(results, ["icl"])
    return [
        _icl_table(experiment.name, icl),
        _methods_table(f"{experiment.name}-methods", results),
        _cells_claim(icl.complete()),
        _mean_claim(icl.complete(), icl.lacking()),
    ]


def tolerance(score: Score) -> float:
    return max(_POINTS, _SDS * (score.paper_sd or 0.0))


def difference(score: Score) -> float | None:
    return None if score.mean is None or score.paper is None else score.mean - score.paper


def agrees(score: Score) -> bool:
    """Whether our mean, to the paper's one decimal, is within the tolerance of the paper's."""
    gap = difference(score)
    return gap is not None and abs(round(gap, 1)) <= round(tolerance(score), 1)


def _icl_table(name: str, icl: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for dataset, (f1,) in zip(icl.datasets, icl.scores, strict=True):
        gap, auc = difference(f1), icl.contenders[0].score(dataset, "auc")
        outcome = None if gap is None else "yes" if agrees(f1) else "no, higher" if gap > 0 else "no, lower"
        rows.append(
            [dataset, f1, None if gap is None else f"{gap:+.1f}", f"{tolerance(f1):.1f}", outcome, auc]
        )
    columns = ["Dataset", "F1", "Difference", "Tolerance", "Agrees", "AUC"]
    return Table(name, "ICL beside the paper", columns, rows, notes=[f"F1 agrees if it is {_TOLERANCE}."])


def _methods_table(name: str, results: Results) -> Table:
    twelve = Comparison.as_in_paper(results, published.METHODS)
    rows: list[list[Cell]] = []
    for contender in twelve.contenders:
        means: list[Score] = []
        for metric in ("f1", "auc"):
            column = replace(twelve, contenders=[contender], metric=metric)
            both = ~np.isnan(column.means + column.paper_means)
            ours, theirs = column.means[both], column.paper_means[both]
            means.append(Score(float(ours.mean()), paper=float(theirs.mean())) if both.any() else Score())
        cells = [
            cell for name in twelve.datasets if difference(cell := contender.score(name, "f1")) is not None
        ]
        gap = difference(means[0])
        rows.append(
            [
                contender.label,
                len(cells),
                means[0],
                None if gap is None else f"{gap:+.1f}",
                sum(map(agrees, cells)),
                means[1] if means[1].mean is not None else None,
            ]
        )
    columns = ["Method", "Datasets", "Mean F1", "Difference", "Agreeing datasets", "Mean AUC"]
    notes = [
        "Each row covers the datasets on which both we and the paper have a value, so rows are not "
        f"comparable with each other. A dataset agrees if F1 is {_TOLERANCE}. The paper prints no AUC for "
        "four methods. IForest's mean includes the paper's misprint on seismic."
    ]
    return Table(name, "Every method beside the paper", columns, rows, notes=notes)


def _cells_claim(icl: Comparison) -> Claim:
    statement = "ICL's F1 on each dataset can be reproduced."
    printed = "the last column of Table 2"
    rule = (
        f"A dataset agrees if F1 is {_TOLERANCE}, which allows for a single split. Holds if "
        f"{_AGREEING_DATASETS} agree; does not hold if so many differ that they no longer can among the "
        f"{len(published.OBTAINED)} datasets we could obtain."
    )
    if not icl.datasets:
        return undecided("Table 2", statement, printed, rule, "ICL has no finished run.")
    misses = [name for name, (score,) in zip(icl.datasets, icl.scores, strict=True) if not agrees(score)]
    agreeing = len(icl.datasets) - len(misses)
    verdict: Verdict = "holds" if agreeing >= _AGREEING_DATASETS else "undecided"
    if len(published.OBTAINED.union(icl.datasets)) - len(misses) < _AGREEING_DATASETS:
        verdict = "does not hold"
    ours = f"{agreeing} of {len(icl.datasets)} agree" + (f"; not {listed(misses, 10)}" if misses else "")
    return Claim("Table 2", statement, printed, ours, icl.split_counts, verdict, rule)


def _mean_claim(icl: Comparison, lacking: int) -> Claim:
    statement = "ICL's mean F1 can be reproduced."
    rule = (
        f"Holds if the 95% interval of our mean minus the paper's lies within {_POINTS:g} points of 0; does "
        f"not hold if it lies outside. Needs {MIN_DATASETS} datasets. {INTERVAL_RULE}"
    )
    if not icl.datasets:
        return undecided("Table 2", statement, "69.7 on 30 datasets", rule, "ICL has no finished run.")
    theirs = float(icl.paper_means.mean())
    low, high = interval(filled(redrawn(icl.scores) - icl.paper_means, lacking).mean(axis=(1, 2)))
    verdict: Verdict = "undecided"
    if len(icl.datasets) >= MIN_DATASETS:
        verdict = all_hold([above(low, high, -_POINTS), above(-high, -low, -_POINTS)])
    ours = f"{icl.means.mean():.1f} on {counted(len(icl.datasets), 'dataset')}"
    gap = icl.means.mean() - theirs
    uncertainty = f"difference {gap:+.1f}, 95% interval {low:+.1f} to {high:+.1f}; {icl.split_counts}"
    return Claim("Table 2", statement, f"{theirs:.1f} on the same datasets", ours, uncertainty, verdict, rule)
