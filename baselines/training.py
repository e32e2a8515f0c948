"""The training loop of every neural baseline: Adam, CUDA graphs, and checkpoints between any two steps."""

from collections.abc import Iterator
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from icl.core import clock
from icl.core.checkpoint import Checkpoint
from icl.core.cuda_graphs import GraphedStep


class Network(nn.Module):
    """A module whose `forward` maps scaled rows (n, d) to their anomaly scores (n,)."""

    #: Whether `loss` can be replayed as a CUDA graph. It cannot if it waits for the GPU, as `.item()` does.
    capturable = True

    def loss(self, *inputs: Any) -> Tensor:
        """The scalar to minimise, from the arguments of `Trainer.step`. By default, the mean score."""
        return self(*inputs).mean()


class Trainer:
    """Minimises `network.loss` in a loop that the detector writes:

        for epoch in trainer.epochs(100, lr=1e-3):
            for x in trainer.shuffled().split(64):
                trainer.step(x)

    A resumed fit repeats the interrupted epoch's random draws and skips its finished steps. The loop must
    therefore draw from `generator` alone, and keep whatever it accumulates in the network's buffers.

    Attributes
    ----------
    X : tensor of shape (n, d)
        The scaled training rows, in float32 on the device.
    generator : torch.Generator
        On the CPU, so that a seed gives the same draws on every device.
    last_loss, epoch_loss : scalar tensors
        The loss of the latest step, and the sum of this epoch's losses.
    """

    def __init__(
        self, network: Network, X: Tensor, generator: torch.Generator, checkpoint: Checkpoint | None
    ) -> None:
        self.network, self.X, self.generator = network, X, generator
        self.epoch = 0
        self.last_loss, self.epoch_loss = X.new_zeros(()), X.new_zeros(())
        self._checkpoint = checkpoint
        self._saved = checkpoint.load() if checkpoint else None
        self._best: dict[str, Any] = {"loss": inf}
        self._update = GraphedStep(self._descend) if network.capturable else self._descend

    def epochs(self, count: int, lr: float, patience: float = inf, **adam: Any) -> Iterator[int]:
        """Yield the epoch numbers, from 0, and finish with the weights that `keep_if_best` chose, if any.

        Training stops once `patience` epochs have passed without a new best. `adam` goes to the optimiser.
        """
        # A CUDA graph sees the rate change only if it is a tensor, which the fused kernel reads as float32.
        rate = torch.tensor(lr, dtype=torch.float32, device=self.X.device)
        start = clock.now()
        self._optimiser = torch.optim.Adam(
            self.network.parameters(), rate, fused=True, capturable=self.X.is_cuda, **adam
        )
        # A process's first optimiser spends seconds on imports, which a run's time should not include.
        clock.credit(clock.Seconds(*(-seconds for seconds in clock.since(start))))
        if self._saved:
            self.epoch, self._best = self._saved["epoch"], self._saved["best"]
            self.generator.set_state(self._saved["generator"])
        while self.epoch < count and self.epoch - self._best.get("epoch", self.epoch) <= patience:
            self._steps, self._generator_at_epoch_start = 0, self.generator.get_state()
            self.epoch_loss.zero_()
            yield self.epoch
            self.epoch += 1
        if "weights" in self._best:
            self.network.load_state_dict(self._best["weights"])

    def shuffled(self) -> Tensor:
        """The training rows in a fresh random order."""
        return self.X[torch.randperm(len(self.X), generator=self.generator).to(self.X.device)]

    def set_lr(self, lr: float) -> None:
        """Use this learning rate from the next step on."""
        self._optimiser.param_groups[0]["lr"].fill_(lr)

    def step(self, *inputs: Tensor) -> None:
        """Take one step of Adam on `network.loss(*inputs)`. The inputs are moved to the device."""
        self._steps += 1
        if self._saved:
            if self._steps == self._saved["steps"]:
                self._restore(self._saved)
                self._saved = None
            return
        self._update(*(tensor.to(self.X.device, non_blocking=True) for tensor in inputs))
        if self._checkpoint and self._checkpoint.due():
            self._checkpoint.save(self._progress())

    def keep_if_best(self, loss: Tensor) -> None:
        """Remember the current weights unless an earlier call had a lower loss."""
        if (value := loss.item()) <= self._best["loss"]:
            weights = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
            self._best = {"loss": value, "epoch": self.epoch, "weights": weights}

    def _descend(self, *inputs: Tensor) -> None:
        self._optimiser.zero_grad()
        loss = self.network.loss(*inputs)
        loss.backward()
        self._optimiser.step()
        self.epoch_loss += self.last_loss.copy_(loss.detach())

    def _progress(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "steps": self._steps,
            "generator": self._generator_at_epoch_start,
            "weights": self.network.state_dict(),
            "moments": self._optimiser.state_dict()["state"],
            "last_loss": self.last_loss,
            "epoch_loss": self.epoch_loss,
            "best": self._best,
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.network.load_state_dict(saved["weights"])
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": saved["moments"]})
        self.last_loss.copy_(saved["last_loss"])
        self.epoch_loss.copy_(saved["epoch_loss"])
