"""Performance profiles and critical-difference diagrams.

Both take `means`: a row for each dataset, a column for each method under its label, and no gaps.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.evaluation.profiles import dolan_more, ratios_to_best
from icl.evaluation.significance import friedman
from icl.render.style import GREY, line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEADERS = 4
# A line of a label, in characters and as a share of the profile's height.
_LABEL_WIDTH, _LINE_HEIGHT = 12, 0.06


def profile_leaders(means: pd.DataFrame, keep: Sequence[str] = ()) -> list[str]:
    """The methods in `keep`, then those with the largest areas under their profiles."""
    by_area = means.columns[np.argsort(-ratios_to_best(means).mean(axis=0), kind="stable")]
    most = len(by_area) if len(by_area) <= _LEADERS + 1 else max(_LEADERS, len(keep))
    return list(dict.fromkeys([*keep, *by_area]))[:most]


def plot_profile(
    ax: "Axes", means: pd.DataFrame, leaders: Sequence[str] | None = None, metric: str = "score"
) -> None:
    """Dolan-Moré profiles. The `leaders` are in colour and labelled at their ends; the others are grey."""
    leaders = profile_leaders(means) if leaders is None else leaders
    ratios = ratios_to_best(means)
    start = min(math.floor(10 * ratios.min()) / 10, 0.9)
    thetas = np.unique([start, 1.0, *ratios.ravel()])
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
    ax.set(xlim=(start, 1), ylim=(-0.02, 1.02), xlabel=f"θ, as a share of the best {metric}")
    ax.set_ylabel("Share of datasets that reach θ")


def critical_difference_size(methods: int) -> tuple[float, float]:
    """Width and height in inches."""
    return 6.5, 1.0 + 0.15 * methods


def plot_critical_difference(ax: "Axes", means: pd.DataFrame) -> None:
    """Demšar's diagram: mean ranks on an axis, and a bar across each group that cannot be told apart."""
    test = friedman(means)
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
