"""Time ICL on a GPU: against the plain version, and on one split of the paper's sets within 12 GB."""

import argparse
import sys
import time

import torch

import icl
from icl import datasets
from icl.core.devices import resolve_device
from icl.core.errors import IclError
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, Split, make_split

SIDE_BY_SIDE = ("wine", "thyroid", "letter")
CARD_BYTES = 12e9
# What the driver takes before PyTorch allocates anything.
CONTEXT_BYTES = 1e9


def first_split(name: str) -> Split:
    data = datasets.load(name)
    return make_split(data.X, data.y, 0, Protocol())


def timed(split: Split, engine: str) -> tuple[float, float, icl.ICL]:
    """Seconds to fit and score, F1, and the detector. Compiling and loading kernels come before the clock."""
    icl.ICL(device="cuda", engine=engine, max_epochs=1).fit(split.X_train[:300]).decision_function(
        split.X_test[:1]
    )
    start = time.perf_counter()
    detector = icl.ICL(device="cuda", engine=engine).fit(split.X_train)
    scores = detector.decision_function(split.X_test)
    return time.perf_counter() - start, evaluate(split.y_test, scores)["f1"], detector


def against_plain(names: list[str]) -> None:
    print("\n| Dataset | Plain, s | Default, s | Speed-up | Epochs, plain / default |\n|---|--:|--:|--:|--:|")
    for name in names:
        split = first_split(name)
        (slow, _, plain), (fast, _, default) = timed(split, "plain"), timed(split, "auto")
        epochs = " / ".join(str(sum(detector.diagnostics()["epochs"])) for detector in (plain, default))
        print(f"| {name} | {slow:.2f} | {fast:.3f} | {slow / fast:.0f}× | {epochs} |", flush=True)


def one_split(names: list[str]) -> None:
    card = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, (CARD_BYTES - CONTEXT_BYTES) / card))
    print("\n| Dataset | Seconds | Peak GB | Epochs | F1 | Engine |\n|---|--:|--:|--:|--:|---|")
    total, start = 0.0, time.perf_counter()
    for name in names:
        split = first_split(name)
        torch.cuda.reset_peak_memory_stats()
        seconds, f1, detector = timed(split, "auto")
        total += seconds
        facts, peak = detector.diagnostics(), torch.cuda.max_memory_allocated() / 1e9
        engine = f"{facts['engine']}, {facts['precision']}"
        print(
            f"| {name} | {seconds:.2f} | {peak:.2f} | {sum(facts['epochs'])} | {f1:.1f} | {engine} |",
            flush=True,
        )
    print(
        f"\n{len(names)} sets within {CARD_BYTES / 1e9:.0f} GB: {total:.1f} s to fit and score, "
        f"{time.perf_counter() - start:.1f} s with reading the data and compiling or loading the kernels."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["plain", "split"], help="run one of the two parts")
    only = parser.parse_args().only
    print(f"{torch.cuda.get_device_name(resolve_device('cuda'))}, PyTorch {torch.__version__}")
    availability = datasets.fetch(datasets.suite("paper"))
    at_hand = [str(name) for name in availability.ready]
    if only != "split":
        against_plain([name for name in SIDE_BY_SIDE if name in at_hand])
    if only != "plain":
        one_split(at_hand)
    if availability.missing:
        print(datasets.describe_missing(availability.missing))


if __name__ == "__main__":
    try:
        main()
    except IclError as error:
        sys.exit(f"error: {error}")
