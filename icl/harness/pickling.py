"""Pickle a user's objects for a worker, with the code of those that it cannot import."""

import io
import marshal
from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any

import cloudpickle

from icl.harness.fingerprint import is_importable


def dumps(value: object) -> bytes:
    content = io.BytesIO()
    _Pickler(content).dump(value)
    return content.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle drops the name of the code's file, which an error message needs.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        # It also pickles a cached function by its name, which a worker cannot find in a script.
        if isinstance(value, type(lru_cache(len))) and not is_importable(value.__wrapped__):  # type: ignore[arg-type]
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)
