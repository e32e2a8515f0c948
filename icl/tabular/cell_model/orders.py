"""An order between two columns, as between a start and its end."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import as_error, is_gathered
from icl.tabular.cell_model.marks import exchanged, is_frequent, is_tail, only_errors
from icl.tabular.cell_model.regression import Prediction
from icl.tabular.cell_model.sample import Sample


@dataclass(frozen=True)
class OrderCheck:
    """The column is never below (`sign` 1) or never above (-1) another, as an end is not before its start."""

    column: int
    other: int
    sign: int
    error_rate: float

    @classmethod
    def fit(cls, sample: Sample, column: int, other: int) -> Self | None:
        pair = sample.X[: c.TREE_ROWS[1], [column, other]]
        a, b = pair[rows := np.flatnonzero(~np.isnan(pair).any(axis=1))].T
        sign = 1 if (a > b).sum() > (a < b).sum() else -1
        gaps = sign * (a - b)
        if (gaps > 0).sum() < 2 * c.SMALL_BATCH:
            return None
        rate, if_unrelated = (gaps < 0).mean(), (sign * (a - np.roll(b, 1)) < 0).mean()
        # Columns that are ordered in any pairing of rows merely differ in size.
        is_ordered = rate <= c.MOST_ERRORS and if_unrelated > max(c.IF_UNRELATED[0], c.IF_UNRELATED[1] * rate)
        is_ordered = is_ordered and _is_ordered(a, b, gaps, sample.columns[column].kind == "date")
        # Exchanged cells show an order too. If they are frequent, the sample has left their rows out.
        is_ordered = is_ordered or exchanged(a, b).any()
        if not (is_ordered or is_frequent(exchanged(*sample.with_errors.T[[column, other]]))):
            return None
        # Zeros that mean "none" can hide what the exceptions among the amounts follow.
        amounts = sample.ranges[column].covers(a) & sample.ranges[other].covers(b)
        for at in (np.ones_like(amounts), amounts) if rate >= c.RARE else ():
            if is_gathered(sample, sample.inputs(column), rows[at], gaps[at] < 0, c.IF_SEASONAL):
                return None
        return cls(column, other, sign, float(rate + 1 / len(gaps)))

    @property
    def needs(self) -> list[int]:
        return [self.other]

    def __call__(self, X: Floats, cells: Floats, in_sample: bool) -> Prediction:
        a, b = X[:, self.column], X[:, self.other]
        is_broken = self.sign * (a - b) < -1e-13 * np.abs(b)
        return Prediction(as_error(is_broken * -np.log(self.error_rate) / 2, X), b, b, b)


def _is_ordered(a: Floats, b: Floats, gaps: Floats, are_dates: bool) -> bool:
    """Whether the negative `gaps` between a and b are errors, and not the tail of the positive ones."""
    # Unlike numbers, dates mostly do have an order, even if they are only a few days apart.
    if are_dates and only_errors(gaps, c.SWAP_LEAD):
        return True
    width, is_wall, rise = _wall(gaps)
    # Small counts have too few gaps to show a wall, so only a near-unanimous order counts among them.
    if len(np.unique(gaps[(gaps > 0) & (gaps <= width)])) < c.FEWEST and (gaps < 0).mean() > c.RARE / 2:
        return False
    # Skewed amounts crowd near zero, and so do their gaps. A real wall also shows in their ratios.
    is_positive = (a > 0) & (b > 0)
    ratios = gaps[is_positive] / (a + b)[is_positive]
    if min(a.min(), b.min()) >= 0 and (ratios > 0).sum() >= 2 * c.SMALL_BATCH:
        is_wall &= _wall(ratios)[1]
    if is_wall and not is_tail(gaps[(a != 0) | (b != 0)], c.CROWDED):
        return rise <= c.RISE[0]
    # Two dates far apart are a start and an end. Only a planned and an actual one often change places.
    return bool(are_dates and np.median(gaps) > c.SPAN * np.std(b) and rise <= c.RISE[1])


def _wall(gaps: Floats) -> tuple[float, bool, float]:
    """The width of the smallest gaps, whether their density ends at zero, and how it rises beyond them."""
    width = np.quantile(gaps[gaps > 0], max(c.NEAR_GAPS, c.SMALL_BATCH / (gaps > 0).sum()), method="lower")
    below, near, beyond = (((gaps > k * width) & (gaps <= (k + 1) * width)).sum() for k in (-1, 0, 1))
    below += (gaps == -width).sum() - (gaps == 0).sum()
    # Columns that merely differ in size have gaps that thin out smoothly.
    return float(width), c.WALL * (below + np.sqrt(below)) < near * min(1, near / (beyond + 1)), beyond / near
