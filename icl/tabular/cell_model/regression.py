"""Predict a number from the rest of its row: a linear fit, its group's median, then boosted trees."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import Factor, GroupMedians, best_factors, group_keys, mean_of_others
from icl.tabular.cell_model.linear import Linear, Terms, quantile_limit
from icl.tabular.cell_model.ranges import from_scale, to_scale
from icl.tabular.cell_model.sample import Sample
from icl.tabular.cell_model.tails import Tails
from icl.tabular.cell_model.trees import LEVELS, Trees


@dataclass(frozen=True)
class Baseline:
    """A linear fit, moved towards the fit within the row's group as far as that group is large."""

    #: The `floor` of the scale that is predicted.
    floor: float
    overall: Linear
    within: Linear | None = None
    groups: GroupMedians | None = None
    #: The size of a group that counts as much as the overall fit.
    shrinkage: float = 0.0

    def __call__(self, X: Floats) -> tuple[Floats, Floats]:
        """The prediction, and the size of each row's group."""
        if self.groups is None:
            return self.overall(X), np.ones(len(X))
        return self.blend(X, *self.groups(X))

    def signs(self, X: Floats) -> Floats:
        """Where sizes are predicted, the sign is that of a product of the inputs."""
        signed = self.overall.terms.columns[(self.overall.terms.floors < 0) & (self.floor < 0)]
        return np.where(X[:, signed] < 0, -1.0, 1.0).prod(axis=1)

    def formula(self, X: Floats) -> Floats:
        """The linear fit alone, in the column's units."""
        return self.signs(X) * from_scale(self.overall(X), self.floor)

    def blend(self, X: Floats, medians: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        assert self.within is not None
        overall, weight = self.overall(X), sizes / np.maximum(sizes + self.shrinkage, 1)
        return overall + weight * (self.within(X) + medians - overall), sizes


#: A baseline, its predictions with each row left out, and the sizes of the rows' groups.
_Fit = tuple[Baseline, Floats, Floats]


@dataclass(frozen=True)
class Prediction:
    surprise: Floats
    expected: Floats
    #: The range that holds about 97 % of sound values.
    low: Floats
    high: Floats
    #: Which of a check's regressions or keys has given the expectation.
    used: Array | int = 0


@dataclass(frozen=True)
class Stages:
    """The baseline, and the trees for what it leaves and for the size of the residuals."""

    baseline: Baseline
    #: The columns that the trees see, and how those and the linear fit are standardised.
    inputs: Ints
    centres: Floats
    units: Floats
    trees: Trees | None = None
    size_trees: Trees | None = None
    #: The mean size of a residual over all rows.
    size: float = 1.0

    @classmethod
    def fit(
        cls, sample: Sample, X: Floats, scaled: Floats, fit: _Fit, inputs: list[int], least_size: float
    ) -> tuple[Self, Floats]:
        """Also returns each row's prediction, made without that row."""
        (baseline, base, sizes), some = fit, slice(c.TREE_ROWS[1])
        inputs = [j for j in inputs if j in sample.ranges or 0 < len(sample.columns[j].levels) < LEVELS]
        categories = [k for k, j in enumerate(inputs) if j not in sample.ranges]
        raw = np.nan_to_num(
            np.column_stack([X[: c.LINEAR_ROWS, inputs], baseline.overall(X[: c.LINEAR_ROWS])])
        )
        low, high = np.quantile(raw, [0.1, 0.9], axis=0)
        centres, units = (low + high) / 2, np.where(high > low, high - low, 1.0)
        centres[categories], units[categories] = 0, 1
        stages = cls(baseline, np.array(inputs, int), centres, units)

        features, mean, residuals = stages.features(X[some]), base.copy(), (scaled - base)[some]
        least = _local_step(base[some], least_size, baseline.floor)
        if inputs and (unit := spread_of(residuals)) > 2 * np.median(least):
            trees, out_of_fold = Trees.for_residuals(features, categories, residuals, unit)
            stages, mean[some] = replace(stages, trees=trees), base[some] + out_of_fold
            if trees and len(X) > c.TREE_ROWS[1]:
                mean[c.TREE_ROWS[1] :] += trees(stages.features(X[c.TREE_ROWS[1] :]))
        # The cap keeps an error from inflating the size that it will be measured against.
        errors = np.abs(scaled - mean)[some]
        errors = np.minimum(errors, quantile_limit(errors, c.SIZE_CAPS))
        errors = np.maximum(errors, least)
        errors = np.maximum(errors, c.FORMULA * errors.mean())
        told = stages.size_features(features, mean[some], sizes[some])
        size_trees = Trees.for_sizes(told, categories, errors) if inputs else None
        return replace(stages, size_trees=size_trees, size=float(errors.mean())), mean

    def mean(self, X: Floats) -> tuple[Floats, Floats]:
        """The prediction on the baseline's scale, and the size of each row's group."""
        base, sizes = self.baseline(X)
        return (base + self.trees(self.features(X)) if self.trees else base), sizes

    def residual_size(self, X: Floats, mean: Floats, sizes: Floats) -> Floats:
        if self.size_trees is None:
            return np.full(len(X), self.size)
        return self.size_trees(self.size_features(self.features(X), mean, sizes))

    def features(self, X: Floats) -> Floats:
        # Not the group's median: left out row by row, it would tell the trees which side a row is on.
        features = np.column_stack([X[:, self.inputs], self.baseline.overall(X)])
        features -= self.centres
        features /= self.units
        return features.clip(-1e30, 1e30, out=features).astype(np.float32)

    def size_features(self, features: Floats, mean: Floats, sizes: Floats) -> Floats:
        level = np.clip((mean - self.centres[-1]) / self.units[-1], -1e30, 1e30)
        return np.concatenate([features, level[:, None], sizes[:, None]], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Regression:
    column: int
    step: float
    least_size: float
    stages: Stages
    #: The columns that the prediction rests on, and how much less sure it is when each is blank.
    needs: Ints
    doubts: Floats
    #: The same when the row's group is unknown.
    group_doubt: float
    #: The residuals of the linear fit relative to the column's spread: near 0 for an exact rule.
    looseness: float
    #: Of the residuals over their sizes.
    tails: Tails

    @classmethod
    def fit(
        cls,
        sample: Sample,
        column: int,
        rows: Ints,
        inputs: list[int],
        boost: bool,
        population: float = c.POPULATION,
    ) -> tuple[Self, Prediction]:
        """Also returns the prediction for each of the sample's `rows`, made without that row."""
        X = sample.X if len(rows) == len(sample.X) else sample.X[rows]
        step, y = sample.ranges[column].step, X[:, column]
        baseline, _, sizes = fit = _fit_baseline(sample, column, rows, X, inputs)
        scaled = to_scale(y, baseline.floor)
        misses = (steps := np.abs(y - baseline.formula(X)) / step) > 0.51
        is_exact = (
            len(baseline.overall.weights) > 0 and len(rows) >= c.SMALL_BATCH and misses.mean() < c.INEXACT
        )
        # Parts that are rounded by themselves leave some sums a cent off. Counts are not rounded.
        is_exact &= step >= 1 or np.count_nonzero(misses & (steps < 1.51)) < c.FEWEST
        least_size = step * c.LEAST_STEPS[int(is_exact)]
        boosted = inputs if boost and len(rows) >= c.TREE_ROWS[0] and not is_exact else []
        stages, mean = Stages.fit(sample, X, scaled, fit, boosted, least_size)

        left, spread = spread_of(scaled - baseline.overall(X)), spread_of(scaled - np.median(scaled))
        uncalibrated = cls(
            column,
            step,
            least_size,
            stages,
            *_doubts(stages, X[:128], inputs),
            group_doubt=left / 2 if baseline.groups else 0.0,
            looseness=left / spread if spread else 1.0,
            tails=Tails.fit(np.zeros(1), 1.0),
        )
        size, doubt = uncalibrated._size(X, mean, sizes)
        tails = Tails.fit(uncalibrated._residuals(X, mean) / size, 0.5, population)
        regression = replace(uncalibrated, tails=tails)
        return regression, regression._prediction(X, mean, size, doubt)

    def __call__(self, X: Floats) -> Prediction:
        mean, sizes = self.stages.mean(X)
        return self._prediction(X, mean, *self._size(X, mean, sizes))

    @property
    def linear(self) -> Linear:
        return self.stages.baseline.overall

    @property
    def is_formula(self) -> bool:
        """Whether the linear fit leaves next to nothing of the spread, though it may miss the last digits."""
        return self.looseness < c.EXACT

    @property
    def is_exact(self) -> bool:
        """Whether it meets nearly all rows to their last digit, as a sum of counts does."""
        return self.least_size < self.step * c.LEAST_STEPS[0]

    @property
    def factors(self) -> list[int]:
        """The columns of which the prediction is about a product or a quotient."""
        is_log = self.stages.baseline.floor != 0
        return self.linear.terms.columns[is_log & (self.linear.exponents.round() != 0)].tolist()

    @property
    def main_inputs(self) -> list[int]:
        """The columns that move the prediction by more than a usual residual, the strongest first."""
        return self.needs[self.doubts > self.stages.size].tolist()

    def _size(self, X: Floats, mean: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """The expected size of each residual, and the part of it due to blanks or an unknown group."""
        least = _local_step(mean, self.least_size, self.stages.baseline.floor)
        doubt = np.sqrt(np.isnan(X[:, self.needs]) @ self.doubts**2 + (sizes == 0) * self.group_doubt**2)
        return np.hypot(np.maximum(self.stages.residual_size(X, mean, sizes), least), doubt), doubt

    def _residuals(self, X: Floats, mean: Floats) -> Floats:
        """What rounding to the column's step cannot explain."""
        y, floor = X[:, self.column] * self.stages.baseline.signs(X), abs(self.stages.baseline.floor)
        return to_scale(y + np.clip(from_scale(mean, floor) - y, -self.step / 2, self.step / 2), floor) - mean

    def _prediction(self, X: Floats, mean: Floats, size: Floats, doubt: Floats) -> Prediction:
        residuals, baseline = self._residuals(X, mean), self.stages.baseline
        surprise, unsure = self.tails.surprise(residuals / size), doubt > size / 2
        # The tails of a rule are far too narrow for a row that lacks one of its inputs: Student's t applies.
        loose = (c.DEGREES + 1) / 2 * np.log1p((residuals[unsure] / doubt[unsure]) ** 2 / c.DEGREES)
        surprise[unsure] = np.minimum(surprise[unsure], loose)
        scaled = mean + np.outer([0, *self.tails.usual], size)
        expected, *ends = baseline.signs(X) * from_scale(scaled, baseline.floor)
        return Prediction(surprise, expected, np.minimum(*ends), np.maximum(*ends))


def _doubts(stages: Stages, X: Floats, inputs: list[int]) -> tuple[Ints, Floats]:
    """The inputs whose blanking moves the prediction, the strongest first, and by how much."""
    blanked = np.tile(X, (len(inputs) + 1, 1, 1))
    blanked[np.arange(len(inputs)), :, inputs] = np.nan
    means = stages.mean(blanked.reshape(-1, X.shape[1]))[0].reshape(len(blanked), -1)
    doubts = np.quantile(np.abs(means[:-1] - means[-1]), 0.95, axis=1) / 2
    order = np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts)]
    return np.array(inputs, int)[order], doubts[order]


def _fit_baseline(sample: Sample, column: int, rows: Ints, X: Floats, inputs: list[int]) -> _Fit:
    """The likeliest baseline: plain or logarithmic, with groups or without, or a sum of products."""
    own, y, some = sample.ranges[column], X[:, column], slice(c.LINEAR_ROWS)
    terms = Terms.fit(X[some], {j: sample.floors[j] for j in inputs if j in sample.ranges})
    Z, is_date = terms(X[some]), np.array([sample.columns[j].kind == "date" for j in terms.columns], bool)
    factors = sample.factors(inputs, rows, binned=False)

    def loss(fit: _Fit) -> float:
        """A robust negative log-likelihood, in the column's own units so that scales can be compared."""
        floor = fit[0].floor
        stretch = np.maximum(np.abs(y[some]) if floor < 0 else y[some], abs(floor)) if floor else np.ones(1)
        scaled = to_scale(y[some], floor)
        errors = (
            np.abs(scaled - fit[1][some])
            + own.step / 2 / stretch
            + 0.001 * spread_of(scaled - np.median(scaled))
        )
        return float(np.log(np.sqrt(errors).mean()) * 2 + np.log(stretch).mean())

    fits: list[tuple[Baseline, Floats, Floats]] = []
    for floor in dict.fromkeys([0.0, sample.floors[column]]):
        scaled = to_scale(y, floor)
        # A price that grows by a factor with a number of days does so by coincidence.
        overall = Linear.fit(terms, Z * ~(is_date & bool(floor)), scaled[some])
        if floor < 0 and (Baseline(floor, overall).signs(X[y < 0]) < 0).mean() < c.MOSTLY:
            continue
        fits.append((Baseline(floor, overall), overall(X), np.ones(len(y))))
        plain, groupings = fits[-1], dict[frozenset[int], list[Factor]]()
        for target in (scaled - plain[1], scaled - np.median(scaled))[: 1 + bool(len(overall.weights))]:
            target = np.clip(target, *np.quantile(target, [0.01, 0.99]))

            def error(groups: Ints, target: Floats = target) -> float:
                return float(np.abs(target - mean_of_others(groups, target)).mean())

            chosen = best_factors(factors, error, float(np.abs(target).mean()))
            # A quantity divides its item's rows, but as a term it explains them all with one weight.
            for each in ([factor for factor in chosen if factor.column not in overall.terms.columns], chosen):
                groupings.setdefault(frozenset(factor.column for factor in each), each)
        for chosen in filter(None, groupings.values()):
            keys = group_keys(chosen, X)
            within = _fit_within(terms, X, scaled, np.unique(keys, return_inverse=True)[1])
            groups, medians, sizes = GroupMedians.fit(chosen, keys, scaled - within(X))
            for shrinkage in c.SHRINKAGES:
                baseline = Baseline(floor, overall, within, groups, shrinkage)
                fits.append((baseline, *baseline.blend(X, medians, sizes)))
    best = min(fits, key=lambda fit: loss(fit) + c.LEAST_GAIN * (fit[0].groups is not None))

    def misfit(baseline: Baseline) -> float:
        return float(np.log(np.maximum(np.abs(y[some] - baseline.formula(X[some])) / own.step, 1)).mean())

    if (equation := sample.equation(column)) and set(equation.linear.terms.columns) <= set(inputs):
        baseline, usual = Baseline(0.0, equation.linear), best[0].overall
        # A plain product stays in logarithms, which also tell what its zero factors and signs mean.
        is_product = usual.exponents.all() and usual.has_whole_exponents
        # A share of an earlier column was computed from that one.
        stays = usual.terms.columns[0] < column if len(usual.weights) == 1 else is_product
        if misfit(baseline) < misfit(best[0]) + c.LEAST_GAIN * (-1 if stays else 1):
            return baseline, baseline.overall(X), np.ones(len(y))
    return _simplest(best, X, y, own.step)


def _simplest(fit: _Fit, X: Floats, y: Floats, step: float) -> _Fit:
    """A plain fit to one or two of a formula's inputs, if that is as exact.

    Further terms would only follow the rounding. Without them, net, gross and a flat tax show which is wrong.
    """
    some, linear = slice(c.LINEAR_ROWS), fit[0].overall
    inputs = list(dict.fromkeys(linear.terms.columns.tolist()))[: 1 + c.LEADING_TERMS]
    misses = np.abs(y[some] - fit[0].signs(X[some]) * from_scale(fit[1][some], fit[0].floor)) > step
    if misses.mean() < c.MOST_ERRORS and step < c.FORMULA * spread_of(y[some] - np.median(y[some])):
        for chosen in (each for n in (1, 2) if n < len(linear.weights) for each in combinations(inputs, n)):
            terms = Terms.fit(X[some], dict.fromkeys(chosen, 0.0))
            line = Linear.fit(terms, terms(X[some]), y[some])
            if (np.abs(y[some] - line(X[some])) > step).sum() <= misses.sum():
                return Baseline(0.0, line), line(X), np.ones(len(y))
    return fit


def _fit_within(terms: Terms, X: Floats, y: Floats, groups: Ints) -> Linear:
    """The linear fit to differences between rows of one group, from which the group's level cancels."""
    order = np.argsort(groups, kind="stable")
    is_pair = groups[order[1:]] == groups[order[:-1]]
    first, second = order[:-1][is_pair], order[1:][is_pair]
    some = slice(None, None, 1 + len(first) // c.LINEAR_ROWS)
    first, second = first[some], second[some]
    return Linear.fit(terms, terms(X[first]) - terms(X[second]), y[first] - y[second])


def _local_step(scaled: Floats, step: float, floor: float) -> Floats:
    """A small difference in the column's units, on the predicted scale."""
    return step / np.maximum(from_scale(scaled, floor), abs(floor)) if floor else np.full(len(scaled), step)


def spread_of(deviations: Floats) -> float:
    return float(np.quantile(np.abs(deviations), 0.9))
