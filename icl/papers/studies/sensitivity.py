"""Figures 7 and 8: F1 as one setting varies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from icl.compare.leads import FEWEST_SPLITS
from icl.core.wording import counted
from icl.papers import printed
from icl.papers.evidence import Evidence, Parts, leads
from icl.papers.frames import Drawn, details, per_protocol, plan_of, rows_of, scores_of
from icl.papers.studies.repeats import SUMMARY
from icl.render.curves import Curve, Panel, curves_figure, legend_below, plot_curve
from icl.render.labels import METRICS, split_range
from icl.render.outputs import Canvas, Figure
from icl.render.style import COLOURS

_AXES = {"k": "Window width k", "u": "Embedding size u", "tau": "Temperature τ", "r": "Repeats r"}
#: Appendix C on Arrhythmia: the lowest and highest mean over k.
_PAPERS_RANGE = {"f1": (58.59, 67.2), "auc": (80.7, 84.3)}
_LEAST_WIDTHS = 8
_NOISE_NOTE = (
    f"Bands are one standard error either way. Points of fewer than {FEWEST_SPLITS} splits are not joined, "
    "and their bars take the SD from the default's splits."
)


@dataclass(frozen=True)
class Sweep:
    """One metric on one dataset: a row for each split, and a column for each value of a setting."""

    scores: pd.DataFrame
    #: The default setting's SD over all its splits, for values with too few to have their own.
    default_sd: float

    @property
    def size(self) -> int:
        return 0 if self.scores.empty else len(self.scores.columns)

    @property
    def splits(self) -> int:
        return int(min(self.scores.count(), default=0))

    @property
    def curve(self) -> Curve:
        has_sd, means = self.splits >= FEWEST_SPLITS, self.scores.mean()
        errors = (self.scores.std() if has_sd else self.default_sd) / math.sqrt(self.splits)
        return Curve(means, (means - errors, means + errors), joined=has_sd)


@per_protocol
def figure7(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    found = {(key, name): _sweep(runs, name, key) for key in _AXES for name in plan.ordered_datasets}
    sound = {
        key: sweep for key, sweep in found.items() if sweep.size > 2 and not math.isnan(sweep.default_sd)
    }
    shown = sound or {key: sweep for key, sweep in found.items() if sweep.size > 1}
    panels = []
    for setting, label in _AXES.items():
        if curves := {name: sweep.curve for (key, name), sweep in shown.items() if key == setting}:
            values = sorted({x for curve in curves.values() for x in curve.values.index})
            axes = {"xlabel": label, "ylabel": "F1", "ylim": (0, 102)}
            panels.append(Panel(curves, axes, steps={x: f"{x:g}" for x in values}))
    notes = [
        f"Mean F1 over {split_range(sweep.splits for sweep in shown.values())}. {_NOISE_NOTE} A dataset is "
        "left out of a panel until it has three values, and two splits of the default. The other settings "
        "keep their defaults, which are k = 2, u = 200 and τ = 0.01 here. The paper's text does not list its "
        "values, so the grids are ours. "
        "The values of r are the first repeats of the default runs, so each line ends at its default."
    ]
    return [*curves_figure(plan.name, plan.title, panels, 2, notes)]


@per_protocol
def figure8(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    dataset = "arrhythmia" if "arrhythmia" in plan.datasets else next(iter(plan.datasets), "")
    sweeps = {metric: _sweep(runs, dataset, "k", metric) for metric in _PAPERS_RANGE}
    f1, default_k = sweeps["f1"], _default_k(runs, dataset)

    def draw(canvas: Canvas) -> None:
        for ax, (metric, sweep) in zip(canvas.subplots(1, 2), sweeps.items(), strict=True):
            if dataset == "arrhythmia":
                ax.axhspan(*_PAPERS_RANGE[metric], color="#e8e8e8", label="The paper's range", zorder=0)
            plot_curve(ax, sweep.curve, f"Ours, {counted(sweep.splits, 'split')}")
            if default_k:
                ax.axvline(default_k, color=COLOURS[1], linestyle=":", label=f"Default k = {default_k}")
            ax.set(xlabel=_AXES["k"], ylabel=METRICS[metric])
        legend_below(canvas)

    note = (
        f"{counted(f1.size, 'value')} of k on {dataset}, of the {len(plan.grid('k'))} listed, on the "
        f"{counted(f1.splits, 'split')} that all of them have. {_NOISE_NOTE} The paper averages 10 splits "
        "and finds its best F1 at k = 63."
    )
    return [Figure(plan.name, plan.title, draw, (6.5, 2.8), [note])] if f1.size else []


def changes(runs: pd.DataFrame, setting: str, datasets: Sequence[str]) -> Parts:
    """What each other value of the experiment's grid does to F1."""
    names = [plan_of(runs).icl(**{setting: value}) for value in plan_of(runs).grid(setting)]
    return leads(runs, [name for name in names if name != "icl"], "icl", "splits", datasets=datasets)


def spread_over_k(runs: pd.DataFrame) -> Evidence | None:
    sweep = _sweep(runs, "arrhythmia", "k")
    if sweep.size < 2:
        return None
    lowest, highest = sweep.scores.mean().agg(["min", "max"])
    short_of = "values" if sweep.size < _LEAST_WIDTHS else "splits" * (sweep.splits < FEWEST_SPLITS)
    basis = f"{counted(sweep.size, 'value')} of k, {counted(sweep.splits, 'split')}"
    return Evidence.exact(highest - lowest, basis, short_of, lowest=lowest, highest=highest)


def leads_over_k(runs: pd.DataFrame) -> Parts:
    """On arrhythmia, the lead over the best baseline of the default and of each other k that has runs."""
    plan, present = plan_of(runs), set(runs["name"][runs["dataset"] == "arrhythmia"])
    names = ["icl", *(name for name in plan.variants if name != "icl" and name in present)]
    best = scores_of(runs, "f1", printed.BASELINES, ["arrhythmia"]).means.iloc[0].fillna(-1).idxmax()
    found = leads(runs, names, best, "splits", datasets=["arrhythmia"]) if names[1:] else {}
    return {**found, **{f"value {number + 1}": None for number in range(len(found), _LEAST_WIDTHS)}}


def _default_k(runs: pd.DataFrame, dataset: str) -> int | None:
    return next((record.diagnostics.get("k") for record in rows_of(runs, "icl", dataset)["record"]), None)


def _sweep(runs: pd.DataFrame, dataset: str, setting: str, metric: str = "f1") -> Sweep:
    """Scores on common splits: the default has many more runs, and other splits would look like an effect."""
    plan = plan_of(runs)
    if dataset not in set(runs["dataset"][runs["method"] == "icl"]):
        return Sweep(pd.DataFrame(), math.nan)
    if setting == "r":
        summaries = details(runs, "icl", dataset, SUMMARY).values()
        points = pd.DataFrame([dict(enumerate(kept["up_to"].get(metric, ()), 1)) for kept in summaries])
    else:
        default_k = _default_k(runs, dataset)
        names = {plan.icl(**{setting: x}): x or default_k for x in plan.grid(setting)}
        own = runs[(runs["dataset"] == dataset) & runs["name"].isin([name for name in names if names[name]])]
        points = own.pivot_table(metric, "seed", "name").rename(columns=names).dropna()
    return Sweep(points.sort_index(axis="columns"), rows_of(runs, "icl", dataset)[metric].std())
