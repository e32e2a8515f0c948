"""Score a table piece by piece, then rank, flag and explain its rows, and group them into findings."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError
from icl.core.wording import counted
from icl.evaluation.metrics import evaluate
from icl.io.cells import as_text, shown
from icl.io.labels import read_labels
from icl.io.options import TableOptions
from icl.io.table import Table
from icl.tabular.cell_model.changes import CellScorer, Change, adapt, with_new_levels
from icl.tabular.cell_model.constants import THRESHOLD
from icl.tabular.cell_model.model import CellModel
from icl.tabular.detector_model import STAND_IN, DetectorModel
from icl.tabular.examine import MOST_LISTED, Examination
from icl.tabular.findings import EXAMPLES, Finding, finding_id, group, with_chance
from icl.tabular.model import TableModel, Training
from icl.tabular.progress import Progress, no_progress
from icl.tabular.reasons import MAX_REASONS, WHOLE_ROW, Cell
from icl.tabular.schema import FIT_CELLS, ValueReader, label_position, named_positions
from icl.tabular.summary import CellTally, describe_table, describe_use
from icl.tabular.training_rows import cell_sample

NO_SINGLE_CAUSE = "no single column stands out: the row as a whole is unusual"
_SAMPLED_ROWS = 20_000


@dataclass
class Scored:
    """A table's results. Only these few numbers a row are held in memory."""

    table: Table
    model: TableModel
    reader: ValueReader
    scores: Floats
    #: The rows from most to least anomalous. Ties keep the table's order.
    order: Ints
    flagged: NDArray[np.bool_]
    #: Which rows are flagged, in words.
    rule: str
    summary: list[str]
    #: The columns named in --ignore, now or in training, and the one by which the user knows a row.
    ignored: set[int]
    identifier: int | None
    #: For each explained row, its blamed cells.
    blamed: dict[int, list[Cell]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    #: Set aside, since the user has accepted them or the training rows had them too. They flag no row.
    accepted: list[Finding] = field(default_factory=list)
    usual: list[Finding] = field(default_factory=list)
    #: Only rows up to this rank are given reasons.
    last_explained: int = 0
    #: In percent, when the table has labels of both kinds.
    metrics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ranks = np.empty(len(self.order), dtype=np.int64)
        self.ranks[self.order] = np.arange(1, len(self.order) + 1)

    def name(self, column: int) -> str:
        """A checked column's name in the scored table."""
        return self.table.names[self.reader.places[column]]

    def flagging(self, row: int) -> list[Cell]:
        """The cells for which this row is flagged, if it is."""
        cells = self.blamed.get(row, []) if self.flagged[row] else []
        return [cell for cell in cells if cell.score > self.model.threshold or cell.score >= cells[0].score]

    def cell_text(self, cell: Cell) -> str:
        if cell.reason is None:
            return NO_SINGLE_CAUSE
        if cell.reason.column == WHOLE_ROW:
            return cell.reason.remark
        remark = f" ({cell.reason.remark})" if cell.reason.remark else ""
        return f"{shown(self.name(cell.reason.column))} = {shown(cell.text) or 'blank'}{remark}"

    def reason_text(self, row: int) -> str:
        cells = self.blamed.get(row, [])
        if self.ranks[row] > self.last_explained:
            strays = [cell for cell in cells if cell.reason and cell.reason.kind == "stray"]
            return "; ".join(map(self.cell_text, strays)) or "not explained: raise --explain" * int(
                self.flagged[row]
            )
        return "; ".join(map(self.cell_text, (self.flagging(row) or cells)[:MAX_REASONS]))

    def reason_texts(self, rows: Ints) -> list[str]:
        return [
            self.reason_text(row) if row in self.blamed or self.flagged[row] else "" for row in rows.tolist()
        ]

    def blamed_positions(self, row: int) -> set[int]:
        """The table's columns that are blamed in this row, if it is flagged."""
        reasons = [cell.reason for cell in self.flagging(row) if cell.reason]
        return {self.reader.places[reason.column] for reason in reasons if reason.column != WHOLE_ROW}

    def row_names(self, rows: list[int]) -> dict[int, str]:
        """What the identifier column, if any, calls these rows."""
        if self.identifier is None or not rows:
            return dict.fromkeys(rows, "")
        cells = self.table.take(np.array(rows)).columns[self.identifier]
        return dict(zip(rows, as_text(cells).to_pylist(), strict=True))

    def finding_records(self) -> list[dict[str, Any]]:
        """The findings as plain data, for `attrs` and for the outputs that list them."""
        names = self.row_names([cell.row for finding in self.findings for cell in finding.cells[:EXAMPLES]])
        return [
            {
                "id": finding.id,
                "column": None if finding.column is None else self.name(finding.column),
                "kind": finding.kind,
                "count": finding.count,
                "sentence": finding.sentence,
                "examples": [
                    {
                        "row": cell.row,
                        "id": names[cell.row],
                        "value": cell.text,
                        "reason": self.cell_text(cell),
                    }
                    for cell in finding.cells[:EXAMPLES]
                ],
                "rows": [cell.row for cell in finding.cells] if finding.flags_rows else [],
            }
            for finding in self.findings
        ]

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
    accept: Collection[str] = (),
) -> Scored:
    """Score `table` with a model, or with the `Training` that was done on this very table.

    `top` flags that many rows in place of the threshold; `explain` is how many of the highest get reasons.
    The findings whose ids are in `accept` are set aside.
    """
    scores = np.full(table.n_rows, np.nan)
    if isinstance(model, Training):
        scores[model.rows] = model.scores
        reader, model = model.reader, model.model
        scorer = _own_scorer(model.fitted)
    else:
        reader, scorer = _prepare(table, model, options, progress)
    label = label_position(table, options)
    if label in reader.positions:
        raise InputError(
            f"The model was fitted with {shown(table.names[label])!r} as a feature, so that cannot be the "
            "label. Fit it again with the same --label."
        )
    labels = None if label is None else read_labels(table, label, options)

    tally = CellTally(reader)
    found = Examination(scorer, reader, scores, progress, tally.add)
    tally.check_readable()
    summary = [*describe_table(table), *describe_use(model.columns, reader), *tally.lines()]
    last_explained = _explain(found, model, top, explain, summary)
    found.set_aside(usual := found.usual(model.threshold))
    found.set_aside(
        accepted := [f for f in found.findings(model.threshold) if f.id in accept] if accept else []
    )

    order = np.argsort(-scores, kind="stable")
    name = "score" if isinstance(scorer, CellScorer) else f"{model.method} score"
    if top is None:
        flagged, rule = (
            scores > model.threshold,
            f"those whose {name} is above {model.threshold:.4g}, {model.rule}",
        )
    else:
        flagged, rule = np.zeros(len(scores), dtype=bool), f"those with the highest {name}s (--top)"
        flagged[order[:top]] = True
    ignored = set(named_positions(table, options.ignore, "--ignore"))
    ignored |= {
        j
        for column in model.columns
        if column.why == "--ignore" and (j := table.find(column.name)) is not None
    }
    identifier = _identifier(table, model, options, ignored)
    scored = Scored(table, model, reader, scores, order, flagged, rule, summary, ignored, identifier)
    scored.blamed, scored.last_explained, scored.usual = dict(found.cells), last_explained, usual
    findings = _findings(scored, scorer.changes if isinstance(scorer, CellScorer) else [], top is None)
    scored.findings = [finding for finding in findings if finding.id not in accept]
    scored.accepted = accepted + [finding for finding in findings if finding.id in accept]
    if labels:
        summary.append(f"  {labels[1]}")
        _measure(scored, labels[0])
    return scored


