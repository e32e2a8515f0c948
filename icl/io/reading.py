"""Read a table in any supported format, detected from the content rather than the file name."""

import os
import re
from itertools import chain, islice
from pathlib import Path
from typing import IO, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from icl.core.errors import IclError, InputError
from icl.io import columnar, json_reader, limits
from icl.io.delimited import read_delimited
from icl.io.options import TableOptions
from icl.io.streams import archive_members, open_bytes, peek, size_of, text_lines
from icl.io.table import Table


@runtime_checkable
class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


#: A path, "-" for standard input, a DataFrame, a matrix or an Arrow table.
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | np.ndarray | ArrowStream

_NO_OPTIONS = TableOptions()
_JSON_START = re.compile(r'\s*(?:(?:```|//|#).*\s+)?(\[\s*)?\{\s*["}]')


def read_table(source: Source, options: TableOptions = _NO_OPTIONS) -> Table:
    """The cells of `source`, exactly as written. Anything unreadable raises `InputError`."""
    if isinstance(source, pd.DataFrame) or (isinstance(source, np.ndarray) and source.ndim in (1, 2)):
        return columnar.read_dataframe(pd.DataFrame(source), Table("The DataFrame"))
    if isinstance(source, ArrowStream):
        return columnar.read_arrow(source, Table(f"The {type(source).__name__}"))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} is not a table. Pass a file's path, a DataFrame or an Arrow table."
        )
    path = os.fspath(source)
    table = Table("Standard input" if path == "-" else path)
    try:
        if path != "-" and os.path.isdir(path):
            return columnar.read_parquet_folder(Path(path), table)
        with open_bytes(path, table.name) as stream:
            return _read_stream(stream, table, options)
    except IclError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            remedy = "Check the path." if error.filename else "Check the file, and the room in TMPDIR."
            raise InputError(f"Cannot read {table.name}: {error.strerror}. {remedy}") from error
        # The libraries behind the formats raise dozens of unrelated types on damaged input.
        raise InputError(
            f"{table.name} is damaged or cut short ({str(error)[:200] or type(error).__name__}). "
            "Export or download it again."
        ) from error


def as_frame(table: Table) -> pd.DataFrame:
    columns = table.take(np.arange(table.n_rows)).columns
    return pd.DataFrame({name: cells.to_pandas() for name, cells in zip(table.names, columns, strict=True)})


def _read_stream(stream: IO[bytes], table: Table, options: TableOptions) -> Table:
    start = peek(stream, 8)
    variable = None if options.sheet is None else str(options.sheet)
    if start.startswith(b"PAR1") and not start.isalnum() and not start.decode("latin-1").isprintable():
        return columnar.read_parquet(stream, table)
    if start.startswith(b"MATLAB ") and start[7:] in (b"5", b"7"):
        return columnar.read_array_file(stream, table, ".mat", variable)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{table.name} is an Excel 97-2003 workbook, or one locked with a password. "
            "Save it as .xlsx, without a password, or as CSV."
        )
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = archive_members(stream, table.name)
        if "[Content_Types].xml" in members and any(member.startswith("xl/") for member in members):
            from icl.io.workbook import read_workbook

            return read_workbook(stream, table, options)
        if all(member.endswith(".npy") for member in members):
            return columnar.read_array_file(stream, table, ".npz", variable)
        raise InputError(
            f"{table.name} is a zip archive, but not .xlsx or .npz. Unpack it, or save it as CSV."
        )
    return _read_text(stream, table, options)


def _read_text(stream: IO[bytes], table: Table, options: TableOptions) -> Table:
    size = size_of(stream)
    lines = text_lines(stream, table.name, options.encoding, table.notes)
    head = list(islice(lines, 5))
    opening = "".join(line[:200] for line in head)
    if re.match(r"\s*<(!doctype|html|\?xml)", opening, re.IGNORECASE):
        raise InputError(f"{table.name} is a web page or XML, not a table. Export the data as CSV.")
    if not (json_start := _JSON_START.match(opening)):
        return read_delimited(chain(head, lines), table, options)
    if not json_start[1]:
        return json_reader.read_json_lines(chain(head, lines), table)
    limits.check_loadable(table.name, 10 * size)  # Parsed, JSON takes about ten times its length.
    return json_reader.read_json_array("".join(chain(head, lines)), table)
