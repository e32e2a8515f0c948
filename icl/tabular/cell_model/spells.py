"""A key's value that changes for good, as a price does. A spell is the time from one change to the next.

A category that changes along a number, as a grade does along a score, has spells too: its ranges.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import combined, commonest


@dataclass(frozen=True)
class Spells:
    #: The column of dates, years or such numbers.
    date: int
    #: For each change, sorted: its key's hash, the last date of the old value and the first of the new.
    keys: Array
    ends: Floats
    starts: Floats

    @classmethod
    def candidates(
        cls, X: Floats, dates: list[int], keys: Array, cells: Floats, is_amount: bool
    ) -> list[Self | None]:
        """What to try in turn, until a rule holds: staggered changes, all changes, and none.

        Many keys that change at once may be a bad load, so they are errors if the rule holds without them.
        """
        found = {j: _changes(keys, X[:, j], cells, is_amount) for j in dates}
        date = max(found, key=lambda j: found[j].is_lasting.sum(), default=None)
        if date is None or not (lasting := found[date].is_lasting.sum()):
            return [None]
        # X is in random order, so rolling the dates shuffles them.
        if lasting < c.GROWTH * _changes(keys, np.roll(X[:, date], 1), cells, is_amount).is_lasting.sum():
            return [None]
        changes = found[date]
        ends, starts = np.sort(changes.end), np.sort(changes.start)
        simultaneous = np.searchsorted(ends, changes.start) - np.searchsorted(starts, changes.end, "right")
        is_staggered = simultaneous <= max(1, c.MOST_ERRORS * len(np.unique(keys[np.isfinite(cells)])))
        # A step that other keys took in their own time, as states take up a law, is no bad load.
        steps = pd.MultiIndex.from_frame(changes[["old", "value"]])
        is_staggered |= steps.isin(steps[is_staggered & changes.is_lasting])
        # The table may begin or end just beside a change. Far more such short runs than expected are errors.
        expected = (2 * (c.MIN_GROUP - 1) / changes.places[changes.is_lasting]).sum()
        is_real = changes.is_lasting | (len(changes) - lasting <= c.GROWTH * expected)
        trials = changes[is_real & is_staggered], changes[is_real], changes[:0]
        return [
            cls(date, t.key.to_numpy(), *t[["end", "start"]].to_numpy().T) if len(t) else None for t in trials
        ]

    @classmethod
    def of_ranges(cls, X: Floats, column: int, keys: Array, cells: Floats) -> Self | None:
        """Where the commonest of `cells` changes along a number, by a decision tree on its ranks."""
        from sklearn.tree import DecisionTreeClassifier

        values, ranks = np.unique(X[:, column], return_inverse=True)
        # A number with few values is a key by itself.
        if len(values) <= c.BINS:
            return None
        least = c.KEY_LEAD / np.log(2) / len(X)
        tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=c.FEWEST, min_impurity_decrease=least
        )
        modes = tree.fit(ranks[:, None], cells).predict(np.arange(len(values))[:, None])
        if not len(at := np.flatnonzero(np.diff(modes))):
            return None
        ranges = pd.Series(X[:, column]).groupby(np.searchsorted(at, ranks))
        low, middle, high = (ranges.quantile(share).to_numpy() for share in (0.25, 0.5, 0.75))
        # Ranges adjoin. Clusters, as of products' prices, follow from the category and do not decide it.
        if ((high - low)[1:] + (high - low)[:-1]).sum() <= (1 - c.MOST_ERRORS) * np.ptp(middle):
            return None
        return cls(column, keys[: len(at)], values[at], values[at + 1])

    def __call__(self, X: Floats, keys: Array, changed_at: Floats) -> Array:
        """A hash of each row's key and spell. A row dated `changed_at` is in the new spell."""
        dates, first = X[:, self.date], np.searchsorted(self.keys, keys)
        # Complex numbers sort by their real part and then by their imaginary one: here by key, then by date.
        changes = np.searchsorted(self.keys, self.keys) + 1j * changed_at
        spell = np.searchsorted(changes, first + 1j * np.nan_to_num(dates), "right")
        return combined(keys, np.where(np.isnan(dates) | ~np.isin(keys, self.keys), -1.0, spell))

    def rounded(self, step: float) -> Self:
        """With dates or limits that are no longer those of single rows."""
        return replace(self, ends=self.ends // step * step, starts=(self.starts // step + 1) * step)


def _changes(keys: Array, dates: Floats, cells: Floats, is_amount: bool) -> pd.DataFrame:
    """Where one run of a key's equal values follows another. It lasts if both have several dates."""
    known = np.isfinite(dates) & np.isfinite(cells)
    keys, dates, cells = keys[known], dates[known], cells[known]
    _, first, days = np.unique(combined(keys, dates), return_index=True, return_inverse=True)
    runs = pd.DataFrame(
        {"key": keys[first], "start": dates[first], "value": commonest(days, cells, len(first))}
    )
    runs = _merged(runs.assign(end=runs.start, length=1).sort_values(["key", "start"]))
    is_inner = runs.key.duplicated() & runs.key.duplicated(keep="last")
    runs = _merged(runs[~is_inner | (runs.length >= c.MIN_GROUP)])
    # A value that comes back was only interrupted.
    runs = runs[~runs.key.isin(runs.key[runs.duplicated(["key", "value"])])]
    old, is_change = runs[["end", "value", "length"]].shift(), runs.key.duplicated()
    if is_amount and len(np.unique(cells)) > c.FLAG[0]:
        # A zero, another sign or another power of ten is the mark of an error, however long it lasts.
        is_change &= (runs.value / old.value).between(c.ABOUT / 10, 10 / c.ABOUT)
    return runs.assign(
        end=old.end,
        old=old.value,
        is_lasting=np.minimum(runs.length, old.length) >= c.MIN_GROUP,
        # Among the key's dates, the number of places where a change would be a lasting one.
        places=runs.groupby("key").length.transform("sum") - 2 * c.MIN_GROUP + 1,
    )[is_change]


def _merged(runs: pd.DataFrame) -> pd.DataFrame:
    is_new = ~runs.key.duplicated() | (runs.value != runs.value.shift())
    parts = {"key": "first", "start": "first", "end": "last", "value": "first", "length": "sum"}
    return runs.groupby(is_new.cumsum()).agg(parts)
