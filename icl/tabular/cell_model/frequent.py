"""Which numbers have the marks of a frequent error, and no excuse in the other columns."""

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model import marks
from icl.tabular.cell_model.checks import is_gathered
from icl.tabular.cell_model.gaps import exchanged
from icl.tabular.cell_model.linear import Linear, Terms, usual_size
from icl.tabular.cell_model.numbers import Fitted, NumberCheck
from icl.tabular.cell_model.ranges import to_scale
from icl.tabular.cell_model.regression import Baseline, Regression, spread_of
from icl.tabular.cell_model.sample import Sample


def frequent_errors(sample: Sample, fitted: Fitted) -> Array:
    """Which of the sample's rows have such an error in the fitted column."""
    check, _, rows, fits, free = fitted
    if set(sample.times) & set(check.regressions[-1].needs.tolist()):
        fits = [*fits, Regression.fit(sample, check.column, rows, sample.timeless(free), boost=False)]
    marked = _marked(check, sample, free)
    whole = np.flatnonzero(~np.isnan(sample.X[:, check.needs][rows]).any(axis=1))
    for fit, p in fits if len(whole) >= c.SMALL_BATCH else ():
        marked[rows[whole]] |= _missed(check, sample, rows[whole], fit, p.expected[whole], free)
    return marked


def _marked(check: NumberCheck, sample: Sample, free: list[int]) -> Array:
    """The marks that need no prediction."""
    j, every = check.column, np.arange(len(sample.X))
    marked = marks.far_value(cells := sample.X[:, j])
    marked |= marks.miswritten(cells, sample.columns[j].kind == "date") | marks.too_fine(cells)
    marked &= not is_gathered(sample, free, every, marked, c.IF_MARKED)
    for k in (k for k in sample.inputs(j) if k < j and k in sample.ranges):
        swaps, others = exchanged(cells, sample.X[:, k]), [i for i in free if i != k]
        if marks.is_frequent(swaps) and not is_gathered(sample, others, every, swaps, c.IF_MARKED):
            marked |= swaps
    lost = _lost_amounts(sample, j)
    marked |= lost & (not is_gathered(sample, sample.inputs(j), every, lost, c.IF_ODD))
    # A fit overlooks a sum if errors outnumber a mostly zero column's amounts, or if one part is enough.
    if check.range.zero_is_none or check.regressions[0].looseness < c.FORMULA:
        numbers = {k: sample.X[:, k] for k in sample.number_inputs(j)}
        broken, parts = marks.broken_sum(cells, numbers, sample.columns[j].step)
        others = [k for k in sample.inputs(j) if k not in parts]
        marked |= broken & (not is_gathered(sample, others, every, broken, c.IF_PLAUSIBLE))
    for k in (k for k in check.needs if sample.columns[k].has_levels):
        marked |= marks.slipped_groups(cells, sample.exact[k][1])
    return marked


