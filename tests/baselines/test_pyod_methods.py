"""The wrappers against PyOD's classes used directly, and their additions against slow obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyod.models import (
    cblof,
    copod,
    deep_svdd,
    ecod,
    gmm,
    hbos,
    iforest,
    kde,
    knn,
    lof,
    lunar,
    mcd,
    ocsvm,
    pca,
)
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

import icl
from icl.baselines.neighbours import Neighbours

PYOD_DEFAULTS = {
    "copod": copod.COPOD,
    "ecod": ecod.ECOD,
    "iforest": lambda: iforest.IForest(random_state=0),
    "knn": knn.KNN,
    "lof": lof.LOF,
    "ocsvm": ocsvm.OCSVM,
}
ON_Z_SCORES = {
    "cblof": lambda: cblof.CBLOF(random_state=0),
    "gmm": gmm.GMM,
    "hbos": hbos.HBOS,
    "kde": kde.KDE,
    "mcd": lambda: mcd.MCD(random_state=0),
    "pca": pca.PCA,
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


@pytest.mark.parametrize("name", ON_Z_SCORES)
def test_the_others_give_pyods_scores_on_z_scores(name):
    train, test = TRAIN[:, [0, 1, 4]], TEST[:, [0, 1, 4]]
    scale = StandardScaler().fit(train).transform
    ours, theirs = icl.make_detector(name).fit(train), ON_Z_SCORES[name]().fit(scale(train))
    np.testing.assert_allclose(ours.decision_function(test), theirs.decision_function(scale(test)), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("lunar", lambda: lunar.LUNAR(n_epochs=3, random_state=0)),
        ("deep_svdd", lambda: deep_svdd.DeepSVDD(5, epochs=3, verbose=0, random_state=0)),
    ],
)
def test_the_networks_give_pyods_scores(name, build):
    ours, theirs = icl.make_detector(name, epochs=3).fit(TRAIN), build().fit(TRAIN)
    np.testing.assert_allclose(ours.decision_function(TEST), theirs.decision_function(TEST), 1e-3, 1e-4)


def test_lunar_leaves_other_scalings_alone():
    ours = icl.make_detector("lunar", epochs=3, scale="none").fit(TRAIN)
    theirs = lunar.LUNAR(n_epochs=3, scaler=False, random_state=0).fit(TRAIN)
    np.testing.assert_allclose(ours.decision_function(TEST), theirs.decision_function(TEST), 1e-3, 1e-4)


def test_lunar_stays_on_the_cpu_when_told_to(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert icl.make_detector("lunar", epochs=1, device="cpu").fit(TRAIN).diagnostics()["device"] == "cpu"


def test_mcd_falls_back_to_all_rows_where_most_are_equal():
    X = np.vstack([np.zeros((70, 2)), TRAIN[:30, :2]])
    detector = icl.make_detector("mcd").fit(X)
    assert detector.diagnostics() == {"support_fraction": 1.0}
    assert detector.decision_function([[50, 50], [0, 0], [1, -1]]).argsort().tolist() == [1, 2, 0]


def test_cblof_scores_where_no_cluster_is_small():
    X = np.repeat(np.arange(8.0), 10)[:, None]
    with pytest.raises(ValueError, match="valid cluster separation"):
        cblof.CBLOF(random_state=0).fit(X)
    scores = icl.make_detector("cblof", scale="none").fit(X).decision_function([[20.0], *X[::10]])
    assert scores[0] in (13, 14) and np.sort(scores[1:]) == pytest.approx([0] * 7 + [1])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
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


@given(st.integers(0, 1000), st.sampled_from([1, 3, 20, 40]), st.integers(1, 30), st.sampled_from([0, 1e9]))
def test_neighbours_are_exact_with_ties_copies_and_huge_values(seed, d, k, shift):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.choice([0, 0.3, 20], d), (430, d)) + float(shift) * rng.integers(2, size=(430, 1))
    train, queries = X[:400], X[390:]
    search = Neighbours(train, k)
    distances, found = search(queries, k)
    # Copies stand together, in the order in which their rows first appear.
    ordered = train[np.argsort((cdist(train, train) == 0).argmax(axis=1), kind="stable")]
    everything = cdist(queries, ordered)
    order = np.argsort(everything, axis=1, kind="stable")[:, :k]
    np.testing.assert_allclose(distances, np.take_along_axis(everything, order, axis=1), rtol=1e-14)
    near = distances < 1e6
    np.testing.assert_array_equal(search.rows[found][near], ordered[order][near])


@pytest.mark.parametrize("sentinel", [0, 1e30])
def test_skipping_far_blocks_loses_no_neighbour(monkeypatch, sentinel):
    """A sentinel makes all rows tie, so that the candidates come in several batches."""
    for name, value in {"_ROWS_PER_BLOCK": 8, "_QUERIES_PER_BLOCK": 16, "_PAIRS_KEPT": 500}.items():
        monkeypatch.setattr(f"icl.baselines.neighbours.{name}", value)
    X = np.random.default_rng(0).lognormal(size=(900, 4)) * [100, 10, 1, 1]
    train, queries = X[:700], X[700:]
    queries[::2, 3] += sentinel
    distances, found = Neighbours(train, 5)(queries, 5)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, train))[:, :5], rtol=1e-14)
    np.testing.assert_array_equal(found, cdist(queries, train).argsort(kind="stable")[:, :5])


@pytest.mark.parametrize("unit", [1e-30, 1e-9, 1.0, 1e14, 1e30])
def test_single_precision_loses_no_neighbour_in_tight_clusters_far_apart(unit):
    rng = np.random.default_rng(0)
    X = unit * (rng.normal(size=(4, 6))[rng.integers(4, size=1300)] + 1e-4 * rng.normal(size=(1300, 6)))
    found = Neighbours(X[:1200], 3)(X[1200:], 3)[1]
    np.testing.assert_array_equal(found, cdist(X[1200:], X[:1200]).argsort()[:, :3])


def test_knn_keeps_the_digits_that_pyod_loses_beside_byte_counts():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([0, 7e8], 300), 0.01 * rng.random((300, 20))])
    expected = np.sort(cdist(X[200:], X[:200]))[:, 4]
    scores = icl.make_detector("knn").fit(X[:200]).decision_function(X[200:])
    np.testing.assert_allclose(scores, expected, rtol=1e-12)


def test_lof_is_its_definition_with_more_copies_than_neighbours():
    rng = np.random.default_rng(0)
    train, queries = np.vstack([np.zeros((9, 20)), rng.normal(size=(30, 20))]), rng.normal(size=(5, 20))
    among = cdist(train, train) + np.diag(np.full(39, np.inf))
    radii = np.sort(among)[:, 3]

    def density(distances):
        found = np.argsort(distances)[:, :4]
        reach = np.maximum(np.take_along_axis(distances, found, 1), radii[found])
        return 1 / (reach.mean(axis=1) + 1e-10), found

    detector = icl.make_detector("lof", n_neighbors=4).fit(train)
    for distances, scores in (
        (among, detector.decision_scores_),
        (cdist(queries, train), detector.decision_function(queries)),
    ):
        own, found = density(distances)
        np.testing.assert_allclose(scores, density(among)[0][found].mean(axis=1) / own)
