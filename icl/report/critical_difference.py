"""Critical-difference diagrams."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from icl.evaluation.significance import Friedman
from icl.report.style import plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def critical_difference_height(methods: int) -> float:
    return 1.2 + 0.22 * methods


def plot_critical_difference(ax: "Axes", labels: Sequence[str], test: Friedman) -> None:
    """Methods in the order of their mean ranks, with a bar beside each group that cannot be told apart."""
    order = np.argsort(test.mean_ranks, kind="stable")
    ranks, count = test.mean_ranks[order], len(order)
    rows = np.arange(count)
    ax.hlines(rows, 1, ranks, color="#bbbbbb", linewidth=0.6, linestyle=":")
    ax.plot(ranks, rows, "o", markersize=5)
    for row, rank in enumerate(ranks):
        ax.annotate(f"{rank:.1f}", (rank, row), xytext=(6, 0), textcoords="offset points", va="center")

    step = 0.03 * count
    groups = indistinct_groups(ranks, test.critical_difference)
    for position, (first, last) in enumerate(groups):
        ax.vlines(1.1 * count + step * position, first - 0.25, last + 0.25, color="black", linewidth=2.5)
    shown = min(test.critical_difference, count - 1)
    ax.plot([1, 1 + shown], [-1, -1], color="black", marker="|", markersize=7)
    ax.text(1, -1.35, f" critical difference {test.critical_difference:.2f}", va="bottom")

    ax.set_yticks(rows, [plain_label(labels[index]) for index in order])
    ax.set_xticks(range(1, count + 1, 1 + count // 20))
    ax.set(xlim=(1 - step, 1.1 * count + step * (len(groups) + 0.5)), ylim=(count - 0.4, -2.3))
    ax.set_xlabel("Mean rank (1 is best)")
    ax.spines["bottom"].set_bounds(1, count)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def indistinct_groups(ranks: NDArray[np.float64], critical_difference: float) -> list[tuple[int, int]]:
    """The ends of each longest run of sorted `ranks` that spans less than the critical difference."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical_difference)) - 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups
