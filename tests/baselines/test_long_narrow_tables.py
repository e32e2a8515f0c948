"""The paths that only long, narrow tables take, which EM and MV lean on."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import OneClassSVM

from icl.baselines.kdtree import build_tree, nearest
from icl.baselines.ocsvm import OCSVM


def test_own_solver_agrees_with_libsvm_within_its_tolerance():
    rng = np.random.default_rng(0)
    X = 1e4 + rng.standard_t(3, size=(1000, 5))
    X = np.vstack([X, X[:20].repeat(20, axis=0)])
    queries = np.vstack([X[:200], 1e4 + rng.uniform(-30, 30, size=(200, 5)), np.full((1, 5), 1e300)])
    for nu in (0.1, 0.5):
        ours = OCSVM(nu=nu).fit(X)
        libsvm = OneClassSVM(nu=nu, gamma="auto").fit(X - 1e4)
        assert ours.vectorised_
        expected = -libsvm.decision_function((queries - 1e4).clip(max=1e9))
        np.testing.assert_allclose(ours.decision_function(queries), expected, atol=5e-3, rtol=0)


def test_many_narrow_queries_find_the_same_neighbours_as_brute_force():
    rng = np.random.default_rng(0)
    rows = np.unique(rng.integers(6, size=(500, 5)), axis=0).astype(float)
    counts = rng.integers(1, 4, size=len(rows))
    queries = rng.integers(-4, 16, size=(5000, 5)) / 2
    owners = np.arange(len(rows)).repeat(counts)
    distances = cdist(queries, rows[owners])
    expected = np.argsort(distances, axis=1, kind="stable")[:, :7]
    found_distances, found = nearest(build_tree(rows), counts, queries, 7)
    np.testing.assert_array_equal(found, owners[expected])
    np.testing.assert_allclose(found_distances, np.take_along_axis(distances, expected, axis=1))
