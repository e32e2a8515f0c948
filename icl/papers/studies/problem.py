"""Figure 1: the learning problem, drawn from a row that a run stored."""

import math
from collections.abc import Collection, Mapping
from functools import partial
from textwrap import shorten
from typing import Any

import pandas as pd

from icl.papers.frames import Drawn, details, per_protocol, plan_of
from icl.render.outputs import Axes, Canvas, Figure
from icl.render.style import COLOURS, plain_label

_REST, _NEGATIVE, _POSITIVE = COLOURS[:3]
#: The paper illustrates the third window.
_WINDOW = 2
_MOST_COLUMNS = 16


@per_protocol
def figure1(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    for dataset in plan.datasets:
        for example in details(runs, plan.icl(), dataset, "example_row").values():
            losses = example["losses"]
            m, j = len(losses), min(_WINDOW, len(losses) - 1)
            k = len(example["values"]) - m + 1
            note = (
                f"A normal test row of {dataset}, with windows of k = {k}. F embeds the row without window "
                f"{j + 1} and G embeds each of its {m} windows; training makes the missing one the most "
                f"similar. The first repeat's loss here is {losses[j]:.2g}, where guessing gives ln {m} = "
                f"{math.log(m):.2f}. The sum over all windows, {sum(losses):.2g}, is that repeat's anomaly "
                "score."
            )
            return [Figure(plan.name, plan.title, partial(_draw, example, k, j), (8.6, 3.9), [note])]
    return []


def _draw(example: Mapping[str, Any], k: int, j: int, canvas: Canvas) -> None:
    values, m = example["values"][:_MOST_COLUMNS], len(example["losses"])
    d = len(values)
    ax = canvas.subplots()
    ax.set(xlim=(-2.9, d + 5.4), ylim=(7.3, -1.9))
    ax.set_axis_off()
    for column, name in enumerate(example["names"][:d]):
        label = plain_label(shorten(name.replace("_", " "), 20, placeholder="…"))
        ax.text(column + 0.35, -0.45, label, rotation=35, rotation_mode="anchor", fontsize=7, color="#555555")

    window = range(j, j + k)
    _strip(ax, 0, "Row $x$", values, range(d), "#555555")
    strips = [(1.6, f"Rest $b^{{{j + 1}}}$", [c for c in range(d) if c not in window], _REST, "F", "q")]
    strips.append((3.2, f"Window $a^{{{j + 1}}}$", list(window), _POSITIVE, "G", "v^+"))
    last = min(m, d - k + 1) - 1
    others = [start for start in dict.fromkeys((0, (j + last + 1) // 2, last)) if start != j and start >= 0]
    for place, start in enumerate(others):
        columns = list(range(start, start + k))
        strips.append((4.6 + place, f"Window $a^{{{start + 1}}}$", columns, _NEGATIVE, "G", "v^-"))
    for y, label, columns, colour, network, vector in strips:
        _strip(ax, y, label, values, columns, colour)
        ax.annotate("", (d + 1.9, y), (d + 0.1, y), arrowprops={"arrowstyle": "->", "color": colour})
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
        ax.text(d + 0.9, y, f"${network}$", ha="center", va="center", bbox=box)
        ax.text(d + 2.3, y, f"${vector}$", ha="center", va="center", fontsize=11)

    for y, words, colour, bend in (
        (3.2, "pull\nclose", _POSITIVE, 0.5),
        (5.6, "push\napart", _NEGATIVE, 0.95),
    ):
        arrow = {"arrowstyle": "<->", "color": colour, "connectionstyle": f"arc3,rad={-bend * 0.75}"}
        ax.annotate("", (d + 2.7, y), (d + 2.7, 1.6), arrowprops=arrow)
        ax.text(d + 2.9 + 0.6 * (y > 4), y + 0.4, words, color=colour, va="center", fontsize=8)


def _strip(ax: Axes, y: float, label: str, values: list[float], shown: Collection[int], colour: str) -> None:
    """One line of cells; those not `shown` are faint outlines."""
    ax.text(-0.2, y, label, ha="right", va="center")
    columns = range(len(values))
    ax.barh(
        y, 1, 0.72, left=[c for c in columns if c not in shown], color="none", edgecolor="#dddddd", lw=0.6
    )
    ax.barh(y, 1, 0.72, left=[c for c in columns if c in shown], color=f"{colour}22", edgecolor=colour)
    for column in (c for c in columns if c in shown):
        ax.text(column + 0.5, y, f"{values[column]:g}", ha="center", va="center", fontsize=7.5)
