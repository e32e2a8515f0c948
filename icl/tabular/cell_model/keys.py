"""Values given a key, as a shop has one city."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, gammaln, logit, xlogy
from scipy.stats import binom, chi2, mode, rankdata

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.gaps import has_one_rate, only_errors
from icl.tabular.cell_model.groups import Period, commonest, look_up, period_of, row_hashes
from icl.tabular.cell_model.marks import is_scrambled
from icl.tabular.cell_model.spells import Spells
from icl.tabular.columns import Column


def agreements(X: Floats, keys: Floats | None = None) -> Floats:
    """Entry [k, j] is Cohen's kappa of column j between rows that share key k. X is in random order.

    Without `keys`, each column is a key for the others.
    """
    by, pairs = X if keys is None else keys, min(c.LINEAR_ROWS, 50 + 10**8 // X.shape[1] ** 2)
    kappa = np.zeros((by.shape[1], X.shape[1]))
    for k, key in enumerate(by.T):
        order = np.argsort(key, kind="stable")
        at = np.flatnonzero(key[order[1:]] == key[order[:-1]])
        if len(at) >= max(2 * c.FEWEST, c.REPEATING * np.isfinite(key).sum()):
            at = np.random.default_rng(0).permutation(at)[:pairs]
            first, second = X[order[at]], X[order[at + 1]]
            same, chance = (
                ((first == other).sum(axis=0) + 1) / (np.isfinite(first + other).sum(axis=0) + 1)
                for other in (second, np.roll(second, 1, axis=0))
            )
            kappa[k] = (same - chance) / np.maximum(1 - chance, c.RARE)
    return kappa * (1 - np.eye(len(kappa))) if keys is None else kappa


def split_keys(keys: Floats, cells: Floats) -> int:
    """How many keys have more than one value. A blank is one."""
    return int((pd.Series(cells).groupby(keys).nunique(dropna=False) > 1).sum())


@dataclass(frozen=True)
class KeyRule:
    """The rows of each key either have one true value, seen wrongly at some rate, or vary freely."""

    key: int
    #: If values change over time, each spell of a key is a group of its own.
    spells: Spells | None
    error_rate: float
    #: The share of obeying groups. It is 0 if the key says only that cells are filled.
    obeying: float
    #: Whether a cell is mostly filled where its group has a value.
    is_filled: bool
    #: The number of values among which a free group chooses.
    choices: int
    #: For each group: its hash, its commonest value, and its cells with that value and with others.
    keys: Array
    modes: Floats
    counts: Floats
    period: Period = ""

    @classmethod
    def fit(
        cls, X: Floats, key: int, cells: Floats, by: Column, of: Column, spells: Spells | None, kappa: float
    ) -> Self | None:
        """In `cells`, NaN is a blank, -inf a value of one row, and inf a cell that is not judged."""
        rows = ~np.isnan(X[:, key]) & (cells != np.inf)
        hashes = row_hashes(X[:, [key]])
        hashes = spells(X, hashes, spells.starts) if spells else hashes
        votes = _Votes.count(hashes[rows], X[rows, key], cells[rows])
        same, other, blank = votes.counts.T
        choices = len(np.unique(votes.modes))
        if choices < 2 or kappa < c.KEY_AGREEMENT[0] or np.mean(other / (same + other)) >= 0.5:
            return None
        if by.kind == "number" and votes.is_trend():
            return None
        rate, obeying = _fit_mixture(other, same + other, choices)
        is_frequent = rate > 2 * c.RARE
        if (is_frequent or of.kind == "date") and votes.is_default(by, of):
            return None
        is_loose = obeying < c.OBEYING[is_frequent] - min(c.FREE_GROUPS[0] / len(same), c.FREE_GROUPS[1])
        # Two groups often mirror each other, as before and after do, and so do the ends of a measurement.
        is_plausible = by.kind in ("category", "key") and len(same) > 2 and kappa >= c.PLAUSIBLE_AGREEMENT
        # Up to half of the cells can be omissions, but fewer where the key is less sure of their value.
        is_filled = np.isnan(cells[rows]).mean() < kappa / 2
        # Reports of one value may disagree too often to tell which is right, and a blank still omits it.
        if rate > c.MOST_ERRORS:
            obeying, is_loose = 0, False
        elif is_frequent and of.kind == "number" and votes.is_noise():
            return None
        elif is_loose:
            if not (is_plausible and has_one_rate(votes.is_odd, votes.groups)):
                return None
            rate, obeying = other.sum() / (same + other).sum(), (len(same) + 0.5) / (len(same) + 1)
        is_weak = kappa < (c.TRUSTED if is_frequent and obeying else c.KEY_AGREEMENT[1])
        if is_loose or is_weak or (is_frequent and votes.is_thin(by)):
            least = c.PLAUSIBLE_LEAD if is_plausible else c.KEY_LEAD
            if not obeying or votes.lead_over_tendency(rate) < least:
                return None
        if not obeying and not (is_filled and blank.any()):
            return None
        return cls(
            key, spells, rate, obeying, is_filled, choices, votes.hashes, votes.modes, votes.counts[:, :2]
        )

    @classmethod
    def of_period(
        cls, X: Floats, date: int, period: Period, cells: Floats, by: Column, of: Column, kappa: float
    ) -> Self | None:
        """A column that restates part of a date, as a weekday's name or a quarter does."""
        dates = X[:, [date]]
        rule = cls.fit(period_of(dates, period), 0, cells, by, of, None, kappa)
        # Working days follow the weekday too, but for holidays. Its name differs on each.
        if not rule or not rule.obeying or (period == "weekday" and rule.choices < len(rule.keys)):
            return None
        rule, reach = replace(rule, period=period), c.CALENDAR_SHIFTS[period]
        before, usual, after = (rule(dates + shift, cells, True)[1] for shift in (-reach, 0, reach))
        is_odd = np.isfinite(cells + usual) & (cells != usual)
        # A tax year or a night shift keeps a calendar of its own, so its exceptions lie at a period's edges.
        at_edges = is_odd & ((cells == before) | (cells == after) | np.isnan(before + after))
        return replace(rule, key=date) if at_edges.sum() <= (1 - c.MOST_ERRORS) * is_odd.sum() else None

    @classmethod
    def of_ranges(cls, X: Floats, key: int, cells: Floats) -> Self | None:
        """A category that names the ranges of a number, one each, as a grade does those of a score."""
        rows = np.flatnonzero(np.isfinite(X[:, key] + cells))[: c.TREE_ROWS[1]]
        X, cells, hashes = X[rows], cells[rows], row_hashes(np.zeros((len(rows), 1)))
        if not (spells := Spells.of_ranges(X, key, hashes, cells)):
            return None
        votes = _Votes.count(spells(X, hashes, spells.starts), X[:, key], cells)
        (same, other), choices = votes.counts.T[:2], len(np.unique(votes.modes))
        rate, unaided = (other.sum() + 0.5) / (len(X) + 1), np.mean(cells != mode(cells).mode)
        # Errors can be half as many as a small class. They then strike evenly all over the number's range.
        bins = np.ceil(c.BINS * rankdata(votes.keys) / len(X))
        is_even = choices == 2 and has_one_rate(votes.is_odd, bins, c.RARE)
        most = unaided * (1 - c.MOST_SWAPS if is_even else 0.5)
        if (
            choices < len(same)
            or rate > most
            or (rate > c.RARE and not has_one_rate(votes.is_odd, votes.groups))
        ):
            return None
        # A tendency's exceptions lie near the limits. At a limit itself, rounding allows either value.
        ordered = np.sort(votes.keys)
        ends, starts, at = (np.searchsorted(ordered, x) for x in (spells.ends, spells.starts, votes.keys))
        gaps = np.maximum(ends[:, None] - at, at - starts[:, None]).min(axis=0) * (1 - 2 * votes.is_odd)
        if not ((gaps > 0).any() and only_errors(gaps, c.PLAUSIBLE_LEAD)):
            return None
        groups = votes.hashes, votes.modes, votes.counts[:, :2]
        return cls(key, spells, rate, (choices + 0.5) / (choices + 1), False, choices, *groups, "range")

    def __call__(self, X: Floats, cells: Floats, in_sample: bool) -> tuple[Floats, Floats]:
        """The log-odds that each cell is wrong, and its group's value. Both are NaN for an unknown group."""
        at = self._groups(X, cells)
        same, other = self.counts.T
        other = np.maximum(other + (not in_sample), 1)
        wrong = _log_odds(other, same + other, self.error_rate, self.obeying, self.choices)
        is_unlucky = other <= min(c.MOST_ERRORS, c.UNLUCKY * self.error_rate) * (same + other)
        wrong[is_unlucky & (self.obeying > 0)] += c.ODD
        missing = np.where(self.is_filled & (same > 1), c.SURE + c.BARELY, -np.inf)
        expected, wrong, missing = (
            np.r_[np.nan, part][at] for part in (self.modes, np.where(same > other, wrong, -np.inf), missing)
        )
        is_met = np.isclose(cells, expected, 1e-13, 0) | (cells == np.inf)
        return np.where(np.isnan(cells), missing, np.where(is_met, -np.inf, wrong)), expected

    def refutes(self, other: Self, X: Floats, cells: Floats) -> bool:
        """Whether it confirms most of the other rule's exceptions. The rest are then no errors either."""
        odd = (other(X, cells, True)[0] > c.SURE) & np.isfinite(cells)
        usual = self(X[odd], cells[odd], True)[1]
        return bool((usual == cells[odd]).sum() >= max(c.FEWEST, c.MOSTLY * np.isfinite(usual).sum()))

    def explains(self, X: Floats, cells: Floats, in_sample: bool) -> Array:
        """Which cells belong to a key whose value has changed, and hold the value of their time."""
        if not self.spells or self.period:
            return np.zeros(len(X), dtype=bool)
        expected = np.r_[np.nan, self.modes][self._groups(X, cells)]
        # A spell of one or two rows is not stored, but its own rows have already been taken for a change.
        is_short = in_sample & np.isnan(expected) & ~np.isnan(X[:, self.spells.date])
        return np.isin(row_hashes(X[:, [self.key]]), self.spells.keys) & ((cells == expected) | is_short)

    def _groups(self, X: Floats, cells: Floats) -> Ints:
        """Each row's group, from 1, or 0. Around a change, a row may belong to either spell."""
        keys, numbers = row_hashes(period_of(X[:, [self.key]], self.period)), np.arange(1, len(self.keys) + 1)
        if not (spells := self.spells):
            return look_up(self.keys, numbers, keys).astype(int)
        newer, older, usual = (
            look_up(self.keys, numbers, spells(X, keys, changed_at)).astype(int)
            for changed_at in (spells.ends, np.nextafter(spells.starts, np.inf), spells.starts)
        )
        modes = np.r_[np.nan, self.modes]
        return np.select([cells == modes[newer], cells == modes[older]], [newer, older], usual)


