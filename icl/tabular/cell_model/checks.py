"""What a cell should be, given its group: a category, a blank, a zero, a time or a key's value."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.constants import MIN_GROUP
from icl.tabular.cell_model.gaps import has_one_rate
from icl.tabular.cell_model.groups import Factor, best_factors, combined, commonest, group_keys, look_up
from icl.tabular.cell_model.keys import KeyRule
from icl.tabular.cell_model.regression import Prediction
from icl.tabular.cell_model.sample import Sample
from icl.tabular.features import is_weekend

#: "settled" is "blank" where a category decides it, as a status does whether there is a leaving date.
Aspect = Literal["level", "blank", "settled", "zero", "weekend", "hour"]

_HOURS = 3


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
    def fit(cls, sample: Sample, column: int, aspect: Aspect) -> Self:
        labels = aspect_of(sample.X[:, column], aspect)
        rows = np.flatnonzero(labels >= 0)
        y = labels[rows].astype(np.intp)
        classes = {"level": 1, "hour": 24 // _HOURS}.get(aspect, 2)
        shares = (np.bincount(y, minlength=classes) + c.PSEUDOCOUNT) / (len(y) + 1)
        inputs = sample.inputs(column)
        # A counter or a key would only repeat the time, so hours and weekends follow from small categories.
        if aspect in ("hour", "weekend"):
            inputs = [j for j in inputs if 0 < len(sample.columns[j].levels) <= c.IDENTIFYING[2]]
        # Two wages can be equal by coincidence, one with overtime and one without.
        if aspect == "zero":
            many = [j for j, (_, groups) in sample.exact.items() if groups.max() >= c.BINS]
            inputs = [j for j in inputs if not (j in many and sample.columns[j].decimals)]
        factors, strength = _best_context(sample, inputs, rows, y)
        context = factors if aspect == "blank" else []
        # Two cells that are blank together predict each other best, even where their status is wrong.
        if context and not any(sample.columns[factor.column].has_levels for factor in context):
            context = _best_context(sample, [j for j in inputs if sample.columns[j].has_levels], rows, y)[0]
        if settling := [f for f in context if _settles(sample, inputs, f, context, y)]:
            aspect, factors = "settled", settling[:1]
        keys = group_keys(factors, sample.X)[rows]
        known, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        pairs, first, counts = np.unique(combined(keys, labels[rows]), return_index=True, return_counts=True)
        kept, kept_pairs = sizes >= MIN_GROUP, sizes[groups[first]] >= MIN_GROUP
        by_group = known[kept], sizes[kept].astype(float), commonest(groups, labels[rows], len(known))[kept]
        by_pair = pairs[kept_pairs], counts[kept_pairs].astype(float)
        return cls(column, aspect, shares, strength, factors, *by_group, *by_pair)

    @property
    def needs(self) -> list[int]:
        return [factor.column for factor in self.factors]

    def without_groups(self) -> Self:
        return replace(self, factors=[], keys=self.keys[:0], pairs=self.pairs[:0])

    def __call__(self, X: Floats, cells: Floats, in_sample: bool) -> Prediction:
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
        if self.aspect not in ("weekend", "hour"):
            chance = chance / np.where(count > 0, usual, np.minimum(1, c.AS_ODD * share))
        surprise = np.where(is_judged, np.maximum(-np.log(chance), 0), 0)
        expected = np.where(size > 0, look_up(self.keys, self.modes, keys), self.shares.argmax())
        if self.aspect == "settled":
            lead = np.log(c.MOST_ERRORS * (size + 1) / (count + 1)) * (size >= c.SMALL_BATCH)
            surprise = np.maximum(surprise, as_error(lead / 2, X))
        return Prediction(surprise, expected, expected, expected)


@dataclass(frozen=True)
class KeyCheck:
    """The column's keys are asked in turn, until one confirms a cell or is sure that it is wrong."""

    rules: list[KeyRule]

    @property
    def needs(self) -> list[int]:
        return [rule.key for rule in self.rules]

    def __call__(self, X: Floats, cells: Floats, in_sample: bool) -> Prediction:
        odds, expected, used = np.full((3, len(X)), np.nan)
        for k, rule in enumerate(self.rules):
            at = np.flatnonzero((cells != expected) & ~(odds > c.SURE))
            lead, value = rule(X[at] if k else X, cells[at], in_sample)
            knows = ~np.isnan(value)
            odds[at[knows]], expected[at[knows]], used[at[knows]] = lead[knows], value[knows], k
        return Prediction(as_error(odds - c.SURE, X), expected, expected, expected, used)


