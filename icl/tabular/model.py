"""All that is needed to score a table: its columns, their encoder, a fitted detector and a threshold."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any, Self

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector, pack_detector
from icl.core.errors import InputError, unknown_name
from icl.core.methods import make_detector
from icl.core.model_file import ModelFile, as_corrupt_model_error, read_model_file, write_model_file
from icl.core.param_checks import is_seed
from icl.core.persistence import unpack_detector
from icl.io.options import DEFAULT_METHOD, TableOptions
from icl.io.table import Table
from icl.tabular.columns import Column
from icl.tabular.encoder import Encoder
from icl.tabular.features import DATE_HORIZON
from icl.tabular.schema import ValueReader, describe_columns
from icl.tabular.thresholds import (
    DEFAULT_FALSE_ALARMS,
    calibrated_threshold,
    held_out_count,
    outlying_threshold,
)
from icl.tabular.training_rows import training_sample


@dataclass(frozen=True)
class Recipe:
    """Which detector to fit, and how."""

    method: str = DEFAULT_METHOD
    seed: int = 0
    settings: Mapping[str, Any] | None = None
    #: The share of normal rows to flag, when the training rows are normal.
    false_alarms: float | None = None
    #: Whether the training rows may hold anomalies.
    contaminated: bool = False

    def build(self) -> Detector:
        if not is_seed(self.seed):
            raise InputError(f"--seed {self.seed} is out of range. Give a whole number from 0 to 4294967295.")
        if self.contaminated and self.false_alarms is not None:
            raise InputError(
                "--false-alarms needs rows that are known to be normal. Add --train, or use --top."
            )
        detector = make_detector(self.method, self.seed)
        known, settings = detector.get_params(deep=False), dict(self.settings or {})
        for name in settings.keys() - known.keys():
            raise unknown_name(f"setting of {self.method}", name, known)
        if "contaminated" in known:
            settings.setdefault("contaminated", self.contaminated)
        return detector.set_params(**settings)


@dataclass(frozen=True)
class TableModel:
    """What `icl fit` saves, and what `icl.fit_table` returns."""

    #: Every column of the training table, those set aside included.
    columns: list[Column]
    encoder: Encoder
    method: str
    detector: Detector
    threshold: float
    #: How the threshold was chosen, in words.
    rule: str
    #: Added to the score for each of `Encoder.novelties`. It lifts any row over the threshold, because
    #: some detectors, such as forests, are blind to a feature that never varied in training.
    novelty_score: float

    def scores(self, values: Floats) -> Floats:
        """The anomaly scores of rows of `ValueReader.values`."""
        scores = self.detector.decision_function(self.encoder.transform(values))
        return scores + self.novelty_score * self.encoder.novelties(values).sum(axis=1)

    def save(self, path: str | PathLike[str]) -> None:
        """Store the model in one file, for `icl.load` or `icl score --model`."""
        check_storable(self.detector, self.method)
        file = pack_detector(self.detector)
        encoder, arrays = self.encoder.to_saved()
        facts = {name: getattr(self, name) for name in ("method", "threshold", "rule", "novelty_score")}
        file.manifest["table"] = facts | {"columns": [asdict(c) for c in self.columns], "encoder": encoder}
        file.arrays.update({f"encoder/{name}": array for name, array in arrays.items()})
        write_model_file(file, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        file = read_model_file(path)
        if "table" not in file.manifest:
            raise InputError(
                f"{path} holds a bare detector, with no columns or threshold. "
                "Make a model with `icl fit`, or open this one with icl.load in Python."
            )
        with as_corrupt_model_error(path):
            return cls.unpack(file)

    @classmethod
    def unpack(cls, file: ModelFile) -> Self:
        facts = file.manifest["table"]
        columns = [Column.from_saved(saved) for saved in facts["columns"]]
        used = [column for column in columns if column.kind != "aside"]
        encoder = Encoder.from_saved(used, facts["encoder"], file.group("encoder/"))
        detector = unpack_detector(file)
        threshold, novelty_score = float(facts["threshold"]), float(facts["novelty_score"])
        model = cls(
            columns, encoder, str(facts["method"]), detector, threshold, str(facts["rule"]), novelty_score
        )
        # Parts that do not fit together should fail here, and not half way through a table.
        trial = np.vstack([encoder.decode(detector.reference_rows_[:1]), np.full(len(used), np.nan)])
        if not math.isfinite(threshold + model.scores(trial).sum()):
            raise ValueError("its threshold or scores are not finite")
        return model


@dataclass(frozen=True)
class Training:
    """A model, and what fitting it has found out about its table."""

    model: TableModel
    reader: ValueReader
    #: For a contaminated table, the rows fitted on and their scores, in which no row is its own neighbour.
    rows: Ints
    scores: Floats


def train(table: Table, options: TableOptions, recipe: Recipe, for_other_tables: bool = True) -> Training:
    detector = recipe.build()
    sample = training_sample(table, recipe.seed)
    columns = describe_columns(table, sample, options)
    reader = ValueReader(columns, table, sample, options)
    values, rows = reader.values(sample), sample.rows
    del sample
    horizon = DATE_HORIZON if for_other_tables else 0.0

    if recipe.contaminated:
        encoder = Encoder.fit(reader.used, values, horizon)
        scores = detector.fit(encoder.transform(values)).decision_scores_
        threshold, rule = outlying_threshold(scores)
    else:
        false_alarms = DEFAULT_FALSE_ALARMS if recipe.false_alarms is None else recipe.false_alarms
        order = np.random.default_rng(recipe.seed).permutation(len(values))
        held_out, kept = np.split(order, [held_out_count(len(values), false_alarms)])
        encoder = Encoder.fit(reader.used, values[kept], horizon)
        detector.fit(encoder.transform(values[kept]))
        rows, scores = rows[held_out], detector.decision_function(encoder.transform(values[held_out]))
        threshold, rule = calibrated_threshold(scores, false_alarms)

    novelty_score = (1.5 * (threshold - float(scores.min())) or 1.0) if for_other_tables else 0.0
    model = TableModel(columns, encoder, recipe.method, detector, threshold, rule, novelty_score)
    return Training(model, reader, rows, scores)


def check_storable(detector: Detector, method: str) -> None:
    if detector.batch_dependent:
        remedy = "Add --set frozen=true" if "frozen" in detector.get_params() else "Choose another --method"
        raise InputError(
            f"With {method}, a row's score depends on the rows scored with it, which a saved model must not. "
            f"{remedy}."
        )
