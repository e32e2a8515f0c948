"""EM and MV as metrics of a run. The options are in configs/measure/emmv*.yaml."""

from typing import Any

import numpy as np
from sklearn.metrics import auc, precision_recall_curve

from icl.core.errors import InputError, unknown_name
from icl.evaluation.emmv.exact import level_sets
from icl.evaluation.emmv.official import official_areas
from icl.evaluation.emmv.result import DrawResult, summarise
from icl.evaluation.emmv.sampling import Design, Sampling
from icl.evaluation.emmv.scoring import Scorer
from icl.evaluation.sketch import encode_ranks
from icl.harness.measures import Trial

Measured = tuple[dict[str, float], dict[str, Any]]


def emmv(trial: Trial, rows: str = "all", **options: Any) -> Measured:
    """The exact areas on the test rows, as `em` and `mv`; with `rows="normal"`, `em_normal` and `mv_normal`.

    Where the criteria do not apply, the run still counts: it gets no such metrics, and the details say why.
    """
    if rows not in ("all", "normal"):
        raise unknown_name("choice of rows", rows, ["all", "normal"])
    split, sampling = trial.split, Sampling(**options)
    training, held_out, labels = split.X_train, split.X_test, split.y_test
    # The unsupervised protocol holds no rows out, so refit on one half and judge on the other.
    refit = np.array_equal(split.train_rows, split.test_rows)
    if refit:
        half = len(training) // 2
        training, held_out, labels = training[:half], held_out[half:], labels[half:]
    details: dict[str, Any] = {"ranks": encode_ranks(trial.scores)}
    try:
        design = Design(held_out[labels == 0] if rows == "normal" else held_out, sampling, trial.seed, True)
        scorer = Scorer(trial.detector, training, trial.seed, refit=refit)
        outcomes = [DrawResult.of(design, draw, *scorer(draw)) for draw in design]
        result = summarise(outcomes, [], [])
    except InputError as error:
        return {}, details | {"refused": str(error)}
    details |= {
        "log_em": np.log(result.em_draws).round(4),
        "log_mv": np.log(result.mv_draws).round(4),
        "hits": result.hits.round().astype(int),
        "columns_left_out": len(design.left_out),
    }
    suffix = "_normal" if rows == "normal" else ""
    return {f"em{suffix}": result.em, f"mv{suffix}": result.mv}, details


def goix(trial: Trial, always_subsampled: list[str], **options: Any) -> Measured:
    """The figures of Goix's tables: his grids, boxes and rows, and his trapezoid area under the PR curve.

    The details hold the exact areas of the same draws, for comparisons that avoid zero hits.
    """
    split = trial.split
    novelty = not split.y_train.any()
    held_out = split.X_test[split.y_test == 0] if novelty else split.X_test
    if trial.run.dataset in always_subsampled:
        options |= {"subsample_above": 0}
    sampling = Sampling(**options)
    design = Design(held_out, sampling, trial.seed, can_refit=True)
    if not design.subsampled:
        everything = np.vstack([split.X_train, split.X_test])
        box = np.array([everything.min(axis=0), everything.max(axis=0)])
        design = Design(held_out, sampling, trial.seed, can_refit=True, box=box)
    scorer = Scorer(trial.detector, split.X_train, trial.seed)
    official, exact, hits = [], [], []
    for draw in design:
        scores = scorer(draw)
        units = np.exp([-draw.log_volume, draw.log_volume])
        sets = level_sets(*scores)
        official.append(units * official_areas(*scores, design.subsampled))
        exact.append(units * sets.areas() if sets.hits else np.full(2, np.nan))
        hits.append(sets.hits)
    em, mv = np.mean(official, axis=0)
    precision, recall, _ = precision_recall_curve(split.y_test, trial.scores)
    log_em, log_mv = np.log(exact).round(3).T
    metrics = {"em_goix": em, "mv_goix": mv, "pr_area": 100 * auc(recall, precision)}
    return metrics, {"log_em": log_em, "log_mv": log_mv, "median_hits": np.median(hits)}
