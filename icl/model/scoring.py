"""Window losses of trained repeats, in memory bounded by a block of rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from icl.core.arrays import Floats, Ints
from icl.model.architecture import Architecture, Weights
from icl.model.engines import Backend
from icl.model.input_range import InputRange


def _windows_per_block(backend: Backend) -> int:
    if backend.device.type == "cuda":
        return 2**17
    # The CPU engine cuts its input into cache-sized pieces itself.
    return 2**19 if backend.engine == "cpu" else 2**10


def window_loss_blocks(
    architecture: Architecture,
    weights: list[Weights],
    permutations: Ints,
    input_range: InputRange,
    X: Floats,
    backend: Backend,
) -> Iterator[tuple[slice, int, Floats]]:
    """Yield (rows of X, repeat, their float32 losses of shape (rows, m)) until X is covered."""
    if architecture.negatives == "rows":
        # Scoring is a small part of this variant's time, so only its training has kernels.
        backend = replace(backend, engine="plain")
    size = max(1, _windows_per_block(backend) // architecture.m)
    # The largest loss that unit-length embeddings allow. Adding it for each power of ten that was clipped
    # ranks a clipped row above all others, and keeps the score continuous.
    largest_loss = 2 / architecture.tau + math.log(architecture.m)
    for repeat, permutation in enumerate(permutations):
        engine = backend.open(architecture, weights[repeat], backend.threads)
        columns = torch.tensor(permutation, device=backend.device)
        for start in range(0, len(X), size):
            inputs, excess = input_range.apply(X[start : start + size])
            block = torch.from_numpy(inputs).to(backend.device)[:, columns]
            n = len(block)
            if backend.engine != "cpu":
                # BLAS picks its kernel by shape: one shape keeps a row's rounding the same in any batch.
                block = functional.pad(block, (0, 0, 0, size - n))
            losses = engine.window_losses(block)[:n].cpu().numpy()
            if excess.any():
                losses += (largest_loss * excess[:, np.newaxis]).astype(np.float32)
            yield slice(start, start + n), repeat, losses
