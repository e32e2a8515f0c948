"""Read one sheet of an Excel workbook. A formula gives the value that was saved with it."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, zip_longest
from typing import IO, Any
from xml.etree import ElementTree

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS

from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import name_key, shown
from icl.io.layout import Row, split_header
from icl.io.options import TableOptions
from icl.io.table import Table

EXCEL_ROWS = 1_048_576
_BATCH_ROWS = 2000
_ROW, _FORMULA, _VALUE, _MERGE = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v", "mergeCell"))


class _Markup:
    """What openpyxl's streaming mode does not report: merged ranges, and formulas with no saved value."""

    def __init__(self, sheet_xml: IO[bytes]) -> None:
        #: By first line.
        self.merged: dict[int, list[CellRange]] = defaultdict(list)
        #: The formula's text, by line and then by column index.
        self.formulas: dict[int, dict[int, str]] = defaultdict(dict)
        for _, element in ElementTree.iterparse(sheet_xml):
            if element.tag == _MERGE:
                cells = CellRange(element.get("ref"))
                self.merged[cells.min_row].append(cells)
            elif element.tag == _ROW:
                for cell in element:
                    formula = cell.findtext(_FORMULA)
                    # A saved result that is the empty string has the type "str".
                    if formula is not None and not cell.findtext(_VALUE) and cell.get("t") != "str":
                        line, column = coordinate_to_tuple(cell.get("r"))
                        self.formulas[line][column - 1] = f"={formula}"
                element.clear()


def read_workbook(stream: IO[bytes], table: Table, options: TableOptions) -> Table:
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it drops, none of which matter here.
        warnings.filterwarnings("ignore", module="openpyxl")
        reader = ExcelReader(stream, read_only=True, data_only=True)
        reader.read()
        with closing(reader.wb) as book:
            sheet = _choose_sheet(book.worksheets, options.sheet, table)
            member = next(
                link.target for found, link in reader.parser.find_sheets() if found.name == sheet.title
            )
            with reader.archive.open(member) as sheet_xml:
                markup = _Markup(sheet_xml)
            header, rows = split_header(_filled_rows(sheet, markup), table, options.header_row)
            rows = _refuse_formulas(rows, markup, header, table, options)
            pending: list[Row] = []
            while batch := list(islice(rows, _BATCH_ROWS)):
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

    def table_likeness(sheet: Any) -> tuple[bool, int, int]:
        rows = list(islice((row for row in _rows(sheet) if row.cells), 12))
        return sheet.sheet_state == "visible", sum(len(row.cells) > 1 for row in rows), len(rows)

    # The first that looks like a table, rather than a cover or a page of notes.
    chosen = max(sheets, key=table_likeness)
    if len(sheets) > 1:
        table.notes.append(f"Read the sheet {shown(chosen.title)!r} of {listing} (--sheet).")
    return chosen


def _rows(sheet: Any) -> Iterator[Row]:
    """Every line, without its trailing empty cells."""
    sheet.reset_dimensions()  # Many programs write a wrong size, which would cut the table short.
    for line, values in enumerate(islice(sheet.iter_rows(values_only=True), EXCEL_ROWS), start=1):
        cells = list(values)
        while cells and (cells[-1] is None or (isinstance(cells[-1], str) and not cells[-1].strip())):
            cells.pop()
        yield Row(line, cells)


def _filled_rows(sheet: Any, markup: _Markup) -> Iterator[Row]:
    """The rows that hold anything, with merged cells filled downwards and unsaved formulas as text."""
    open_ranges: list[tuple[CellRange, Any]] = []
    for row in _rows(sheet):
        if not (open_ranges or row.line in markup.merged or row.line in markup.formulas):
            if row.cells:
                yield row
            continue
        cells = dict(enumerate(row.cells)) | markup.formulas.get(row.line, {})
        open_ranges += [(span, cells.get(span.min_col - 1)) for span in markup.merged.get(row.line, ())]
        if cells:
            cells |= {span.min_col - 1: value for span, value in open_ranges if value is not None}
            across = {
                j: span.min_col - 1 for span, _ in open_ranges for j in range(span.min_col, span.max_col)
            }
            yield Row(row.line, [cells.get(j) for j in range(max(cells) + 1)], across)
        open_ranges = [(span, value) for span, value in open_ranges if span.max_row > row.line]


def _refuse_formulas(
    rows: Iterator[Row], markup: _Markup, header: list[str], table: Table, options: TableOptions
) -> Iterator[Row]:
    """Stop at an unsaved formula among the data. In a title, a total or an ignored column it does no harm."""
    ignored = {name_key(name) for names in options.ignore for name in (names, *names.split(","))}
    for row in rows:
        for j, formula in markup.formulas.get(row.line, {}).items():
            if j >= len(header) or name_key(header[j]) not in ignored:
                raise InputError(
                    f"In {table.name}, cell {get_column_letter(j + 1)}{row.line} holds the formula "
                    f"{shown(formula)!r} but no saved value. Open the workbook in Excel or LibreOffice and "
                    "save it, which computes the values, or leave the column out with --ignore."
                )
        yield row
