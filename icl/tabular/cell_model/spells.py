"""A key's value that changes for good, as a price does. A spell is the time from one change to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import combined, commonest


@dataclass(frozen=True)
class Spells:
    date: int
    #: For each change, sorted: its key's hash, the last date of the old value and the first of the new.
    keys: Array
    ends: Floats
    starts: Floats

    @classmethod
    def candidates(
        cls, X: Floats, dates: list[int], keys: Array, cells: Floats, is_amount: bool
    ) -> list[Self | None]:
        """What to try in turn, until a rule holds; None stands for no change. X is in random order.

        A change of many keys at once may be a bad load, so it stays an exception if the rule survives that.
        """
        found = {j: _changes(keys, X[:, j], cells, is_amount) for j in dates}
        date = max(found, key=lambda j: found[j].is_lasting.sum(), default=None)
        if date is None or not len(lasting := found[date].query("is_lasting")):
            return [None]
        by_chance = _changes(keys, np.roll(X[:, date], 1), cells, is_amount).is_lasting.sum()
        if len(lasting) < c.GROWTH * by_chance:
            return [None]
        changes, ends, starts = found[date], np.sort(lasting.end), np.sort(lasting.start)
        at_once = np.searchsorted(ends, changes.start) - np.searchsorted(starts, changes.end, "right")
        trials = changes[at_once <= (len(lasting) + 1) / 2], changes, changes[:0]
        return [
            cls(date, t.key.to_numpy(), *t[["end", "start"]].to_numpy().T) if len(t) else None for t in trials
        ]

    def __call__(self, X: Floats, keys: Array, moments: Floats) -> Array:
        """A hash of each row's key and spell, if the changes happened at `moments`: `ends` or `starts`."""
        dates, first = X[:, self.date], np.searchsorted(self.keys, keys)
        # Complex numbers sort by their real part and then by their imaginary one: here by key, then by date.
        changes = np.searchsorted(self.keys, self.keys) + 1j * moments
        spell = np.searchsorted(changes, first + 1j * np.nan_to_num(dates), "right")
        hashes = combined(keys, np.where(np.isnan(dates), -1.0, spell))
        return np.where(np.isin(keys, self.keys), hashes, keys)


def _changes(keys: Array, dates: Floats, cells: Floats, is_amount: bool) -> pd.DataFrame:
    """Where one run of a key's equal values follows another. It lasts if both have several dates."""
    known = np.isfinite(dates) & np.isfinite(cells)
    keys, dates, cells = keys[known], dates[known], cells[known]
    _, first, days = np.unique(combined(keys, dates), return_index=True, return_inverse=True)
    runs = pd.DataFrame(
        {"key": keys[first], "start": dates[first], "value": commonest(days, cells, len(first))}
    )
    runs = _merged(runs.assign(end=runs.start, dates=1).sort_values(["key", "start"]))
    # The table may begin or end in the middle of a run, so a key's first and last ones may be short.
    is_inner = runs.key.duplicated() & runs.key.duplicated(keep="last")
    is_error = is_inner & (runs.dates < c.MIN_GROUP)
    runs = _merged(runs[~is_error])
    # A value that comes back was only interrupted.
    runs = runs[~runs.key.isin(runs.key[runs.duplicated(["key", "value"])])]
    old, is_change = runs[["end", "value", "dates"]].shift(), runs.key.duplicated()
    if is_amount:
        # Another sign or power of ten is the mark of an error, however long it lasts.
        is_modest = (runs.value / old.value).between(c.ABOUT / 10, 10 / c.ABOUT)
        is_change &= is_modest | (runs.value * old.value == 0)
    changes = runs.assign(end=old.end, is_lasting=np.minimum(runs.dates, old.dates) >= c.MIN_GROUP)[is_change]
    # A short first or last run is taken for a change too, unless errors are far commoner than changes.
    return changes[changes.is_lasting | (c.GROWTH * changes.is_lasting.sum() > is_error.sum())]


def _merged(runs: pd.DataFrame) -> pd.DataFrame:
    is_new = ~runs.key.duplicated() | (runs.value != runs.value.shift())
    parts = {"key": "first", "start": "first", "end": "last", "value": "first", "dates": "sum"}
    return runs.groupby(is_new.cumsum()).agg(parts)
