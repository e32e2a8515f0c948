"""Changes to a whole column since training: a new month, a new category, a column gone blank, another unit.

Each is one finding. The column's cells are then judged against the scored table itself, so that the change
flags no row and the column's real faults are still found.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import mode

from icl.core.arrays import Array, Floats
from icl.core.wording import counted, listed
from icl.io.cells import TEXT, shown
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.blame import find_reasons
from icl.tabular.cell_model.fitting import Fitter
from icl.tabular.cell_model.model import CellModel, ColumnModel, cleaned
from icl.tabular.cell_model.numbers import Moved
from icl.tabular.cell_model.ranges import Range
from icl.tabular.column_types import level_counts
from icl.tabular.columns import UNSEEN, Column, are_periods
from icl.tabular.features import DATE_HORIZON
from icl.tabular.progress import Progress
from icl.tabular.reasons import Reason, values_mark


class Change(NamedTuple):
    """A finding about a whole column. The kind "period" is the passing of time, which is no fault."""

    column: int
    kind: str
    #: What follows the column's name.
    claim: str
    mark: str = ""
    #: For a number or date that has moved on, the values that it can have reached.
    span: tuple[float, float] = (-np.inf, np.inf)


@dataclass(frozen=True)
class CellScorer:
    """The cell model, adapted to the table that it scores."""

    model: CellModel
    changes: list[Change] = field(default_factory=list)
    #: Fitted on the scored table, for the rows that hold a new category: training says nothing about them.
    for_new: CellModel | None = None
    #: Reasons are cheap, so findings do not depend on --explain.
    always_explained, stand_in = 200_000, ""
    #: For each column, the number of levels in training.
    trained: list[float] = field(default_factory=list)

    def scores(self, values: Floats) -> Floats:
        scores = np.empty(len(values))
        for model, rows in self._shares(values):
            scores[rows] = model.scores(values[rows])
        return scores

    def reasons(self, values: Floats) -> list[list[Reason]]:
        found: dict[int, list[Reason]] = {}
        for model, rows in self._shares(values):
            found.update(zip(np.flatnonzero(rows).tolist(), find_reasons(model, values[rows]), strict=True))
        return [found[i] for i in range(len(values))]

    def _shares(self, values: Floats) -> list[tuple[CellModel, Array]]:
        is_new = np.any(values >= self.trained, axis=1) if self.for_new else np.zeros(len(values), dtype=bool)
        return [(m, rows) for m, rows in ((self.model, ~is_new), (self.for_new, is_new)) if m and rows.any()]


def with_new_levels(column: Column, cells: pa.Array, novelty: float) -> Column:
    """`column` with those values added that training did not hold and many of `cells` do."""
    levels = sorted(level_counts(cells).values(), key=lambda level: -level[1])
    codes = column.codes(pa.array([text for text, _ in levels], TEXT))
    new = [(text, count, code) for (text, count), code in zip(levels, codes, strict=True) if code < 0]
    share = sum(count for _, count, _ in new) / len(cells)
    if share > 1 - c.RARE and are_periods(text for text, _, _ in new):
        return replace(column, levels=(*column.levels, *(text for text, _, _ in new)))
    least = 2 if share >= max(c.NOTABLE, c.GROWTH * np.exp(-novelty)) else max(c.FEWEST, c.RARE * len(cells))
    most = c.MOST_ERRORS * len(cells)
    added = [text for text, count, code in new if count >= (least if code == UNSEEN else most)]
    return replace(column, levels=(*column.levels, *added)) if len(cells) >= c.SMALL_BATCH else column


def adapt(
    model: CellModel, columns: list[Column], values: Floats, ignored: Collection[int], progress: Progress
) -> CellScorer:
    """Compare a sample of the scored table with training. `columns` come from `with_new_levels`."""
    np.clip(values, -c.LARGEST, c.LARGEST, out=values, where=np.isfinite(values))
    periods = {j: change for j in range(len(columns)) if (change := _period(model, j, columns, values))}
    periods |= {j: change for j in range(len(columns)) if periods and (change := _ran_on(model, j, values))}
    # A counter may also name a customer, whose rows are still known.
    ran_on = [j for j in periods if columns[j].kind == "date" or model.parts[j].is_running]
    # Whether a date is filled says much about its row, and that can only be learned anew.
    optional = {j for j in ran_on if model.parts[j].blank_share}
    undated = {j for j, part in enumerate(model.parts) if any(optional & {*a.needs} for a in part.aspects)}
    parts = [
        _moved(part, columns, periods, values) if j in periods else _stayed(part, model.columns, ran_on)
        for j, part in enumerate(model.parts)
    ]
    parts = [replace(p, is_filled=False, keys=[]) if j in ignored else p for j, p in enumerate(parts)]
    model = replace(model, parts=parts, changed=sorted(periods), ran_on=ran_on)
    if len(values) < c.SMALL_BATCH:
        return CellScorer(model, list(periods.values()))

    some = values[:: 1 + len(values) // c.LINEAR_ROWS]
    judged = np.isfinite(some)
    odd = ((model.surprises(some) > c.ODD) & judged).sum(axis=0) / np.maximum(judged.sum(axis=0), c.FEWEST)
    others = [j for j in range(len(columns)) if j not in ignored and j not in periods]
    changes = {j: change for j in others if (change := _change(model, j, columns[j], values[:, j], odd[j]))}
    # A broken formula is reported once, on its last column, which is usually the computed one.
    for j in np.flatnonzero(odd >= c.MOST_ERRORS)[::-1].tolist():
        if not ({j} | parts[j].needs) & {*changes, *(() if j in periods else periods)}:
            # The formula is quoted only if it broke, since a key's value may have changed instead.
            check, X = parts[j].number, cleaned(columns, model.codes, some.copy())
            is_broken = check and (check.regressions[0](X).surprise > c.ODD).mean() > c.MOST_ERRORS / 2
            rule = f"; in training {check.rules[0]}" if check and is_broken and check.rules[0] else ""
            changes[j] = Change(j, "relation", f"no longer fits the other columns{rule}")
    changed, is_odd = {*changes, *periods}, odd > c.GROWTH * c.RARE
    # An exact formula outlasts the passing of time, so its exceptions are no reason to learn it anew.
    causes = [{*changes} if part.number and part.number.is_formula else changed for part in parts]
    relearned = {j for j, part in enumerate(parts) if part.needs & causes[j] and is_odd[j]}
    relearned |= changed | undated
    vanished = [change for j in others if (change := _vanished(parts[j], j, columns[j], values[:, j]))]
    if not relearned:
        return CellScorer(model, vanished)
    has_new = any(columns[j].has_levels and change.kind == "values" for j, change in changes.items())
    own = Fitter(columns, values, only=None if has_new else relearned).fit(progress)[0]
    own = replace(own, threshold=model.threshold, own=list(range(len(columns))), changed=sorted(changed))
    for j in relearned:
        parts[j] = _with_lasting(own.parts[j], parts[j]) if j in periods else own.parts[j]
    adapted = replace(model, columns=columns, parts=parts, own=sorted(relearned), changed=sorted(changed))
    trained = [len(column.levels) if column.has_levels else np.nan for column in model.columns]
    found = [*changes.values(), *vanished, *periods.values()]
    return CellScorer(adapted, found, own if has_new else None, trained)


def _moved(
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


def _with_lasting(own: ColumnModel, moved: ColumnModel) -> ColumnModel:
    """Adds what training showed of blanks and orders, which a batch with errors may not show."""
    aspects = [check for check in own.aspects if not (moved.aspects and check.aspect in ("blank", "settled"))]
    orders, is_filled = moved.orders or own.orders, moved.is_filled or own.is_filled
    return replace(own, aspects=aspects + moved.aspects, orders=orders, is_filled=is_filled)


def _stayed(part: ColumnModel, columns: list[Column], ran_on: list[int]) -> ColumnModel:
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


def _period(model: CellModel, j: int, columns: list[Column], values: Floats) -> Change | None:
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
    return Change(j, "period", _then_and_now(column, trained, known), span=span) if is_next else None


def _ran_on(model: CellModel, j: int, values: Floats) -> Change | None:
    """Once time has passed, each key's running total has moved, even if their range has hardly changed."""
    part, cells = model.parts[j], values[:, j]
    if not (part.is_running and part.number and len(known := cells[part.number.range.covers(cells)])):
        return None
    low, high = (trained := part.number.range).tails.usual
    span = low / c.RUNNING_REACH, high * c.RUNNING_REACH
    if ((known > span[0]) & (known < span[1])).mean() <= c.MOSTLY or (len(known) > 1 and not np.ptp(known)):
        return None
    return Change(j, "period", _then_and_now(model.columns[j], trained, known), span=span)


