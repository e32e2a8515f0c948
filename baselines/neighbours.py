"""Exact nearest neighbours for KNN and LOF, by matrix products between blocks of nearby rows.

A k-d tree groups the rows into blocks, and a block is skipped if its bounding box is too far away. The
product computes |q - x|² as |q|² - 2qx + |x|², which loses the digits of a small distance between large
values, such as KDD's byte counts. So it only proposes candidates, whose distances are computed again.
"""

from collections.abc import Iterator

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows

_ROWS_PER_BLOCK, _QUERIES_PER_BLOCK = 128, 512
#: How many blocks of rows enter one product. The number doubles from one product to the next.
_FIRST_BLOCKS, _MOST_BLOCKS = 6, 24
_PAIRS_AT_ONCE, _PAIRS_KEPT = 1024, 2**20
_LARGEST_VALUE = 1e150


class Neighbours:
    """Finds the nearest rows of X. Among rows at the same distance, the one that appears first wins.

    Attributes
    ----------
    rows : (m, d) array
        X without the copies of a row beyond the `most` that a search can return.
    position : (n,) array
        For each row of X, the index in `rows` of its first copy.
    """

    def __init__(self, X: Floats, most: int) -> None:
        distinct, inverse, counts = distinct_rows(X)
        copies = np.minimum(counts, most)
        self.rows = np.repeat(distinct, copies, axis=0)
        self.position = (copies.cumsum() - copies)[inverse]
        self._blocks = _blocks_of_nearby_rows(self.rows, max(_ROWS_PER_BLOCK, most))
        self._low = np.array([self.rows[block].min(axis=0) for block in self._blocks])
        self._high = np.array([self.rows[block].max(axis=0) for block in self._blocks])

    def __call__(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """The distances to the k nearest `rows`, ascending, and their indices; both of shape (n, k)."""
        squares, indices = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.intp)
        for block in _blocks_of_nearby_rows(queries, _QUERIES_PER_BLOCK):
            asked, everyone = queries[block], np.arange(len(block))
            askers = rows = np.empty(0, dtype=np.intp)
            for candidates in self._candidates(asked, k):
                askers, rows = np.hstack([(askers, rows), candidates])
                parts = [slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(rows), _PAIRS_AT_ONCE)]
                exact = np.concatenate([_squares(self.rows[rows[p]] - asked[askers[p]]) for p in parts])
                order = np.lexsort([rows, exact, askers])
                nearest = order[askers[order].searchsorted(everyone)[:, None] + np.arange(k)]
                squares[block], indices[block] = exact[nearest], rows[nearest]
                askers, rows = askers[nearest].ravel(), rows[nearest].ravel()
        return np.sqrt(squares), indices

    def _candidates(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Pairs of a query's index and a row's, among which are each query's k nearest rows.

        They come in one batch, unless so many rows tie that the pairs would fill the memory.
        """
        n, d = queries.shape
        low, high = queries.min(axis=0), queries.max(axis=0)
        gaps = _squares(np.maximum(self._low - high, low - self._high).clip(0))
        ahead = np.lexsort([_squares(self._low + self._high - low - high), gaps])
        # Columns in which all these queries agree are 0 after centring, and drop out of the product.
        varying, centre = np.flatnonzero(low < high), low.copy()
        centre[varying] = np.median(queries[:: 1 + n // 32, varying], axis=0)
        centred = queries[:, varying] - centre[varying]
        lengths = _squares(centred)
        # Single precision is twice as fast, and serves wherever it neither overflows nor underflows.
        extent = max(np.abs(self._low - centre).max(), np.abs(self._high - centre).max())
        dtype = np.float32 if extent < 1e15 and 1e-20 < lengths.max() < 1e30 else np.float64
        factors = np.column_stack([-2 * centred, np.ones(n)]).astype(dtype)
        error = 2 * (len(varying) + 8) * float(np.finfo(dtype).eps) + 4 * d * np.finfo(float).eps

        def with_rounding(squares: Floats) -> Floats:
            return squares + error * (4 * lengths + np.abs(squares)) + 4 * d * np.finfo(dtype).tiny

        best, reach, count, proposed = np.empty((n, 0)), np.full(n, np.inf), _FIRST_BLOCKS, []
        while len(ahead):
            rows = np.concatenate([self._blocks[block] for block in ahead[:count]])
            offsets = self.rows.take(rows, axis=0)
            offsets -= centre
            asking = np.flatnonzero(reach >= gaps[ahead[0]])
            terms = np.empty((len(rows), len(varying) + 1), dtype)
            terms[:, :-1], terms[:, -1] = offsets.take(varying, axis=1), _squares(offsets)
            rough = factors[asking] @ terms.T
            if not best.size:
                reach = with_rounding(np.partition(rough, k - 1)[:, k - 1] + lengths)
            within = np.flatnonzero(rough <= (reach - lengths).astype(dtype)[asking, None])
            askers = asking[within // len(rows)]
            squares = rough.ravel()[within] + lengths[askers]
            proposed.append((askers, rows[within % len(rows)], squares))
            best = np.partition(np.hstack([best, _padded(askers, squares, n)]), k - 1)[:, :k]
            reach = with_rounding(best[:, -1])
            ahead, count = ahead[count:][gaps[ahead[count:]] <= reach.max()], min(2 * count, _MOST_BLOCKS)
            if not len(ahead) or sum(len(pairs[0]) for pairs in proposed) > _PAIRS_KEPT:
                askers, rows, squares = map(np.concatenate, zip(*proposed, strict=True))
                kept, proposed = squares <= reach[askers], []
                yield askers[kept], rows[kept]


def _blocks_of_nearby_rows(X: Floats, size: int) -> list[Ints]:
    """The indices of X in groups of at most `size`, and at least a quarter as many if there are several."""
    if max(X.max(), -X.min()) > _LARGEST_VALUE:
        raise ValueError("their squared distances overflow")
    blocks: list[Ints] = []
    pending: list[Ints] = [np.arange(len(X))]
    while pending:
        rows = pending.pop()
        if len(rows) <= size:
            blocks.append(rows)
            continue
        column = X[rows, X[rows[:: 1 + len(rows) // 64]].var(axis=0).argmax()]
        # Unlike the median, the mean falls into the gaps of discrete and heavy-tailed columns.
        least = max(size // 4, len(rows) // 32)
        cut = min(max(int((column <= column.mean()).sum()), least), len(rows) - least)
        order = rows[column.argsort()]
        pending += [order[:cut], order[cut:]]
    return blocks


def _padded(groups: Ints, values: Floats, n: int) -> Floats:
    """An array with the values of group i in row i, filled up with infinity. `groups` is sorted."""
    counts = np.bincount(groups, minlength=n)
    table = np.full((n, int(counts.max())), np.inf)
    table[groups, np.arange(len(groups)) - (counts.cumsum() - counts)[groups]] = values
    return table


def _squares(vectors: Floats) -> Floats:
    return np.einsum("nd,nd->n", vectors, vectors)
