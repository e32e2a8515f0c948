"""ICL's engines against the plain version: a step on a CPU, and whole fits on any device."""

import math
import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch

import icl
from icl.core.devices import Precision, has_bfloat16, resolve_device
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import make_split
from icl.model.architecture import SIDES, Architecture, initial_weights
from icl.model.cpu import memory, products
from icl.model.cpu.engine import CpuEngine
from icl.model.cpu.jit.compiler import Library
from icl.model.cpu.jit.target import host_target
from icl.model.gpu.stacks import ALLOWED_ENGINES, allowed_engines
from icl.model.plain import PlainEngine
from scripts.timings import CPU, WALL, Row, Rows, timed

#: Training rows, features and k of wine, thyroid, a middling table and arrhythmia.
SHAPES = [(60, 13, 2), (1840, 6, 2), (750, 32, 2), (194, 274, 124)]
ROUNDS = 9
#: Enough to amortise a call, and few enough to stay in cache.
CACHED_WINDOWS = 400
#: The plain version scores fastest in blocks of this size, which `icl.ICL` gives it.
PLAIN_WINDOWS = 1024
#: A card of 12 GB, less what the driver takes.
CARD_BYTES = 11e9
Call = Callable[[], object]


class Product(NamedTuple):
    """(rows, depth) by (depth, columns), or a stack of those."""

    rows: int
    depth: int
    columns: int
    bfloat16: bool = False
    stack: int = 0

    def calls(self) -> Iterator[Call]:
        """PyTorch's way to compute it and, unless it is a stack, the engine's."""
        rows, depth, columns, bfloat16, stack = self
        lead, dtype = [stack] * bool(stack), torch.bfloat16 if bfloat16 else torch.float32
        shapes = (rows, depth), (depth, columns), (rows, columns)
        a, b, out = (torch.ones(*lead, *shape, dtype=dtype) for shape in shapes)
        yield partial(torch.matmul, a, b, out=out)
        if not stack:
            words = math.ceil(depth / 2) if bfloat16 else depth
            matrices = [memory.matrix(*shape) for shape in ((rows, words), (words, columns), (rows, columns))]
            for matrix in matrices:
                matrix[...] = 1
            multiply = _library(bfloat16)[products.product]
            yield lambda: multiply(rows, words, columns, *(w for m in matrices for w in _address(m)))


def _address(matrix: np.ndarray) -> tuple[int, int]:
    return matrix.ctypes.data, matrix.shape[1]


@cache
def _library(bfloat16: bool) -> Library:
    return Library([products.product], host_target(), bfloat16=bfloat16)


def products_of(architecture: Architecture, n: int, precision: str, training: bool) -> Iterator[Product]:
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
    yield from [Product(m, m, u, stack=n)] * 2 * training


def _microseconds(n: int, architecture: Architecture, precision: Precision, training: bool) -> np.ndarray:
    """For a window: of the plain version, the engine and the products. Taking turns evens out other load."""
    rng = np.random.default_rng(0)
    weights, x = (
        initial_weights(architecture, rng),
        torch.tensor(rng.normal(size=(n, architecture.d))).float(),
    )
    plain, engine = PlainEngine(architecture, weights), CpuEngine(architecture, weights, precision)
    rivals: list[Call] = [partial(plain.step, x), partial(engine.step, x)]
    if not training:
        blocks = x.split(max(1, PLAIN_WINDOWS // architecture.m))
        rivals = [lambda: [plain.window_losses(block) for block in blocks], partial(engine.window_losses, x)]
    few = min(n, math.ceil(CACHED_WINDOWS / architecture.m))
    ways = [list(product.calls()) for product in products_of(architecture, few, precision, training)]

    def in_cache(call: Call) -> float:
        return sum([timed(call)[CPU] for _ in range(4)][1:]) / 3

    rounds = [
        [*(timed(call)[CPU] for call in rivals), sum(min(map(in_cache, calls)) for calls in ways) * n / few]
        for _ in range(1 + ROUNDS)
    ]
    return np.median(rounds[1:], axis=0) * 1e6 / (n * architecture.m)


def step(options: Namespace, training: bool = True) -> Rows:
    """A training step: median CPU microseconds per window, on one thread. The plain version is float32.

    The limit is the matrix products alone, on a few rows in cache, by PyTorch or the engine if faster.
    """
    torch.set_num_threads(1)
    precisions: list[Precision] = ["float32", "bfloat16"]
    for precision in precisions[: 1 + has_bfloat16(torch.device("cpu"))]:
        times = {
            f"{n}, {d}, {k}": _microseconds(n, Architecture(d, k), precision, training)
            for n, d, k in SHAPES[: 1 if options.quick else None]
        }
        times["geometric mean"] = np.exp(np.log(list(times.values())).mean(axis=0))
        for shape, (plain, engine, limit) in times.items():
            row = {"n, d, k": shape, "precision": precision, "plain": plain, "engine": engine, "limit": limit}
            yield row | {"speed-up": plain / engine, "engine / limit": engine / limit}


def scoring(options: Namespace) -> Rows:
    """Scoring, measured like the training step."""
    return step(options, training=False)


def _fit(dataset: str, options: Namespace, engine: str = "auto", precision: str = "auto") -> Row:
    data, device = icl.datasets.load(dataset), resolve_device(options.device)
    split, scores = make_split(data.X, data.y, 0), []
    detector = icl.ICL(device=options.device, engine=engine, precision=precision, max_epochs=1)
    # Compiling the kernels and checking the engine come before the clock starts.
    detector.fit(split.X_train[:32]).decision_function(split.X_test[:1])
    detector.set_params(max_epochs=1 if options.quick else icl.ICL().max_epochs)
    if on_gpu := device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        torch.cuda.set_per_process_memory_fraction(min(1.0, CARD_BYTES / card.total_memory))
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    cost = timed(lambda: scores.append(detector.fit(split.X_train).decision_function(split.X_test)))
    facts = detector.diagnostics()
    row = {"dataset": dataset, "engine used": f"{facts['engine']} {facts['precision']}", WALL: cost[WALL]}
    row |= {"epochs": sum(facts["epochs"]), "F1": evaluate(split.y_test, scores[0])["f1"]}
    return row | ({"peak GB": torch.cuda.max_memory_reserved() / 1e9, "card": card.name} if on_gpu else {})


def fits(options: Namespace) -> Rows:
    """Each engine fits and scores the first split. The plain version replaces one that fails its check."""
    stacks = allowed_engines(resolve_device(options.device))
    for dataset in ["wine"] if options.quick else ["wine", "thyroid", "letter"]:
        plain = _fit(dataset, options, "plain")
        yield plain | {"speed-up": 1.0}
        for stack in stacks:
            os.environ[ALLOWED_ENGINES] = stack.name
            row = _fit(dataset, options, "stacked", stack.precision)
            yield row | {"speed-up": plain[WALL] / row[WALL]}


def split(options: Namespace) -> Rows:
    """The default engine fits and scores the first split of each of the paper's datasets, within 12 GB."""
    availability, total = icl.datasets.fetch(["wine"] if options.quick else icl.datasets.suite("paper")), 0.0
    for dataset in availability.ready:
        row = _fit(str(dataset), options)
        total += row[WALL]
        yield row | {"seconds so far": total}
    yield from ({"dataset": f"{missing.name} is missing"} for missing in availability.missing)
