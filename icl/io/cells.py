"""Single cells as text: how they are compared, shown and recognised as blank."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Floats, Ints

TEXT = pa.large_string()
#: How much of a column's name a sentence shows. A survey's questions differ only near their ends.
NAME_WIDTH = 200

BLANKS = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "n/a", "#n/a", "#na", "n.a", "<na>", "nan", "-nan", "nat", "\\n"}
    | {"null", "(null)", "<null>", "(blank)", "#nv"}
)
#: Blank among numbers and dates, but possibly a value of their own among words.
BLANK_WORDS = frozenset({"na", "none", "nil", "missing", "unknown", "undefined", "empty"})
TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "ja", "vrai", "oui"), "true")
TRUTHS |= dict.fromkeys(("false", "no", "n", "f", "0", "falsch", "nein", "faux", "non"), "false")

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”−", "''\"\"-")
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0")


def tidy(text: str) -> str:
    """Without invisible characters, typographic variants and stray spaces."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_PLAIN_PUNCTUATION)
    return " ".join(text.split())


def value_key(text: str) -> str:
    """Equal for cells that a person reads as the same value: "North", " north." and "NORTH"."""
    key = tidy(text).casefold().removesuffix(".")
    return whole[1] if (whole := _WHOLE_WITH_POINT.fullmatch(key)) else key


def name_key(name: str) -> str:
    """Equal for column names such as "unit_price" and "Unit Price"."""
    return re.sub(r"[\s_.-]+", "", tidy(name).casefold())


def is_blank(text: str) -> bool:
    """Whether this spells a missing number or date."""
    key = value_key(text)
    return key in BLANKS or key in BLANK_WORDS


def shown(text: str, width: int = 40) -> str:
    """A user's text on one short line, with nothing that a terminal would act on."""
    line = " ".join(_INVISIBLE.sub("", text[: 10 * width]).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def cell_text(value: Any) -> str:
    """A typed value as the text that would stand for it in a CSV file."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return duration_text(value.total_seconds())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def duration_text(seconds: float) -> str:
    """As a spreadsheet shows it: 43:01:00."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return "-" * (seconds < 0) + clock


def encodable(text: str) -> str:
    r"""With a lone surrogate, which UTF-8 cannot hold, spelled as in JSON: \ud83d."""
    return text.encode(errors="backslashreplace").decode()


def text_column(values: Iterable[Any]) -> pa.Array:
    """Python values of any types as a column of text."""
    return pa.array([None if value is None else encodable(cell_text(value)) for value in values], TEXT)


def as_text(cells: pa.Array) -> pa.Array:
    """Any column as text, with "" for a blank."""
    kind = cells.type
    if is_text(cells) or pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return pc.fill_null(cells.cast(TEXT), "")
    if pa.types.is_dictionary(kind):
        return pc.fill_null(as_text(cells.dictionary).take(cells.indices), "")
    if pa.types.is_float32(kind):
        return pc.fill_null(pc.if_else(pc.is_nan(cells), None, cells).cast(TEXT), "")
    return pa.array([cell_text(value) for value in cells.to_pylist()], TEXT)


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def typed_column(values: Sequence[Any]) -> pa.Array | None:
    """Python values as a column of their one type, or None if they have several."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float} or kinds & {list, dict}:
        return None
    try:
        return pa.array(values, TEXT if kinds == {str} else None)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None


def distinct_values(cells: pa.Array) -> tuple[list[str], Ints]:
    """A column's distinct texts, and each cell's index into them."""
    encoded = as_text(cells).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def map_distinct(cells: pa.Array, convert: Callable[[str], float]) -> Floats:
    """`convert` applied to each cell's text, but called once for each distinct text."""
    texts, positions = distinct_values(cells)
    return np.array([convert(text) for text in texts], dtype=np.float64)[positions]
