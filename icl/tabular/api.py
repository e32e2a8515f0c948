"""`icl score` and `icl fit` for Python: `icl.score_table` and `icl.fit_table`."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icl.core.errors import InputError, unknown_name
from icl.io.destinations import check_destinations
from icl.io.options import TableOptions
from icl.io.reading import Source, as_frame, read_table
from icl.io.table import Table
from icl.tabular import DEFAULT_METHOD
from icl.tabular import model as models
from icl.tabular.model import Recipe, TableModel
from icl.tabular.page import write_page
from icl.tabular.progress import Progress, no_progress
from icl.tabular.records import Accept, accepted_scores, finding_records, write_findings
from icl.tabular.schema import RESULT_COLUMNS
from icl.tabular.scoring import Scored, check_counts, score
from icl.tabular.summary import describe_cells, describe_table
from icl.tabular.writing import input_names


def score_table(
    data: Source,
    train: Source | None = None,
    model: TableModel | str | PathLike[str] | None = None,
    *,
    method: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    false_alarms: float | None = None,
    contaminated: bool = False,
    top: int | None = None,
    explain: int | None = None,
    report: str | PathLike[str] | None = None,
    findings: str | PathLike[str] | None = None,
    accept: Accept | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Find the wrong cells of a table, and rank its rows by how odd they are.

    Parameters
    ----------
    data : DataFrame, Arrow table, str or Path
        The table, or a file that `icl score` reads.
    train : DataFrame, str or Path, optional
        Normal rows to compare with.
    model : TableModel, str or Path, optional
        A model from `fit_table`. With neither `train` nor `model`, `data` is compared with itself.
    method, seed, settings, false_alarms, contaminated
        As for `fit_table`.
    top : int, optional
        Flag this many rows, in place of those above the threshold.
    explain : int, optional
        Give reasons for this many of the highest rows. By default, for those flagged and the nearest misses.
    report, findings : str or Path, optional
        Where to write the HTML page, and the findings as JSON.
    accept : str, Path or list, optional
        Findings to set aside: such JSON files, or items of an earlier result's `attrs["findings"]`.
    **options
        The flags that say how to read the table, such as `id="title"`, `label="fraud"` or `ignore=["notes"]`.

    Returns
    -------
    DataFrame
        A copy of `data` with `anomaly_score`, `anomaly_rank`, `is_anomaly` and `reasons`. Its `attrs` hold
        `findings`, `summary`, `threshold` and, with a label, `metrics` in percent. A finding is a dict with
        `id`, `column`, `kind`, `count`, `sentence`, `score`, `examples` and the flagged `rows`, from 0.
    """
    chosen = _table_options(options)
    seen = [accept] if isinstance(accept, str | PathLike | Mapping) else list(accept or ())
    check_destinations([report, findings], [data, train, model, *seen])
    check_counts(top, explain)
    recipe = choose_recipe(train, model, method, seed, settings, false_alarms, contaminated)
    accepted, table = accepted_scores(seen), read_table(data, chosen)
    scored = score_against(table, train, model, recipe, chosen, top, explain, accept=accepted)
    if report is not None:
        write_page(scored, Path(report))
    if findings is not None:
        write_findings(scored, findings)
    frame = data.copy() if isinstance(data, pd.DataFrame) else as_frame(table)
    if any(name in RESULT_COLUMNS for name in frame.columns):
        frame.columns = input_names(list(frame.columns))
    reasons = scored.reason_texts(np.arange(table.n_rows))
    for name, column in zip(
        RESULT_COLUMNS, (scored.scores, scored.ranks, scored.flagged, reasons), strict=True
    ):
        levels = frame.columns.nlevels
        frame[name if levels == 1 else (name, *[""] * (levels - 1))] = column
    summary = "\n".join([*scored.summary, scored.verdict])
    frame.attrs["findings"] = finding_records(scored)
    frame.attrs |= {"summary": summary, "threshold": scored.model.threshold, "metrics": scored.metrics}
    return frame


