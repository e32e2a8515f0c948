"""Write a scored table: the user's rows and cells as they were, and four columns of results."""

import csv
import gzip
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from icl.core.files import atomic_path
from icl.io.cells import TEXT, as_text
from icl.io.destinations import output_format
from icl.io.table import unique_names
from icl.tabular.progress import Progress, no_progress
from icl.tabular.schema import RESULT_COLUMNS
from icl.tabular.scoring import Scored
from icl.tabular.workbook import NUMBER, WHOLE, write_workbook

_FORMULA = r"^\s*[=+\-@]\s*\S"
#: Starts like a formula but computes nothing: -5, +1.5e3, -$1,200, -3 kg, --.
_HARMLESS = r"^\s*([+-][\p{Sc} ]*[\d.,'\p{Zs}]+([eE][+-]?\d+)?\s*(\p{Sc}|%|\pL{0,5})|-+|-inf)\s*$"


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
                write_workbook(stream, header, _typed(pieces, scored), scored)
            else:
                separator = "\t" if ".tsv" in suffix else ","
                target: Any = gzip.GzipFile("", "wb", 6, stream, mtime=0) if ".gz" in suffix else stream
                escaped = _write_delimited(target, header, pieces, separator, raw)
                target.close()
    if escaped:
        notes.append(f"Cells that look like formulas got a leading apostrophe: {escaped:,} (--raw-cells).")
    return notes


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
        yield [*chunk.columns, *results, pa.array(scored.reason_texts(chunk.rows), TEXT)]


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
            plain = WHOLE if has_commas and spellings.get(j) != "point" else NUMBER
            if not pc.all(pc.match_substring_regex(filled, plain), min_count=0).as_py():
                del types[j]
            elif not pc.all(pc.match_substring_regex(filled, WHOLE), min_count=0).as_py():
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
