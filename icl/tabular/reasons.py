"""Why a row is odd, in the one form that the cell model and the detectors both give."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from icl.io.cells import value_key
from icl.io.dates import DAY, month_for_day
from icl.tabular.columns import Column

MAX_REASONS = 3
#: More new values than this would make an id too long to read.
MAX_NAMED = 5
#: The column of a reason that is about the whole row.
WHOLE_ROW = -1
#: How codes for missing are written: -1, nines, or a round negative number.
CODE = re.compile(r"-1|-?9|-?9{2,}(\.9+)?|-\d0{2,}")


@dataclass(frozen=True, slots=True)
class Reason:
    """An exception to an expectation."""

    #: The position among `ValueReader.checked`.
    column: int
    kind: str
    #: What follows the cell in brackets, such as "expected about 47".
    remark: str
    #: The cell and what would have fitted, as in `ValueReader.values`.
    value: float = math.nan
    expected: float = math.nan
    #: What holds in other rows, such as "it is about 0.62 times x".
    rule: str = ""
    #: The column on which the expectation rests most.
    partner: int | None = None
    #: Tells the mistakes of one kind and column apart, such as "x100". It is part of a finding's id.
    mark: str = ""
    #: The mistake in words that follow the column's name, such as "is too high".
    claim: str = "is out of place"
    score: float = -math.inf


def values_mark(texts: Iterable[str]) -> str:
    """A few new values name their finding, so that to accept them is not to accept any other."""
    values = sorted({value_key(text).replace("+", "%2B").replace(":", "%3A") or "blank" for text in texts})
    return "+".join(values) if len(values) <= MAX_NAMED else ""


class Cell(NamedTuple):
    """A row and one of its reasons; None if no cell is to blame."""

    row: int
    score: float
    reason: Reason | None
    #: As the user wrote it, and as it should be; "" if that is not known.
    text: str = ""
    expected: str = ""


def mismatch(
    j: int,
    column: Column,
    value: float,
    expected: float,
    low: float = math.nan,
    high: float = math.nan,
    least_code: int = 999,
) -> Reason:
    """The reason for a cell that should be `expected`, or else between `low` and `high`.

    A single 99 may well be an amount, hence `least_code`.
    """
    kind, mark, claim = "value", "", "is out of place"
    ratio = value / expected if expected and column.kind == "number" else math.nan
    power = round(math.log10(abs(ratio))) if 1e-9 < abs(ratio) < 1e9 else 0
    # Only a tight expectation can show a power of ten, and not just a long tail.
    is_power = not high - low > abs(expected) and (
        0.8 < ratio / 10**power < 1.25
        or abs(value / 10**power - expected) < min(high - low, abs(expected) / 2)
    )
    # Among amounts near 800, -800 has lost its sign and is no code.
    is_amount = 0.5 < ratio < 2 or (low <= -value <= high and not value % 100)
    if column.blanks(value) or (column.blank_is_zero and not value):
        kind, claim = "blank", "is blank"
    elif not column.is_amount or math.isnan(expected):
        pass
    elif column.kind == "date" and _mends(date := float(month_for_day(np.array(value))), value, low, high):
        mark, claim, expected = "daymonth", "seems to have day and month exchanged", date
    elif CODE.fullmatch(text := f"{value:.12g}") and (value <= -99 or value >= least_code) and not is_amount:
        kind, mark, claim = "code", text, f"is {text}, which looks like a code for missing,"
    elif ratio <= 0 and not value:
        mark, claim = "zero", "is 0"
    elif ratio <= 0 and not (low < 0 if value < 0 else high > 0):
        mark, claim = "sign", "is negative" if value < 0 else "is positive"
    elif power and is_power:
        mark, size = f"x{10.0**power:g}", "large" if power > 0 else "small"
        claim = f"is about {10 ** abs(power):,} times too {size}"
    else:
        mark = (("low", "high"), ("early", "late"))[column.kind == "date"][bool(value > expected)]
        claim = f"is too {mark}"
    return Reason(j, kind, column.expecting(expected), value, expected, mark=mark, claim=claim)


def _mends(date: float, value: float, low: float, high: float) -> bool:
    """Whether `date` fits better than `value`. A range of over a quarter would hold too many by chance."""
    miss, was = (max(low - day, day - high) for day in (date, value))
    return high - low < 100 * DAY and miss < min(was, 12 * DAY) and was > 0


def join_slips(rows: Collection[list[Cell]]) -> None:
    """Give a cell that is too high or too low the mark of its column's slips, if it is off by about as much.

    As a finding of its own, it would still fail the gate once the slips are accepted.
    """
    slips = [
        cell.reason for cells in rows for cell in cells if cell.reason and _has_mark(cell.reason, ("x",))
    ]
    # Of the slips by one power, the one that misses it most shows how loose the expectation is.
    loosest = {(slip.column, _power(slip)[0]): slip for slip in sorted(slips, key=lambda s: _power(s)[1])}
    for cells in rows:
        for at, cell in enumerate(cells):
            if (reason := cell.reason) and _has_mark(reason, ("low", "high")):
                power, miss = _power(reason)
                if (slip := loosest.get((reason.column, power))) and miss < 2 * _power(slip)[1]:
                    cells[at] = cell._replace(reason=replace(reason, mark=slip.mark, claim=slip.claim))


def _has_mark(reason: Reason, marks: tuple[str, ...]) -> bool:
    return reason.kind == "value" and reason.mark.startswith(marks) and reason.value * reason.expected > 0


def _power(reason: Reason) -> tuple[int, float]:
    """The power of ten by which a cell is off, and the distance from it in powers of ten."""
    exact = math.log10(abs(reason.value)) - math.log10(abs(reason.expected))
    return round(exact), abs(exact - round(exact))
