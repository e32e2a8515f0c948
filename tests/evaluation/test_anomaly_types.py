"""Each type of anomaly against its definition, on one Gaussian whose parameters are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from icl.core.errors import InputError
from icl.evaluation.anomaly_types import ANOMALY_TYPES, generate
from icl.evaluation.split import Protocol, make_split

MEAN, COVARIANCE = np.array([1.0, -2.0]), np.array([[1.0, 0.9], [0.9, 1.0]])
X = np.random.default_rng(0).multivariate_normal(MEAN, COVARIANCE, 4000)
y = np.repeat([0, 1], [3000, 1000])
X[y == 1] = 1e6


def classes(anomaly_type, seed=0):
    rows, labels = generate(X, y, anomaly_type, seed)
    assert labels.mean() == y.mean()
    return rows[labels == 0], rows[labels == 1]


@pytest.mark.parametrize(
    ("anomaly_type", "mean", "covariance"),
    [("local", MEAN, 5 * COVARIANCE), ("cluster", 5 * MEAN, COVARIANCE), ("dependency", MEAN, np.eye(2))],
)
def test_the_moments_of_both_classes(anomaly_type, mean, covariance):
    for rows, moments in zip(classes(anomaly_type), [(MEAN, COVARIANCE), (mean, covariance)], strict=True):
        assert_allclose(rows.mean(axis=0), moments[0], atol=0.25)
        assert_allclose(np.cov(rows.T), moments[1], atol=0.15 * moments[1].max())


def test_global_anomalies_fill_the_widened_range_evenly():
    normal, anomalies = classes("global")
    ends = 1.1 * normal.min(axis=0), 1.1 * normal.max(axis=0)
    assert_allclose(np.quantile(anomalies, np.linspace(0, 1, 5), axis=0), np.linspace(*ends, 5), atol=0.3)


def test_dependency_uses_each_real_value_once():
    assert_array_equal(np.sort(np.vstack(classes("dependency")), axis=0), np.sort(X[y == 0], axis=0))


def test_the_mixture_keeps_separate_groups_apart():
    two_groups = X[:600] + 50 * (np.arange(600) % 3 == 0)[:, None]
    rows, _ = generate(two_groups, np.repeat([0, 1], [570, 30]), "local", 0)
    assert not ((rows[:, 0] > 15) & (rows[:, 0] < 35)).any()
    assert (rows[:, 0] > 35).mean() == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.parametrize("anomaly_type", ANOMALY_TYPES)
def test_a_split_follows_from_its_seed_and_holds_no_real_anomaly(anomaly_type):
    first, again, other = (make_split(X, y, seed, Protocol(anomaly_type=anomaly_type)) for seed in (0, 0, 1))
    assert_array_equal(first.X_test, again.X_test)
    assert not np.array_equal(np.sort(first.X_test, axis=0), np.sort(other.X_test, axis=0))
    assert first.X_test.max() < 100 and not first.y_train.any()


def test_what_cannot_be_generated_is_refused():
    with pytest.raises(InputError, match="Did you mean 'cluster'"):
        Protocol(anomaly_type="clustered")
    with pytest.raises(InputError, match="too few"):
        generate(X[:2], np.array([0, 1]), "local", 0)
