"""From the outputs of F and G to the loss of each window (Equations 1 and 3) and back, row by row."""

import math

from icl.model.architecture import UNIT_EPS
from icl.model.cpu.jit.functions import Real, kernel
from icl.model.cpu.jit.language import (
    FLOAT32,
    Matrix,
    Number,
    Pointer,
    Value,
    Variable,
    at_least,
    loop,
    vector,
    vectors,
    when,
    where,
)
from icl.model.cpu.jit.maths import exp, largest, log, sqrt, total
from icl.model.cpu.layers import through_activation
from icl.model.cpu.products import multiply, transpose
from icl.model.cpu.structs import Batch, Embedding, Network, SavedActivations, Scratch


@kernel
def forward(network: Network, scratch: Scratch, row: Value, losses: Pointer) -> None:
    """Normalise both embeddings in place, and leave each window's softmax in `scratch.logits`."""
    m, u, logits = network.m, network.u, scratch.logits
    _normalise(network, scratch.f, row)
    _normalise(network, scratch.g, row)
    transpose(m, u, scratch.g.values + row * m, scratch.g_transposed)
    multiply((m, u, m), scratch.f.values + row * m, scratch.g_transposed, logits)
    for j in loop(m):
        losses[j] = _cross_entropy(network, logits[j], j)


@kernel
def backward(
    network: Network, scratch: Scratch, row: Value, weight: Real, f_db: Pointer, g_db: Pointer
) -> None:
    """Replace the row's embeddings by the gradient of `weight` times its losses, before their activation."""
    m, u, logits, f, g = network.m, network.u, scratch.logits, scratch.f, scratch.g
    first = row * m
    for j in loop(m):
        logits[j][j] -= 1.0
    multiply((m, m, u), logits, g.values + first, f.gradient)
    multiply((m, m, u), logits, f.values + first, g.gradient, transposed=True)
    factor = Real((weight / network.tau).code)
    _normalise_backward(network, f, row, factor, f_db)
    _normalise_backward(network, g, row, factor, g_db)


@kernel
def keep(network: Network, embedding: Embedding, row: Value, kept: Matrix) -> None:
    """Normalise the row's embedding in place, and copy it to where other rows can read it."""
    _normalise(network, embedding, row)
    for j in loop(network.m):
        for c in vectors(network.u):
            kept[row * network.m + j][c] = embedding.values[row * network.m + j][c]


@kernel
def against_next_rows(
    network: Network,
    batch: Batch,
    saved: SavedActivations,
    first: Value,
    row: Value,
    f: Embedding,
    db: Pointer,
) -> None:
    """Equation 3 for row `first + row` of the batch: its losses, and F's half of `backward`."""
    m, i = network.m, first + row
    for j in loop(m):
        query, logits = saved.f_embedding[i * m + j], saved.logit_gradient[i * m + j]
        for ahead in loop(m):
            candidate, products = saved.g_embedding[(i + ahead) % batch.rows * m + j], Variable(vector(0.0))
            for c in vectors(network.u):
                products += query[c] * candidate[c]
            logits[ahead] = total(products)
        batch.losses[i][j] = _cross_entropy(network, logits, 0)
        logits[0] -= 1.0
        for ahead in loop(m):
            candidate = saved.g_embedding[(i + ahead) % batch.rows * m + j]
            _accumulate(network, f.gradient[j], logits[ahead], candidate, ahead)
    _normalise_backward(network, f, row, Real((1.0 / (network.tau * batch.rows * m)).code), db)


@kernel
def from_previous_rows(
    network: Network,
    batch: Batch,
    saved: SavedActivations,
    first: Value,
    row: Value,
    g: Embedding,
    db: Pointer,
) -> None:
    """G's half: the row was a candidate for itself and for the m - 1 rows before it."""
    m = network.m
    _normalise(network, g, row)
    for j in loop(m):
        for behind in loop(m):
            # The remainder is unsigned, so add enough whole batches to stay above zero.
            window = (first + row + m * batch.rows - behind) % batch.rows * m + j
            _accumulate(
                network,
                g.gradient[j],
                saved.logit_gradient[window][behind],
                saved.f_embedding[window],
                behind,
            )
    _normalise_backward(network, g, row, Real((1.0 / (network.tau * batch.rows * m)).code), db)


