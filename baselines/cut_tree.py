"""The `rrcf` package's random cut trees as flat arrays, and a compiled builder of the very same trees."""

import sys
from importlib import import_module, metadata
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from icl.baselines.compiled import compiled
from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError

#: The package rounds values to this many decimals, and merges rows that are then equal.
_DECIMALS = 9


class CutTree(NamedTuple):
    """Nodes in preorder: the root is 0, and a branch's left child, of values <= cut, comes right after it."""

    feature: Ints  # (nodes,), -1 for a leaf
    cut: Floats  # (nodes,)
    right: Ints  # (nodes,): a branch's right child
    size: Ints  # (nodes,): the rows below, copies counted
    leaf: Ints  # (n,): the leaf of each row of the sample


def rounded(X: Floats) -> Floats:
    """The rows as the trees see them."""
    if max(X.max(), -X.min()) > 1e290:
        raise InputError("X has values too large for RRCF to compute with. Rescale the columns.")
    return np.around(X, _DECIMALS)


def grow_tree(sample: Floats, rng: np.random.RandomState, engine: str) -> CutTree:
    """The tree of `rrcf.RCTree(sample, random_state=rng)`, which also leaves rng in the same state."""
    rows, inverse, counts = distinct_rows(rounded(sample))
    if engine == "rrcf" and len(rows) > 1:  # The package cannot build a tree of one leaf.
        return _flatten(import_rrcf().RCTree(sample, precision=_DECIMALS, random_state=rng), len(sample))
    nodes = 2 * len(rows) - 1
    feature, cut = np.full(nodes, -1), np.zeros(nodes)
    right, size, leaf = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64), np.zeros(len(rows), np.int64)
    _grow(rows, counts, rng.random_sample((len(rows) - 1, 2)), feature, cut, right, size, leaf)
    return CutTree(feature, cut, right, size, leaf[inverse])


def import_rrcf() -> ModuleType:
    """Import the package, which asks the discontinued `pkg_resources` for its own version."""
    if "rrcf" in sys.modules or "pkg_resources" in sys.modules:
        return import_module("rrcf")
    stand_in: Any = ModuleType("pkg_resources")
    stand_in.get_distribution = metadata.distribution
    sys.modules["pkg_resources"] = stand_in
    try:
        return import_module("rrcf")
    finally:
        del sys.modules["pkg_resources"]


def _flatten(tree: Any, n: int) -> CutTree:
    nodes, pending = [], [tree.root]
    while pending:
        nodes.append(node := pending.pop())
        if hasattr(node, "q"):
            pending += [node.r, node.l]
    index = {id(node): i for i, node in enumerate(nodes)}
    return CutTree(
        np.array([getattr(node, "q", -1) for node in nodes]),
        np.array([getattr(node, "p", 0.0) for node in nodes]),
        np.array([index[id(node.r)] if hasattr(node, "q") else 0 for node in nodes]),
        np.array([node.n for node in nodes]),
        np.array([index[id(tree.leaves[row])] for row in range(n)]),
    )


@compiled
def _grow(
    X: Floats, counts: Ints, draws: Floats, feature: Ints, cut: Floats, right: Ints, size: Ints, leaf: Ints
) -> None:
    n, d = X.shape
    order = np.arange(n)
    starts, ends = np.empty(len(size), np.int64), np.empty(len(size), np.int64)
    low, high = np.empty(d), np.empty(d)
    starts[0], ends[0], branches = 0, n, 0
    for node in range(len(size)):
        start, end = starts[node], ends[node]
        for i in range(start, end):
            size[node] += counts[order[i]]
        if end - start == 1:
            leaf[order[start]] = node
            continue
        for j in range(d):
            low[j] = high[j] = X[order[start], j]
        for i in range(start + 1, end):
            row = order[i]
            for j in range(d):
                low[j], high[j] = min(low[j], X[row, j]), max(high[j], X[row, j])
        total = 0.0
        for j in range(d):
            total += high[j] - low[j]
        # The first draw picks a column in proportion to its side, the second a place along that side.
        chosen, passed = 0, 0.0
        for j in range(d):
            if high[j] > low[j] and passed <= draws[branches, 0] * total:
                chosen = j
            passed += high[j] - low[j]
        place = low[chosen] + (high[chosen] - low[chosen]) * draws[branches, 1]
        if place >= high[chosen]:  # Rounded up to the edge, where it would cut off nothing.
            place = low[chosen]
        branches += 1
        middle = start
        for i in range(start, end):
            if X[order[i], chosen] <= place:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        feature[node], cut[node], right[node] = chosen, place, node + 2 * (middle - start)
        starts[node + 1], ends[node + 1] = start, middle
        starts[right[node]], ends[right[node]] = middle, end
