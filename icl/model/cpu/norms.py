"""The batch norms, whose channels are the windows.

Each part of a batch gathers its own sums in float64. They are added in the order of the parts, so the result
does not depend on which thread took which.
"""

from collections.abc import Iterator

from icl.model.architecture import NORM_EPS, NORM_MOMENTUM
from icl.model.cpu.jit.functions import kernel
from icl.model.cpu.jit.language import (
    FLOAT64,
    Doubles,
    Matrix,
    Pointer,
    Value,
    Variable,
    at_least,
    loop,
    scalar,
    vector,
    vectors,
)
from icl.model.cpu.jit.maths import sqrt, total
from icl.model.cpu.layers import through_activation
from icl.model.cpu.structs import Norm, Step


def _windows(norm: Norm, rows: Value) -> Iterator[tuple[Value, Value, Value]]:
    """The data row, the window, and the row of the activations that holds it."""
    for r in loop(rows):
        for j in loop(norm.m):
            yield r, j, r * norm.m + j


def _sums(norm: Norm, part: Value, window: Value) -> Doubles:
    return norm.sums + (part * norm.m + window) * 2


def _collect(norm: Norm, parts: Value, window: Value) -> list[Variable]:
    """Both sums over all parts, which are cleared for their next use."""
    totals = [Variable(scalar(0.0, FLOAT64)) for _ in range(2)]
    for part in loop(parts):
        sums = _sums(norm, part, window)
        for i in range(2):
            totals[i] += sums[i]
            sums[i] = 0.0
    return totals


def _inverse_sd(variance: Value) -> Value:
    return 1.0 / sqrt(variance + NORM_EPS)


@kernel
def add_moments(norm: Norm, part: Value, rows: Value, copies: Pointer, h: Matrix) -> None:
    for r, j, i in _windows(norm, rows):
        values, squares = Variable(vector(0.0)), Variable(vector(0.0))
        for c in vectors(norm.width):
            values += h[i][c]
        mean = total(values) / norm.width
        # Squares are taken about the row's mean: raw ones would cancel in float32 on unscaled data.
        for c in vectors(norm.width):
            deviation = c.below(norm.width, h[i][c] - mean)
            squares += deviation * deviation
        sums, row_sum = _sums(norm, part, j), mean.to(FLOAT64) * norm.width
        sums[0] += copies[r] * row_sum
        sums[1] += copies[r] * (total(squares) + row_sum * mean)


@kernel
def reduce_moments(norm: Norm, step: Step) -> None:
    count = step.all_rows * norm.width
    for j in loop(norm.m):
        values, squares = _collect(norm, step.parts, j)
        mean = values / count
        variance = at_least(squares / count - mean * mean, 0.0)
        unbiased = variance * count / at_least(count - 1, 1)
        norm.batch_mean[j], norm.batch_var[j] = mean, variance
        norm.running_mean[j] += NORM_MOMENTUM * (mean - norm.running_mean[j])
        norm.running_var[j] += NORM_MOMENTUM * (unbiased - norm.running_var[j])


@kernel
def normalise(norm: Norm, rows: Value, h: Matrix, y: Matrix, training: bool) -> None:
    means, variances = (
        (norm.batch_mean, norm.batch_var) if training else (norm.running_mean, norm.running_var)
    )
    for _, j, i in _windows(norm, rows):
        mean, scale, shift = means[j], norm.gain[j] * _inverse_sd(variances[j]), norm.shift[j]
        for c in vectors(norm.width):
            y[i][c] = (h[i][c] - mean) * scale + shift


@kernel
def add_gradient_sums(norm: Norm, part: Value, rows: Value, h: Matrix, dy: Matrix) -> None:
    for _, j, i in _windows(norm, rows):
        mean, gradients, products = norm.batch_mean[j], Variable(vector(0.0)), Variable(vector(0.0))
        for c in vectors(norm.width):
            gradients += dy[i][c]
            products += dy[i][c] * (h[i][c] - mean)
        sums = _sums(norm, part, j)
        sums[0] += total(gradients)
        sums[1] += total(products)


@kernel
def reduce_gradients(norm: Norm, step: Step, dgain: Pointer, dshift: Pointer) -> None:
    count = step.all_rows * norm.width
    for j in loop(norm.m):
        gradients, products = _collect(norm, step.parts, j)
        standardised = products * _inverse_sd(norm.batch_var[j])
        dshift[j], dgain[j] = gradients, standardised
        norm.mean_gradient[j], norm.mean_product[j] = gradients / count, standardised / count


@kernel
def backward(
    norm: Norm, rows: Value, copies: Pointer, h: Matrix, dy: Matrix, dz: Matrix, db: Pointer, is_tanh: bool
) -> None:
    """From the gradient of the norm's output to the gradient before the activation that feeds it."""
    for r, j, i in _windows(norm, rows):
        mean, inverse_sd = norm.batch_mean[j], _inverse_sd(norm.batch_var[j])
        scale = norm.gain[j] * inverse_sd
        # `dy` is the sum over a row's copies, and each copy has its own share in the statistics.
        offset, slope = copies[r] * norm.mean_gradient[j], copies[r] * norm.mean_product[j] * inverse_sd
        for c in vectors(norm.width):
            activation = h[i][c]
            dh = c.below(norm.width, (dy[i][c] - offset - (activation - mean) * slope) * scale)
            dz[i][c] = through_activation(dh, activation, db, c, is_tanh)
