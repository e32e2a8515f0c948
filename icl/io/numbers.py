"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and $3 and 40 % and 7 kg and 43:01:00."""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Floats
from icl.io.cells import as_text, is_blank, map_distinct, tidy

#: What a cell that is neither blank nor readable is parsed as. A blank is NaN.
STRAY = math.inf
MARKS = {"point": ".", "comma": ","}
#: A duration is a number of seconds, and how it is written is its unit.
DURATION_UNITS = ("h:mm", "h:mm:ss")

_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|MX|[ACRS])?[$¢£¤¥\u20a0-\u20c0]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN"
    r"|CZK|kr\.?|zł|Kč|Rs\.?"
)
_NUMBER = re.compile(
    rf"""'?(?P<open>\()?(?P<sign>[-+–])?\ ?(?P<currency>{_CURRENCY})?\ ?(?P<open2>\()?(?P<sign2>[-+–])?
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?
    \)?(?P<sign3>-)?\ ?(?P<unit>{_CURRENCY}|%|(?:°|[^\W\d_])(?:[^\W\d_]|/){{0,7}}[23]?)?\)?""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"-?[0-9]+([.,][0-9]+)?")
#: Units that one column mixes as a matter of course: 965k among 19M.
_MAGNITUDES = (
    {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "B": 1e9, "bn": 1e9},
    {"kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12},
)
_DURATION = re.compile(
    r"(?:(-?[0-9]+) days?,? \+?)?(-?)([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?"
)
_ALWAYS_ALLOWED = re.compile(rf"{_CURRENCY}|%|")
# Groups of two before the last three are Indian: 12,34,567.
_DIGITS = {
    decimal: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<by>[{other}' ])(?:[0-9]{{2,3}}(?P=by))*[0-9]{{3}})"
        rf"(?:[{MARKS[decimal]}](?P<fraction>[0-9]*))?"
    )
    for decimal, other in (("point", ","), ("comma", "."))
}


class Written(NamedTuple):
    """The parts of a cell that looks like a number, before its points and commas are interpreted."""

    negative: bool
    digits: str
    exponent: str
    currency: str
    unit: str

    def value(self, decimal: str) -> float | None:
        """The number, or None if the digits cannot have this decimal mark."""
        if not (match := _DIGITS[decimal].fullmatch(self.digits)):
            return None
        whole = match["whole"].replace(match["by"] or " ", "")
        return float(f"{'-' * self.negative}{whole or 0}.{match['fraction'] or 0}{self.exponent}")

    @property
    def decimals(self) -> list[str]:
        """The decimal marks with which the digits make sense."""
        return [decimal for decimal in MARKS if _DIGITS[decimal].fullmatch(self.digits)]


def split_number(text: str) -> Written | None:
    """The parts of `text` if it is a number under either decimal mark."""
    if _PLAIN.fullmatch(text):
        return Written(text[0] == "-", text.removeprefix("-"), "", "", "")
    text = tidy(text)
    if len(text) >= 400:
        return None
    if duration := _DURATION.fullmatch(text):
        days, sign, hours, minutes, seconds = duration.groups("0")
        clock = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        microseconds = 86_400_000_000 * int(days) + round(1e6 * (-clock if sign else clock))
        return Written(microseconds < 0, str(abs(microseconds)), "e-6", "", DURATION_UNITS[bool(duration[5])])
    match = _NUMBER.fullmatch(text)
    if not match or text.count("(") != text.count(")"):
        return None
    negative = "(" in text or any(match[sign] in ("-", "–") for sign in ("sign", "sign2", "sign3"))
    parts = (match[part] or "" for part in ("digits", "exponent", "currency", "unit"))
    written = Written(negative, *parts)
    return written if written.decimals else None


def unit_fits(unit: str, usual_units: Collection[str]) -> bool:
    """Currency and percent signs fit any column; "500 g" does not fit among kilograms."""
    return bool(_ALWAYS_ALLOWED.fullmatch(unit)) or any(
        unit.casefold().removesuffix("s") == usual.casefold().removesuffix("s") for usual in usual_units
    )


def is_numeric(cells: pa.Array) -> bool:
    """Whether the file itself stores this column as numbers."""
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def parse_numbers(cells: pa.Array, decimal: str, units: Collection[str] = ()) -> Floats:
    """Each cell's value; NaN for a blank and `STRAY` for anything else."""
    if is_numeric(cells):
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    elif pa.types.is_duration(cells.type):
        values = cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    else:
        # Arrow reads the plain spellings, which are nearly all; Python reads the rest.
        text = as_text(cells)
        plain = pc.match_substring_regex(text, rf"^-?[0-9]+([{MARKS[decimal]}][0-9]+)?([eE][-+]?[0-9]+)?$")
        easy = text.filter(plain)
        easy = pc.replace_substring(easy, ",", ".") if decimal == "comma" else easy
        where = plain.to_numpy(zero_copy_only=False)
        values = np.empty(len(text))
        values[where] = easy.cast(pa.float64()).to_numpy()
        if not where.all():
            values[~where] = map_distinct(text.filter(pc.invert(plain)), lambda t: _parse(t, decimal, units))
    return np.where(np.isinf(values), STRAY, values)


def _parse(text: str, decimal: str, units: Collection[str]) -> float:
    written = split_number(text)
    if written is None:
        # Accounting formats write zero as a dash after the currency sign.
        return (
            0.0 if re.fullmatch(rf"(?:{_CURRENCY}) ?-", tidy(text)) else math.nan if is_blank(text) else STRAY
        )
    if (value := written.value(decimal)) is None:
        return STRAY
    if unit_fits(written.unit, units):
        return value
    for sizes in _MAGNITUDES:
        for usual in sizes.keys() & units if written.unit in sizes else ():
            return value * sizes[written.unit] / sizes[usual]
    return STRAY
