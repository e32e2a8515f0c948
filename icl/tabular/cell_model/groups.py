"""Rows that share a user, a product or a route, however many of those there are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.constants import MIN_GROUP

#: The part of a date that is a key, or "" for the whole cell. A month is that of one year.
#: With "range", all rows have one key, whose spells are the ranges of a number.
Period = Literal["", "weekday", "month", "range"]
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Factor:
    """A column whose values, or their bins, divide the rows."""

    column: int
    edges: Floats

    def __call__(self, X: Floats) -> Floats:
        values = X[:, self.column]
        labels = np.searchsorted(self.edges, values) if len(self.edges) else values
        # Adding zero turns -0.0 into 0.0, whose bits differ.
        return np.where(np.isnan(values), np.inf, labels + 0.0)


def group_keys(factors: Sequence[Factor], X: Floats) -> Array:
    """A 64-bit hash of each row's group."""
    keys = np.zeros(len(X), dtype=np.uint64)
    for factor in factors:
        keys = combined(keys, factor(X))
    return keys


def row_hashes(X: Floats) -> Array:
    return group_keys([Factor(j, np.empty(0)) for j in range(X.shape[1])], X)


def period_of(values: Floats, period: Period) -> Floats:
    if period == "month":
        days = np.nan_to_num(values // DAY).clip(-1e9, 1e9).astype("M8[D]")
        return np.where(np.isnan(values), np.nan, days.astype("M8[M]").astype(float))
    if period == "range":
        return 0 * values
    return values // DAY % 7 if period else values


def commonest(groups: Ints, values: Floats, count: int) -> Floats:
    """The commonest value in each of `count` groups; NaN in an empty one."""
    _, first, sizes = np.unique(combined(groups.astype(np.uint64), values), True, return_counts=True)
    modes, by_size = np.full(count, np.nan), first[np.argsort(sizes, kind="stable")]
    modes[groups[by_size]] = values[by_size]
    return modes


def combined(keys: Array, labels: Floats) -> Array:
    return pd.util.hash_array(keys * _MIX + pd.util.hash_array(labels))


def look_up(known: Array, table: Array, keys: Array) -> Floats:
    """The entry of `table` for each key that the sorted `known` holds, and 0 for the others."""
    if not len(known):
        return np.zeros(len(keys))
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, table[at], 0.0)


def best_factors(
    candidates: Sequence[tuple[Factor, Ints]], loss: Callable[[Ints], float], baseline: float
) -> list[Factor]:
    """The few candidates whose joint groups have the least `loss`; none unless it is below `baseline`.

    The search is greedy, but tries each pair of the first four, which may matter together and not alone.
    """
    ids = [groups for _, groups in candidates]

    def joint(chosen: tuple[int, ...]) -> Ints:
        groups = ids[chosen[0]]
        for k in chosen[1:]:
            groups = groups * (ids[k].max() + 1) + ids[k]
            groups = groups if groups.max() < len(groups) else pd.factorize(groups)[0]
        return groups

    best: tuple[int, ...] = ()
    for size in range(1, c.MOST_FACTORS + 1):
        trials = [(*best, k) for k in range(len(ids)) if k not in best and len(best) == size - 1]
        trials += combinations(range(min(4, len(ids))), 2) if size == 2 else []
        lowest, chosen = min(((loss(joint(trial)), trial) for trial in trials), default=(np.inf, ()))
        if lowest < (1 - c.LEAST_GAIN) * baseline:
            best, baseline = chosen, lowest
    return [candidates[k][0] for k in best]


def mean_of_others(groups: Ints, values: Floats) -> Floats:
    """For each row, the mean of the rest of its group; 0 in a group that is too small."""
    others = np.bincount(groups)[groups] - 1
    sums = np.bincount(groups, values)[groups] - values
    return np.where(others >= MIN_GROUP - 1, sums / np.maximum(others, 1), 0)


@dataclass(frozen=True)
class GroupMedians:
    factors: list[Factor]
    keys: Array
    sizes: Floats
    medians: Floats

    @classmethod
    def fit(cls, factors: list[Factor], keys: Array, values: Floats) -> tuple[Self, Floats, Floats]:
        """Also returns what `__call__` would give each row, had it been left out."""
        order = np.lexsort((values, keys))
        ordered = values[order]
        known, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        medians = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
        start, size = np.repeat(starts, sizes), np.repeat(sizes, sizes)
        rank = np.arange(len(keys)) - start
        middle = [np.maximum(k + (k >= rank), 0) for k in ((size - 2) // 2, (size - 1) // 2)]
        low, high = (ordered[start + np.minimum(k, size - 1)] for k in middle)
        left_out, others = np.empty((2, len(keys)))
        # Of just two other rows, one may be the error, and their mean would spread it to the sound ones.
        left_out[order] = np.where(size > MIN_GROUP, (low + high) / 2, np.repeat(medians, sizes))
        others[order] = np.where(size >= MIN_GROUP, size - 1, 0)
        kept = sizes >= MIN_GROUP
        return cls(factors, known[kept], sizes[kept].astype(float), medians[kept]), left_out, others

    def __call__(self, X: Floats) -> tuple[Floats, Floats]:
        """The median and the size of each row's group; the size of an unknown one is 0."""
        keys = group_keys(self.factors, X)
        return look_up(self.keys, self.medians, keys), look_up(self.keys, self.sizes, keys)
