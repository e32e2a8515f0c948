"""Turn what a caller passes as X into a finite float matrix, or say why that is impossible."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from icl.core.arrays import Floats
from icl.core.errors import InputError


def column_names(X: Any) -> list[str] | None:
    """A DataFrame's column names; None for anything else."""
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def as_matrix(X: Any) -> Floats:
    """X as a C-ordered float64 array of shape (n, d). It may share memory with X."""
    names = column_names(X)
    if sparse.issparse(X):
        X = X.toarray()
    try:
        raw = np.asarray(X)
    except ValueError as error:
        raise InputError("X has rows of different lengths. Give every row the same columns.") from error
    if raw.ndim != 2:
        raise InputError(
            f"X must have two dimensions, rows by columns, but has shape {raw.shape}. "
            "Use X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    if raw.dtype.kind in "biuf":
        matrix = np.ascontiguousarray(raw, dtype=np.float64)
    else:
        matrix = np.empty(raw.shape)
        for j in range(raw.shape[1]):
            try:
                if raw.dtype.kind in "cmM":
                    raise TypeError(f"its type is {raw.dtype}")
                matrix[:, j] = raw[:, j]
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"Column {_label(names, j)} is not all real numbers ({error}). "
                    "Encode, fill or drop it; `icl score` does this for a file."
                ) from error
    finite = np.isfinite(matrix)
    if not finite.all():
        row, j = np.argwhere(~finite)[0]
        what = "NaN" if np.isnan(matrix[row, j]) else "infinity"
        raise InputError(
            f"Column {_label(names, j)} holds {what}, first in row {row}. Fill or drop such values."
        )
    return matrix


def check_same_columns(
    names: Sequence[str] | None, width: int, fitted_names: Sequence[str] | None, fitted_width: int
) -> None:
    """Refuse to score columns other than those of the fit."""
    if width != fitted_width:
        raise InputError(
            f"X has {width} columns, but the detector was fitted on {fitted_width}. Pass the same columns."
        )
    if names is None or fitted_names is None:
        return
    for j, (name, fitted) in enumerate(zip(names, fitted_names, strict=True)):
        if name != fitted:
            cause = "are in another order" if sorted(names) == sorted(fitted_names) else "have other names"
            raise InputError(
                f"The columns {cause} than at fit: column {j} is {name!r} but was {fitted!r}. "
                "Pass X[detector.feature_names_in_]."
            )


def _label(names: Sequence[str] | None, j: int) -> str:
    return repr(names[j]) if names else str(j)
