"""Time icl_plus: fit on a made-up table and score all its rows, with and without `contaminated`."""

import argparse
import time
from collections.abc import Sequence

import numpy as np

from icl.core.arrays import Floats
from icl.core.methods import make_detector

#: For 10,000 rows of 30 columns on two cores.
TARGET_SECONDS = 5


def made_up_table(n: int, d: int) -> Floats:
    """Five clusters of correlated columns, with no repeated row to save work on."""
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(5, d))
    return centres[rng.integers(5, size=n)] + rng.normal(size=(n, d)) @ rng.normal(size=(d, d)) / np.sqrt(d)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000], help="default: %(default)s")
    parser.add_argument("--columns", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--device", default="auto", help="default: %(default)s")
    options = parser.parse_args(arguments)

    print("| Rows | Columns | contaminated | Device | Fit, s | Score, s | Total, s | CPU time, s |")
    print("|--:|--:|:--|:--|--:|--:|--:|--:|")
    for n in options.rows:
        X = made_up_table(n, options.columns)
        for contaminated in (False, True):
            detector = make_detector("icl_plus", contaminated=contaminated, device=options.device)
            start, cpu_start = time.perf_counter(), time.process_time()
            detector.fit(X)
            fitted = time.perf_counter()
            detector.decision_function(X)
            end, cpu = time.perf_counter(), time.process_time() - cpu_start
            print(
                f"| {n:,} | {options.columns} | {contaminated} | {detector.diagnostics()['device']} "
                f"| {fitted - start:.1f} | {end - fitted:.1f} | {end - start:.1f} | {cpu:.1f} |",
                flush=True,
            )
    print(f"\nThe target for 10,000 x 30 is {TARGET_SECONDS} s in all.")


if __name__ == "__main__":
    main()
