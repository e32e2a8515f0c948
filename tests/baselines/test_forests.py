"""RRCF against the `rrcf` package, and PIDForest against its definition."""

import sys
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import icl
from icl.baselines.cut_tree import grow_tree, import_rrcf
from icl.baselines.pid_partition import best_partitions
from icl.baselines.rrcf import collusive_displacements, deal
from icl.baselines.rrcf_fitted import expected_codisp


def rows_with_copies(seed, n):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), np.ones(n), rng.poisson(2, n), 5 * rng.exponential(size=n)])
    return np.vstack([X, X[:4], X[:1] + 1e-12])


@given(st.integers(0, 1000), st.integers(2, 40))
def test_compiled_tree_is_the_packages(seed, n):
    sample = rows_with_copies(seed, n)
    fast, theirs = (grow_tree(sample, np.random.RandomState(seed), engine) for engine in ("fast", "rrcf"))
    for ours, expected in zip(fast, theirs, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-12)
    package = import_rrcf().RCTree(sample, random_state=seed)
    codisp = collusive_displacements(fast.right, fast.size)[fast.leaf]
    np.testing.assert_allclose(codisp, [package.codisp(row) for row in range(len(sample))])


@pytest.mark.parametrize("name", ["rrcf", "rrcf_fitted"])
def test_both_engines_agree(name):
    train, test = rows_with_copies(0, 60), rows_with_copies(1, 70)
    fast, slow = (
        icl.make_detector(name, n_trees=4, tree_size=32, engine=engine).fit(train).decision_function(test)
        for engine in ("fast", "rrcf")
    )
    np.testing.assert_allclose(fast, slow)


def test_importing_the_package_leaves_no_stand_in():
    import_rrcf()
    assert "pkg_resources" not in sys.modules or hasattr(sys.modules["pkg_resources"], "__file__")


def test_expected_codisp_is_the_mean_over_the_packages_insertions():
    sample = np.around(rows_with_copies(0, 25), 9)
    queries = np.vstack([rows_with_copies(1, 3)[:3], sample[0], sample[10], [9, 3, 0, 0]])
    package = import_rrcf().RCTree(sample, random_state=0)
    expected = expected_codisp(grow_tree(sample, np.random.RandomState(0), "fast"), sample, queries)
    for query, value in zip(queries, expected, strict=True):
        draws = []
        for _ in range(200):
            package.insert_point(query, "new")
            draws.append(package.codisp("new"))
            package.forget_point("new")
        assert abs(np.mean(draws) - value) <= 4 * np.std(draws) / 200**0.5 + 1e-9


@given(st.integers(1, 300), st.integers(1, 50), st.integers(1, 9))
def test_dealing_reaches_every_row(n, size, at_least):
    size = min(size, n)
    samples = list(deal(n, size, at_least, np.random.RandomState(0)))
    assert len(samples) >= at_least
    assert all(len(set(sample)) == len(sample) == size for sample in samples)
    assert set(np.concatenate(samples)) == set(range(n))


def test_batch_rrcf_uses_the_training_rows_only_when_pooling():
    train, test = rows_with_copies(0, 20), rows_with_copies(1, 20)
    alone = icl.make_detector("rrcf", n_trees=3).fit(train)
    pooled = icl.make_detector("rrcf", n_trees=3, pool_training=True).fit(train)
    np.testing.assert_array_equal(
        pooled.decision_function(test), alone.decision_function([*test, *train])[:25]
    )
    np.testing.assert_array_equal(alone.decision_function(test), alone.fit(test).decision_scores_)


def slow_partition(column, low, high):
    values, counts = np.unique(column, return_counts=True)
    borders = np.array([low, *(values[1:] + values[:-1]) / 2, high])

    def quality(cuts):
        buckets = pairwise([0, *cuts, len(values)])
        return sum((borders[b] - borders[a]) ** 2 / counts[a:b].sum() for a, b in buckets)

    inner = range(1, len(values))
    possible = quality(inner) - quality([])
    if possible < 1e-9:
        return 0, []
    best = max([*combinations(inner, 1), *combinations(inner, 2)], key=lambda cuts: round(quality(cuts), 9))
    return (quality(best) - quality([])) / possible, borders[list(best)]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=25))
def test_partition_is_the_best_of_all(values):
    column = np.sort(np.array(values, dtype=float))
    gains, cuts = best_partitions(column[None].copy(), np.array([-0.5]), np.array([30.5]))
    gain, expected = slow_partition(column, -0.5, 30.5)
    assert gains[0] == pytest.approx(gain)
    if gain:
        np.testing.assert_allclose(cuts[0], [*expected, 30.5][:2])


def test_evenly_spaced_values_have_no_gain():
    assert best_partitions(0.1 * np.arange(10.0)[None], np.array([-0.05]), np.array([0.95]))[0] == 0


def test_pidforest_of_one_column_is_the_recursive_definition():
    rng = np.random.default_rng(0)
    column, queries = rng.exponential(10, 25), rng.uniform(-5, 70, 100)

    def log_density(x, values, low, high, depth):
        gain, cuts = slow_partition(values, low, high) if depth < 2 else (0, [])
        if not gain:
            return np.log(len(values) / (high - low))
        for start, end in pairwise([low, *cuts, high]):
            if start <= x < end:
                return log_density(x, values[(start <= values) & (values < end)], start, end, depth + 1)
        return 0

    u = np.sort(column)
    low, high = u[0] - (u[1] - u[0]) / 2, u[-1] + (u[-1] - u[-2]) / 2
    with_constant = np.column_stack([np.ones(25), column])
    for clip, seen in (False, queries), (True, queries.clip(u[0], u[-1])):
        detector = icl.make_detector("pidforest", n_trees=2, max_depth=2, clip=clip).fit(with_constant)
        scores = detector.decision_function(np.column_stack([queries, queries])[:30])
        np.testing.assert_allclose(scores, [-log_density(x, column, low, high, 0) for x in seen[:30]])


def test_pidforest_draws_columns_in_proportion_to_gain():
    X = np.random.default_rng(1).random((30, 2)) ** [1, 8]
    detector = icl.make_detector("pidforest", n_trees=600, max_depth=1).fit(X)
    u = np.sort(X, axis=0)
    boxes = zip(X.T, 1.5 * u[0] - u[1] / 2, 1.5 * u[-1] - u[-2] / 2, strict=True)
    gains = [slow_partition(*box)[0] for box in boxes]
    assert detector.features_[detector.roots_].mean() == pytest.approx(gains[1] / sum(gains), abs=0.06)


def test_only_the_authors_rule_takes_a_far_row_for_an_ordinary_one():
    X = np.random.default_rng(0).normal(0, 10, size=(300, 3))
    rows = np.vstack([X[200:], np.full((1, 3), 5000)])
    clipped, authors = (
        icl.make_detector(name, n_trees=9).fit(X[:200]).decision_function(rows)
        for name in ("pidforest", "pidforest_authors")
    )
    assert clipped[-1] > np.quantile(clipped, 0.9) and authors[-1] == 0 < np.median(authors)
