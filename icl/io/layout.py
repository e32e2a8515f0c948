"""Find a table's header among titles and units, and its last row before totals and footnotes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    #: For each column that a workbook merges into a cell on its left, the index of that cell.
    merged_into: Mapping[int, int] = {}


@dataclass(frozen=True)
class _RowProfile:
    """A row near the top. `values` are its columns with a number, date or boolean; `words`, with text."""

    line: int
    texts: list[str]
    values: set[int]
    words: set[int]
    #: Whether it reads like "Sales, first quarter" or "Exported by:,Ann".
    is_prose: bool
    merged_into: Mapping[int, int]

    @classmethod
    def of(cls, row: Row) -> "_RowProfile":
        texts = [cell_text(cell).strip() for cell in row.cells]
        values = {j for j, text in enumerate(texts) if looks_like_value(text)}
        words = {j for j, text in enumerate(texts) if j not in values and not is_blank(text)}
        is_prose = texts[0].endswith(":") or any(str(cell).startswith(" ") for cell in row.cells[1:])
        return cls(row.line, texts, values, words, is_prose, row.merged_into)

    @property
    def fill(self) -> int:
        return sum(map(bool, self.texts))


def looks_like_value(text: str) -> bool:
    """Whether this is a number, a date or a truth value, and so unlikely to be a column's name."""
    if not any(character.isdigit() for character in text[:40]):
        return text.strip().lower() in ("true", "false")
    if (written := split_number(text)) is not None:
        return unit_fits(written.unit, ()) or " " in text.strip() or ":" in text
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
    profiles = [_RowProfile.of(row) for row in head]
    if header_row is None:
        at, start = _find_header(profiles)
    else:
        at, start = (0, 1) if header_row else (None, 0)
    names, top = ([], start) if at is None else (profiles[at].texts, at)
    if header_row is None and at is not None and (stacked := _stacked_header(profiles, at)):
        names, top, at = stacked
        start = at + 1 + _holds_units(profiles[at + 1], profiles[at + 2 :], _typed_columns(profiles))
        table.notes.append(
            f"Joined lines {head[top].line} to {head[at].line} into one header (--header-row)."
        )
    if top:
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
    return names, _without_footer(body, table)


def _find_header(rows: list[_RowProfile]) -> tuple[int | None, int]:
    """The header's position, if there is one, and that of the first row of data."""
    body = rows[len(rows) // 2 :]
    typed = _typed_columns(rows)
    fills = sorted(row.fill for row in body)
    usual_fill = fills[(len(fills) - 1) // 2]

    def names_columns(row: _RowProfile) -> bool:
        return bool(typed) and not row.values & typed and 2 * len(row.words & typed) >= len(typed)

    def after_gap(i: int) -> bool:
        return i > 0 and rows[i].line > rows[i - 1].line + 1

    def is_title(row: _RowProfile) -> bool:
        return row.is_prose and not any(other.is_prose for other in body)

    # A lower row of words can be the header only if the rows above are narrower, or an empty row precedes it.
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


def _typed_columns(rows: list[_RowProfile]) -> set[int]:
    """The columns that hold mostly numbers, dates or booleans in the lower half of these rows."""
    body = rows[len(rows) // 2 :]
    columns = set().union(*(row.values for row in body))
    return {j for j in columns if sum(j in r.values for r in body) > sum(j in r.words for r in body)}


def _stacked_header(rows: list[_RowProfile], at: int) -> tuple[list[str], int, int] | None:
    """The names of a header of several rows that includes row `at`, and its first and last positions."""
    typed = _typed_columns(rows)
    for last in range(min(at + 2, len(rows) - 2), at - 1, -1):
        row = rows[last]
        # Years may name columns, as under Sales and Costs. Any other value makes it a row of data.
        has_names = all(re.fullmatch(r"(19|20)\d\d", row.texts[j]) for j in row.values)
        is_data = _recurring(row, rows[last + 1 :], row.words) or not (typed or rows[last - 1].merged_into)
        if last > at and (is_data or not has_names):
            continue
        names, first = row.texts, last
        while first and rows[first - 1].line == rows[first].line - 1:
            if not (joined := _join_groups(rows[first - 1], names)):
                break
            names, first = joined, first - 1
        if first <= at and first < last:
            return names, first, last
    return None


def _join_groups(above: _RowProfile, names: list[str]) -> list[str] | None:
    """Prefix each name with the group above it, as in "Outlet flow".

    None if `above` is not a row of groups, or if the names already tell all the columns apart.
    """
    width = max(len(above.texts), len(names))
    groups, names = ([*texts, *[""] * (width - len(texts))] for texts in (above.texts, names))
    repeated = [j for j, name in enumerate(names) if name and names.count(name) > 1]
    is_incomplete = any(group and name in ("", group) for group, name in zip(groups, names, strict=True))
    if above.is_prose or above.fill < 2 or not (repeated or is_incomplete):
        return None
    if above.merged_into:
        groups = [groups[above.merged_into.get(j, j)] for j in range(width)]
    elif not any(left and left == right for left, right in pairwise(groups)):
        # CSV leaves a merged cell's other columns empty. Columns after the last repeated name get no group.
        for j in range(1, max(repeated, default=width - 1) + 1):
            if not groups[j] and names[j - 1] and names[j]:
                groups[j] = groups[j - 1]
    if not any(
        groups[j] and groups[j] == groups[j - 1] and names[j] != names[j - 1] for j in range(1, width)
    ):
        return None
    return [
        name if name == group else f"{group} {name}".strip()
        for group, name in zip(groups, names, strict=True)
    ]


def _holds_units(row: _RowProfile, below: list[_RowProfile], typed: set[int]) -> bool:
    """kg, EUR, (%) under the names, as opposed to a data row with a few bad cells."""
    words = [row.texts[j] for j in row.words & typed]
    if not words or row.values or _recurring(row, below, row.words - typed):
        return False
    return any(map(_UNIT.fullmatch, words)) or (len(set(words)) > 1 and max(map(len, words)) <= 10)


def _recurring(row: _RowProfile, below: list[_RowProfile], columns: set[int]) -> int:
    """The number of these columns in which the row's text appears again below."""
    return sum(any(other.texts[j : j + 1] == [row.texts[j]] for other in below) for j in columns)


def _numbers_are_names(first: _RowProfile, second: _RowProfile, typed: set[int]) -> bool:
    """Whether a row with numbers in it is a header, such as 0, 1, 2 or country, 2021, 2022."""

    def numbers(row: _RowProfile) -> list[float]:
        written = (split_number(row.texts[j]) for j in sorted(typed & row.values))
        return [w.value(w.decimals[0]) or 0 for w in written if w]

    def steps(values: list[float]) -> set[float]:
        return {round(b - a, 6) for a, b in pairwise(values)}

    names = numbers(first)
    rises = len(names) > 1 and min(steps(names)) > 0
    if words := first.words & typed:
        # One word among unordered numbers is a bad cell in a data row, not a header.
        falls = len(names) > 3 and max(steps(names)) < 0  # as a spectrum's wavenumbers do
        return len(words) > 1 or len(names) < 2 or rises or falls
    if len(steps(names)) != 1 or steps(names) in ({0}, steps(numbers(second))):
        return False
    are_years = all(name in range(1900, 2100) for name in names)
    # 1, 2, 3, 4 is a data row if the next row holds only the same numbers.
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
