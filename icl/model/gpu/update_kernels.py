"""Triton kernels for the batch norms' statistics and for Adam. `layer_kernels` describes the buffers."""

import math

import triton
import triton.language as tl

from icl.model import architecture
from icl.model.gpu.layer_kernels import NORM_FIELDS, member_batch

NORM_EPS = tl.constexpr(architecture.NORM_EPS)
MOMENTUM = tl.constexpr(architecture.NORM_MOMENTUM)
LEARNING_RATE = tl.constexpr(architecture.LEARNING_RATE)
ADAM_EPS = tl.constexpr(architecture.ADAM_EPS)
RATE1, RATE2 = (tl.constexpr(1 - beta) for beta in architecture.ADAM_BETAS)
LOG_BETA1, LOG_BETA2 = (tl.constexpr(math.log(beta)) for beta in architecture.ADAM_BETAS)

_NORM_SIZES = ["m", "capacity", "slots", "rows_per_tile", "tiles", "width"]


@triton.jit
def _totals(sums: tl.tensor, used: tl.tensor) -> tl.tensor:
    total = tl.zeros((512, 2), tl.float32)
    for first in range(0, used, 512):
        slot = first + tl.arange(0, 512)[:, None]
        total += tl.load(sums + slot * 2 + tl.arange(0, 2)[None, :], slot < used, 0.0)
    return tl.sum(total, 0)


@triton.jit(do_not_specialize=_NORM_SIZES)
def norm_forward(
    batch: tl.tensor, sums: tl.tensor, affine: tl.tensor, norm: tl.tensor, running: tl.tensor,
    m: int, capacity: int, slots: int, rows_per_tile: int, tiles: int, width: int, m_pitch: int,
    flat_size: int,
) -> None:  # fmt: skip
    """One window's mean and variance, as a scale and a shift; also its running statistics."""
    j, member = tl.program_id(0), tl.program_id(1)
    window = member * m + j
    batch = member_batch(batch, member, capacity)
    count = tl.load(batch)
    if count == 0:
        return
    values = tl.load(batch + 1).to(tl.float32) * width
    mean, square = tl.split(
        _totals(sums + window * slots * 2, tl.cdiv(count, rows_per_tile) * tiles) / values
    )
    variance = square - mean * mean
    # Not tl.maximum, which would hide the NaN of an overflow.
    variance = tl.where(variance < 0, 0.0, variance)
    inverse = tl.rsqrt(variance + NORM_EPS)
    affine += member * flat_size + j
    scale = tl.load(affine) * inverse
    norm += window * NORM_FIELDS
    tl.store(norm, scale)
    tl.store(norm + 1, tl.load(affine + m_pitch) - mean * scale)
    tl.store(norm + 2, mean)
    tl.store(norm + 3, inverse)
    running += window * 2
    unbiased = variance * values / tl.maximum(values - 1, 1.0)
    old_mean, old_variance = tl.load(running), tl.load(running + 1)
    tl.debug_barrier()
    tl.store(running, old_mean + MOMENTUM * (mean - old_mean))
    tl.store(running + 1, old_variance + MOMENTUM * (unbiased - old_variance))


@triton.jit(do_not_specialize=_NORM_SIZES)
def norm_backward(
    batch: tl.tensor, sums: tl.tensor, affine: tl.tensor, norm: tl.tensor, parts: tl.tensor,
    m: int, capacity: int, slots: int, rows_per_tile: int, tiles: int, width: int, m_pitch: int,
    flat_size: int, parts_size: int,
) -> None:  # fmt: skip
    """The gradients of one window's gain and shift, before that of the norm's output y exists.

    With z = W y + b above it, sum(dy) = dz · rowsum(W) and sum(dy * y) = dz · (z - b). The kernel that
    made dz has left both, which saves a pass over the activations.
    """
    j, member = tl.program_id(0), tl.program_id(1)
    window = member * m + j
    batch = member_batch(batch, member, capacity)
    count = tl.load(batch)
    if count == 0:
        return
    values = tl.load(batch + 1).to(tl.float32) * width
    d_shift, along_output = tl.split(
        _totals(sums + window * slots * 2, tl.cdiv(count, rows_per_tile) * tiles)
    )
    affine += member * flat_size + j
    gain = tl.load(affine)
    d_gain = (along_output - tl.load(affine + m_pitch) * d_shift) / tl.where(gain == 0, 1.0, gain)
    parts += member * parts_size + j
    tl.store(parts, d_gain)
    tl.store(parts + m_pitch, d_shift)
    tl.store(norm + window * NORM_FIELDS + 4, d_shift / values)
    tl.store(norm + window * NORM_FIELDS + 5, d_gain / values)


@triton.jit(do_not_specialize=["capacity"])
def adam(
    batch: tl.tensor, table: tl.tensor, parts: tl.tensor, steps: tl.tensor, parameters: tl.tensor,
    first: tl.tensor, second: tl.tensor, rounded: tl.tensor, biases: tl.tensor, row_sums: tl.tensor,
    capacity: int, flat_size: int, parts_size: int,
) -> None:  # fmt: skip
    """Update one row of one matrix, and with it the rounded copy, bias and row sum that the layers read."""
    row, member = tl.program_id(0), tl.program_id(1)
    if tl.load(member_batch(batch, member, capacity)) == 0:
        return
    table += row * 6
    offset = member * flat_size + tl.load(table)
    row_pitch, width = tl.load(table + 1), tl.load(table + 2)
    parts += member * parts_size + tl.load(table + 3)
    part_step, part_count = tl.load(table + 4), tl.load(table + 5)
    step = tl.maximum(tl.load(steps), 1).to(tl.float32)
    rate = LEARNING_RATE / (1 - tl.exp(step * LOG_BETA1))
    correction = 1 - tl.exp(step * LOG_BETA2)
    bias, row_sum = tl.zeros((256,), tl.float32), tl.zeros((256,), tl.float32)
    for start in range(0, row_pitch, 256):
        column = start + tl.arange(0, 256)
        inside = column < row_pitch
        partial_sums = tl.zeros((8, 256), tl.float32)
        for first_part in range(0, part_count, 8):
            part = first_part + tl.arange(0, 8)[:, None]
            partial_sums += tl.load(
                parts + part * part_step + column[None, :], (part < part_count) & inside[None, :], 0.0
            )
        gradient = tl.sum(partial_sums, 0)
        place = offset + column
        mean = tl.load(first + place, inside, 0.0)
        square = tl.load(second + place, inside, 0.0)
        value = tl.load(parameters + place, inside, 0.0)
        tl.debug_barrier()
        mean += RATE1 * (gradient - mean)
        square += RATE2 * (gradient * gradient - square)
        value -= rate * mean / (tl.sqrt(square / correction) + ADAM_EPS)
        low = value.to(rounded.dtype.element_ty)
        tl.store(first + place, mean, inside)
        tl.store(second + place, square, inside)
        tl.store(parameters + place, value, inside)
        tl.store(rounded + place, low, inside)
        bias += tl.where(column == width, value, 0.0)
        row_sum += tl.where(column < width, low.to(tl.float32), 0.0)
    vector = member * tl.num_programs(0) + row
    tl.store(biases + vector, tl.sum(bias, 0))
    tl.store(row_sums + vector, tl.sum(row_sum, 0))