def _missed(
    check: NumberCheck, sample: Sample, rows: Ints, fit: Regression, expected: Floats, free: list[int]
) -> Array:
    """Which of `rows` miss what `fit` expects in the way of a frequent error."""
    baseline, step, X = fit.stages.baseline, check.range.step, sample.X
    formula = expected if check.equation and fit is check.regressions[0] else baseline.formula(X)[rows]
    # Dates count from 1970, so their signs and ratios mean nothing. A distant zero makes all alike.
    is_date = sample.columns[check.column].kind == "date"
    y, formula, expected = np.array([X[rows, check.column], formula, expected]) + 100 * c.CENTURY * is_date
    broken, is_exact = marks.detached(y, formula, step)
    usual, linear = (
        (formula, baseline.overall) if is_exact else (expected, baseline.within or baseline.overall)
    )
    if not is_exact:
        broken, is_settled = marks.detached(y, usual, step)
        # Exceptions to a group's one value are for `KeyRule` to judge.
        broken &= not is_settled or len(linear.weights) > 0
    if broken.any():
        excuse = marks.excuse_for(y[broken], usual[broken], is_exact, is_date)
        # A formula that misses a little wherever a fee is charged, or above some amount, is at fault.
        is_misfit = any(marks.lines_up(broken, part) for part in [usual, *X[:, linear.terms.columns][rows].T])
        miss, spread = np.median(np.abs(y - usual)[broken]), usual_size(y - np.median(y))
        is_slight = miss < c.RELATION_GAP[0] * spread and not linear.has_whole_exponents
        is_misfit |= excuse == c.IF_PLAUSIBLE and is_slight
        broken &= not is_misfit or marks.powers_off(y[broken], usual[broken]) > 0
        # One amount or date gives only a default for another, as a bill does for its payment.
        kinds = [sample.columns[k].kind for k in set(linear.terms.columns)]
        is_default = kinds == [sample.columns[check.column].kind] and linear is baseline.overall
        broken &= not (is_default and excuse == c.IF_PLAUSIBLE and broken.mean() >= c.POPULATION)
        # Errors in a part of a formula would predict themselves. A few values fit one by chance.
        is_proven = is_exact and len(np.unique(y[~broken])) > c.BINS
        others = [k for k in free if not (is_proven and k in linear.terms.columns)]
        broken &= not is_gathered(sample, others, rows, broken, excuse)

    def is_practice(slips: Array, usual: Floats) -> bool:
        excuse = {0: c.IF_ODD, 1: c.IF_SEASONAL}.get(marks.powers_off(y[slips], usual[slips]), c.IF_MARKED)
        return is_gathered(sample, free, rows, slips, excuse)

    # A refund's sign follows from its other factor, which the later fits do not see.
    slips = marks.slipped(y, expected) & (check.regressions[0].stages.baseline.signs(X[rows]) > 0)
    broken |= slips & (is_exact or not is_practice(slips, expected))
    if fit is not check.regressions[0]:
        return broken
    # Where most of a group has slipped, so has its median. The fit without groups still shows those rows.
    slips = marks.slipped(y, formula)
    if slips.sum() > broken.sum() and marks.powers_off(y[slips], formula[slips]) != 1:
        return broken if is_practice(slips, formula) else slips
    return broken


def has_lost_cells(check: NumberCheck, sample: Sample) -> bool:
    """Whether cells are blank for no reason, although an exact formula of full columns gives amounts."""
    formula, X = check.regressions[0], sample.X
    is_blank = np.isnan(X[:, check.column])
    if not (formula.is_exact and 0 < is_blank.mean() <= c.MOST_SWAPS):
        return False
    is_alone = np.isnan(X[:, formula.main_inputs]).sum() < c.CHANCE * is_blank.sum()
    is_amount = np.median(np.abs(formula.stages.baseline.formula(X[is_blank]))) > check.range.step / 2
    inputs, every = sample.inputs(check.column), np.arange(len(X))
    return bool(is_alone and is_amount) and not is_gathered(sample, inputs, every, is_blank, c.IF_ODD)


def _lost_amounts(sample: Sample, column: int) -> Array:
    """Which cells are zero or negative although a sum or product of positive cells gives an amount.

    If they are frequent, `Regression` takes such zeros for "none", and such signs rule out its logarithms.
    """
    X, step = sample.X, sample.ranges[column].step
    is_lost, rows = X[:, column] <= 0, np.flatnonzero(X[:, column] > 0)[: c.LINEAR_ROWS]
    if not c.RARE <= is_lost.mean() <= c.MOST_ERRORS or len(rows) < c.SMALL_BATCH:
        return np.zeros(len(X), dtype=bool)
    some = X[rows]
    terms = Terms.fit(some, {j: sample.floors[j] for j in sample.inputs(column) if j in sample.ranges})
    Z, y = terms(some), some[:, column]
    fits = [Baseline(floor, Linear.fit(terms, Z, to_scale(y, floor))) for floor in (0.0, step / 2)]
    if equation := sample.equation(column):
        fits.insert(0, Baseline(0.0, equation.linear))
    for fit in fits:
        miss, inputs = spread_of(y - fit.formula(some)), np.unique(fit.overall.terms.columns)
        # A rate on one column may be a tax or a fee that some rows do not pay.
        if len(inputs) > 1 and miss < c.RARE * spread_of(y - np.median(y)):
            is_amount = fit.formula(X) > c.RELATION_GAP[1] * miss + step / 2
            has_parts = X[:, inputs] >= 0 if fit.overall.terms.has_products else X[:, inputs] > 0
            return is_lost & is_amount & has_parts.all(axis=1)
    return np.zeros(len(X), dtype=bool)
