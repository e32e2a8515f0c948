"""Figures 3 to 5: whether the matching is learned, and learned for the normal class only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from icl.core.arrays import Floats
from icl.core.wording import counted, listed
from icl.papers.evidence import (
    ENOUGH_DATASETS,
    MIN_DATASETS,
    Estimate,
    Statement,
)
from icl.papers.studies import symmetric
from icl.papers.studies.repeats import SUMMARY, single_repeat
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.labels import p_text, split_range
from icl.render.outputs import Claim, Figure, Output
from icl.render.style import COLOURS, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_BOXES = [(order, kind) for order in ("original", "permuted") for kind in ("normal", "anomalous")]
_PER_ROW, _PER_FIGURE = 8, 16
#: The room that a dataset's name takes in Figure 5, in points of F1.
_NAME_WIDTH = 22
#: Losses of exactly zero are common, and a logarithmic axis needs a floor.
_FLOOR = 1e-6
_MAJORITY = 0.8


@dataclass(frozen=True)
class _Panel:
    label: str
    chance: float
    #: The five quantiles of each of `_BOXES` that has runs.
    boxes: Mapping[tuple[str, str], Floats]
    splits: int


@per_protocol
def figure3(study: Study) -> list[Output]:
    names = sorted(study.datasets, key=lambda name: name == symmetric.DATASET)
    usual, example = (
        {order: single_repeat(study, order, **settings) for order in ("original", "permuted")}
        for settings in ({}, {"repeats": 1})
    )
    found = {name: _panel(name, example if name == symmetric.DATASET else usual) for name in names}
    panels = [panel for panel in found.values() if panel]
    notes = [
        "Loss (Equation 1) over all test rows and windows of one repeat. Boxes span the quartiles and "
        "whiskers the 5th to the 95th percentile, each averaged over a dataset's "
        f"{split_range(p.splits for p in panels)}; the paper does not define its whiskers. Losses below "
        "10⁻⁶ are drawn there. The dashed line is the loss of guessing, ln m. Each split draws its own "
        "permutation. The counter-example is that of Appendix E. Unlike the paper's, ours separates: the "
        "batch norms of the authors' code have a channel for each window, which reveals where a pair stands."
    ]
    if missing := [name for name, panel in found.items() if not panel]:
        notes.append(f"No runs: {listed(missing)}.")
    first, second = panels[:_PER_FIGURE], panels[_PER_FIGURE:]
    figures: list[Output] = [
        Figure(
            name,
            f"Figure {number}: window losses of normal and anomalous rows",
            partial(_draw_boxes, part),
            (8.0, 0.5 + 2.3 * math.ceil(len(part) / _PER_ROW)),
            notes,
        )
        for number, name, part in ((3, study.name, first), (4, study.name.replace("3", "4", 1), second))
        if part
    ]
    return [*figures, *_assumption_claims(study)]


@per_protocol
def figure5(study: Study) -> list[Output]:
    means = _class_losses(study)
    names, default = list(means), study.icl()
    f1 = np.array([default.score(name).mean for name in means], dtype=float)
    normal, anomalous = np.array(list(means.values())).reshape(-1, 2).T
    splits = split_range(len(default.records(name)) for name in means)
    sides = [
        ("Mean loss of normal rows", normal, -0.16),
        ("Normal minus anomalous loss", normal - anomalous, -0.76),
    ]
    found = [_correlation(f1, losses, splits) for _, losses, _ in sides]

    def draw(canvas: "Canvas") -> None:
        for ax, (label, losses, theirs), ours in zip(canvas.subplots(1, 2), sides, found, strict=True):
            ax.plot(f1, losses, "o")
            text = f"r = {ours[0].mean:+.2f}, p = {p_text(ours[1])}" if ours else "too few datasets for r"
            ax.set(xlabel="F1", ylabel=label, xlim=(-3, 103), title=f"{text} (the paper: r = {theirs:+.2f})")
            ax.grid()
            for i, right in _named_points(f1, losses):
                ax.annotate(
                    plain_label(names[i]),
                    (f1[i], losses[i]),
                    xytext=(5 if right else -5, 0),
                    textcoords="offset points",
                    ha="left" if right else "right",
                    va="center",
                    fontsize=7,
                )

    note = (
        f"One point is one of {counted(len(means), 'dataset')}, averaged over {splits}; some of the most "
        "extreme ones are named. A loss is the mean over test rows, windows and repeats. The paper does not "
        "name its coefficient: r is Pearson's."
    )
    interval = f"The interval is Fisher's, and needs {MIN_DATASETS} datasets."
    weak = Statement(
        "Figure 5",
        "The loss of normal rows is not highly correlated with F1.",
        "r = -0.16, p = 0.40",
        f"Holds if Pearson's r is between -0.5 and 0.5. {interval}",
        ENOUGH_DATASETS,
    )
    strong = Statement(
        "Figure 5",
        "The gap between the losses of normal and anomalous rows is highly correlated with F1.",
        "r = -0.76, p = 1.3e-06",
        f"Holds if Pearson's r is below -0.5. {interval}",
        ENOUGH_DATASETS,
    )
    with_loss, with_gap = (ours[0] if ours else None for ours in found)
    return [
        *([Figure(study.name, study.title, draw, (8.0, 3.4), [note])] if means else []),
        weak.judge(with_loss, -0.5, 0.5, "r = {mean}", ".2f"),
        strong.judge(with_gap, below=-0.5, ours="r = {mean}", form=".2f"),
    ]


def _panel(dataset: str, by_order: Mapping[str, MethodVariant]) -> _Panel | None:
    summaries = list(by_order["original"].details(dataset, SUMMARY).values())
    if not summaries:
        return None
    boxes = {
        (order, kind): np.maximum(np.mean(list(quantiles.values()), axis=0), _FLOOR)
        for order, kind in _BOXES
        if (quantiles := by_order[order].values(dataset, kind))
    }
    label = "counter-example" if dataset == symmetric.DATASET else dataset
    return _Panel(label, math.log(summaries[0]["windows"]), boxes, len(summaries))


def _draw_boxes(panels: Sequence[_Panel], canvas: "Canvas") -> None:
    from matplotlib.patches import Patch

    axes = canvas.subplots(math.ceil(len(panels) / _PER_ROW), squeeze=False, sharey=True)[:, 0]
    for row, ax in enumerate(axes):
        _draw_row(ax, panels[row * _PER_ROW : (row + 1) * _PER_ROW])
    handles = [Patch(label=f"{kind}, {order} order", **_box_style(order, kind)) for order, kind in _BOXES]
    canvas.legend(handles=handles, loc="outside lower center", ncols=4)


def _draw_row(ax: "Axes", panels: Sequence[_Panel]) -> None:
    ax.set_yscale("log")
    for slot, (order, kind) in enumerate(_BOXES):
        having = [i for i, panel in enumerate(panels) if (order, kind) in panel.boxes]
        if having:
            x = np.array(having) + 0.19 * (slot - 1.5)
            lowest, lower, median, upper, highest = np.array([panels[i].boxes[order, kind] for i in having]).T
            style = _box_style(order, kind)
            ax.vlines(x, lowest, highest, color=style["edgecolor"], linewidth=0.8, zorder=1)
            ax.bar(x, upper - lower, 0.15, lower, zorder=2, **style)
            ax.hlines(median, x - 0.075, x + 0.075, color="black", linewidth=1.3, zorder=3)
    centres = np.arange(len(panels))
    chances = [panel.chance for panel in panels]
    ax.hlines(chances, centres - 0.45, centres + 0.45, color="#555555", linewidth=0.9, linestyle="--")
    ax.set_xticks(centres, [plain_label(panel.label) for panel in panels], fontsize=8)
    ax.set(xlim=(-0.5, _PER_ROW - 0.5), ylim=(_FLOOR / 2, 200), ylabel="Loss of a window")
    ax.set_yticks([1e-6, 1e-4, 1e-2, 1, 100])
    ax.minorticks_off()
    ax.tick_params(axis="x", length=0)


def _box_style(order: str, kind: str) -> dict[str, Any]:
    colour = COLOURS[kind == "anomalous"]
    return {"edgecolor": colour, "facecolor": colour if order == "original" else "white"}


def _class_losses(study: Study) -> dict[str, tuple[float, float]]:
    """The mean loss of a window for normal and for anomalous rows, on each dataset that has default runs."""
    default = study.icl()
    found = {
        name: [default.values(name, metric).values() for metric in ("normal_loss", "anomalous_loss")]
        for name in study.datasets
        if name != symmetric.DATASET
    }
    return {
        name: (fmean(normal), fmean(other)) for name, (normal, other) in found.items() if normal and other
    }


def _assumption_claims(study: Study) -> list[Claim]:
    means = _class_losses(study)
    windows = {name: [s["windows"] for s in study.icl().details(name, SUMMARY).values()] for name in means}
    rule = f"on {_MAJORITY:.0%} of the datasets, of which it needs {MIN_DATASETS}."
    learned = Statement(
        "Figures 3 and 4",
        "Assumption 1: normal rows are matched far better than by guessing.",
        "on the vast majority of datasets",
        f"Holds if their mean loss is under half of ln m {rule}",
        ENOUGH_DATASETS,
        topic="Assumption 1",
    )
    specific = Statement(
        "Figures 3 and 4",
        "Assumption 2: anomalous rows are matched far worse than normal ones.",
        "almost always; not on pima and vertebral",
        f"Holds if their mean loss is over twice that of normal rows {rule}",
        ENOUGH_DATASETS,
        topic="Assumption 2",
    )
    if not means:
        return [learned.untested(), specific.untested()]
    exceptions = (
        [name for name, (normal, _) in means.items() if normal >= math.log(windows[name][0]) / 2],
        [name for name, (normal, anomalous) in means.items() if anomalous <= 2 * normal],
    )
    claims = []
    for statement, failing in zip((learned, specific), exceptions, strict=True):
        passing = len(means) - len(failing)
        ours = f"on {passing} of {len(means)}" + (f"; not on {listed(failing)}" if failing else "")
        basis = f"a count; {split_range(map(len, windows.values()))}"
        count = Estimate(passing, passing, passing, basis, "datasets" * (len(means) < MIN_DATASETS))
        least = math.ceil(_MAJORITY * len(means))
        claims.append(statement.claim(ours, count.uncertainty("d"), count.verdict(above=least - 0.5)))
    return claims


def _named_points(f1: Floats, losses: Floats) -> list[tuple[int, bool]]:
    """Up to four of the points farthest from zero, and whether each has room for its name on the right.

    One whose name would cover another point or name on either side is left out.
    """
    chosen: list[tuple[int, bool]] = []
    for i in np.argsort(-np.abs(losses))[:4]:
        level = np.abs(losses - losses[i]) < 0.04 * np.ptp(losses)
        offsets = f1[level] - f1[i]
        free = [
            side > 0
            for side in (1, -1)
            if 0 < f1[i] + side * _NAME_WIDTH < 100
            and not ((offsets * side > 0) & (offsets * side < _NAME_WIDTH)).any()
        ]
        if free and not any(level[other] and abs(f1[other] - f1[i]) < 2 * _NAME_WIDTH for other, _ in chosen):
            chosen.append((int(i), free[0]))
    return chosen


def _correlation(f1: Floats, losses: Floats, splits: str) -> tuple[Estimate, float] | None:
    """Pearson's r and its p-value, if there are enough points that differ."""
    if len(f1) < 4 or not np.ptp(f1) or not np.ptp(losses):
        return None
    test = scipy.stats.pearsonr(f1, losses)
    low, high = test.confidence_interval()
    basis = f"{counted(len(f1), 'dataset')}, {splits}"
    return Estimate(test.statistic, low, high, basis, "datasets" * (len(f1) < MIN_DATASETS)), float(
        test.pvalue
    )
