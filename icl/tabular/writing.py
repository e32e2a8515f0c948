"""Write a scored table: the user's rows and cells as they were, and four columns of results."""

import csv
import gzip
import io
import math
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from icl.core.errors import InputError
from icl.core.files import atomic_path
from icl.io.cells import TEXT, as_text, cell_text, is_text, shown
from icl.io.destinations import output_format
from icl.io.table import Table, unique_names
from icl.tabular.schema import RESULT_COLUMNS
from icl.tabular.scoring import Progress, Scored, no_progress

_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_FORMULA = r"^\s*[=+\-@]\s*\S"
#: Starts like a formula but computes nothing: -5, +1.5e3, -$1,200, -3 kg, --.
_HARMLESS = r"^\s*([+-][\p{Sc} ]*[\d.,'\p{Zs}]+([eE][+-]?\d+)?\s*(\p{Sc}|%|\pL{0,5})|-+|-inf)\s*$"
#: Text that a number stands for without loss. 007 and a 16-digit card number are not such text.
_WHOLE = r"^(0|-?[1-9][0-9]{0,14})$"
_NUMBER = rf"{_WHOLE}|^-?(0|[1-9][0-9]{{0,14}})(\.[0-9]+|\.[0-9]+[eE][+-]?[0-9]{{1,2}}|e[+-][0-9]{{2}})$"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_scored(scored: Scored, path: str, raw: bool = False, progress: Progress = no_progress) -> list[str]:
    """Write in the format of the path's suffix, whole or not at all. Returns notes for the user.

    In CSV, text that a spreadsheet would run gets an apostrophe before it, unless `raw`.
    """
    suffix = output_format(path)
    names = scored.table.names if suffix == ".parquet" else scored.table.header
    header = [*input_names(names), *RESULT_COLUMNS]
    notes = [
        f"The input's own {old} is now {new}." for old, new in zip(names, header, strict=False) if old != new
    ]
    pieces = _pieces(scored, progress)
    escaped = 0
    if path == "-":
        escaped = _write_delimited(sys.stdout.buffer, header, pieces, ",", raw)
    else:
        with atomic_path(Path(path)) as temporary, temporary.open("wb") as stream:
            if suffix == ".parquet":
                _write_parquet(stream, header, _typed(pieces, scored))
            elif suffix == ".xlsx":
                _write_excel(stream, header, _typed(pieces, scored), scored)
            else:
                separator = "\t" if ".tsv" in suffix else ","
                target: Any = gzip.GzipFile("", "wb", 6, stream, mtime=0) if ".gz" in suffix else stream
                escaped = _write_delimited(target, header, pieces, separator, raw)
                target.close()
    if escaped:
        notes.append(f"Cells that look like formulas got a leading apostrophe: {escaped:,} (--raw-cells).")
    return notes


def check_fits(table: Table, path: str) -> None:
    if output_format(path) == ".xlsx" and table.n_rows > _EXCEL_ROWS:
        raise InputError(f"A sheet holds {_EXCEL_ROWS:,} rows, not {table.n_rows:,}. Write .csv or .parquet.")


def input_names(names: list[Any]) -> list[Any]:
    """The user's column names, with those of our result columns moved out of the way."""
    return [
        unique_names([*map(str, names), f"{name}_input"])[-1] if name in RESULT_COLUMNS else name
        for name in names
    ]


def _pieces(scored: Scored, progress: Progress) -> Iterator[list[pa.Array]]:
    for chunk in scored.table.chunks():
        progress("Writing", int(chunk.rows[0]), scored.table.n_rows)
        results = [pa.array(column[chunk.rows]) for column in (scored.scores, scored.ranks, scored.flagged)]
        yield [*chunk.columns, *results, pa.array(map(scored.reason_text, chunk.rows.tolist()), TEXT)]


def _write_delimited(
    stream: IO[bytes], header: list[str], pieces: Iterator[list[pa.Array]], separator: str, raw: bool
) -> int:
    escaped = 0

    def texts(cells: pa.Array) -> list[str]:
        nonlocal escaped
        text = as_text(cells)
        values = text.to_pylist()
        if not raw and pc.any(risky := pc.match_substring_regex(text, _FORMULA)).as_py():
            at = pc.indices_nonzero(risky)
            for i in at.filter(pc.invert(pc.match_substring_regex(text.take(at), _HARMLESS))).to_pylist():
                values[i] = "'" + values[i]
                escaped += 1
        return values

    def write(rows: Any) -> None:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator).writerows(rows)
        stream.write(buffer.getvalue().encode())

    write([texts(pa.array(header, TEXT))])
    for columns in pieces:
        write(zip(*map(texts, columns), strict=True))
    return escaped


def _typed(pieces: Iterator[list[pa.Array]], scored: Scored) -> Iterator[list[pa.Array]]:
    """Columns of text that hold nothing but plain numbers become numbers."""
    table, spellings = scored.table, scored.reader.spellings
    has_commas = "comma" in spellings.values()
    types = {j: pa.int64() for j in range(len(table.names)) if table.is_untyped(j)}
    for chunk in table.chunks():
        for j in list(types):
            filled = chunk.columns[j].filter(pc.not_equal(chunk.columns[j], ""))
            # Where commas are decimal, 25.593 is not the number that it looks like.
            plain = _WHOLE if has_commas and spellings.get(j) != "point" else _NUMBER
            if not pc.all(pc.match_substring_regex(filled, plain), min_count=0).as_py():
                del types[j]
            elif not pc.all(pc.match_substring_regex(filled, _WHOLE), min_count=0).as_py():
                types[j] = pa.float64()
    for columns in pieces:
        for j, kind in types.items():
            columns[j] = pc.if_else(pc.equal(columns[j], ""), None, columns[j]).cast(kind)
        yield columns


def _write_parquet(stream: IO[bytes], header: list[str], pieces: Iterator[list[pa.Array]]) -> None:
    from pyarrow import parquet

    first = pa.table(next(pieces), names=header)
    with parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for columns in pieces:
            writer.write_table(pa.table(columns, names=header))


def _write_excel(
    stream: IO[bytes], header: list[str], pieces: Iterator[list[pa.Array]], scored: Scored
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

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
    sheet = book.create_sheet("scored")
    sheet.freeze_panes = "A2"

    def cell(value: Any, may_be_number: bool = False) -> Any:
        if may_be_number and isinstance(value, str) and re.fullmatch(_NUMBER, value):
            return float(value)
        if _excel_has_type_for(value):
            return value
        if not (text := _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))):
            return None
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # openpyxl would store =1+1 as a formula and #N/A as an error.
        if text[0] in "=+-@":
            written.quotePrefix = True  # Stays text even when the cell is edited.
        return written

    sheet.append([cell(name) for name in header])
    for columns in pieces:
        for row in zip(*(column.to_pylist() for column in columns), strict=True):
            sheet.append([cell(value, j in mixed) for j, value in enumerate(row)])
    book.save(stream)


def _excel_has_type_for(value: Any) -> bool:
    if isinstance(value, datetime | time) and value.tzinfo is not None:
        return False
    if isinstance(value, date):
        return value.year >= 1900
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, time) or (isinstance(value, int) and abs(value) < 10**15)
