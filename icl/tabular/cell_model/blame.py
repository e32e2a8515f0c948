"""Name the cells whose repair explains a row. One wrong cell makes those predicted from it look wrong too."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.io.cells import name_key, shown
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import CategoryCheck, KeyCheck, aspect_of
from icl.tabular.cell_model.model import CellModel, cleaned
from icl.tabular.cell_model.numbers import NumberCheck
from icl.tabular.cell_model.orders import OrderCheck
from icl.tabular.cell_model.rules import follows
from icl.tabular.columns import UNSEEN
from icl.tabular.reasons import Reason, mismatch


def find_reasons(model: CellModel, values: Floats) -> list[list[Reason]]:
    """For each row, its blamed cells, the gravest first."""
    found: list[list[Reason]] = [[] for _ in values]
    written, values = values, values.copy()
    rows, flagged = np.arange(len(values)), model.threshold + model.allowance
    verdicts = _judge(model, values)
    outright = np.column_stack([model.outright(j, cells) for j, cells in enumerate(values.T)])
    blamed = outright > flagged
    for i, j in np.argwhere(blamed).tolist():
        reason = _outright_reason(model, j, values[i, j], verdicts[1, i, j])
        found[i].append(replace(reason, score=outright[i, j] - model.allowance))
    # A further cell is named only if it would have flagged the row by itself.
    least = np.where(blamed.any(axis=1), flagged, min(c.DISAGREES, flagged))
    ceilings = np.full(len(values), np.inf)
    fitted, has_decimals = verdicts[0] <= c.DISAGREES, [column.decimals > 0 for column in model.columns]
    for _ in range(c.MOST_BLAMED):
        verdicts[0, blamed[rows]] = -1
        is_open = verdicts[0].max(axis=1) > least
        if not is_open.any():
            break
        rows, verdicts = rows[is_open], verdicts[:, is_open]
        for i, (j, k) in enumerate(_culprits(model, values[rows], verdicts[0], verdicts[1]).tolist()):
            row, score = values[rows[i]], verdicts[0, i].max() - model.allowance
            ceilings[rows[i]] = score = min(score, ceilings[rows[i]])
            if k < 0:
                reasons = [_reason(model, written[rows[i]], j, verdicts[:, i, j].tolist())]
                row[j] = verdicts[1, i, j]
            else:
                reasons = [_swap(model, row, a, b) for a, b in (sorted((j, k)), sorted((j, k))[::-1])]
                row[[j, k]] = row[[k, j]]
            found[rows[i]] += [replace(reason, score=score) for reason in reasons]
            blamed[rows[i], [reason.column for reason in reasons]] = True
        verdicts, least = _judge(model, values[rows]), np.full(len(rows), flagged)
        # A guess condemns no cell that fits the row as it is written, or that it misses in the last digits.
        is_near = np.isclose(values[rows], verdicts[1], c.RARE**2, 0) & has_decimals
        verdicts[0, fitted[rows] | is_near] = -1
    return [sorted(reasons, key=lambda reason: -reason.score) for reasons in found]


def _judge(model: CellModel, values: Floats) -> Floats:
    """For each cell: its surprise, its repair, the usual range, the check that speaks and its `used` part."""
    verdicts = np.full((6, *values.shape), np.nan)
    for j, predictions in enumerate(model.predictions(values)):
        column, cells = model.columns[j], values[:, j]
        surprise, repair, low, high, source, used = verdicts[:, :, j]
        surprise[:], source[:], repair[:] = model.outright(j, cells), -1, 0 if column.levels else np.nan
        for k, (check, p) in enumerate(zip(model.parts[j].checks, predictions, strict=True)):
            leads = p.surprise > surprise
            if isinstance(check, NumberCheck):
                # Only a formula is trusted far beyond the values that the column has held.
                is_free = check.regressions[0].looseness <= c.FORMULA or check.moved
                ends = (-np.inf, np.inf) if is_free else check.range.reach(1)
                repair[:], low[:], high[:] = np.clip([p.expected, p.low, p.high], *ends)
                repair[:] = repair.round(column.decimals)
            elif isinstance(check, KeyCheck):
                leads = p.surprise > 0
                is_known = leads | (~np.isnan(p.expected) & (not column.is_amount))
                repair[is_known] = p.expected[is_known]
            elif isinstance(check, OrderCheck):
                repair[:] = np.where(leads & (check.sign * (repair - p.expected) < 0), p.expected, repair)
            elif check.aspect == "level":
                repair[:] = p.expected
            elif check.aspect in ("blank", "settled", "zero"):
                repair[leads & (p.expected == 1)] = 0 if check.aspect == "zero" else np.nan
            surprise[:], used[:] = np.maximum(surprise, p.surprise), np.where(leads, p.used, used)
            source[leads] = k
        repair[:] = np.where(column.has_levels & (cells < UNSEEN), UNSEEN - 1 - cells, repair)
    return verdicts


def _culprits(model: CellModel, values: Floats, surprise: Floats, repair: Floats) -> Ints:
    """For each row, the cell whose repair leaves the least surprise; and the cell to swap it with, or -1."""
    is_number = np.array([column.kind == "number" for column in model.columns]) & np.isfinite(values)
    candidates = []
    for i, ranked in enumerate(np.argsort(-surprise, axis=1, kind="stable")[:, : c.SUSPECTS].tolist()):
        cells = [j for j in ranked if j == ranked[0] or surprise[i, j] > c.DISAGREES]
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
    # Cells that are already blamed have a negative surprise, and stay out of the comparison.
    left = (np.maximum(model.surprises(trials) - c.NOISE, 0) * (surprise[row] >= 0)).sum(axis=1)
    for j, known in ((j, part.number.range) for j, part in enumerate(model.parts) if part.number):
        guessed = (first == j) & ~is_swap & known.covers(trials[:, j])
        left[guessed] += np.maximum(known.remoteness(trials[guessed, j]) - 2 * c.NOISE, 0)
    before = np.maximum(surprise - c.NOISE, 0).sum(axis=1)[row]
    # If no repair helps, several cells are wrong together, and the most surprising one comes first.
    cost = np.where(left < c.REPAIRED * before, left, before + c.RULED_OUT * is_swap)
    cost -= c.FOR_SURPRISE * surprise[row, first]
    # Among the equal parts of a rule, the later column is usually the one that was computed.
    cost -= c.FOR_LAST * first / values.shape[1]
    # A swap that fits uses no guessed value, so it is the better explanation where both cells were odd.
    cost += np.where(is_swap, np.where(surprise[row, second] > c.DISAGREES, *c.SWAP_COSTS), 0)
    # But it must leave nothing odd, and a zero fits too many columns to show one.
    has_zero = (values[row, first] == 0) | (values[row, second] == 0)
    cost += c.RULED_OUT * (is_swap & ((left > c.NOISE) | has_zero))
    order = np.lexsort((cost, row))
    return np.column_stack([first, second])[order[np.searchsorted(row[order], np.arange(len(values)))]]


def _swap(model: CellModel, row: Floats, j: int, k: int) -> Reason:
    name = shown(model.columns[k].name)
    return Reason(
        j, "swap", f"swapped with {name}?", row[j], row[k], "", k, name_key(name), f"and {name} look swapped"
    )


def _outright_reason(model: CellModel, j: int, value: float, expected: float) -> Reason:
    column = model.columns[j]
    if math.isnan(value):
        where = "missing" if model.parts[j].blank_share else "never blank in training"
        reason = Reason(j, "blank", where, claim="is blank", rule="it is always filled")
    elif column.has_levels and value < UNSEEN:
        reason = Reason(j, "misspelt", "misspelt", claim="is misspelt")
    elif column.has_levels:
        where = "none of its usual values" if j in model.own else "unseen in training"
        reason = Reason(j, "unseen", where, claim="has an unknown value")
    elif math.isinf(value):
        reason = Reason(j, "stray", f"not a {column.kind}", claim=f"is not a {column.kind}")
    else:
        reason = replace(mismatch(j, column, value, expected, least_code=99), remark="a code for missing")
    remark = reason.remark if math.isnan(expected) else f"{reason.remark}, {column.expecting(expected)}"
    return replace(reason, remark=remark, value=value, expected=expected)


def _reason(model: CellModel, row: Floats, j: int, verdict: list[float]) -> Reason:
    """`row` is as it was written, whereas the verdict may rest on repairs of its other cells."""
    column, value, (_, expected, low, high, source, used) = model.columns[j], float(row[j]), verdict
    if source < 0:
        return _outright_reason(model, j, value, expected)
    check = model.parts[j].checks[int(source)]
    needs = check.regressions[int(used)].main_inputs[:2] if isinstance(check, NumberCheck) else check.needs
    needs = [needs[int(used)]] if isinstance(check, KeyCheck) else needs
    names = " and ".join(shown(model.columns[k].name) for k in needs)
    if isinstance(check, KeyCheck) and (period := check.rules[int(used)].period):
        names = f"{period} of {names}"
    # A chart shows a date best against another date, and a number against its group.
    dates = [k for k in needs if model.columns[k].kind == column.kind == "date"]
    partner = max(dates or needs, key=lambda k: model.columns[k].has_levels, default=None)
    reason = replace(mismatch(j, column, value, expected, low, high), partner=partner)
    if isinstance(check, OrderCheck):
        if not check.sign * (value - row[check.other]) < 0:
            return reason
        side = (("above", "below"), ("after", "before"))[column.kind == "date"][check.sign > 0]
        reason = replace(reason, kind="order", remark=f"{side} {names}", mark=name_key(names))
        return replace(reason, claim=f"is {side} {names}", rule="it rarely is")
    if isinstance(check, CategoryCheck) and check.aspect in ("weekend", "hour"):
        day = "on a weekend" if aspect_of(row[[j]], "weekend")[0] else "on a weekday"
        when = f"{day}, which is rare" if check.aspect == "weekend" else "at an hour that is rare"
        when += f" given {names}" * bool(names)
        return Reason(j, "date", when, value, partner=partner, mark=check.aspect, claim=f"falls {when},")
    if isinstance(check, CategoryCheck) and check.aspect == "settled":
        here, usually = ("filled", "blank")[:: -1 if math.isnan(value) else 1]
        reason = replace(reason, claim=f"is {here}", rule=f"it is {usually} for that {names}")
        return replace(reason, remark=f"{column.expecting(expected)}, given {names}")
    if not isinstance(check, NumberCheck):
        is_key = isinstance(check, KeyCheck)
        wanted = column.expecting(expected, is_key or not expected) if expected != value else "rare"
        remark = f"{wanted}, given {names}" if names else f"rare, {wanted}".removesuffix(", rare")
        rule = f"it is mostly the same for each {names}" if is_key else f"it follows {names}" * bool(names)
        if isinstance(check, KeyCheck) and check.rules[int(used)].spells and not period:
            rule += " at any one time"
        return replace(reason, remark=remark, rule=rule)
    remark, (share, days) = reason.remark, c.WIDE
    if column.constant is not None:
        remark = f"expected {column.format(column.constant)}, as in every training row"
    elif low <= value <= high and reason.mark in ("low", "high"):
        remark = "usually {} to {}".format(*map(column.format, check.range.tails.usual))
        return replace(reason, remark=f"a rare value, {remark}", mark="rare", claim="has a rare value")
    elif high - low > (
        days * DAY if column.kind == "date" else max(share * abs(expected), 2 * check.range.step)
    ):
        # A prediction's interval may reach past the ends of a bounded scale.
        ends = check.range.reach(0)
        low, high = np.clip([low, high], *ends) if ends[0] < expected < ends[1] else (low, high)
        remark += f", usually {column.format(low)} to {column.format(high)}"
    rule, regression = check.rules[int(used)], check.regressions[int(used)]
    # A cell can meet the overall formula and still be odd in its group, so the formula is not its rule.
    if len(regression.linear.weights) and needs:
        formula = regression.stages.baseline.formula(cleaned(model.columns, {}, np.array([row])))[0]
        if abs(formula - value) < abs(formula - expected):
            rule = follows(model.columns[k] for k in regression.main_inputs[: 2 + c.MOST_FACTORS])
    return replace(reason, remark=remark, rule=rule)
