"""The linear layers and their activations, forward and backward, on one block of windows."""

from dataclasses import dataclass

from icl.model.architecture import LEAKY_SLOPE
from icl.model.cpu.jit.functions import kernel
from icl.model.cpu.jit.language import (
    Lanes,
    Matrix,
    Pointer,
    Value,
    loop,
    scalar,
    target,
    vectors,
    when,
    where,
)
from icl.model.cpu.jit.maths import tanh
from icl.model.cpu.products import leaky_relu, multiply, pair_columns, pair_rows, transpose
from icl.model.cpu.structs import Layer, Network, Scratch


@dataclass(frozen=True)
class Gradients:
    """One part's gradients, which are laid out like the parameters."""

    network: Network
    flat: Pointer

    def of(self, parameter: Pointer) -> Pointer:
        return self.flat + parameter.distance_from(self.network.parameters)

    def of_weight(self, layer: Layer) -> Matrix:
        return Matrix(self.of(layer.weight.data), layer.weight.stride)


def _pairs(count: Value) -> Value:
    return (count + 1) // 2


@kernel
def pack_weight(layer: Layer, bfloat16: bool) -> None:
    """Copy the weight into the layouts that the matrix products read."""
    if bfloat16:
        pair_rows(layer.inputs, layer.outputs, layer.weight, layer.paired_rows)
        pair_columns(layer.inputs, layer.outputs, layer.weight, layer.paired_columns)
        transpose(layer.inputs, _pairs(layer.outputs), layer.paired_columns, layer.transposed)
    else:
        transpose(layer.inputs, layer.outputs, layer.weight, layer.transposed)


@kernel
def forward(layer: Layer, windows: Value, x: Matrix, h: Matrix, scratch: Scratch, bfloat16: bool) -> None:
    """h = LeakyReLU(x W + b)."""
    depth, weight = layer.inputs, layer.weight
    if bfloat16:
        pair_columns(windows, depth, x, scratch.paired_left)
        depth, x, weight = _pairs(depth), scratch.paired_left, layer.paired_rows
    bias = Matrix(layer.bias, scalar(0))
    multiply((windows, depth, layer.outputs), x, weight, h, plus=bias, leaky=True, paired=bfloat16)


@kernel
def add_weight_gradient(
    layer: Layer, windows: Value, x: Matrix, dz: Matrix, dw: Matrix, scratch: Scratch, bfloat16: bool
) -> None:
    """dW += x' dz, where dz is the gradient of x W + b."""
    if bfloat16:
        pair_rows(windows, layer.inputs, x, scratch.paired_left)
        pair_rows(windows, layer.outputs, dz, scratch.paired_right)
        windows, x, dz = _pairs(windows), scratch.paired_left, scratch.paired_right
    # AMX reads its left operand only along the rows.
    copied = bfloat16 and target().has("amx-bf16")
    if copied:
        transpose(windows, layer.inputs, x, scratch.paired_transposed)
        x = scratch.paired_transposed
    shape = layer.inputs, windows, layer.outputs
    multiply(shape, x, dz, dw, plus=dw, transposed=not copied, paired=bfloat16)


@kernel
def input_gradient(
    layer: Layer, windows: Value, dz: Matrix, dx: Matrix, scratch: Scratch, bfloat16: bool
) -> None:
    """dx = dz W'."""
    depth = layer.outputs
    if bfloat16:
        pair_columns(windows, depth, dz, scratch.paired_left)
        depth, dz = _pairs(depth), scratch.paired_left
    multiply((windows, depth, layer.inputs), dz, layer.transposed, dx, paired=bfloat16)


def through_activation(dh: Value, h: Value, db: Pointer, c: Lanes, is_tanh: bool = False) -> Value:
    """The gradient before the activation whose output was `h`. It is also added to the bias's, `db`."""
    dz = dh * (1.0 - h * h) if is_tanh else where(h > 0.0, dh, dh * LEAKY_SLOPE)
    db[c] += dz
    return dz


@kernel
def leaky_backward(layer: Layer, windows: Value, h: Matrix, dh: Matrix, db: Pointer) -> None:
    """`through_activation` in place, for a layer that neither a norm nor the loss follows."""
    for i in loop(windows):
        for c in vectors(layer.outputs):
            dh[i][c] = through_activation(dh[i][c], h[i][c], db, c)


@kernel
def gather_windows(network: Network, rows: Value, x: Matrix, windows: Matrix) -> None:
    for r in loop(rows):
        for j in loop(network.m):
            for c in vectors(network.g1.inputs):
                windows[r * network.m + j][c] = (x[r] + j)[c]


@kernel
def complement_forward(network: Network, x: Pointer, h: Matrix, running: Pointer) -> None:
    """F's first layer for one data row, in time linear in m.

    Input i of window j is feature i if i < j, and feature i + k otherwise. So the layer is a sum over a
    prefix of the features plus one over a suffix, and each window extends its neighbour's sums by one term.
    """
    layer, last, k = network.f1, network.m - 1, network.g1.inputs
    for c in vectors(layer.outputs):
        h[last][c] = layer.bias[c]
        running[c] = 0.0
    for i in loop(last):
        j = last - 1 - i
        feature = x[j + k]
        for c in vectors(layer.outputs):
            h[j][c] = h[j + 1][c] + feature * layer.weight[j][c]
    for j in loop(last):
        feature = x[j]
        for c in vectors(layer.outputs):
            running[c] += feature * layer.weight[j][c]
            h[j + 1][c] += running[c]
    for is_tanh, activation in enumerate([leaky_relu, tanh]):
        with when(network.tanh.equals(is_tanh)):
            for j in loop(network.m):
                for c in vectors(layer.outputs):
                    h[j][c] = activation(h[j][c])


@kernel
def complement_backward(network: Network, x: Pointer, dz: Matrix, dw: Matrix, running: Pointer) -> None:
    """Add one data row's share to the gradient of F's first weight, by the same two sums."""
    width, last, k = network.f1.outputs, network.m - 1, network.g1.inputs
    for is_suffix in (True, False):
        for c in vectors(width):
            running[c] = 0.0
        for iteration in loop(last):
            # Input i is feature i + k in the windows up to i, and feature i in those after it.
            i = iteration if is_suffix else last - 1 - iteration
            feature, window = (x[i + k], dz[i]) if is_suffix else (x[i], dz[i + 1])
            for c in vectors(width):
                running[c] += window[c]
                dw[i][c] += feature * running[c]
