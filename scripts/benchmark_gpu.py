"""Time ICL on a GPU: every engine against the plain version, and one split of the paper's sets, in 12 GB."""

import argparse
import csv
import os
import sys
import time
from pathlib import Path

import torch

import icl
from icl import datasets
from icl.core.devices import resolve_device
from icl.core.errors import IclError
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from icl.model.gpu.stacks import ALLOWED_ENGINES, STACK_ENGINES, allowed_engines
from scripts.gpu.offline import OPTIONAL_DATASETS
from scripts.gpu.summary import timings_table

STACKS = {engine.name: engine for engine in STACK_ENGINES}
COMPARED_DATASETS = ["wine", "thyroid", "letter"]
CARD_BYTES = 12e9
# What the driver takes before PyTorch allocates anything.
CONTEXT_BYTES = 1e9


def timed(name: str, engine: str, arguments: argparse.Namespace) -> dict[str, str]:
    """Fit and score the first split. Compiling the kernels and checking the engine come before the clock."""
    data, on_gpu = datasets.load(name), arguments.device != "cpu"
    split = make_split(data.X, data.y, 0, Protocol())
    detector = icl.ICL(device=arguments.device, engine="plain" if engine == "plain" else "auto")
    if engine in STACKS:
        os.environ[ALLOWED_ENGINES] = engine
        detector.set_params(engine="stacked", precision=STACKS[engine].precision)
    detector.set_params(max_epochs=1).fit(split.X_train[:32]).decision_function(split.X_test[:1])
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    detector.set_params(max_epochs=arguments.max_epochs).fit(split.X_train)
    scores = detector.decision_function(split.X_test)
    seconds, facts = time.perf_counter() - start, detector.diagnostics()
    timing = {
        "dataset": name,
        "asked": engine,
        "used": f"{facts['engine']} {facts['precision']}",
        "seconds": f"{seconds:.3f}",
        "epochs": str(sum(facts["epochs"])),
        "f1": f"{evaluate(split.y_test, scores)['f1']:.1f}",
        "peak_gb": f"{torch.cuda.max_memory_reserved() / 1e9:.2f}" if on_gpu else "",
    }
    print(f"{name}: {timing['seconds']} s with {timing['used']}", flush=True)
    if arguments.out:
        with arguments.out.open("a", newline="") as file:
            writer = csv.DictWriter(file, timing)
            if file.tell() == 0:
                writer.writeheader()
            writer.writerow(timing)
    if on_gpu:
        torch.cuda.empty_cache()
    return timing


def at_hand(names: list[str], optional: list[str]) -> list[str]:
    availability = datasets.fetch(names)
    if any(missing.name not in optional for missing in availability.missing):
        raise IclError(f"{datasets.describe_missing(availability.missing)}\n--skip-missing times the others.")
    for missing in availability.missing:
        print(f"Left out {missing.name}, which is missing.")
    return [str(name) for name in availability.ready]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["engines", "split"], help="run one of the two parts")
    parser.add_argument("--datasets", nargs="+", metavar="NAME", help="in place of each part's own")
    parser.add_argument(
        "--engines", nargs="+", choices=[*STACKS, "cpu", "plain"], help="default: all that run"
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--max-epochs", type=int, default=icl.ICL().max_epochs, help="for a quick trial")
    parser.add_argument("--skip-missing", action="store_true", help="leave out datasets that cannot be had")
    parser.add_argument("--out", type=Path, help="a CSV file to append the timings to")
    arguments = parser.parse_args(argv)
    device = resolve_device(arguments.device)
    parts = {"split": datasets.suite("paper"), "engines": COMPARED_DATASETS}
    for part, default in list(parts.items()):
        names = (arguments.datasets or list(default)) if arguments.only in (None, part) else []
        optional = names if arguments.skip_missing else [] if arguments.datasets else list(OPTIONAL_DATASETS)
        parts[part] = at_hand(names, optional)
    engines = arguments.engines or [*(engine.name for engine in allowed_engines(device)), "plain"]

    if device.type == "cuda":
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        card = torch.cuda.get_device_properties().total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, (CARD_BYTES - CONTEXT_BYTES) / card))
    # The default engine goes first, while nothing has overridden the choice.
    split = [timed(name, "default", arguments) for name in parts["split"]]
    compared = [timed(name, engine, arguments) for engine in engines for name in parts["engines"]]
    print(f"\n{timings_table([*split, *compared])}")
    if split:
        seconds = sum(float(timing["seconds"]) for timing in split)
        print(f"\nOne split of {len(split)} datasets with the default engine: {seconds:.1f} s.")


if __name__ == "__main__":
    try:
        main()
    except IclError as error:
        sys.exit(f"error: {error}")
