"""ICL's engines against the plain version: a step on a CPU, and whole fits on any device."""

import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import icl
from icl.core.devices import Precision, has_bfloat16, resolve_device
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import make_split
from icl.model.architecture import Architecture, initial_weights
from icl.model.cpu.engine import CpuEngine
from icl.model.gpu.stacks import ALLOWED_ENGINES, allowed_engines
from icl.model.plain import PlainEngine
from scripts.timings import CPU, WALL, Row, Rows, timed

#: Training rows, features and k of wine, thyroid, a middling table and arrhythmia.
SHAPES = [(60, 13, 2), (1840, 6, 2), (750, 32, 2), (194, 274, 124)]
ROUNDS = 9
#: The plain version scores fastest in blocks of this size, which `icl.ICL` gives it.
PLAIN_WINDOWS = 1024
#: A card of 12 GB, less what the driver takes.
CARD_BYTES = 11e9


def _microseconds(n: int, architecture: Architecture, precision: Precision, training: bool) -> np.ndarray:
    """For a window: of the plain version and of the engine. Taking turns evens out other load."""
    rng = np.random.default_rng(0)
    weights = initial_weights(architecture, rng)
    x = torch.tensor(rng.normal(size=(n, architecture.d))).float()
    plain, engine = PlainEngine(architecture, weights), CpuEngine(architecture, weights, precision)
    rivals: list[Callable[[], object]] = [partial(plain.step, x), partial(engine.step, x)]
    if not training:
        blocks = x.split(max(1, PLAIN_WINDOWS // architecture.m))
        rivals = [lambda: [plain.window_losses(block) for block in blocks], partial(engine.window_losses, x)]
    rounds = [[timed(call)[CPU] for call in rivals] for _ in range(1 + ROUNDS)]
    return np.median(rounds[1:], axis=0) * 1e6 / (n * architecture.m)


def step(options: Namespace, training: bool = True) -> Rows:
    """A training step: median CPU microseconds per window, on one thread. The plain version is float32."""
    torch.set_num_threads(1)
    precisions: list[Precision] = ["float32", "bfloat16"]
    for precision in precisions[: 1 + has_bfloat16(torch.device("cpu"))]:
        times = {
            f"{n}, {d}, {k}": _microseconds(n, Architecture(d, k), precision, training)
            for n, d, k in SHAPES[: 1 if options.quick else None]
        }
        times["geometric mean"] = np.exp(np.log(list(times.values())).mean(axis=0))
        for shape, (plain, engine) in times.items():
            row = {"n, d, k": shape, "precision": precision, "plain": plain, "engine": engine}
            yield row | {"speed-up": plain / engine}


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
