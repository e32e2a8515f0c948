"""A training step and the scoring of a batch: the kernels that Python calls, on one thread or on several.

A norm needs sums over the whole batch, forward and backward, so a step makes two passes over it for each
of F's hidden layers, and one more. Within a pass, a block of rows goes through all its layers while it is in
cache. The batch is split into *parts*, which the threads divide among them. The split depends only on the
batch's shape and each part has its own sums, so the number of threads never changes a result.

`depth` is the number of hidden layers, for which the kernels are compiled. Layers count from 1.
With `other_rows` (Equation 3) a row's loss needs the G of later rows, which takes two more passes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from icl.model.cpu import adam, contrast, layers, norms
from icl.model.cpu.jit.functions import Real
from icl.model.cpu.jit.language import (
    FLOAT64,
    Matrix,
    Number,
    Pointer,
    Value,
    at_most,
    loop,
    when,
)
from icl.model.cpu.jit.processor import denormals_flushed, shared_loop
from icl.model.cpu.structs import Batch, Layer, Network, Norm, SavedActivations, Scratch, Step

#: Two for each shared loop of `train`, at the greatest depth.
COUNTERS = 2 * 17


@dataclass(frozen=True)
class _Block:
    """Consecutive rows in a forward pass. Their activations start at row `saved_from` of `saved`."""

    network: Network
    batch: Batch
    scratch: Scratch
    bfloat16: bool
    depth: int
    first: Value
    rows: Value
    saved: SavedActivations
    saved_from: Number

    @property
    def windows(self) -> Value:
        return self.rows * self.network.m

    def __getitem__(self, name: str) -> Matrix:
        return getattr(self.saved, name) + self.saved_from

    def linear(self, layer: Layer, x: Matrix, h: Matrix) -> None:
        layers.forward(layer, self.windows, x, h, self.scratch, self.bfloat16)

    def first_layers(self) -> None:
        """Always in float32: their inputs are not scaled."""
        network, scratch, x = self.network, self.scratch, self.batch.x + self.first
        for r in loop(self.rows):
            layers.complement_forward(network, x[r], self["f1"] + r * network.m, scratch.running)
        layers.gather_windows(network, self.rows, x, scratch.windows)
        layers.forward(network.g1, self.windows, scratch.windows, self["g1"], scratch, bfloat16=False)

    def f_output(self, i: int, training: bool) -> Matrix:
        """Normalise the activations of F's hidden layer i."""
        output: Matrix = getattr(self.scratch, f"f{i}")
        norms.normalise(_f_norm(self.network, i), self.rows, self[f"f{i}"], output, training)
        return output

    def g_output(self, i: int) -> Matrix:
        return self.scratch.g.values if i > self.depth else getattr(self.scratch, f"g{i}")

    def hidden_layer(self, i: int, training: bool) -> None:
        self.linear(_layer(self.network, "f", i), self.f_output(i - 1, training), self[f"f{i}"])

    def finish_f(self, training: bool) -> None:
        last = _layer(self.network, "f", self.depth + 1)
        self.linear(last, self.f_output(self.depth, training), self.scratch.f.values)

    def finish_g(self, training: bool) -> None:
        norms.normalise(self.network.g1_norm, self.rows, self["g1"], self.scratch.g1, training)
        for i in range(2, self.depth + 2):
            self.linear(_layer(self.network, "g", i), self.g_output(i - 1), self.g_output(i))


