"""What a number may be, whatever the rest of its row holds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Array, Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.tails import Tails
from icl.tabular.reasons import CODE


def to_scale(values: Floats, floor: float) -> Floats:
    """The logarithm, continued below a positive `floor` to zero and negative values; unchanged for 0.

    A negative `floor` stands for the logarithm of the values' sizes, whatever their signs.
    """
    if floor <= 0:
        return to_scale(np.abs(values), -floor) if floor else values
    return np.log(np.maximum(values, floor) / floor) - np.log1p(np.maximum(1 - values / floor, 0))


def from_scale(scaled: Floats, floor: float) -> Floats:
    if not floor:
        return scaled
    growth = np.exp(np.minimum(np.abs(scaled), 300))
    return abs(floor) * np.where(scaled > 0, growth, 2 - growth)


@dataclass(frozen=True)
class Range:
    #: The resolution in which values are recorded.
    step: float
    #: Values such as -999 that stand for a blank.
    codes: Floats
    #: Whether zero means "none", as for a discount. The rest then describes the other values.
    zero_is_none: bool
    #: For a positive column, the `floor` of its logarithmic scale; otherwise 0.
    floor: float
    #: The tails of the values, and for a positive column also of their logarithms.
    tails: Tails
    log_tails: Tails | None
    zero_surprise: float
    #: A value below this has a sign that the column otherwise lacks.
    wrong_sign: float
    #: The values of a column that repeats a few, and the surprise of a new value next to each.
    common: Floats
    novelty: Floats
    #: How far out several rows lie. No kind of row is known beyond.
    lowest: float
    highest: float

    @classmethod
    def fit(cls, known: Floats, step: float, codes: Floats, private: bool) -> Self:
        """`known` are the values without the `codes`, and `step` is one unit of their last digit."""
        known = np.where(np.abs(known) < 1e-6 * step, 0, known)
        rows, zeros, sizes = len(known), float((known == 0).mean()), np.abs(known[known != 0])
        distinct, counts = np.unique(known, return_counts=True)
        typical = float(np.median(sizes)) if len(sizes) else 0.0
        frequent = counts >= max(c.FEWEST, c.RARE * rows)
        if 2 <= frequent.sum() <= c.FLAG[0] and counts[frequent].sum() >= c.FLAG[1] * rows:
            step = max(step, min(np.diff(distinct[frequent]).min(), 2 * typical))
        step = max(step, 1e-9 * typical)
        negative = float((known < 0).mean())
        is_habit = frequent[distinct == 0].any() and negative < c.RARE
        is_spike = is_habit and (typical > c.SPIKE * step or frequent.sum() <= 2)
        zero_is_none = bool(
            (zeros >= c.ZERO_HEAVY or is_spike) and len(sizes) >= min(c.FEWEST, rows / c.DISCRETE[1])
        )
        # A zero is as likely as each of the recorded values that lie nearest to it.
        zero_share = 10 * step / (rows * np.sort(sizes)[:10][-1]) if zeros < c.RARE else 1.0
        if zero_is_none:
            known = known[known != 0]
        # In a column that is not skewed, a few small negative values are a tail that passes through zero.
        low, middle, high = np.quantile(known, [c.POPULATION, 0.5, 1 - c.POPULATION])
        passes_zero = ((distinct < 0) & (distinct > -low)).sum() > 1 and high - middle < c.UNIT * (
            middle - low
        )
        # One negative value in 100 is not rare, but no tail leads to it if the rest all stay far from zero.
        is_slip = rows >= c.SIGN_ROWS and (known < 0).sum() < c.FEWEST and middle > 0
        is_slip = is_slip and not ((distinct >= 0) & (distinct <= middle / 2)).any()
        is_positive = is_slip or ((known < 0).mean() < c.RARE and middle > 0 and not passes_zero)
        floor = max(0.7 * step, float(np.quantile(known[known > 0], 0.02)) / 1000) if is_positive else 0.0
        is_discrete = (counts > 1).sum() <= min(c.DISCRETE[0], rows / c.DISCRETE[1]) and not (
            private and identifies(counts)
        )
        return cls(
            float(step),
            codes,
            zero_is_none,
            float(floor),
            Tails.fit(known, step / 4),
            Tails.fit(to_scale(known, floor), step / 4 / float(np.median(known))) if floor else None,
            max(0.0, -float(np.log(zero_share))),
            -float(np.quantile(sizes, 0.05))
            if (is_slip or negative < c.RARE) and rows >= c.SIGN_ROWS and len(sizes)
            else -1e300,
            distinct[counts > 1] if is_discrete else np.empty(0),
            # Next to a value that is itself rare, as in the tail of a count, a new one is to be expected.
            novelty_surprise(counts) * (counts[counts > 1] >= c.WELL_KNOWN) if is_discrete else np.empty(0),
            *np.quantile(known, [beyond := min((c.FEWEST - 1) / len(known), 0.5), 1 - beyond]).tolist(),
        )

    @property
    def median(self) -> float:
        return float(self.tails.upper.knots[0])

    def reach(self, margin: float) -> tuple[float, float]:
        """The outermost quantiles, widened by `margin` times their distance."""
        low, high = -self.tails.lower.knots[-1], self.tails.upper.knots[-1]
        return low - margin * (high - low), high + margin * (high - low)

    def covers(self, values: Floats) -> Array:
        """Which values are amounts: not a blank, a stray, a code, or a zero that means "none"."""
        is_none = self.zero_is_none & (np.abs(values) < 1e-6 * self.step)
        return np.isfinite(values) & ~np.isin(values, self.codes) & ~is_none

    def surprise(self, values: Floats) -> Floats:
        """For values that it `covers`."""
        values = np.where(np.abs(values) < 1e-6 * self.step, 0, values)
        surprise = self.remoteness(values)
        surprise = np.where(values == 0, np.maximum(surprise, self.zero_surprise), surprise)
        surprise = np.where(values <= self.wrong_sign, np.maximum(surprise, c.WRONG_SIGN), surprise)
        if len(self.common):
            at = np.searchsorted((self.common[1:] + self.common[:-1]) / 2, values)
            is_new = np.abs(values - self.common[at]) > np.maximum(self.step / 2, 1e-7 * np.abs(values))
            surprise = np.where(is_new, np.maximum(surprise, self.novelty[at]), surprise)
        return surprise

    def gravity(self, values: Floats, expected: Floats) -> Floats:
        """Up to 1: the size of an error, against the column's spread or as a ratio."""
        low, high = self.tails.usual
        size = 2 * np.abs(values - expected) / max(high - low, self.step)
        if self.floor:
            size = np.maximum(size, np.abs(to_scale(values, self.floor) - to_scale(expected, self.floor)) / 2)
        return np.clip(size, c.LEAST_GRAVITY, 1)

    def remoteness(self, values: Floats) -> Floats:
        """The surprise of lying so far out in a tail."""
        median = self.median
        values = values + np.clip(median - values, -self.step / 2, self.step / 2)
        surprise = self.tails.surprise(values)
        low, high = self.tails.usual
        # Where the usual values stay well clear of zero, a collapse towards it shows only in logarithms.
        if self.log_tails is not None and low > max(c.CLEAR[0] * self.step, c.CLEAR[1] * median):
            collapse = self.log_tails.surprise(to_scale(values, self.floor))
            return np.where(values < median, np.maximum(surprise, collapse), surprise)
        return surprise


