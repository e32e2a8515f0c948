"""What a number should be given its row."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import CategoryCheck, as_error
from icl.tabular.cell_model.groups import period_of
from icl.tabular.cell_model.linear import Equation
from icl.tabular.cell_model.marks import are_as_varied, has_digits_after, log_ratios, usual_decimals
from icl.tabular.cell_model.ranges import Range, from_scale
from icl.tabular.cell_model.regression import Prediction, Regression
from icl.tabular.cell_model.rules import describe, spell_out
from icl.tabular.cell_model.sample import Sample


class Moved(NamedTuple):
    """What is known of a column that has moved on since training."""

    #: All the dates, if its distance from one of them still holds.
    dates: tuple[int, ...]
    #: The values that it can have reached, and its median now.
    low: float
    high: float
    median: float


class Slip(NamedTuple):
    """A frequent error of the table that is being scored: a power of ten, and its share of them."""

    factor: float
    rate: float
    #: The column's decimals, if a division has given the slips more.
    decimals: int | None


@dataclass(frozen=True)
class NumberCheck:
    column: int
    range: Range
    #: The first uses the whole row. If it rests on a rule, a second does without the rule's other columns,
    #: since a wrong price agrees with the total that was computed from it.
    regressions: list[Regression]
    #: What each of them says of most rows, in words.
    rules: list[str]
    #: When an input of its formula is rightly zero. The total of a cancelled line implies no price.
    voids: list[CategoryCheck]
    #: Another column's formula that uses this one, and which the first regression inverts only roughly.
    equation: Equation | None
    #: Those of most of its values. Format 2 did not store them.
    decimals: int | None
    moved: Moved | None = None
    slip: Slip | None = None

    @classmethod
    def fit(cls, sample: Sample, column: int, boost: bool) -> "Fitted":
        y, inputs = sample.X[:, column], sample.inputs(column)
        rows = np.flatnonzero(sample.ranges[column].covers(y))
        fits = [Regression.fit(sample, column, rows, inputs, boost)]
        surprise = np.zeros(len(y))
        # Many blanks among its inputs hide a formula that the complete rows show.
        leading = [k for k in inputs if k in sample.ranges][: c.LEADING_TERMS]
        whole = rows[~np.isnan(sample.X[:, leading][rows]).any(axis=1)]
        if 2 * c.SMALL_BATCH <= len(whole) < (1 - c.MOST_BLANKS) * len(rows) and not fits[0][0].is_exact:
            complete = Regression.fit(sample, column, whole, inputs, False)
            if complete[0].is_exact:
                surprise[rows], rows, fits = sample.ranges[column].surprise(y[rows]), whole, [complete]
        voids = _voids(sample, fits[0][0])
        is_void = _is_void(voids, sample.X)[rows]
        # A formula that applies to hardly any row is no formula.
        if is_void.mean() > c.MOSTLY:
            voids = []
        elif is_void.any():
            surprise[rows], rows = sample.ranges[column].surprise(y[rows]), rows[~is_void]
            fits = [Regression.fit(sample, column, rows, inputs, boost)]
        equation, spoilt = _equation_using(sample, fits[0][0]), sample.spoilt_with(column)
        for _ in range(c.MOST_FORMULAS):
            rule = fits[-1][0].linear.terms.columns
            if equation and equation.column in inputs:
                rule = np.append(equation.linear.terms.columns, equation.column)
            elif fits[-1][0].looseness > c.FORMULA or not len(rule):
                rule = np.intersect1d(spoilt, inputs)
            if not len(rule):
                break
            inputs = [j for j in inputs if j not in rule]
            fits.append(Regression.fit(sample, column, rows, inputs, False, c.SMALL_POPULATION))
        regressions = [regression for regression, _ in fits[:1] + fits[1:][-1:]]
        rules = [describe(sample, regression) for regression in regressions]
        rules[0] = (equation and spell_out(sample, equation, column)) or rules[0]
        check = cls(column, sample.ranges[column], regressions, rules, voids, equation, usual_decimals(y))
        fits[0] = fits[0][0], check._solved(sample.X, rows, fits[0][1])
        surprise[rows] = check._merged(sample.X[rows], [p for _, p in fits]).surprise
        return Fitted(check, surprise, rows, fits, inputs)

    @property
    def is_formula(self) -> bool:
        return self.regressions[0].is_formula

    @property
    def needs(self) -> list[int]:
        if self.moved and not self.moved.dates:
            return []
        return [j for regression in self.regressions for j in regression.main_inputs]

    def __call__(self, X: Floats, cells: Floats, in_sample: bool) -> Prediction:
        """A cell that is not judged, such as a blank, has no surprise but still an expectation."""
        if self.moved:
            return self._after_moving(X, self.moved)
        p = self._as_written(X)
        if not self.slip:
            return p
        # Bayes' rule: where slips are frequent, a cell is one if it fits better once it is mended.
        factor, rate, decimals = self.slip
        mended = np.where(np.arange(X.shape[1]) == self.column, X / factor, X)
        left = self._as_written(mended).surprise
        lead = p.surprise - left + logit(rate) - c.SURE
        if decimals is not None:
            lead += np.where(has_digits_after(X[:, self.column], decimals), -1, 1) * np.log(factor)
        lead[left >= c.ODD] = 0
        expected, low, high = np.where(lead > 0, mended[:, self.column], [p.expected, p.low, p.high])
        return Prediction(np.maximum(p.surprise, as_error(lead, X)), expected, low, high, p.used)

    def with_slips(self, marked: Floats, known: Floats) -> Self:
        """Learn the power of ten by which most of the `marked` rows are off. Real tails reach tenfold."""
        y = marked[:, self.column]
        if self.decimals is None or not are_as_varied(y, known[~np.isin(known, y)]):
            return replace(self, slip=None)
        power = round(np.median(log_ratios(y, self._as_written(marked).expected)))
        is_finer = power < 0 and has_digits_after(y, self.decimals).mean() > 0.5
        slip = Slip(10.0**power, len(y) / len(known), self.decimals if is_finer else None)
        return replace(self, slip=slip if 1 < abs(power) <= c.MOST_POWERS else None)

    def _as_written(self, X: Floats) -> Prediction:
        values = X[:, self.column]
        first, *others = (regression(X) for regression in self.regressions)
        first = replace(first, surprise=np.where(_is_void(self.voids, X), 0, first.surprise))
        merged = self._merged(X, [self._solved(X, slice(None), first), *others])
        return replace(merged, surprise=np.where(self.range.covers(values), merged.surprise, 0))

    def _after_moving(self, X: Floats, moved: Moved) -> Prediction:
        values, terms = X[:, self.column], self.regressions[0].linear.terms
        is_wild = self.range.covers(values) & ((values < moved.low) | (values > moved.high))
        alone = np.where(is_wild, self.range.remoteness(values), 0)
        if not moved.dates:
            return Prediction(alone, *np.full((3, len(X)), moved.median))
        # Each row is judged as if it dated from the middle of training, since no fit holds far beyond.
        shift = X[:, terms.columns[0]] - from_scale(terms.medians[0], terms.floors[0])
        then = X - np.outer(shift, np.isin(range(X.shape[1]), moved.dates))
        p = (fit := self.regressions[0])(then)
        gaps, misses = np.abs([values - X[:, terms.columns[0]], values - shift - p.expected]) / DAY
        is_judged = (gaps < c.MONTH_LENGTHS[0]) | (misses > c.MONTH_LENGTHS[1])
        # Trees and groups of dates know only training's days, so a gap that is usual overall is sound.
        if set(fit.main_inputs) <= set(moved.dates):
            is_judged &= np.abs(values - shift - fit.linear(then)) > fit.looseness * np.ptp(
                self.range.tails.usual
            )
        surprise = np.where(np.isnan(p.surprise), alone, p.surprise * is_judged)
        return Prediction(surprise, p.expected + shift, p.low + shift, p.high + shift)

    def _solved(self, X: Floats, rows: Ints | slice, rough: Prediction) -> Prediction:
        """The equation's solution replaces the rough one, and a cell that meets it is no surprise."""
        if not self.equation:
            return rough
        solved = self.equation.solve(X[rows], self.column)
        is_broken = np.abs(solved - X[rows, self.column]) > self.range.step / 2
        values = np.where(np.isfinite(solved), solved, [rough.expected, rough.low, rough.high])
        return Prediction(np.where(is_broken, rough.surprise, 0), *values)

    def _merged(self, X: Floats, predictions: list[Prediction]) -> Prediction:
        (first, *_), last, values = predictions, predictions[-1], X[:, self.column]
        # Logarithms cannot show that a zero factor gives a zero product, whatever the other factors are.
        formula = self.regressions[0]
        is_met = (X[:, [self.column, *formula.factors]] == 0).sum(axis=1) > 1
        first = replace(first, surprise=np.where(is_met, 0, first.surprise))
        # Only the formula knows a refund by its other factor. Without that, only its size can be judged.
        signs = formula.stages.baseline.signs(X)
        second = last.surprise * (signs > 0) - c.SECOND_OPINION
        # A laptop's price is far out among all prices, but so is the price expected of a laptop.
        # An expectation beyond all known kinds of rows follows from other wrong cells, and excuses no more.
        known = np.clip(last.expected, self.range.lowest, self.range.highest)
        alone = self.range.surprise(signs * values) - np.maximum(self.range.remoteness(known) - c.ORDINARY, 0)
        by_row = np.maximum(first.surprise, second)
        agreement = np.maximum(np.minimum(by_row, alone) - c.DISAGREES, 0)
        lead = np.maximum(second, alone) - first.surprise
        # An expectation that is itself far out was computed from another wrong cell.
        is_wild = (
            self.range.remoteness(first.expected) > self.range.remoteness(last.expected) + 2 * c.DISAGREES
        )
        is_second = is_wild | ((lead > 0) & (first.surprise <= c.DISAGREES))
        expected, low, high = np.where(
            is_second, [last.expected, last.low, last.high], [first.expected, first.low, first.high]
        ).clip(0 if self.range.floor else -np.inf)
        surprise = np.maximum(by_row, alone) + c.AGREEMENT * agreement
        surprise -= np.maximum(surprise - c.BEYOND_DOUBT, 0) * (1 - self.range.gravity(values, expected))
        surprise[is_met & (values == 0) & (formula.linear.exponents.round() >= 0).all()] = 0
        if self.range.step == DAY and self.needs:
            surprise[_ends_short_month(values, expected, X[:, self.needs])] = 0
        return Prediction(surprise, expected, low, high, is_second * (len(predictions) - 1))


