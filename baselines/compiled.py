"""Compile a loop with numba, keeping the machine code between processes where that is possible."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit` with NumPy's arithmetic, compiled on first call. Only Python can call the result."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        kernel = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # A read-only install with no writable cache folder compiles in each process.
        kernel = numba.njit(**options)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except Exception:
            # numba unpickles its cache at the first call, and a damaged file can raise nearly any error.
            # `recompile` empties the cache. An error with another cause is then raised again.
            kernel.recompile()
            return kernel(*arguments)

    return cast(Function, call)


def vectorised(function: Function) -> Function:
    """As `compiled`, but sums may be reordered to fill the vector registers."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})
