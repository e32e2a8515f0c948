"""Let a long fit resume after it was killed."""

import hashlib
import pickle
import time
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from icl import __version__
from icl.core import clock
from icl.core.arrays import Array
from icl.core.errors import IclError
from icl.core.files import atomic_path
from icl.core.paths import cache_dir

SECONDS_BETWEEN_SAVES = 120.0
_ENGINE = "checkpoint_engine"
_SECONDS = "checkpoint_seconds"


class Checkpoint:
    """One fit's saved progress, found again by its training rows and the `repr` of its settings.

    It is a private cache, not a stored format: a damaged one, or one from another release, is ignored.
    """

    def __init__(self, X: Array, *settings: object) -> None:
        digest = hashlib.sha256(repr((__version__, X.shape, settings)).encode())
        digest.update(np.ascontiguousarray(X).data)
        self.path = cache_dir() / "checkpoints" / f"{digest.hexdigest()[:32]}.pt"
        self._saved_at = time.monotonic()
        self._engine = ""
        self._started = clock.now()
        self._is_on_the_clock = False

    def belong_to(self, engine: str) -> None:
        """From now on, load only what this engine has saved: each lays out its progress in its own way."""
        self._engine = engine

    def load(self) -> dict[str, Any] | None:
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None
        if not isinstance(state, dict) or state.pop(_ENGINE, "") != self._engine:
            return None
        earlier_work = clock.Seconds(*state.pop(_SECONDS, (0.0, 0.0)))
        if not self._is_on_the_clock:
            clock.credit(earlier_work)
            self._is_on_the_clock = True
        return state

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any]) -> None:
        """Store tensors and plain Python values. Failing to do so must not end the fit."""
        own = {_ENGINE: self._engine, _SECONDS: tuple(clock.since(self._started))}
        self._is_on_the_clock = True
        try:
            with atomic_path(self.path) as temporary:
                torch.save(state | own, temporary)
        except (IclError, RuntimeError) as error:
            warnings.warn(f"This fit cannot be resumed if it is interrupted. {error}", stacklevel=2)
        self._saved_at = time.monotonic()

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()
