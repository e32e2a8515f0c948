"""An order between two columns, as between a start and its end."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import as_error, is_gathered
from icl.tabular.cell_model.gaps import are_ordered, exchanged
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
        is_ordered = is_ordered and are_ordered(a, b, gaps, sample.columns[column].kind == "date")
        # Exchanged cells show an order too. If they are frequent, the sample has left their rows out.
        if not (is_ordered or exchanged(*sample.with_errors.T[[column, other]]).any()):
            return None
        # Zeros that mean "none" can hide what the exceptions among the amounts follow.
        amounts = sample.ranges[column].covers(a) & sample.ranges[other].covers(b)
        # They also obey any order, so the amounts by themselves must show one.
        if amounts.sum() >= c.SMALL_BATCH and (gaps[amounts] < 0).mean() >= 0.5:
            return None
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
