"""One pass over a table: its rows' scores, and the exceptions that show only in the text or across rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats, Ints
from icl.core.wording import listed
from icl.io.cells import as_text, distinct_values, is_blank, is_text, shown
from icl.io.table import Chunk
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.copies import are_reloaded, first_copies
from icl.tabular.cell_model.groups import combined
from icl.tabular.cell_model.model import Practice
from icl.tabular.cell_model.scorer import CellScorer
from icl.tabular.cell_model.shapes import difference
from icl.tabular.detector_model import DetectorModel
from icl.tabular.findings import OUTRIGHT, Finding, group
from icl.tabular.progress import Progress
from icl.tabular.reasons import WHOLE_ROW, Cell, Reason, join_slips
from icl.tabular.schema import ValueReader

#: Exceptions are held as Python objects, so at most this many rows have theirs listed.
MOST_LISTED = 200_000
_CELLS_AT_ONCE = 60_000


class Examination:
    def __init__(
        self,
        scorer: CellScorer | DetectorModel,
        reader: ValueReader,
        scores: Floats,
        progress: Progress,
        watch: Callable[[Chunk, Floats], None] = lambda chunk, values: None,
    ) -> None:
        """Fills in the `scores` that are NaN. `watch` sees each chunk and its values."""
        self.scorer, self.reader, self.scores, self.progress = scorer, reader, scores, progress
        #: Each row's exceptions, the gravest first once it is explained.
        self.cells: defaultdict[int, list[Cell]] = defaultdict(list)
        self.model = model = scorer.model if isinstance(scorer, CellScorer) else None
        names = {column.name: k for k, column in enumerate(reader.checked) if k not in reader.ignored}
        self.shapes = {names[s.name]: s for s in (model.shapes if model else []) if s.name in names}
        self.examples: dict[int, str] = {}
        misfits: dict[int, list[Ints]] = {k: [] for k in self.shapes}
        hashes = {k: np.zeros(len(scores), np.uint64) for k, s in self.shapes.items() if s.is_unique}
        whole = np.zeros(len(scores), np.uint64)
        for chunk in reader.table.chunks():
            progress("Scoring", int(chunk.rows[0]), len(scores))
            watch(chunk, values := reader.values(chunk))
            if len(at := np.flatnonzero(np.isnan(scores[chunk.rows]))):
                scores[chunk.rows[at]] = scorer.scores(values[at])
            for i, k in np.argwhere(np.isinf(values))[: max(0, MOST_LISTED - len(self.cells))].tolist():
                claim = f"not a {reader.used[k].kind}"
                text = as_text(chunk.columns[reader.places[k]].slice(i, 1))[0].as_py()
                self._add(int(chunk.rows[i]), Reason(k, "stray", claim, claim=f"is {claim}"), text)
            for k in names.values() if model else ():
                cells, is_amount = reader.cells(chunk, k), reader.checked[k].is_amount
                keys = values[:, k] if is_amount else _hashed(*distinct_values(cells))
                whole[chunk.rows] = combined(whole[chunk.rows], keys)
                if k in hashes:
                    hashes[k][chunk.rows] = _hashed(*distinct_values(cells)) if is_amount else keys
                if k in self.shapes and is_text(cells):
                    odd = self.shapes[k].misfits(cells)
                    self.examples[k] = self.examples.get(k) or self.shapes[k].example(cells)
                    misfits[k].append(chunk.rows[odd[np.isfinite(values[odd, k])] if is_amount else odd])
        #: The scores that the scorer gave, before any exception found here.
        self.given = scores.copy()
        if model:
            self._add_copies(whole, hashes, model.collision)
            for k, rows in misfits.items():
                self._add_misfits(k, np.concatenate([np.empty(0, int), *rows]))

    def explain(self, rows: Ints) -> None:
        """Add the scorer's reasons for these rows."""
        reader, step = self.reader, max(1, _CELLS_AT_ONCE // len(self.reader.used))
        chunk = reader.table.take(rows)
        for start in range(0, len(rows), step):
            self.progress("Explaining", start, len(rows))
            part = chunk.take(np.arange(start, min(start + step, len(rows))))
            texts = [as_text(part.columns[j]) for j in reader.positions]
            for i, reasons in enumerate(self.scorer.reasons(reader.values(part))):
                row = int(part.rows[i])
                known, self.cells[row] = self.cells[row], []
                # The gravest reason carries the row's score. A detector's reasons all do.
                best = reasons[0].score if reasons else 0
                for reason in reasons:
                    score = self.given[row] if reason.score == best else min(reason.score, self.given[row])
                    self._add(row, replace(reason, score=score), texts[reason.column][i].as_py())
                self._merge(row, known)
        join_slips(self.cells.values())

    def set_aside(self, findings: Iterable[Finding]) -> None:
        """Take these findings' cells from their rows, whose scores fall to those of their other cells."""
        usual = float(np.median(self.given))
        for cell in (cell for finding in findings for cell in finding.cells):
            partner = cell.reason.partner if cell.reason and cell.reason.kind == "swap" else None
            rest = [other for other in self.cells[cell.row] if other is not cell]
            self.cells[cell.row] = rest = [o for o in rest if o.reason and o.reason.column != partner]
            self.scores[cell.row] = max([min(usual, c.DISAGREES - 1), *(other.score for other in rest)])

    def findings(self, threshold: float) -> list[Finding]:
        found = (cell for cells in self.cells.values() for cell in cells if cell.score > threshold)
        return group(found, self.reader.checked)

    def learn_practice(self) -> list[Practice]:
        """The findings that training rows have often enough to be their habit. They are set aside."""
        if len(rows := np.flatnonzero(self.scores > c.THRESHOLD)[:MOST_LISTED]):
            self.explain(rows)
        habits = [f for f in self.findings(c.THRESHOLD) if f.count >= c.FEWEST and f.kind != "misspelt"]
        self.set_aside(habits)
        return [Practice(f.stem, f.count / len(self.scores), float(f.cells[0].score)) for f in habits]

    def usual(self, threshold: float) -> list[Finding]:
        """What the training rows also had, as long as it is neither far more frequent nor far graver now."""
        habits, found = {p.id: p for p in (self.model.practice if self.model else [])}, []
        for finding in self.findings(threshold) if habits else ():
            _, rate, highest = habits.get(finding.stem, ("", 0, -math.inf))
            # Mild surprises come at the rate of false alarms, so only the others show a growth.
            count = sum(cell.score > c.THRESHOLD or finding.kind in OUTRIGHT for cell in finding.cells)
            if count <= c.GROWTH * ((expected := rate * len(self.scores)) + math.sqrt(expected)) + 2:
                found += [cell for cell in finding.cells if cell.score <= highest + c.DISAGREES]
        return group(found, self.reader.checked)

    def _add(self, row: int, reason: Reason, text: str) -> None:
        if reason.kind == "stray":
            reason = replace(reason, mark=difference(text, "9"))
        # Such a cell holds its own number, as in C1234.
        if reason.kind == "stray" and reason.mark in ("prefix", "suffix"):
            reason = replace(reason, remark=reason.claim.removeprefix("is "), expected=math.nan)
        expected = "" if math.isnan(reason.expected) else self.reader.text_of(reason.column, reason.expected)
        if expected and self.reader.checked[reason.column].kind == "key":
            reason = replace(reason, remark=reason.remark.replace("another value", shown(expected), 1))
        self.cells[row].append(Cell(row, float(reason.score), reason, text, expected))
        self.scores[row] = max(self.scores[row], reason.score)

    def _merge(self, row: int, known: list[Cell]) -> None:
        """One reason for each cell: the scorer's, unless that is too weak to flag the row."""
        best: dict[int, Cell] = {}
        # A number or date in another format is explained by that, whatever its value.
        first = [
            o
            for o in known
            if o.reason and o.reason.kind == "shape" and self.reader.checked[o.reason.column].is_amount
        ]
        for cell in sorted(first + self.cells[row] + known, key=lambda cell: -min(cell.score, c.THRESHOLD)):
            best.setdefault(cell.reason.column if cell.reason else WHOLE_ROW, cell)
        cells = sorted(best.values(), key=lambda cell: -cell.score)
        if not self.cells[row] and (not known or self.given[row] > c.THRESHOLD):
            cells.append(Cell(row, float(self.given[row]), None))
        self.cells[row], reasons = cells, [cell.reason for cell in cells if cell.reason]
        unfit = [reason for reason in reasons if reason.kind in ("stray", "unseen", "shape", "blank")]
        # Where unreadable cells are rare, one that comes with two more misfits has one cause with them.
        if len(unfit) >= 3 and any(r.kind == "stray" and r.score > c.BEYOND_DOUBT for r in unfit):
            names = listed(shown(self.reader.checked[reason.column].name) for reason in reasons)
            shift = Reason(
                WHOLE_ROW, "shifted", f"{names} do not fit", claim="shifted, or from another table"
            )
            self.cells[row] = [Cell(row, cells[0].score, shift)]

    def _add_all(self, rows: Ints, reason: Callable[[int, str], Reason], k: int = WHOLE_ROW) -> None:
        """Exceptions score above the threshold, by more the rarer they are."""
        if len(rows) and self.model:
            lead = c.BARELY - math.log(len(rows) / len(self.scores)) / 2
            score, rows = max(c.THRESHOLD, self.model.threshold) + lead, rows[:MOST_LISTED]
            texts = as_text(self.reader.table.take(rows).columns[self.reader.places[k]]).to_pylist()
            for row, text in zip(rows.tolist(), texts, strict=True):
                self._add(row, replace(reason(row, text), score=score), text * (k != WHOLE_ROW))

    def _add_misfits(self, k: int, rows: Ints) -> None:
        outline, example = self.shapes[k].words, shown(self.examples.get(k, ""))
        words = f"written like {example}" if example and outline.startswith("written") else outline

        def reason(row: int, text: str) -> Reason:
            if is_blank(text):
                return Reason(
                    k, "blank", "never blank in training", claim="is blank", rule="it is always filled"
                )
            if (mark := difference(text, outline)) == "garbled":
                return Reason(k, "shape", mark, mark=mark, claim="is garbled")
            claim = "is written otherwise"
            return Reason(k, "shape", f"not {words}", rule=f"it is {words}", mark=mark, claim=claim)

        # Another export may write all its numbers or dates in another way, which the reader has understood.
        if len(rows) <= c.MOST_ERRORS * len(self.scores) or not self.reader.checked[k].is_amount:
            self._add_all(rows, reason, k)

    def _add_copies(self, whole: Array, identifiers: dict[int, Array], collision: float) -> None:
        rows, first = np.arange(len(whole)), first_copies(whole)
        is_copy = (first != rows) & ((np.bincount(first)[first] <= c.MOST_COPIES) | bool(identifiers))
        by_chance = collision * len(rows) ** 2 / 2
        most = max(by_chance / c.CHANCE, by_chance + 4 * math.sqrt(by_chance))
        # A design that has each combination of its few values several times is no second load.
        is_sparse = collision * (first == rows).sum() < c.MOST_ERRORS
        is_copy &= is_copy.sum() > most or (is_sparse and are_reloaded(first))
        claim = "an exact copy of an earlier one"
        self._add_all(
            rows[is_copy],
            lambda row, _: Reason(WHOLE_ROW, "duplicate", f"a copy of row {first[row] + 1}", claim=claim),
        )
        for k, hashes in identifiers.items():
            earlier, is_empty = first_copies(hashes), hashes == _hashed([""], rows[:1] * 0)

            def reason(row: int, text: str, k: int = k, earlier: Ints = earlier) -> Reason:
                if not text.strip():
                    return Reason(k, "blank", "an identifier", claim="is blank", rule="it names the row")
                remark, rule = f"also in row {earlier[row] + 1}", "each row has its own"
                return Reason(k, "repeated", remark, claim="repeats an earlier value", rule=rule)

            self._add_all(rows[((earlier != rows) | is_empty) & ~is_copy], reason, k)


def _hashed(texts: list[str], positions: Ints) -> Array:
    return pd.util.hash_array(np.array([text.strip() for text in texts], object), categorize=False)[positions]
