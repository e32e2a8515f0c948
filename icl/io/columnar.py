"""Read the formats that store typed columns: Parquet, .mat, .npz and DataFrames."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from icl.core.arrays import Array
from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import TEXT, cell_text
from icl.io.streams import peek, size_of
from icl.io.table import Table

_LABEL_NAMES = ("y", "label", "labels")


def read_parquet(stream: IO[bytes], table: Table) -> Table:
    from pyarrow import parquet

    size = size_of(stream)
    file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    names = file.schema_arrow.names
    limits.check_width(table.name, len(names))
    limits.check_height(table.name, file.metadata.num_rows)
    unpacked = 0
    # Small steps, because one long text that is repeated takes no room until it is read.
    for batch in file.iter_batches(batch_size=min(8192, _chunk_rows(len(names))), use_threads=False):
        batch.validate(full=True)
        # Columns of few values pack far better here than under gzip, so only long cells count.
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
    from icl.datasets.formats import read_arrays

    if suffix == ".mat":
        limits.check_loadable(table.name, 8 * _declared_cells(stream))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table{suffix}"
        with path.open("wb") as copy:
            stream.seek(0)
            shutil.copyfileobj(stream, copy)
        try:
            arrays = {name: a for name, a in read_arrays(path).items() if a.ndim in (1, 2) and a.size}
        except InputError as error:
            raise InputError(str(error).replace(str(path), table.name)) from error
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


def _declared_cells(stream: IO[bytes]) -> int:
    """The size of a .mat file's variables, from their headers alone."""
    if peek(stream, 10) == b"MATLAB 7.3":
        import h5py

        with h5py.File(stream, "r") as file:
            return sum(
                int(item.attrs["MATLAB_sparse"]) * len(item["jc"])
                if "MATLAB_sparse" in item.attrs
                else getattr(item, "size", 0)
                for item in file.values()
            )
    from scipy.io import whosmat

    return sum(math.prod(map(int, shape)) for _, shape, _ in whosmat(stream))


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
