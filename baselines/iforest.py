"""Isolation forest: Liu, Ting and Zhou (ICDM 2008)."""

from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

from icl.baselines.classical import PyodMethod
from icl.baselines.compiled import compiled
from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError
from icl.core.param_checks import check_counts, resolve_seed

_BLOCK_ROWS = 128


class IForest(PyodMethod):
    """Scores a row by how few random cuts isolate it: 2^(-mean depth / expected depth), in (0, 1].

    The trees are scikit-learn's, as in PyOD, whose scores differ from these by a constant.

    Parameters
    ----------
    n_estimators : int
    max_samples : int
        Rows for each tree; at most n are used.
    engine : {"fast", "pyod"}
    random_state : int or None
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_samples: int = 256,
        engine: str = "fast",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.engine = engine
        self.random_state = random_state
        self.contamination = contamination

    def _check_settings(self) -> None:
        check_counts(self, "n_estimators")
        check_counts(self, "max_samples", least=2)

    def _forest_settings(self, n: int) -> dict[str, int]:
        return {
            "n_estimators": self.n_estimators,
            "max_samples": min(self.max_samples, n),
            "random_state": resolve_seed(self.random_state),
        }

    def _pyod_model(self, n: int) -> Any:
        from pyod.models import iforest

        return iforest.IForest(**self._forest_settings(n))

    def _fit_fast(self, X: Floats) -> None:
        if max(X.max(), -X.min()) > np.finfo(np.float32).max:
            raise InputError("X has values too large for IForest's float32 trees. Rescale the columns.")
        forest = IsolationForest(**self._forest_settings(len(X))).fit(X)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        depth = max(tree.max_depth for tree in trees)
        complete = [_as_complete_tree(tree, depth) for tree in trees]
        self.features_, self.cuts_, lengths = (np.stack(arrays) for arrays in zip(*complete, strict=True))
        self.lengths_ = lengths / (len(trees) * _expected_depth(np.array(forest.max_samples_)))

    def _score_fast(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(X)
        with np.errstate(over="ignore"):  # Infinity falls on the right side of every cut.
            narrow = rows.astype(np.float32)
        return np.exp2(-_path_lengths(narrow, self.features_, self.cuts_, self.lengths_))[inverse]


def _expected_depth(n: Ints) -> Floats:
    """The mean path length in a random tree of n rows."""
    with np.errstate(divide="ignore"):
        return np.where(n > 2, 2 * (np.log(n - 1.0) + np.euler_gamma) - 2 * (n - 1.0) / n, n - 1.0)


def _as_complete_tree(tree: Any, depth: int) -> tuple[Ints, Floats, Floats]:
    """Features, cuts and leaf path lengths in heap order, early leaves being copied down to `depth`."""
    left, right = tree.children_left, tree.children_right
    own = np.arange(tree.node_count)
    children = np.where(left < 0, own, [left, right]).T
    levels = [own[:1]]
    for _ in range(depth):
        levels.append(children[levels[-1]].ravel())
    inner = np.concatenate([own[:1], *levels[:-1]])  # Slot 0 is unused.
    lengths = tree.compute_node_depths() - 1 + _expected_depth(tree.n_node_samples)
    return np.maximum(tree.feature[inner], 0).astype(np.uint32), tree.threshold[inner], lengths[levels[-1]]


@compiled
def _path_lengths(X: Floats, features: Ints, cuts: Floats, lengths: Floats) -> Floats:
    """A block of rows descends each tree level by level, so that no step branches or waits for another."""
    totals = np.zeros(len(X))
    nodes = np.empty(_BLOCK_ROWS, np.uint32)
    leaves = lengths.shape[1]
    for start in range(0, len(X), _BLOCK_ROWS):
        block = X[start : start + _BLOCK_ROWS]
        for tree in range(len(lengths)):
            for i in range(len(block)):
                nodes[i] = 1
            width = 1
            while width < leaves:
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = 2 * node + (block[i, features[tree, node]] > cuts[tree, node])
                width *= 2
            for i in range(len(block)):
                totals[start + i] += lengths[tree, nodes[i] - leaves]
    return totals
