"""What the neural baselines share: scaling, seeding, the loop over epochs, scoring and saving."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icl.core.arrays import Array, Floats
from icl.core.checkpoint import Checkpoint
from icl.core.detector import Detector
from icl.core.devices import resolve_device
from icl.core.distinct import distinct_rows
from icl.core.errors import TrainingError
from icl.core.param_checks import resolve_seed
from icl.core.scaling import Scaling, fit_scaling

_SCORED_TOGETHER = 2048


class NeuralDetector(Detector):
    """Subclasses train on scaled float32 rows, and return all they learned as named tensors."""

    scale: str
    device: str
    random_state: int | None

    #: Added to each column's spread before dividing by it.
    _spread_padding = 0.0

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _train(self, X: Tensor, generator: torch.Generator) -> dict[str, Tensor]:
        """X is on the device. The generator is on the CPU, so every device sees the same draws."""

    @abstractmethod
    def _score_rows(self, learned: dict[str, Tensor], X: Tensor) -> Tensor:
        """Scores of scaled rows; all tensors are float64 on the CPU."""

    def diagnostics(self) -> dict[str, Any]:
        return dict(self.facts_)

    def _fit(self, X: Floats) -> None:
        self._check_settings()
        device = resolve_device(self.device)
        self.facts_: dict[str, Any] = {"device": device.type}
        self.scaling_ = fit_scaling(X, self.scale, self._spread_padding)
        generator = torch.Generator().manual_seed(resolve_seed(self.random_state))
        rows = torch.tensor(self.scaling_(X), dtype=torch.float32).to(device)
        # Inference mode saves a CPU some bookkeeping, but a CUDA graph captured in it breaks later captures.
        with torch.inference_mode(not rows.is_cuda), _denormals_flushed():
            self.learned_ = {name: t.cpu().numpy().copy() for name, t in self._train(rows, generator).items()}

    def _epochs(
        self, count: int, X: Tensor, generator: torch.Generator, progress: dict[str, Tensor]
    ) -> Iterator[tuple[int, Tensor]]:
        """Each epoch's number and shuffled row numbers. A long fit saves `progress` and resumes from it."""
        seeded = self.random_state is not None
        identity = type(self).__qualname__, self.revision, self.get_params(), self.facts_
        checkpoint = Checkpoint(X.cpu().numpy(), *identity)
        first = 0
        if seeded and (saved := checkpoint.load()):
            first = saved["epoch"]
            generator.set_state(saved["generator"])
            for name, tensor in progress.items():
                tensor.copy_(saved[name])
        for epoch in range(first, count):
            if seeded and checkpoint.due():
                checkpoint.save({"epoch": epoch, "generator": generator.get_state(), **progress})
            yield epoch, torch.randperm(len(X), generator=generator).to(X.device, non_blocking=True)
        checkpoint.clear()
        self.facts_["epochs"] = count
        if not all(tensor.isfinite().all() for tensor in progress.values()):
            raise TrainingError(
                f"{type(self).__name__}'s loss stopped being finite. Use scale=zscore or a smaller lr."
            )

    def _score(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X)
        with torch.inference_mode(), _denormals_flushed():
            return self._score_distinct(torch.tensor(self.scaling_(rows))).numpy()[inverse]

    def _score_distinct(self, X: Tensor) -> Tensor:
        learned = {name: torch.tensor(array, dtype=torch.float64) for name, array in self.learned_.items()}
        return torch.cat([self._score_rows(learned, block) for block in X.split(_SCORED_TOGETHER)])

    def _get_state(self) -> dict[str, Array]:
        return {**self.learned_, **self.scaling_._asdict()}

    def _set_state(self, state: dict[str, Array]) -> None:
        self.scaling_ = Scaling(state["shift"], state["spread"])
        self.learned_ = {name: array for name, array in state.items() if name not in Scaling._fields}
        self.facts_ = {}
        self._score(np.zeros((1, self.n_features_in_)))  # Arrays that do not fit together fail on loading.


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Dead units' moments and saturated softmaxes decay into denormal numbers, which CPUs handle slowly."""
    was_flushing = sys.float_info.min / 2 == 0
    # Start the thread pool first: threads born inside would keep the setting for good.
    torch.zeros(1 << 17)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
