"""Compile a loop with numba, keeping the machine code between processes where that is possible."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """`numba.njit` with NumPy's arithmetic, compiled on first call."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # A read-only install with no writable cache folder compiles in each process.
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))
