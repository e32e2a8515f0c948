"""Rows that a join or a second load has repeated, and rows that are equal by chance."""

import numpy as np
import pandas as pd

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import row_hashes


def independent_chance(X: Floats, kappa: Floats, left: Floats | float = 1) -> float:
    """That two independent records are equal. `left` is each column's spread given the others."""
    pairs = len(X) * (len(X) - 1) / 2
    chances = [(_equal_pairs(row_hashes(cells[:, None])) + 1) / (pairs + 1) for cells in X.T]
    free: list[int] = []
    for j in np.argsort(chances).tolist():
        free += [] if (kappa[free, j] > c.DETERMINES).any() else [j]
    return float(np.minimum(np.divide(chances, left), 1)[free].prod())


def collision_chance(X: Floats, kappa: Floats, left: Floats) -> float:
    """The chance that two different records are equal: the highest estimate that the table's copies allow.

    A second load copies whole rows. Chance also gives rows that differ in one column, by that column's odds,
    so those give an estimate that allows for related columns. One that predicts far too many copies shows
    that the rows differ by design, as they do where lines are numbered.
    """
    some = X[: c.TREE_ROWS[1]]
    # A row's hash is the sum of its cells' hashes, so that one column can be taken out again.
    cells = [row_hashes(some[:, [j]]) * np.uint64(2 * j + 1) for j in range(X.shape[1])]
    whole, pairs = np.sum(cells, axis=0), max(len(some) * (len(some) - 1) / 2, 1)
    copies, independent = _equal_pairs(whole), pairs * independent_chance(X, kappa)
    expected = [0.0, independent, pairs * independent_chance(X, kappa, left)]
    most = c.OVERESTIMATE * copies + c.FEWEST
    for j, own in enumerate(cells):
        equal, near = _equal_pairs(own), _equal_pairs(whole - own) - copies
        # The odds of a column with one usual value are long, so a few such rows would count for too many.
        if equal < (1 - c.MOST_ERRORS) * pairs or near >= c.SMALL_BATCH:
            is_tied = np.max([kappa[j], kappa[:, j]]) > c.DETERMINES
            # The other columns are a key, as country and year are, if they would often collide and never do.
            if not near and not is_tied and independent * pairs / (equal + 1) > most + c.FEWEST:
                return 0.0
            expected.append(near * equal / (pairs - equal))
    return max(count for count in expected if count <= most) / pairs


def first_copies(hashes: Array) -> Ints:
    """For each row, the first one with the same hash."""
    _, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
    return first[groups]


def are_reloaded(first: Ints) -> bool:
    """Whether rows come a set number of times, as in a file that was loaded twice. See `first_copies`.

    Chance has no such favourite: its counts are a mixture of Poisson's, so where pairs abound, triples do.
    """
    rows = np.bincount(np.bincount(first), minlength=c.MOST_COPIES + 2)[1 : c.MOST_COPIES + 2]
    times, around = np.arange(2, c.MOST_COPIES + 1), (rows[:-2] + c.FEWEST) * (rows[2:] + c.FEWEST)
    return bool((times * rows[1:-1] ** 2 > c.OVERESTIMATE * (times + 1) * around).any())


def firsts(X: Floats) -> Array:
    """Which rows are no copy of an earlier one; all, if that would leave too few."""
    is_first = first_copies(row_hashes(X)) == np.arange(len(X))
    return is_first | (is_first.sum() < c.FEWEST)


def joined_columns(X: Floats, kappa: Floats, people: list[int]) -> list[int]:
    """A key and the columns that repeat with it, if those are most of the table or the key names `people`."""
    is_tied = kappa > c.DETERMINES
    for k in np.argsort(-is_tied.sum(axis=1), kind="stable").tolist():
        tied = [k, *np.flatnonzero(is_tied[k]).tolist()]
        is_join = len(tied) > max(3, X.shape[1] / 2) and len(X) <= c.MOST_COPIES * len(pd.unique(X[:, k]))
        if (is_join or (k in people and len(tied) > 1)) and not _is_computed(X, kappa, tied):
            return tied
    return []


def _is_computed(X: Floats, kappa: Floats, tied: list[int]) -> bool:
    """Whether the first is an amount that follows from the others, and repeats as they do by chance."""
    k, ranks = tied[0], pd.DataFrame(X[: c.LINEAR_ROWS, tied], columns=tied).corr("spearman")[tied[0]].abs()
    # Amounts that follow from it in turn, as a tax does, are no parts of it.
    parts = [j for j in tied if not ranks[j] > 1 - c.RARE]
    if (kappa[parts, k] > c.DETERMINES).any() or not (
        np.nansum(X[:, k] % 1) or ranks[parts].max() > c.RELATED
    ):
        return False
    together, alone = (independent_chance(X[:, at], kappa[np.ix_(at, at)]) for at in (parts, [k]))
    return 1 / c.OVERESTIMATE < together / alone < c.OVERESTIMATE


def record_keys(X: Floats, kappa: Floats, key: int, j: int) -> list[int]:
    """The columns, such as an order's number, with whose few rows both `key` and column j merely repeat."""
    is_copied = (kappa[:, [key, j]] > c.COPIED).all(axis=1)
    finer = np.flatnonzero(is_copied & (kappa[key] <= c.DETERMINES)).tolist()
    return [k for k in finer if np.isfinite(X[:, k]).sum() <= c.MOST_COPIES * len(pd.unique(X[:, k]))]


def _equal_pairs(hashes: Array) -> float:
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
