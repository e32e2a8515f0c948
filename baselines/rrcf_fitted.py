"""A robust random cut forest that is grown on the training rows and scores unseen ones."""

import numpy as np

from icl.baselines.compiled import vectorised
from icl.baselines.cut_tree import CutTree, grow_tree, rounded
from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.distinct import distinct_rows
from icl.core.param_checks import check_choice, check_counts, resolve_seed


class RRCFFitted(Detector):
    """Scores a row by the CoDisp that inserting it would give, in expectation over the insertion's cuts.

    Parameters
    ----------
    n_trees : int
    tree_size : int
        Rows for each tree; at most n are used.
    engine : {"fast", "rrcf"}
        The `rrcf` package's builder, or a compiled one that grows the same trees.
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_trees: int = 100,
        tree_size: int = 256,
        engine: str = "fast",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_trees = n_trees
        self.tree_size = tree_size
        self.engine = engine
        self.random_state = random_state
        self.contamination = contamination

    def _fit(self, X: Floats) -> None:
        check_counts(self, "n_trees")
        check_counts(self, "tree_size", least=2)
        check_choice(self, "engine", ["fast", "rrcf"])
        seed = resolve_seed(self.random_state)
        picker, cutter = np.random.default_rng(seed), np.random.RandomState(seed)
        size = min(self.tree_size, len(X))
        self.rows_ = X
        self.samples_ = [picker.choice(len(X), size, replace=False) for _ in range(self.n_trees)]
        self.trees_ = [grow_tree(X[sample], cutter, self.engine) for sample in self.samples_]

    def _score(self, X: Floats) -> Floats:
        rows, inverse, _ = distinct_rows(rounded(X))
        totals = np.zeros(len(rows))
        for tree, sample in zip(self.trees_, self.samples_, strict=True):
            totals += expected_codisp(tree, self.rows_[sample], rows)
        return (totals / len(self.trees_))[inverse]


def expected_codisp(tree: CutTree, sample: Floats, X: Floats) -> Floats:
    """The mean CoDisp, of shape (n,), of each row of X if it alone were inserted into the sample's tree."""
    # Boxes are rebuilt for each call: keeping them all would take gigabytes on wide data.
    low = np.empty((len(tree.size), X.shape[1]))
    low[tree.leaf] = rounded(sample)
    return _expected_codisp(tree.feature, tree.cut, tree.right, tree.size, low, low.copy(), X)


@vectorised
def _expected_codisp(
    feature: Ints, cut: Floats, right: Ints, size: Ints, low: Floats, high: Floats, X: Floats
) -> Floats:
    d = X.shape[1]
    sides = np.zeros(len(size))
    for node in range(len(size) - 1, -1, -1):
        if feature[node] >= 0:
            for j in range(d):
                low[node, j] = min(low[node + 1, j], low[right[node], j])
                high[node, j] = max(high[node + 1, j], high[right[node], j])
                sides[node] += high[node, j] - low[node, j]
    scores = np.zeros(len(X))
    for i in range(len(X)):
        # `reach` is the chance that no new cut has split the row off above this node,
        # and `worst` the largest displacement ratio along the path so far.
        node, reach, worst = 0, 1.0, 0.0
        while True:
            outside = 0.0
            for j in range(d):
                outside += abs(X[i, j] - min(max(X[i, j], low[node, j]), high[node, j]))
            if outside > 0:
                split_off = outside / (sides[node] + outside)
                scores[i] += reach * split_off * max(size[node], worst)
                reach *= 1 - split_off
            if feature[node] < 0:
                scores[i] += reach * worst  # Only a copy of the leaf's own row gets this far.
                break
            child = node + 1 if X[i, feature[node]] <= cut[node] else right[node]
            worst = max(worst, (size[node] - size[child]) / (size[child] + 1))
            node = child
    return scores
