"""Read the formats that store typed columns: Parquet, .mat, .npz and DataFrames."""

from typing import IO, Any

import pandas as pd
import pyarrow as pa

from icl.core.arrays import Array
from icl.core.errors import InputError
from icl.io import limits
from icl.io.array_files import mat_cell_count, read_arrays
from icl.io.cells import TEXT, cell_text
from icl.io.streams import size_of
from icl.io.table import Table

_LABEL_NAMES = ("y", "label", "labels")


def read_parquet(stream: IO[bytes], table: Table) -> Table:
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
        table.add(batch.columns)
    return table.finish(names)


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
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([cell_text(v) for v in series.astype(object).where(series.notna(), None)], TEXT)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    values = array.dictionary if pa.types.is_dictionary(array.type) else array
    if isinstance(values, pa.ExtensionArray):  # periods, intervals
        return pa.array(series.astype(str).tolist(), TEXT, mask=series.isna().to_numpy())
    return array


def _chunk_rows(width: int) -> int:
    return limits.CHUNK_CELLS // max(width, 1)
