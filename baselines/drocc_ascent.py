"""DROCC's search for negatives: points in a shell around each row that the network takes for normal.

The network is f(x) = relu(xW + b) v + c, so its gradient is the sum of v_j W_j over the active units.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

STEP_LENGTH = 1e-3
STEPS_PER_PROJECTION = 10
_TINY = 1e-30
#: The GPU kernel holds W, padded to powers of two, in registers.
_MOST_FUSED_WEIGHTS = 1 << 15


class Shell(NamedTuple):
    """Where negatives may lie, and how long the search for one takes."""

    inner: float
    outer: float
    steps: int


Search = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor, Shell], Tensor]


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
    arguments: list[Any] = [tensor.numpy() for tensor in tensors]
    arguments += [shell.inner, shell.outer, rounds, STEPS_PER_PROJECTION, STEP_LENGTH]
    walk(*arguments)
    return offset.add_(x)


def ascend_fused(x: Tensor, noise: Tensor, W: Tensor, b: Tensor, v: Tensor, shell: Shell) -> Tensor:
    """The same path as `ascend`, from one Triton kernel in place of three hundred launches."""
    from icl.baselines.drocc_kernel import ascent_kernel

    (d, h), (D, H) = W.shape, map(_padded, W.shape)
    negatives = torch.empty_like(x)
    tensors = (tensor.contiguous() for tensor in (x, noise, W, b, v))
    constants = shell.steps // STEPS_PER_PROJECTION, STEPS_PER_PROJECTION, STEP_LENGTH, D, H
    warps = min(8, max(1, D * H // 2048))
    ascent_kernel[(len(x),)](*tensors, negatives, d, h, shell.inner, shell.outer, *constants, num_warps=warps)
    return negatives


def fastest_search(X: Tensor, W: Tensor, b: Tensor, v: Tensor, shell: Shell) -> Search:
    """The search for X's device. The Triton kernel is used only if it runs and agrees with `ascend`."""
    if not X.is_cuda:
        return ascend_on_cpu
    if _padded(W.shape[0]) * _padded(W.shape[1]) > _MOST_FUSED_WEIGHTS:
        return ascend
    with torch.cuda.device(X.device):
        return _fused_if_sound(W, b, v, shell)


def _fused_if_sound(W: Tensor, b: Tensor, v: Tensor, shell: Shell) -> Search:
    x, noise = torch.randn(2, 64, len(W), generator=torch.Generator().manual_seed(0)).to(W.device)
    try:
        errors = _lengths(ascend_fused(x, noise, W, b, v, shell) - ascend(x, noise, W, b, v, shell))
        if errors.median() < STEP_LENGTH:
            return ascend_fused
        problem = "it disagrees with the plain version"
    except Exception as error:  # Triton may be absent, or lack a C compiler or support for this GPU.
        problem = f"{type(error).__name__}: {error}"
    warnings.warn(f"DROCC is training without its fused kernel, and so more slowly: {problem}", stacklevel=2)
    return ascend


def _padded(size: int) -> int:
    return max(16, 1 << (size - 1).bit_length())


def _lengths(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_min_(_TINY)
