"""The time of a step's matrix products with nothing in between: the limit for any engine."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import torch

from icl.core.devices import Precision
from icl.model.architecture import SIDES, Architecture
from icl.model.cpu import memory, products
from icl.model.cpu.jit.compiler import Library
from icl.model.cpu.jit.target import host_target

#: Enough to amortise a call, and few enough to stay in cache.
_CACHED_WINDOWS = 400


@dataclass(frozen=True)
class Product:
    """(rows, depth) by (depth, columns), or a stack of those."""

    rows: int
    depth: int
    columns: int
    bfloat16: bool = False
    stack: int = 0

    def by_pytorch(self) -> Callable[[], object]:
        lead, dtype = [self.stack] if self.stack else [], torch.bfloat16 if self.bfloat16 else torch.float32
        shapes = (self.rows, self.depth), (self.depth, self.columns), (self.rows, self.columns)
        a, b, out = (torch.ones(*lead, *shape, dtype=dtype) for shape in shapes)
        return partial(torch.matmul, a, b, out=out)

    def by_engine(self) -> Callable[[], object]:
        depth = math.ceil(self.depth / 2) if self.bfloat16 else self.depth
        shapes = (self.rows, depth), (depth, self.columns), (self.rows, self.columns)
        operands = [memory.matrix(*shape) for shape in shapes]
        for operand in operands:
            operand[...] = 1
        multiply = _library(self.bfloat16)[products.product]

        def run() -> None:
            words = [word for operand in operands for word in (operand.ctypes.data, operand.shape[1])]
            multiply(self.rows, depth, self.columns, *words)

        return run


@cache
def _library(bfloat16: bool) -> Library:
    return Library([products.product], host_target(), bfloat16=bfloat16)


def products_of(
    architecture: Architecture, n: int, precision: Precision, training: bool
) -> Iterator[Product]:
    m, u = architecture.m, architecture.u
    for side in SIDES:
        for i, layer in enumerate(architecture.layers(side)):
            bfloat16 = i > 0 and precision == "bfloat16"
            yield Product(n * m, layer.inputs, layer.outputs, bfloat16)
            if training:
                yield Product(layer.inputs, n * m, layer.outputs, bfloat16)
            if training and i > 0:
                yield Product(n * m, layer.outputs, layer.inputs, bfloat16)
    yield Product(m, u, m, stack=n)
    if training:
        yield from [Product(m, m, u, stack=n)] * 2


def seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def whole_batch(
    architecture: Architecture, n: int, precision: Precision, training: bool
) -> Callable[[], float]:
    """Time PyTorch's products at the batch's full size, into memory that is already allocated."""
    calls = [product.by_pytorch() for product in products_of(architecture, n, precision, training)]
    return lambda: sum(map(seconds, calls))


def in_cache(architecture: Architecture, n: int, precision: Precision, training: bool) -> Callable[[], float]:
    """Time each product on a few rows in cache, by the faster of PyTorch and the engine, and scale to n."""
    few = min(n, math.ceil(_CACHED_WINDOWS / architecture.m))
    rivals = [
        [product.by_pytorch()] if product.stack else [product.by_pytorch(), product.by_engine()]
        for product in products_of(architecture, few, precision, training)
    ]

    def warm(call: Callable[[], object]) -> float:
        call()
        return sum(seconds(call) for _ in range(3)) / 3

    return lambda: sum(min(map(warm, calls)) for calls in rivals) * n / few
