"""Turn what a caller passes as X into a finite float matrix, or say why that is impossible."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from icl.core.arrays import Array, Floats
from icl.core.errors import InputError


class _NotNumbers(InputError, TypeError):
    """Also a TypeError, which is what scikit-learn raises for a cell that is no number."""


def column_names(X: Any) -> list[str] | None:
    """A DataFrame's column names; None for anything else."""
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def as_matrix(X: Any) -> Floats:
    """X as a C-ordered float64 array of shape (n, d). It may share memory with X."""
    try:
        raw = X.toarray() if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise InputError("X has rows of different lengths. Give every row the same columns.") from error
    if raw.dtype.kind in "mM":  # scikit-learn would silently take them as counts of some unit of time.
        raise InputError(
            "X holds dates or durations. Encode them as numbers; `icl score` does this for a file."
        )
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # check_array's sum may overflow.
            return check_array(raw, dtype=np.float64, order="C", ensure_min_samples=0, ensure_min_features=0)
    except (TypeError, ValueError) as error:
        raise _with_the_column_named(error, raw, column_names(X)) from error


def _with_the_column_named(error: Exception, raw: Array, names: Sequence[str] | None) -> InputError:
    """scikit-learn's refusal of `raw`, with the place and the remedy that its message lacks."""
    if raw.ndim != 2:
        return InputError(
            f"X must have two dimensions, rows by columns, but has shape {raw.shape}. "
            "Reshape your data with X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    for j, column in enumerate(raw.T if raw.dtype.kind != "c" else ()):
        label = repr(names[j]) if names else j
        try:
            values = column.astype(np.float64)
        except (TypeError, ValueError) as cause:
            return _NotNumbers(
                f"Column {label} is not all real numbers ({cause}). "
                "Encode, fill or drop it; `icl score` does this for a file."
            )
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            what = "NaN" if np.isnan(values[row]) else "infinity"
            return InputError(f"Column {label} holds {what}, first in row {row}. Fill or drop such values.")
    return InputError(f"{str(error).splitlines()[0]}. X must hold real numbers.")


def check_same_columns(
    names: Sequence[str] | None, width: int, fitted_names: Sequence[str] | None, fitted_width: int
) -> None:
    """Refuse to score columns other than those of the fit."""
    if width != fitted_width:
        raise InputError(
            f"X has {width} features, but Detector is expecting {fitted_width} features as input. "
            f"Pass the columns of the fit in place of these {width} columns."
        )
    check_same_names(names, fitted_names)


def check_same_names(names: Sequence[str] | None, fitted_names: Sequence[str] | None) -> None:
    """For two tables of equal width. One without column names matches any."""
    if names is None or fitted_names is None:
        return
    for j, (name, fitted) in enumerate(zip(names, fitted_names, strict=True)):
        if name != fitted:
            cause = "are in another order" if sorted(names) == sorted(fitted_names) else "have other names"
            raise InputError(
                f"The columns {cause} than at fit: column {j} is {name!r} but was {fitted!r}. "
                "Pass X[detector.feature_names_in_]."
            )
