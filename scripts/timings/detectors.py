"""Detectors, timed in this process."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

import icl
from icl.evaluation.split import make_split
from scripts.timings import Row, Rows, timed


def fit_and_score(detector: Any, train: Any, test: Any) -> Row:
    scores: list[Any] = []
    cost = timed(lambda: scores.append(detector.fit(train).decision_function(test)))
    return {**cost, "mean score": f"{scores[0].mean():.9g}"}


def neighbours(options: Namespace) -> Rows:
    """Fit and score KDD's first split, and as many new random rows as were fitted. Try it with --commit."""
    sizes = [100] if options.quick else [4000, 40_000]
    tables = {f"{n:,} x 100": tuple(np.random.default_rng(0).normal(size=(2, n, 100))) for n in sizes}
    for method in ("knn", "lof"):  # So that imports are not timed.
        icl.make_detector(method).fit(np.random.default_rng(0).normal(size=(50, 3)))
    if not options.quick:
        kdd = icl.datasets.load("kdd")
        split = make_split(kdd.X, kdd.y, 0)
        tables["kdd"] = split.X_train, split.X_test
    for name, (train, test) in tables.items():
        for method in ("knn", "lof"):
            yield {"rows": name, "method": method, **fit_and_score(icl.make_detector(method), train, test)}


def plus(options: Namespace) -> Rows:
    """icl_plus fits and scores five clusters of 30 correlated columns. Target for 10,000 rows: 5 s."""
    for n in [100] if options.quick else [10_000, 100_000]:
        rng = np.random.default_rng(0)
        X = 2 * rng.normal(size=(5, 30))[rng.integers(5, size=n)]
        X += rng.normal(size=(n, 30)) @ rng.normal(size=(30, 30)) / np.sqrt(30)
        for contaminated in (False, True):
            detector = icl.make_detector("icl_plus", contaminated=contaminated, device=options.device)
            yield {"rows": f"{n:,}", "contaminated": contaminated, **fit_and_score(detector, X, X)}


def explain(options: Namespace) -> Rows:
    """ICL explains rows of 30 columns, on one thread. The cost is the same after any number of epochs."""
    X, n = icl.datasets.load("synthetic_related_30").X, 2 if options.quick else 100
    detector = icl.ICL(max_epochs=1, device="cpu", n_jobs=1).fit(X[:500])
    detector.explain(X[:1])
    yield {"rows": n, **timed(partial(detector.explain, X[-n:]))}