def check_counts(top: int | None, explain: int | None) -> None:
    for flag, count, least in (("--top", top, 1), ("--explain", explain, 0)):
        if count is not None and count < least:
            raise InputError(f"{flag} {count} is not a number of rows. Give {least} or more.")


def _own_scorer(fitted: CellModel | DetectorModel) -> CellScorer | DetectorModel:
    if isinstance(fitted, DetectorModel):
        return fitted
    return CellScorer(replace(fitted, own=list(range(len(fitted.columns)))))


def _prepare(
    table: Table, model: TableModel, options: TableOptions, progress: Progress
) -> tuple[ValueReader, CellScorer | DetectorModel]:
    """Match the model's columns to another table's, and let the cell model see what has changed."""
    sample = table.sample(min(_SAMPLED_ROWS, FIT_CELLS // len(table.names)), seed=0)
    reader = ValueReader(model.columns, table, sample, options)
    if isinstance(model.fitted, DetectorModel):
        return reader, model.fitted
    grown = {
        column.name: with_new_levels(column, reader.cells(sample, k), model.fitted.parts[k].novelty)
        for k, column in enumerate(reader.used)
        if column.has_levels
    }
    reader = ValueReader([grown.get(column.name, column) for column in model.columns], table, sample, options)
    values = cell_sample(reader, seed=0)[1] if len(sample) < table.n_rows else reader.values(sample)
    return reader, adapt(model.fitted, reader.used, values, reader.ignored, progress)


def _identifier(table: Table, model: TableModel, options: TableOptions, ignored: set[int]) -> int | None:
    if options.id is not None:
        found = [table.require(options.id, "--id")]
    else:
        names = [c.name for why in ("--id", "identifier") for c in model.columns if c.why == why]
        found = [j for j in map(table.find, names) if j is not None]
    return next((j for j in found if j not in ignored), None)


def _explain(
    found: Examination, model: TableModel, top: int | None, wanted: int | None, summary: list[str]
) -> int:
    """By default the flagged rows and the nearest misses, but so few that explaining stays quick."""
    scorer, rows = found.scorer, len(found.scores)
    flagged = int((found.scores > model.threshold).sum()) if top is None else min(top, rows)
    affordable = min(flagged, MOST_LISTED if found.model else max(2000, rows // 50))
    last = max(affordable, min(100, rows // 20), 10) if wanted is None else wanted
    if last < flagged:
        summary.append(f"  Only the {last:,} highest rows are given reasons (--explain).")
    # The cell model's reasons are cheap, so its findings do not depend on --explain.
    if count := max(last, affordable * bool(found.model)):
        if isinstance(scorer, DetectorModel) and type(scorer.explainer) is not type(scorer.detector):
            summary.append(f"  {model.method} cannot give reasons, so they come from {STAND_IN}.")
        found.explain(np.argsort(-found.scores, kind="stable")[:count])
    return last


def _findings(scored: Scored, changes: list[Change], by_threshold: bool) -> list[Finding]:
    """Faults first, then changes to whole columns, then what chance would flag."""
    rows, columns = scored.order[: int(scored.flagged.sum())].tolist(), scored.reader.checked
    findings = group((cell for row in rows for cell in scored.flagging(row)), columns)
    if by_threshold and isinstance(scored.model.fitted, CellModel):
        findings = with_chance(findings, THRESHOLD, 3 + scored.model.false_alarms * len(scored.scores) * 1.5)
    if left := [Cell(row, 0.0, None) for row in rows if not scored.blamed.get(row)]:
        sentence = f"No reason was sought for {counted(len(left), 'flagged row')}: raise --explain."
        findings.append(Finding("row::unexplained", None, "row", sentence, len(left), left))
    for j, kind, claim, mark in changes:
        name, sentence = finding_id(kind, j, mark, columns), f"{shown(columns[j].name)} {claim}."
        findings.append(Finding(name, j, kind, sentence, len(scored.scores), [], False))
    return sorted(findings, key=lambda finding: {"period": 1, "chance": 2}.get(finding.kind, 0))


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
