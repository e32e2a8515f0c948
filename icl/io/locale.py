"""Infer a column's decimal mark and date order: is 1,234 over a thousand, and is 01/02 in January?"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.errors import InputError
from icl.io.cells import as_text, shown
from icl.io.dates import ORDERS, is_dated, parse_date
from icl.io.numbers import MARKS, is_numeric, split_number
from icl.io.options import TableOptions
from icl.io.table import Chunk, Table

_ENOUGH_VOTES = 25


@dataclass(frozen=True)
class _Evidence:
    #: The format that most of the unambiguous cells have.
    verdict: str | None
    #: An ambiguous cell, if there is one.
    ambiguous_cell: str | None


def find_spellings(
    table: Table, sample: Chunk, kinds: dict[int, str], options: TableOptions, trained: dict[int, str | None]
) -> dict[int, str | None]:
    """Each number column's decimal mark and each date column's order; None where it makes no difference.

    In order of precedence: a flag, the column's own cells, the other columns, the training file's format.
    """
    found: dict[int, str | None] = {}
    for kind, flag in (("number", options.decimal), ("date", options.dates)):
        evidence = {j: _examine(sample.columns[j], kind) for j in kinds if kinds[j] == kind and not flag}
        verdicts = {item.verdict for item in evidence.values()} - {None}
        shared = verdicts.pop() if len(verdicts) == 1 else None
        found |= {j: flag for j in kinds if kinds[j] == kind}
        for j, item in evidence.items():
            found[j] = item.verdict or shared or trained.get(j)
            if (
                found[j] is None
                and item.ambiguous_cell
                and not _is_plain_decimal(item.ambiguous_cell, kind, table, sample.columns[j])
            ):
                raise _ambiguous(table, sample, j, kind, item.ambiguous_cell)
    return found


def _examine(cells: pa.Array, kind: str) -> _Evidence:
    if is_numeric(cells) or is_dated(cells):
        return _Evidence(None, None)
    readings: Callable[[str], dict[str, float | None]] = _as_number if kind == "number" else _as_date
    votes: Counter[str] = Counter()
    ambiguous_cell = None
    for text in _shuffled(cells, r"[.,]" if kind == "number" else r"(^|\D)\d\d?[-/] ?\d\d?[-/]"):
        valid = {spelling: value for spelling, value in readings(text).items() if value is not None}
        if len(valid) == 1:
            votes.update(valid.keys())
            if votes.total() == _ENOUGH_VOTES:
                break
        elif len(set(valid.values())) > 1:
            ambiguous_cell = ambiguous_cell or text
    return _Evidence(votes.most_common(1)[0][0] if votes else None, ambiguous_cell)


def _shuffled(cells: pa.Array, pattern: str) -> Iterator[str]:
    """The distinct cells that match, shuffled so that a sorted file cannot bias the vote."""
    distinct = pc.unique(as_text(cells))
    matching = distinct.filter(pc.match_substring_regex(distinct, pattern))
    order = np.random.default_rng(0).permutation(len(matching))
    for start in range(0, len(order), 256):
        yield from matching.take(order[start : start + 256]).to_pylist()


def _as_number(text: str) -> dict[str, float | None]:
    written = split_number(text)
    return {decimal: written.value(decimal) for decimal in MARKS} if written else {}


def _as_date(text: str) -> dict[str, float | None]:
    return {order: parse_date(text, order) for order in ORDERS}


def _is_plain_decimal(text: str, kind: str, table: Table, cells: pa.Array) -> bool:
    """1.234 has a decimal point, unless semicolons or neighbours such as 950 suggest thousands."""
    if kind != "number" or "," in text or table.separator == ";":
        return False
    return pc.sum(pc.match_substring_regex(as_text(cells), r"^\D*[1-9]\d\d\D*$")).as_py() < len(cells) / 20


def _ambiguous(table: Table, sample: Chunk, j: int, kind: str, text: str) -> InputError:
    place = sample.place(pc.index(as_text(sample.columns[j]), text).as_py())
    start = f"In {table.name}, column {shown(table.names[j])!r}, {place}, {shown(text)!r} is ambiguous"
    if kind == "date":
        return InputError(
            f"{start}: no date there shows whether the day or the month comes first. "
            "Add --dates dmy for day first, or --dates mdy for month first."
        )
    point, comma = (re.sub(r"\.0$", "", str(value)) for value in _as_number(text).values())
    return InputError(
        f"{start}: no number there shows whether the mark separates thousands or decimals. "
        f"Add --decimal point to read it as {point}, or --decimal comma to read it as {comma}."
    )
