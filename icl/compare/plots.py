"""The four figures of a leaderboard."""

import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from icl.compare.standings import Labeller, Standings
from icl.core.errors import unknown_name
from icl.core.wording import counted, listed
from icl.render.labels import METRICS
from icl.render.outputs import Figure
from icl.render.plots import (
    critical_difference_size,
    plot_critical_difference,
    plot_profile,
    profile_leaders,
)
from icl.render.style import COLOURS, GREY, canvas_of, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

#: The widths, in inches, of one column of a two-column paper and of its page.
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.5
# A figure that labels more methods than this takes the width of the page.
_METHODS_IN_A_COLUMN = 7


def profile(standings: Standings, label: Labeller) -> Figure:
    means = _without_gaps(standings, "A profile")
    local = means.columns.intersection(standings.runs.method[~standings.runs.stored].unique())
    leaders = profile_leaders(means, list(local) if len(local) < 4 else [])
    # The axis starts where the first of the labelled curves drops, so that they can be told apart.
    lowest = means[leaders].div(means.max(axis=1), axis="index").min(axis=None)
    start = min(np.floor(10 * np.nan_to_num(lowest)) / 10, 0.9)
    metric, means = METRICS[standings.metric], means.rename(columns=label)

    def draw(canvas: "Canvas") -> None:
        ax = canvas.subplots()
        plot_profile(ax, means, [label(method) for method in leaders], metric)
        ax.set_xlim(left=start)

    notes = ["Higher is better.", *_left_out(standings, label)]
    return Figure("profile", f"Performance profiles: {_scope(standings)}", draw, (COLUMN_WIDTH, 2.7), notes)


def critical_difference(standings: Standings, label: Labeller) -> Figure:
    means = _without_gaps(standings, "A critical-difference diagram").rename(columns=label)
    return Figure(
        "critical_difference",
        f"Mean ranks: {_scope(standings)}",
        lambda canvas: plot_critical_difference(canvas.subplots(), means),
        critical_difference_size(means.shape[1]),
        ["A bar joins methods that Nemenyi's test cannot tell apart at 5%.", *_left_out(standings, label)],
    )


def pareto(standings: Standings, label: Labeller) -> Figure:
    methods = _without_gaps(standings, "A plot of time against quality").columns
    board = standings.leaderboard.loc[methods].rename(index=label)
    size = (COLUMN_WIDTH, 2.7) if len(board) <= _METHODS_IN_A_COLUMN else (PAGE_WIDTH, 3.8)
    notes = [
        "The line joins the methods that no faster method beats. Bars are 95% intervals.",
        standings.method_notes(label)[-1],
        *_left_out(standings, label),
    ]
    return Figure("pareto", f"Elo against time: {_scope(standings)}", partial(_pareto, board), size, notes)


def wins(standings: Standings, label: Labeller) -> Figure:
    _without_gaps(standings, "A table of wins")
    order = standings.leaderboard.index[standings.leaderboard.datasets > 0]
    rates = 100 * standings.win_rates.loc[order, order].rename(index=label, columns=label)
    side = COLUMN_WIDTH if len(order) <= _METHODS_IN_A_COLUMN else PAGE_WIDTH
    notes = [
        "The percentage of their shared splits on which the row's method beats the column's. Each dataset "
        "has the same weight, and a tie is half a win."
    ]
    if (coverage := standings.leaderboard.datasets[order]).min() < len(standings.datasets):
        fewer = (f"{label(name)} has {n}" for name, n in coverage.items() if n < len(standings.datasets))
        notes.append(f"With fewer datasets: {', '.join(fewer)}.")
    size = (side, min(0.9 * side, 1.3 + 0.3 * len(order)))
    return Figure("wins", f"Wins: {standings.title}", partial(_wins, rates), size, notes)


PLOTS: dict[str, Callable[[Standings, Labeller], Figure]] = {
    plot.__name__: plot for plot in (profile, critical_difference, pareto, wins)
}


