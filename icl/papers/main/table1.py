"""Table 1: eight methods on the four datasets that earlier work used."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from icl.compare.leads import estimate
from icl.compare.scores import Scores, variant_label
from icl.compare.tables import mark_best
from icl.core.methods import method_label
from icl.harness.experiment import load_experiment
from icl.papers import printed
from icl.papers.evidence import Evidence, Parts, leads
from icl.papers.frames import Drawn, Plan, guests, per_protocol, plan_of, scores_of
from icl.papers.main.significance import largest_p
from icl.render.outputs import Cell, Score, Table

_PAPERS_SPLITS = {"arrhythmia": 500, "thyroid": 500, "kdd": 10, "kddrev": 10}
#: Our z-scores handicap DAGMM on arrhythmia, so a claim must also hold against this variant there.
_RESCALED, _HANDICAPPED = "dagmm scale=minmax", "*"
_NOTES = (
    f"{printed.QUOTED} Quoted by the paper from other protocols, so not comparable with ours. OC-SVM and "
    "DAGMM come from Zong et al., whose test sets hold half of the anomalies. LOF, FB-AE and GOAD come from "
    "Bergman & Hoshen, who do not shuffle arrhythmia and thyroid.",
    f"{_HANDICAPPED} An effect of our z-scores, which magnify arrhythmia's nearly constant columns; DAGMM's "
    "paper names no scaling. The experiment gaps runs it with others. No scaling is best on every dataset.",
    "GOAD runs in each dataset's own configuration. DROCC runs in the one that the paper reports: "
    "Thyroid's on arrhythmia and Abalone's on thyroid; on kdd and kddrev, where it reports none, "
    "Thyroid's. OC-SVM and LOF see z-scores. FB-AE's sizes are unpublished, and are our choice.",
)


@per_protocol
def table1(runs: pd.DataFrame) -> Drawn:
    """Methods as rows, as in the paper."""
    plan, scores = plan_of(runs), scores_of(runs)
    usual, grid = _grid(Plan(**vars(load_experiment("table1")))), dict[str, dict[str, Score]]()
    for name, datasets in {**plan.variants(), **dict.fromkeys(guests(runs), scores.datasets)}.items():
        for dataset in datasets:
            row = (
                _row_label(name)
                if usual.get(_row_label(name), {}).get(dataset) == name
                else variant_label(name)
            )
            cell = scores.cell(dataset, name)
            if (name, dataset) == ("dagmm", "arrhythmia") and cell.splits:
                cell = replace(cell, mark=cell.mark + _HANDICAPPED)
            grid.setdefault(row, {})[dataset] = cell
    columns = [mark_best([cells.get(name, Score()) for cells in grid.values()]) for name in scores.datasets]
    rows: list[list[Cell]] = [[row, *cells] for row, *cells in zip(grid, *columns, strict=True)]
    return [Table(plan.name, plan.title, ["Method", *scores.datasets], rows, notes=_NOTES)]


def leads_on(runs: pd.DataFrame, dataset: str) -> Parts:
    return leads(runs, "icl", _rivals(runs, dataset), "splits", datasets=[dataset])


def tests_over_splits(runs: pd.DataFrame, level: float) -> Evidence | None:
    tests = {}
    for dataset, splits in _PAPERS_SPLITS.items():
        scores = scores_of(runs, "f1", ["icl", *_rivals(runs, dataset)], [dataset])
        best = scores.means.loc[dataset].drop("icl").fillna(-1).idxmax()
        tests[dataset] = (scores.lead("icl", best, over="splits"), splits)
    return largest_p(tests, level)


def strongest_baselines(runs: pd.DataFrame) -> Parts:
    rows = _baselines(runs)
    rows["DAGMM, min-max on arrhythmia"] = {**rows["DAGMM"], "arrhythmia": _RESCALED}
    scores = scores_of(runs, "f1", [name for row in rows.values() for name in row.values()], _PAPERS_SPLITS)
    strongest = {row: rows.pop(row) for row in ("FB-AE", "GOAD")}
    return {
        f"{first} over {second}": _lead(scores, own, other)
        for first, own in strongest.items()
        for second, other in rows.items()
    }


def _lead(scores: Scores, own: Mapping[str, str], other: Mapping[str, str]) -> Evidence | None:
    """One row's lead over another, each given as its variants by dataset."""
    differences = {
        dataset: (scores.of_method(own[dataset]) - scores.of_method(name)).loc[dataset].dropna().tolist()
        for dataset, name in other.items()
    }
    found = estimate(differences, over="splits") if all(differences.values()) else None
    if found is None:
        return None
    return Evidence(found.mean, found.low, found.high, found.basis, "splits" * (not found.has_interval))


def _row_label(name: str) -> str:
    """All configurations of GOAD share a row, and so do DROCC's."""
    method = name.partition(" ")[0]
    return method_label(method).split()[0] if method in printed.DEEP_BASELINES else method_label(method)


def _grid(plan: Plan) -> dict[str, dict[str, str]]:
    """The variant behind each cell, by the row's label and the dataset."""
    grid: dict[str, dict[str, str]] = {}
    for name, datasets in plan.variants().items():
        grid.setdefault(_row_label(name), {}).update(dict.fromkeys(datasets, name))
    return grid


def _baselines(runs: pd.DataFrame) -> dict[str, dict[str, str]]:
    """The cells of `_grid` for which the paper has a baseline's value."""
    cells = {
        row: {d: name for d, name in names.items() if printed.column(name, "1").get((d, "f1"), Score()).paper}
        for row, names in _grid(plan_of(runs)).items()
    }
    return {row: names for row, names in cells.items() if row != "ICL" and "thyroid" in names}


def _rivals(runs: pd.DataFrame, dataset: str) -> list[str]:
    names = [row[dataset] for row in _baselines(runs).values() if dataset in row]
    return [*names, _RESCALED] if dataset == "arrhythmia" else names
