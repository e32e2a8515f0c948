"""Triton kernels for the layers of F and G, forward and backward.

Activations are stored as (member, window, row, pitch), so that a tile lies within one window and its batch
norm is one scale and one shift, which fold into the next product. Every kernel reads the number of rows
from the batch: one CUDA graph serves all batches, and a stopped member, which has no rows, costs nothing.
Sums go through buffers of parts rather than atomics, which keeps them reproducible.

A norm's buffer holds, for each window: scale, shift, mean, 1 / deviation, and the means of the gradient and
of the gradient times the standardised value.
"""

import triton
import triton.language as tl

from icl.model import architecture
from icl.model.gpu import batches

HEADER = tl.constexpr(batches.HEADER)
LEAKY_SLOPE = tl.constexpr(architecture.LEAKY_SLOPE)
NORM_FIELDS = tl.constexpr(8)


@triton.jit
def member_batch(batch: tl.tensor, member: tl.tensor, capacity: tl.tensor) -> tl.tensor:
    return batch + member * (HEADER + 2 * capacity)


@triton.jit
def _store_sums(sums: tl.tensor, first: tl.tensor, second: tl.tensor) -> None:
    tl.store(sums, tl.sum(tl.sum(first, 1), 0))
    tl.store(sums + 1, tl.sum(tl.sum(second, 1), 0))


@triton.jit(do_not_specialize=["m", "capacity", "slots", "d", "inputs", "vector_size"])
def first_layer(
    batch: tl.tensor, x: tl.tensor, columns: tl.tensor, weights: tl.tensor, biases: tl.tensor,
    operand: tl.tensor, out: tl.tensor, slopes: tl.tensor, sums: tl.tensor,
    m: int, capacity: int, slots: int, d: int, inputs: int, in_pitch: int, flat_size: int, vector_size: int,
    PITCH: tl.constexpr, TANH: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    """Gather a or b from the data and apply the first layer, in float32: the inputs are not scaled."""
    TILES: tl.constexpr = (PITCH + COLUMNS - 1) // COLUMNS
    tile, member = tl.program_id(0), tl.program_id(2)
    window = member * m + tl.program_id(1)
    batch = member_batch(batch, member, capacity)
    count = tl.load(batch)
    if tile // TILES * ROWS >= count:
        return
    rows = tile // TILES * ROWS + tl.arange(0, ROWS)
    units = tile % TILES * COLUMNS + tl.arange(0, COLUMNS)
    live = rows < count
    x += tl.load(batch + HEADER + rows, live, 0).to(tl.int64)[:, None] * d
    start = window.to(tl.int64) * capacity
    operand += start * in_pitch + rows[:, None] * in_pitch
    weights += member * flat_size + units[None, :] * in_pitch
    z = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, in_pitch, DEPTH):
        depth = first + tl.arange(0, DEPTH)
        source = tl.load(columns + window * in_pitch + depth, depth < inputs, 0)
        a = tl.load(x + source[None, :], (depth < inputs)[None, :], 0.0)
        w = tl.load(weights + depth[:, None], (depth < in_pitch)[:, None] & (units < PITCH)[None, :], 0.0)
        z = tl.dot(a, w, z, input_precision="tf32x3")
        # Only the first tile across the layer keeps the inputs, for `weight_gradient`.
        keep = live[:, None] & (depth < tl.where(tile % TILES == 0, in_pitch, 0))[None, :]
        tl.store(operand + depth[None, :], tl.where(depth[None, :] == inputs, 1.0, a), keep)
    z += tl.load(biases + member * vector_size + units, units < PITCH, 0.0)[None, :]
    place = rows[:, None] * PITCH + units[None, :]
    inside = live[:, None] & (units < PITCH)[None, :]
    if TANH:
        decay = tl.exp(-2 * tl.abs(z))
        h = tl.where(z < 0, decay - 1, 1 - decay) / (1 + decay)
        # Near saturation the slope cannot be recovered from a rounded output.
        tl.store(slopes + start * PITCH + place, 1 - h * h, inside)
    else:
        h = tl.where(z > 0, z, LEAKY_SLOPE * z)
    tl.store(out + start * PITCH + place, h, inside)
    counted = h * tl.load(batch + HEADER + capacity + rows, live, 0).to(tl.float32)[:, None]
    _store_sums(sums + (window * slots + tile) * 2, counted, counted * h)


