"""Read CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import chain, islice, tee

import numpy as np
import pyarrow as pa

from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import TEXT
from icl.io.layout import Row, looks_like_value, split_header
from icl.io.numbers import split_number
from icl.io.options import TableOptions
from icl.io.table import Table

#: On a tie the earlier separator wins, because a comma is the likeliest to stand inside a value.
SEPARATORS = "\t;|,"
_SNIFFED_LINES = 60
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_NOT_DATA = re.compile(r"```\w*\s*|#(?![\w!/]| of ).*", re.DOTALL)


def read_delimited(lines: Iterator[str], table: Table, options: TableOptions) -> Table:
    head = list(islice(lines, _SNIFFED_LINES))
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        head[0] = "\n"
    separator = table.separator = options.sep or (hint[1] if hint else find_separator(head))
    # Spaces before an opening quote would make the quote part of the cell.
    padded = separator == " " or any(re.search(f'{re.escape(separator)} +"', line) for line in head)
    text: Iterable[str] = chain(head, lines)
    if separator == " ":
        # NumPy writes the header as a comment.
        text = (line.strip().removeprefix("# " * (i == 0)) + "\n" for i, line in enumerate(text))
    header, rows = split_header(_records(text, table, separator, padded), table, options.header_row)
    _store(_rectangular(rows, header, table), table)
    return table.finish(header)


def find_separator(lines: list[str]) -> str:
    """The separator that gives most rows one width; among such, the one that leaves most values readable."""
    lines = [line[:20_000] for line in lines if line.strip()]
    splits = {separator: _split(lines, separator) for separator in SEPARATORS}
    regular = {separator: _regular_rows(rows) for separator, rows in splits.items()}
    most = max(map(len, regular.values()))
    if 2 * most < len(lines) and _is_spaced(lines):
        return " "
    if not most:
        return ","
    best = max(
        (separator for separator in SEPARATORS if len(regular[separator]) >= 0.7 * most),
        key=lambda separator: (_count_values(regular[separator]), len(regular[separator])),
    )
    if best == "," and "," not in lines[0] and sum(not split_number(line) for line in lines[1:]) < most / 5:
        return ";"  # One column of numbers with commas in them.
    return best


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate columns of values, rather than the parts of one, as in 2024-01-31 10:30."""
    rows = _regular_rows(_split([line.strip().removeprefix("# ") for line in lines], " "))
    return (
        len(rows) > 0.8 * len(lines)
        and 2 * _count_values(rows) > sum(len(row[:50]) for row in rows)
        and 2 * sum(map(looks_like_value, lines)) < len(lines)
    )


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _regular_rows(rows: list[list[str]]) -> list[list[str]]:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == usual]


def _count_values(rows: list[list[str]]) -> int:
    return sum(looks_like_value(cell) for row in rows for cell in row[:50])


def _records(lines: Iterable[str], table: Table, separator: str, padded: bool) -> Iterator[Row]:
    """The rows that hold anything, each with the line it starts on."""
    pending: list[str] = []
    requote = _requoter(separator, padded)

    def remembered() -> Iterator[str]:
        for text in (source := tee(lines, 1)[0]):
            pending.append(text)
            yield requote(text, source) if '"' in text and len(pending) == 1 else text

    line = 1
    try:
        # Unless it is strict, the parser drops misplaced quotes, and an open one swallows the next rows.
        for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=padded, strict=True):
            holds_data = cells and (cells[0].strip() or "".join(cells).strip())
            if holds_data and not (len(cells) == 1 and _NOT_DATA.fullmatch(pending[0])):
                yield Row(line, cells)
            line += len(pending)
            pending.clear()
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.cell_too_long(f"Line {line} of {table.name}") from error
        raise InputError(
            f"Line {line} of {table.name} opens a quote that is not closed properly. "
            'Close it, and write a quote inside a cell as "".'
        ) from error


def _requoter(separator: str, padded: bool) -> Callable[[str, Iterator[str]], str]:
    r"""Rewrites a line with other quoting, such as "3\" pipe" or "Big" Joe, in that of RFC 4180."""
    sep, space = re.escape(separator), " *+" * (separator != " ")
    start, end = space * padded, rf"{space}(?={sep}|[\r\n]|$)"
    quoted = r'"(?:[^"]++|"")*+"'
    standard = re.compile(rf'(?:(?:{start}{quoted}|[^"{sep}]*+)(?:{sep}|[\r\n]*+\Z))*+')
    cell = re.compile(
        rf'{start}(?:(?P<escaped>"(?:[^"\\]++|\\.|"")*+"){end}|(?P<plain>{quoted}){end}'
        rf'|(?P<literal>"[^"{sep}]*+"[^"{sep}\r\n][^{sep}\r\n]*+)|".*)|[^{sep}]++'
    )

    def rewrite(match: re.Match[str]) -> str:
        if match["literal"]:
            return '"' + match["literal"].replace('"', '""') + '"'
        if match["escaped"]:
            return re.sub(r"\\.", lambda pair: pair[0].replace('\\"', '""'), match["escaped"])
        return match["plain"] or match[0]

    def requote(line: str, following: Iterator[str]) -> str:
        if standard.fullmatch(line):
            return line
        # It may be the first line of a sound record that has several.
        ahead = csv.reader(
            chain([line], copy(following)), delimiter=separator, skipinitialspace=padded, strict=True
        )
        with suppress(csv.Error):
            next(ahead)
            if standard.fullmatch(line + "".join(islice(copy(following), ahead.line_num - 1))):
                return line
        return cell.sub(rewrite, line)

    return requote


def _rectangular(rows: Iterator[Row], header: list[str], table: Table) -> Iterator[Row]:
    """Give all rows one width. Extra trailing cells must be empty, and missing ones unnamed."""
    head = list(islice(rows, 20))
    if not head:
        return
    width = len(header) or Counter(len(row.cells) for row in head).most_common(1)[0][0]
    named = max((j + 1 for j, name in enumerate(header) if name), default=width)
    for row in chain(head, rows):
        if len(row.cells) == width:
            yield row
        elif len(row.cells) >= named and not "".join(row.cells[width:]).strip():
            yield Row(row.line, [*row.cells, *[""] * width][:width])
        elif not row.cells[0].startswith("# "):
            raise InputError(
                f"{table.name} is ragged: line {row.line} has {len(row.cells)} fields, but "
                f"{'the header has' if header else 'most rows have'} {width}. Repair that line, and quote "
                f"cells that contain {table.separator!r}; or correct the layout with --sep or --header-row."
            )


def _store(rows: Iterator[Row], table: Table) -> None:
    # One flat list, because thousands of live rows would keep the garbage collector busy.
    cells: list[str] = []
    lines: list[int] = []
    characters = 0

    def flush() -> None:
        flat, width = pa.array(cells, TEXT), len(cells) // len(lines)
        table.add([flat.take(np.arange(j, len(flat), width)) for j in range(width)], lines)
        cells.clear()
        lines.clear()

    for row in rows:
        cells += row.cells
        lines.append(row.line)
        characters += len("".join(row.cells))
        if len(cells) >= limits.CHUNK_CELLS or characters >= limits.CHUNK_CHARACTERS:
            flush()
            characters = 0
    if lines:
        flush()
