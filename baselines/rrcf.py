"""Robust random cut forest: Guha, Mishra, Roy and Schrijvers (ICML 2016), in batch mode."""

from collections.abc import Iterator

import numpy as np

from icl.baselines.compiled import compiled
from icl.baselines.cut_tree import grow_tree
from icl.core.arrays import Floats, Ints
from icl.core.detector import Detector
from icl.core.param_checks import check_choice, check_counts, check_flag, resolve_seed


class RRCF(Detector):
    """Grows trees on the rows being scored; a row's score is its mean CoDisp in the trees that hold it.

    This is the paper's Table 3 column. It is transductive: `RRCFFitted` learns from the training rows.

    Parameters
    ----------
    n_trees : int
        The rows are dealt into trees, in whole rounds, until there are at least this many.
    tree_size : int
    pool_training : bool
        Whether the training rows are dealt too.
    engine : {"fast", "rrcf"}
        The `rrcf` package's builder, or a compiled one that grows the same trees.
    random_state : int or None
    contamination : float
    """

    def __init__(
        self,
        n_trees: int = 100,
        tree_size: int = 256,
        pool_training: bool = False,
        engine: str = "fast",
        random_state: int | None = 0,
        contamination: float = 0.1,
    ) -> None:
        self.n_trees = n_trees
        self.tree_size = tree_size
        self.pool_training = pool_training
        self.engine = engine
        self.random_state = random_state
        self.contamination = contamination

    @property
    def batch_dependent(self) -> bool:
        return True

    def _fit(self, X: Floats) -> None:
        check_counts(self, "n_trees")
        check_counts(self, "tree_size", least=2)
        check_flag(self, "pool_training")
        check_choice(self, "engine", ["fast", "rrcf"])
        self.seed_ = resolve_seed(self.random_state)
        self.pool_ = X if self.pool_training else None

    def _score(self, X: Floats) -> Floats:
        return self._score_training_rows(X if self.pool_ is None else np.vstack([X, self.pool_]))[: len(X)]

    def _score_training_rows(self, X: Floats) -> Floats:
        rng = np.random.RandomState(self.seed_)
        totals, memberships = np.zeros(len(X)), np.zeros(len(X))
        for sample in deal(len(X), min(self.tree_size, len(X)), self.n_trees, rng):
            tree = grow_tree(X[sample], rng, self.engine)
            totals[sample] += collusive_displacements(tree.right, tree.size)[tree.leaf]
            memberships[sample] += 1
        return totals / memberships


def deal(n: int, size: int, at_least: int, rng: np.random.RandomState) -> Iterator[Ints]:
    """At least `at_least` samples of `size` distinct row indices below n, which together hold every row."""
    per_round = n // size
    dealt = np.zeros(n, dtype=bool)
    for _ in range(-(-at_least // per_round)):
        samples = rng.permutation(n)[: per_round * size].reshape(per_round, size)
        dealt[samples] = True
        yield from samples
    if not dealt.all():
        left_over = np.flatnonzero(~dealt)
        yield np.concatenate([left_over, rng.permutation(np.flatnonzero(dealt))[: size - len(left_over)]])


@compiled
def collusive_displacements(right: Ints, size: Ints) -> Floats:
    """For each node, the largest ratio of sibling's size to own size on the way up to the root."""
    worst = np.zeros(len(size))
    for node in range(len(size)):
        if right[node]:
            for child in (node + 1, right[node]):
                worst[child] = max(worst[node], (size[node] - size[child]) / size[child])
    return worst