def fit_table(
    data: Source,
    *,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    false_alarms: float | None = None,
    contaminated: bool = False,
    keep_personal: bool = False,
    **options: Any,
) -> TableModel:
    """Learn what is normal from a table. Pass the result to `score_table`, or `save` it.

    Parameters
    ----------
    data : DataFrame, str or Path
    method : str
        "cells" for the model of each cell, or a detector's name as for `icl.make_detector`.
    seed : int
    settings : dict, optional
        The detector's settings.
    false_alarms : float, optional
        The share of fresh normal rows that the threshold should flag; 0.01 by default.
    contaminated : bool
        Whether `data` may hold anomalies. The threshold is then one that hardly any normal row exceeds.
    keep_personal : bool
        Whether the cell model may hold values of one person or identifier, such as a usual salary.
    **options
        As for `score_table`.

    Returns
    -------
    TableModel
    """
    chosen = _table_options(options)
    recipe = Recipe(method, seed, settings, false_alarms, contaminated, keep_personal)
    if (detector := recipe.build()) is not None and detector.batch_dependent:
        warnings.warn(
            f"With {method}, a row's score depends on the rows scored with it. For a fixed score, use copod "
            "or ecod with settings={'frozen': True}, or another method.",
            stacklevel=2,
        )
    return models.train(read_table(data, chosen), chosen, recipe).model


def choose_recipe(
    train: object,
    model: object,
    method: str | None,
    seed: int | None,
    settings: Mapping[str, Any] | None,
    false_alarms: float | None,
    contaminated: bool,
) -> Recipe:
    """What to fit. A choice that would have no effect is refused, before any table is read."""
    if model is not None:
        given = {"train": train, "method": method, "set": settings or None, "false-alarms": false_alarms}
        for flag, value in (given | {"contaminated": contaminated or None}).items():
            if value is not None:
                raise InputError(
                    f"--{flag} cannot change a model that is already fitted. Give it to `icl fit`."
                )
        return Recipe(seed=seed or 0)
    recipe = Recipe(
        method or DEFAULT_METHOD, seed or 0, settings, false_alarms, contaminated or train is None
    )
    recipe.build()
    return recipe


def score_against(
    table: Table,
    train: Source | None,
    model: TableModel | str | PathLike[str] | None,
    recipe: Recipe,
    options: TableOptions,
    top: int | None,
    explain: int | None,
    progress: Progress = no_progress,
    accept: Mapping[str, float] | None = None,
) -> Scored:
    """Score `table` against a model, against training rows, or else against itself."""
    if model is not None:
        if not isinstance(model, TableModel | str | PathLike):
            raise InputError(f"A {type(model).__name__} is not a table's model. Make one with icl.fit_table.")
        loaded = model if isinstance(model, TableModel) else TableModel.load(model)
        scored = score(table, loaded, options, top, explain, progress, accept)
        if options.number + options.category + options.date:
            scored.summary.append(
                "  The model fixes the columns' kinds, so the flags for those had no effect."
            )
        if recipe.seed:
            scored.summary.append("  The model is already fitted, so --seed had no effect.")
        return scored
    if train is None:
        own = models.train(table, options, recipe, for_other_tables=False, progress=progress)
        return score(table, own, options, top, explain, progress, accept)
    normal = read_table(train, options)
    recipe = replace(recipe, keep_personal=True)
    training = models.train(normal, _for_training(options, normal, table), recipe, progress=progress)
    # A column that only the training file has can be ignored there alone.
    own_options = replace(options, ignore=tuple(n for n in options.ignore if not _only_in(normal, table, n)))
    scored = score(table, training.model, own_options, top, explain, progress, accept)
    first, *notes = describe_table(normal)
    scored.summary[:0] = [f"Training data: {first}", *notes, *describe_cells(training.reader)]
    return scored


def _for_training(options: TableOptions, normal: Table, table: Table) -> TableOptions:
    """The label, the identifier and columns to ignore may be in the scored table alone."""
    label, name = (
        None if n is None or _only_in(table, normal, n) else n for n in (options.label, options.id)
    )
    return replace(
        options,
        label=label,
        id=name,
        ignore=tuple(n for n in options.ignore if not _only_in(table, normal, n)),
    )


def _only_in(table: Table, other: Table, name: str) -> bool:
    return table.find(name) is not None and other.find(name) is None


def _table_options(options: dict[str, Any]) -> TableOptions:
    known = [field.name for field in fields(TableOptions)]
    for name in options.keys() - known:
        raise unknown_name("option", name, known)
    return TableOptions(**options)
