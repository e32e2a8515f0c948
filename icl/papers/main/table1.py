"""Table 1: eight methods on the four datasets that earlier work used."""

from dataclasses import replace

import numpy as np

from icl.core.methods import method_label
from icl.harness.experiment import load_experiment
from icl.papers import printed as papers
from icl.papers.evidence import MIN_SPLITS, OVER_SPLITS, Estimate, Statement, changes, mean_over_splits
from icl.papers.leaderboard import mark_best
from icl.papers.main.significance import SPLIT_TEST_RULE, SplitTest, split_test_claim
from icl.papers.margins import estimate_of, redrawn
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.outputs import Cell, Claim, Needs, Output, Score, Table

_STRONGEST = ("FB-AE", "GOAD")
_PAPERS_SPLITS = {"arrhythmia": 500, "thyroid": 500, "kdd": 10, "kddrev": 10}
_NOTES = (
    f"{papers.QUOTED} Quoted by the paper from other protocols, so not comparable with ours. OC-SVM and "
    "DAGMM come from Zong et al., whose test sets hold half of the anomalies. LOF, FB-AE and GOAD come from "
    "Bergman & Hoshen, who do not shuffle arrhythmia and thyroid.",
    "GOAD runs in each dataset's own configuration. DROCC runs in the one that the paper reports: "
    "Thyroid's on arrhythmia and Abalone's on thyroid; on kdd and kddrev, where it reports none, "
    "Thyroid's. OC-SVM and LOF see z-scores. FB-AE's sizes are unpublished, and are our choice.",
)

#: The variant behind each cell, by the row's label and the dataset.
Grid = dict[str, dict[str, MethodVariant]]


@per_protocol
def table1(study: Study) -> list[Output]:
    """Methods as rows, as in the paper, and its claims about them."""
    # The claims are about the shipped experiment's cells, whatever a user has narrowed or added.
    shipped: Grid = {}
    for names, variant in Study(load_experiment("table1"), study.results).planned():
        shipped.setdefault(_row_label(variant), {}).update(dict.fromkeys(names, variant))
    grid: Grid = {}
    for names, variant in study.planned():
        for name in names:
            usual = shipped.get(_row_label(variant), {}).get(name)
            label = _row_label(variant) if usual and usual.name == variant.name else variant.label
            grid.setdefault(label, {})[name] = variant
    columns = [
        mark_best([cells[name].score(name) if name in cells else Score() for cells in grid.values()])
        for name in study.datasets
    ]
    rows: list[list[Cell]] = [[label, *(column[i] for column in columns)] for i, label in enumerate(grid)]
    return [
        Table(study.name, study.title, ["Method", *study.datasets], rows, notes=_NOTES),
        *(_highest(shipped, name) for name in _PAPERS_SPLITS),
        _significant(shipped),
        _strongest_baselines(shipped),
    ]


def _row_label(variant: MethodVariant) -> str:
    """All configurations of GOAD share a row, and so do DROCC's."""
    label = method_label(variant.method)
    return label.split()[0] if variant.method in papers.DEEP_BASELINES else label


def _baselines(grid: Grid, dataset: str) -> dict[str, MethodVariant]:
    """Those that the paper has a value for."""
    return {
        label: cells[dataset]
        for label, cells in grid.items()
        if label != "ICL" and dataset in cells and cells[dataset].score(dataset).paper is not None
    }


def _highest(grid: Grid, dataset: str) -> Claim:
    icl, rivals = grid["ICL"][dataset], _baselines(grid, dataset)
    second = max(rivals, key=lambda label: rivals[label].score(dataset).paper or 0)
    statement = Statement(
        "Table 1",
        f"ICL has a higher F1 than Table 1's baselines on {dataset}.",
        f"ICL {icl.score(dataset).paper}, {second} {rivals[second].score(dataset).paper}",
        f"Holds if its lead on the same splits is above 0 against every baseline. {OVER_SPLITS}",
        Needs(MIN_SPLITS, [dataset], ["icl", *(rival.method for rival in rivals.values())]),
        topic=f"Table 1's lead on {dataset}",
    )
    found: dict[str, Estimate | None] = dict.fromkeys(rivals)
    for label, rival in rivals.items():
        if lead := mean_over_splits(changes(icl, rival, [dataset])):
            own, other = np.mean(icl.paired(rival, dataset, "f1"), axis=1)
            found[label] = replace(lead, facts={"own": own, "other": other})
    return statement.judge(found, above=0, ours="ICL {own:.1f}, {part} {other:.1f}: lead {mean}")


def _significant(grid: Grid) -> Claim:
    tests = []
    for dataset, splits in _PAPERS_SPLITS.items():
        best = max(_baselines(grid, dataset).values(), key=lambda rival: rival.score(dataset).mean or -1)
        tests.append(SplitTest.of(dataset, grid["ICL"][dataset], best, level=0.001, papers_splits=splits))
    text = "On all four datasets, ICL beats the best other method with Wilcoxon's p < 0.001."
    statement = Statement(
        "Table 1", text, "p < 0.001 on 4 datasets", SPLIT_TEST_RULE, topic="Table 1's p < 0.001"
    )
    return split_test_claim(statement, tests)


def _strongest_baselines(grid: Grid) -> Claim:
    statement = Statement(
        "Table 1",
        "FB-AE and GOAD are the strongest of Table 1's baselines.",
        "mean F1 78.8 and 81.0, then DAGMM's 71.3",
        "Compares mean F1 over the datasets that the paper has for each pair. Holds if the 95% interval of "
        "the lead, from split noise, is above 0 for both against each other baseline; does not hold if one "
        "is below 0.",
        Needs(
            MIN_SPLITS, methods=[v.method for name in _PAPERS_SPLITS for v in _baselines(grid, name).values()]
        ),
        topic="FB-AE and GOAD as the strongest baselines",
    )
    found: dict[str, Estimate | None] = {}
    for other in (label for label in _baselines(grid, "thyroid") if label not in _STRONGEST):
        names = [name for name in _PAPERS_SPLITS if other in _baselines(grid, name)]
        for one in _STRONGEST:
            scores = [[grid[label][name].score(name) for label in (one, other)] for name in names]
            found[f"{one} over {other}"] = _lead(scores)
    return statement.judge(found, above=0, ours="lead of {part} {mean}")


def _lead(scores: list[list[Score]]) -> Estimate | None:
    """The first column's lead in the mean, from a row of two scores for each dataset."""
    counts = [score.splits for row in scores for score in row]
    if not all(counts):
        return None
    lead = np.array([[score.mean for score in row] for row in scores], float).mean(axis=0) @ [1, -1]
    return estimate_of(lead, redrawn(scores).mean(axis=1) @ [1, -1], scores, needed=len(scores))
