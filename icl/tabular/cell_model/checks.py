"""The checks of one column: of a number, and of a category or another aspect with few values."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import DAY
from icl.tabular.cell_model.groups import MIN_GROUP, Factor, best_factors, combined, group_keys, look_up
from icl.tabular.cell_model.ranges import Range
from icl.tabular.cell_model.regression import Prediction, Regression
from icl.tabular.cell_model.rules import describe
from icl.tabular.cell_model.sample import Sample

Aspect = Literal["level", "blank", "zero", "weekend", "hour"]

#: From this surprise on, a prediction disagrees with its cell.
DISAGREES = 5.0
#: A linear fit that leaves less than this share of a column's spread is a rule.
RULE = 0.05
#: Taken from the second regression's surprise, which is one more chance of a false alarm.
_SECOND_OPINION = 1.5
#: A number that is odd both by itself and for its row gains this share of the lesser surprise.
_AGREEMENT = 0.3
#: Past this surprise a cell is surely wrong, and its rank should say by how much: a cent off an exact sum
#: is very surprising, but not grave.
_BEYOND_DOUBT = 11.0
_HOURS = 3
_SEARCHED_ROWS = 20_000


@dataclass(frozen=True)
class NumberCheck:
    column: int
    range: Range
    #: The first uses the whole row. If it rests on a rule, a second does without the rule's other columns,
    #: since a wrong price agrees with the total that was computed from it.
    regressions: list[Regression]
    #: What each of them says of most rows, in words.
    rules: list[str]

    @classmethod
    def fit(cls, sample: Sample, column: int, boost: bool) -> tuple[Self, Floats]:
        """Also returns the surprises of the sample's cells, each judged without its own row."""
        rows, inputs = (
            np.flatnonzero(sample.ranges[column].covers(sample.X[:, column])),
            sample.inputs(column),
        )
        fits = [Regression.fit(sample, column, rows, inputs, boost)]
        for _ in range(3):
            rule = fits[-1][0].linear.terms.columns
            if fits[-1][0].looseness > RULE or not len(rule):
                break
            inputs = [j for j in inputs if j not in rule]
            fits[1:] = [Regression.fit(sample, column, rows, inputs, boost=False, population=0.005)]
        regressions = [regression for regression, _ in fits]
        check = cls(column, sample.ranges[column], regressions, [describe(sample, r) for r in regressions])
        surprise = np.zeros(len(sample.X))
        surprise[rows] = check._merged(sample.X[rows, column], [p for _, p in fits]).surprise
        return check, surprise

    @property
    def needs(self) -> list[int]:
        return [j for regression in self.regressions for j in regression.main_inputs]

    def __call__(self, X: Floats) -> Prediction:
        """A cell that is not judged, such as a blank, has no surprise but still an expectation."""
        values = X[:, self.column]
        merged = self._merged(values, [regression(X) for regression in self.regressions])
        return replace(merged, surprise=np.where(self.range.covers(values), merged.surprise, 0))

    def _merged(self, values: Floats, predictions: list[Prediction]) -> Prediction:
        first, last = predictions[0], predictions[-1]
        second = last.surprise - _SECOND_OPINION
        # A laptop's price is far out among all prices, but so is the price expected of a laptop.
        alone = self.range.surprise(values) - np.maximum(self.range.remoteness(last.expected) - 3, 0)
        by_row = np.maximum(first.surprise, second)
        agreement = np.maximum(np.minimum(by_row, alone) - DISAGREES, 0)
        lead = np.maximum(second, alone) - first.surprise
        # An expectation that is itself far out was computed from another wrong cell.
        is_wild = self.range.remoteness(first.expected) > self.range.remoteness(last.expected) + 2 * DISAGREES
        is_second = is_wild | (lead > np.where(first.surprise > DISAGREES, DISAGREES, 0))
        expected, low, high = np.where(
            is_second, [last.expected, last.low, last.high], [first.expected, first.low, first.high]
        ).clip(0 if self.range.floor else -np.inf)
        surprise = np.maximum(by_row, alone) + _AGREEMENT * agreement
        surprise -= np.maximum(surprise - _BEYOND_DOUBT, 0) * (1 - self.range.gravity(values, expected))
        return Prediction(surprise, expected, low, high, is_second)


