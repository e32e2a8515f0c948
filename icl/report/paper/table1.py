"""Table 1: eight methods on the four datasets that earlier work used."""

from dataclasses import replace

import numpy as np

from icl.core.methods import method_label
from icl.core.wording import counted, listed
from icl.evaluation.significance import t_interval
from icl.harness.experiment import Experiment, load_experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.claims import MIN_SPLITS, above, all_hold, undecided
from icl.report.comparison import Comparison, Contender, planned
from icl.report.leaderboard import mark_best
from icl.report.leads import interval, redrawn
from icl.report.paper.leaderboards import protocol_notes
from icl.report.paper.split_tests import SplitTest, split_test_claim
from icl.report.render.outputs import Cell, Claim, Output, Score, Table, Verdict
from icl.report.results import Results

_QUOTED = "†"
_QUOTED_ROWS = ("ocsvm", "lof", "dagmm", "fbae", "goad")
_BASELINE_ROWS = ("ocsvm", "lof", "dagmm", "fbae", "drocc", "goad", "copod")
_STRONGEST = ("fbae", "goad")
_PAPERS_SPLITS = {"arrhythmia": 500, "thyroid": 500, "kdd": 10, "kddrev": 10}
_NOTES = (
    f"{_QUOTED} Quoted by the paper from other protocols, so not comparable with ours. OC-SVM and DAGMM come "
    "from Zong et al., whose test sets hold half of the anomalies. LOF, FB-AE and GOAD come from Bergman & "
    "Hoshen, who do not shuffle arrhythmia and thyroid.",
    "GOAD runs in each dataset's own configuration. DROCC runs in the one that the paper reports: "
    "Thyroid's on arrhythmia and Abalone's on thyroid; on kdd and kddrev, where it reports none, "
    "Thyroid's. OC-SVM and LOF see z-scores. FB-AE's sizes are unpublished, and are our choice.",
)

#: The contender behind each cell, by row and dataset.
Layout = dict[str, dict[str, Contender]]


def table1(experiment: Experiment, records: list[Record]) -> list[Output]:
    """Methods as rows, as in the paper, and its claims about them."""
    results = Results(records)
    papers = _papers_layout(results)
    comparison = Comparison.of(experiment, results)
    layout: Layout = {}
    listed_for = planned(experiment, results)
    extras = [c for c in comparison.contenders if all(c.label != other.label for _, other in listed_for)]
    for names, contender in [*listed_for, *((comparison.datasets, extra) for extra in extras)]:
        for name in names:
            row = _family(contender.method)
            is_papers = name in papers.get(row, {}) and papers[row][name].label == contender.label
            layout.setdefault(row if is_papers else contender.label, {})[name] = contender

    columns = [
        mark_best([_cell(row, name, layout[row].get(name)) for row in layout]) for name in comparison.datasets
    ]
    rows: list[list[Cell]] = [
        [method_label(row), *(column[position] for column in columns)] for position, row in enumerate(layout)
    ]
    notes = [*_NOTES, *protocol_notes(experiment)]
    table = Table(experiment.name, experiment.title, ["Method", *comparison.datasets], rows, notes=notes)
    return [
        table,
        *(_highest(papers, name) for name in _PAPERS_SPLITS),
        _significant(papers),
        _strongest_baselines(papers),
    ]


def _family(method: str) -> str:
    return method.partition("_")[0] if method in published.DEEP_BASELINES else method


def _papers_layout(results: Results) -> Layout:
    """The shipped experiment's cells, whatever a user has narrowed or added."""
    layout: Layout = {}
    for names, contender in planned(load_experiment("table1"), results):
        layout.setdefault(_family(contender.method), {}).update(dict.fromkeys(names, contender))
    return layout


def _cell(row: str, dataset: str, contender: Contender | None) -> Score:
    if contender is None:
        return Score()
    paper = None if contender.protocol else published.table1_cell(dataset, row)
    score = contender.score(dataset, "f1").without_paper()
    if paper:
        return replace(score, paper=paper[0], paper_sd=paper[1], paper_mark=_QUOTED * (row in _QUOTED_ROWS))
    return replace(score, paper_mark="N/A") if row == "drocc" and not contender.protocol else score


def _rivals(papers: Layout, dataset: str) -> list[Contender]:
    """The baselines that the paper has a value for."""
    return [papers[row][dataset] for row in _BASELINE_ROWS if published.table1_cell(dataset, row)]


