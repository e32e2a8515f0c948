"""Which column an explanation names: the paper's two examples, and faults that we planted."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from icl.core.methods import method_label
from icl.papers.evidence import Evidence, Parts, mean_of_splits
from icl.papers.frames import Drawn, details, per_protocol, plan_of
from icl.papers.studies import gaussian
from icl.render.curves import Curve, Panel, curves_figure
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Score, Table

_EXPLAINERS = {
    "default": "Counterfactual",
    "windows": "Windows, mean",
    "window_sums": "Windows, sum",
    "z_scores": "z-scores",
}
_FAULTS = {"shifted": "shifted cell", "broken_relation": "broken relation"}
#: The continuous columns of UCI's ann-thyroid, in the order that ODDS keeps, with the paper's shares.
_THYROID = {"Age": 0.0, "TSH": 12.0, "T3": 83.0, "TT4": 0.0, "T4U": 5.0, "FTI": 0.0}
#: The paper's two examples: the variant, the dataset, the rows that count, and the columns that should lead.
_EXAMPLES = {
    "thyroid": ("icl", "thyroid", "detected", [2]),
    "gaussian": ("icl repeats=1", gaussian.DATASET, "flagged", [1, 2]),
}
_RELATED = ("synthetic_related_8", "synthetic_related_30")
_READINGS = (
    "The paper aggregates the losses of the windows that hold a feature without saying how: "
    'the mean is explain(X, method="windows"), and the sum favours inner features, which more windows hold.'
)


@per_protocol
def explanations(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    planted = [block for block in plan.blocks if "planted_faults" in block.measures]
    datasets = [name for block in planted for name in block.datasets]
    others = [method for block in planted for method in block.methods if method != "icl"]
    return [
        _leaders_table(
            f"{plan.name}-thyroid",
            "Section 4: the leading feature of the anomalies detected in Thyroid",
            _leaders(runs, "thyroid"),
            [(name, [column], share) for column, (name, share) in enumerate(_THYROID.items())],
            "Percent of the true anomalies among the flagged rows.",
        ),
        _leaders_table(
            f"{plan.name}-gaussian",
            "Section 4: the leading feature of the rows flagged in the Gaussian study",
            _leaders(runs, "gaussian"),
            [*((f"Feature {j + 1}", [j], None) for j in range(4)), ("The pair, 2 or 3", [1, 2], 89.0)],
            "Percent of the flagged rows; guessing names the pair in 50%. With k = 2 the sum can name no "
            f"other feature, except in a tie. {gaussian.RECIPE}",
        ),
        _faults_table(runs, datasets, others),
        *_positions_figure(runs),
    ]


def leading_share(runs: pd.DataFrame, example: str) -> Evidence | None:
    """The percentage of rows that the paper's columns lead by the mean window loss, and by the other ways."""
    shares = {way: _lead_shares(_leaders(runs, example), way, _EXAMPLES[example][-1]) for way in _EXPLAINERS}
    found = mean_of_splits({example: shares["windows"]}, percent=True)
    return found and found.noting(**{way: np.mean(values) for way, values in shares.items()})


def planted_hits(runs: pd.DataFrame) -> Parts:
    return {
        words: mean_of_splits(
            {n: _hit_rates(_planted(runs, n, fault), "default") for n in _RELATED}, percent=True
        )
        for fault, words in _FAULTS.items()
    }


def _leaders(runs: pd.DataFrame, example: str) -> list[Mapping[str, Any]]:
    name, dataset, rows, _ = _EXAMPLES[example]
    return [kept[rows] for kept in details(runs, name, dataset, "leading_columns").values()]


def _lead_shares(runs: Iterable[Mapping[str, Any]], explainer: str, columns: Sequence[int]) -> list[float]:
    """For each run that flagged something, the percentage of rows led by one of `columns`."""
    counts = [np.array(run[explainer]) for run in runs]
    return [100 * count[list(columns)].sum() / count.sum() for count in counts if count.sum()]


