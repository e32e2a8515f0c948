"""The passing of time since training: which columns have moved on, and which of their checks still hold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.core.wording import listed
from icl.io.cells import shown
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.changes import Change, then_and_now
from icl.tabular.cell_model.model import CellModel, ColumnModel
from icl.tabular.cell_model.numbers import Moved
from icl.tabular.columns import Column, are_periods
from icl.tabular.features import DATE_HORIZON


def after_moving(
    part: ColumnModel, columns: list[Column], periods: dict[int, Change], values: Floats
) -> ColumnModel:
    """Of a column that has moved on, only its blanks, its reach and its gap to another date still hold."""
    dates, number = {k for k, column in enumerate(columns) if column.kind == "date"}, part.number
    if number:
        first = number.regressions[0]
        is_gap = len(terms := first.linear.terms.columns) and {number.column, terms[0]} <= dates
        holds = is_gap and first.looseness < c.WORDED[1] and set(periods) & set(first.needs) <= dates
        span = periods[number.column].span
        median = np.nanmedian(values[:, number.column].clip(*span))
        moved = Moved(tuple(dates) if holds else (), *span, median)
        # Without the gap, no rule of training is left to quote.
        number = replace(number, moved=moved, rules=number.rules if holds else [""])
    aspects = [check for check in part.aspects if check.aspect == "settled"]
    return replace(part, number=number, aspects=aspects, keys=[], novelty=0.0)


def with_lasting(own: ColumnModel, moved: ColumnModel) -> ColumnModel:
    """Adds what training showed of blanks and orders, which a batch with errors may not show."""
    aspects = [check for check in own.aspects if not (moved.aspects and check.aspect in ("blank", "settled"))]
    orders, is_filled = moved.orders or own.orders, moved.is_filled or own.is_filled
    return replace(own, aspects=aspects + moved.aspects, orders=orders, is_filled=is_filled)


def after_staying(part: ColumnModel, columns: list[Column], ran_on: list[int]) -> ColumnModel:
    """Of what a column had to do with those that have moved on, only a formula and the calendar hold."""
    if number := part.number:
        first, *others = number.regressions
        others = [other for other in others if not set(other.main_inputs) & set(ran_on)]
        # A date that had one value in training hides in the constant of a formula with another date.
        dates = {k for k in ran_on if columns[k].kind == "date"}
        is_stale = dates & set(first.main_inputs) and any(columns[k].constant is not None for k in dates)
        number = replace(number, regressions=[replace(first, looseness=1.0) if is_stale else first, *others])
    aspects = [check.without_groups() if set(check.needs) & set(ran_on) else check for check in part.aspects]
    keys = [rule for rule in part.keys if rule.period or rule.key not in ran_on]
    return replace(part, number=number, aspects=aspects, keys=keys)


def next_period(model: CellModel, j: int, columns: list[Column], values: Floats) -> Change | None:
    """Whether column j has moved on as time does. Its values decide that, and not its name."""
    column, part, cells = columns[j], model.parts[j], values[:, j]
    if added := column.levels[(old := len(model.columns[j].levels)) :]:
        is_next = (cells >= old).mean() > 1 - c.RARE and are_periods(added)
        return Change(j, "period", f"is now {listed(map(shown, added), 3)}") if is_next else None
    if part.number is None or not len(known := cells[part.number.range.covers(cells)]):
        return None
    trained = part.number.range
    (low, high), step = trained.tails.usual, trained.step
    if column.kind == "date":
        reach, may_fall = DATE_HORIZON if len(values) >= c.SMALL_BATCH else c.FEW_AHEAD * DAY, False
    else:
        # A counter goes on at its old pace, while a change of unit also widens the spread.
        pace = float(np.ptp(np.quantile(known, [0.1, 0.9]))) / (high - low + step)
        reach = c.COUNTER_REACH * (high - low + step) * (part.is_counter and pace <= c.FEWEST)
        # It may also start again, or fall as a balance does. A few rows do not show its pace.
        may_fall = pace > 1 / c.FEWEST or len(known) < c.SMALL_BATCH or c.UNIT * known.min() > low > 0
    # A few values, such as years, go on if the batch starts just one of their steps further.
    last = trained.common if column.constant is None else np.array([column.constant])
    may_go_on = len(last) > 0 and last[-1] > high - step and (len(last) == 1 or len(known) >= c.SMALL_BATCH)
    is_next = may_go_on and 0 < known.min() - last[-1] <= c.NEXT_STEP * max(np.diff(last[-2:]), default=1)
    # A month or a week starts again each year, but restates a date both in training and now.
    is_outside = not low <= np.median(known) <= high
    for k, date in enumerate(other.number for other in model.parts):
        if is_outside and date and columns[k].kind == "date":
            for unit in _calendar(np.r_[date.range.median, values[:, k]]):
                is_next |= low <= unit[0] <= high and (cells == unit[1:]).mean() > c.MOSTLY
    beyond = np.maximum(known - high, (low - known) * may_fall)
    # A monthly rate takes a new value, which may lie among its old ones.
    is_new = (beyond > step / 2) | ((known >= low) & (trained.surprise(known) > c.ODD) & (reach > 0))
    is_next |= (is_new & (beyond < reach)).mean() >= c.NOTABLE
    # The span is generous, since it only has to exclude wild values. Without a pace, it excludes none.
    (low, high), middle = trained.tails.extent, float(np.median(known))
    margin = high - low if reach else np.inf
    span = min(low - reach * may_fall, middle) - margin, max(high + reach, middle) + margin
    return Change(j, "period", then_and_now(column, trained, known), span=span) if is_next else None


def running_total(model: CellModel, j: int, values: Floats) -> Change | None:
    """Once time has passed, each key's running total has moved, even if their range has hardly changed."""
    part, cells = model.parts[j], values[:, j]
    if not (part.is_running and part.number and len(known := cells[part.number.range.covers(cells)])):
        return None
    low, high = (trained := part.number.range).tails.usual
    span = low / c.RUNNING_REACH, high * c.RUNNING_REACH
    if ((known > span[0]) & (known < span[1])).mean() <= c.MOSTLY or (len(known) > 1 and not np.ptp(known)):
        return None
    return Change(j, "period", then_and_now(model.columns[j], trained, known), span=span)


def _calendar(dates: Floats) -> list[Floats]:
    """The numbers by which a table may restate these dates."""
    days = pd.to_datetime(np.clip(dates, 0, 4e9), unit="s")
    weeks = days.isocalendar().week.to_numpy(float, na_value=np.nan)
    return [days.year, days.quarter, days.month, 100 * days.year + days.month, weeks, days.day_of_year]
