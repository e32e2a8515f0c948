"""Curves over a setting, in panels that share one legend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from icl.render.outputs import Axes, Canvas, Figure
from icl.render.style import GREY, line_style, plain_label

# More markers would hide their line.
_MOST_MARKERS = 30
# The legend's characters to an inch, and those that a sample of a line takes.
_CHARACTERS_PER_INCH, _SAMPLE_WIDTH = 16, 8


@dataclass(frozen=True)
class Curve:
    """Values by x, with their lower and upper bounds if any: a band, or bars if they are not `joined`."""

    values: "pd.Series[float]"
    bounds: "tuple[pd.Series[float], pd.Series[float]] | None" = None
    joined: bool = True


@dataclass(frozen=True)
class Panel:
    """Curves by their labels."""

    curves: Mapping[str, Curve]
    #: For `Axes.set`, such as `xlabel`.
    axes: Mapping[str, Any] = field(default_factory=dict)
    #: Each value of x in order, with its label, if they are to be spaced evenly.
    steps: Mapping[Any, str] | None = None
    #: The level of a dotted line.
    chance: float | None = None


def curves_figure(
    name: str, title: str, panels: Sequence[Panel], columns: int, notes: Sequence[str], sharey: bool = True
) -> list[Figure]:
    """The figure, or nothing if there is no curve. A label has the same style in every panel."""
    if not any(panel.curves for panel in panels):
        return []
    columns = min(columns, len(panels))
    size = (6.5, 0.6 + 2.2 * math.ceil(len(panels) / columns))
    return [Figure(name, title, partial(plot_panels, panels, columns, sharey), size, notes)]


def plot_panels(panels: Sequence[Panel], columns: int, sharey: bool, canvas: Canvas) -> None:
    grid = canvas.subplots(math.ceil(len(panels) / columns), columns, sharey=sharey, squeeze=False).ravel()
    labels = list(dict.fromkeys(label for panel in panels for label in panel.curves))
    for number, (ax, panel) in enumerate(zip(grid, panels, strict=False)):
        for label, curve in panel.curves.items():
            plot_curve(ax, curve, label, labels.index(label), list(panel.steps or ()))
        if panel.chance is not None:
            ax.axhline(panel.chance, color=GREY, linewidth=0.9, linestyle=":")
        ax.set(**panel.axes)
        if panel.steps:
            texts = [plain_label(text) for text in panel.steps.values()]
            slant = {"rotation": 30, "ha": "right"} if sum(map(len, texts)) > 30 else {}
            ax.set_xticks(range(len(texts)), texts, **slant)
        if sharey and number % columns:
            ax.set_ylabel("")
        ax.minorticks_off()
        ax.grid(axis="y")
    for unused in grid[len(panels) :]:
        unused.remove()
    legend_below(canvas)


def plot_curve(ax: Axes, curve: Curve, label: str, number: int = 0, steps: Sequence[Any] = ()) -> None:
    """Draw a figure's `number`th curve."""
    y, style = curve.values, {**line_style(number), "label": plain_label(label)}
    x = [steps.index(value) if steps else value for value in y.index]
    low, high = curve.bounds or (y, y)
    if not curve.joined or len(y) == 1:
        ax.errorbar(x, y, [y - low, high - y], elinewidth=0.7, capsize=1.5, **{**style, "linestyle": ""})
        return
    # The first curve's markers are larger, so that a curve with the same values cannot hide it.
    size = 0 if len(y) > _MOST_MARKERS else 3 if number else 5
    ax.plot(x, y.to_numpy(), **style, markersize=size)
    if curve.bounds:
        ax.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)


def legend_below(canvas: Canvas) -> None:
    """One legend for all the panels, with each label once."""
    handles = {
        label: handle
        for ax in canvas.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    fitting = _CHARACTERS_PER_INCH * canvas.get_figwidth() // (max(map(len, handles)) + _SAMPLE_WIDTH)
    columns = int(min(max(fitting, 1), 4))
    canvas.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns, handlelength=3)
