"""Read MATLAB and NumPy array files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icl.core.arrays import Array
from icl.core.errors import InputError


class Labelled(NamedTuple):
    """What a recipe or a reader makes of its files."""

    X: Array
    y: Array
    feature_names: Sequence[str] | None = None


def read_arrays(path: str | PathLike[str]) -> dict[str, Array]:
    """The arrays of a .mat file (any version) or a .npz file, by name, as the writer shaped them.

    Sparse matrices are made dense. Cells, structs and pickled objects are left out, never loaded.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mat", ".npz"):
        raise InputError(f"{path} is neither a .mat nor a .npz file. Save it as one of those.")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    try:
        return _read_npz(path) if suffix == ".npz" else _read_mat(path)
    except MemoryError:
        raise
    except Exception as error:  # The three readers raise a dozen unrelated types on damaged input.
        raise InputError(
            f"{path} is damaged, truncated or not a {suffix} file ({error}). Save or download it again."
        ) from error


def _read_npz(path: Path) -> dict[str, Array]:
    arrays = {}
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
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


def _read_mat(path: Path) -> dict[str, Array]:
    from scipy import io, sparse

    with path.open("rb") as stream:
        if io.matlab.matfile_version(stream)[0] == 2:
            return _read_hdf5_mat(path)
        variables = io.loadmat(stream)
    dense = {name: value.toarray() if sparse.issparse(value) else value for name, value in variables.items()}
    return {
        name: value
        for name, value in dense.items()
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OV" and not name.startswith("__")
    }


def _read_hdf5_mat(path: Path) -> dict[str, Array]:
    import h5py
    from scipy import sparse

    arrays = {}
    with h5py.File(path, "r") as file:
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
