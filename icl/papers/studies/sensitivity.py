"""Figures 7 and 8: F1 as one setting varies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from icl.compare.leads import FEWEST_SPLITS
from icl.core.wording import counted
from icl.papers import printed
from icl.papers.evidence import Evidence, Parts, leads
from icl.papers.frames import Drawn, details, per_protocol, plan_of, rows_of, scores_of
from icl.papers.studies.repeats import SUMMARY
from icl.render.labels import METRICS, split_range
from icl.render.outputs import Figure, Score
from icl.render.style import COLOURS, line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_AXES = {"k": "Window width k", "u": "Embedding size u", "tau": "Temperature τ", "r": "Repeats r"}
#: Appendix C on Arrhythmia: the lowest and highest mean over k.
_PAPERS_RANGE = {"f1": (58.59, 67.2), "auc": (80.7, 84.3)}
_LEAST_WIDTHS = 8
_NOISE_NOTE = (
    f"Bands are one standard error either way. Points of fewer than {FEWEST_SPLITS} splits are not joined, "
    "and their bars take the SD from the default's splits."
)


@dataclass(frozen=True)
class Curve:
    """Scores by a setting's value, all on the same splits."""

    points: Mapping[float, Score]
    #: The default setting's SD over all its splits, for points with too few to have their own.
    default_sd: float | None = None

    @property
    def splits(self) -> int:
        return min((score.splits for score in self.points.values()), default=0)

    def plot(self, ax: "Axes", x: Any, style: Mapping[str, Any]) -> Any:
        means, spreads = np.array([(score.mean, score.sd) for score in self.points.values()], float).T
        if self.splits < FEWEST_SPLITS:
            error = self.default_sd and self.default_sd / math.sqrt(self.splits)
            return ax.errorbar(x, means, error, elinewidth=0.7, capsize=1.5, **{**style, "linestyle": ""})
        errors = spreads / math.sqrt(self.splits)
        ax.fill_between(x, means - errors, means + errors, color=style["color"], alpha=0.18, linewidth=0)
        return ax.plot(x, means, **style)[0]


