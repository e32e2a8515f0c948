"""Read MATLAB and NumPy array files."""

import math
from pathlib import Path
from typing import IO

import numpy as np

from icl.core.arrays import Array
from icl.core.errors import InputError

SUFFIXES = (".mat", ".npz")


def load_arrays(path: Path) -> dict[str, Array]:
    """`read_arrays` for a file whose name ends in .mat or .npz."""
    try:
        with path.open("rb") as stream:
            return read_arrays(stream, path.suffix.lower(), str(path))
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def read_arrays(stream: IO[bytes], suffix: str, name: str) -> dict[str, Array]:
    """The arrays of a .mat file (any version) or a .npz file, by name, as the writer shaped them.

    Sparse matrices are made dense. Cells, structs and pickled objects are left out, never loaded.
    """
    try:
        stream.seek(0)
        return _read_npz(stream) if suffix == ".npz" else _read_mat(stream)
    except MemoryError:
        raise
    except Exception as error:  # The three readers raise a dozen unrelated types on damaged input.
        raise InputError(
            f"{name} is damaged, truncated or not a {suffix} file ({error}). Save or download it again."
        ) from error


def mat_cell_count(stream: IO[bytes]) -> int:
    """The number of values in a .mat file's variables once they are dense, from the headers alone."""
    from scipy import io

    if io.matlab.matfile_version(stream)[0] != 2:
        return sum(math.prod(map(int, shape)) for _, shape, _ in io.whosmat(stream))
    import h5py

    with h5py.File(stream, "r") as file:
        return sum(
            int(item.attrs["MATLAB_sparse"]) * len(item["jc"])
            if "MATLAB_sparse" in item.attrs
            else getattr(item, "size", 0)
            for item in file.values()
        )


def _read_npz(stream: IO[bytes]) -> dict[str, Array]:
    arrays = {}
    with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                value = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
            else:
                if isinstance(value, np.ndarray):
                    arrays[name] = value
    return arrays


def _read_mat(stream: IO[bytes]) -> dict[str, Array]:
    from scipy import io, sparse

    if io.matlab.matfile_version(stream)[0] == 2:
        return _read_hdf5_mat(stream)
    variables = io.loadmat(stream)
    dense = {name: value.toarray() if sparse.issparse(value) else value for name, value in variables.items()}
    return {
        name: value
        for name, value in dense.items()
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OV" and not name.startswith("__")
    }


def _read_hdf5_mat(stream: IO[bytes]) -> dict[str, Array]:
    import h5py
    from scipy import sparse

    arrays = {}
    with h5py.File(stream, "r") as file:
        for name, item in file.items():
            if isinstance(item, h5py.Dataset):
                if item.dtype.kind in "biuf" and item.attrs.get("MATLAB_class") != b"char":
                    # MATLAB stores column by column.
                    arrays[name] = np.asarray(item).T
            elif "MATLAB_sparse" in item.attrs and "data" in item:
                parts = (item["data"][()], item["ir"][()], item["jc"][()])
                shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
                arrays[name] = sparse.csc_matrix(parts, shape=shape).toarray()
    return arrays
