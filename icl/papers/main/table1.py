"""Table 1: eight methods on the four datasets that earlier work used."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from icl.compare.leads import estimate
from icl.compare.scores import Scores, variant_label
from icl.compare.tables import mark_best
from icl.papers import printed
from icl.papers.evidence import Evidence, Parts, leads
from icl.papers.frames import Drawn, Plan, guests, per_protocol, plan_of, scores_of
from icl.papers.main.significance import largest_p
from icl.render.outputs import Score, Table

_PAPERS_SPLITS = {"arrhythmia": 500, "thyroid": 500, "kdd": 10, "kddrev": 10}
#: Our z-scores handicap DAGMM on arrhythmia, so a claim must also hold against this variant there.
_RESCALED, _HANDICAPPED = "dagmm scale=minmax", "*"


@per_protocol
def table1(runs: pd.DataFrame) -> Drawn:
    """Methods as rows, as in the paper."""
    plan, scores = plan_of(runs), scores_of(runs)
    grid = _grid(plan) | {scores.label(name): dict.fromkeys(scores.datasets, name) for name in guests(runs)}

    def cell(dataset: str, name: str | None) -> Score:
        found = scores.cell(dataset, name) if name else Score()
        is_handicapped = (name, dataset) == ("dagmm", "arrhythmia") and found.splits > 0
        return replace(found, mark=found.mark + _HANDICAPPED * is_handicapped)

    columns = {d: mark_best([cell(d, names.get(d)) for names in grid.values()]) for d in scores.datasets}
    cells = pd.DataFrame(columns, pd.Index(grid, name="Method"))
    return [Table.of(plan.name, plan.title, cells, notes=plan.notes)]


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


def _grid(plan: Plan) -> dict[str, dict[str, str]]:
    """The variant behind each cell, by the row's label and the dataset."""
    grid: dict[str, dict[str, str]] = {}
    for name, datasets in plan.variants.items():
        row = plan.options["rows"].get(name) or variant_label(name)
        grid.setdefault(row, {}).update(dict.fromkeys(datasets, name))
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
