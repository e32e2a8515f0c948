"""Dates and times as people write them, read as seconds since 1970. A time with an offset becomes UTC."""

import math
import re
from datetime import date, datetime, time
from functools import lru_cache

import numpy as np
import pyarrow as pa
from dateutil import parser

from icl.core.arrays import Floats
from icl.io.cells import is_blank, map_distinct, tidy
from icl.io.numbers import DURATION_UNITS, STRAY, parse_numbers, split_number

DAY = 86_400
ORDERS = ("dmy", "mdy")

_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
_CLOCK = re.compile(
    r"(?:^|,? at |,? |(?<=[0-9])t)(?P<hour>[01]?[0-9]|2[0-3]|24(?=:00(?!:\d?[1-9])))"
    r":(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?(?: ?(?P<half>[ap])\.?m\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONES)}))?"
    r"(?: ?(?P<sign>[-+])(?P<hours>[0-9][0-9]?):?(?P<minutes>[0-9][0-9])?)?$"
)
_THREE_NUMBERS = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})\.?")
_YEAR_AND_MONTH = re.compile(r"(19|20)[0-9][0-9][-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])/(19|20)[0-9][0-9]")
_YEAR_OR_DAY_AND_YEAR = re.compile(r"\D*([0-9]{4}|[0-9]{1,4}\D+[0-9]{1,4})\D*")


class _Calendar(parser.parserinfo):
    """Reads a two-digit year by POSIX's rule. dateutil's own rule moves with today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if year > 99 else year + (2000 if year < 69 else 1900)


_CALENDAR = _Calendar()


def parse_date(text: str, order: str) -> float | None:
    """Seconds since 1970, or None. `order` is for dates like 01/02/2024; a time alone falls on day 0."""
    if len(text) > 80:
        return None
    text = tidy(text).casefold()
    if not (clock := _CLOCK.search(text)):
        return _day_start(text, order)
    start = _day_start(text[: clock.start()], order) if clock.start() else 0.0
    if start is None:
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    offset = 60 * int(clock["hours"] or 0) + int(clock["minutes"] or 0)
    offset = (-offset if clock["sign"] == "-" else offset) + 60 * _ZONES.get(clock["zone"], 0)
    seconds = float((clock["second"] or "0").replace(",", "."))
    return start + 60 * (60 * hour + int(clock["minute"]) - offset) + seconds


def is_dated(cells: pa.Array) -> bool:
    """Whether the file itself stores this column as dates."""
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def holds_durations(cells: pa.Array, texts: list[str]) -> bool:
    """Whether a column, of which `texts` are some cells, holds lengths of time rather than times of day."""
    clocks = [text for text in texts if (written := split_number(text)) and written.unit in DURATION_UNITS]
    too_long = sum(parse_date(text, "dmy") is None for text in clocks)
    return pa.types.is_duration(cells.type) or (2 * len(clocks) > len(texts) and too_long > 1)


def parse_dates(cells: pa.Array, order: str, decimal: str = "point") -> Floats:
    """Each cell's time; NaN for a blank and `STRAY` for anything else."""
    if is_dated(cells):
        moments = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        values = moments.to_numpy(zero_copy_only=False) / 1e6
    else:
        values = map_distinct(cells, lambda text: _parse(text, order))
    unread = np.isinf(values)
    if unread.any():
        values[unread] = dates_from_numbers(parse_numbers(cells.filter(pa.array(unread)), decimal))
    return values


def dates_from_numbers(numbers: Floats) -> Floats:
    """Spreadsheet serials, 20240131, and Unix seconds or milliseconds, told apart by their size."""
    values = np.full(len(numbers), STRAY)
    serial = (numbers > 10_000) & (numbers < 80_000)
    values[serial] = np.round((numbers[serial] + _SPREADSHEET_EPOCH - _EPOCH) * DAY)
    for per_second in (1, 1000):
        unix = (numbers > 3e8 * per_second) & (numbers < 5e9 * per_second)
        values[unix] = numbers[unix] / per_second
    compact = (numbers > 19_000_000) & (numbers < 22_000_000)
    values[compact] = [
        _parse(f"{n // 10_000}-{n // 100 % 100}-{n % 100}", "dmy")
        for n in numbers[compact].astype(int).tolist()
    ]
    return values


def format_date(seconds: float, with_time: bool, with_day: bool = False) -> str:
    """Unless `with_day`, a moment at the start of 1970 is a time of day."""
    moment = np.datetime64(round(np.clip(seconds, -1e15, 1e15)), "s")
    text = str(moment.astype("datetime64[m]" if with_time else "datetime64[D]"))
    return (text if with_day else re.sub("^1970-01-0[12]T", "", text)).replace("T", " ")


def month_for_day(seconds: Floats) -> Floats:
    """The dates with day and month exchanged; NaN where the day is no month."""
    days = np.nan_to_num(seconds // DAY).clip(-1e9, 1e9).astype("M8[D]")
    months, years = days.astype("M8[M]"), days.astype("M8[Y]")
    day, month = (days - months).astype(int), (months - years).astype(int)
    shift = (years + day.astype("m8[M]")).astype("M8[D]") + month - days
    return np.where(day < 12, seconds + DAY * shift.astype(int), np.nan)


def _parse(text: str, order: str) -> float:
    value = parse_date(text, order)
    return value if value is not None else math.nan if is_blank(text) else STRAY


@lru_cache(maxsize=2**16)
def _day_start(text: str, order: str) -> float | None:
    try:
        numbers = _THREE_NUMBERS.fullmatch(text)
        day = _from_numbers(*numbers.groups(), order=order) if numbers else _from_words(text)
    except (ValueError, OverflowError):
        return None
    return None if day is None else float((day.toordinal() - _EPOCH) * DAY)


def _from_numbers(first: str, mark: str, second: str, third: str, *, order: str) -> date | None:
    """Not left to dateutil, which swaps day and month when the order asked for gives no date."""
    if len(first) == 4:
        return date(int(first), int(second), int(third))
    is_version = mark == "." and len(third) == 2 and len(first + second) < 4  # such as 1.2.10
    if is_version or len(third) not in (2, 4):
        return None
    # With points, the day always comes first.
    day, month = (first, second) if order == "dmy" or mark == "." else (second, first)
    return date(int(third) if len(third) == 4 else _CALENDAR.convertyear(int(third)), int(month), int(day))


def _from_words(text: str) -> date | None:
    """31 Jan 2024, January 31st, 2024, Jan 2024 or 2024-01. Unguarded, dateutil also reads "May" or "12"."""
    tokens = re.findall(r"[0-9]+|[^\W\d_]+", text)
    names_month = any(map(_CALENDAR.month, tokens))
    if not (names_month and _YEAR_OR_DAY_AND_YEAR.fullmatch(text)) and not _YEAR_AND_MONTH.fullmatch(text):
        return None
    moment = parser.parse(" ".join(tokens), _CALENDAR, default=datetime.min, dayfirst=names_month)
    return moment.date() if moment.year > 1000 and moment.time() == time.min else None
