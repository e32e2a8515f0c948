"""Performance profiles, critical-difference diagrams, and the names of points.

`means` has a row for each dataset, a column for each method under its label, and no gaps.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.evaluation.profiles import dolan_more, ratios_to_best
from icl.evaluation.significance import friedman
from icl.render.outputs import Axes, Canvas
from icl.render.style import GREY, line_style, plain_label

_LEADERS = 4
# A line of a label, in characters and as a share of the profile's height.
_LABEL_WIDTH, _LINE_HEIGHT = 12, 0.06


def profile_leaders(means: pd.DataFrame, keep: Sequence[str] = ()) -> list[str]:
    """The methods in `keep`, then those with the largest areas under their profiles."""
    by_area = means.columns[np.argsort(-ratios_to_best(means).mean(axis=0), kind="stable")]
    most = len(by_area) if len(by_area) <= _LEADERS + 1 else max(_LEADERS, len(keep))
    return list(dict.fromkeys([*keep, *by_area]))[:most]


def plot_profiles(
    panels: Mapping[str, pd.DataFrame], leaders: list[str], metric: str, canvas: Canvas
) -> None:
    """Dolan-Moré profiles, by title. The `leaders` are in colour and labelled; the others are grey."""
    # The axis starts where the first of the labelled curves drops, so that they can be told apart.
    means = pd.concat(panels.values())
    lowest = ratios_to_best(means)[:, means.columns.isin(leaders)].min()
    axes = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (title, panel) in zip(axes, panels.items(), strict=True):
        _profile(ax, panel, leaders)
        ax.set(xlim=(min(math.floor(10 * lowest) / 10, 0.9), 1), ylim=(-0.02, 1.02))
        ax.set(xlabel=f"θ, as a share of the best {metric}", ylabel="Share of datasets that reach θ")
        ax.set_title(f"{title}, {len(panel)} datasets" if len(panels) > 1 else "")
        ax.label_outer()


def _profile(ax: Axes, means: pd.DataFrame, leaders: list[str]) -> None:
    thetas = np.unique([0.0, 1.0, *ratios_to_best(means).ravel()])
    curves = dict(zip(means.columns, dolan_more(means, thetas), strict=True))
    styles = {label: {**line_style(index), "marker": ""} for index, label in enumerate(leaders)}
    for label, shares in curves.items():
        style = styles.get(label, {"color": "#c4c4c4", "linewidth": 0.7, "zorder": 1})
        ax.plot(thetas, shares, drawstyle="steps-pre", label=plain_label(label), **style)

    floor = -1.0
    for label in sorted(leaders, key=lambda label: (curves[label][-1], curves[label].mean())):
        end, colour = curves[label][-1], styles[label]["color"]
        lines = textwrap.wrap(label, _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)
        height = max(end, floor + _LINE_HEIGHT * len(lines) / 2)
        floor = height + _LINE_HEIGHT * len(lines) / 2
        ax.annotate(
            plain_label("\n".join(lines)),
            (1, end),
            (10, height),
            textcoords=("offset points", "data"),
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.5, "relpos": (0, 0.5)},
            color=colour,
            va="center",
            fontsize=8,
            annotation_clip=False,
        )
    if others := len(curves) - len(leaders):
        ax.text(0.03, 0.03, f"Grey: {others} other methods", color=GREY, fontsize=8, transform=ax.transAxes)


def plot_critical_difference(means: pd.DataFrame, canvas: Canvas) -> None:
    """Demšar's diagram: mean ranks on an axis, and a bar across each group that cannot be told apart."""
    ax, test = canvas.subplots(), friedman(means)
    order = np.argsort(test.mean_ranks, kind="stable")
    ranks, count = test.mean_ranks[order], len(order)
    groups = indistinct_groups(ranks, test.critical_difference)
    for level, (first, last) in enumerate(groups, 1):
        joined = ranks[first : last + 1]
        ax.plot(joined, np.full(len(joined), 0.55 * level), "o-", color="black", linewidth=2, markersize=3.5)

    top, on_left, overhang = 0.55 * len(groups) + 1, math.ceil(count / 2), 0.02 * count
    for place, (column, rank) in enumerate(zip(order, ranks, strict=True)):
        is_left = place < on_left
        depth = top + (place if is_left else count - 1 - place)
        edge = 1 - overhang if is_left else count + overhang
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.7, clip_on=False, zorder=1)
        name = plain_label(str(means.columns[column]))
        text = f"{name}  {rank:.1f} " if is_left else f" {rank:.1f}  {name}"
        ax.text(edge, depth, text, ha="right" if is_left else "left", va="center", fontsize=8)

    shown = min(test.critical_difference, count - 1)
    ax.plot([1, 1 + shown], [-1.9, -1.9], color="black", marker="|", markersize=6, linewidth=1)
    ax.text(1, -2.2, f" Critical difference: {test.critical_difference:.2f} in mean rank", va="bottom")
    ax.set(xlim=(1 - overhang, count + overhang), ylim=(top + on_left - 0.5, -3), yticks=[])
    ax.set_xticks(range(1, count + 1, 1 + count // 18))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, position=("data", 0), bounds=(1, count))


def indistinct_groups(ranks: Floats, critical_difference: float) -> list[tuple[int, int]]:
    """The first and last index of each longest stretch of sorted `ranks` within the critical difference."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical_difference)) - 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def label_points(ax: Axes, x: "pd.Series[float]", y: "pd.Series[float]", colours: Mapping[str, str]) -> None:
    """Name the points in `colours`, each at the nearest place where it covers no other name and no point."""
    from matplotlib.transforms import Bbox

    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox([point - 5, point + 5]) for point in ax.transData.transform(np.c_[x, y])]
    places = [(side, rise) for rise in (0, 5, -5, 10, -10, 16, -16, 23, -23) for side in (4, -4)]
    for name, colour in colours.items():
        point = (x[name], y[name])
        text = ax.annotate(plain_label(name), point, places[0], textcoords="offset points", in_layout=False)
        text.set(fontsize=7, color=colour, va="center", bbox={"color": "white", "alpha": 0.85, "pad": 0})
        for side, rise in places:
            text.set(position=(side, rise), ha="left" if side > 0 else "right")
            box = text.get_window_extent()
            if not box.count_overlaps(taken) and ax.bbox.x0 < box.x0 and box.x1 < ax.bbox.x1:
                break
        taken.append(box)
        if abs(rise) > 5:
            line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0}
            ax.annotate("", point, (side, rise), textcoords="offset points", arrowprops=line)
