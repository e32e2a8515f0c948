"""DROCC's ascent as one Triton kernel: a program walks one row, with the first layer in its registers."""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["d"])
def ascent_kernel(
    rows: tl.tensor,
    noise: tl.tensor,
    weights: tl.tensor,
    biases: tl.tensor,
    output_weights: tl.tensor,
    negatives: tl.tensor,
    d: tl.int32,
    h: tl.int32,
    inner: tl.float32,
    outer: tl.float32,
    ROUNDS: tl.constexpr,
    STEPS_PER_ROUND: tl.constexpr,
    STEP_LENGTH: tl.constexpr,
    D: tl.constexpr,
    H: tl.constexpr,
) -> None:
    """See `drocc_ascent.ascend`. D and H are d and h, padded with zeros to powers of two."""
    columns, units = tl.arange(0, D), tl.arange(0, H)
    place = tl.program_id(0) * d + columns
    x = tl.load(rows + place, mask=columns < d, other=0.0)
    offset = tl.load(noise + place, mask=columns < d, other=0.0)
    real = (columns[:, None] < d) & (units[None, :] < h)
    W = tl.load(weights + columns[:, None] * h + units[None, :], mask=real, other=0.0)
    v = tl.load(output_weights + units, mask=units < h, other=0.0)
    at_row = tl.load(biases + units, mask=units < h, other=0.0) + tl.sum(x[:, None] * W, axis=0)
    for _round in range(ROUNDS):
        for _step in range(STEPS_PER_ROUND):
            inputs = at_row + tl.sum(offset[:, None] * W, axis=0)
            gradient = tl.sum(W * tl.where(inputs > 0, v, 0.0)[None, :], axis=1)
            offset += STEP_LENGTH * gradient / tl.maximum(tl.sqrt(tl.sum(gradient * gradient)), 1e-30)
        length = tl.maximum(tl.sqrt(tl.sum(offset * offset)), 1e-30)
        offset *= tl.minimum(tl.maximum(length, inner), outer) / length
    tl.store(negatives + place, x + offset, mask=columns < d)