@dataclass(frozen=True)
class _Votes:
    """The groups that are large enough to vote on their value, and their filled cells."""

    #: For each group: its hash, its commonest value, and its cells with that value, another and none.
    hashes: Array
    modes: Floats
    counts: Floats
    #: For each cell: its group, its key and its value.
    groups: Ints
    keys: Floats
    cells: Floats

    @classmethod
    def count(cls, hashes: Array, keys: Floats, cells: Floats) -> Self:
        hashes, groups = np.unique(hashes, return_inverse=True)
        modes = commonest(groups[np.isfinite(cells)], cells[np.isfinite(cells)], len(hashes))
        outcomes = np.where(np.isnan(cells), 2, cells != modes[groups])
        counts = np.bincount(3 * groups + outcomes, minlength=3 * len(hashes)).reshape(-1, 3).astype(float)
        kept = (counts[:, 0] > 0) & (counts.sum(axis=1) >= c.MIN_GROUP)
        rows = kept[groups] & (outcomes < 2)
        groups = (np.cumsum(kept) - 1)[groups[rows]]
        return cls(hashes[kept], modes[kept], counts[kept], groups, keys[rows], cells[rows])

    @property
    def is_odd(self) -> Array:
        return self.cells != self.modes[self.groups]

    @property
    def misses(self) -> Floats:
        return (self.cells - self.modes[self.groups])[self.is_odd]

    def is_noise(self) -> bool:
        """Whether the exceptions lie as near to their group's amount as repeated measurements do."""
        return bool(self.is_odd.any() and np.median(np.abs(self.misses)) < c.NEAR_MODE * np.std(self.modes))

    def is_thin(self, by: Column) -> bool:
        """Whether a tendency could look like this rule, since its groups are few, small or split in two."""
        (same, other, _), (_, sharing) = self.counts.T, np.unique(self.modes, return_counts=True)
        # A measurement splits one kind of row into many groups, which add no evidence by agreeing.
        telling = min(2 * (len(same) - sharing.max()), len(same)) if by.kind == "number" else len(same)
        if min(telling, same.mean()) * (len(sharing) - 1) < c.KEY_EVIDENCE:
            return True
        # The modes must lead by more than they would among two equally common values.
        if chi2.sf(((same - other) ** 2 / (same + other)).sum(), len(same)) <= c.RARE**2:
            return False
        # Otherwise a repeated value of one key only is no error, as a town's second shop is not.
        is_own = (pd.Series(self.keys).groupby(self.cells).transform("nunique") == 1) & np.isfinite(
            self.cells
        )
        return bool(2 * is_own[self.is_odd].sum() > self.is_odd.sum())

    def is_default(self, by: Column, of: Column) -> bool:
        """Whether the value only repeats or shifts its key, as a delivery's town and date do the bill's."""
        if by.levels and of.levels:
            return bool(np.mean(of.codes(pa.array(by.levels))[self.keys.astype(int)] == self.cells) > 0.5)
        keys, first = np.unique(self.keys, return_index=True)
        if not (by.is_amount and of.is_amount and len(keys) >= c.MIN_GROUP):
            return False
        slopes = np.diff(self.modes[self.groups[first]]) / np.diff(keys)
        is_linear = bool(np.mean(np.isclose(slopes, np.median(slopes), c.RARE) & (slopes > 0)) > 0.5)
        # `NumberCheck` judges the distance between dates, but not a wrong code that is a number.
        return is_linear and (of.kind == "date" or not is_scrambled(self.misses, len(keys)))

    def is_trend(self) -> bool:
        """Whether exceptions lie nearer to groups that hold their value than other rows of their mode do.

        They do where the key is a measurement, as an age is.
        """
        if not len(odd := np.flatnonzero(self.is_odd)[: 1 + 10**6 // len(self.modes)]):
            return False
        levels = commonest(self.groups, self.keys, len(self.modes))
        order = np.argsort(levels)
        modes, sizes = self.modes[order], self.counts[order, :2].sum(axis=1)
        places = np.searchsorted(levels[order], self.keys[odd, None])
        width = 3 + 2 * int(c.NEARBY * len(modes))
        nearby = uniform_filter1d((modes == self.cells[odd, None]).astype(float), width, mode="constant")
        usual = np.average(nearby, axis=1, weights=sizes * (modes == modes[places]), keepdims=True)
        lead = np.take_along_axis(nearby, places, axis=1) - usual
        return bool(lead.mean() > c.STANDARD_ERRORS * lead.std() / np.sqrt(len(lead)) + c.RARE)

    def lead_over_tendency(self, rate: float) -> float:
        """The log-likelihood ratio of one value for each group, with errors at `rate`, to a mere tendency.

        A tendency is a Dirichlet-multinomial: each group has its own shares, as jobs have of women.
        """
        groups, values = self.groups, np.unique(self.cells, return_inverse=True)[1]
        (group, value), counts = np.unique([groups, values], axis=1, return_counts=True)
        sizes, starts = np.bincount(groups), np.unique(group, return_index=True)[1]
        shares = np.bincount(values)[value] / len(values)
        is_mode = counts == np.maximum.reduceat(counts, starts)[group]
        prior = np.bincount(value, is_mode / np.bincount(group, is_mode)[group])[value] / len(sizes)

        def rule(typed: Floats) -> float:
            """Each of a group's values may be the true one. Wrong ones are drawn with the shares `typed`."""
            right = xlogy(1, prior) + counts * np.log((1 - rate) / typed)
            wrong = (sizes[group] - counts) * np.log(rate / (1 - typed))
            return float(np.logaddexp.reduceat(right + wrong, starts).sum() + counts @ np.log(typed))

        def tendency(strength: float) -> float:
            each = gammaln(strength * shares + counts) - gammaln(strength * shares)
            return float(each.sum() - (gammaln(strength + sizes) - gammaln(strength)).sum())

        evenly = np.full(len(shares), 1 / (values.max() + 1))
        return max(rule(shares), rule(evenly)) - max(map(tendency, np.geomspace(0.001, 1000, 100)))


def _log_odds(wrong: Floats, sizes: Floats, rate: float, obeying: float, choices: int) -> Floats:
    """That a group obeys. In a free one, any possible number of exceptions is as likely as any other."""
    possible = sizes + 1 - np.ceil(sizes / choices)
    return logit(obeying) + binom.logpmf(wrong, sizes, rate) + np.log(possible)


def _fit_mixture(wrong: Floats, sizes: Floats, choices: int) -> tuple[float, float]:
    """The rate of errors and the share of obeying groups, by EM with Jeffreys' prior."""
    (wrong, sizes), repeats = np.unique([wrong, sizes], axis=1, return_counts=True)
    weights = repeats.astype(float)
    for _ in range(20):
        rate = (weights @ wrong + 0.5) / (weights @ sizes + 1)
        obeying = (weights.sum() + 0.5) / (repeats.sum() + 1)
        weights = repeats * expit(_log_odds(wrong, sizes, rate, obeying, choices))
    return float(rate), float(obeying)
