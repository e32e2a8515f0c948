"""A finding's chart: counts of rows on a coarse grid, with its examples marked. Places run from 0 to 1."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from icl.core.arrays import Floats
from icl.core.wording import counted
from icl.io.cells import NAME_WIDTH, shown
from icl.io.dates import format_date
from icl.tabular.columns import Column
from icl.tabular.reasons import Reason
from icl.tabular.schema import ValueReader

_BINS = 32
_MOST_LEVELS = 5
_STRIP = 0.4


@dataclass(frozen=True)
class _Axis:
    title: str
    place: Callable[[Floats], Floats]
    bins: int
    ticks: list[tuple[float, str]]
    has_levels: bool = False


def finding_chart(
    reader: ValueReader, usual: Floats, marks: list[tuple[Floats, Reason]]
) -> dict[str, Any] | None:
    """The blamed column against the one that it rests on most, or else its histogram.

    `usual` is a sample of the scored table's values, and `marks` are the examples' values and reasons.
    """
    j, k = marks[0][1].column, marks[0][1].partner
    if marks[0][1].kind not in ("value", "swap", "order") or reader.used[j].kind == "key":
        return None
    if reader.used[j].has_levels:
        return _bars(reader, usual, *marks[0])
    odd, expected = np.array([(row[j], reason.expected) for row, reason in marks]).T
    across = _axis(reader, j, usual[:, j], np.r_[odd, expected])
    beside = np.array([np.nan if k is None else row[k] for row, _ in marks])
    is_paired = k is not None and reader.used[k].kind != "key" and np.isfinite(beside).all()
    up = _axis(reader, k, usual[:, k], beside) if k is not None and is_paired else None
    x = across.place(usual[:, j])
    y = up.place(usual[:, k]) if up else np.zeros(len(x))
    known = np.isfinite(x + y)
    counts = Counter(
        zip(
            (x[known] * across.bins).astype(int), (y[known] * (up.bins if up else 1)).astype(int), strict=True
        )
    )
    most = max(counts.values(), default=1)
    # A category's name stands above its strip, where it has the chart's whole width.
    thickness = _STRIP if up and up.has_levels else 1
    boxes = [
        (
            a / across.bins,
            b / up.bins,
            thickness / up.bins,
            0.15 + 0.85 * math.log1p(count) / math.log1p(most),
        )
        if up
        else (a / across.bins, 0, 0.02 + 0.6 * count / most, 1)
        for (a, b), count in sorted(counts.items())
    ]
    heights = up.place(beside) if up else np.linspace(0.92, 0.68, len(marks))
    points = zip(across.place(odd).tolist(), across.place(expected).tolist(), heights.tolist(), strict=True)
    return {
        "x": across,
        "y": up or _Axis("rows", across.place, 1, []),
        "boxes": boxes,
        "marks": [(a, None if math.isnan(b) else b, c) for a, b, c in points if math.isfinite(a + c)],
    }


def _bars(reader: ValueReader, usual: Floats, row: Floats, reason: Reason) -> dict[str, Any] | None:
    """A category's values in the rows that share the first example's key, or else in all rows."""
    j, k = reason.column, reason.partner
    condition = ""
    if k is not None and (reader.used[k].has_levels or reader.used[k].kind == "key"):
        usual = usual[usual[:, k] == row[k]]
        condition = f" with the first example's {shown(reader.used[k].name, NAME_WIDTH)}"
    counts = Counter(usual[usual[:, j] >= 0, j].tolist())
    if not counts[row[j]]:
        return None
    codes = dict.fromkeys([*dict(counts.most_common(_MOST_LEVELS - 1)), row[j]])
    roles = {reason.expected: "expected", row[j]: "odd"}
    bars = [(reader.used[j].format(c), counts[c] / counts.total(), roles.get(c, "usual")) for c in codes]
    title = f"{shown(reader.used[j].name, NAME_WIDTH)} in {counted(counts.total(), 'row')}{condition}"
    return {"title": title, "bars": bars}


def _axis(reader: ValueReader, j: int, usual: Floats, marked: Floats) -> _Axis:
    column, title = reader.used[j], shown(reader.table.names[reader.positions[j]], 48)
    if column.has_levels:
        return _level_axis(column, title, usual, marked)
    known = np.clip(usual[np.isfinite(usual)], -1e100, 1e100)
    ends = np.quantile(known, [0.002, 0.998]) if len(known) else np.zeros(1)
    shown_values = np.r_[ends, np.clip(marked[np.isfinite(marked)], -1e100, 1e100)]
    low, high = float(shown_values.min()), float(shown_values.max())
    low, high = (low, high) if high > low else (low - 1 - abs(low), high + 1 + abs(high))
    # On a plain scale, a long tail or one wild value would squeeze most rows into a line.
    is_wide = (
        column.kind == "number"
        and known.any()
        and high - low > 15 * np.ptp(np.quantile(known, [0.1, 0.7])) > 0
    )
    knee = float(np.quantile(np.abs(known[known != 0]), 0.1)) if is_wide else 0.0

    def bend(values: Floats) -> Floats:
        return np.arcsinh(values / knee) if knee else values

    first, last = bend(np.array([low, high]))

    def place(values: Floats) -> Floats:
        inside = np.where((values >= low) & (values <= high), values, np.nan)
        return 0.03 + 0.94 * (bend(inside) - first) / (last - first)

    if column.kind == "date":
        ticks = low + np.array([0.15, 0.85]) * (high - low)
        labels = [format_date(tick, high - low < 2 * 86400) for tick in ticks]
    else:
        steps = np.linspace(first, last, 9)[1::2]
        ticks = (
            np.unique([float(f"{t:.1g}") for t in knee * np.sinh(steps)]) if knee else _round_ticks(low, high)
        )
        labels = [f"{tick:,.10g}" if abs(tick) < 1e7 else f"{tick:.3g}" for tick in ticks]
    placed = [(p, label) for p, label in zip(place(ticks).tolist(), labels, strict=True) if not math.isnan(p)]
    return _Axis(title + " (log scale)" * bool(knee), place, _BINS, placed)


def _round_ticks(low: float, high: float) -> Floats:
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if 5 * power * factor >= high - low)
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)


def _level_axis(column: Column, title: str, usual: Floats, marked: Floats) -> _Axis:
    """The marked levels and the scored table's commonest, so that no other training value is named."""
    common = [code for code, _ in Counter(usual[usual >= 0].tolist()).most_common(_MOST_LEVELS)]
    codes = sorted(list(dict.fromkeys([*marked[marked >= 0].tolist(), *common]))[:_MOST_LEVELS])
    places = {code: (i + _STRIP / 2) / len(codes) for i, code in enumerate(codes)}
    ticks = [(place, shown(column.format(code), 48)) for code, place in places.items()]
    bins = max(1, len(codes))
    return _Axis(title, lambda values: np.array([places.get(v, np.nan) for v in values]), bins, ticks, True)
