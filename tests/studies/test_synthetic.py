import numpy as np
import pytest
from scipy import stats

from icl import datasets
from icl.datasets.synthetic import GENERATORS, break_relation, shift_cell


@pytest.mark.parametrize("name", GENERATORS)
def test_a_seed_fixes_the_sample(name):
    first, again, other = (datasets.load(name, seed) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first.X, again.X)
    assert np.array_equal(first.X, other.X) == (name == "synthetic_symmetric")


def test_the_gaussian_study_follows_the_paper():
    samples = [datasets.load("synthetic_correlated", seed) for seed in range(10)]
    X, y = np.vstack([s.X for s in samples]), np.concatenate([s.y for s in samples])
    related = np.eye(4)
    related[1, 2] = related[2, 1] = 0.85
    for label, covariance in ((0, related), (1, np.eye(4))):
        np.testing.assert_allclose(X[y == label].mean(axis=0), [1, 2, 3, 4], atol=0.05)
        np.testing.assert_allclose(np.cov(X[y == label].T), covariance, atol=0.05)


def test_the_noise_follows_the_paper():
    uniform, gaussian = (datasets.load(f"synthetic_{kind}_15").X for kind in ("uniform", "gaussian"))
    assert stats.kstest(uniform.ravel(), stats.uniform(-1, 2).cdf).pvalue > 0.01
    means = gaussian.mean(axis=0)
    assert stats.kstest((gaussian - means).ravel(), "norm").pvalue > 0.01
    assert -0.1 < means.min() < 0.3 and 0.7 < means.max() < 1.1


def test_both_symmetric_classes_hold_the_same_pairs():
    data = datasets.load("synthetic_symmetric")
    normal, anomalous = data.X[0].tolist(), data.X[-1].tolist()
    assert (normal, anomalous) == ([0, 1, 0, 0, 0], [0, 0, 0, 1, 0])
    pairs = [sorted((x[j : j + 2], x[:j] + x[j + 2 :]) for j in range(4)) for x in (normal, anomalous)]
    assert pairs[0] == pairs[1]


def test_faults_change_one_cell_as_stated():
    normal = np.column_stack([np.arange(10.0), 100 * np.arange(10.0)])
    X, columns = normal[[1, 7]], np.array([0, 1])
    sd = np.sqrt(99 / 12)
    np.testing.assert_allclose(shift_cell(X, columns, normal), [[1 - 5 * sd, 100], [7, 700 + 500 * sd]])
    np.testing.assert_array_equal(break_relation(X, columns, normal), [[6, 100], [7, 200]])
    broken = break_relation(normal, np.zeros(10, int), normal)
    np.testing.assert_array_equal(np.sort(broken, axis=0), normal)
