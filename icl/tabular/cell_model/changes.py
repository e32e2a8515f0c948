"""Changes to a whole column since training: a new month, a new category, a column gone blank, another unit.

Each is one finding. The column's cells are then judged against the scored table itself, so that the change
flags no row and the column's real faults are still found.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from icl.core.arrays import Array, Floats
from icl.core.wording import counted, listed
from icl.io.cells import TEXT, shown
from icl.tabular.cell_model.blame import find_reasons
from icl.tabular.cell_model.groups import group_keys
from icl.tabular.cell_model.model import CODE_IS_BLANK, CellModel
from icl.tabular.cell_model.ranges import Range
from icl.tabular.cell_model.tails import POPULATION
from icl.tabular.column_types import level_counts
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.features import DATE_HORIZON
from icl.tabular.progress import Progress
from icl.tabular.reasons import Reason
from icl.tabular.training_rows import MIN_ROWS

_COMPARED_ROWS = 5000
#: About one sound cell in 200 is more surprising than this.
_ODD = 6.0
#: Up to this share of odd cells is no sign that a column has changed.
_DRIFT = 0.01
_PERIOD_NAME = re.compile(r"year|quarter|month|week|day|period|date", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    """A finding about a whole column, before its rows are counted."""

    column: int
    #: "period" for the passing of time, which is no fault.
    kind: str
    subject: str
    ending: str
    #: Which of the column's values it concerns.
    holds: Callable[[Floats], Array] = np.isfinite

    def sentence(self, rows: int) -> str:
        extent = "" if self.holds is np.isfinite else f" in {counted(rows, 'row')}"
        return f"{self.subject}{extent}{self.ending}."


@dataclass(frozen=True)
class CellScorer:
    """The cell model, adapted to the table that it scores."""

    model: CellModel
    changes: list[Change] = field(default_factory=list)
    #: Fitted on the scored table, for the rows that hold a new category: training says nothing about them.
    for_new: CellModel | None = None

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
        if self.for_new is None:
            return [(self.model, np.ones(len(values), dtype=bool))]
        limits = [len(column.levels) if column.has_levels else np.nan for column in self.model.columns]
        is_new = np.asarray((values >= limits).any(axis=1))
        return [
            (model, rows) for model, rows in ((self.model, ~is_new), (self.for_new, is_new)) if rows.any()
        ]


def with_new_levels(column: Column, cells: pa.Array, novelty: float) -> Column:
    """`column` with those values added that training did not hold and many of `cells` do."""
    levels = sorted(level_counts(cells).values(), key=lambda level: -level[1])
    codes = column.codes(pa.array([text for text, _ in levels], TEXT))
    new = [(text, count, code) for (text, count), code in zip(levels, codes, strict=True) if code < 0]
    is_renewed = sum(count for _, count, _ in new) >= max(
        MIN_ROWS, len(cells) * max(0.1, 3 * np.exp(-novelty))
    )
    least = 2 if is_renewed else max(MIN_ROWS, len(cells) / 100)
    # A misspelling in a few dozen rows is still a misspelling.
    added = [
        text for text, count, code in new if count >= least and (code == UNSEEN or count >= len(cells) / 10)
    ]
    return replace(column, levels=(*column.levels, *added))


def frequent_codes(model: CellModel) -> list[Change]:
    """The codes for missing that are too common to flag their rows."""
    return [
        Change(
            j,
            "code",
            f"{shown(model.columns[j].name)} is {' or '.join(f'{code:.12g}' for code in known.codes)}",
            ", which looks like a code for missing and was taken as blank",
            lambda values, codes=known.codes: np.isin(values, codes),  # type: ignore[misc]
        )
        for j, known in model.ranges.items()
        if known.code_share >= CODE_IS_BLANK
    ]


def adapt(
    model: CellModel, columns: list[Column], values: Floats, ignored: Collection[int], progress: Progress
) -> CellScorer:
    """Compare a sample of the scored table with training. `columns` come from `with_new_levels`."""
    some = values[:: 1 + len(values) // _COMPARED_ROWS]
    judged = ~np.isnan(some) & ~np.isinf(some)
    is_odd = model.surprises(some) > _ODD
    odd = (is_odd & judged).sum(axis=0) / np.maximum(judged.sum(axis=0), 1)
    changes = {
        j: change
        for j in range(len(columns))
        if j not in ignored and (change := _change_by_itself(model, j, columns[j], some[:, j], odd[j]))
    }
    relearned = set(changes)
    # The last column of a broken rule is usually the computed one, and speaks for the others.
    for j in reversed(range(len(columns)) if len(some) >= MIN_ROWS else ()):
        if j not in changes and model.parts[j].needs & set(changes) and odd[j] > 0.03:
            relearned.add(j)
        elif j not in changes and odd[j] >= _most(len(some)) and judged[:, j].sum() >= MIN_ROWS:
            rule = check.rules[0] if (check := model.parts[j].number) else ""
            subject = f"{shown(columns[j].name)} no longer fits the other columns"
            changes[j] = Change(j, "relation", subject, f"; in training {rule}" * bool(rule))
            relearned.add(j)
    relearned |= {j for j, part in enumerate(model.parts) if part.needs & set(changes) and odd[j] > 0.03}
    for j in sorted(set(range(len(columns))) - relearned):
        if odd[j] > _DRIFT and _has_drifted(model, j, model.cleaned(some[is_odd[:, j] & judged[:, j]])):
            subject = f"{shown(columns[j].name)} has new usual values for some groups of rows"
            changes[j] = Change(j, "period" if odd[j] < POPULATION else "relation", subject, "")
            relearned.add(j)
    if not relearned:
        return CellScorer(model, frequent_codes(model))

    has_new = any(new.levels != old.levels for new, old in zip(columns, model.columns, strict=True))
    if len(values) < MIN_ROWS:
        own = replace(model, parts=[replace(part, number=None, aspects=[]) for part in model.parts])
    else:
        own = CellModel.fit(columns, values, 0, True, progress, None if has_new else relearned)[0]
    own = replace(own, threshold=model.threshold, own=list(range(len(columns))))
    parts = [own.parts[j] if j in relearned else part for j, part in enumerate(model.parts)]
    adapted = replace(model, parts=parts, own=sorted(relearned), changed=sorted(changes))
    return CellScorer(adapted, [*changes.values(), *frequent_codes(adapted)], own if has_new else None)


def _has_drifted(model: CellModel, j: int, odd_rows: Floats) -> bool:
    """Whether column j's odd cells come in groups, as when some products have new prices."""
    number = model.parts[j].number
    found = [regression.stages.baseline.groups for regression in (number.regressions if number else [])]
    sizes = [
        np.unique(group_keys(groups.factors, odd_rows), return_counts=True)[1] for groups in found if groups
    ]
    return len(odd_rows) >= 20 and any((counts == 1).sum() < 0.75 * len(odd_rows) for counts in sizes)


