"""Say why a row is odd: the cells that the detector would rather see changed, and to what."""

import math
from dataclasses import dataclass

import numpy as np

from icl.core.arrays import Floats
from icl.core.detector import Detector
from icl.core.methods import make_detector
from icl.io.cells import as_text, shown
from icl.io.options import DEFAULT_METHOD
from icl.io.table import Chunk
from icl.tabular.columns import UNSEEN
from icl.tabular.joint_reasons import with_joint_changes
from icl.tabular.model import TableModel
from icl.tabular.schema import ValueReader

MAX_REASONS = 3
#: A further cell is named if changing it helps at least this much, relative to the best one.
_RUNNER_UP = 0.5
NO_SINGLE_CAUSE = "no one column stands out: the row as a whole is unusual"


@dataclass(frozen=True)
class Reason:
    #: The position among the model's used columns.
    column: int
    #: The cell and what would have fitted, both as in `Encoder.as_seen`.
    value: float
    expected: float
    text: str


def find_explainer(model: TableModel) -> Detector:
    """The model's detector, unless it cannot score one changed row by itself."""
    detector = model.detector
    if not detector.batch_dependent:
        return detector
    rows = detector.training_rows_
    if "frozen" in (settings := detector.get_params()):
        # PyOD's own code has no frozen mode.
        engine = {"engine": "fast"} if settings.get("engine") == "pyod" else {}
        return type(detector)(**settings | {"frozen": True} | engine).fit(rows)
    return make_detector(DEFAULT_METHOD, contaminated=True).fit(rows)


def find_reasons(
    model: TableModel, explainer: Detector, reader: ValueReader, chunk: Chunk
) -> list[list[Reason]]:
    """For each row, its strongest reasons first."""
    encoder = model.encoder
    values = reader.values(chunk)
    X = encoder.transform(values)
    singly = explainer.counterfactuals(X, encoder.groups)
    explanation = with_joint_changes(singly, explainer, X, encoder.groups)
    seen, expected = encoder.as_seen(values), encoder.decode(explanation.expected)
    novel = encoder.novelties(values) & (model.novelty_score > 0)
    drops = explanation.drops.copy()
    # A guessed cell is not the user's, so it is no reason, unless its being blank is what the detector saw.
    drops[np.isnan(seen) & ~np.isin(np.arange(seen.shape[1]), encoder.marked)] = 0
    drops[(seen == expected) | (np.isnan(seen) & np.isnan(expected))] = 0
    texts = [as_text(chunk.columns[j]) for j in reader.positions]

    def reason(i: int, k: int) -> Reason:
        name, cell = shown(reader.table.names[reader.positions[k]]), shown(texts[k][i].as_py()) or "blank"
        remark = _remark(model, k, seen[i, k], expected[i, k], bool(novel[i, k]))
        return Reason(k, float(seen[i, k]), float(expected[i, k]), f"{name} = {cell} ({remark})")

    found = []
    for i, row in enumerate(drops):
        enough = max(_RUNNER_UP * row.max(), model.novelty_score / 2 * novel[i].any())
        leaders = [
            k for k in np.argsort(-row, kind="stable")[:MAX_REASONS] if row[k] > 0 and row[k] >= enough
        ]
        chosen = list(dict.fromkeys([*np.flatnonzero(novel[i]), *leaders]))[:MAX_REASONS]
        found.append([reason(i, int(k)) for k in chosen])
    return found


def as_sentence(reasons: list[Reason]) -> str:
    return "; ".join(reason.text for reason in reasons) or NO_SINGLE_CAUSE


def _remark(model: TableModel, k: int, value: Floats, expected: Floats, is_novel: bool) -> str:
    column, anchor = model.encoder.columns[k], model.encoder.parts[k].anchor
    if is_novel and column.constant is not None:
        return f"expected {column.format(column.constant)}, as in every training row"
    if column.has_levels and value == UNSEEN:
        return f"unseen in training, expected {column.format(float(expected))}"
    if column.has_levels or math.isnan(expected):
        return f"expected {column.format(float(expected))}"
    if anchor is None:
        return f"expected about {column.format(float(expected))}"
    other = shown(model.encoder.columns[anchor].name)
    if math.isnan(value):
        return f"expected about {expected:.3g} days after {other}"
    side = "before" if value < 0 else "after"
    return (
        f"{abs(value):.4g} day{'s' * int(abs(value) != 1)} {side} {other}, expected about {expected:.3g}"
        + " after" * (side == "before")
    )