@dataclass(frozen=True)
class _TrainingBlock(_Block):
    step: Step
    part: Value

    @property
    def copies(self) -> Pointer:
        return self.step.copies + self.first

    @property
    def gradients(self) -> layers.Gradients:
        return layers.Gradients(self.network, self.step.part_gradients[self.part])

    def f_gradient(self, i: int) -> Matrix:
        """The gradient of the output of F's norm i. It reuses the buffer of the next hidden layer."""
        if i == self.depth:
            return self["f_gradient"]
        return Matrix(self[f"f{i + 1}"].data, self[f"f{i}"].stride)

    def add_moments(self, norm: Norm, h: Matrix) -> None:
        norms.add_moments(norm, self.part, self.rows, self.copies, h)

    def linear_backward(self, layer: Layer, x: Matrix, dz: Matrix, dx: Matrix) -> None:
        dw = self.gradients.of_weight(layer)
        layers.add_weight_gradient(layer, self.windows, x, dz, dw, self.scratch, self.bfloat16)
        layers.input_gradient(layer, self.windows, dz, dx, self.scratch, self.bfloat16)

    def norm_backward(
        self, layer: Layer, norm: Norm, h: Matrix, dy: Matrix, dz: Matrix, is_tanh: bool = False
    ) -> None:
        norms.backward(norm, self.rows, self.copies, h, dy, dz, self.gradients.of(layer.bias), is_tanh)

    def last_bias_gradient(self, side: str) -> Pointer:
        return self.gradients.of(_layer(self.network, side, self.depth + 1).bias)

    def loss_and_back(self) -> None:
        network, scratch = self.network, self.scratch
        f_db, g_db = (self.last_bias_gradient(side) for side in "fg")
        self.finish_f(training=True)
        self.finish_g(training=True)
        for r in loop(self.rows):
            contrast.forward(network, scratch, r, self.batch.losses[self.first + r])
            weight = self.copies[r].to(FLOAT64) / (self.step.all_rows * network.m)
            contrast.backward(network, scratch, r, Real(weight.code), f_db, g_db)
        self.finish_g_backward()
        self.finish_f_backward()

    def share_g(self) -> None:
        self.finish_g(training=True)
        for r in loop(self.rows):
            contrast.keep(self.network, self.scratch.g, r, self["g_embedding"])

    def loss_against_other_rows(self) -> None:
        network, f, db = self.network, self.scratch.f, self.last_bias_gradient("f")
        self.finish_f(training=True)
        for r in loop(self.rows):
            contrast.keep(network, f, r, self["f_embedding"])
            contrast.against_next_rows(network, self.batch, self.saved, self.first, r, f, db)
        self.finish_f_backward()

    def back_from_other_rows(self) -> None:
        """G is small, so its layers are computed again rather than saved."""
        g, db = self.scratch.g, self.last_bias_gradient("g")
        self.finish_g(training=True)
        for r in loop(self.rows):
            contrast.from_previous_rows(self.network, self.batch, self.saved, self.first, r, g, db)
        self.finish_g_backward()

    def f_norm_backward(self, i: int, is_tanh: bool = False) -> Matrix:
        """The gradient of F's hidden layer i, before its activation."""
        layer, norm, dz = (
            _layer(self.network, "f", i),
            _f_norm(self.network, i),
            getattr(self.scratch, f"f{i}"),
        )
        self.norm_backward(layer, norm, self[f"f{i}"], self.f_gradient(i), dz, is_tanh)
        return dz

    def f_linear_backward(self, i: int, x: Matrix, dz: Matrix) -> None:
        """Backpropagate through F's layer i, and add to the sums of the norm before it."""
        dx = self.f_gradient(i - 1)
        self.linear_backward(_layer(self.network, "f", i), x, dz, dx)
        norms.add_gradient_sums(_f_norm(self.network, i - 1), self.part, self.rows, self[f"f{i - 1}"], dx)

    def finish_g_backward(self) -> None:
        network, scratch, dz = self.network, self.scratch, self.scratch.g.values
        for i in range(self.depth, 1, -1):
            layer, h, dh = _layer(network, "g", i), self.g_output(i), getattr(scratch, f"g{i}_gradient")
            self.linear_backward(_layer(network, "g", i + 1), h, dz, dh)
            layers.leaky_backward(layer, self.windows, h, dh, self.gradients.of(layer.bias))
            dz = dh
        self.linear_backward(network.g2, scratch.g1, dz, self["g1_gradient"])
        norms.add_gradient_sums(network.g1_norm, self.part, self.rows, self["g1"], self["g1_gradient"])

    def finish_f_backward(self) -> None:
        self.f_linear_backward(self.depth + 1, getattr(self.scratch, f"f{self.depth}"), self.scratch.f.values)

    def hidden_layer_backward(self, i: int) -> None:
        dz = self.f_norm_backward(i)
        self.f_linear_backward(i, self.f_output(i - 1, training=True), dz)

    def first_layers_backward(self) -> None:
        network, scratch, x = self.network, self.scratch, self.batch.x + self.first
        for is_tanh in (False, True):
            with when(network.tanh.equals(is_tanh)):
                self.f_norm_backward(1, is_tanh)
        dw = self.gradients.of_weight(network.f1)
        for r in loop(self.rows):
            layers.complement_backward(network, x[r], scratch.f1 + r * network.m, dw, scratch.running)
        self.norm_backward(network.g1, network.g1_norm, self["g1"], self["g1_gradient"], scratch.g1)
        layers.gather_windows(network, self.rows, x, scratch.windows)
        dw = self.gradients.of_weight(network.g1)
        layers.add_weight_gradient(network.g1, self.windows, scratch.windows, scratch.g1, dw, scratch, False)


