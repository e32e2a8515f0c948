"""What is known about one of the user's columns, and how its cells become values and values become text."""

import calendar
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from icl.core.arrays import Array, Floats
from icl.io.cells import (
    BLANK_WORDS,
    BLANKS,
    TRUTHS,
    distinct_values,
    duration_text,
    map_distinct,
    shown,
    value_key,
)
from icl.io.dates import DAY, ORDERS, format_date
from icl.io.numbers import DURATION_UNITS, MARKS
from icl.tabular.misspellings import Speller

Kind = Literal["number", "date", "category", "boolean", "key", "aside"]

#: The value of a category that training did not hold. The others count from 0, and a misspelling of
#: level k is UNSEEN - 1 - k.
UNSEEN = -1.0

#: In German, Dutch, French, Spanish, Portuguese and Italian, where they differ from English.
_OTHER_MONTHS = (
    "januar januari janvier enero janeiro gennaio februar februari février febrero fevereiro febbraio "
    "märz maart mars marzo março avril abril aprile mai mei mayo maio maggio juni juin junio junho giugno "
    "juli juillet julio julho luglio augustus août agosto septembre septiembre setembro settembre "
    "oktober octobre octubre outubro ottobre novembre noviembre novembro "
    "dezember décembre diciembre dezembro dicembre"
)
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], *_OTHER_MONTHS.split()])
_PERIOD = re.compile(rf"(?i)^({_MONTHS})$|(?<!\d)20\d\d(?!\d)|^(q|w|week) ?\d\d?$")


def are_periods(values: Iterable[str]) -> bool:
    """Whether each names a month, a year, a quarter or a week."""
    return all(map(_PERIOD.search, values))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    #: Why it was set aside.
    why: str = ""
    #: Whether training settled its values so firmly that any other is evidence by itself.
    closed: bool = False

    #: A category's values as first written, commonest first. "" is among them if blanks are common.
    levels: tuple[str, ...] = ()
    #: Whether NA and None stand for a blank here, rather than for North America or for no discount.
    words_are_blank: bool = False
    #: How many of the first levels are common enough for a near miss to count as their misspelling.
    spelled: int = 0

    #: The only value of a number or date that never varied.
    constant: float | None = None
    #: The decimal mark or the order of day and month, if the training file showed one.
    spelling: str | None = None
    currency: str = ""
    unit: str = ""
    #: Whether the numbers lie within -1 and 1, so that another file may give them in percent.
    fractions: bool = False
    decimals: int = 0
    has_time: bool = False
    has_day: bool = False
    #: Whether a sum shows that a blank means none, as for a discount.
    blank_is_zero: bool = False
    #: For a time of day that ends what another began, that column. An earlier time is then the next day's.
    ends: str = ""

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, for what a model file holds."""
        column = replace(cls(**saved), levels=tuple(map(str, saved["levels"])))
        spellings = {"number": tuple(MARKS), "date": ORDERS}.get(column.kind, ())
        if (
            column.kind not in get_args(Kind)
            or column.spelling not in (None, *spellings)
            or not all(
                isinstance(getattr(column, f.name), f.type) for f in fields(cls) if isinstance(f.type, type)
            )
            or not isinstance(column.constant, float | None)
            or column.decimals < 0
        ):
            raise ValueError("a column's description makes no sense")
        return column

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "boolean")

    @property
    def is_amount(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def step(self) -> float:
        """One unit of the last digit."""
        return DAY if self.kind == "date" and not self.has_time else 10.0**-self.decimals

    @property
    def is_text(self) -> bool:
        return self.kind == "aside" and self.why.startswith(("--id", "identifier", "free text", "over"))

    def codes(self, cells: pa.Array) -> Floats:
        """Each cell's position among `levels`; NaN for a blank, or `UNSEEN`."""
        return map_distinct(cells, self._code)

    def hashes(self, cells: pa.Array) -> Floats:
        """A key's cells as numbers that only tell them apart, so that no list of them is needed."""
        texts, positions = distinct_values(cells)
        keys = np.array([self.level_key(text) for text in texts], dtype=object)
        return np.where(keys == "", np.nan, pd.util.hash_array(keys, categorize=False) >> np.uint64(12))[
            positions
        ]

    def blanks(self, values: Floats | float) -> Array:
        """Which of its values stand for a blank cell."""
        return np.isnan(values) | (values == self._positions.get("", math.nan))

    def level_key(self, text: str) -> str:
        key = value_key(text)
        if key in BLANKS or (self.words_are_blank and key in BLANK_WORDS):
            return ""
        return TRUTHS.get(key, key) if self.kind == "boolean" else key

    def format(self, value: float) -> str:
        """A value in the words and units of the training file."""
        if math.isnan(value):
            return "blank"
        if self.has_levels:
            return shown(self.levels[int(value)]) or "blank"
        if self.kind == "key":
            return "another value"
        if self.kind == "date":
            return format_date(value, self.has_time, self.has_day)
        if self.unit in DURATION_UNITS:
            return ":".join(duration_text(round(value)).split(":")[: self.unit.count(":") + 1])
        # A value that nobody measured needs no more than four significant digits.
        decimals = min(self.decimals, max(2, 3 - math.floor(math.log10(abs(value) or 1))))
        digits = f"{abs(value):.{decimals}f}" if abs(value) < 1e15 and decimals < 9 else f"{abs(value):.4g}"
        unit = self.unit if self.unit in ("", "%") else f" {self.unit}"
        return f"{'-' if value < 0 and float(digits) else ''}{self.currency}{digits}{unit}"

    def expecting(self, value: float, is_exact: bool = False) -> str:
        is_estimate = self.is_amount and not (is_exact or math.isnan(value))
        return f"expected {'about ' * is_estimate}{self.format(value)}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self.level_key(level): code for code, level in enumerate(self.levels)}

    @cached_property
    def _speller(self) -> Speller:
        return Speller([self.level_key(level) for level in self.levels[: self.spelled]])

    def _code(self, text: str) -> float:
        key = self.level_key(text)
        if key and self.spelled and key not in self._positions:
            return UNSEEN if (meant := self._speller.meant(key)) is None else UNSEEN - 1 - meant
        return self._positions.get(key, UNSEEN if key else math.nan)
