"""Explain any row-wise score by asking which one column, given an ordinary value, would lower it most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError

Scorer = Callable[[Floats], Floats]

REFERENCE_ROWS = 256
#: Every column tries two guessed values. The LEADERS columns that lower the score most also try quantiles.
LEADERS = 4
QUANTILES = 9
#: A group of columns, such as a category, has no quantiles, so it tries more values.
GROUP_VALUES = 32
_ROWS_AT_ONCE = 256
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Explanation:
    """For n rows of d columns in g groups; without groups, each column is one."""

    #: (n,) the rows' scores as they are.
    scores: Floats
    #: (n, g) how far the score falls when that group alone takes its `expected` value; never negative.
    drops: Floats
    #: (n, d) the training values that lowered the score most; the row's own where none did.
    expected: Floats

    @property
    def shares(self) -> Floats:
        """(n, g) the drops as fractions that add up to 1; equal where no change lowers the score."""
        return as_shares(self.drops)


def as_shares(amounts: Floats) -> Floats:
    """Scale each row of non-negative `amounts` to a sum of 1. A row of zeros is split equally."""
    totals = amounts.sum(axis=1, keepdims=True)
    equal = np.full(amounts.shape, 1 / amounts.shape[1])
    return np.divide(amounts, totals, out=equal, where=totals > 0)


def named_like(X: Any, shares: Floats) -> Any:
    """`shares` with X's column names and index if X is a pandas DataFrame, and otherwise as they are."""
    if not hasattr(X, "iloc"):
        return shares
    import pandas as pd

    return pd.DataFrame(shares, index=X.index, columns=X.columns)


def reference_rows(X: Floats) -> Floats:
    """All that explanations need of the training rows: a fixed sample of at most 256 of them."""
    drawn = np.random.default_rng(0).choice(len(X), min(len(X), REFERENCE_ROWS), replace=False)
    return X[np.sort(drawn)]


def counterfactuals(
    score: Scorer, X: Floats, reference: Floats, groups: Sequence[Sequence[int]] | None = None
) -> Explanation:
    """Give one group of columns at a time the values of training rows, and keep the largest fall in score.

    Parameters
    ----------
    score
        Maps rows (n, d) to scores (n,), higher for anomalies. A row's score must not depend on the others.
    X : (n, d)
        The rows to explain.
    reference : (r, d)
        Ordinary rows, from `reference_rows`.
    groups
        Column indices that change together, such as one category's indicators. Columns in no group are
        left alone. By default each column is a group.
    """
    members = _checked_groups(groups, X.shape[1])
    guesser = _Guesser(reference, members)
    spread = [_spread_donors(reference[:, columns]) for columns in members]
    result = Explanation(np.empty(len(X)), np.zeros((len(X), len(members))), X.copy())

    def try_donors(trials: Ints) -> None:
        """Each trial is (row of X, group, row of `reference` that donates its values)."""
        step = max(1, _CELLS_AT_ONCE // X.shape[1])
        for start in range(0, len(trials), step):
            row, group, donor = trials[start : start + step].T
            changed = X[row]
            for g in np.unique(group):
                at = np.flatnonzero(group == g)
                changed[np.ix_(at, members[g])] = reference[np.ix_(donor[at], members[g])]
            differing = np.flatnonzero((changed != X[row]).any(axis=1))
            if not len(differing):
                continue
            drops = result.scores[row[differing]] - score(changed[differing])
            for trial, drop in zip(differing, drops, strict=True):
                i, g = row[trial], group[trial]
                if drop > result.drops[i, g]:
                    result.drops[i, g] = drop
                    result.expected[i, members[g]] = changed[trial, members[g]]

    for first in range(0, len(X), _ROWS_AT_ONCE):
        rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(X)))
        result.scores[rows] = score(X[rows])
        donors = guesser.donors(X[rows])
        row, group, _ = np.indices(donors.shape)
        try_donors(np.column_stack([rows[row.ravel()], group.ravel(), donors.ravel()]))
        leaders = np.argsort(-result.drops[rows], axis=1, kind="stable")[:, :LEADERS]
        try_donors(np.array([(i, g, donor) for i in rows for g in leaders[i - first] for donor in spread[g]]))
    return result


class _Guesser:
    """What a group should hold, given the rest of the row: by regression, and by the nearest neighbour.

    Both work on normal scores of ranks, so that units, heavy tails and wild values do not matter.
    """

    def __init__(self, reference: Floats, members: list[Ints]) -> None:
        self._members = members
        self._sorted = np.sort(reference, axis=0)
        self._reference = self._normal_scores(reference)
        self._mean = self._reference.mean(axis=0)
        centred = self._reference - self._mean
        r, d = reference.shape
        ridge = 0.01 + 0.1 * d / r
        self._precision = np.linalg.inv(centred.T @ centred / r + ridge * np.eye(d))

    def donors(self, X: Floats) -> Ints:
        """(n, g, 2) indices of the reference rows that hold the two guesses."""
        z = self._normal_scores(X)
        pull = (z - self._mean) @ self._precision
        distances = _squared_distances(z, self._reference)
        donors = np.empty((len(X), len(self._members), 2), dtype=np.intp)
        for g, columns in enumerate(self._members):
            own, known = z[:, columns], self._reference[:, columns]
            block = self._precision[np.ix_(columns, columns)]
            predicted = own - np.linalg.solve(block, pull[:, columns].T).T
            donors[:, g, 0] = _nearest(_squared_distances(predicted, known))
            donors[:, g, 1] = _nearest(distances - _squared_distances(own, known))
        return donors

    def _normal_scores(self, X: Floats) -> Floats:
        ranks = np.empty(X.shape)
        for j, known in enumerate(self._sorted.T):
            ranks[:, j] = (known.searchsorted(X[:, j], "left") + known.searchsorted(X[:, j], "right")) / 2
        return ndtri((ranks + 0.5) / (len(self._sorted) + 1))


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return (a**2).sum(axis=1)[:, None] - 2 * a @ b.T + (b**2).sum(axis=1)


def _nearest(distances: Floats) -> Ints:
    # Ranks tie often. Rounding breaks a tie the same way whichever rows are explained together.
    return distances.round(8).argmin(axis=1)


def _spread_donors(values: Floats) -> Ints:
    """Reference rows that cover a group's values (r, width): all distinct ones if few, else quantiles."""
    count = QUANTILES if values.shape[1] == 1 else GROUP_VALUES
    _, first, repeats = np.unique(values, axis=0, return_index=True, return_counts=True)
    if len(first) <= count:
        return first
    levels = (np.arange(count) + 0.5) / count
    return first[np.unique(np.searchsorted(repeats.cumsum(), levels * len(values)))]


def _checked_groups(groups: Sequence[Sequence[int]] | None, d: int) -> list[Ints]:
    if groups is None:
        return list(np.arange(d)[:, None])
    members = [np.asarray(group) for group in groups]
    usable = members and all(group.ndim == 1 and group.size and group.dtype.kind in "iu" for group in members)
    listed = np.concatenate(members).tolist() if usable else []
    if not usable or len(set(listed)) < len(listed) or min(listed) < 0 or max(listed) >= d:
        raise InputError(
            f"groups must be non-empty lists of column indices from 0 to {d - 1}, with no column twice, "
            "such as [[0], [1, 2]]."
        )
    return members
