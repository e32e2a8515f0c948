"""Which column an explanation names: the paper's two examples, and faults that we planted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.papers.evidence import (
    MIN_SPLITS,
    OVER_SPLITS,
    Estimate,
    Statement,
    mean_over_splits,
)
from icl.papers.studies import gaussian
from icl.papers.study import Study, per_protocol
from icl.render.labels import split_range
from icl.render.outputs import BEYOND, Cell, Claim, Figure, Needs, Output, Score, Table
from icl.render.style import line_style

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_EXPLAINERS = {
    "default": "Counterfactual",
    "windows": "Windows, mean",
    "window_sums": "Windows, sum",
    "z_scores": "z-scores",
}
_FAULTS = {"shifted": "shifted cell", "broken_relation": "broken relation"}
#: The continuous columns of UCI's ann-thyroid, in the order that ODDS keeps, with the paper's shares.
_THYROID = {"Age": 0.0, "TSH": 12.0, "T3": 83.0, "TT4": 0.0, "T4U": 5.0, "FTI": 0.0}
_T3, _PAIR = [2], [1, 2]
_RELATED = ("synthetic_related_8", "synthetic_related_30")
_READINGS = (
    "The paper aggregates the losses of the windows that hold a feature without saying how: "
    'the mean is explain(X, method="windows"), and the sum favours inner features, which more windows hold.'
)


@per_protocol
def explanations(study: Study) -> list[Output]:
    thyroid = [kept["detected"] for kept in study.icl().details("thyroid", "leading_columns").values()]
    pair = [
        kept["flagged"] for kept in study.icl(repeats=1).details(gaussian.DATASET, "leading_columns").values()
    ]
    planted = [block for block in study.experiment.blocks if "planted_faults" in block.measures]
    datasets = [name for block in planted for name in block.datasets]
    others = [method for block in planted for method in block.methods if method != "icl"]
    return [
        _leaders_table(
            f"{study.name}-thyroid",
            "Section 4: the leading feature of the anomalies detected in Thyroid",
            thyroid,
            [(name, [column], share) for column, (name, share) in enumerate(_THYROID.items())],
            "Percent of the true anomalies among the flagged rows.",
        ),
        _leaders_table(
            f"{study.name}-gaussian",
            "Section 4: the leading feature of the rows flagged in the Gaussian study",
            pair,
            [*((f"Feature {j + 1}", [j], None) for j in range(4)), ("The pair, 2 or 3", _PAIR, 89.0)],
            "Percent of the flagged rows; guessing names the pair in 50%. With k = 2 the sum can name no "
            f"other feature, except in a tie. {gaussian.RECIPE}",
        ),
        _faults_table(study, datasets, others),
        *_positions_figure(study),
        _leader_claim(
            "On Thyroid, T3 leads the explanations of the detected anomalies.", "thyroid", thyroid, _T3, 83
        ),
        replace(
            _leader_claim(
                "In the Gaussian study, the correlated pair leads the explanations.",
                gaussian.DATASET,
                pair,
                _PAIR,
                89,
            ),
            evidence=f"{study.name}-gaussian",
        ),
        _faults_claim(study),
    ]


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


def _leader_claim(
    text: str, dataset: str, runs: Sequence[Mapping[str, Any]], columns: list[int], theirs: int
) -> Claim:
    found = {explainer: _lead_shares(runs, explainer, columns) for explainer in _EXPLAINERS}
    ours = "{mean}% by the mean window loss"
    if found["windows"]:
        by_sum, by_default = np.mean(found["window_sums"]), np.mean(found["default"])
        ours += f" ({by_sum:.0f}% by the sum, {by_default:.0f}% by counterfactuals)"
    rule = (
        f"Holds if, by the mean loss of a feature's windows, the share is above {theirs - 10}%. {OVER_SPLITS}"
    )
    needs, topic = Needs(MIN_SPLITS, [dataset], ["icl"]), f"the explanation of {dataset}"
    share = mean_over_splits({dataset: found["windows"]}, percent=True)
    statement = Statement("Section 4", text, f"{theirs}%", rule, needs, topic=topic)
    return statement.judge(share, above=theirs - 10, ours=ours, form=".0f")


def _planted(study: Study, dataset: str, fault: str, method: str = "icl") -> list[Mapping[str, Any]]:
    runs = [kept[fault] for kept in study.variant(method).details(dataset, "planted_faults").values()]
    return [run for run in runs if sum(run["planted"])]


def _hit_rates(runs: Iterable[Mapping[str, Any]], explainer: str) -> list[float]:
    return [100 * sum(run["hits"][explainer]) / sum(run["planted"]) for run in runs]


def _by_column(runs: Sequence[Mapping[str, Any]], explainer: str) -> Floats:
    """The hit rate in each column, pooled over runs; NaN where nothing could be planted."""
    planted = np.sum([run["planted"] for run in runs], axis=0)
    hits = np.sum([run["hits"][explainer] for run in runs], axis=0)
    return np.divide(100 * hits, planted, out=np.full(len(planted), np.nan), where=planted > 0)


def _faults_table(study: Study, datasets: Sequence[str], others: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for fault, words in _FAULTS.items():
        for dataset in datasets:
            runs = _planted(study, dataset, fault)
            rivals = [_planted(study, dataset, fault, method) for method in others]
            known = next((found for found in (runs, *rivals) if found), [])
            rows.append(
                [
                    words,
                    dataset,
                    Score(100 / len(known[0]["planted"]) if known else None),
                    Score.of(_hit_rates(known, "z_scores")),
                    Score.of(_hit_rates(runs, "windows")),
                    Score.of(_hit_rates(runs, "default")),
                    Score(float(np.nanmin(_by_column(runs, "default"))) if runs else None),
                    *(Score.of(_hit_rates(found, "default")) for found in rivals),
                ]
            )
    columns = ["Fault", "Dataset", "Chance", "z-scores", "ICL, windows", "ICL", "ICL, worst column"]
    note = (
        "Percent of rows in which the spoiled column leads. Each run spoils one cell in about 240 normal "
        "test rows, every column equally often. A shift is 5 SDs outwards. A broken relation takes the "
        "value half of the column's ranks away, which is ordinary by itself; in real data, a column that "
        "follows no other one leaves nothing to find. The synthetic columns follow 2 or 4 common factors, "
        "with noise of SD 0.1."
    )
    title = "Planted faults: how often the explanation names the spoiled cell"
    return Table(study.name, title, [*columns, *map(method_label, others)], rows, notes=[note])


def _positions_figure(study: Study) -> list[Output]:
    panels = {(fault, name): _planted(study, name, fault) for fault in _FAULTS for name in _RELATED}
    if not any(panels.values()):
        return []
    note = (
        f"ICL on the synthetic sets, pooled over {split_range(map(len, panels.values()))}. The dotted line "
        "is chance."
    )
    title = "Planted faults by the position of the spoiled column"
    return [Figure(f"{study.name}-positions", title, partial(_draw_positions, panels), (7.0, 4.2), [note])]


def _draw_positions(panels: Mapping[tuple[str, str], Sequence[Mapping[str, Any]]], canvas: "Canvas") -> None:
    axes = canvas.subplots(2, 2, sharey=True, sharex="col", width_ratios=(1, 2))
    legend = {}
    for ax, ((fault, _), runs) in zip(axes.flat, panels.items(), strict=True):
        if not runs:
            continue
        d = len(runs[0]["planted"])
        for index, explainer in enumerate(("default", "windows", "z_scores")):
            style = {**line_style(index), "markersize": 5 if index == 0 else 3}
            (legend[_EXPLAINERS[explainer]],) = ax.plot(range(1, d + 1), _by_column(runs, explainer), **style)
        ax.axhline(100 / d, color="#555555", linewidth=0.9, linestyle=":")
        ax.set(title=f"{_FAULTS[fault].capitalize()}, {d} columns", ylim=(-4, 104))
        ax.locator_params(axis="x", integer=True)
    for left, bottom in zip(axes[:, 0], axes[-1], strict=True):
        left.set_ylabel("Named first (%)")
        bottom.set_xlabel("Spoiled column")
    canvas.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)


def _faults_claim(study: Study) -> Claim:
    found: dict[str, Estimate | None] = {
        f"a {words}": mean_over_splits(
            {name: _hit_rates(_planted(study, name, fault), "default") for name in _RELATED}, percent=True
        )
        for fault, words in _FAULTS.items()
    }
    return Statement(
        "Explanations",
        "When one cell is wrong, ICL's default explanation names it in 90% of rows.",
        "–",
        f"Holds if it does for both kinds of planted fault, over the two synthetic sets. {OVER_SPLITS}",
        Needs(MIN_SPLITS, _RELATED, ["icl"]),
        BEYOND,
        study.name,
    ).judge(found, above=90, ours="{mean}% for {part}, the harder kind", form=".1f")