class Fitted(NamedTuple):
    check: NumberCheck
    #: Of each cell of the sample, out of fold.
    surprise: Floats
    #: The rows that were learned from, and each regression that was tried, with its predictions for them.
    rows: Ints
    fits: list[tuple[Regression, Prediction]]
    #: The inputs that share no error with the column through a formula or a bad load.
    free: list[int]


def _ends_short_month(dates: Floats, expected: Floats, inputs: Floats) -> Array:
    """Whether a month's end has cut a gap short, as a month after 31 January ends with February."""
    # Dates count in seconds, so the largest input is the other date.
    other = np.nan_to_num(inputs).max(axis=1)
    end, (gap, usual) = np.maximum(dates, other), np.abs([dates - other, expected - other]) / DAY
    is_short = (c.MONTH_LENGTHS[0] <= gap) & (gap < usual) & (usual - gap <= c.MONTH_LENGTHS[1])
    return is_short & (period_of(end, "month") != period_of(end + DAY, "month"))


def _equation_using(sample: Sample, regression: Regression) -> Equation | None:
    """The equation of one of the regression's terms, if it uses the column and says more."""
    if regression.linear.terms.has_products:
        return None
    equations = filter(None, map(sample.equation, regression.linear.terms.columns.tolist()))
    # A fee on few rows leaves the plain quotient exact for the others, so only its further term shows it.
    fewest = 2 if regression.is_formula else 1
    longer = (found for found in equations if len(found.linear.weights) >= fewest)
    return next((found for found in longer if regression.column in found.linear.terms.columns), None)


def _voids(sample: Sample, fit: Regression) -> list[CategoryCheck]:
    """The zeros that other columns predict: of factors, and of parts whose exact sum they switch off."""

    def switches_off(check: CategoryCheck) -> bool:
        zeros = sample.X[sample.X[:, check.column] == 0]
        is_off = np.abs(zeros[:, fit.column] - fit.stages.baseline.formula(zeros)) > fit.step
        is_usual = check(zeros, zeros[:, check.column], True).expected == 1
        return bool((is_off & is_usual).sum() > c.MOSTLY * len(zeros))

    inputs = np.unique(fit.linear.terms.columns).tolist() if fit.is_formula else sorted({*fit.factors})
    checks = (CategoryCheck.fit(sample, j, "zero") for j in inputs if sample.ranges[j].zero_is_none)
    return [
        check for check in checks if check.factors and (check.column in fit.factors or switches_off(check))
    ]


def _is_void(voids: list[CategoryCheck], X: Floats) -> Array:
    """Which rows have a zero input that is no surprise."""
    zeros = [(X[:, v.column] == 0) & (v(X, X[:, v.column], False).surprise < c.ORDINARY) for v in voids]
    return np.any([np.zeros(len(X), dtype=bool), *zeros], axis=0)
