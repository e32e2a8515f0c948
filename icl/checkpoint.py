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
from icl.arrays import Array
from icl.errors import IclError
from icl.files import atomic_path
from icl.paths import cache_dir

SECONDS_BETWEEN_SAVES = 120.0
_ENGINE = "checkpoint_engine"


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

    def belong_to(self, engine: str) -> None:
        """From now on, load only what this engine has saved: each lays out its progress in its own way."""
        self._engine = engine

    def load(self) -> dict[str, Any] | None:
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None
        return state if isinstance(state, dict) and state.pop(_ENGINE, "") == self._engine else None

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any]) -> None:
        """Store tensors and plain Python values. Failing to do so must not end the fit."""
        try:
            with atomic_path(self.path) as temporary:
                torch.save(state | {_ENGINE: self._engine}, temporary)
        except (IclError, RuntimeError) as error:
            warnings.warn(f"This fit cannot be resumed if it is interrupted. {error}", stacklevel=2)
        self._saved_at = time.monotonic()

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()