def _highest(papers: Layout, dataset: str) -> Claim:
    theirs = {
        row: cell[0] for row in (*_BASELINE_ROWS, "icl") if (cell := published.table1_cell(dataset, row))
    }
    second = max((row for row in theirs if row != "icl"), key=theirs.__getitem__)
    statement = f"ICL has a higher F1 than Table 1's baselines on {dataset}."
    printed = f"ICL {theirs['icl']}, {method_label(second)} {theirs[second]}"
    rule = (
        "Holds if Student's 95% interval of the lead, over paired splits, is above 0 against every baseline; "
        f"does not hold if it is below 0 against one. Each comparison needs {MIN_SPLITS} splits."
    )
    pairs = {
        rival.label: papers["icl"][dataset].paired(rival, dataset, "f1") for rival in _rivals(papers, dataset)
    }
    margins = {label: np.subtract(*pair) for label, pair in pairs.items() if pair[0]}
    if not margins:
        return undecided("Table 1", statement, printed, rule, "No split has ICL and a baseline.")
    verdicts: dict[str, Verdict] = {
        label: above(*t_interval(margin)) for label, margin in margins.items() if len(margin) >= MIN_SPLITS
    }
    closest = min(margins, key=lambda label: (verdicts.get(label) != "does not hold", margins[label].mean()))
    uncertainty = counted(len(margins[closest]), "split")
    if closest in verdicts:
        low, high = t_interval(margins[closest])
        uncertainty = f"lead's 95% interval {low:+.1f} to {high:+.1f}; {uncertainty}"
    if short := [label for label in pairs if label not in verdicts]:
        uncertainty += f"; too few splits for {listed(short, 3)}"
    ours = f"ICL {np.mean(pairs[closest][0]):.1f}, {closest} {np.mean(pairs[closest][1]):.1f}"
    verdict = all_hold(verdicts.get(label, "undecided") for label in pairs)
    return Claim("Table 1", statement, printed, ours, uncertainty, verdict, rule)


def _significant(papers: Layout) -> Claim:
    tests = []
    for dataset, splits in _PAPERS_SPLITS.items():
        rivals = Comparison(_rivals(papers, dataset), [dataset])
        best = rivals.contenders[int(np.nan_to_num(rivals.means[0], nan=-1).argmax())]
        tests.append(SplitTest.of(dataset, papers["icl"][dataset], best, level=0.001, papers_splits=splits))
    statement = "On all four datasets, ICL beats the best other method with Wilcoxon's p < 0.001."
    return split_test_claim("Table 1", statement, "p < 0.001 on 4 datasets", tests)


def _strongest_baselines(papers: Layout) -> Claim:
    statement = "FB-AE and GOAD are the strongest of Table 1's baselines."
    printed = "mean F1 78.8 and 81.0, then DAGMM's 71.3"
    rule = (
        "Compares mean F1 over the datasets that the paper has for each pair. Holds if the 95% interval of "
        "the lead, from split noise, is above 0 for both against each other baseline; does not hold if one "
        "is below 0."
    )
    found: list[tuple[float, float, int, str]] = []
    pairs = [(one, other) for one in _STRONGEST for other in _BASELINE_ROWS if other not in _STRONGEST]
    for pair in pairs:
        names = [name for name in _PAPERS_SPLITS if published.table1_cell(name, pair[1])]
        scores = [[_cell(row, name, papers[row][name]) for row in pair] for name in names]
        if all(score.splits for row in scores for score in row):
            means = np.array([[score.mean for score in row] for row in scores], float).mean(axis=0)
            ours = ", ".join(f"{method_label(row)} {mean:.1f}" for row, mean in zip(pair, means, strict=True))
            low, high = interval(redrawn(scores).mean(axis=1) @ [1, -1])
            found.append(
                (high, low, min(s.splits for row in scores for s in row), f"{ours}, on {len(names)} datasets")
            )
    if not found:
        return undecided("Table 1", statement, printed, rule, "No two baselines have all their datasets.")
    verdicts = [above(low, high) for high, low, _, _ in found]
    high, low, splits, ours = min(found)
    uncertainty = f"lead's 95% interval {low:+.1f} to {high:+.1f}; at least {counted(splits, 'split')}"
    if len(found) < len(pairs):
        verdicts.append("undecided")
        uncertainty += f"; {len(pairs) - len(found)} of {len(pairs)} comparisons lack runs"
    return Claim("Table 1", statement, printed, ours, uncertainty, all_hold(verdicts), rule)
