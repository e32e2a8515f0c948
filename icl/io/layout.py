"""Find the table on a page: its header among titles and units, and its end before totals and footnotes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import cell_text, is_blank, shown, value_key
from icl.io.dates import ORDERS, parse_date
from icl.io.numbers import split_number, unit_fits
from icl.io.table import Table

_HEAD_ROWS = 100
_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(grand |sub)?totals?( .*)?:?|sum:?|summe:?|gesamt\w*:?")
_UNIT = re.compile(r"[(\[].*[)\]]|[$€£¥%]|°\w?|[kmc]?[gml]|m?s|min|h|pcs|days|units?|USD|EUR|GBP|\w+/\w+")


class Row(NamedTuple):
    """A row that is not empty."""

    line: int
    cells: Sequence[Any]


@dataclass(frozen=True)
class _Seen:
    """A row near the top, by the columns in which it has a value (number, date, truth) or a word."""

    line: int
    texts: list[str]
    values: set[int]
    words: set[int]
    #: Whether it reads like "Sales, first quarter" or "Exported by:,Ann".
    is_prose: bool

    @classmethod
    def of(cls, row: Row) -> "_Seen":
        texts = [cell_text(cell).strip() for cell in row.cells]
        values = {j for j, text in enumerate(texts) if looks_like_value(text)}
        words = {j for j, text in enumerate(texts) if j not in values and not is_blank(text)}
        is_prose = texts[0].endswith(":") or any(str(cell).startswith(" ") for cell in row.cells[1:])
        return cls(row.line, texts, values, words, is_prose)

    @property
    def fill(self) -> int:
        return sum(map(bool, self.texts))


def looks_like_value(text: str) -> bool:
    """Whether this is a number, a date or a truth value, and so unlikely to be a column's name."""
    if not any(character.isdigit() for character in text[:40]):
        return text.strip().lower() in ("true", "false")
    if (written := split_number(text)) is not None:
        return unit_fits(written.unit, ()) or " " in text.strip()
    return any(parse_date(text, order) is not None for order in ORDERS)


def split_header(
    rows: Iterator[Row], table: Table, header_row: int | None
) -> tuple[list[str], Iterator[Row]]:
    """The column names (none if there is no header) and the rows of data. What is skipped is noted."""
    if header_row:
        rows = (row for row in rows if row.line >= header_row)
    head = []
    for row in islice(rows, _HEAD_ROWS):
        limits.check_width(table.name, len(row.cells))
        head.append(row)
        if len(head) > 20 and len(head) * len(row.cells) > 20_000:
            break
    if header_row and not (head and head[0].line == header_row):
        raise InputError(f"Line {header_row} of {table.name} is empty. Give --header-row the names' line.")
    if not head:
        return [], iter(())
    seen = [_Seen.of(row) for row in head]
    if header_row is None:
        at, start = _find_header(seen)
    else:
        at, start = (0, 1) if header_row else (None, 0)
    if top := start if at is None else at:
        table.notes.append(f"Skipped what stands above line {head[top].line} as a title (--header-row).")
    if at is not None and start > at + 1:
        table.notes.append(f"Skipped line {head[at + 1].line} as a row of units (--header-row keeps it).")
    table.has_header = at is not None
    if at is None and header_row is None:
        table.notes.append(
            "It has no header, so the columns are column_1 and so on (--header-row 1 if it has)."
        )
    body: Iterable[Row] = chain(head[start:], rows)
    if at is not None:
        body = _without_repeats(body, head[at], table)
    return ([] if at is None else seen[at].texts), _without_footer(body, table)


