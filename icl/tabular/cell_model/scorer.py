"""Adapt the cell model to the table that it scores.

A change to a whole column is one finding. The column's cells are then judged against the scored table itself,
so that the change flags no row and the column's real faults are still found.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from icl.core.arrays import Array, Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.blame import find_reasons
from icl.tabular.cell_model.changes import Change, column_change, vanished_values
from icl.tabular.cell_model.fitting import Fitter
from icl.tabular.cell_model.keys import split_keys
from icl.tabular.cell_model.marks import too_fine
from icl.tabular.cell_model.model import CellModel, ColumnModel, cleaned
from icl.tabular.cell_model.periods import (
    after_moving,
    after_staying,
    next_period,
    running_total,
    with_lasting,
)
from icl.tabular.columns import Column
from icl.tabular.progress import Progress
from icl.tabular.reasons import Reason


@dataclass(frozen=True)
class CellScorer:
    """The cell model, adapted to the table that it scores."""

    model: CellModel
    changes: list[Change] = field(default_factory=list)
    #: Fitted on the scored table, for the rows that hold a new category: training says nothing about them.
    for_new: CellModel | None = None
    #: Reasons are cheap, so findings do not depend on --explain.
    always_explained, stand_in = 200_000, ""
    #: For each column, the number of levels in training.
    trained: list[float] = field(default_factory=list)

    def scores(self, values: Floats) -> Floats:
        scores = np.empty(len(values))
        for model, rows in self._shares(values):
            scores[rows] = model.scores(values[rows])
        return scores

    def reasons(self, values: Floats) -> list[list[Reason]]:
        found: dict[int, list[Reason]] = {}
        for model, rows in self._shares(values):
            found.update(zip(np.flatnonzero(rows).tolist(), find_reasons(model, values[rows]), strict=True))
        return [found[i] for i in range(len(values))]

    def _shares(self, values: Floats) -> list[tuple[CellModel, Array]]:
        is_new = np.any(values >= self.trained, axis=1) if self.for_new else np.zeros(len(values), dtype=bool)
        return [(m, rows) for m, rows in ((self.model, ~is_new), (self.for_new, is_new)) if m and rows.any()]


def adapt(
    model: CellModel, columns: list[Column], values: Floats, ignored: Collection[int], progress: Progress
) -> CellScorer:
    """Compare a sample of the scored table with training. `columns` come from `with_new_levels`."""
    np.clip(values, -c.LARGEST, c.LARGEST, out=values, where=np.isfinite(values))
    periods = {j: change for j in range(len(columns)) if (change := next_period(model, j, columns, values))}
    periods |= {
        j: change for j in range(len(columns)) if periods and (change := running_total(model, j, values))
    }
    # A counter may also name a customer, whose rows are still known.
    ran_on = [j for j in periods if columns[j].kind == "date" or model.parts[j].is_running]
    # Whether a date is filled says much about its row, and that can only be learned anew.
    optional = {j for j in ran_on if model.parts[j].blank_share}
    undated = {j for j, part in enumerate(model.parts) if any(optional & {*a.needs} for a in part.aspects)}
    parts = [
        after_moving(part, columns, periods, values)
        if j in periods
        else after_staying(part, model.columns, ran_on)
        for j, part in enumerate(model.parts)
    ]
    parts = [replace(p, is_filled=False, keys=[]) if j in ignored else p for j, p in enumerate(parts)]
    some = values[:: 1 + len(values) // c.LINEAR_ROWS]
    X = cleaned(columns, model.codes, some.copy())
    parts = [_with_slips(part, X) for part in parts]
    model = replace(model, parts=parts, changed=sorted(periods), ran_on=ran_on)
    if len(values) < c.SMALL_BATCH:
        return CellScorer(model, list(periods.values()))

    judged = np.isfinite(some)
    odd = ((model.surprises(some) > c.ODD) & judged).sum(axis=0) / np.maximum(judged.sum(axis=0), c.FEWEST)
    others = [j for j in range(len(columns)) if j not in ignored and j not in periods]
    changes = {
        j: change for j in others if (change := column_change(model, j, columns[j], values[:, j], odd[j]))
    }
    # A broken formula is reported once, on its last column, which is usually the computed one.
    for j in np.flatnonzero(odd >= c.MOST_ERRORS)[::-1].tolist():
        if not ({j} | parts[j].needs) & {*changes, *(() if j in periods else periods)}:
            # The formula is quoted only if it broke, since a key's value may have changed instead.
            check = parts[j].number
            is_broken = check and (check.regressions[0](X).surprise > c.ODD).mean() > c.MOST_ERRORS / 2
            rule = f"; in training {check.rules[0]}" if check and is_broken and check.rules[0] else ""
            changes[j] = Change(j, "relation", f"no longer fits the other columns{rule}")
    changed, is_odd = {*changes, *periods}, odd > c.GROWTH * c.RARE
    # An exact formula outlasts the passing of time, so its exceptions are no reason to learn it anew.
    causes = [{*changes} if part.number and part.number.is_formula else changed for part in parts]
    relearned = {j for j, part in enumerate(parts) if part.needs & causes[j] and is_odd[j]}
    relearned |= changed | undated
    # These columns disagree within a key that the model does not hold.
    split = {j for j in others for k in parts[j].withheld if split_keys(values[:, k], values[:, j])}
    vanished = [change for j in others if (change := vanished_values(parts[j], j, columns[j], values[:, j]))]
    if not relearned | split:
        return CellScorer(model, vanished)
    has_new = any(columns[j].has_levels and change.kind == "values" for j, change in changes.items())
    own = Fitter(columns, values, only=None if has_new else relearned | split).fit(progress)[0]
    own = replace(own, threshold=model.threshold, own=list(range(len(columns))), changed=sorted(changed))
    for j in split:
        parts[j] = _with_withheld(parts[j], own.parts[j])
    for j in relearned:
        parts[j] = with_lasting(own.parts[j], parts[j]) if j in periods else own.parts[j]
    adapted = replace(model, columns=columns, parts=parts, own=sorted(relearned), changed=sorted(changed))
    trained = [len(column.levels) if column.has_levels else np.nan for column in model.columns]
    found = [*changes.values(), *vanished, *periods.values()]
    return CellScorer(adapted, found, own if has_new else None, trained)


def _with_slips(part: ColumnModel, X: Floats) -> ColumnModel:
    """A rate of slips belongs to one table, so the batch's replaces that of training."""
    if not part.number:
        return part
    y = X[:, part.number.column]
    return replace(part, number=part.number.with_slips(X[too_fine(y)], y[~np.isnan(y)]))


def _with_withheld(part: ColumnModel, own: ColumnModel) -> ColumnModel:
    """Adds the batch's own rules for withheld keys. Their counts hold the judged row, unlike training's."""
    rules = [replace(r, counts=(r.counts - [0, 1]).clip(0)) for r in own.keys if r.key in part.withheld]
    return replace(part, keys=part.keys + rules)
