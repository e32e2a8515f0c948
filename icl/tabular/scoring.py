"""Score a table piece by piece, then rank, flag and explain its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError
from icl.evaluation.metrics import evaluate
from icl.io.cells import as_text, shown
from icl.io.labels import read_labels
from icl.io.options import DEFAULT_METHOD, TableOptions
from icl.io.table import Chunk, Table
from icl.tabular.model import TableModel, Training
from icl.tabular.reasons import Reason, as_sentence, find_explainer, find_reasons
from icl.tabular.schema import ValueReader, label_position
from icl.tabular.summary import CellTally, describe_table, describe_use
from icl.tabular.training_rows import FIT_CELLS

#: Called with the name of a stage, the rows done and the rows in all (0 if that is unknown).
Progress = Callable[[str, int, int], None]

_SPELLING_ROWS = 20_000
#: Encoded rows can be far wider than the table's, so they are scored in steps of this many features.
_FEATURES_AT_ONCE = 2_000_000
_EXPLAINED_AT_ONCE = 256
_MAX_STRAYS_KEPT = 100_000


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show none."""


@dataclass
class Scored:
    """A table's results. Only these few numbers a row are held in memory."""

    table: Table
    model: TableModel
    reader: ValueReader
    #: Whether the model was fitted on this very table.
    is_own_training: bool
    scores: Floats
    #: The rows from most to least anomalous. Ties keep the table's order.
    order: Ints
    flagged: NDArray[np.bool_]
    #: Which rows are flagged, in words.
    rule: str
    summary: list[str]
    reasons: dict[int, list[Reason]] = field(default_factory=dict)
    #: For rows with cells that could not be read, a remark on those.
    strays: dict[int, str] = field(default_factory=dict)
    #: In percent, when the table has labels of both kinds.
    metrics: dict[str, float] = field(default_factory=dict)
    #: The columns named in --ignore, now or in training, which the page must not hold.
    ignored: set[int | None] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.ranks = np.empty(len(self.order), dtype=np.int64)
        self.ranks[self.order] = np.arange(1, len(self.order) + 1)

    def reason_text(self, row: int) -> str:
        parts = [as_sentence(self.reasons[row])] if row in self.reasons else []
        if not parts and self.flagged[row]:
            parts = ["not explained: raise --explain"]
        return "; ".join([*parts, self.strays[row]] if row in self.strays else parts)

    @property
    def identifier(self) -> int | None:
        """The column by which the user knows a row."""
        names = (column.name for column in self.model.columns if column.why == "identifier")
        return next((j for j in map(self.table.find, names) if j is not None and j not in self.ignored), None)

    @property
    def verdict(self) -> str:
        count, rows = int(self.flagged.sum()), len(self.flagged)
        return f"Flagged {count:,} of {rows:,} rows ({100 * count / rows:.3g}%): {self.rule}."


