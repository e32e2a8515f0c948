"""Let a long fit resume after it was stopped or killed."""

import hashlib
import io
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from icl.core import clock
from icl.core.arrays import Array
from icl.core.errors import IclError, warn
from icl.core.files import write_atomically
from icl.core.paths import cache_dir
from icl.core.version import __version__

SECONDS_BETWEEN_SAVES = 120.0
_ENGINE = "checkpoint_engine"
_SECONDS = "checkpoint_seconds"
_CHECKSUM_BYTES = hashlib.sha256().digest_size

#: Set by a worker whose time is up. The fit then saves at the end of its epoch and raises `Stopped`.
stop_requested = threading.Event()


class Stopped(BaseException):
    """A fit has saved its progress and ended, as `stop_requested` asked. No `except Exception` catches it."""


class Checkpoint:
    """One fit's saved progress, found again by its training rows and the `repr` of its settings.

    It is a private cache, not a stored format: one from another release is ignored.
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
        """Load only checkpoints saved by this engine, because each engine has its own layout."""
        self._engine = engine

    def load(self) -> dict[str, Any] | None:
        """The saved state, or None. A damaged file is named and deleted."""
        import torch

        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            warn(f"The checkpoint {self.path} is damaged. It is discarded, and the fit starts again.")
            self.clear()
            return None
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        if state.pop(_ENGINE) != self._engine:
            return None
        earlier_work = clock.Seconds(*state.pop(_SECONDS))
        if not self._is_on_the_clock:
            clock.credit(earlier_work)
            self._is_on_the_clock = True
        return state

    def due(self) -> bool:
        return stop_requested.is_set() or time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any]) -> None:
        """Store tensors and plain Python values. Failing to do so must not end the fit."""
        import torch

        own = {_ENGINE: self._engine, _SECONDS: tuple(clock.since(self._started))}
        self._is_on_the_clock = True
        content = io.BytesIO()
        torch.save(state | own, content)
        try:
            # torch.load does not verify its archive, so a flipped bit would silently change the weights.
            write_atomically(self.path, content.getvalue() + hashlib.sha256(content.getvalue()).digest())
        except IclError as error:
            warnings.warn(f"This fit cannot be resumed if it is interrupted. {error}", stacklevel=2)
        self._saved_at = time.monotonic()
        if stop_requested.is_set():
            raise Stopped

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()