def captioned(kind: str, standings: Standings, label: Labeller) -> "Canvas":
    """One of `PLOTS` for the screen, with its title and notes drawn in, so that it states its own gaps."""
    if kind not in PLOTS:
        raise unknown_name("plot", kind, PLOTS)
    figure = PLOTS[kind](standings, label)
    caption = textwrap.wrap(" ".join(figure.notes), 115)

    def draw(canvas: "Canvas") -> None:
        canvas.suptitle(plain_label(figure.title), fontsize=10)
        canvas.supxlabel(plain_label("\n".join(caption)), fontsize=7, color=GREY)
        figure.draw(canvas)  # type: ignore[operator]

    height = figure.size[1] * (1 if figure.size[0] == PAGE_WIDTH else 1.2) + 0.3 + 0.12 * len(caption)
    canvas = canvas_of(replace(figure, draw=draw, size=(PAGE_WIDTH, height)))
    # A notebook shows a figure only if pyplot has been used, unless the figure has this method.
    canvas._repr_png_ = partial(_png, canvas)  # type: ignore[attr-defined]
    return canvas


def _png(canvas: "Canvas") -> bytes:
    buffer = BytesIO()
    canvas.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def _without_gaps(standings: Standings, what: str) -> pd.DataFrame:
    if min(standings.complete.shape) < 2:
        raise standings.too_few_datasets(f"{what} needs two methods on the same two or more datasets")
    return standings.complete


def _scope(standings: Standings) -> str:
    shown, total = len(standings.complete), len(standings.datasets)
    return standings.title.replace(counted(total, "dataset"), counted(shown, "dataset"), 1)


def _left_out(standings: Standings, label: Labeller) -> list[str]:
    names = [label(method) for method in standings.methods if method not in standings.complete]
    return [f"Not shown, for lack of runs on some datasets: {listed(names, 20)}."] if names else []


def _pareto(board: pd.DataFrame, canvas: "Canvas") -> None:
    ax = canvas.subplots()
    board = board.sort_values(["seconds", "elo"], ascending=[True, False])
    on_front = board.elo > board.elo.cummax().shift(fill_value=-np.inf)
    colours = np.where(on_front, COLOURS[0], GREY)
    ax.vlines(board.seconds, board.elo_low, board.elo_high, color=colours, linewidth=0.7, alpha=0.35)
    ax.scatter(board.seconds, board.elo, s=16, color=colours, zorder=3)
    ax.step(board.seconds[on_front], board.elo[on_front], where="post", linewidth=0.9, linestyle="--")
    ax.set(xscale="log", xlabel="Seconds to fit and score", ylabel="Elo")
    ax.margins(x=0.15)
    _label_points(ax, board.seconds, board.elo, list(colours))


def _label_points(ax: "Axes", x: "pd.Series[float]", y: "pd.Series[float]", colours: list[str]) -> None:
    """Write each point's name at the nearest place where it covers no other name and no point."""
    from matplotlib.transforms import Bbox

    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox([point - 4, point + 4]) for point in ax.transData.transform(np.c_[x, y])]
    places = [(side, rise) for rise in (0, 5, -5, 10, -10, 16, -16, 23, -23) for side in (4, -4)]
    for name, colour in zip(x.index, colours, strict=True):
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


def _wins(rates: pd.DataFrame, canvas: "Canvas") -> None:
    ax, labels = canvas.subplots(), [plain_label(name) for name in rates.index]
    ax.imshow(rates, cmap="RdBu", vmin=0, vmax=100, aspect="auto")
    size = 7 if len(rates) <= 20 else 5.5
    for (row, column), rate in np.ndenumerate(rates):
        if not np.isnan(rate):
            colour = "white" if abs(rate - 50) > 32 else "black"
            ax.text(column, row, f"{rate:.0f}", ha="center", va="center", fontsize=size, color=colour)
    ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params(length=0, labelsize=size + 1)
    ax.spines[:].set_visible(False)
