"""Which columns tell the time, and which count on as it passes. Their values decide, not their names."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import period_of
from icl.tabular.columns import Column, are_periods


class Clocks(NamedTuple):
    years: list[int]
    #: Numbers that go on from row to row, or from date to date.
    counters: list[int]
    #: Numbers that go on for each key, as meter readings and monthly exchange rates do.
    running: list[int]
    #: Dates, years, periods' names, counters, and whatever a date settles.
    all: list[int]

    @classmethod
    def find(cls, columns: list[Column], X: Floats, order: Ints, kappa: Floats) -> Self:
        """X holds the table's rows in the random `order`."""
        amounts = [j for j, column in enumerate(columns) if column.is_amount]
        dates = [j for j in amounts if columns[j].kind == "date"]
        some, first = X[: c.LINEAR_ROWS], X[np.argsort(order)[: 2 * c.SMALL_BATCH]]
        is_year = ((some > c.YEARS[0]) & (some < c.YEARS[1])).mean(axis=0) > c.MOSTLY
        years = [j for j in amounts if is_year[j] and not columns[j].decimals]
        counters = [
            j
            for j in amounts
            if _goes_on(X, j, [k for k in dates if k != j], order, kappa)
            or _adds_up(first[:, j], first[:, amounts])
        ]
        named = [j for j, column in enumerate(columns) if column.has_levels and are_periods(column.levels)]
        settled = np.flatnonzero((kappa[dates] > c.DETERMINES).any(axis=0)).tolist()
        times = sorted({*dates, *years, *counters, *named, *settled})

        # A period's name or number tells the time by where its first row stands.
        periods = [j for j in named + counters if _is_shared(X[:, j]) and j not in dates]
        places = [pd.Series(order).groupby(X[:, j]).transform("min").to_numpy() for j in periods[:1]]
        keys = [k for k in np.flatnonzero(kappa.any(axis=1)) if k not in times and not columns[k].decimals]
        is_running = np.zeros(len(columns), dtype=bool)
        for k in sorted(keys, key=lambda k: columns[k].is_amount)[: c.MOST_GROUPINGS]:
            for time in [*X[:, [*dates, *years][:1]].T, *places]:
                is_running |= _runs_on(X, X[:, k], time)
            if dates and columns[k].has_levels:
                is_running |= _is_reset(some, some[:, k], period_of(some[:, dates[0]], "month"))
        return cls(years, counters, [j for j in amounts if is_running[j] and j not in dates], times)


def _is_shared(cells: Floats) -> bool:
    return len(cells) > c.SMALL_BATCH * len(pd.unique(cells))


def _goes_on(X: Floats, j: int, dates: list[int], order: Ints, kappa: Floats) -> bool:
    """Whether column j rises with the rows or their dates, or has one value for each period of many rows."""
    if any(kappa[k, j] > c.DETERMINES and _is_shared(X[:, k]) for k in dates):
        return True
    some = np.column_stack([order[: c.LINEAR_ROWS], X[: c.LINEAR_ROWS, [*dates, j]]])
    frame = pd.DataFrame(some)
    by_row, *by_dates = frame.corr("spearman").iloc[-1, :-1].abs()
    # An export may be sorted by an amount. That thins out towards its ends, where counting stays even.
    lowest, low, high, highest = frame.iloc[:, -1].quantile([0.02, 0.25, 0.75, 0.98])
    is_sorted = by_row > 1 - c.RARE and highest - lowest > c.UNEVEN * (high - low) > 0
    return (by_row > c.COUNTER and not is_sorted) or any(rho > c.COUNTER for rho in by_dates)


def _adds_up(cells: Floats, amounts: Floats) -> bool:
    """Whether the step from one row to the next stands in one of the two, as a balance's does."""
    steps = np.abs(np.diff(cells))
    is_stated = np.isclose(steps[:, None], np.abs(np.hstack([amounts[1:], amounts[:-1]]))).any(axis=1)
    return len(np.unique(steps[is_stated])) > max(c.FEWEST, len(steps) / 2)


def _is_reset(X: Floats, key: Floats, months: Floats) -> Array:
    """Which columns have one value for each key and month, and mostly another in its next month."""
    rows = np.lexsort((months, key))
    is_equal, is_same = np.diff(X[rows], axis=0) == 0, np.diff(key[rows]) == 0
    within, across = (is_equal[is_same & (np.diff(months[rows]) == step)] for step in (0, 1))
    if len(across) < 2 * (~is_same).sum() + 2 or len(within) < c.FEWEST * len(across):
        return np.zeros(X.shape[1], dtype=bool)
    return (within.mean(axis=0) > c.MOSTLY) & (across.mean(axis=0) < 0.5)


def _runs_on(X: Floats, key: Floats, time: Floats) -> Array:
    """Which columns nearly always rise twice in three successive rows of one key."""
    rows = np.lexsort((time, key))[: c.LINEAR_ROWS]
    steps, is_same = np.diff(X[rows], axis=0), np.diff(key[rows]) == 0
    # One step would not do, since a general rise in pay or prices gives that too.
    at = np.flatnonzero(is_same[1:] & is_same[:-1])
    twice, known = np.minimum(steps[at], steps[at + 1]) > 0, ~np.isnan(steps[at] + steps[at + 1])
    return twice.sum(axis=0) > c.RUNNING * np.maximum(known.sum(axis=0), c.SMALL_BATCH)