def _calendar(dates: Floats) -> list[Floats]:
    """The numbers by which a table may restate these dates."""
    days = pd.to_datetime(np.clip(dates, 0, 4e9), unit="s")
    weeks = days.isocalendar().week.to_numpy(float, na_value=np.nan)
    return [days.year, days.quarter, days.month, 100 * days.year + days.month, weeks, days.day_of_year]


def _change(model: CellModel, j: int, column: Column, values: Floats, odd: float) -> Change | None:
    part, old = model.parts[j], len(model.columns[j].levels)
    if added := column.levels[old:]:
        names, rows = listed(map(shown, added), 5), counted(int((values >= old).sum()), "row")
        mark = values_mark(added)
        # Among so many values, as among customers, new ones are routine.
        is_routine = (values >= old).mean() < 1 - c.MOST_ERRORS or re.search(r"\d", added[0])
        kind = "period" if old > c.IDENTIFYING[2] and is_routine else "values"
        return Change(j, kind, f"has the new value{'s' * (len(added) > 1)} {names} in {rows}", mark)
    blanks, before = int(column.blanks(values).sum()), part.blank_share
    # Fewer blanks than this are flagged one by one where the column is expected to be filled,
    # and are a matter of the month where it was often blank.
    is_new = not (part.is_filled or part.keys) and blanks > c.GROWTH * before * len(values)
    least = (c.NOTABLE if is_new else c.MOST_ERRORS) * (1 - before) * len(values)
    if blanks - before * len(values) > max(least, 2 * np.sqrt(len(values))):
        claim = f"is blank in {counted(blanks, 'row')}; in training {before:.0%} of it was"
        return Change(j, "blank", claim, "most")
    if part.number is None or len(known := values[(trained := part.number.range).covers(values)]) < c.FEWEST:
        return None
    (value, count), quartiles = mode(known), [-trained.tails.lower.knots[1], trained.tails.upper.knots[1]]
    # A number with few values may name the month or the shop, of which a batch has one.
    varied = (
        len(trained.common) not in range(1, c.BINS) and np.abs(value - quartiles).min() > trained.step / 2
    )
    if (
        varied
        and column.kind == "number"
        and not part.keys
        and count > (1 - c.MOST_ERRORS) * len(known) + np.sqrt(len(known))
    ):
        claim = f"is {column.format(value)} in {counted(int(count), 'row')}; in training it varied"
        return Change(j, "values", claim, "stuck")
    tilt = abs(np.sign(known - trained.median).mean()) - 1 / np.sqrt(len(known))
    is_shifted = odd > c.GROWTH * c.RARE and tilt > c.TILT
    if (trained.surprise(known) > c.ODD).mean() < c.MOST_ERRORS and not is_shifted:
        return None
    if size := _unit_change(trained, known):
        return Change(j, "unit", f"is about {size} what it was in training, as after a change of unit", size)
    side = "high" if np.mean(known) > trained.median else "low"
    return Change(j, "values", _then_and_now(column, trained, known), side)


