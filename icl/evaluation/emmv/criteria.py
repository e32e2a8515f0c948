"""`icl.em_mv`: the two criteria for one detector."""

import warnings
from typing import Any

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import resolve_seed
from icl.core.validation import as_matrix, check_same_names, column_names
from icl.evaluation.emmv.exact import LOW
from icl.evaluation.emmv.result import (
    DrawResult,
    EmMv,
    EmMvWarning,
    notes_on_overlap,
    notes_on_rows,
    summarise,
)
from icl.evaluation.emmv.sampling import Design, Sampling
from icl.evaluation.emmv.scoring import Scorer

#: A box spanned by other rows of the same data leaves out about this share of X, or less.
_OUTSIDE = 0.02


def em_mv(
    detector: Any,
    X: Any,
    X_train: Any = None,
    *,
    random_state: int | None = 0,
    points: int = 100_000,
    draws: int = 50,
    subset_size: int = 5,
    subsample_above: int = 8,
    min_distinct: int = 10,
    sampler: str = "uniform",
    estimator: str = "exact",
    box: Any = None,
) -> EmMv:
    """Judge a detector without labels, by Goix's Excess-Mass and Mass-Volume criteria.

    Calls with the same X, options and `random_state` share their draws, box and points, so their
    results can be compared. `icl.evaluation.emmv.rank_detectors` does that, with paired errors.

    Parameters
    ----------
    detector : object
        Ours, PyOD's, scikit-learn's, or anything with `decision_function`, fitted unless `X_train` is
        given. Higher scores mean more anomalous, except for scikit-learn's own outlier detectors.
    X : (n, d) array or DataFrame
        Rows that the detector was not fitted on.
    X_train : (m, d) array or DataFrame, optional
        The training rows. With them, copies of the detector are refitted on subsets of wide data
        and without discrete columns.
    random_state : int or None
        Seeds the draws and points, and the refits of detectors from other libraries.
    points : int
        Random points per draw.
    draws, subset_size, subsample_above : int
        With more than `subsample_above` usable columns, average over `draws` subsets of `subset_size`.
    min_distinct : int
        Columns of X with fewer distinct values are left out of the volume.
    sampler : {"uniform", "focused"}
        "focused" estimates the same volumes by importance sampling, which finds small level sets in
        the large box of heavy-tailed data.
    estimator : {"exact", "official"}
        "official" uses the grids and strict inequality of Goix's code.
    box : (k, d) array, optional
        Any rows that span the box in which volume is measured. By default X.

    Returns
    -------
    EmMv
        `.em` (larger is better) and `.mv` (smaller is better), with errors, curves and hits.

    Raises
    ------
    InputError
        If no point hits the 90 % level set, no column is continuous, or scores depend on the batch.
    """
    if estimator not in ("exact", "official"):
        raise unknown_name("estimator", estimator, ["exact", "official"])
    if estimator == "official" and sampler != "uniform":
        raise InputError(
            "Goix's grids count uniform points. Use sampler='uniform' with estimator='official'."
        )
    sampling = Sampling(points, draws, subset_size, subsample_above, min_distinct, sampler)
    rows, training, seed = as_matrix(X), like_held_out(X_train, X), resolve_seed(random_state)
    spanning = like_held_out(box, X)
    corners = None if spanning is None else np.array([spanning.min(axis=0), spanning.max(axis=0)])
    design = Design(rows, sampling, seed, can_refit=training is not None, box=corners)
    notes = [*notes_on_rows(len(rows)), *_notes_on_box(design)]
    names = column_names(X)
    scorer = Scorer(detector, training, seed, names=getattr(X, "columns", None))
    per_draw = [
        DrawResult.of(design, draw, *scorer(draw), official=estimator == "official") for draw in design
    ]

    left_out: list[str | int] = [names[j] if names else int(j) for j in design.left_out]
    if left_out:
        notes.append(f"Left out as constant or discrete: columns {', '.join(map(str, left_out))}.")
    fitted_on = getattr(scorer.detector, "training_rows_", None) if training is None else training
    notes += notes_on_overlap(rows, fitted_on)
    result = summarise(per_draw, left_out, notes)
    for note in result.notes:
        warnings.warn(note, EmMvWarning, stacklevel=2)
    return result


def like_held_out(other: Any, X: Any) -> Floats | None:
    """`other` as a matrix, having checked that it has rows, and the columns of X."""
    if other is None:
        return None
    matrix = as_matrix(other)
    if matrix.shape[1] != np.shape(X)[1]:
        raise InputError(
            f"X has {np.shape(X)[1]} columns, but X_train or box has {matrix.shape[1]}. "
            "Give them the same columns."
        )
    check_same_names(column_names(X), column_names(other))
    if not len(matrix):
        raise InputError("X_train or box has no rows. Pass some, or None.")
    return matrix


def _notes_on_box(design: Design) -> list[str]:
    """No points are drawn outside the box, so the volumes of rows beyond it are underestimated."""
    if not design.widths[design.measured].all():
        raise InputError("The box is flat along a column in which X varies. Pass rows that span X.")
    offsets = (design.X - design.low)[:, design.measured]
    # Column by column, as a draw of wide data sees only a few of them.
    share = ((offsets < 0) | (offsets > design.widths[design.measured])).mean(axis=0).max()
    outside = f"Along one column, {share:.0%} of the rows of X lie outside the box"
    if share > 1 - LOW:
        raise InputError(f"{outside}, so it cuts off the level sets. Pass rows that span X.")
    return [f"{outside}, so volumes come out too small. Pass rows that span X."] if share > _OUTSIDE else []
