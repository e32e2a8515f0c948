"""PIDForest: Gopalan, Sharan and Wieder, "Anomaly Detection via Partial Identification" (NeurIPS 2019)."""

from math import log
from typing import NamedTuple

import numpy as np

from icl.baselines.compiled import compiled
from icl.baselines.pid_partition import best_partitions
from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, check_flag, resolve_seed

_COUNTING_ROWS_PER_LEVEL = 200
_BLOCK_ROWS = 512
#: The node of rows that reach no leaf or an empty one. Its log density of 0 is the official code's.
_NOWHERE = 0


class Node(NamedTuple):
    """A row moves to `targets[number of edges <= its value]`. A leaf's targets are all itself."""

    feature: int
    edges: tuple[float, ...]  # 4: the box's lower end, two cuts, its upper end
    targets: tuple[int, ...]  # 5
    log_density: float


class PIDForest(Detector):
    """Scores a row by the median, over the trees, of minus the log density of its leaf.

    Parameters
    ----------
    n_trees : int
    tree_size : int
        Rows that shape each tree; at most n are used.
    max_depth : int
    clip : bool
        True sends a row outside the training range to the nearest bucket. False is the official code's
        rule, a log density of 0, which in some units makes such a row the most normal of all.
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_trees: int = 50,
        tree_size: int = 100,
        max_depth: int = 10,
        clip: bool = True,
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_trees = n_trees
        self.tree_size = tree_size
        self.max_depth = max_depth
        self.clip = clip
        self.random_state = random_state
        self.contamination = contamination

    def _fit(self, X: Floats) -> None:
        check_counts(self, "n_trees", "max_depth")
        check_counts(self, "tree_size", least=2)
        check_flag(self, "clip")
        rng = np.random.default_rng(resolve_seed(self.random_state))
        varying, low, high = root_box(X)

        def sample(size: int) -> Floats:
            return X[rng.choice(len(X), min(size, len(X)), replace=False)][:, varying]

        nodes = [_leaf(_NOWHERE, 0.0)]

        def grow(rows: Floats, counted: Ints, low: Floats, high: Floats, depth: int) -> int:
            if len(counted) == 0:
                return _NOWHERE
            split = _draw_split(rows, low, high, rng) if depth < self.max_depth and len(rows) > 1 else None
            if split is None:
                nodes.append(_leaf(len(nodes), log(len(counted)) - np.log(high - low).sum()))
                return len(nodes) - 1
            j, edges = split
            shaping, counting = rows[:, j], counting_columns[j, counted]
            children: list[int] = []
            for start, end in zip(edges, edges[1:], strict=False):
                if start == end:  # There are only two buckets.
                    children.append(children[-1])
                    continue
                child_low, child_high = low.copy(), high.copy()
                child_low[j], child_high[j] = start, end
                inside = rows[(start <= shaping) & (shaping < end)]
                counted_inside = counted[(start <= counting) & (counting < end)]
                children.append(grow(inside, counted_inside, child_low, child_high, depth + 1))
            below, above = (children[0], children[-1]) if self.clip else (_NOWHERE, _NOWHERE)
            nodes.append(Node(varying[j], edges, (below, *children, above), 0.0))
            return len(nodes) - 1

        counting_columns = sample(_COUNTING_ROWS_PER_LEVEL * self.max_depth).T.copy()
        everything = np.arange(counting_columns.shape[1])
        roots = [grow(sample(self.tree_size), everything, low, high, 0) for _ in range(self.n_trees)]
        self.roots_ = np.array(roots, dtype=np.uint32)
        self.features_ = np.array([node.feature for node in nodes], dtype=np.uint32)
        self.edges_ = np.array([node.edges for node in nodes])
        self.targets_ = np.array([node.targets for node in nodes], dtype=np.uint32)
        self.log_densities_ = np.array([node.log_density for node in nodes])

    def _score(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X)
        medians = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS].copy()
            leaves = _descend(block, self.roots_, self.features_, self.edges_, self.targets_)
            values = np.sort(self.log_densities_[leaves.T], axis=1)  # Faster than np.median's selection.
            medians[start : start + _BLOCK_ROWS] = (
                values[:, (len(leaves) - 1) // 2] + values[:, len(leaves) // 2]
            ) / 2
        return -medians[inverse]


def root_box(X: Floats) -> tuple[Ints, Floats, Floats]:
    """The columns that vary, and their ranges widened by half the gap to the next value at each end."""
    rows = distinct_rows(X)[0]
    varying = np.flatnonzero(rows.min(axis=0) < rows.max(axis=0))
    rows = rows[:, varying]
    lowest, highest = rows.min(axis=0), rows.max(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        low = lowest - (np.where(rows > lowest, rows, np.inf).min(axis=0) - lowest) / 2
        high = highest + (highest - np.where(rows < highest, rows, -np.inf).max(axis=0)) / 2
        if not np.isfinite(high - low).all():
            raise InputError("X has values too large for PIDForest to compute with. Rescale the columns.")
    return varying, low, np.maximum(high, np.nextafter(highest, np.inf))


def _leaf(index: int, log_density: float) -> Node:
    return Node(0, (0.0,) * 4, (index,) * 5, log_density)


def _draw_split(
    rows: Floats, low: Floats, high: Floats, rng: np.random.Generator
) -> tuple[int, tuple[float, ...]] | None:
    """A column drawn in proportion to its gain, with its buckets' edges; None if no column gains."""
    columns = rows.T.copy()
    columns.sort(axis=1)
    gains, cuts = best_partitions(columns, low, high)
    cumulative = np.maximum(gains, 0).cumsum()
    if len(cumulative) == 0 or cumulative[-1] == 0:
        return None
    j = int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))
    return j, (low[j], cuts[j, 0], cuts[j, 1], high[j])


@compiled
def _descend(X: Floats, roots: Ints, features: Ints, edges: Floats, targets: Ints) -> Ints:
    """The leaf of each row in each tree, of shape (trees, n). All rows step together, without branching."""
    leaves = np.empty((len(roots), len(X)), np.uint32)
    for tree in range(len(roots)):
        for i in range(len(X)):
            leaves[tree, i] = roots[tree]
        moving = True
        while moving:
            moving = False
            for i in range(len(X)):
                node = leaves[tree, i]
                x = X[i, features[node]]
                slot = (x >= edges[node, 0]) + (x >= edges[node, 1]) + (x >= edges[node, 2])
                leaves[tree, i] = targets[node, slot + (x >= edges[node, 3])]
                moving |= leaves[tree, i] != node
    return leaves
