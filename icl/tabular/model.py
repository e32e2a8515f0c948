"""All that is needed to score a table: its columns, the cell model or a detector, and a threshold."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.errors import InputError
from icl.core.methods import make_detector, method_names
from icl.core.model_file import ModelFile, as_corrupt_model_error, read_model_file, write_model_file
from icl.core.param_checks import is_seed
from icl.io.options import TableOptions
from icl.io.table import Table
from icl.tabular import DEFAULT_METHOD
from icl.tabular.cell_model.changes import with_new_levels
from icl.tabular.cell_model.constants import THRESHOLD
from icl.tabular.cell_model.fitting import Fitter
from icl.tabular.cell_model.model import CellModel
from icl.tabular.cell_model.scorer import CellScorer, adapt
from icl.tabular.cell_model.shapes import fit_shapes
from icl.tabular.cell_model.storage import read_cells, to_json
from icl.tabular.columns import Column
from icl.tabular.detector_model import DetectorModel, check_storable, fit_detector
from icl.tabular.encoder import Encoder
from icl.tabular.examine import Examination
from icl.tabular.features import DATE_HORIZON
from icl.tabular.progress import Progress, no_progress
from icl.tabular.schema import FIT_CELLS, ValueReader, describe_columns
from icl.tabular.thresholds import (
    DEFAULT_FALSE_ALARMS,
    calibrated_threshold,
    cell_threshold,
    held_out_count,
    outlying_threshold,
)
from icl.tabular.training_rows import cell_sample, training_sample

#: Both have `scores`, `reasons`, `changes`, `always_explained` and `stand_in`.
Scorer = CellScorer | DetectorModel
_SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class Recipe:
    """Which method to fit, and how."""

    method: str = DEFAULT_METHOD
    seed: int = 0
    settings: Mapping[str, Any] | None = None
    #: The share of normal rows to flag, when the training rows are normal.
    false_alarms: float | None = None
    #: Whether the training rows may hold anomalies.
    contaminated: bool = False
    #: Whether the model may hold values that belong to one person or identifier.
    keep_personal: bool = False

    def build(self) -> Detector | None:
        """The unfitted detector, or None for the cell model."""
        if not is_seed(self.seed):
            raise InputError(f"--seed {self.seed} is out of range. Give a whole number from 0 to 4294967295.")
        if self.contaminated and self.false_alarms is not None:
            raise InputError(
                "--false-alarms needs rows that are known to be normal. Add --train, or use --top."
            )
        if self.false_alarms is not None and not 0 < self.false_alarms < 1:
            raise InputError(
                f"--false-alarms {self.false_alarms:g} is not a share between 0 and 1. Write 0.01 or 1%."
            )
        settings = dict(self.settings or {})
        if self.method == DEFAULT_METHOD:
            if settings:
                raise InputError("The cell model has no settings. Leave out --set, or name its --method.")
            return None
        detector = make_detector(self.method, settings.pop("random_state", self.seed), **settings)
        if "contaminated" in detector.get_params(deep=False).keys() - settings.keys():
            detector.set_params(contaminated=self.contaminated)
        return detector


@dataclass(frozen=True)
class TableModel:
    """What `icl fit` saves, and what `icl.fit_table` returns.

    Attributes
    ----------
    columns : list
        Every column of the training table, those set aside included.
    method : str
    threshold : float
        A row is flagged when its score is above this.
    rule : str
        How the threshold was chosen, in words.
    """

    columns: list[Column]
    method: str
    fitted: CellModel | DetectorModel
    threshold: float
    rule: str
    #: The share of normal rows that the threshold flags on purpose.
    false_alarms: float = 0.0

    def save(self, path: str | PathLike[str]) -> None:
        """Store the model in one file, for `icl.load` or `icl score --model`.

        Parameters
        ----------
        path : str or Path
        """
        if isinstance(self.fitted, CellModel):
            file = ModelFile({}, {})
            file.manifest["table"] = {"cells": to_json(self.fitted, "cells", file.arrays)}
        else:
            check_storable(self.fitted.detector, self.method)
            file = self.fitted.pack()
        facts = {name: getattr(self, name) for name in ("method", "threshold", "rule", "false_alarms")}
        file.manifest["table"] |= facts | {"columns": [asdict(column) for column in self.columns]}
        write_model_file(file, path)

    def scorer_for(
        self, table: Table, options: TableOptions, progress: Progress
    ) -> tuple[ValueReader, Scorer]:
        """Match the columns to another table's, and let the cell model see what has changed."""
        sample = table.sample(min(_SAMPLED_ROWS, FIT_CELLS // len(table.names)), seed=0)
        reader = ValueReader(self.columns, table, sample, options)
        if isinstance(self.fitted, DetectorModel):
            return reader, self.fitted
        grown = {
            column.name: with_new_levels(column, reader.cells(sample, k), self.fitted.parts[k].novelty)
            for k, column in enumerate(reader.used)
            if column.has_levels
        }
        reader = ValueReader([grown.get(c.name, c) for c in self.columns], table, sample, options)
        values = cell_sample(reader, seed=0)[1] if len(sample) < table.n_rows else reader.values(sample)
        return reader, adapt(self.fitted, reader.used, values, reader.ignored, progress)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        file = read_model_file(path)
        if "table" not in file.manifest:
            raise InputError(
                f"{path} holds a bare detector, with no columns or threshold. "
                "Make a model with `icl fit`, or open this one with icl.load in Python."
            )
        with as_corrupt_model_error(path):
            method = file.manifest["table"]["method"]
            if "detector" not in file.manifest or file.manifest["detector"]["method"] is not None:
                return cls.unpack(file)
            # The user's own class is built only if one of their method files names it.
            if method not in method_names():
                raise InputError(
                    f"{path} holds the method {method!r}, which is not shipped. Give its --config-dir."
                )
            return cls.unpack(file, [type(make_detector(method))])

    @classmethod
    def unpack(cls, file: ModelFile, classes: Iterable[type[Detector]] = ()) -> Self:
        facts = file.manifest["table"]
        columns, threshold = (
            [Column.from_saved(saved) for saved in facts["columns"]],
            float(facts["threshold"]),
        )
        used = [column for column in columns if column.kind != "aside"]
        fitted: CellModel | DetectorModel
        if "cells" in facts:
            fitted = read_cells(facts["cells"], file.arrays, used, threshold)
        else:
            fitted = DetectorModel.unpack(file, used, classes)
        # Parts that do not fit together should fail here, and not half way through a table.
        trial = np.array([np.zeros(len(used)), np.full(len(used), np.nan)])
        if not math.isfinite(threshold + fitted.scores(trial).sum()):
            raise ValueError("its threshold or scores are not finite")
        rule, rate = str(facts["rule"]), float(facts.get("false_alarms", 0))
        return cls(columns, str(facts["method"]), fitted, threshold, rule, rate)


@dataclass(frozen=True)
class Training:
    """A model, and what fitting it has found out about its table."""

    model: TableModel
    reader: ValueReader
    #: For this very table.
    scorer: Scorer
    #: The rows whose scores set the threshold, and those scores, to which no row has contributed itself.
    rows: Ints
    scores: Floats


def train(
    table: Table,
    options: TableOptions,
    recipe: Recipe,
    for_other_tables: bool = True,
    progress: Progress = no_progress,
) -> Training:
    detector = recipe.build()
    sample = training_sample(table, recipe.seed)
    private = for_other_tables and not recipe.keep_personal
    columns = describe_columns(table, sample, options, detector is None, private, not recipe.contaminated)
    reader = ValueReader(columns, table, sample, options)
    rate = 0.0 if recipe.contaminated else recipe.false_alarms or DEFAULT_FALSE_ALARMS
    if detector is None:
        shapes = fit_shapes(reader.checked, [reader.cells(sample, k) for k in range(len(reader.checked))])
        del sample
        rows, values = cell_sample(reader, recipe.seed)
        cells, scores = Fitter(reader.used, values, recipe.seed, recipe.contaminated, private).fit(progress)
        # Identifiers and free text make chance copies rarer still.
        collision = cells.collision / (len(rows) if reader.checked != reader.used else 1)
        cells, every = replace(cells, shapes=shapes, collision=collision), list(range(len(reader.used)))
        if not recipe.contaminated:
            known = np.full(table.n_rows, np.nan)
            known[rows] = scores
            found = Examination(CellScorer(replace(cells, own=every)), reader, known, progress)
            cells, scores = replace(cells, practice=found.learn_practice()), known[rows]
        threshold, rule = cell_threshold(scores, rate, THRESHOLD)
        model = TableModel(columns, recipe.method, replace(cells, threshold=threshold), threshold, rule, rate)
        own = CellScorer(replace(cells, threshold=threshold, own=every))
        return Training(model, reader, own, rows, scores)

    progress(f"Fitting {recipe.method}", 0, 0)
    values, rows = reader.values(sample), sample.rows
    del sample
    horizon = DATE_HORIZON if for_other_tables else 0.0
    if recipe.contaminated:
        encoder = Encoder.fit(reader.used, values, horizon)
        copies = fit_detector(detector, encoder.transform(values))
        scores = detector.decision_scores_[copies]
        threshold, rule = outlying_threshold(scores)
    else:
        order = np.random.default_rng(recipe.seed).permutation(len(values))
        held_out, kept = np.split(order, [held_out_count(len(values), rate)])
        encoder = Encoder.fit(reader.used, values[kept], horizon)
        fit_detector(detector, encoder.transform(values[kept]))
        rows, scores = rows[held_out], detector.decision_function(encoder.transform(values[held_out]))
        threshold, rule = calibrated_threshold(scores, rate)
    novelty_score = (1.5 * (threshold - float(scores.min())) or 1.0) if for_other_tables else 0.0
    fitted = DetectorModel(encoder, detector, novelty_score)
    return Training(
        TableModel(columns, recipe.method, fitted, threshold, rule, rate), reader, fitted, rows, scores
    )
