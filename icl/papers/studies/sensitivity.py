"""Figures 7 and 8: F1 as one setting varies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icl.core.wording import counted
from icl.papers import printed as papers
from icl.papers.evidence import (
    MIN_SPLITS,
    OVER_SPLITS,
    SMALL_LOSS,
    Estimate,
    Statement,
    changes,
    mean_over_splits,
)
from icl.papers.studies.ablations import FOUR_SETS
from icl.papers.studies.repeats import SUMMARY, first_repeats
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.labels import METRICS, split_range
from icl.render.outputs import Claim, Figure, Needs, Output, Score
from icl.render.style import COLOURS, line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_SYMBOLS = {"k": "k", "u": "u", "tau": "τ"}
_AXES = {"k": "Window width k", "u": "Embedding size u", "tau": "Temperature τ", "r": "Repeats r"}
#: Appendix C on Arrhythmia: the lowest and highest mean over k.
_PAPERS_RANGE = {"f1": (58.59, 67.2), "auc": (80.7, 84.3)}
_LEAST_WIDTHS = 8
_NOISE_NOTE = (
    f"Bands are one standard error either way. Points of fewer than {MIN_SPLITS} splits are not joined, and "
    "their bars take the SD from the default's splits."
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
        if self.splits < MIN_SPLITS:
            error = self.default_sd and self.default_sd / math.sqrt(self.splits)
            return ax.errorbar(x, means, error, elinewidth=0.7, capsize=1.5, **{**style, "linestyle": ""})
        errors = spreads / math.sqrt(self.splits)
        ax.fill_between(x, means - errors, means + errors, color=style["color"], alpha=0.18, linewidth=0)
        return ax.plot(x, means, **style)[0]


@per_protocol
def figure7(study: Study) -> list[Output]:
    found = {key: {name: _curve(study, name, key) for name in study.datasets} for key in _SYMBOLS}
    found["r"] = {name: _repeats_curve(study, name) for name in study.datasets}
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
    figure = Figure(study.name, study.title, partial(_draw_panels, curves, study.datasets), size, notes)
    return [*([figure] if curves else []), *(_insensitive(study, setting) for setting in _SYMBOLS)]


@per_protocol
def figure8(study: Study) -> list[Output]:
    dataset = "arrhythmia" if "arrhythmia" in study.datasets else next(iter(study.datasets), "")
    curves = {metric: _curve(study, dataset, "k", metric) for metric in _PAPERS_RANGE}
    default_k = _default_k(study, dataset)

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
        f"{counted(len(f1.points), 'value')} of k on {dataset}, of the {len(study.grid('k'))} listed, on the "
        f"{counted(f1.splits, 'split')} that all of them have. {_NOISE_NOTE} The paper averages 10 splits "
        "and finds its best F1 at k = 63."
    )
    # The values that have runs, and then others spread over the grid.
    others = _others(study, "k")
    started = [k for k, variant in others.items() if variant.values(dataset)]
    widths = dict.fromkeys([*started, *list(others)[:: max(1, len(others) // _LEAST_WIDTHS)]])
    needs = Needs(MIN_SPLITS, settings={"k": [None, *list(widths)[: max(len(started), _LEAST_WIDTHS - 1)]]})
    figures: list[Output] = [Figure(study.name, study.title, draw, (6.5, 2.8), [note])] if f1.points else []
    return [*figures, _range_claim(f1, needs), _baselines_claim(study, dataset, needs)]


def _default_k(study: Study, dataset: str) -> int | None:
    return next((record.diagnostics.get("k") for record in study.icl().records(dataset)), None)


def _curve(study: Study, dataset: str, setting: str, metric: str = "f1") -> Curve:
    """Scores on common splits: the default has many more runs, and other splits would look like an effect."""
    points = {}
    for value in study.grid(setting):
        variant = study.icl("", **{setting: value})
        x = _default_k(study, dataset) if value is None else value
        if x is not None and (by_seed := variant.values(dataset, metric)):
            points[x] = by_seed
    seeds = sorted(set.intersection(*map(set, points.values()))) if points else []
    scores = {x: Score.of(points[x][seed] for seed in seeds) for x in sorted(points) if seeds}
    return Curve(scores, study.icl().score(dataset, metric).sd)


def _repeats_curve(study: Study, dataset: str) -> Curve:
    summaries = study.icl().details(dataset, SUMMARY).values()
    most = max((len(summary["up_to"].get("f1", ())) for summary in summaries), default=0)
    scores: dict[float, Score] = {r: first_repeats(study, r).score(dataset) for r in range(1, most + 1)}
    return Curve(scores, study.icl().score(dataset).sd)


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


def _others(study: Study, setting: str) -> dict[Any, MethodVariant]:
    """By its value, each variant of the grid but the default."""
    variants = {value: study.icl("", **{setting: value}) for value in study.grid(setting)}
    default = study.icl().settings
    return {value: variant for value, variant in variants.items() if variant.settings != default}


def _insensitive(study: Study, setting: str) -> Claim:
    symbol, default = _SYMBOLS[setting], study.icl()
    found = {
        f"{symbol} = {value:g}": mean_over_splits(changes(variant, default, FOUR_SETS))
        for value, variant in _others(study, setting).items()
    }
    return Statement(
        "Figure 7",
        f"F1 is largely insensitive to {symbol}.",
        "shown in a figure, without numbers",
        f"Holds if no value of our grid lowers mean F1 over the four datasets by {SMALL_LOSS:g} points. "
        f"{OVER_SPLITS}",
        topic=f"insensitivity to {symbol}",
    ).judge(found, above=-SMALL_LOSS, ours="{mean} points of F1 for {part}")


def _range_claim(curve: Curve, needs: Needs) -> Claim:
    statement = Statement(
        "Figure 8",
        "On Arrhythmia, F1 is similar for every k.",
        "58.6 to 67.2",
        f"Holds if the means lie within {2 * SMALL_LOSS:g} points of each other. It needs {_LEAST_WIDTHS} "
        f"values of k with {MIN_SPLITS} splits.",
        needs,
        topic="insensitivity to k on Arrhythmia",
    )
    means = [score.mean for score in curve.points.values() if score.mean is not None]
    if len(means) < 2:
        return statement.untested()
    spread = max(means) - min(means)
    short_of = "values" if len(means) < _LEAST_WIDTHS else "splits" * (curve.splits < MIN_SPLITS)
    basis = f"{counted(len(means), 'value')} of k, {counted(curve.splits, 'split')}"
    found = Estimate(spread, spread, spread, basis, short_of)
    return statement.judge(found, below=2 * SMALL_LOSS, ours=f"{min(means):.1f} to {max(means):.1f}")


def _baselines_claim(study: Study, dataset: str, needs: Needs) -> Claim:
    statement = Statement(
        "Figure 8",
        "On Arrhythmia, ICL has a higher F1 than every baseline for every k.",
        "at least 58.6, although Table 3 gives KNN 61.8",
        f"Holds if each k leads the best baseline on the same splits, for {_LEAST_WIDTHS} values. "
        + OVER_SPLITS,
        replace(needs, methods=papers.METHODS),
        topic="ICL's lead on Arrhythmia with every k",
    )
    best = max(map(study.variant, papers.BASELINES), key=lambda rival: rival.score(dataset).mean or -1)
    widths = {f"k = {k}": variant for k, variant in _others(study, "k").items() if variant.values(dataset)}
    leads = {
        f"{part} against {best.label}": mean_over_splits(changes(variant, best, [dataset]))
        for part, variant in {**widths, "the default k": study.icl()}.items()
    }
    claim = statement.judge(leads if widths else None, above=0, ours="{mean} points of F1 for {part}")
    is_short = claim.verdict != "does not hold" and len(leads) < _LEAST_WIDTHS
    return replace(claim, verdict="too few runs") if is_short else claim
