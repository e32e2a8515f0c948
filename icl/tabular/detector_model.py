"""Score a table with any detector: rows are encoded as a matrix, and explained by changing cells."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from icl.baselines.lof import LOF
from icl.core.adapter import Adapted
from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector, pack_detector
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError
from icl.core.methods import make_detector
from icl.core.model_file import ModelFile
from icl.core.persistence import unpack_detector
from icl.io.cells import shown
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.encoder import Encoder
from icl.tabular.joint_reasons import with_joint_changes
from icl.tabular.reasons import MAX_REASONS, Reason, mismatch

#: Gives the reasons for a detector that cannot score one changed row by itself.
STAND_IN = "icl_plus"
#: Encoded rows can be far wider than the table's, so they are scored in batches of this many features.
_FEATURES_AT_ONCE = 2_000_000
#: A further cell is named if changing it helps at least this much, relative to the best one.
_RUNNER_UP = 0.5


@dataclass(frozen=True)
class DetectorModel:
    encoder: Encoder
    detector: Detector
    #: Added to the score for each of `Encoder.novelties`. It lifts any row over the threshold, because
    #: some detectors, such as forests, are blind to a feature that never varied in training.
    novelty_score: float = 0.0
    #: A detector sees no change to a whole column, and its reasons are slow.
    changes, always_explained = (), 0

    @property
    def stand_in(self) -> str:
        return STAND_IN * (type(self.explainer) is not type(self.detector))

    def scores(self, values: Floats) -> Floats:
        """The anomaly scores of rows of `ValueReader.values`."""
        batches = np.array_split(values, 1 + len(values) * self.detector.n_features_in_ // _FEATURES_AT_ONCE)
        scores = np.concatenate([self.detector.decision_function(self.encoder.transform(b)) for b in batches])
        return scores + self.novelty_score * self.encoder.novelties(values).sum(axis=1)

    @cached_property
    def explainer(self) -> Detector:
        if not self.detector.batch_dependent:
            return self.detector
        rows, settings = self.detector.training_rows_, self.detector.get_params()
        if "frozen" in settings:
            return type(self.detector)(**settings | {"frozen": True}).fit(rows)
        return make_detector(STAND_IN, contaminated=True).fit(rows)

    def reasons(self, values: Floats) -> list[list[Reason]]:
        """For each row, its strongest reasons first."""
        encoder, explainer = self.encoder, self.explainer
        X = encoder.transform(values)
        singly = explainer.counterfactuals(X, encoder.groups)
        explanation = with_joint_changes(singly, explainer, X, encoder.groups)
        seen, expected = encoder.as_seen(values), encoder.decode(explanation.expected)
        novel = encoder.novelties(values) & (self.novelty_score > 0)
        drops = explanation.drops.copy()
        # A guessed cell is no reason, unless the detector has a feature for its being blank.
        drops[np.isnan(seen) & ~np.isin(np.arange(seen.shape[1]), encoder.marked)] = 0
        drops[(seen == expected) | (np.isnan(seen) & np.isnan(expected))] = 0
        found = []
        for i, row in enumerate(drops):
            enough = max(_RUNNER_UP * row.max(), self.novelty_score / 2 * novel[i].any())
            leaders = [
                k for k in np.argsort(-row, kind="stable")[:MAX_REASONS] if row[k] > 0 and row[k] >= enough
            ]
            chosen = list(dict.fromkeys([*np.flatnonzero(novel[i]), *leaders]))[:MAX_REASONS]
            found.append(
                [self._reason(int(k), float(seen[i, k]), float(expected[i, k]), novel[i, k]) for k in chosen]
            )
        return found

    def pack(self) -> ModelFile:
        file = pack_detector(self.detector)
        facts, arrays = self.encoder.to_saved()
        file.manifest["table"] = {"novelty_score": self.novelty_score, "encoder": facts}
        file.arrays.update({f"encoder/{name}": array for name, array in arrays.items()})
        return file

    @classmethod
    def unpack(cls, file: ModelFile, columns: list[Column], classes: Iterable[type[Detector]]) -> Self:
        facts = file.manifest["table"]
        encoder = Encoder.from_saved(columns, facts["encoder"], file.group("encoder/"))
        return cls(encoder, unpack_detector(file, classes), float(facts["novelty_score"]))

    def _reason(self, k: int, value: float, expected: float, is_novel: bool) -> Reason:
        column, anchor = self.encoder.columns[k], self.encoder.parts[k].anchor
        if column.has_levels and value == UNSEEN:
            remark = f"unseen in training, {column.expecting(expected)}"
            return Reason(k, "unseen", remark, value, expected, claim="has an unknown value")
        if is_novel and column.constant is not None:
            remark = f"expected {column.format(column.constant)}, as in every training row"
        elif anchor is None or math.isnan(expected):
            remark = column.expecting(expected)
        else:
            other = shown(self.encoder.columns[anchor].name)
            remark = f"expected about {expected:.3g} days after {other}"
            if not math.isnan(value):
                side = "before" if value < 0 else "after"
                gap = f"{abs(value):.4g} day{'s' * (abs(value) != 1)} {side} {other}"
                remark = f"{gap}, expected about {expected:.3g}{' after' * (value < 0)}"
            # The two numbers are gaps in days, which are not this column's values.
            return Reason(k, "value", remark, partner=anchor)
        return replace(mismatch(k, column, value, expected), remark=remark)


def fit_detector(detector: Detector, X: Floats) -> Ints:
    """Fit, and return for each row of X the position of its copy among the rows that were fitted."""
    # The local outlier factor divides by the distance to a row's neighbours, which is 0 among its copies.
    if isinstance(detector, LOF):
        rows, copies, _ = distinct_rows(X)
        if len(rows) >= detector.min_rows:
            detector.fit(rows)
            return copies
    detector.fit(X)
    return np.arange(len(X))


def check_storable(detector: Detector, method: str) -> None:
    if isinstance(detector, Adapted):
        raise InputError(
            f"{method} is another library's class, which could be saved only as a pickle. "
            "Give the training rows to `icl score --train`, or make it a subclass of icl.Detector."
        )
    if detector.batch_dependent:
        remedy = "Add --set frozen=true" if "frozen" in detector.get_params() else "Choose another --method"
        raise InputError(
            f"With {method}, a row's score depends on the rows scored with it, which a saved model must not. "
            f"{remedy}."
        )
