"""The repeats of one fit: what each starts from, the order of its batches, and when it stops."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from icl.core.arrays import Floats, Ints
from icl.core.errors import TrainingError
from icl.model.architecture import Architecture, Weights, initial_weights

PERMUTE = ("after_first", "all", "none")


@dataclass(frozen=True)
class Repeat:
    """One pair of networks. All its randomness follows from (seed, index), whatever engine trains it."""

    seed: int
    index: int
    #: The networks see X[:, permutation].
    permutation: Ints
    weights: Weights

    def row_order(self, n: int, epoch: int) -> Ints:
        return np.random.default_rng([self.seed, self.index, 1 + epoch]).permutation(n)


@dataclass(frozen=True)
class Trained:
    """A repeat's final weights and the mean batch loss of each of its epochs."""

    weights: Weights
    losses: list[float]


@dataclass(frozen=True)
class TrainingPlan:
    """The batch size and the stopping rule."""

    batch_size: int
    max_epochs: int
    stop_loss: float

    def shuffles(self, architecture: Architecture, n: int) -> bool:
        """Within a single batch the order matters only if it picks the negatives."""
        return n > self.batch_size or architecture.negatives == "rows"

    def is_finished(self, losses: list[float]) -> bool:
        if losses and not math.isfinite(losses[-1]):
            raise TrainingError(
                f"ICL's loss became {losses[-1]} in epoch {len(losses)}. "
                "Rescale the columns with very large values, or raise tau."
            )
        return len(losses) >= self.max_epochs or (bool(losses) and losses[-1] < self.stop_loss)


def draw_repeat(architecture: Architecture, X: Floats, seed: int, index: int, permute: str) -> Repeat:
    generator = np.random.default_rng([seed, index, 0])
    weights = initial_weights(architecture, generator)
    permutation = generator.permutation(architecture.d)
    if permute == "none" or (permute == "after_first" and index == 0):
        permutation = np.arange(architecture.d)
    if architecture.negatives == "rows":
        chosen = generator.choice(len(X), architecture.m - 1, replace=len(X) < architecture.m - 1)
        weights["other_rows"] = torch.from_numpy(X[chosen][:, permutation]).float()
    return Repeat(seed, index, permutation, weights)
