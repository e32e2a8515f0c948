"""Triton kernels for the two normalisations and the contrastive loss of one row, forward and backward.

f1 and g1 are the embeddings after the first normalisation. The second is a factor on each row and column of
f1 · g1ᵀ, so it never touches the embeddings. `layer_kernels` describes the buffers.
"""

import triton
import triton.language as tl

from icl.model import architecture
from icl.model.gpu.layer_kernels import HEADER, LEAKY_SLOPE, member_batch

SQUARED_EPS = tl.constexpr(architecture.UNIT_EPS**2)


@triton.jit
def _inverse_length(squares: tl.tensor) -> tl.tensor:
    return tl.rsqrt(tl.maximum(squares, SQUARED_EPS))


@triton.jit
def _tile(
    embedding: tl.tensor, windows: tl.tensor, units: tl.tensor, m: tl.tensor, capacity: tl.tensor,
    PITCH: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    inside = (windows < m)[:, None] & (units < PITCH)[None, :]
    return tl.load(embedding + windows[:, None] * capacity * PITCH + units[None, :], inside, 0.0).to(
        tl.float32
    )


@triton.jit(do_not_specialize=["m", "capacity"])
def contrast_forward(
    batch: tl.tensor, f: tl.tensor, g: tl.tensor, scales: tl.tensor, d_products: tl.tensor,
    radial: tl.tensor, losses: tl.tensor, m: int, capacity: int, m_pitch: int, inverse_tau: float,
    PITCH: tl.constexpr, KEYS: tl.constexpr, QUERIES: tl.constexpr, UNITS: tl.constexpr,
) -> None:  # fmt: skip
    """Equation 1 for a block of one row's windows, and its gradient with respect to f1 · g1ᵀ.

    `radial` receives the second normalisation's share of the gradient, as a multiple of each embedding:
    one vector for f, then one for g from each block of queries.
    """
    blocks = tl.cdiv(m, QUERIES)
    row, block, member = tl.program_id(0) // blocks, tl.program_id(0) % blocks, tl.program_id(1)
    batch = member_batch(batch, member, capacity)
    losses += member * tl.num_programs(0) + tl.program_id(0)
    if row >= tl.load(batch):
        tl.store(losses, 0.0)
        return
    start = ((member * m).to(tl.int64) * capacity + row) * PITCH
    f += start
    g += start
    own = (member * capacity + row).to(tl.int64)
    scales += own * 2 * PITCH
    keys, queries = tl.arange(0, KEYS), block * QUERIES + tl.arange(0, QUERIES)
    products = tl.zeros((QUERIES, KEYS), tl.float32)
    f_squares, g_squares = tl.zeros((QUERIES,), tl.float32), tl.zeros((KEYS,), tl.float32)
    for first in range(0, PITCH, UNITS):
        units = first + tl.arange(0, UNITS)
        f1, g1 = _tile(f, keys, units, m, capacity, PITCH), _tile(g, keys, units, m, capacity, PITCH)
        f_scale, g_scale = _inverse_length(tl.sum(f1 * f1, 0)), _inverse_length(tl.sum(g1 * g1, 0))
        keep = units < tl.where(block == 0, PITCH, 0)
        tl.store(scales + units, f_scale, keep)
        tl.store(scales + PITCH + units, g_scale, keep)
        f_block = f1 if QUERIES == KEYS else _tile(f, queries, units, m, capacity, PITCH)
        f_block *= f_scale[None, :]
        g1 *= g_scale[None, :]
        f_squares += tl.sum(f_block * f_block, 1)
        g_squares += tl.sum(g1 * g1, 1)
        low = f.dtype.element_ty
        products = tl.dot(f_block.to(low), tl.trans(g1.to(low)), products, input_precision="tf32x3")
    f_inverse, g_inverse = _inverse_length(f_squares), _inverse_length(g_squares)
    factor = f_inverse[:, None] * inverse_tau * g_inverse[None, :]
    logits = tl.where((keys < m)[None, :], products * factor, -1e30)
    logits -= tl.max(logits, 1)[:, None]
    odds = tl.exp(logits)
    total = tl.sum(odds, 1)
    matching = queries[:, None] == keys[None, :]
    loss = tl.log(total) - tl.sum(tl.where(matching, logits, 0.0), 1)
    share = tl.load(batch + HEADER + capacity + row).to(tl.float32) / (tl.load(batch + 1) * m).to(tl.float32)
    tl.store(losses, share * tl.sum(tl.where(queries < m, loss, 0.0), 0))

    real = (queries < m)[:, None] & (keys < m)[None, :]
    d_logits = (odds * (1 / total)[:, None] - matching.to(tl.float32)) * share
    rounded = tl.where(real, d_logits * factor, 0.0).to(d_products.dtype.element_ty)
    d_products += own * m * m_pitch + queries[:, None] * m_pitch + keys[None, :]
    tl.store(d_products, rounded, (queries < m)[:, None] & (keys < m_pitch)[None, :])
    along = rounded.to(tl.float32) * products
    radial += own * (1 + blocks) * m
    tl.store(radial + queries, tl.sum(along, 1) * f_inverse * f_inverse, queries < m)
    tl.store(radial + (1 + block) * m + keys, tl.sum(along, 0) * g_inverse * g_inverse, keys < m)


@triton.jit(do_not_specialize=["m", "capacity", "slots", "blocks", "vector_size"])
def contrast_backward(
    batch: tl.tensor, mine: tl.tensor, other: tl.tensor, scales: tl.tensor, d_products: tl.tensor,
    radial: tl.tensor, biases: tl.tensor, row_sums: tl.tensor, gradient: tl.tensor, sums: tl.tensor,
    m: int, capacity: int, slots: int, blocks: int, m_pitch: int, vector_size: int,
    IS_F: tl.constexpr, PITCH: tl.constexpr, KEYS: tl.constexpr, DEPTH: tl.constexpr, UNITS: tl.constexpr,
) -> None:  # fmt: skip
    """The gradient of one network's last linear output, for all windows of one row."""
    row, member = tl.program_id(0), tl.program_id(1)
    if row >= tl.load(member_batch(batch, member, capacity)):
        return
    start = ((member * m).to(tl.int64) * capacity + row) * PITCH
    mine += start
    other += start
    gradient += start
    own = (member * capacity + row).to(tl.int64)
    scales += own * 2 * PITCH
    d_products += own * m * m_pitch
    radial += own * (1 + blocks) * m
    windows = tl.arange(0, KEYS)
    multiple = tl.load(radial + (0 if IS_F else m) + windows, windows < m, 0.0)
    if not IS_F:
        for block in range(1, blocks):
            multiple += tl.load(radial + (1 + block) * m + windows, windows < m, 0.0)
    along_row_sums, along_products = tl.zeros((KEYS,), tl.float32), tl.zeros((KEYS,), tl.float32)
    for first in range(0, PITCH, UNITS):
        units = first + tl.arange(0, UNITS)
        my_scale = tl.load(scales + (0 if IS_F else PITCH) + units, units < PITCH, 0.0)[None, :]
        other_scale = tl.load(scales + (PITCH if IS_F else 0) + units, units < PITCH, 0.0)[None, :]
        h = _tile(mine, windows, units, m, capacity, PITCH)
        d1 = tl.zeros((KEYS, UNITS), tl.float32)
        for first_partner in range(0, m, DEPTH):
            partners = first_partner + tl.arange(0, DEPTH)
            partner = _tile(other, partners, units, m, capacity, PITCH) * other_scale
            if IS_F:
                inside = (windows < m)[:, None] & (partners < m_pitch)[None, :]
                d = tl.load(d_products + windows[:, None] * m_pitch + partners[None, :], inside, 0.0)
            else:
                inside = (partners < m)[:, None] & (windows < m_pitch)[None, :]
                d = tl.trans(
                    tl.load(d_products + partners[:, None] * m_pitch + windows[None, :], inside, 0.0)
                )
            d1 = tl.dot(d, partner.to(d.dtype), d1, input_precision="tf32x3")
        h1 = h * my_scale
        d1 -= h1 * multiple[:, None]
        dh = (d1 - h1 * tl.sum(d1 * h1, 0)[None, :]) * my_scale
        dz = tl.where(h > 0, dh, LEAKY_SLOPE * dh)
        place = windows[:, None] * capacity * PITCH + units[None, :]
        tl.store(gradient + place, dz, (windows < m)[:, None] & (units < PITCH)[None, :])
        if IS_F:
            vector = member * vector_size + units
            bias = tl.load(biases + vector, units < PITCH, 0.0)[None, :]
            along_row_sums += tl.sum(dz * tl.load(row_sums + vector, units < PITCH, 0.0)[None, :], 1)
            along_products += tl.sum(dz * (tl.where(h > 0, h, h * (1 / LEAKY_SLOPE)) - bias), 1)
    if IS_F:
        sums += ((member * m + windows) * slots + row) * 2
        tl.store(sums, along_row_sums, windows < m)
        tl.store(sums + 1, along_products, windows < m)
