"""The fast engines against PyOD itself, and their parts against slow obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyod.models import copod, ecod, iforest, knn, lof, ocsvm
from scipy.spatial.distance import cdist

import icl
from icl.baselines import neighbours, sieve
from icl.baselines.kdtree import build_tree, nearest
from icl.core import distinct
from icl.core.scaling import fit_scaling, one_hot_columns

PYOD_DEFAULTS = {
    "copod": copod.COPOD,
    "ecod": ecod.ECOD,
    "iforest": lambda: iforest.IForest(random_state=0),
    "knn": knn.KNN,
    "lof": lof.LOF,
    "ocsvm": ocsvm.OCSVM,
}


def awkward_rows(seed, n):
    """Skewed both ways, with a constant, a discrete and a heavy-tailed column, and repeated rows."""
    rng = np.random.default_rng(seed)
    columns = [rng.exponential(size=n), -rng.exponential(size=n), np.full(n, 0.1), rng.poisson(1, n)]
    X = np.column_stack([*columns, rng.standard_cauchy(n)])
    return np.vstack([X, X[:40], X[:5], X[:5]])


TRAIN = awkward_rows(0, 300)
TEST = np.vstack([awkward_rows(1, 100), TRAIN[:10]])


def assert_equal_but_for_a_constant(ours, theirs):
    np.testing.assert_allclose(ours - ours[0], theirs - theirs[0], atol=1e-8)


@pytest.mark.parametrize("name", PYOD_DEFAULTS)
def test_defaults_give_pyods_scores(name):
    ours, theirs = icl.make_detector(name).fit(TRAIN), PYOD_DEFAULTS[name]().fit(TRAIN)
    assert_equal_but_for_a_constant(ours.decision_function(TEST), theirs.decision_function(TEST))
    assert_equal_but_for_a_constant(ours.decision_scores_, theirs.decision_scores_)
    assert name == "iforest" or ours.decision_scores_[0] == pytest.approx(theirs.decision_scores_[0])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("copod", {}),
        ("ecod", {}),
        ("iforest", {"n_estimators": 7, "max_samples": 37}),
        ("knn", {"n_neighbors": 100, "method": "median"}),
        ("knn", {"n_neighbors": 10_000}),
        ("knn_scaled", {}),
        ("lof", {"n_neighbors": 6, "scale": "zscore"}),
        ("ocsvm", {"nu": 0.1, "gamma": "scale", "max_rows": 100}),
        ("ocsvm", {"gamma": 0.7, "scale": "zscore"}),
    ],
)
def test_both_engines_agree(name, settings):
    fast, slow = (
        icl.make_detector(name, 3, engine=engine, **settings).fit(TRAIN) for engine in ("fast", "pyod")
    )
    assert_equal_but_for_a_constant(fast.decision_function(TEST), slow.decision_function(TEST))
    assert_equal_but_for_a_constant(fast.decision_scores_, slow.decision_scores_)


def test_knn_scaled_by_hand():
    X = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [10, 1000]])
    score = icl.make_detector("knn_scaled").fit(X).decision_function([[0, 0]])
    assert score == pytest.approx(np.mean([0, 0.1, 0.2, 0.3, 0.4]))


def test_ocsvm_keeps_its_digits_beside_huge_values():
    shift = np.where(np.arange(len(TRAIN)) % 3, 0, 1e5)[:, None]
    fast, slow = (icl.make_detector("ocsvm", engine=engine).fit(TRAIN + shift) for engine in ("fast", "pyod"))
    queries = np.vstack([TEST, TEST + 1e5])
    np.testing.assert_allclose(fast.decision_function(queries), slow.decision_function(queries), atol=1e-8)


def test_ocsvm_says_when_it_subsamples():
    capped = icl.make_detector("ocsvm", max_rows=50, subsample="first").fit(TRAIN)
    whole = icl.make_detector("ocsvm", max_rows=50).fit(TRAIN[:50])
    np.testing.assert_array_equal(capped.decision_function(TEST), whole.decision_function(TEST))
    assert (capped.diagnostics(), whole.diagnostics()) == ({"subsampled_rows": 50}, {})


@pytest.mark.parametrize(
    ("name", "expected"),
    [("copod", [np.log(5) / 2, np.log(5 / 3), np.log(5)]), ("ecod", np.log([5, 5 / 3, 5]))],
)
def test_frozen_tails_by_hand(name, expected):
    # Skewed to the right. The (left, right) tails are (1, 5) / 5, (4, 3) / 5 and (5, 1) / 5.
    detector = icl.make_detector(name, frozen=True).fit([[1], [2], [3], [10]])
    np.testing.assert_allclose(detector.decision_function([[0], [3], [11]]), expected)
    assert not detector.batch_dependent


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 30), st.sampled_from([0, 1e9]))
def test_neighbours_are_exact_with_ties_copies_and_huge_values(seed, d, k, shift):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.choice([0, 0.3, 20], d), (430, d)) + shift * rng.integers(2, size=(430, 1))
    X = X.astype(float)
    rows, inverse, counts = distinct.distinct_rows(X[:400])
    distances, found = nearest(build_tree(rows), counts, X[400:], k)
    numbers = np.sort(inverse)
    everything = cdist(X[400:], rows[numbers])
    order = np.argsort(everything, axis=1, kind="stable")[:, :k]
    np.testing.assert_allclose(distances, np.take_along_axis(everything, order, axis=1), rtol=1e-14)
    if not shift:
        np.testing.assert_array_equal(found, numbers[order])


@given(
    arrays(
        float, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=st.sampled_from([0, -0.0, 1, -1, 2])
    )
)
def test_distinct_rows_are_numpys(X):
    rows, inverse, counts = distinct.distinct_rows(X)
    np.testing.assert_array_equal(rows[inverse], X)
    assert sorted(counts) == sorted(np.unique(X + 0.0, axis=0, return_counts=True)[1])


def test_rows_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(distinct, "_scrambled", lambda block: np.zeros(block.shape, dtype=np.uint64))
    rows, inverse, counts = distinct.distinct_rows(np.array([[2.0], [1.0], [2.0]]))
    assert (rows.tolist(), inverse.tolist(), counts.tolist()) == ([[2], [1]], [0, 1, 0], [2, 1])


def test_continuous_scaling_spares_one_hot_columns_but_not_flags():
    X = np.array([[1, 1, 0, 0, 5, 0.1], [1, 0, 1, 0, 7, 0.1], [0, 0, 0, 1, 9, 0.1]])
    scaled = fit_scaling(X, "continuous")(X)
    np.testing.assert_array_equal(scaled[:, 1:4], X[:, 1:4])
    np.testing.assert_allclose(scaled[:, [0, 4]].std(axis=0), 1)
    np.testing.assert_array_equal(scaled[:, 5], 0)


def test_one_hot_columns_need_a_one_in_every_row():
    assert not one_hot_columns(np.array([[1.0, 0], [0, 1], [0, 0]])).any()


@given(
    st.integers(0, 1000),
    st.integers(1, 30),
    st.sampled_from([1e-25, 0.1, 1e3]),
    st.sampled_from([0, 1e3, 1e9]),
)
def test_the_sieve_finds_the_trees_neighbours_to_the_bit(seed, k, unit, shift):
    rng = np.random.default_rng(seed)
    X = unit * (
        rng.poisson(rng.choice([0, 0.3, 3], 30), (1120, 30)) + shift * rng.integers(2, size=(1120, 1))
    )
    rows = distinct.distinct_rows(X[:1100])[0]
    counts = rng.integers(1, 4, len(rows))
    expected = nearest(build_tree(rows), counts, X[1090:], k)
    np.testing.assert_array_equal(sieve.nearest_by_sieve(rows, counts, X[1090:], k), expected)


def test_wide_data_takes_the_sieve_and_gives_pyods_scores(monkeypatch):
    monkeypatch.delattr(neighbours, "nearest")
    train, test = np.random.default_rng(0).normal(size=(2, 600, 30))
    ours, theirs = icl.make_detector("lof").fit(train), lof.LOF().fit(train)
    assert_equal_but_for_a_constant(ours.decision_function(test), theirs.decision_function(test))