def identifies(counts: Array) -> bool:
    """Whether values that these numbers of rows hold could each belong to one person."""
    fewest, rows_each, most = c.IDENTIFYING
    return len(counts) > most or (len(counts) >= fewest and counts.mean() < rows_each)


def novelty_surprise(counts: Array) -> float:
    """The surprise of a value that no other row holds, given how many rows hold each value.

    Good-Turing estimates its chance by the share of values seen once. But a real long tail also has values
    seen two to four times, so a few single values beyond the number of those are taken for errors.
    """
    rows, once, seldom = _tally(counts)
    natural = once if once > max(3, c.RARE * rows) else min(once, seldom)
    return float(-np.log(min(1, (natural + c.NEW_VALUES) / max(rows, 1))))


def unseen_surprise(counts: Array, columns: int) -> float:
    """The same for a category, where even many single values are junk if they lack such a tail."""
    rows, once, seldom = _tally(counts)
    if not c.LONG_TAIL * seldom < once <= c.MOST_ERRORS * rows:
        return novelty_surprise(counts)
    flagged = c.THRESHOLD + np.log(columns) + c.BARELY
    return float(max(np.log(rows / c.NEW_VALUES), flagged if once >= c.FEWEST else 0))


def _tally(counts: Array) -> tuple[int, int, int]:
    """The rows, the values seen once, and those seen two to four times."""
    return counts.sum(), (counts == 1).sum(), ((counts > 1) & (counts < c.FEWEST)).sum()


def find_codes(values: Floats, step: float) -> Floats:
    """Repeated values that are written like a code for missing, and lie apart from all the others."""
    known = np.clip(values[np.isfinite(values)], -c.LARGEST, c.LARGEST)
    distinct, counts = np.unique(known, return_counts=True)
    repeated = distinct[counts >= max(c.FEWEST, len(known) * c.RARE / 2)]
    suspects = np.array([value for value in repeated if CODE.fullmatch(f"{value:.12g}")])
    rest = known[~np.isin(known, suspects)]
    if not len(suspects) or len(np.unique(rest)) < 3:
        return np.empty(0)
    low, high = np.quantile(rest, [0.002, 0.998])
    # A single 9 is a code only above a short scale.
    is_outside = (suspects > high) | ((suspects < low) & (suspects != 9))
    amounts = rest[rest != 0] if (rest == 0).mean() >= c.ZERO_HEAVY else rest
    is_far = is_outside & (Tails.fit(amounts, step / 4).surprise(suspects) > c.FAR_CODE)
    return suspects[is_far | ((suspects < 0) & (low >= 0) & (step < 1 or low > 0))]