@triton.jit(do_not_specialize=["m", "capacity", "slots", "vector_size"])
def hidden_layer(
    batch: tl.tensor, source: tl.tensor, norm: tl.tensor, weights: tl.tensor, biases: tl.tensor,
    row_sums: tl.tensor, out: tl.tensor, sums: tl.tensor,
    m: int, capacity: int, slots: int, flat_size: int, vector_size: int,
    IN_PITCH: tl.constexpr, PITCH: tl.constexpr, NORMED_INPUT: tl.constexpr, NORMED: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    """The previous layer's norm, a linear layer and LeakyReLU. Padding columns stay zero."""
    TILES: tl.constexpr = (PITCH + COLUMNS - 1) // COLUMNS
    tile, member = tl.program_id(0), tl.program_id(2)
    window = member * m + tl.program_id(1)
    batch = member_batch(batch, member, capacity)
    count = tl.load(batch)
    if tile // TILES * ROWS >= count:
        return
    rows = tile // TILES * ROWS + tl.arange(0, ROWS)
    units = tile % TILES * COLUMNS + tl.arange(0, COLUMNS)
    live = rows < count
    start = window.to(tl.int64) * capacity
    source += start * IN_PITCH + rows[:, None] * IN_PITCH
    weights += member * flat_size + units[None, :] * IN_PITCH
    z = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, IN_PITCH, DEPTH):
        depth = first + tl.arange(0, DEPTH)
        a = tl.load(source + depth[None, :], live[:, None] & (depth < IN_PITCH)[None, :], 0.0)
        w = tl.load(weights + depth[:, None], (depth < IN_PITCH)[:, None] & (units < PITCH)[None, :], 0.0)
        z = tl.dot(a, w, z, input_precision="tf32x3")
    offset = tl.load(biases + member * vector_size + units, units < PITCH, 0.0)
    if NORMED_INPUT:
        norm += window * NORM_FIELDS
        z *= tl.load(norm)
        offset += tl.load(norm + 1) * tl.load(row_sums + member * vector_size + units, units < PITCH, 0.0)
    z += offset[None, :]
    h = tl.where(z > 0, z, LEAKY_SLOPE * z)
    inside = live[:, None] & (units < PITCH)[None, :]
    tl.store(out + start * PITCH + rows[:, None] * PITCH + units[None, :], h, inside)
    if NORMED:
        counted = h * tl.load(batch + HEADER + capacity + rows, live, 0).to(tl.float32)[:, None]
        _store_sums(sums + (window * slots + tile) * 2, counted, counted * h)