def _find_header(rows: list[_Seen]) -> tuple[int | None, int]:
    """The header's position, if there is one, and that of the first row of data."""
    body = rows[len(rows) // 2 :]
    columns = set().union(*(row.values for row in body))
    typed = {j for j in columns if sum(j in r.values for r in body) > sum(j in r.words for r in body)}
    fills = sorted(row.fill for row in body)
    usual_fill = fills[(len(fills) - 1) // 2]

    def names_columns(row: _Seen) -> bool:
        return bool(typed) and not row.values & typed and 2 * len(row.words & typed) >= len(typed)

    def after_gap(i: int) -> bool:
        return i > 0 and rows[i].line > rows[i - 1].line + 1

    def is_title(row: _Seen) -> bool:
        return row.is_prose and not any(other.is_prose for other in body)

    # A row of words further down is a stray, unless all above it is narrower or set off by an empty row.
    candidates = [
        i
        for i, row in enumerate(rows[:40])
        if names_columns(row)
        and 2 * row.fill >= usual_fill
        and (
            all(names_columns(above) or is_title(above) or above.fill < row.fill for above in rows[:i])
            or (after_gap(i) and not any(names_columns(r) and r.fill >= row.fill for r in rows[:i]))
        )
    ]
    if candidates:
        at = max(
            candidates,
            key=lambda i: (not is_title(rows[i]), len(set(rows[i].texts) - {""}), after_gap(i), -i),
        )
        return at, at + 1 + (at + 2 < len(rows) and _holds_units(rows[at + 1], rows[at + 2 :], typed))

    at = next(i for i, row in enumerate(rows) if row.fill > usual_fill / 2)
    if not typed:
        at = next((i for i, row in enumerate(rows[:10]) if row.fill >= fills[-1]), at)
    if at and len(rows[at - 1].words) > 1 and not rows[at - 1].values and not after_gap(at):
        return at - 1, at  # A header that is too short, which the reader will report.
    first, rest = rows[at], rows[at + 1 :]
    if not rest:
        is_header = len(first.words) > len(first.values)
    elif typed:
        is_header = _numbers_are_names(first, rest[0], typed)
    else:
        is_header = 2 * _recurring(first, rest, first.words) < len(first.words)
    return (at, at + 1) if is_header else (None, at)


def _holds_units(row: _Seen, below: list[_Seen], typed: set[int]) -> bool:
    """kg, EUR, (%) under the names, as opposed to a row of data with strays in it."""
    words = [row.texts[j] for j in row.words & typed]
    if not words or row.values or _recurring(row, below, row.words - typed):
        return False
    return any(map(_UNIT.fullmatch, words)) or (len(set(words)) > 1 and max(map(len, words)) <= 10)


def _recurring(row: _Seen, below: list[_Seen], columns: set[int]) -> int:
    """In how many of these columns the row's text comes again."""
    return sum(any(other.texts[j : j + 1] == [row.texts[j]] for other in below) for j in columns)


def _numbers_are_names(first: _Seen, second: _Seen, typed: set[int]) -> bool:
    """Whether a row with numbers in it is a header, such as 0, 1, 2 or country, 2021, 2022."""

    def numbers(row: _Seen) -> list[float]:
        written = (split_number(row.texts[j]) for j in sorted(typed & row.values))
        return [w.value(w.decimals[0]) or 0 for w in written if w]

    def steps(values: list[float]) -> set[float]:
        return {round(b - a, 6) for a, b in pairwise(values)}

    names = numbers(first)
    rises = len(names) > 1 and min(steps(names)) > 0
    if words := first.words & typed:
        # One word among numbers in no order is a stray in a row of data.
        return len(words) > 1 or len(names) < 2 or rises
    if len(steps(names)) != 1 or steps(names) in ({0}, steps(numbers(second))):
        return False
    are_years = all(name in range(1900, 2100) for name in names)
    # 1, 2, 3, 4 above a row of such numbers is data.
    stands_out = all(name % 1 == 0 for name in names) and not set(numbers(second)) <= {0, *names}
    return are_years or (
        rises and stands_out and (len(names) > 3 or (names[:2] == [0, 1] and len(names) == first.fill > 2))
    )


def _without_repeats(rows: Iterable[Row], header: Row, table: Table) -> Iterator[Row]:
    """Files that were joined end to end repeat their header."""
    noted = False
    for row in rows:
        if row.cells != header.cells or len(row.cells) < 2:
            yield row
        elif not noted:
            noted = True
            table.notes.append(f"Skipped the repeats of the header, the first on line {row.line}.")


def _without_footer(rows: Iterable[Row], table: Table) -> Iterator[Row]:
    tail: deque[Row] = deque()
    for row in rows:
        tail.append(row)
        if len(tail) > 4 * _FOOTER_ROWS:
            yield tail.popleft()
    last = list(tail)
    filled = [[text for cell in row.cells if (text := cell_text(cell).strip())] for row in last]
    end = len(last)
    while end > max(1, len(last) - _FOOTER_ROWS) and _is_footer(last[:end], filled[:end]):
        end -= 1
    for row, texts in zip(last[end:], filled[end:], strict=True):
        table.notes.append(f"Skipped line {row.line}, {shown(texts[0])!r}, as a footer.")
    yield from last[:end]


def _is_footer(rows: list[Row], filled: list[list[str]]) -> bool:
    *above, texts = filled
    key = value_key(texts[0])
    if _TOTAL.fullmatch(key) and not any(_TOTAL.fullmatch(value_key(other[0])) for other in above):
        # "Total Energies" in a full row is a customer.
        return " " not in key.removeprefix("grand ") or len(texts) < min(map(len, above))
    usual = sorted(map(len, above))[len(above) // 2]
    is_sentence = len(texts) == 1 and not looks_like_value(texts[0]) and " " in texts[0]
    # A name with nothing beside it is still a row, unless it stands apart or has no separators at all.
    stands_apart = rows[-1].line > rows[-2].line + 1 or ":" in texts[0] or len(key.split()) > 4
    lacks_separators = len(rows[-1].cells) < len(rows[0].cells)
    return is_sentence and ((usual > 2 and stands_apart) or lacks_separators)
