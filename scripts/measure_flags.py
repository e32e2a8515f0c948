"""Measure how much of a clean table `icl score` flags, by itself and against training rows."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import icl
from icl.tabular.sample import sample_orders


def with_rare_values(random: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n, 3))).assign(
        tier=random.choice(["basic", "plus", "gold"], n, p=[0.8, 0.16, 0.04]),
        returned=random.random(n) < 0.03,
    )


def with_small_cluster(random: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n, 4)) + 8 * (random.random((n, 1)) < 0.07))


def independent(name: str, width: int, random: np.random.Generator, n: int, **shape: float) -> pd.DataFrame:
    return pd.DataFrame(getattr(random, name)(size=(n, width), **shape))


TABLES: dict[str, Callable[[np.random.Generator, int], pd.DataFrame]] = {
    "The sample's sound orders": lambda r, n: sample_orders(n, int(r.integers(10**6)), faults=False),
    "Normal, 2 columns": partial(independent, "normal", 2),
    "Normal, 30 columns": partial(independent, "normal", 30),
    "Log-normal, 5 columns": partial(independent, "lognormal", 5),
    "Student's t with 5 degrees, 5 columns": partial(independent, "standard_t", 5, df=5),
    "Poisson counts, 3 columns": partial(independent, "poisson", 3, lam=2),
    "Categories with values of 3 and 4 %": with_rare_values,
    "A distant cluster of 7 % of the rows": with_small_cluster,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print("| Clean table | Flagged by itself | Flagged with `--train` |\n|---|--:|--:|")
    for name, draw in TABLES.items():
        shares = []
        for seed in range(args.seeds):
            random = np.random.default_rng(seed)
            table, train = draw(random, args.rows), draw(random, args.rows)
            results = (icl.score_table(table, rows, explain=0) for rows in (None, train))
            shares.append([result.is_anomaly.mean() for result in results])
        alone, trained = 100 * np.mean(shares, axis=0)
        print(f"| {name} | {alone:.2f} % | {trained:.2f} % |", flush=True)


if __name__ == "__main__":
    main()
