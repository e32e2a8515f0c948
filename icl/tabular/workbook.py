"""The scored table as an Excel workbook, with its blamed cells highlighted and a sheet of findings."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from icl.core.errors import InputError
from icl.io.cells import as_text, cell_text, is_text, shown
from icl.io.dates import is_dated
from icl.io.destinations import output_format
from icl.io.table import Table
from icl.tabular.records import finding_records
from icl.tabular.scoring import Scored

#: Text that a number stands for without loss. 007 and a 16-digit card number are not such text.
WHOLE = r"^(0|-?[1-9][0-9]{0,14})$"
NUMBER = rf"{WHOLE}|^-?(0|[1-9][0-9]{{0,14}})(\.[0-9]+|\.[0-9]+[eE][+-]?[0-9]{{1,2}}|e[+-][0-9]{{2}})$"
HIGHLIGHT = "FFFFD9B3"
_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_fits(table: Table, path: str) -> None:
    if output_format(path) == ".xlsx" and table.n_rows > _EXCEL_ROWS:
        raise InputError(f"A sheet holds {_EXCEL_ROWS:,} rows, not {table.n_rows:,}. Write .csv or .parquet.")


def write_workbook(
    stream: IO[bytes], header: list[str], pieces: Iterator[list[pa.Array]], scored: Scored
) -> None:
    """The workbook opens on the findings. The table is its first sheet, the one that programs read."""
    from openpyxl import Workbook
    from openpyxl.styles import PatternFill
    from openpyxl.utils import get_column_letter

    table, reader = scored.table, scored.reader
    check_fits(table, ".xlsx")
    for chunk in table.chunks():
        for name, cells in zip(table.names, chunk.columns, strict=True):
            if is_text(cells) and (pc.max(pc.utf8_length(cells)).as_py() or 0) > _EXCEL_CHARACTERS:
                raise InputError(
                    f"Column {shown(name)!r} exceeds Excel's {_EXCEL_CHARACTERS:,} characters a cell. "
                    "Write .csv or .parquet."
                )
    # A number column with a stray word in it is text as a whole, but a sheet can mix the two.
    mixed = {
        j
        for j, column in zip(reader.positions, reader.used, strict=True)
        if column.kind == "number" and table.is_untyped(j) and reader.spellings[j] != "comma"
    }
    book = Workbook(write_only=True)
    sheet, fill = book.create_sheet("scored"), PatternFill("solid", fgColor=HIGHLIGHT)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{table.n_rows + 1}"
    first = next(pieces)
    for j, (name, cells) in enumerate(zip(header, first, strict=True), 1):
        # The filter's button covers the end of the name, and Excel shows a date with its time.
        lengths = [len(name) + 3, 18 * is_dated(cells), *pc.utf8_length(as_text(cells[:500])).to_pylist()]
        sheet.column_dimensions[get_column_letter(j)].width = min(max(lengths), 60) + 2
    sheet.append([_cell(sheet, name) for name in header])
    pieces = chain([first], pieces)
    rows = (row for columns in pieces for row in zip(*(cells.to_pylist() for cells in columns), strict=True))
    for i, row in enumerate(rows):
        blamed = scored.blamed_positions(i)
        values = (_as_number(value) if j in mixed else value for j, value in enumerate(row))
        sheet.append([_cell(sheet, value, fill if j in blamed else None) for j, value in enumerate(values)])
    _add_findings(book.create_sheet("findings"), scored)
    book.active = 1
    book.save(stream)


def _add_findings(sheet: Any, scored: Scored) -> None:
    """Each finding, and under it its examples: the row as the page counts it, and a link to the cell."""
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.hyperlink import Hyperlink

    def append(values: list[Any], bold: bool = False) -> None:
        cells = [_styled(sheet, value) for value in values]
        for cell in cells:
            cell.font, cell.alignment = Font("Calibri", bold=bold), Alignment("left", "top", wrap_text=True)
        if not bold:
            cells[2].hyperlink = Hyperlink("", location=f"scored!{values[2]}")
            cells[2].font = Font("Calibri", color="1A5FA8", underline="single")
        sheet.append(cells)

    for letter, width in zip("ABCD", (90, 10, 10, 70), strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.sheet_view.tabSelected = True
    append(["Finding", "Row", "Cell", "Record"], bold=True)
    for finding in finding_records(scored):
        append([finding["sentence"]], bold=True)
        letter = get_column_letter(1 + scored.table.names.index(finding["column"] or scored.table.names[0]))
        for example in finding["examples"]:
            row, about = (
                example["row"] + 1,
                ", ".join(filter(None, (shown(example["id"]), example["context"]))),
            )
            append([example["reason"], row, f"{letter}{row + 1}", about])
    append(["No findings. " * (not scored.findings) + scored.verdict], bold=True)


def _as_number(value: Any) -> Any:
    return float(value) if isinstance(value, str) and re.fullmatch(NUMBER, value) else value


def _cell(sheet: Any, value: Any, fill: Any = None) -> Any:
    """The value itself where openpyxl writes it faithfully, which is far quicker than a cell object."""
    if fill is None and (value is None or _has_excel_type(value)) and not _needs_17_digits(value):
        return value
    cell = _styled(sheet, value)
    if fill is not None:
        cell.fill = fill
    return cell


def _styled(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if _needs_17_digits(value):
        cell = WriteOnlyCell(sheet, repr(value))
        cell.data_type = "n"
    elif _has_excel_type(value):
        cell = WriteOnlyCell(sheet, value)
    elif text := _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value)):
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # openpyxl would store =1+1 as a formula and #N/A as an error.
        if text[0] in "=+-@":
            cell.quotePrefix = True  # Stays text even when the cell is edited.
    else:
        cell = WriteOnlyCell(sheet)
    return cell


def _needs_17_digits(value: Any) -> bool:
    """openpyxl writes 16, which changes about half of all floats."""
    return isinstance(value, float) and math.isfinite(value) and float(f"{value:.16g}") != value


def _has_excel_type(value: Any) -> bool:
    if isinstance(value, datetime | time) and value.tzinfo is not None:
        return False
    if isinstance(value, date):
        return value.year >= 1900
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, time | timedelta) or (isinstance(value, int) and abs(value) < 10**15)