def _leaders_table(
    name: str,
    title: str,
    runs: Sequence[Mapping[str, Any]],
    features: Sequence[tuple[str, list[int], float | None]],
    note: str,
) -> Table:
    rows: list[list[Cell]] = []
    for label, columns, theirs in features:
        beside = {"windows": theirs}
        rows.append(
            [label, *(Score.of(_lead_shares(runs, e, columns), paper=beside.get(e)) for e in _EXPLAINERS)]
        )
    return Table(name, title, ["Feature", *_EXPLAINERS.values()], rows, notes=[note, _READINGS])


def _planted(runs: pd.DataFrame, dataset: str, fault: str, method: str = "icl") -> list[Mapping[str, Any]]:
    found = [kept[fault] for kept in details(runs, method, dataset, "planted_faults").values()]
    return [run for run in found if sum(run["planted"])]


def _hit_rates(runs: Iterable[Mapping[str, Any]], explainer: str) -> list[float]:
    return [100 * sum(run["hits"][explainer]) / sum(run["planted"]) for run in runs]


def _by_column(runs: Sequence[Mapping[str, Any]], explainer: str) -> "pd.Series[float]":
    """The hit rate in each column from 1, pooled over runs; NaN where nothing could be planted."""
    hits = pd.DataFrame(run["hits"][explainer] for run in runs).sum()
    return (100 * hits / pd.DataFrame(run["planted"] for run in runs).sum()).rename(lambda column: column + 1)


def _faults_table(runs: pd.DataFrame, datasets: Sequence[str], others: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for fault, words in _FAULTS.items():
        for dataset in datasets:
            icl = _planted(runs, dataset, fault)
            rivals = [_planted(runs, dataset, fault, method) for method in others]
            known = next((found for found in (icl, *rivals) if found), [])
            rows.append(
                [
                    words,
                    dataset,
                    Score(100 / len(known[0]["planted"]) if known else None),
                    Score.of(_hit_rates(known, "z_scores")),
                    Score.of(_hit_rates(icl, "windows")),
                    Score.of(_hit_rates(icl, "default")),
                    Score(_by_column(icl, "default").min() if icl else None),
                    *(Score.of(_hit_rates(found, "default")) for found in rivals),
                ]
            )
    columns = ["Fault", "Dataset", "Chance", "z-scores", "ICL, windows", "ICL", "ICL, worst column"]
    note = (
        "Percent of rows in which the spoiled column leads. Each run spoils one cell in about 240 normal "
        "test rows, every column equally often. A shift is 5 SDs outwards. A broken relation moves the "
        "cell by 50 percentiles of its column, to a value that is ordinary by itself, so it cannot be "
        "found in a column that follows no other. The synthetic columns follow 2 or 4 common factors, "
        "with noise of SD 0.1."
    )
    title = "Planted faults: how often the explanation names the spoiled cell"
    return Table(plan_of(runs).name, title, [*columns, *map(method_label, others)], rows, notes=[note])


def _positions_figure(runs: pd.DataFrame) -> list[Figure]:
    panels, splits = [], []
    for (fault, words), dataset in product(_FAULTS.items(), _RELATED):
        if found := _planted(runs, dataset, fault):
            d = len(found[0]["planted"])
            curves = {
                _EXPLAINERS[way]: Curve(_by_column(found, way)) for way in ("default", "windows", "z_scores")
            }
            labels = {"xlabel": "Spoiled column", "ylabel": "Named first (%)", "ylim": (-4, 104)}
            panels.append(
                Panel(curves, {"title": f"{words.capitalize()}, {d} columns", **labels}, chance=100 / d)
            )
            splits.append(len(found))
    note = f"ICL on the synthetic sets, pooled over {split_range(splits)}. The dotted line is chance."
    title = "Planted faults by the position of the spoiled column"
    return curves_figure(f"{plan_of(runs).name}-positions", title, panels, len(_RELATED), [note])