@per_protocol
def figure7(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    datasets = printed.in_paper_order(plan.datasets)
    found = {key: {name: _curve(runs, name, key) for name in datasets} for key in _AXES}
    curves = {(key, name): c for key in found for name, c in found[key].items() if len(c.points) > 1}
    # Pairs of points, and points whose noise is unknown, are shown only if there is nothing else.
    curves = {key: c for key, c in curves.items() if len(c.points) > 2 and c.default_sd is not None} or curves
    notes = [
        f"Mean F1 over {split_range(curve.splits for curve in curves.values())}. {_NOISE_NOTE} A dataset is "
        "left out of a panel until it has three values, and two splits of the default. The other settings "
        "keep their defaults, which are k = 2, u = 200 and τ = 0.01 here. The paper's text does not list its "
        "values, so the grids are ours. "
        "The values of r are the first repeats of the default runs, so each line ends at its default."
    ]
    size = (6.5, 0.4 + 2.1 * math.ceil(len({key for key, _ in curves}) / 2))
    draw = partial(_draw_panels, curves, datasets)
    return [Figure(plan.name, plan.title, draw, size, notes)] if curves else []


@per_protocol
def figure8(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    dataset = "arrhythmia" if "arrhythmia" in plan.datasets else next(iter(plan.datasets), "")
    curves = {metric: _curve(runs, dataset, "k", metric) for metric in _PAPERS_RANGE}
    default_k = _default_k(runs, dataset)

    def draw(canvas: "Canvas") -> None:
        for ax, (metric, curve) in zip(canvas.subplots(1, 2), curves.items(), strict=True):
            if dataset == "arrhythmia":
                ax.axhspan(
                    *_PAPERS_RANGE[metric], color="#e8e8e8", label="The paper's range over k", zorder=0
                )
            label = f"Ours, {counted(curve.splits, 'split')}"
            curve.plot(ax, list(curve.points), {**line_style(0), "markersize": 3, "label": label})
            if default_k:
                ax.axvline(default_k, color=COLOURS[1], linestyle=":", label=f"Default k = {default_k}")
            ax.set(xlabel=_AXES["k"], ylabel=METRICS[metric])
        canvas.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)

    f1 = curves["f1"]
    note = (
        f"{counted(len(f1.points), 'value')} of k on {dataset}, of the {len(plan.grid('k'))} listed, on the "
        f"{counted(f1.splits, 'split')} that all of them have. {_NOISE_NOTE} The paper averages 10 splits "
        "and finds its best F1 at k = 63."
    )
    return [Figure(plan.name, plan.title, draw, (6.5, 2.8), [note])] if f1.points else []


def changes(runs: pd.DataFrame, setting: str, datasets: Sequence[str]) -> Parts:
    """What each other value of the experiment's grid does to F1."""
    names = [plan_of(runs).icl(**{setting: value}) for value in plan_of(runs).grid(setting)]
    return leads(runs, [name for name in names if name != "icl"], "icl", "splits", datasets=datasets)


def spread_over_k(runs: pd.DataFrame) -> Evidence | None:
    curve = _curve(runs, "arrhythmia", "k")
    means = [score.mean for score in curve.points.values() if score.mean is not None]
    if len(means) < 2:
        return None
    short_of = "values" if len(means) < _LEAST_WIDTHS else "splits" * (curve.splits < FEWEST_SPLITS)
    basis = f"{counted(len(means), 'value')} of k, {counted(curve.splits, 'split')}"
    return Evidence.exact(max(means) - min(means), basis, short_of, lowest=min(means), highest=max(means))


def leads_over_k(runs: pd.DataFrame) -> Parts:
    """On arrhythmia, the lead over the best baseline of the default and of each other k that has runs."""
    plan, present = plan_of(runs), set(runs["name"][runs["dataset"] == "arrhythmia"])
    names = ["icl", *(name for name in plan.variants() if name != "icl" and name in present)]
    best = scores_of(runs, "f1", printed.BASELINES, ["arrhythmia"]).means.iloc[0].fillna(-1).idxmax()
    found = leads(runs, names, best, "splits", datasets=["arrhythmia"]) if names[1:] else {}
    return found | {f"value {number + 1}": None for number in range(len(found), _LEAST_WIDTHS)}


def _default_k(runs: pd.DataFrame, dataset: str) -> int | None:
    return next((record.diagnostics.get("k") for record in rows_of(runs, "icl", dataset)["record"]), None)


def _curve(runs: pd.DataFrame, dataset: str, setting: str, metric: str = "f1") -> Curve:
    """Scores on common splits: the default has many more runs, and other splits would look like an effect."""
    plan = plan_of(runs)
    if dataset not in set(runs["dataset"][runs["method"] == "icl"]):
        return Curve({})
    if setting == "r":
        summaries = details(runs, "icl", dataset, SUMMARY).values()
        points = pd.DataFrame([dict(enumerate(kept["up_to"].get(metric, ()), 1)) for kept in summaries])
    else:
        default_k = _default_k(runs, dataset)
        names = {plan.icl(**{setting: x}): x or default_k for x in plan.grid(setting)}
        own = runs[(runs["dataset"] == dataset) & runs["name"].isin([name for name in names if names[name]])]
        points = own.pivot_table(metric, "seed", "name").rename(columns=names).dropna()
    scores = {x: Score.of(points[x].dropna()) for x in sorted(points) if len(points)}
    return Curve(scores, Score.of(rows_of(runs, "icl", dataset)[metric].dropna()).sd)


def _draw_panels(curves: Mapping[tuple[str, str], Curve], datasets: list[str], canvas: "Canvas") -> None:
    settings, legend = list(dict.fromkeys(setting for setting, _ in curves)), {}
    for number, setting in enumerate(settings):
        ax = canvas.add_subplot(math.ceil(len(settings) / 2), min(len(settings), 2), number + 1)
        panel = {name: curve for (key, name), curve in curves.items() if key == setting}
        values = sorted({value for curve in panel.values() for value in curve.points})
        for name, curve in panel.items():
            x = [values.index(value) for value in curve.points]
            legend[plain_label(name)] = curve.plot(ax, x, line_style(datasets.index(name)))
        ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        ax.set(xlabel=_AXES[setting], ylabel="" if number % 2 else "F1", ylim=(0, 102))
        ax.grid(axis="y")
    canvas.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
