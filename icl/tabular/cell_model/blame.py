"""Name the cells whose repair explains a row. One wrong cell makes those predicted from it look wrong too."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.io.cells import shown
from icl.io.dates import DAY
from icl.tabular.cell_model.checks import DISAGREES, CategoryCheck, NumberCheck, aspect_of
from icl.tabular.cell_model.model import CellModel
from icl.tabular.columns import UNSEEN
from icl.tabular.reasons import MAX_REASONS, Kind, Reason

#: Repairs are tried for this many of a row's most surprising cells.
_SUSPECTS = 4
#: Below this, a surprise is ordinary noise and does not count against a repair.
_NOISE = 4.0


@dataclass(frozen=True)
class _Verdicts:
    """For each cell, of shape (rows, columns): what its most surprised check makes of it."""

    surprise: Floats
    #: The value that would fit, on the column's grid; NaN where a blank would.
    repair: Floats
    low: Floats
    high: Floats
    #: The position of that check among `ColumnModel.checks`, or -1 for a cell that is wrong outright.
    source: Ints
    #: For a number, which of its regressions gave the repair.
    regression: Ints


def find_reasons(model: CellModel, values: Floats) -> list[list[Reason]]:
    """For each row, its blamed cells, the gravest first."""
    found: list[list[Reason]] = [[] for _ in values]
    values, rows = values.copy(), np.arange(len(values))
    blamed = np.zeros(values.shape, dtype=bool)
    least = min(DISAGREES, model.threshold + model.allowance)
    for _ in range(MAX_REASONS):
        verdicts = _judge(model, values[rows])
        surprise = np.where(blamed[rows], 0, verdicts.surprise)
        open_rows = np.flatnonzero(surprise.max(axis=1) > least)
        if not len(open_rows):
            break
        rows = rows[open_rows]
        culprits, partners = _culprits(
            model, values[rows], surprise[open_rows], verdicts.repair[open_rows], least
        )
        for i, row, j, k in zip(open_rows.tolist(), rows, culprits.tolist(), partners.tolist(), strict=True):
            if k < 0:
                found[row].append(_reason(model, values[row], verdicts, i, j))
                values[row, j] = verdicts.repair[i, j]
            else:
                for a, b in (sorted((j, k)), sorted((j, k))[::-1]):
                    remark = f"swapped with {shown(model.columns[b].name)}?"
                    found[row].append(Reason(a, "swap", remark, values[row, a], values[row, b], partner=b))
                values[row, [j, k]], blamed[row, k] = values[row, [k, j]], True
            blamed[row, j] = True
        # A further cell is named only if it would have flagged the row by itself.
        least = model.threshold + model.allowance
    return [reasons[:MAX_REASONS] for reasons in found]


def _judge(model: CellModel, values: Floats) -> _Verdicts:
    X = model.cleaned(values)
    surprise, (repair, low, high) = np.zeros(X.shape), np.full((3, *X.shape), np.nan)
    source, regression = np.full(X.shape, -1), np.zeros(X.shape, dtype=int)
    for j, part in enumerate(model.parts):
        surprise[:, j] = model.outright(j, values[:, j])
        for k, (check, prediction) in enumerate(zip(part.checks, model.predictions(j, X), strict=True)):
            leads = prediction.surprise > surprise[:, j]
            surprise[leads, j], source[leads, j] = prediction.surprise[leads], k
            if isinstance(check, NumberCheck):
                regression[:, j] = np.where(prediction.is_second, len(check.regressions) - 1, 0)
                digits = model.columns[j].decimals
                repair[:, j], low[:, j], high[:, j] = (
                    prediction.expected.round(digits),
                    prediction.low,
                    prediction.high,
                )
            elif check.aspect == "level":
                repair[:, j] = np.where(values[:, j] < UNSEEN, UNSEEN - 1 - values[:, j], prediction.expected)
            elif check.aspect in ("blank", "zero"):
                repair[leads & (prediction.expected == 1), j] = 0 if check.aspect == "zero" else np.nan
        if len(model.columns[j].levels) == 1:
            repair[:, j] = 0
    return _Verdicts(surprise, repair, low, high, source, regression)


def _culprits(
    model: CellModel, values: Floats, surprise: Floats, repair: Floats, least: float
) -> tuple[Ints, Ints]:
    """For each row, the cell whose repair leaves the least surprise; and the cell to swap it with, or -1."""
    n, d = values.shape
    suspects = np.argsort(-surprise, axis=1, kind="stable")[:, :_SUSPECTS]
    is_suspect = np.take_along_axis(surprise, suspects, axis=1) > min(least, DISAGREES)
    is_number = np.array([column.kind == "number" for column in model.columns]) & np.isfinite(values)
    candidates = []
    for i, cells in enumerate(suspects):
        cells = cells[is_suspect[i]].tolist()
        numbers = [j for j in cells if is_number[i, j]]
        swaps = list(combinations(numbers, 2))
        # One of two swapped numbers may look ordinary, so also try the cell that holds the expected value.
        for j in numbers:
            k = int(np.where(is_number[i], np.abs(values[i] - repair[i, j]), np.inf).argmin())
            swaps += [(j, k)] if k not in numbers and is_number[i, k] else []
        candidates += [(i, j, k) for j, k in [*((j, -1) for j in cells), *swaps]]
    row, first, second = np.array(candidates).T

    trials, at, is_swap = values[row], np.arange(len(row)), second >= 0
    trials[at, first] = np.where(is_swap, values[row, second], repair[row, first])
    trials[at[is_swap], second[is_swap]] = values[row, first][is_swap]
    left = np.maximum(model.surprises(trials) - _NOISE, 0).sum(axis=1)
    for j, known in model.ranges.items():
        guessed = (first == j) & ~is_swap & known.covers(trials[:, j])
        left[guessed] += np.maximum(known.remoteness(trials[guessed, j]) - 2 * _NOISE, 0)
    before = np.maximum(surprise - _NOISE, 0).sum(axis=1)[row]
    # If no repair helps, several cells are wrong together, and the most surprising one comes first.
    cost = np.where(left < 0.7 * before, left, before + 100 * is_swap) - 0.05 * surprise[row, first]
    # Among the equal parts of a rule, the later column is usually the one that was computed.
    cost -= 0.5 * first / d
    # A swap that fits uses no guessed value, so it is the better explanation where both cells were odd.
    cost += np.where(is_swap, np.where(surprise[row, second] > DISAGREES, -1.5, 1), 0)
    order = np.lexsort((cost, row))
    best = order[np.searchsorted(row[order], np.arange(n))]
    return first[best], second[best]


def _reason(model: CellModel, row: Floats, verdicts: _Verdicts, i: int, j: int) -> Reason:
    column, part = model.columns[j], model.parts[j]
    value, expected = float(row[j]), float(verdicts.repair[i, j])
    check = part.checks[verdicts.source[i, j]] if verdicts.source[i, j] >= 0 else None
    wanted = (
        f"expected {'' if column.has_levels or math.isnan(expected) else 'about '}{column.format(expected)}"
    )
    if isinstance(check, CategoryCheck):
        context = check.needs
        names = " and ".join(shown(model.columns[k].name) for k in context)
        partner = context[0] if context else None
        if check.aspect in ("weekend", "hour"):
            day = "on a weekend" if aspect_of(row[[j]], "weekend")[0] else "on a weekday"
            when = day if check.aspect == "weekend" else "at an unusual hour"
            return Reason(j, "date", when, value, partner=partner)
        if check.aspect != "level" and expected == 0:
            wanted = "expected 0"
        kind: Kind = "blank" if math.isnan(value) else "value"
        remark = f"{wanted}, given {names}" if names else f"rare, {wanted}"
        return Reason(
            j, kind, remark, value, expected, f"it follows {names}" * bool(names), partner, column.has_levels
        )
    if column.has_levels:
        if value < UNSEEN:
            return Reason(j, "misspelt", f"misspelt, {wanted}", value, expected)
        return Reason(
            j, "unseen", f"{'in no other row' if j in model.own else 'unseen in training'}, {wanted}"
        )
    if part.number is None:
        return Reason(j, "stray", f"not a {column.kind}")
    if check is None:
        kind, what = (
            ("stray", f"not a {column.kind}") if math.isinf(value) else ("code", "a code for missing")
        )
        return Reason(j, kind, f"{what}, {wanted}", value, expected)

    used = verdicts.regression[i, j]
    inputs = part.number.regressions[used].main_inputs[:2]
    # A chart shows a date best against another date, and a number against its group.
    dates = [k for k in inputs if model.columns[k].kind == column.kind == "date"]
    partner = max(dates or inputs, key=lambda k: model.columns[k].has_levels, default=None)
    low, high = verdicts.low[i, j], verdicts.high[i, j]
    if column.constant is not None:
        wanted = f"expected {column.format(column.constant)}, as in every training row"
    elif low <= value <= high:
        wanted, partner = "no other row has such a value", None
    elif high - low > (
        14 * DAY if column.kind == "date" else max(0.3 * abs(expected), 2 * part.number.range.step)
    ):
        wanted += f", usually {column.format(low)} to {column.format(high)}"
    return Reason(j, "value", wanted, value, expected, part.number.rules[used], partner)
