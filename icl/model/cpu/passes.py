"""A training step and the scoring of a batch: the kernels that Python calls, on one thread or on several.

A norm needs sums over the whole batch, forward and backward, so a step makes five passes over it. Within a
pass, a block of rows goes through all its layers while it is in cache. Threads share out the batch's *parts*.
Those depend on its shape alone and each has its own sums, so the number of threads never changes a result.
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
from icl.model.cpu.records import Batch, Kept, Layer, Network, Norm, Scratch, Step

#: Two for each shared loop of `train`.
COUNTERS = 2 * 12


@dataclass(frozen=True)
class _Block:
    """Some consecutive rows on their way forward. Their activations start at row `kept_from` of `kept`."""

    network: Network
    batch: Batch
    scratch: Scratch
    bfloat16: bool
    first: Value
    rows: Value
    kept: Kept
    kept_from: Number

    @property
    def windows(self) -> Value:
        return self.rows * self.network.m

    def __getitem__(self, name: str) -> Matrix:
        return getattr(self.kept, name) + self.kept_from

    def linear(self, layer: Layer, x: Matrix, h: Matrix) -> None:
        layers.forward(layer, self.windows, x, h, self.scratch, self.bfloat16)

    def first_layers(self) -> None:
        """Always in float32: their inputs are not scaled."""
        network, scratch, x = self.network, self.scratch, self.batch.x + self.first
        for r in loop(self.rows):
            layers.complement_forward(network, x[r], self["f1"] + r * network.m, scratch.running)
        layers.gather_windows(network, self.rows, x, scratch.windows)
        layers.forward(network.g1, self.windows, scratch.windows, self["g1"], scratch, bfloat16=False)

    def second_layer(self, training: bool) -> None:
        norms.normalise(self.network.f1_norm, self.rows, self["f1"], self.scratch.narrow, training)
        self.linear(self.network.f2, self.scratch.narrow, self["f2"])

    def last_layers(self, training: bool) -> None:
        network, scratch = self.network, self.scratch
        norms.normalise(network.f2_norm, self.rows, self["f2"], scratch.wide, training)
        self.linear(network.f3, scratch.wide, scratch.f.values)
        norms.normalise(network.g1_norm, self.rows, self["g1"], scratch.g1, training)
        self.linear(network.g2, scratch.g1, scratch.g2)
        self.linear(network.g3, scratch.g2, scratch.g.values)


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

    @property
    def f1_gradient(self) -> Matrix:
        """It takes the place of F's second layer, which has served its purpose by then."""
        return Matrix(self["f2"].data, self["f1"].stride)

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

    def loss_and_back(self) -> None:
        network, scratch = self.network, self.scratch
        f_db, g_db = (self.gradients.of(layer.bias) for layer in (network.f3, network.g3))
        for r in loop(self.rows):
            contrast.forward(network, scratch, r, self.batch.losses[self.first + r])
            weight = self.copies[r].to(FLOAT64) / (self.step.all_rows * network.m)
            contrast.backward(network, scratch, r, Real(weight.code), f_db, g_db)

    def last_layers_backward(self) -> None:
        network, scratch = self.network, self.scratch
        self.linear_backward(network.g3, scratch.g2, scratch.g.values, scratch.g2_gradient)
        db = self.gradients.of(network.g2.bias)
        layers.leaky_backward(network.g2, self.windows, scratch.g2, scratch.g2_gradient, db)
        self.linear_backward(network.g2, scratch.g1, scratch.g2_gradient, self["g1_gradient"])
        norms.add_gradient_sums(network.g1_norm, self.part, self.rows, self["g1"], self["g1_gradient"])
        self.linear_backward(network.f3, scratch.wide, scratch.f.values, self["f2_gradient"])
        norms.add_gradient_sums(network.f2_norm, self.part, self.rows, self["f2"], self["f2_gradient"])

    def second_layer_backward(self) -> None:
        network, scratch = self.network, self.scratch
        self.norm_backward(network.f2, network.f2_norm, self["f2"], self["f2_gradient"], scratch.wide)
        norms.normalise(network.f1_norm, self.rows, self["f1"], scratch.narrow, training=True)
        self.linear_backward(network.f2, scratch.narrow, scratch.wide, self.f1_gradient)
        norms.add_gradient_sums(network.f1_norm, self.part, self.rows, self["f1"], self.f1_gradient)

    def first_layers_backward(self) -> None:
        network, scratch, x = self.network, self.scratch, self.batch.x + self.first
        for is_tanh in (False, True):
            with when(network.tanh.equals(is_tanh)):
                self.norm_backward(
                    network.f1, network.f1_norm, self["f1"], self.f1_gradient, scratch.narrow, is_tanh
                )
        dw = self.gradients.of_weight(network.f1)
        for r in loop(self.rows):
            layers.complement_backward(network, x[r], scratch.narrow + r * network.m, dw, scratch.running)
        self.norm_backward(network.g1, network.g1_norm, self["g1"], self["g1_gradient"], scratch.g1)
        layers.gather_windows(network, self.rows, x, scratch.windows)
        dw = self.gradients.of_weight(network.g1)
        layers.add_weight_gradient(network.g1, self.windows, scratch.windows, scratch.g1, dw, scratch, False)


