"""Dolan-Moré performance profiles of a comparison."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from icl.core.wording import counted, listed
from icl.evaluation.profiles import dolan_more, ratios_to_best
from icl.report.comparison import EXTRA_METHOD, Comparison, Contender
from icl.report.render.labels import METRICS
from icl.report.render.outputs import Figure
from icl.report.render.style import line_style, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas
    from matplotlib.lines import Line2D

_EMPHASISED = ("icl", "knn_scaled", "knn", EXTRA_METHOD)
_MARKED_THETAS = np.linspace(0.08, 0.98, 7)


def profile(
    name: str, title: str, comparison: Comparison, keep: Sequence[Contender] = (), beside_paper: bool = True
) -> list[Figure]:
    """The profile of the largest part without gaps, if any. Contenders in `keep` stay and stand out."""
    started = comparison.started()
    block = started.largest_block(keep)
    if not block.datasets or len(block.contenders) < 2:
        return []
    usual = [c for method in _EMPHASISED for c in block.contenders if c.method == method]
    first = list(dict.fromkeys([*keep, *usual]))
    block = block.among([*first, *(c for c in block.contenders if c not in first)])
    styles = [_style(index, index < len(first)) for index in range(len(block.contenders))]
    has_column = ~np.isnan(block.paper_means).all(axis=0)
    theirs = block.paper_means[:, has_column]
    theirs = theirs[~np.isnan(theirs).any(axis=1)]
    beside_paper = beside_paper and len(theirs) > 0 and has_column.sum() > 1
    columns = max(1, min(5, 130 // (max(map(len, block.labels)) + 8)))
    lowest = min(ratios_to_best(scores).min() for scores in [block.means, theirs][: 1 + beside_paper])
    start = min(math.floor(10 * lowest) / 10, 0.9)

    def draw(canvas: "Canvas") -> None:
        ours, *paper = canvas.subplots(1, 1 + beside_paper, sharey=True, squeeze=False)[0]
        lines = _plot(ours, block.means, styles, start)
        ours.set_title(f"Our runs, {counted(len(block.datasets), 'dataset')}")
        ours.set_ylabel(f"Share of datasets with {METRICS[block.metric]} ≥ θ × best")
        for ax in paper:
            _plot(ax, theirs, [styles[column] for column in np.flatnonzero(has_column)], start)
            ax.set_title(f"The paper's values, {counted(len(theirs), 'dataset')}")
        labels = [plain_label(label) for label in block.labels]
        canvas.legend(lines, labels, loc="outside lower center", ncols=columns, handlelength=3)

    notes = [
        "Higher is better. The best is taken among the methods in the panel. Datasets with a gap are left "
        f"out. Ours are means of {block.split_counts}."
    ]
    if left_out := [label for label in started.labels if label not in block.labels]:
        notes.append(f"Left out for their gaps: {listed(left_out)}.")
    return [Figure(name, title, draw, (8.0, 3.9 + 0.2 * math.ceil(len(styles) / columns)), notes)]


def _style(index: int, emphasised: bool) -> dict[str, Any]:
    """Emphasised methods are thick, filled and on top; the others differ in dashes and marker too."""
    if emphasised:
        return {**line_style(index), "linewidth": 2.0, "markersize": 4.5, "zorder": 4 - index / 100}
    return {**line_style(index), "linewidth": 0.8, "markersize": 3.5, "markerfacecolor": "white"}


def _plot(
    ax: "Axes", scores: NDArray[np.float64], styles: Sequence[dict[str, Any]], start: float
) -> list["Line2D"]:
    """One exact staircase for each column of `scores`, of shape (datasets, methods) and without gaps."""
    ratios = ratios_to_best(scores)
    lines = []
    for column, style in enumerate(styles):
        # Staggered, so that the markers of methods that coincide do not hide each other.
        marked = start + (1 - start) * (_MARKED_THETAS - 0.011 * column) % (1 - start)
        thetas = np.unique([start, 1.0, *ratios[:, column], *marked])
        shares = dolan_more(scores, thetas)[column]
        every = np.flatnonzero(np.isin(thetas, marked)).tolist()
        lines += ax.plot(thetas, shares, drawstyle="steps-pre", markevery=every, **style)
    ax.set(xlim=(start, 1.005), ylim=(-0.02, 1.02), xlabel="θ")
    ax.grid()
    return lines
