"""Exact nearest neighbours in a k-d tree whose nodes keep their rows' tight bounding boxes.

Distances come from differences, never from |x|² + |y|² - 2xy, which loses every digit on
columns as large as KDD's byte counts. Tight boxes prune well for queries far from the data,
such as EM/MV's uniform points, and on wide data that varies in few columns at a time.
"""

from typing import NamedTuple

import numpy as np

from icl.baselines.compiled import compiled
from icl.core.arrays import Floats, Ints

_LEAF_ROWS = 128
#: For this many queries of at most this width, the search is compiled for the exact width.
_MANY_QUERIES, _NARROW = 5000, 8


class KDTree(NamedTuple):
    """Node 0 is the root; a node's children are `child[node]` and the one after it."""

    child: Ints  # (nodes,), -1 for a leaf
    span: Ints  # (nodes, 2): the node's range of `order`
    low: Floats  # (nodes, d)
    high: Floats  # (nodes, d)
    order: Ints  # (n,): row numbers, leaf by leaf
    values: Floats  # (n * d,): each leaf's rows, column by column, so that a scan vectorises
    rows: Floats  # (n, d)


def build_tree(X: Floats) -> KDTree:
    """Index the distinct rows X, of shape (n, d)."""
    order = np.arange(len(X))
    values = np.empty(X.size)
    spans, child, lows, highs = [(0, len(X))], [], [], []
    for start, end in spans:  # Grows as nodes split.
        rows = X[order[start:end]]
        low, high = rows.min(axis=0), rows.max(axis=0)
        lows.append(low)
        highs.append(high)
        if len(rows) <= _LEAF_ROWS:
            child.append(-1)
            values[start * X.shape[1] : end * X.shape[1]] = rows.T.ravel()
            continue
        sample = rows[:: 1 + len(rows) // 256]
        with np.errstate(over="ignore", invalid="ignore"):
            column = rows[:, np.argmax(sample.var(axis=0))]
            # The mean finds the gaps in discrete and heavy-tailed columns; clipping bounds the depth.
            left = int(np.clip((column <= column.mean()).sum(), len(rows) // 32, len(rows) - len(rows) // 32))
        order[start:end] = order[start:end][np.argpartition(column, left)]
        child.append(len(spans))
        spans += [(start, start + left), (start + left, end)]
    arrays = np.array(child), np.array(spans), np.array(lows), np.array(highs)
    return KDTree(*arrays, order, values, np.require(X, requirements=["C", "W"]))


def nearest(tree: KDTree, counts: Ints, queries: Floats, k: int) -> tuple[Floats, Ints]:
    """Distances to, and numbers of, each query's k nearest rows, nearest first; both (n, k).

    Row i stands for `counts[i]` copies and may be listed that often. Among rows at one distance
    the lowest number comes first.
    """
    squared = np.full((len(queries), k), np.inf)
    found = np.zeros((len(queries), k), dtype=np.int64)
    if len(queries) < _MANY_QUERIES or queries.shape[1] > _NARROW:
        _search(*tree, counts, np.require(queries, requirements=["C", "W"]), squared, found, ())
        return np.sqrt(squared, out=squared), found
    walk = _z_order(queries)
    _search(*tree, counts, np.ascontiguousarray(queries[walk]), squared, found, (0,) * queries.shape[1])
    back = np.argsort(walk)
    return np.sqrt(squared[back]), found[back]


def scanned_share(tree: KDTree, counts: Ints, queries: Floats, k: int) -> float:
    """The share of the rows that a search for these queries has to measure, on average."""
    squared, found = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), dtype=np.int64)
    return _search(*tree, counts, queries.copy(), squared, found, ()) / (len(queries) * len(counts))


def _z_order(X: Floats) -> Ints:
    """An order in which each row is usually near the one before: by the interleaved bits of its ranks."""
    keys = np.zeros(len(X), dtype=np.int64)
    spread = sum(((np.arange(64) >> bit) & 1) << (bit * X.shape[1]) for bit in range(6))
    for j, column in enumerate(X.T):
        sample = np.sort(column[:: 1 + len(X) // 1024])
        keys |= np.take(spread, np.searchsorted(sample[np.arange(1, 64) * len(sample) // 64], column)) << j
    return np.argsort(keys)


@compiled
def _search(
    child: Ints,
    span: Ints,
    low: Floats,
    high: Floats,
    order: Ints,
    values: Floats,
    rows: Floats,
    counts: Ints,
    queries: Floats,
    squared: Floats,
    found: Ints,
    unrolled: tuple[int, ...],
) -> int:
    """Fill `squared` and `found`, and count the rows that were measured."""
    # A tuple's length is part of its type, so with one item a column the loops over columns unroll.
    d, last = len(unrolled) if len(unrolled) else queries.shape[1], squared.shape[1] - 1
    pending = np.empty(len(child) + 1, np.int64)
    bounds = np.empty(len(child) + 1)
    sums = np.empty(_LEAF_ROWS)
    close = np.empty(_LEAF_ROWS + 1, np.int64)
    scanned = 0
    for i in range(len(queries)):
        # The previous query's neighbours are k rows too, so the farthest of them bounds the search.
        limit = 0.0 if i else np.inf
        for slot in range(last + 1 if i else 0):
            distance = 0.0
            for j in range(d):
                distance += (queries[i, j] - rows[found[i - 1, slot], j]) ** 2
            limit = max(limit, distance if squared[i - 1, slot] < np.inf else np.inf)
        pending[0], bounds[0], top, filled = 0, 0.0, 1, 0
        while top:
            top -= 1
            node = pending[top]
            if bounds[top] > limit:
                continue
            first = child[node]
            if first >= 0:
                # Summed in the same order as a leaf's distances, a bound never exceeds them by rounding.
                near = far = 0.0
                for j in range(d):
                    x = queries[i, j]
                    near += (x - min(max(x, low[first, j]), high[first, j])) ** 2
                    far += (x - min(max(x, low[first + 1, j]), high[first + 1, j])) ** 2
                swap = int(far < near)
                pending[top], bounds[top] = first + 1 - swap, max(near, far)
                pending[top + 1], bounds[top + 1] = first + swap, min(near, far)
                top += 2
                continue
            start, size = span[node, 0], span[node, 1] - span[node, 0]
            scanned += size
            if len(unrolled):
                for r in range(size):
                    distance = 0.0
                    for j in range(d):  # Unsigned indices need no wrap-around check.
                        distance += (queries[i, j] - values[np.uint64(start * d + j * size + r)]) ** 2
                    sums[r] = distance
            else:
                for r in range(size):
                    sums[r] = 0.0
                for j in range(d):
                    x = queries[i, j]
                    if x != low[node, j] or x != high[node, j]:
                        offset = np.uint64(start * d + j * size)
                        for r in range(size):
                            sums[r] += (x - values[offset + np.uint64(r)]) ** 2
            # Counted, then collected, without a branch to mispredict.
            within = 0
            for r in range(size):
                within += sums[r] <= limit
            if not within:
                continue
            within = 0
            for r in range(size):
                close[np.uint64(within)] = r
                within += sums[r] <= limit
            for candidate in range(within):
                distance, row = sums[close[candidate]], order[start + close[candidate]]
                if distance > limit:
                    continue
                for _ in range(min(counts[row], last + 1)):
                    slot = filled
                    while slot and (
                        distance < squared[i, slot - 1]
                        or (distance == squared[i, slot - 1] and row < found[i, slot - 1])
                    ):
                        slot -= 1
                        if slot < last:
                            squared[i, slot + 1], found[i, slot + 1] = squared[i, slot], found[i, slot]
                    if slot <= last:
                        squared[i, slot], found[i, slot] = distance, row
                    filled = min(filled + 1, last + 1)
                limit = min(limit, squared[i, last])
    return scanned