def score(
    table: Table,
    model: TableModel | Training,
    options: TableOptions,
    top: int | None = None,
    explain: int | None = None,
    progress: Progress = no_progress,
) -> Scored:
    """Score `table` with a model, or with the `Training` that was done on this very table.

    `top` flags that many rows in place of the threshold; `explain` is how many of the highest get reasons.
    """
    check_counts(top, explain)
    own = model if isinstance(model, Training) else None
    model = model.model if isinstance(model, Training) else model
    if own:
        reader = own.reader
    else:
        sample = table.sample(min(_SPELLING_ROWS, FIT_CELLS // len(table.names)), seed=0)
        reader = ValueReader(model.columns, table, sample, options)
    label = label_position(table, options)
    if label in reader.positions:
        raise InputError(
            f"The model was fitted with {shown(table.names[label])!r} as a feature, so that cannot be the "
            "label. Fit it again with the same --label."
        )
    labels = None if label is None else read_labels(table, label, options)

    scores = np.full(table.n_rows, np.nan)
    if own:
        scores[own.rows] = own.scores
    tally, strays = _score_chunks(model, reader, scores, progress)
    order = np.argsort(-scores, kind="stable")
    if top is None:
        flagged = scores > model.threshold
        rule = f"those whose {model.method} score is above {model.threshold:.4g}, {model.rule}"
    else:
        flagged = np.zeros(len(scores), dtype=bool)
        flagged[order[:top]] = True
        rule = f"those with the highest {model.method} scores (--top)"
    summary = [*describe_table(table), *describe_use(model.columns, reader), *tally.lines()]
    scored = Scored(
        table, model, reader, own is not None, scores, order, flagged, rule, summary, strays=strays
    )
    names = [name.strip() for text in options.ignore for name in (text, *text.split(","))]
    scored.ignored = set(map(table.find, names + [c.name for c in model.columns if c.why == "--ignore"]))
    _explain(scored, _rows_to_explain(scored) if explain is None else explain, progress)
    if labels:
        summary.append(f"  {labels[1]}")
        _measure(scored, labels[0])
    return scored


def check_counts(top: int | None, explain: int | None) -> None:
    for flag, count, least in (("--top", top, 1), ("--explain", explain, 0)):
        if count is not None and count < least:
            raise InputError(f"{flag} {count} is not a number of rows. Give {least} or more.")


def _score_chunks(
    model: TableModel, reader: ValueReader, scores: Floats, progress: Progress
) -> tuple[CellTally, dict[int, str]]:
    """Fill in the scores that are NaN."""
    tally = CellTally(reader)
    strays: dict[int, str] = {}
    step = max(1, _FEATURES_AT_ONCE // model.detector.n_features_in_)
    for chunk in reader.table.chunks():
        progress("Scoring", int(chunk.rows[0]), len(scores))
        values = reader.values(chunk)
        tally.add(chunk, values)
        _remember_strays(strays, reader, chunk, values)
        open_rows = np.flatnonzero(np.isnan(scores[chunk.rows]))
        for start in range(0, len(open_rows), step):
            at = open_rows[start : start + step]
            scores[chunk.rows[at]] = model.scores(values[at])
    tally.check_readable()
    return tally, strays


def _remember_strays(strays: dict[int, str], reader: ValueReader, chunk: Chunk, values: Floats) -> None:
    stray = np.isinf(values)
    for k in np.flatnonzero(stray.any(axis=0)):
        j, at = reader.positions[k], np.flatnonzero(stray[:, k])[: max(0, _MAX_STRAYS_KEPT - len(strays))]
        for row, text in zip(
            chunk.rows[at].tolist(), as_text(chunk.columns[j].take(at)).to_pylist(), strict=True
        ):
            remark = f"{shown(reader.table.names[j])} = {shown(text)} (not a {reader.used[k].kind})"
            strays[row] = f"{strays[row]}; {remark}" if row in strays else remark


def _rows_to_explain(scored: Scored) -> int:
    """The flagged rows and the nearest misses, but not so many that explaining outlasts scoring."""
    rows = len(scored.scores)
    return max(min(int(scored.flagged.sum()), max(2000, rows // 50)), min(100, rows // 20), 10)


def _explain(scored: Scored, count: int, progress: Progress) -> None:
    rows = scored.order[:count]
    if len(rows) < scored.flagged.sum():
        scored.summary.append(f"  Only the {len(rows):,} highest rows are given reasons (--explain).")
    if not len(rows):
        return
    explainer = find_explainer(scored.model)
    if type(explainer) is not type(scored.model.detector):
        scored.summary.append(
            f"  {scored.model.method} cannot give reasons, so they come from {DEFAULT_METHOD}."
        )
    chunk = scored.table.take(rows)
    for start in range(0, len(rows), _EXPLAINED_AT_ONCE):
        progress("Explaining", start, len(rows))
        part = chunk.take(np.arange(start, min(start + _EXPLAINED_AT_ONCE, len(rows))))
        found = find_reasons(scored.model, explainer, scored.reader, part)
        scored.reasons.update(zip(part.rows.tolist(), found, strict=True))


def _measure(scored: Scored, labels: Floats) -> None:
    known = ~np.isnan(labels)
    y, flagged = labels[known].astype(int), scored.flagged[known]
    if not known.all():
        scored.summary.append(f"  Rows without a label, left out of the metrics: {(~known).sum():,}.")
    if metrics := evaluate(y, scored.scores[known]):
        metrics["f1_flagged"] = float(200 * y[flagged].sum() / (y.sum() + flagged.sum()))
        scored.metrics = metrics
    else:
        scored.summary.append(
            "  The labels are all of one kind, so there is no AUC, average precision or F1."
        )


def describe_metrics(metrics: dict[str, float]) -> str:
    return (
        "Against the labels: AUC {auc:.1f}%, average precision {average_precision:.1f}%, "
        "F1 {f1_flagged:.1f}% for the flagged rows and {f1:.1f}% if as many are flagged as are labelled."
    ).format(**metrics)