def is_gathered(sample: Sample, inputs: list[int], rows: Ints, exceptions: Array, excuse: c.Excuse) -> bool:
    """Whether the exceptions are a second practice, which other columns predict.

    Errors gather too, in the shop or sensor that makes them, so a practice must fill enough of its group.
    """
    if exceptions.sum() < 2 * c.FEWEST:
        return False
    inputs = inputs if excuse.by_time else sample.timeless(inputs)
    factors = _best_context(sample, inputs, rows, exceptions.astype(np.intp), c.GATHERED)[0]
    # Exceptions that follow a measurement show where the fit is poor.
    if not factors or any(f.column in sample.ranges if excuse.by_count else len(f.edges) for f in factors):
        return bool(factors)
    groups = np.unique(group_keys(factors, sample.X[rows]), return_inverse=True)[1]
    shares = np.bincount(groups, exceptions) / np.bincount(groups)
    return bool(np.median(shares[groups[exceptions]]) > excuse.share)


def _settles(
    sample: Sample, inputs: list[int], factor: Factor, context: list[Factor], is_blank: Ints
) -> bool:
    """Whether a category decides which cells are blank, but for errors."""
    if not sample.columns[factor.column].has_levels:
        return False
    groups = np.unique(factor(sample.X), return_inverse=True)[1]
    usual = commonest(groups, is_blank.astype(float), groups.max() + 1)[groups]
    odd = is_blank != usual
    if odd.sum() <= min(2 * c.RARE * len(odd), (1 - c.DETERMINES) * np.bincount(is_blank).min()):
        return not is_gathered(sample, inputs, np.arange(len(odd)), odd, c.IF_ODD)
    if min(usual.sum(), (1 - usual).sum()) < c.SMALL_BATCH:
        return False
    # Frequent errors may all be blanks, or all be values. They strike at one rate, in either column.
    rows = np.isin(usual, usual[odd])
    divisions = [group_keys(context, sample.X), is_blank][: 1 + (len(context) == 1)]
    return odd[rows].mean() <= c.MOST_SWAPS and any(
        has_one_rate(odd[rows], by[rows], c.RARE) for by in divisions
    )


def as_error(lead: Floats, X: Floats) -> Floats:
    """The surprise of cells that are errors where `lead` is positive: above the threshold, by about that."""
    return np.where(lead > 0, c.THRESHOLD + np.log(X.shape[1]) + np.clip(lead, c.BARELY, c.DISAGREES), 0)


def aspect_of(values: Floats, aspect: Aspect) -> Floats:
    """Each cell's class, from 0; NaN or negative for a cell that has none."""
    if aspect == "level":
        return values
    if aspect in ("blank", "settled"):
        return np.isnan(values).astype(float)
    if aspect == "hour":
        return values % DAY // (3600 * _HOURS)
    return np.where(np.isnan(values), np.nan, values == 0 if aspect == "zero" else is_weekend(values))


def _best_context(
    sample: Sample, inputs: list[int], rows: Ints, y: Ints, gain: float = 0
) -> tuple[list[Factor], float]:
    """The factors that predict y best with each row left out, and the best strength of the prior."""
    rows, y = rows[: c.TREE_ROWS[1]], y[: c.TREE_ROWS[1]]
    shares = (np.bincount(y) + c.PSEUDOCOUNT) / (len(y) + 1)
    prior = shares[y]

    def losses(groups: Ints, strengths: tuple[float, ...]) -> list[Floats]:
        pairs = groups * len(shares) + y
        pairs = pairs if pairs.max() < 50 * len(y) else np.unique(pairs, return_inverse=True)[1]
        size, count = np.bincount(groups)[groups] - 1, np.bincount(pairs)[pairs] - 1
        size, count = (np.where(size >= MIN_GROUP - 1, part, 0) for part in (size, count))
        return [-np.log((count + strength * prior) / (size + strength)) for strength in strengths]

    if not len(rows):
        return [], 1.0
    factors = best_factors(
        sample.factors(inputs, rows, binned=True),
        lambda groups: c.LEAST_LOSS + min(float(loss.mean()) for loss in losses(groups, c.TRIAL_STRENGTHS)),
        c.LEAST_LOSS - (1 - gain) * float(np.log(prior).mean()),
    )
    if not factors:
        return [], 1.0
    groups = np.unique(group_keys(factors, sample.X[rows]), return_inverse=True)[1]
    # Binned inputs get stronger smoothing, since a bin's edge rarely falls on the limit of a class.
    strengths = c.STRENGTHS[2 * any(len(factor.edges) for factor in factors) :]
    found_losses = np.sort(losses(groups, strengths))
    # Where the groups all but settle the value, the worst rows are errors and not natural exceptions.
    is_rule = found_losses.mean(axis=1).min() < -c.SETTLED * np.log(prior).mean()
    kept = len(y) - int(len(y) * c.RARE / 2) * is_rule
    best = strengths[int(found_losses[:, :kept].mean(axis=1).argmin())]
    # Beside mixed groups, a few rows may all agree by luck.
    return factors, best if is_rule or len(y) >= 1 / c.RARE else max(best, c.STRENGTHS[3])
