"""What the neural baselines share besides their training loop: scaling, seeding, scoring and saving."""

import inspect
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icl.baselines.training import Network, Trainer
from icl.core.arrays import Array, Floats
from icl.core.checkpoint import Checkpoint
from icl.core.detector import Detector
from icl.core.devices import resolve_device
from icl.core.distinct import distinct_rows
from icl.core.errors import TrainingError
from icl.core.param_checks import resolve_seed
from icl.core.scaling import Scaling, fit_scaling

#: A cell is extreme if, after scaling, it is this many times as large as any cell of the reference rows,
_FAR = 1e3
#: or if it is this many times its column's usual size. This also finds the cells that distorted the scaling.
_HUGE = 1e9


class NeuralDetector(Detector):
    """A subclass builds a `Network` and writes its training loop. `tccm.py` is a short example.

    Its settings must include `scale`, `device` and `random_state`.
    """

    scale: str
    device: str
    random_state: int | None

    resumable = True

    #: Added to each column's spread before dividing by it.
    _spread_padding = 0.0
    _scoring_dtype = torch.float64

    @abstractmethod
    def _network(self, d: int, generator: torch.Generator) -> Network:
        """The untrained network for rows of d columns, on the CPU."""

    @abstractmethod
    def _train(self, network: Any, trainer: Trainer) -> None:
        """Train the network, which is now on the device, in place."""

    def _check_settings(self) -> None:
        """Raise `InputError` for a setting that cannot be used."""

    def _stored(self, network: Any) -> dict[str, Tensor]:
        """The network's tensors, under the names that a saved model gives them."""
        return network.state_dict(keep_vars=True)

    def diagnostics(self) -> dict[str, Any]:
        return dict(self.facts_)

    def _fit(self, X: Floats) -> None:
        self._check_settings()
        device = resolve_device(self.device)
        self.facts_: dict[str, Any] = {"device": device.type}
        self.scaling_ = fit_scaling(X, self.scale, self._spread_padding)
        seed = resolve_seed(self.random_state)
        generator = torch.Generator().manual_seed(seed)
        # The caller may have switched gradients off.
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.random.fork_rng([]),
            _denormals_flushed(),
        ):
            # torch.nn's own layers draw from the global generator, which gets a stream of its own.
            torch.default_generator.manual_seed(seed ^ 0xFFFFFFFF)
            network = self._network(X.shape[1], generator).to(device)
            checkpoint = None if self.random_state is None else self._checkpoint(X, network)
            rows = torch.tensor(self.scaling_(X), dtype=torch.float32, device=device)
            trainer = Trainer(network, rows, generator, checkpoint)
            self._train(network, trainer)
        if checkpoint:
            checkpoint.clear()
        if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
            raise TrainingError(
                f"{type(self).__name__}'s loss stopped being finite. Use scale=zscore or a smaller lr."
            )
        network.zero_grad()
        self.network_ = network.cpu().eval()
        self.facts_["epochs"] = trainer.epoch

    def _checkpoint(self, X: Floats, network: Network) -> Checkpoint:
        """A fit resumes only with the same rows, settings and code."""
        try:
            source = inspect.getsource(sys.modules[type(self).__module__])
        except (OSError, TypeError, KeyError):  # A notebook has no source file.
            source = str([tensor.shape for tensor in network.parameters()])
        settings = self.get_params() | {"contamination": None}
        return Checkpoint(X, type(self).__qualname__, self.revision, settings, self.facts_, source)

    def _score(self, X: Floats) -> Floats:
        return self._score_with(self.network_, X)

    def _score_with(self, network: Network, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X)
        rows, penalties = self._clip_extreme_cells(rows)
        device = resolve_device(self.device)
        network = deepcopy(network).to(device, self._scoring_dtype)
        scaled = torch.tensor(self.scaling_(rows), dtype=self._scoring_dtype, device=device)
        with torch.no_grad(), _denormals_flushed():
            scores = torch.cat([network(batch) for batch in scaled.split(1024 if scaled.is_cuda else 256)])
        return (scores.cpu().numpy() + penalties)[inverse]

    def _clip_extreme_cells(self, X: Floats) -> tuple[Floats, Floats]:
        """The rows with their extreme cells clipped, and a penalty to add to each row's score.

        Far from its training rows a network may saturate, overflow or even fall. The penalty is zero for a
        row without extreme cells, and otherwise soon exceeds any score that a network gives.
        """
        centre, spread = self.scaling_
        spread = np.where(spread == self._spread_padding, 1.0, spread)  # Constant columns.
        limit = _FAR * max(1.0, np.abs((self.reference_rows_ - centre) / spread).max())
        huge = _HUGE * np.quantile(np.abs(self.reference_rows_), 0.98, axis=0, method="lower").clip(min=1.0)
        with np.errstate(over="ignore"):
            clipped = X.clip(centre - limit * spread, centre + limit * spread).clip(-huge, huge)
            excess = np.abs(X - clipped) / np.minimum(limit * spread, huge)
        return clipped, (_FAR * limit) ** 2 * np.log1p(excess.clip(max=sys.float_info.max)).sum(axis=1)

    def _get_state(self) -> dict[str, Array]:
        tensors = self._stored(self.network_)
        return {name: tensor.detach().numpy() for name, tensor in tensors.items()} | self.scaling_._asdict()

    def _set_state(self, state: dict[str, Array]) -> None:
        self.facts_ = {}
        self.scaling_ = Scaling(state["shift"], state["spread"])
        self.network_ = self._network(self.n_features_in_, torch.Generator()).eval()
        # Unlike load_state_dict, this allows shapes that depend on the training rows or on the seed.
        for name, tensor in self._stored(self.network_).items():
            tensor.data = torch.tensor(state[name])
        self._score(self.reference_rows_[:1])  # Arrays that do not fit together fail on loading.


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Dead units' moments and saturated softmaxes decay into denormal numbers, which CPUs handle slowly."""
    was_flushing = sys.float_info.min / 2 == 0
    # Start the thread pool first: threads created inside would keep the setting for good.
    torch.zeros(1 << 17)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
