"""Read one sheet of an Excel workbook. A formula gives the value that was saved with it."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, zip_longest
from typing import IO, Any

import openpyxl

from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import shown
from icl.io.layout import Row, split_header
from icl.io.options import TableOptions
from icl.io.table import Table

EXCEL_ROWS = 1_048_576
_ROWS_AT_ONCE = 2000


def read_workbook(stream: IO[bytes], table: Table, options: TableOptions) -> Table:
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it drops, none of which matter here.
        warnings.filterwarnings("ignore", module="openpyxl")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheet = _choose_sheet(book.worksheets, options.sheet, table)
            header, rows = split_header(_rows(sheet), table, options.header_row)
            pending: list[Row] = []
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                width = max(len(row.cells) for row in batch)
                limits.check_width(table.name, width)
                pending += batch
                if len(pending) * width >= limits.CHUNK_CELLS:
                    _add(table, pending)
            _add(table, pending)
    return table.finish(header)


def _add(table: Table, rows: list[Row]) -> None:
    table.add(list(zip_longest(*(row.cells for row in rows))), [row.line for row in rows])
    rows.clear()


def _choose_sheet(sheets: list[Any], wanted: str | int | None, table: Table) -> Any:
    listing = ", ".join(repr(shown(sheet.title)) for sheet in sheets)
    if wanted is not None:
        named = [s for s in sheets if s.title.strip().casefold() == str(wanted).strip().casefold()]
        numbered = [sheet for number, sheet in enumerate(sheets, start=1) if str(number) == str(wanted)]
        if not named + numbered:
            raise InputError(f"{table.name} has no sheet {wanted!r}. Give --sheet one of: {listing}.")
        return (named + numbered)[0]

    def promise(sheet: Any) -> tuple[bool, int, int]:
        rows = list(islice(_rows(sheet), 12))
        return sheet.sheet_state == "visible", sum(len(row.cells) > 1 for row in rows), len(rows)

    # The first that looks like a table, rather than a cover or a page of notes.
    chosen = max(sheets, key=promise)
    if len(sheets) > 1:
        table.notes.append(f"Read the sheet {shown(chosen.title)!r} of {listing} (--sheet).")
    return chosen


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Many programs write a wrong size, which would cut the table short.
    for line, values in enumerate(islice(sheet.iter_rows(values_only=True), EXCEL_ROWS), start=1):
        cells = list(values)
        while cells and (cells[-1] is None or (isinstance(cells[-1], str) and not cells[-1].strip())):
            cells.pop()
        if cells:
            yield Row(line, cells)
