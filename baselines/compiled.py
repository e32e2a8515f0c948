"""Compile a loop with numba, keeping the machine code between processes where that is possible."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit` with NumPy's arithmetic, compiled on first call."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # A read-only install with no writable cache folder compiles in each process.
        return cast(Function, numba.njit(**options)(function))


def vectorised(function: Function) -> Function:
    """As `compiled`, but sums may be reordered to fill the vector registers."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})
