"""The global random generators of Python, NumPy and PyTorch. PyTorch is never imported for their sake."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np


def seed_generators(seed: int) -> None:
    """For a worker, before each run."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _SeedTorchOnImport)]
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    else:
        sys.meta_path.insert(0, _SeedTorchOnImport(seed))


@contextmanager
def generators_preserved() -> Iterator[None]:
    """For the caller's process, around a detector's constructor, which may seed them or draw from them."""
    python_state, numpy_state, torch = random.getstate(), np.random.get_state(), sys.modules.get("torch")
    with ExitStack() as stack:
        stack.callback(random.setstate, python_state)
        stack.callback(np.random.set_state, numpy_state)
        if torch:
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            stack.enter_context(torch.random.fork_rng(gpus))
        yield


class _SeedTorchOnImport:
    """An import hook, for a detector that imports PyTorch only inside `fit`."""

    def __init__(self, seed: int) -> None:
        self._seed, self._is_searching = seed, False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        spec = find_spec(name)
        self._is_searching = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                load(module)
                module.manual_seed(self._seed)

            spec.loader.exec_module = load_and_seed  # type: ignore[method-assign]
        return spec