@triton.jit(do_not_specialize=["m", "capacity", "slots", "vector_size"])
def layer_backward(
    batch: tl.tensor, above: tl.tensor, weights: tl.tensor, norm: tl.tensor, biases: tl.tensor,
    row_sums: tl.tensor, out: tl.tensor, gradient: tl.tensor, sums: tl.tensor,
    m: int, capacity: int, slots: int, flat_size: int, vector_size: int,
    ABOVE_PITCH: tl.constexpr, OUTPUTS: tl.constexpr, PITCH: tl.constexpr, TANH: tl.constexpr,
    NORMED: tl.constexpr, NORMED_INPUT: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    """From the gradient of the layer above to that of this layer's linear output.

    It overwrites this layer's output with its normalised value, the input of the layer above,
    for `weight_gradient`.
    """
    TILES: tl.constexpr = (PITCH + COLUMNS - 1) // COLUMNS
    tile, member = tl.program_id(0), tl.program_id(2)
    window = member * m + tl.program_id(1)
    batch = member_batch(batch, member, capacity)
    count = tl.load(batch)
    if tile // TILES * ROWS >= count:
        return
    rows = tile // TILES * ROWS + tl.arange(0, ROWS)
    units = tile % TILES * COLUMNS + tl.arange(0, COLUMNS)
    live = rows < count
    start = window.to(tl.int64) * capacity
    above += start * ABOVE_PITCH + rows[:, None] * ABOVE_PITCH
    weights += member * flat_size + units[None, :]
    out += start * PITCH
    gradient += start * PITCH
    place = rows[:, None] * PITCH + units[None, :]
    inside = live[:, None] & (units < PITCH)[None, :]
    stored = tl.load(out + place, inside, 0.0)
    dh = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, ABOVE_PITCH, DEPTH):
        depth = first + tl.arange(0, DEPTH)
        a = tl.load(above + depth[None, :], live[:, None] & (depth < ABOVE_PITCH)[None, :], 0.0)
        w_inside = (depth < ABOVE_PITCH)[:, None] & (units < PITCH)[None, :]
        dh = tl.dot(a, tl.load(weights + depth[:, None] * PITCH, w_inside, 0.0), dh, input_precision="tf32x3")
    h = stored.to(tl.float32)
    seen = h
    if NORMED:
        norm += window * NORM_FIELDS
        scale = tl.load(norm)
        seen = h * scale + tl.load(norm + 1)
        standardised = (h - tl.load(norm + 2)) * tl.load(norm + 3)
        copies = tl.load(batch + HEADER + capacity + rows, live, 0).to(tl.float32)[:, None]
        dh = scale * (dh - copies * (tl.load(norm + 4) + standardised * tl.load(norm + 5)))
    if TANH:
        dz = dh * tl.load(gradient + place, inside, 0.0).to(tl.float32)
    else:
        dz = tl.where(h > 0, dh, LEAKY_SLOPE * dh)
    real = (units < OUTPUTS)[None, :]
    dz = tl.where(real, dz, 0.0)
    tl.store(gradient + place, dz, inside)
    tl.store(out + place, tl.where(real, seen, (units == OUTPUTS).to(tl.float32)[None, :]), inside)
    if NORMED_INPUT:
        vector = member * vector_size + units
        row_sum = tl.load(row_sums + vector, units < PITCH, 0.0)[None, :]
        product = (
            tl.where(h > 0, h, h * (1 / LEAKY_SLOPE)) - tl.load(biases + vector, units < PITCH, 0.0)[None, :]
        )
        _store_sums(sums + (window * slots + tile) * 2, dz * row_sum, dz * product)


@triton.jit(do_not_specialize=["m", "capacity"])
def weight_gradient(
    batch: tl.tensor, gradient: tl.tensor, seen: tl.tensor, parts: tl.tensor,
    m: int, capacity: int, out_pitch: int, in_pitch: int, parts_size: int,
    OUTS: tl.constexpr, INS: tl.constexpr, ROWS: tl.constexpr,
) -> None:  # fmt: skip
    """One tile of one part of gradientᵀ · seen; the parts share out the blocks of rows."""
    part, member = tl.program_id(1), tl.program_id(2)
    tiles = tl.cdiv(in_pitch, INS)
    outs = tl.program_id(0) // tiles * OUTS + tl.arange(0, OUTS)
    ins = tl.program_id(0) % tiles * INS + tl.arange(0, INS)
    count = tl.load(member_batch(batch, member, capacity))
    blocks = tl.cdiv(count, ROWS)
    total = tl.zeros((OUTS, INS), tl.float32)
    within = tl.arange(0, ROWS)[:, None]
    for block in range(part, m * blocks, tl.num_programs(1)):
        first = block % blocks * ROWS
        start = (member * m + block // blocks).to(tl.int64) * capacity + first
        live = within < count - first
        dz = tl.load(
            gradient + start * out_pitch + (within * out_pitch + outs[None, :]),
            live & (outs < out_pitch)[None, :],
            0.0,
        )
        h = tl.load(
            seen + start * in_pitch + (within * in_pitch + ins[None, :]),
            live & (ins < in_pitch)[None, :],
            0.0,
        )
        total = tl.dot(tl.trans(dz), h, total, input_precision="tf32x3")
    parts += member * parts_size + (part * out_pitch + outs[:, None]) * in_pitch + ins[None, :]
    tl.store(parts, total, (outs < out_pitch)[:, None] & (ins < in_pitch)[None, :])
