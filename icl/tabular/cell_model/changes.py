"""Changes to a whole column since training: a new or vanished category, a column gone blank, another unit."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.stats import mode

from icl.core.arrays import Floats
from icl.core.wording import counted, listed
from icl.io.cells import TEXT, shown
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.model import CellModel, ColumnModel
from icl.tabular.cell_model.ranges import Range
from icl.tabular.column_types import level_counts
from icl.tabular.columns import UNSEEN, Column, are_periods
from icl.tabular.reasons import values_mark


class Change(NamedTuple):
    """A finding about a whole column. The kind "period" is the passing of time, which is no fault."""

    column: int
    kind: str
    #: What follows the column's name.
    claim: str
    mark: str = ""
    #: For a number or date that has moved on, the values that it can have reached.
    span: tuple[float, float] = (-np.inf, np.inf)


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


def column_change(model: CellModel, j: int, column: Column, values: Floats, odd: float) -> Change | None:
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
    return Change(j, "values", then_and_now(column, trained, known), side)


def vanished_values(part: ColumnModel, j: int, column: Column, values: Floats) -> Change | None:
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


def then_and_now(column: Column, trained: Range, known: Floats) -> str:
    spans = np.quantile(known, [0.02, 0.98], method="nearest"), trained.tails.extent
    now, then = (" to ".join(dict.fromkeys(map(column.format, span))) for span in spans)
    return f"is now about {now}; in training it was about {then}"
