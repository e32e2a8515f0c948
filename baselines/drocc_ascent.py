"""DROCC's search for negatives: points in a shell around each row that the network takes for normal.

The network is f(x) = relu(xW + b) v + c, so its gradient is the sum of v_j W_j over the active units.
"""

from typing import NamedTuple

import torch
from torch import Tensor

STEP_LENGTH = 1e-3
STEPS_PER_PROJECTION = 10
_TINY = 1e-30


class Shell(NamedTuple):
    """Where negatives may lie, and how long the search for one takes."""

    inner: float
    outer: float
    steps: int


def ascend(x: Tensor, noise: Tensor, W: Tensor, b: Tensor, v: Tensor, shell: Shell) -> Tensor:
    """One negative for each row of x, starting from x + noise. W is (d, h); b and v are (h,)."""
    at_rows, slopes = torch.addmm(b, x, W), (W * v).T
    offset, active = noise.clone(), torch.empty_like(at_rows)
    for step in range(1, shell.steps + 1):
        gradient = torch.gt(torch.addmm(at_rows, offset, W), 0, out=active) @ slopes
        # Where no unit is active the gradient is zero, and the point stays.
        offset.addcdiv_(gradient, _lengths(gradient), value=STEP_LENGTH)
        if step % STEPS_PER_PROJECTION == 0:
            length = _lengths(offset)
            offset *= length.clamp(shell.inner, shell.outer) / length
    return offset.add_(x)


def ascend_on_cpu(x: Tensor, noise: Tensor, W: Tensor, b: Tensor, v: Tensor, shell: Shell) -> Tensor:
    """The same path as `ascend`, from five matrix products in place of a hundred."""
    from icl.baselines.drocc_walk import walk

    at_rows, offset = torch.addmm(b, x, W), noise.clone()
    inputs = torch.addmm(at_rows, offset, W)
    slopes = (W * v).T.contiguous()
    gradient = torch.gt(inputs, 0, out=torch.empty_like(inputs)) @ slopes
    tensors = offset, at_rows, inputs, gradient, gradient @ W, slopes, slopes @ W
    rounds = shell.steps // STEPS_PER_PROJECTION
    walk(*(t.numpy() for t in tensors), shell.inner, shell.outer, rounds, STEPS_PER_PROJECTION, STEP_LENGTH)
    return offset.add_(x)


def _lengths(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_min_(_TINY)
