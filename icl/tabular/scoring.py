"""Score a table piece by piece, then rank, flag and explain its rows, and group them into findings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError
from icl.core.wording import counted
from icl.evaluation.metrics import evaluate
from icl.io.cells import NAME_WIDTH, as_text, shown
from icl.io.labels import read_labels
from icl.io.options import TableOptions
from icl.io.table import Table
from icl.tabular import DEFAULT_METHOD
from icl.tabular.chance import with_chance
from icl.tabular.examine import Examination
from icl.tabular.findings import ROUTINE, Finding, finding_id, group, is_accepted
from icl.tabular.model import TableModel, Training
from icl.tabular.progress import Progress, no_progress
from icl.tabular.reasons import MAX_REASONS, WHOLE_ROW, Cell
from icl.tabular.schema import ValueReader, label_position, named_positions
from icl.tabular.summary import CellTally, describe_table, describe_use

NO_SINGLE_CAUSE = "no single column stands out"
#: The id of flagged rows without reasons. They could hold any mistake, so they cannot be accepted.
_UNEXPLAINED = "row::unexplained"


@dataclass
class Scored:
    """A table's results. Only these few numbers a row are held in memory."""

    table: Table
    model: TableModel
    reader: ValueReader
    scores: Floats
    summary: list[str]
    #: The columns named in --ignore, now or in training, and the one by which the user knows a row.
    ignored: set[int | None]
    identifier: int | None
    #: For each explained row, its blamed cells.
    blamed: dict[int, list[Cell]]
    #: The findings that the user has set aside. They flag no row.
    accepted: list[Finding]
    #: Only rows up to this rank are given reasons.
    last_explained: int = 0
    #: In percent, when the table has labels of both kinds.
    metrics: dict[str, float] = field(default_factory=dict)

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
        name, text = (shown(part, NAME_WIDTH) for part in (self.name(cell.reason.column), cell.text))
        return f"{name} = {text or 'blank'}{remark}"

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

    @property
    def verdict(self) -> str:
        count, rows = int(self.flagged.sum()), len(self.flagged)
        verdict = f"Flagged {count:,} of {rows:,} rows ({100 * count / rows:.3g}%): {self.rule}."
        held = len(_rows(self.accepted))
        aside = counted(len(self.accepted), "accepted finding") + f", in {counted(held, 'row')}" * bool(held)
        return f"{verdict} Set aside {aside}." if self.accepted else verdict

    def rank(self, top: int | None) -> None:
        """Rank and flag the rows by their scores, and group their cells into findings."""
        self.order = np.argsort(-self.scores, kind="stable")
        self.ranks = np.empty_like(self.order)
        self.ranks[self.order] = np.arange(1, len(self.order) + 1)
        self.flagged = self.scores > self.model.threshold if top is None else self.ranks <= top
        name = "score" if self.model.method == DEFAULT_METHOD else f"{self.model.method} score"
        above = f"those whose {name} is above {self.model.threshold:.4g}, {self.model.rule}"
        self.rule = above if top is None else f"those with the highest {name}s (--top)"
        rows = self.order[: int(self.flagged.sum())].tolist()
        self.findings = group((cell for row in rows for cell in self.flagging(row)), self.reader.checked)
        if left := [Cell(row, 0.0, None) for row in rows if not self.blamed.get(row)]:
            sentence = f"No reason was sought for {counted(len(left), 'flagged row')}: raise --explain."
            self.findings.append(Finding(_UNEXPLAINED, None, "row", sentence, len(left), left))


def score(
    table: Table,
    model: TableModel | Training,
    options: TableOptions,
    top: int | None = None,
    explain: int | None = None,
    progress: Progress = no_progress,
    accept: Mapping[str, float] | None = None,
) -> Scored:
    """Score `table` with a model, or with the `Training` that was done on this very table.

    `top` flags that many rows in place of the threshold; `explain` is how many of the highest get reasons.
    The findings in `accept`, which comes from `accepted_scores`, are set aside.
    """
    scores = np.full(table.n_rows, np.nan)
    if isinstance(model, Training):
        scores[model.rows] = model.scores
        reader, scorer, model = model.reader, model.scorer, model.model
    else:
        reader, scorer = model.scorer_for(table, options, progress)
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
    summary += [f"  As in training, so not flagged: {finding.sentence}" for finding in usual]
    accept = accept or {}
    seen = found.findings(model.threshold) if accept else []
    accepted = group((c for f in seen for c in f.cells if is_accepted(f, [c], accept)), reader.checked)
    found.set_aside(accepted)

    names = [column.name for column in model.columns if column.why == "--ignore"]
    ignored = {*named_positions(table, options.ignore, "--ignore"), *map(table.find, names)}
    identifier = _identifier(table, model, options, ignored)
    scored = Scored(table, model, reader, scores, summary, ignored, identifier, dict(found.cells), accepted)
    scored.last_explained = last_explained
    scored.rank(top)
    findings = scored.findings
    if top is None and found.model:
        findings = with_chance(findings, found.model, len(scores), model.false_alarms)
    for j, kind, claim, mark, _ in scorer.changes:
        sentence = f"{shown(scored.name(j), NAME_WIDTH)} {claim}."
        findings.append(
            Finding(finding_id(kind, j, mark, reader.checked), j, kind, sentence, len(scores), [])
        )
    # Changes to whole columns, false alarms and what only --top flags are known only now.
    accepted += (late := [f for f in findings if is_accepted(f, f.cells, accept) and f.id != _UNEXPLAINED])
    last = {kind: place for place, kind in enumerate(ROUTINE, 1)}
    scored.findings = sorted((f for f in findings if f not in late), key=lambda f: last.get(f.kind, 0))
    scored.flagged[list(_rows(late) - _rows(scored.findings))] = False
    if labels:
        summary.append(f"  {labels[1]}")
        _measure(scored, labels[0])
    return scored


def check_counts(top: int | None, explain: int | None) -> None:
    for flag, count, least in (("--top", top, 1), ("--explain", explain, 0)):
        if count is not None and count < least:
            raise InputError(f"{flag} {count} is not a number of rows. Give {least} or more.")


def _rows(findings: list[Finding]) -> set[int]:
    return {cell.row for finding in findings for cell in finding.cells}


def _identifier(
    table: Table, model: TableModel, options: TableOptions, ignored: set[int | None]
) -> int | None:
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
    scorer, rows, above = found.scorer, len(found.scores), int((found.scores > model.threshold).sum())
    flagged, most = above if top is None else min(top, rows), max(scorer.always_explained, 2000, rows // 50)
    last = max(min(flagged, most), min(100, rows // 20), 10) if wanted is None else wanted
    if last < flagged:
        summary.append(f"  Only the {last:,} highest rows are given reasons (--explain).")
    # Rows above the threshold may yet be set aside, which makes room in --top.
    if count := max(last, min(above + (top or 0), most if wanted is None else scorer.always_explained)):
        if scorer.stand_in:
            summary.append(f"  {model.method} cannot give reasons, so they come from {scorer.stand_in}.")
        found.explain(np.argsort(-found.scores, kind="stable")[:count])
    return last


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