def score(network: Network, batch: Batch, scratch: Scratch, bfloat16: bool) -> None:
    """Fill `batch.losses`, using the running statistics."""
    with denormals_flushed():
        size = scratch.block_rows
        for i in shared_loop((batch.rows + size - 1) // size, batch.counters):
            rows = at_most(batch.rows - i * size, size)
            block = _Block(network, batch, scratch, bfloat16, i * size, rows, scratch.kept, 0)
            block.first_layers()
            block.second_layer(training=False)
            block.last_layers(training=False)
            for r in loop(rows):
                contrast.forward(network, scratch, r, batch.losses[block.first + r])


def train(network: Network, batch: Batch, step: Step, scratch: Scratch, bfloat16: bool) -> None:
    """Fill `batch.losses`; then take Adam's step if `step.updates`, or else fill `step.gradient`."""
    counters = count(step=2)

    def shared(turns: Number) -> Iterator[Value]:
        return shared_loop(turns, batch.counters + next(counters))

    def blocks() -> Iterator[_TrainingBlock]:
        for part in shared(step.parts):
            start, stop = batch.rows * part // step.parts, batch.rows * (part + 1) // step.parts
            for first in loop(stop, start, scratch.block_rows):
                rows, kept_from = at_most(stop - first, scratch.block_rows), first * network.m
                yield _TrainingBlock(
                    network, batch, scratch, bfloat16, first, rows, step.kept, kept_from, step, part
                )

    def settle_gradients(norm: Norm) -> None:
        gradients = layers.Gradients(network, step.part_gradients[0])
        norms.settle_gradients(norm, step, gradients.of(norm.gain), gradients.of(norm.shift))

    with denormals_flushed():
        for block in blocks():
            block.first_layers()
            block.add_moments(network.f1_norm, block["f1"])
            block.add_moments(network.g1_norm, block["g1"])
        for _ in shared(1):
            norms.settle_moments(network.f1_norm, step)
            norms.settle_moments(network.g1_norm, step)
        for block in blocks():
            block.second_layer(training=True)
            block.add_moments(network.f2_norm, block["f2"])
        for _ in shared(1):
            norms.settle_moments(network.f2_norm, step)
        for block in blocks():
            block.last_layers(training=True)
            block.loss_and_back()
            block.last_layers_backward()
        for _ in shared(1):
            settle_gradients(network.f2_norm)
            settle_gradients(network.g1_norm)
        for block in blocks():
            block.second_layer_backward()
        for _ in shared(1):
            settle_gradients(network.f1_norm)
        for block in blocks():
            block.first_layers_backward()
        for chunk in shared(adam.chunks(network)):
            adam.update(network, step, chunk)
        for i in shared(len(_hidden_layers(network))):
            for number, layer in enumerate(_hidden_layers(network)):
                with when(i.equals(number)):
                    layers.arrange_weight(layer, bfloat16)
    assert next(counters) <= COUNTERS


def arrange_weights(network: Network, bfloat16: bool) -> None:
    """Prepare a new network for its first product."""
    for layer in _hidden_layers(network):
        layers.arrange_weight(layer, bfloat16)


def _hidden_layers(network: Network) -> list[Layer]:
    return [network.f2, network.f3, network.g2, network.g3]


ENTRIES = (arrange_weights, score, train)
