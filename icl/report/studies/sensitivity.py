"""Figures 7 and 8: F1 as one setting varies."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icl.core.methods import method_label
from icl.core.wording import counted
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.claims import MIN_SPLITS
from icl.report.render.labels import METRICS
from icl.report.render.outputs import Claim, Figure, Output, Score
from icl.report.render.style import COLOURS, line_style, plain_label
from icl.report.studies.ablations import FOUR_SETS
from icl.report.studies.evidence import OVER_SPLITS, SMALL_LOSS, Statement, changes, over_splits, split_range
from icl.report.studies.study import Study, Variant

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

#: From a setting's value to the score there.
Line = dict[float, Score]

_SYMBOLS = {"k": "k", "u": "u", "tau": "τ"}
_AXES = {"k": "Window width k", "u": "Embedding size u", "tau": "Temperature τ", "r": "Repeats r"}
#: Appendix C on Arrhythmia: the lowest and highest mean over k.
_PAPERS_RANGE = {"f1": (58.59, 67.2), "auc": (80.7, 84.3)}
_LEAST_WIDTHS = 8


def figure7(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    lines = {setting: {name: _line(study, name, setting) for name in study.datasets} for setting in _SYMBOLS}
    lines["r"] = {name: _repeats_line(study, name) for name in study.datasets}
    sizes = [score.splits for panel in lines.values() for line in panel.values() for score in line.values()]
    note = (
        f"Mean F1 and its SD over {split_range(sizes)}; the other settings keep their defaults, which are k "
        "= 2, u = 200 and τ = 0.01 here. Points are set slightly apart. The paper's text does not list its "
        "values, so the grids are ours. For k, u and τ a line uses only the splits that all its points "
        "have. The values of r are the first repeats of the default runs, so each line ends at its "
        "dataset's default."
    )
    figure = Figure(study.name, study.title, partial(_draw_panels, lines), (8.0, 5.4), [note])
    return [*([figure] if sizes else []), *(_insensitive(study, setting) for setting in _SYMBOLS)]


def figure8(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    dataset = "arrhythmia" if "arrhythmia" in study.datasets else next(iter(study.datasets), "")
    lines = {metric: _line(study, dataset, "k", metric) for metric in _PAPERS_RANGE}
    default_k = next((record.diagnostics["k"] for record in study.runs(dataset)), None)

    def draw(canvas: "Canvas") -> None:
        for ax, (metric, line) in zip(canvas.subplots(1, 2), lines.items(), strict=True):
            if dataset == "arrhythmia":
                ax.axhspan(
                    *_PAPERS_RANGE[metric], color="#e8e8e8", label="The paper's range over k", zorder=0
                )
            _plot(ax, np.array(list(line)), line, {**line_style(0), "markersize": 3, "label": "Ours"})
            if default_k:
                ax.axvline(default_k, color=COLOURS[1], linestyle=":", label=f"Default k = {default_k}")
            ax.set(xlabel=_AXES["k"], ylabel=METRICS[metric])
        canvas.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)

    note = (
        f"{counted(len(lines['f1']), 'value')} of k on {dataset}, of the {len(study.grid('k'))} listed: "
        f"mean and SD over the {split_range(score.splits for score in lines['f1'].values())} that all of "
        "them have. The paper averages 10 splits and finds its best F1 at k = 63."
    )
    figures: list[Output] = [Figure(study.name, study.title, draw, (8.0, 3.3), [note])] if lines["f1"] else []
    return [*figures, _range_claim(lines["f1"]), _baselines_claim(study, dataset)]


def _line(study: Study, dataset: str, setting: str, metric: str = "f1") -> Line:
    """Scores on common splits: the default has many more runs, and other splits would look like an effect."""
    points = {}
    for value in study.grid(setting):
        if runs := study.runs(dataset, {setting: value}):
            position = runs[0].diagnostics["k"] if value is None else value
            points[position] = {r.run.seed: r.metrics[metric] for r in runs if metric in r.metrics}
    shared = set.intersection(*map(set, points.values())) if points else set()
    return {x: Score.of(points[x][seed] for seed in sorted(shared)) for x in sorted(points) if shared}


def _repeats_line(study: Study, dataset: str) -> Line:
    most = max(
        (len(s["up_to"].get("f1", ())) for s in study.details(dataset, "window_summary").values()), default=0
    )
    return {r: Score.of(study.up_to(r)(dataset, "f1").values()) for r in range(1, most + 1)}


def _draw_panels(lines: Mapping[str, Mapping[str, Line]], canvas: "Canvas") -> None:
    axes = canvas.subplots(2, 2, sharey=True)
    legend = {}
    for ax, (setting, panel) in zip(axes.flat, lines.items(), strict=True):
        values = sorted({value for line in panel.values() for value in line})
        for index, (name, line) in enumerate(panel.items()):
            if line:
                apart = 0.012 * len(values) * (index - (len(panel) - 1) / 2)
                x = np.array([values.index(value) for value in line]) + apart
                legend[plain_label(name)] = _plot(ax, x, line, line_style(index))
        ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        ax.set(xlabel=_AXES[setting], ylim=(0, 102))
        ax.grid(axis="y")
    for ax in axes[:, 0]:
        ax.set_ylabel("F1")
    canvas.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)


def _plot(ax: "Axes", x: Any, line: Line, style: Mapping[str, Any]) -> Any:
    means, spreads = np.array([(score.mean, score.sd or 0) for score in line.values()]).T
    ax.vlines(x, means - spreads, means + spreads, color=style["color"], linewidth=0.8)
    return ax.plot(x, means, **style)[0]


def _others(study: Study, setting: str) -> dict[str, Variant]:
    """Each value of the grid but the default."""
    default = study.contender().settings
    return {
        f"{_SYMBOLS[setting]} = {value:g}": study.variant("", {setting: value})
        for value in study.grid(setting)
        if study.contender({setting: value}).settings != default
    }


def _insensitive(study: Study, setting: str) -> Claim:
    default = study.default()
    found = {part: over_splits(changes(v, default, FOUR_SETS)) for part, v in _others(study, setting).items()}
    return Statement(
        "Figure 7",
        f"F1 is largely insensitive to {_SYMBOLS[setting]}.",
        "shown in a figure, without numbers",
        f"Holds if no value of our grid lowers mean F1 over the four datasets by {SMALL_LOSS:g} points. "
        f"{OVER_SPLITS}",
    ).judged_on_all(found, lambda e: e.above(-SMALL_LOSS))


def _range_claim(line: Line) -> Claim:
    statement = Statement(
        "Figure 8",
        "On Arrhythmia, F1 is similar for every k.",
        "58.6 to 67.2",
        f"Holds if the means lie within {2 * SMALL_LOSS:g} points of each other. It needs {_LEAST_WIDTHS} "
        f"values of k with {MIN_SPLITS} splits.",
    )
    means = [score.mean for score in line.values() if score.mean is not None]
    if len(means) < 2:
        return statement.untested()
    splits = min(score.splits for score in line.values())
    claim = statement.claim(
        f"{min(means):.1f} to {max(means):.1f}",
        f"{counted(len(means), 'value')} of k, {counted(splits, 'split')}",
        "holds" if max(means) - min(means) <= 2 * SMALL_LOSS else "does not hold",
    )
    enough = len(means) >= _LEAST_WIDTHS and splits >= MIN_SPLITS
    return claim if enough else replace(claim, verdict="undecided")


def _baselines_claim(study: Study, dataset: str) -> Claim:
    rivals = {method_label(method): study.variant("", method=method) for method in published.BASELINES}
    widths = {part: variant for part, variant in _others(study, "k").items() if variant.values(dataset, "f1")}
    known = {
        label: mean for label, rival in rivals.items() if (mean := rival.score(dataset).mean) is not None
    }
    statement = Statement(
        "Figure 8",
        "On Arrhythmia, ICL has a higher F1 than every baseline for every k.",
        "at least 58.6, although Table 3 gives KNN 61.8",
        f"Holds if each k leads the best baseline on the same splits, for {_LEAST_WIDTHS} values. "
        f"{OVER_SPLITS}",
    )
    if not known or not widths:
        return statement.untested()
    best = max(known, key=known.__getitem__)
    leads = {
        f"{part} against {best}": over_splits(changes(variant, rivals[best], [dataset]))
        for part, variant in {**widths, "the default k": study.default()}.items()
    }
    claim = statement.judged_on_all(leads, lambda e: e.above(0))
    too_few = claim.verdict == "holds" and len(leads) < _LEAST_WIDTHS
    return replace(claim, verdict="undecided") if too_few else claim