def _vanished(part: ColumnModel, j: int, column: Column, values: Floats) -> Change | None:
    shares = part.shares
    common = np.flatnonzero((shares * (values >= 0).sum() >= c.VANISHED[0]) & (shares >= c.VANISHED[1]))
    absent = [column.levels[k] for k in common if k not in values and column.levels[k]]
    claim = f"no longer has {listed(map(shown, absent), 5)}, which training had often"
    return Change(j, "vanished", claim, "+".join(sorted(absent))) if absent else None


def _unit_change(trained: Range, known: Floats) -> str:
    """By how much the values have grown, if dividing by that makes them ordinary again."""
    factor = np.median(known) / trained.median if trained.median else 0
    if factor <= 0 or 1 / c.UNIT < factor < c.UNIT or np.ptp(trained.tails.usual) < 2 * trained.step:
        return ""
    size = max(factor, 1 / factor)
    power = 10.0 ** round(np.log10(size))
    size = power if 1 / c.ABOUT < size / power < c.ABOUT else float(f"{size:.2g}")
    is_ordinary = (trained.remoteness(known / factor) > c.ODD).mean() <= c.POPULATION
    return (f"{size:g} times" if factor > 1 else f"1/{size:g} of") * bool(is_ordinary)


def _then_and_now(column: Column, trained: Range, known: Floats) -> str:
    spans = np.quantile(known, [0.02, 0.98], method="nearest"), trained.tails.extent
    now, then = (" to ".join(dict.fromkeys(map(column.format, span))) for span in spans)
    return f"is now about {now}; in training it was about {then}"
