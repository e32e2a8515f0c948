"""Read the formats that store typed columns: Parquet, Arrow, .mat, .npz and DataFrames."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from icl.core.arrays import Array
from icl.core.errors import InputError
from icl.io import limits
from icl.io.array_files import mat_cell_count, read_arrays
from icl.io.cells import TEXT, text_column
from icl.io.streams import peek, size_of
from icl.io.table import Table, unique_names

_LABEL_NAMES = ("y", "label", "labels")


def read_parquet(stream: IO[bytes], table: Table) -> Table:
    return _read_batches(_parquet_batches(stream, table, {}), table)


def read_parquet_folder(folder: Path, table: Table) -> Table:
    """The parts that Spark, Dask or DuckDB write. A folder named like year=2024 gives its parts a column."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{table.name} is a Delta table, whose parts include deleted rows. Export it.")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    parts = [path for path in paths if not any(name.startswith(("_", ".")) for name in path.parts)]
    if not parts:
        raise InputError(f"Cannot read {table.name}: it is a folder without Parquet parts. Check the path.")
    parts.sort(key=lambda path: re.sub(r"[0-9]+", lambda number: number[0].zfill(20), path.as_posix()))

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts:
            with open(folder / part, "rb") as stream:
                if peek(stream, 4) != b"PAR1":
                    raise InputError(
                        f"{table.name} is a folder, and {part} in it is not Parquet. "
                        "Name one file, or a folder of Parquet parts only."
                    )
                pairs = [map(unquote, name.split("=", 1)) for name in part.parent.parts if "=" in name]
                keys = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
                yield from _parquet_batches(stream, table, keys)

    return _read_batches(batches(), table)


def read_arrow(source: Any, table: Table) -> Table:
    """Any object with Arrow's stream interface, such as a Polars frame or a DuckDB query."""
    try:
        return _read_batches(pa.RecordBatchReader.from_stream(source), table)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{table.name} is not a table that can be read: {str(error)[:200]}") from error


def _parquet_batches(stream: IO[bytes], table: Table, keys: dict[str, str]) -> Iterator[pa.RecordBatch]:
    from pyarrow import parquet

    size = size_of(stream)
    file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    names = file.schema_arrow.names
    limits.check_width(table.name, len(names))
    limits.check_height(table.name, file.metadata.num_rows)
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    table.index_names = [name for name in index if isinstance(name, str)]
    unpacked = 0
    # Small batches: a long string that repeats is tiny in the file, but huge once it is decoded.
    for batch in file.iter_batches(batch_size=min(8192, _chunk_rows(len(names))), use_threads=False):
        batch.validate(full=True)
        # Ordinary columns can compress over 200 times in Parquet, so only bytes beyond 32 a cell count.
        unpacked += max(0, batch.nbytes - 32 * batch.num_rows * batch.num_columns)
        limits.check_expansion(table.name, size, unpacked)
        for key in (key for key in keys if key not in names):
            batch = batch.append_column(key, pa.repeat(keys[key], len(batch)))
        yield batch


def _read_batches(batches: Iterable[pa.RecordBatch], table: Table) -> Table:
    """Columns are matched by name, since the parts of one export can differ in them."""
    header: dict[str, str] = {}
    for batch in batches:
        names = unique_names(batch.schema.names)
        header |= zip(names, batch.schema.names, strict=True)
        step = _chunk_rows(len(header))
        for start in range(0, len(batch), step):
            part = batch.slice(start, step)
            columns = dict(zip(names, map(_plain, part.columns), strict=True))
            table.add([columns.get(name, pa.nulls(len(part))) for name in header])
    return table.finish(list(header.values()))


def _plain(cells: pa.Array) -> pa.Array:
    """Without the types of Polars and DuckDB that Arrow's own functions do not take."""
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(cells.indices, _plain(cells.dictionary))
    if pa.types.is_interval(cells.type):
        # A month has no fixed length; DuckDB counts 30 days.
        spans = cells.to_pylist()
        return pa.array([s and timedelta(30 * s.months + s.days, s.nanoseconds / 1e9) for s in spans])
    if pa.types.is_string_view(cells.type):
        return cells.cast(TEXT)
    return text_column(cells.to_pylist()) if "_view" in str(cells.type) else cells


def read_dataframe(frame: pd.DataFrame, table: Table) -> Table:
    limits.check_width(table.name, frame.shape[1])
    step = _chunk_rows(frame.shape[1])
    for start in range(0, len(frame), step):
        table.add([_from_series(series) for _, series in frame.iloc[start : start + step].items()])
    return table.finish([str(name) for name in frame.columns])


def read_array_file(stream: IO[bytes], table: Table, suffix: str, variable: str | None) -> Table:
    """The matrix called X, or else the largest; with every other vector of its length as a column."""
    if suffix == ".mat":
        limits.check_loadable(table.name, 8 * mat_cell_count(stream))
    variables = read_arrays(stream, suffix, table.name)
    arrays = {name: array for name, array in variables.items() if array.ndim in (1, 2) and array.size}
    if not arrays or (variable is not None and variable not in arrays):
        raise InputError(
            f"{table.name} holds no {'matrix' if variable is None else repr(variable)}. "
            f"Save the rows as X, or give --sheet one of its variables: {', '.join(arrays) or 'none'}."
        )
    main = variable or max(arrays, key=lambda name: (name.lower() == "x", arrays[name].size))
    matrix = arrays.pop(main)
    if matrix.dtype.names:
        return read_dataframe(pd.DataFrame(matrix.ravel()), table)
    columns = _matrix_columns(main, matrix, table)
    rows = len(next(iter(columns.values())))
    columns |= {name: a.ravel() for name, a in arrays.items() if a.size == rows == max(a.shape)}
    if unused := [name for name in arrays if name not in columns]:
        table.notes.append(f"Read the variable {main}, and not {', '.join(unused)} (--sheet).")
    table.label = next((name for name in columns if name.lower() in _LABEL_NAMES), None)
    return read_dataframe(pd.DataFrame(columns, copy=False), table)


def _matrix_columns(name: str, matrix: Array, table: Table) -> dict[str, Array]:
    if matrix.size == max(matrix.shape):
        return {name: matrix.ravel()}
    limits.check_width(table.name, matrix.shape[1])
    return {f"{name.lower()}{j + 1}": matrix[:, j] for j in range(matrix.shape[1])}


def _from_series(series: "pd.Series[Any]") -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return text_column(series.astype(object).where(series.notna(), None))
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    values = array.dictionary if pa.types.is_dictionary(array.type) else array
    if isinstance(values, pa.ExtensionArray):  # periods, intervals
        return pa.array(series.astype(str).tolist(), TEXT, mask=series.isna().to_numpy())
    return _plain(array)


def _chunk_rows(width: int) -> int:
    return limits.CHUNK_CELLS // max(width, 1)
