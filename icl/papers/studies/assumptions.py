"""Figures 3 to 5: whether the matching is learned, and learned for the normal class only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from icl.core.arrays import Floats
from icl.core.wording import counted, listed
from icl.papers.evidence import MIN_DATASETS, Evidence
from icl.papers.frames import Drawn, per_protocol, plan_of
from icl.papers.studies.repeats import SUMMARY, single_repeat
from icl.render.labels import p_text, split_range
from icl.render.outputs import Axes, Canvas, Figure
from icl.render.plots import label_points
from icl.render.style import COLOURS, plain_label

#: The rows of Appendix E.
_COUNTER_EXAMPLE = "synthetic_symmetric"
_BOXES = [(order, kind) for order in ("original", "permuted") for kind in ("normal", "anomalous")]
_PER_ROW, _PER_FIGURE = 8, 16
#: Losses of exactly zero are common, and a logarithmic axis needs a floor.
_FLOOR = 1e-6


@dataclass(frozen=True)
class _Panel:
    label: str
    chance: float
    #: The five quantiles of each of `_BOXES` that has runs.
    boxes: Mapping[tuple[str, str], Floats]
    splits: int


@per_protocol
def figure3(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    names = sorted(plan.ordered_datasets, key=lambda name: name == _COUNTER_EXAMPLE)
    usual, example = (
        {order: single_repeat(runs, order, **settings) for order in ("original", "permuted")}
        for settings in ({}, {"repeats": 1})
    )
    found = {name: _panel(name, example if name == _COUNTER_EXAMPLE else usual) for name in names}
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
    return [
        Figure(
            name,
            f"Figure {number}: window losses of normal and anomalous rows",
            partial(_draw_boxes, part),
            (8.0, 0.5 + 2.3 * math.ceil(len(part) / _PER_ROW)),
            notes,
        )
        for number, name, part in ((3, plan.name, first), (4, plan.name.replace("3", "4", 1), second))
        if part
    ]


@per_protocol
def figure5(runs: pd.DataFrame) -> Drawn:
    plan, means = plan_of(runs), _class_losses(runs)
    sides = {
        "normal_loss": ("Mean loss of normal rows", -0.16),
        "gap": ("Normal minus anomalous loss", -0.76),
    }
    found = {column: correlation(runs, column) for column in sides}

    def draw(canvas: Canvas) -> None:
        for ax, (column, (label, theirs)) in zip(canvas.subplots(1, 2), sides.items(), strict=True):
            ours = found[column]
            text = (
                f"r = {ours.mean:+.2f}, p = {p_text(ours.facts['p'])}" if ours else "too few datasets for r"
            )
            ax.plot(means["f1"], means[column], "o")
            ax.set(xlabel="F1", ylabel=label, xlim=(-3, 103), title=f"{text} (the paper: r = {theirs:+.2f})")
            ax.grid()
        for ax, column in zip(canvas.axes, sides, strict=True):
            extreme = means[column].abs().nlargest(4).index
            label_points(ax, means["f1"], means[column], dict.fromkeys(extreme, "black"))

    note = (
        f"A point is one of {counted(len(means), 'dataset')}, averaged over {split_range(means['splits'])}; "
        "the four most extreme are named. A loss is the mean over test rows, windows and repeats. "
        "The paper does not name its coefficient: r is Pearson's."
    )
    return [Figure(plan.name, plan.title, draw, (8.0, 3.4), [note])] if len(means) else []


def share_that_meets(runs: pd.DataFrame, assumption: int) -> Evidence | None:
    """The share of datasets that meet the paper's Assumption 1 or 2."""
    means = _class_losses(runs)
    if means.empty:
        return None
    normal = means["normal_loss"]
    meets = normal < np.log(means["windows"]) / 2 if assumption == 1 else means["anomalous_loss"] > 2 * normal
    misses = "" if meets.all() else f"; not on {listed(meets.index[~meets])}"
    basis, short_of = f"a count; {split_range(means['splits'])}", "datasets" * (len(means) < MIN_DATASETS)
    return Evidence.exact(
        meets.mean(), basis, short_of, passing=meets.sum(), datasets=len(means), misses=misses
    )


def correlation(runs: pd.DataFrame, of: str) -> Evidence | None:
    """Pearson's r between F1 and a column of `_class_losses`, if there are enough points that differ."""
    means = _class_losses(runs)
    if len(means) < 4 or means[["f1", of]].nunique().min() < 2:
        return None
    test = scipy.stats.pearsonr(means["f1"], means[of])
    basis = f"{counted(len(means), 'dataset')}, {split_range(means['splits'])}"
    short_of = "datasets" * (len(means) < MIN_DATASETS)
    low, high = test.confidence_interval()
    return Evidence(test.statistic, low, high, basis, short_of, {"p": test.pvalue})


def _class_losses(runs: pd.DataFrame) -> pd.DataFrame:
    """By dataset, ICL's mean F1 and its mean loss of a window for normal and for anomalous rows."""
    metrics = ["f1", "normal_loss", "anomalous_loss"]
    own = runs[runs["name"] == "icl"].reindex(columns=["dataset", "record", *metrics]).dropna()
    own["windows"] = [record.details[SUMMARY]["windows"] for record in own["record"]]
    means = own.groupby("dataset")[[*metrics, "windows"]].mean().assign(splits=own["dataset"].value_counts())
    names = [
        name for name in plan_of(runs).ordered_datasets if name in means.index and name != _COUNTER_EXAMPLE
    ]
    return means.assign(gap=means["normal_loss"] - means["anomalous_loss"]).loc[names]


def _panel(dataset: str, by_order: Mapping[str, pd.DataFrame]) -> _Panel | None:
    rows = {order: runs[runs["dataset"] == dataset] for order, runs in by_order.items()}
    if rows["original"].empty:
        return None
    boxes = {
        (order, kind): np.maximum(np.mean(quantiles, axis=0), _FLOOR)
        for order, kind in _BOXES
        if kind in rows[order] and (quantiles := rows[order][kind].dropna().tolist())
    }
    windows = rows["original"]["record"].iloc[0].details[SUMMARY]["windows"]
    label = "counter-example" if dataset == _COUNTER_EXAMPLE else dataset
    return _Panel(label, math.log(windows), boxes, len(rows["original"]))


def _draw_boxes(panels: Sequence[_Panel], canvas: Canvas) -> None:
    from matplotlib.patches import Patch

    axes = canvas.subplots(math.ceil(len(panels) / _PER_ROW), squeeze=False, sharey=True)[:, 0]
    for row, ax in enumerate(axes):
        _draw_row(ax, panels[row * _PER_ROW : (row + 1) * _PER_ROW])
    handles = [Patch(label=f"{kind}, {order} order", **_box_style(order, kind)) for order, kind in _BOXES]
    canvas.legend(handles=handles, loc="outside lower center", ncols=4)


def _draw_row(ax: Axes, panels: Sequence[_Panel]) -> None:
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