def _accumulate(network: Network, sums: Pointer, factor: Value, values: Pointer, terms_so_far: Value) -> None:
    for c in vectors(network.u):
        sums[c] = where(terms_so_far > 0, sums[c], 0.0) + factor * values[c]


def _cross_entropy(network: Network, logits: Pointer, positive: Number) -> Value:
    """The loss of one window. The softmax takes the place of its m logits."""
    m, sharpness = network.m, (1.0 / network.tau).to(FLOAT32)
    own, highest, weights = logits[positive], Variable(vector(-math.inf)), Variable(vector(0.0))
    for c in vectors(m):
        highest.set(at_least(highest, c.below(m, logits[c], -math.inf)))
    top = largest(highest)
    for c in vectors(m):
        logits[c] = c.below(m, exp((logits[c] - top) * sharpness))
        weights += logits[c]
    weight = total(weights)
    share = 1.0 / weight
    for c in vectors(m):
        logits[c] *= share
    return log(weight) + (top - own) * sharpness


@kernel
def _normalise(network: Network, embedding: Embedding, row: Value) -> None:
    """Every order of the normalisations comes to one factor per column and one divisor per window."""
    m, u, scale, length = network.m, network.u, embedding.column_scale, embedding.window_length
    values = embedding.values + row * m
    for j in loop(m):
        length[j] = 1.0
    with when(network.within_windows_first > 0):
        for j in loop(m):
            length[j] = _length(u, values[j])
            for c in vectors(u):
                values[j][c] = values[j][c] / length[j]
    for c in vectors(u):
        squares = Variable(vector(0.0))
        for j in loop(m):
            squares += values[j][c] * values[j][c]
        scale[c] = where(network.across_windows > 0, 1.0 / at_least(sqrt(squares), UNIT_EPS), 1.0)
    with when(network.within_windows_last > 0):
        for j in loop(m):
            length[j] = _length(u, values[j], scale)
    for j in loop(m):
        shrink = where(network.within_windows_last > 0, 1.0 / length[j], 1.0)
        for c in vectors(u):
            values[j][c] = values[j][c] * scale[c] * shrink


def _length(u: Value, values: Pointer, scale: Pointer | None = None) -> Value:
    squares = Variable(vector(0.0))
    for c in vectors(u):
        scaled = values[c] if scale is None else values[c] * scale[c]
        squares += scaled * scaled
    return at_least(sqrt(total(squares)), UNIT_EPS)


@kernel
def _normalise_backward(
    network: Network, embedding: Embedding, row: Value, factor: Real, db: Pointer
) -> None:
    """Each normalisation removes the gradient's component along its own output, then rescales the rest."""
    m, u, projection, scale = network.m, network.u, embedding.projection, embedding.column_scale
    values, gradient = embedding.values + row * m, embedding.gradient
    for c in vectors(u):
        projection[c] = 0.0
    for j in loop(m):
        products = Variable(vector(0.0))
        for c in vectors(u):
            products += gradient[j][c] * values[j][c]
        along = where(network.within_windows_last > 0, total(products), 0.0)
        for c in vectors(u):
            gradient[j][c] -= along * values[j][c]
            projection[c] += gradient[j][c] * values[j][c]
    with when(network.across_windows.equals(0)):
        for c in vectors(u):
            projection[c] = 0.0
    with when(network.within_windows_first.equals(0)):
        for j in loop(m):
            length = embedding.window_length[j]
            own, shared = factor.to(FLOAT32) / length, factor.to(FLOAT32) * length
            for c in vectors(u):
                value = values[j][c]  # Normalising keeps the sign, which gives LeakyReLU's slope.
                dh = (gradient[j][c] * own - value * projection[c] * shared) * scale[c]
                values[j][c] = through_activation(dh, value, db, c)
    with when(network.within_windows_first > 0):
        for j in loop(m):
            products = Variable(vector(0.0))
            for c in vectors(u):
                gradient[j][c] -= values[j][c] * projection[c]
                products += gradient[j][c] * values[j][c]
            along, own = total(products), factor.to(FLOAT32) / embedding.window_length[j]
            for c in vectors(u):
                value = values[j][c]
                dh = (gradient[j][c] * scale[c] - along * value / scale[c]) * own
                values[j][c] = through_activation(dh, value, db, c)