@dataclass(frozen=True)
class CategoryCheck:
    """The chance of a value among the rows of its group, drawn towards its chance among all rows."""

    column: int
    aspect: Aspect
    #: The share of each value among all rows.
    shares: Floats
    #: How many rows those shares count for, within a group: near 0 where the group settles the value.
    strength: float
    factors: list[Factor]
    #: The hash of each group, its size and its commonest value.
    keys: Array
    sizes: Floats
    modes: Floats
    #: The hash of each pair of a group and a value, and its count.
    pairs: Array
    counts: Floats

    @classmethod
    def fit(cls, sample: Sample, column: int, aspect: Aspect) -> tuple[Self, Floats]:
        """Also returns the surprises of the sample's cells, each judged without its own row."""
        labels = aspect_of(sample.X[:, column], aspect)
        rows = np.flatnonzero(labels >= 0)
        y = labels[rows].astype(np.intp)
        shares = (np.bincount(y, minlength={"level": 1, "hour": 24 // _HOURS}.get(aspect, 2)) + 0.1) / (
            len(y) + 1
        )
        factors, strength = _best_context(sample, column, rows[:_SEARCHED_ROWS], y[:_SEARCHED_ROWS], shares)

        keys = group_keys(factors, sample.X)[rows]
        known, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        pairs, first, counts = np.unique(combined(keys, labels[rows]), return_index=True, return_counts=True)
        modes = np.zeros(len(known))
        by_count = first[np.argsort(counts, kind="stable")]
        modes[groups[by_count]] = y[by_count]
        kept, kept_pairs = sizes >= MIN_GROUP, sizes[groups[first]] >= MIN_GROUP
        by_group = known[kept], sizes[kept].astype(float), modes[kept]
        by_pair = pairs[kept_pairs], counts[kept_pairs].astype(float)
        check = cls(column, aspect, shares, strength, factors, *by_group, *by_pair)
        return check, check(sample.X, in_sample=True).surprise

    @property
    def needs(self) -> list[int]:
        return [factor.column for factor in self.factors]

    def __call__(self, X: Floats, in_sample: bool) -> Prediction:
        """Expects the commonest value of the row's group. `in_sample` rows do not vouch for themselves."""
        labels, keys = aspect_of(X[:, self.column], self.aspect), group_keys(self.factors, X)
        is_judged = (labels >= 0) & (labels < len(self.shares))
        share = self.shares[np.where(is_judged, labels, 0).astype(np.intp)]
        size = np.maximum(look_up(self.keys, self.sizes, keys) - in_sample, 0)
        count = np.maximum(look_up(self.pairs, self.counts, combined(keys, labels)) - in_sample, 0)
        chance = (count + self.strength * share) / (size + self.strength)
        # Among a thousand equally common values each is improbable and none is a surprise, so the chance is
        # that of any value as rare: relative to a usual share, or else of all that the group never held.
        usual = (self.shares**2).sum()
        if self.aspect in ("level", "blank", "zero"):
            chance = chance / np.where(count > 0, usual, np.minimum(1, 5 * share))
        surprise = np.where(is_judged, np.maximum(-np.log(chance), 0), 0)
        expected = np.where(size > 0, look_up(self.keys, self.modes, keys), self.shares.argmax())
        return Prediction(surprise, expected, expected, expected)


def aspect_of(values: Floats, aspect: Aspect) -> Floats:
    """Each cell's class, from 0; NaN or negative for a cell that has none."""
    if aspect == "level":
        return values
    if aspect == "blank":
        return np.isnan(values).astype(float)
    if aspect == "hour":
        return values % DAY // (3600 * _HOURS)
    # Day 0 was a Thursday.
    holds = values == 0 if aspect == "zero" else (values // DAY + 3) % 7 >= 5
    return np.where(np.isnan(values), np.nan, holds)


def _best_context(
    sample: Sample, column: int, rows: Ints, y: Ints, shares: Floats
) -> tuple[list[Factor], float]:
    """The factors that predict y best with each row left out, and the best strength of the prior."""
    prior = shares[y]

    def losses(groups: Ints, strengths: tuple[float, ...]) -> list[Floats]:
        pairs = groups * len(shares) + y
        pairs = pairs if pairs.max() < 50 * len(y) else np.unique(pairs, return_inverse=True)[1]
        size, count = np.bincount(groups)[groups] - 1, np.bincount(pairs)[pairs] - 1
        size, count = (np.where(size >= MIN_GROUP - 1, part, 0) for part in (size, count))
        return [-np.log((count + strength * prior) / (size + strength)) for strength in strengths]

    if not len(rows):
        return [], 1.0
    found = sample.factors(sample.inputs(column), rows, binned=True)
    factors = best_factors(
        found.candidates,
        found.ids,
        lambda groups: 0.02 + min(float(loss.mean()) for loss in losses(groups, (0.2, 5))),
        0.02 - float(np.log(prior).mean()),
    )
    if not factors:
        return [], 1.0
    groups = np.unique(group_keys(factors, sample.X[rows]), return_inverse=True)[1]
    # The edge of a bin rarely falls on the limit of a class, so bins never settle a value outright.
    strengths = (0.003, 0.02, 0.1, 0.5, 2, 10, 50)[2 * any(len(factor.edges) for factor in factors) :]
    found_losses = np.sort(losses(groups, strengths))
    # Where the groups all but settle the value, the worst rows are errors and not natural exceptions.
    is_rule = found_losses.mean(axis=1).min() < -0.15 * np.log(prior).mean()
    kept = len(y) - len(y) // 200 * is_rule
    return factors, strengths[int(found_losses[:, :kept].mean(axis=1).argmin())]