def score(network: Network, batch: Batch, scratch: Scratch, bfloat16: bool, depth: int = 2) -> None:
    """Fill `batch.losses`, using the running statistics."""
    with denormals_flushed():
        size = scratch.block_rows
        for i in shared_loop((batch.rows + size - 1) // size, batch.counters):
            rows = at_most(batch.rows - i * size, size)
            block = _Block(network, batch, scratch, bfloat16, depth, i * size, rows, scratch.saved, 0)
            block.first_layers()
            for layer in range(2, depth + 1):
                block.hidden_layer(layer, training=False)
            block.finish_f(training=False)
            block.finish_g(training=False)
            for r in loop(rows):
                contrast.forward(network, scratch, r, batch.losses[block.first + r])


def train(
    network: Network,
    batch: Batch,
    step: Step,
    scratch: Scratch,
    bfloat16: bool,
    depth: int = 2,
    other_rows: bool = False,
) -> None:
    """Fill `batch.losses`; then take Adam's step if `step.updates`, or else fill `step.gradient`."""
    counters = count(step=2)

    def shared(iterations: Number) -> Iterator[Value]:
        return shared_loop(iterations, batch.counters + next(counters))

    def blocks() -> Iterator[_TrainingBlock]:
        for part in shared(step.parts):
            start, stop = batch.rows * part // step.parts, batch.rows * (part + 1) // step.parts
            for first in loop(stop, start, scratch.block_rows):
                rows, saved_from = at_most(stop - first, scratch.block_rows), first * network.m
                yield _TrainingBlock(
                    network, batch, scratch, bfloat16, depth, first, rows, step.saved, saved_from, step, part
                )

    def reduce_gradients(norm: Norm) -> None:
        gradients = layers.Gradients(network, step.part_gradients[0])
        norms.reduce_gradients(norm, step, gradients.of(norm.gain), gradients.of(norm.shift))

    with denormals_flushed():
        for block in blocks():
            block.first_layers()
            block.add_moments(network.f1_norm, block["f1"])
            block.add_moments(network.g1_norm, block["g1"])
        for _ in shared(1):
            norms.reduce_moments(network.f1_norm, step)
            norms.reduce_moments(network.g1_norm, step)
        for layer in range(2, depth + 1):
            for block in blocks():
                block.hidden_layer(layer, training=True)
                block.add_moments(_f_norm(network, layer), block[f"f{layer}"])
            for _ in shared(1):
                norms.reduce_moments(_f_norm(network, layer), step)
        if other_rows:
            for block in blocks():
                block.share_g()
            for block in blocks():
                block.loss_against_other_rows()
            for block in blocks():
                block.back_from_other_rows()
        else:
            for block in blocks():
                block.loss_and_back()
        for _ in shared(1):
            reduce_gradients(_f_norm(network, depth))
            reduce_gradients(network.g1_norm)
        for layer in range(depth, 1, -1):
            for block in blocks():
                block.hidden_layer_backward(layer)
            for _ in shared(1):
                reduce_gradients(_f_norm(network, layer - 1))
        for block in blocks():
            block.first_layers_backward()
        for chunk in shared(adam.chunks(network)):
            adam.update(network, step, chunk)
        for i in shared(2 * depth):
            for number, later in enumerate(_later_layers(network, depth)):
                with when(i.equals(number)):
                    layers.pack_weight(later, bfloat16)
    assert next(counters) <= COUNTERS


def pack_weights(network: Network, bfloat16: bool, depth: int = 2) -> None:
    """Pack a new network's weights for the matrix products."""
    for layer in _later_layers(network, depth):
        layers.pack_weight(layer, bfloat16)


def _layer(network: Network, side: str, i: int) -> Layer:
    return getattr(network, f"{side}{i}")


def _f_norm(network: Network, i: int) -> Norm:
    return getattr(network, f"f{i}_norm")


def _later_layers(network: Network, depth: int) -> list[Layer]:
    return [_layer(network, side, i) for side in "fg" for i in range(2, depth + 2)]


ENTRIES = (pack_weights, score, train)
