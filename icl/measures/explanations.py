"""Which column each way of explaining a score puts first, on real anomalies and on planted faults."""

from typing import Any

import numpy as np

from icl.core.arrays import Floats
from icl.datasets.synthetic import break_relation, shift_cell
from icl.evaluation.metrics import flag_shares
from icl.harness.measures import Trial

FAULTS = {"shifted": shift_cell, "broken_relation": break_relation}


def leading_columns(trial: Trial) -> tuple[dict[str, float], Any]:
    """How often each column leads, by explainer: among all `flagged` rows, and the anomalies `detected`."""
    y = trial.split.y_test
    flags = flag_shares(trial.scores, int(y.sum()))
    rows = np.flatnonzero(flags)
    leads = _leads(trial, trial.split.X_test[rows])
    weights = {"flagged": flags[rows], "detected": flags[rows] * y[rows]}
    return {}, {
        among: {explainer: (weight @ lead).round(2) for explainer, lead in leads.items()}
        for among, weight in weights.items()
    }


def planted_faults(trial: Trial, rows: int) -> tuple[dict[str, float], Any]:
    """Spoil one cell in about `rows` normal test rows, each column in turn, and count how often it leads.

    The details hold, for each kind of fault, the number `planted` in each column and each explainer's `hits`.
    """
    split = trial.split
    normal, training = split.X_test[split.y_test == 0], split.X_train[split.y_train == 0]
    d = normal.shape[1]
    count = d * max(1, round(rows / d))
    # If there are too few rows they are reused, and a reused row is then spoiled in another column.
    columns = np.repeat(np.arange(d), count // d)
    clean = normal[np.resize(np.random.default_rng(trial.seed).permutation(len(normal)), count)]
    details = {}
    for fault, plant in FAULTS.items():
        faulty = plant(clean, columns, training)
        # A constant or much repeated value can come through unchanged, and is then no fault.
        changed = (faulty != clean).any(axis=1)
        at = columns[changed]
        hits = {
            explainer: np.bincount(at, lead[np.arange(len(at)), at], d).round(2)
            for explainer, lead in _leads(trial, faulty[changed]).items()
        }
        details[fault] = {"planted": np.bincount(at, minlength=d), "hits": hits}
    return {}, details


def _leads(trial: Trial, X: Floats) -> dict[str, Floats]:
    """For each explainer, (n, d) with 1 at each row's leading column. Tied columns share it."""
    detector: Any = trial.detector
    training = trial.split.X_train
    spread = np.where(np.ptp(training, axis=0) > 0, training.std(axis=0), 1e-12)
    blame = {"default": detector.explain(X), "z_scores": np.abs(X - training.mean(axis=0)) / spread}
    if "window_losses" in trial.arrays:
        blame["windows"] = detector.explain(X, method="windows")
        blame["window_sums"] = _window_sums(detector, X)
    leaders = {
        explainer: amounts == amounts.max(axis=1, keepdims=True) for explainer, amounts in blame.items()
    }
    return {explainer: leads / leads.sum(axis=1, keepdims=True) for explainer, leads in leaders.items()}


def _window_sums(detector: Any, X: Floats) -> Floats:
    """The other reading of the paper's "aggregating": it favours inner columns, which more windows hold."""
    losses, sums = detector.window_losses(X), np.zeros(X.shape)
    for repeat, order in enumerate(detector.permutations_):
        for window in range(losses.shape[2]):
            sums[:, order[window : window + detector.k_]] += losses[:, repeat, window, None]
    return sums
