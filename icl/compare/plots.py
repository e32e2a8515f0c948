"""The four figures of a comparison. Each comes as a list, which is empty if the runs do not allow it."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd

from icl.compare.leaderboard import ratings, retime_hint, scope, seconds, time_note, win_rates
from icl.compare.scores import Scores
from icl.compare.selection import too_few_datasets
from icl.core.errors import InputError, unknown_name
from icl.core.wording import listed
from icl.evaluation.significance import ALPHA, friedman
from icl.render.labels import p_text
from icl.render.outputs import Canvas, Figure
from icl.render.plots import label_points, plot_critical_difference, plot_profiles, profile_leaders
from icl.render.style import COLOURS, GREY, canvas_of, plain_label

#: The widths, in inches, of one column of a two-column paper and of its page.
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.5
# A figure that labels more methods than this takes the width of the page.
_METHODS_IN_A_COLUMN = 7


def profile(name: str, scores: Scores, keep: Sequence[str] = (), title: str | None = None) -> list[Figure]:
    """Dolan-Moré profiles, beside those of the reported values if every method has some.

    The methods in `keep` stay and are labelled. By default a user's own are labelled among stored ones.
    """
    block = scores.complete(keep)
    if is_reported := block.reported_means.notna().any().all():
        block = block.select(block.reported_means.dropna().index)
    if min(block.means.shape) < 2:
        return []
    panels = {"Our runs": block.means, "The paper's values": block.reported_means}
    panels = {
        key: means.rename(columns=block.label) for key, means in list(panels.items())[: 1 + is_reported]
    }
    own = block.runs.name[~block.runs.stored].unique()
    wanted = [
        block.label(method) for method in keep or (own if len(own) < 4 else []) if method in block.methods
    ]
    leaders = profile_leaders(pd.concat(panels.values()), wanted)
    notes = [
        f"Higher is better. The best is taken among these {len(block.methods)} methods. Ours are means of "
        f"{block.split_counts}.",
        *_left_out(scores, block),
    ]
    draw = partial(plot_profiles, panels, leaders, block.metric_label)
    size = (7.5, 3.2) if is_reported else (COLUMN_WIDTH, 2.7)
    return [Figure(name, title or f"Performance profiles: {scope(block)}", draw, size, notes)]


def critical_difference(name: str, scores: Scores, keep: Sequence[str] = ()) -> list[Figure]:
    """Mean ranks, with Friedman's and Nemenyi's tests."""
    block = scores.complete(keep)
    if min(block.means.shape) < 2:
        return []
    means, test = block.means.rename(columns=block.label), friedman(block.means)
    notes = [
        f"Rank 1 is best. Friedman's test gives χ² = {test.statistic:.1f} and p = {p_text(test.p)}. A bar "
        f"joins methods that Nemenyi's test cannot tell apart at {ALPHA:.0%}.",
        *_left_out(scores, block),
    ]
    size = (PAGE_WIDTH, 1.0 + 0.15 * len(block.methods))
    return [
        Figure(name, f"Mean ranks: {scope(block)}", partial(plot_critical_difference, means), size, notes)
    ]


def pareto(name: str, scores: Scores) -> list[Figure]:
    """Elo against one machine's times. A user's method that was timed on another is a level line."""
    block, times = scores.complete(), seconds(scores)
    stored = block.runs.groupby("name").stored.all()
    if stored.any() and not stored[times.index].any():
        times = seconds(block.select(methods=stored.index[stored]))
    if min(block.means.shape) < 2 or times.empty:
        return []
    elo = ratings(scores).rename(index=scores.label)
    board = elo.loc[times.index.map(scores.label)].assign(seconds=times.to_numpy())
    levels = elo.elo[[scores.label(m) for m in stored.index[~stored & stored.any()] if m not in times]]
    size = (COLUMN_WIDTH, 2.7) if len(board) <= _METHODS_IN_A_COLUMN else (PAGE_WIDTH, 3.8)
    notes = [
        "The dashed line joins the methods that no faster method beats.",
        *["Bars are 95% intervals."] * bool(board.elo_low.notna().any()),
        time_note(scores, times),
        *["A dotted line marks the Elo of such a method."] * (len(levels) > 0),
        *_left_out(scores, block),
    ]
    return [Figure(name, f"Elo against time: {scope(block)}", partial(_pareto, board, levels), size, notes)]


def wins(name: str, scores: Scores) -> list[Figure]:
    """How often each method beats each other one."""
    if min(scores.complete().means.shape) < 2:
        return []
    coverage = scores.means.count()[ratings(scores).index]
    order = coverage.index[coverage > 0]
    rates = 100 * win_rates(scores).loc[order, order].rename(index=scores.label, columns=scores.label)
    side = COLUMN_WIDTH if len(order) <= _METHODS_IN_A_COLUMN else PAGE_WIDTH
    notes = [
        "The percentage of their shared splits on which the row's method beats the column's. Each dataset "
        "has the same weight, and a tie is half a win."
    ]
    if fewer := [f"{scores.label(m)} has {n}" for m, n in coverage[order].items() if n < coverage.max()]:
        notes.append(f"With fewer datasets: {', '.join(fewer)}.")
    size = (side, min(0.9 * side, 1.3 + 0.3 * len(order)))
    return [Figure(name, f"Wins: {scope(scores)}", partial(_wins, rates), size, notes)]


PLOTS: dict[str, Callable[[str, Scores], list[Figure]]] = {
    plot.__name__: plot for plot in (profile, critical_difference, pareto, wins)
}


def captioned(kind: str, scores: Scores) -> Canvas:
    """One of `PLOTS` for the screen, with its title and notes drawn in, so that it states its own gaps."""
    if kind not in PLOTS:
        raise unknown_name("plot", kind, PLOTS)
    if min(scores.complete().means.shape) < 2:
        raise too_few_datasets(scores, "A plot needs two methods on the same two or more datasets")
    if not (figures := PLOTS[kind](kind, scores)):
        raise InputError(
            "No one machine has timed any of these methods on all the datasets. Choose fewer datasets."
        )
    figure = figures[0]
    caption = textwrap.wrap(" ".join([*figure.notes, *retime_hint(scores) * (kind == "pareto")]), 115)

    def draw(canvas: Canvas) -> None:
        canvas.suptitle(plain_label(textwrap.fill(figure.title, 85)), fontsize=10)
        canvas.supxlabel(plain_label("\n".join(caption)), fontsize=7, color=GREY)
        figure.draw(canvas)  # type: ignore[operator]

    height = figure.size[1] * (1 if figure.size[0] == PAGE_WIDTH else 1.2) + 0.3 + 0.12 * len(caption)
    canvas = canvas_of(replace(figure, draw=draw, size=(PAGE_WIDTH, height)))
    # A notebook shows a figure only if pyplot has been used, unless the figure has this method.
    canvas._repr_png_ = partial(_png, canvas)  # type: ignore[attr-defined]
    return canvas


def _png(canvas: Canvas) -> bytes:
    buffer = BytesIO()
    canvas.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def _left_out(scores: Scores, block: Scores) -> list[str]:
    names = [scores.label(method) for method in scores.started().methods if method not in block.methods]
    return [f"Not shown, for lack of runs on some datasets: {listed(names, 20)}."] if names else []


def _pareto(board: pd.DataFrame, levels: "pd.Series[float]", canvas: Canvas) -> None:
    from matplotlib.ticker import LogLocator

    ax = canvas.subplots()
    board = board.sort_values(["seconds", "elo"], ascending=[True, False])
    on_front = board.elo > board.elo.cummax().shift(fill_value=-np.inf)
    colours = np.where(on_front, COLOURS[0], GREY)
    ax.vlines(board.seconds, board.elo_low, board.elo_high, color=colours, linewidth=0.7, alpha=0.35)
    ax.scatter(board.seconds, board.elo, s=16, color=colours, zorder=3)
    ax.step(board.seconds[on_front], board.elo[on_front], where="post", linewidth=0.9, linestyle="--")
    ax.set(xscale="log", xlabel="Seconds to fit and score", ylabel="Elo")
    ax.margins(x=0.15)
    # A narrow range of times needs labelled ticks between the powers of ten.
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, high / 4), max(high, 2 * low))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(which="minor", labelbottom=False)
    for label, level in levels.items():
        ax.axhline(level, color=COLOURS[1], linewidth=0.9, linestyle=":")
        text = ax.text(1.01, level, plain_label(label), transform=ax.get_yaxis_transform())
        text.set(color=COLOURS[1], fontsize=7, va="center")
    label_points(ax, board.seconds, board.elo, dict(zip(board.index, colours, strict=True)))


def _wins(rates: pd.DataFrame, canvas: Canvas) -> None:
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