def _most(rows: int) -> float:
    """The share of odd cells that makes a column changed. A few rows must show it more clearly."""
    return 0.3 if rows >= 50 else 0.7


def _change_by_itself(model: CellModel, j: int, column: Column, values: Floats, odd: float) -> Change | None:
    name, part, old = shown(column.name), model.parts[j], len(model.columns[j].levels)
    kind = "period" if _PERIOD_NAME.search(column.name) else "values"
    if added := column.levels[old:]:
        subject = f"{name} has the new value{'s' * (len(added) > 1)} {listed(map(shown, added), 5)}"
        return Change(j, kind, subject, "", lambda values: values >= old)

    newly_blank = (column.blanks(values).mean() - part.blank_share) / max(1 - part.blank_share, 1e-9)
    if newly_blank >= _most(len(values)) and len(values) * (1 - part.blank_share) >= MIN_ROWS:
        return Change(
            j, "blank", f"{name} is blank", f"; in training {part.blank_share:.0%} of it was", column.blanks
        )
    if part.number is None:
        return None
    trained = part.number.range
    known = values[trained.covers(values)]
    if not len(known):
        return None
    low, high = trained.tails.usual
    was = f"; in training it was {_span(column, low, high)}"
    now = _span(column, *np.quantile(known, [0.02, 0.98], method="nearest"))
    if (
        column.kind == "date"
        and ((known > high + trained.step) & (known < high + DATE_HORIZON)).mean() >= 0.1
    ):
        return Change(j, "period", f"{name} is now {now}", was)
    if len(known) < MIN_ROWS:
        return None
    is_far = trained.surprise(known) > _ODD
    is_shifted = len(known) >= 50 and odd > 0.03 and abs(np.sign(known - trained.median).mean()) > 0.5
    if is_far.mean() >= _most(len(known)) or is_shifted:
        if kind != "period" and (factor := _unit_factor(trained, known)):
            size = f"{factor:g} times" if factor > 1 else f"1/{1 / factor:g} of"
            return Change(
                j, "unit", f"{name} is about {size} what it was in training", ", as after a change of unit"
            )
        return Change(j, kind, f"{name} is now {now}", was)
    repeated, counts = np.unique(known[is_far], return_counts=True)
    if len(new := repeated[counts >= max(MIN_ROWS, 0.1 * len(known))]):
        subject = f"{name} is {listed(map(column.format, new))}"
        return Change(j, kind, subject, was, lambda values: np.isin(values, new))
    return None


def _unit_factor(trained: Range, known: Floats) -> float | None:
    """The factor by which the values have grown, if dividing by it makes them ordinary again."""
    low, high = trained.tails.usual
    if (
        not trained.median
        or high - low < 2 * trained.step
        or (factor := np.median(known) / trained.median) <= 0
    ):
        return None
    if 2 / 3 < factor < 1.5 or (trained.remoteness(known / factor) > _ODD).mean() > 0.05:
        return None
    power = 10.0 ** round(np.log10(factor))
    if 0.8 < factor / power < 1.25:
        return float(power)
    return float(f"{factor:.2g}") if factor > 1 else 1 / float(f"{1 / factor:.2g}")


def _span(column: Column, low: float, high: float) -> str:
    first, last = column.format(low), column.format(high)
    return first if first == last else f"about {first} to {last}"
