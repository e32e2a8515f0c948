import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.core.detector import Detector
from icl.core.errors import InputError
from icl.core.explain import counterfactuals, reference_rows


class Mahalanobis(Detector):
    def _fit(self, X):
        self.mean_ = X.mean(axis=0)
        self.precision_ = np.linalg.inv(np.cov(X.T))

    def _score(self, X):
        return np.einsum("ij,jk,ik->i", X - self.mean_, self.precision_, X - self.mean_)


def correlated(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 1)) + 0.2 * rng.normal(size=(n, d))


def test_shares_of_an_additive_score_are_its_terms():
    reference = np.array([[0.0, 0, 0], [1, 1, 1], [2, 2, 2]])
    X = np.array([[3.0, 0, -1], [0, 0, 0]])
    result = counterfactuals(lambda x: np.abs(x).sum(axis=1), X, reference)
    np.testing.assert_array_equal(result.scores, [4, 0])
    np.testing.assert_array_equal(result.drops, [[3, 0, 1], [0, 0, 0]])
    np.testing.assert_array_equal(result.expected, np.zeros((2, 3)))
    np.testing.assert_allclose(result.shares, [[0.75, 0, 0.25], [1 / 3] * 3])


@pytest.mark.parametrize("d", [3, 8, 30])
def test_a_cell_that_is_in_range_but_breaks_a_relation_leads_wherever_it_stands(d):
    detector = Mahalanobis().fit(correlated(1000, d))
    truth = correlated(3000, d, seed=1)
    truth = truth[(np.abs(truth) > 0.8).all(axis=1) & (np.abs(truth) < 2).all(axis=1)][: 3 * d]
    rows, wrong = np.arange(3 * d), np.arange(3 * d) % d
    X = truth.copy()
    X[rows, wrong] *= -1
    result = detector.counterfactuals(X)
    np.testing.assert_array_equal(result.shares.argmax(axis=1), wrong)
    assert np.abs(result.expected - truth)[rows, wrong].mean() < 0.3


def test_the_short_search_finds_nearly_the_drop_of_trying_every_training_value():
    detector = Mahalanobis().fit(correlated(200, 12))
    row = correlated(1, 12, seed=1)
    row[0, 7] += 3
    trials = np.repeat(row, 200, axis=0)
    trials[:, 7] = detector.training_rows_[:, 7]
    best = detector.decision_function(row)[0] - detector.decision_function(trials).min()
    assert 0.99 * best < detector.counterfactuals(row).drops[0, 7] <= best + 1e-9


@given(st.integers(0, 1000), st.integers(2, 7))
def test_a_drop_is_what_the_expected_value_gives_and_ignores_the_batch(seed, d):
    detector = Mahalanobis().fit(correlated(40, d, seed))
    X = np.random.default_rng(seed).normal(size=(4, d))
    before = X.copy()
    result = detector.counterfactuals(X)
    np.testing.assert_array_equal(X, before)
    for j in range(d):
        mended = X.copy()
        mended[:, j] = result.expected[:, j]
        np.testing.assert_allclose(
            result.scores - detector.decision_function(mended), result.drops[:, j], atol=1e-9
        )
    np.testing.assert_allclose(detector.explain(X[2:3]), result.shares[2:3], atol=1e-9)
    np.testing.assert_allclose(result.shares.sum(axis=1), 1)


def test_rows_beyond_one_block_are_explained_like_the_first():
    detector = Mahalanobis().fit(correlated(100, 5))
    X = correlated(300, 5, seed=1)
    np.testing.assert_allclose(detector.explain(X)[280:], detector.explain(X[280:]), atol=1e-9)


def test_a_group_takes_a_whole_valid_category():
    level = np.arange(120) % 12
    training = np.column_stack([level, np.eye(12)[level]])

    def mismatch(x):
        assert (x[:, 1:].sum(axis=1) == 1).all()
        return (x[:, 0] != x[:, 1:].argmax(axis=1)).astype(float)

    row = np.array([[7, *np.eye(12)[2]]])
    result = counterfactuals(mismatch, row, reference_rows(training), groups=[list(range(1, 13))])
    np.testing.assert_array_equal(result.drops, [[1]])
    np.testing.assert_array_equal(result.expected, [[7, *np.eye(12)[7]]])


def test_wild_values_and_constant_columns_are_handled():
    training = np.column_stack([correlated(50, 3), np.ones(50)])
    X = np.array([[0, 1e300, 0, 1], [0, 0, 0, 50]])
    result = counterfactuals(lambda x: np.abs(x - [0, 0, 0, 1]).sum(axis=1), X, training)
    np.testing.assert_array_equal(result.shares.argmax(axis=1), [1, 3])


@pytest.mark.parametrize("groups", [[], [[]], [[0], [0]], [[3]], [[-1]], [["a"]], [0, 1]])
def test_bad_groups_are_refused(groups):
    with pytest.raises(InputError, match="column indices from 0 to 2"):
        Mahalanobis().fit(correlated(20, 3)).counterfactuals(np.zeros((1, 3)), groups)


def test_names_no_rows_reordered_columns_and_batch_dependent_scores():
    table = pd.DataFrame(correlated(20, 3), columns=list("abc"))
    detector = Mahalanobis().fit(table)
    shares = detector.explain(table[5:8])
    assert (list(shares.columns), list(shares.index)) == (["a", "b", "c"], [5, 6, 7])
    np.testing.assert_array_equal(shares, detector.explain(table[5:8].to_numpy()))
    assert detector.explain(table[:0]).shape == (0, 3)
    with pytest.raises(InputError, match="another order"):
        detector.explain(table[list("cba")])

    class Pooled(Mahalanobis):
        batch_dependent = True

    with pytest.raises(InputError, match="depends on the rows scored with it"):
        Pooled().fit(table).explain(table)


def test_the_reference_is_a_small_sample_of_whole_training_rows():
    X = np.arange(3000.0).reshape(-1, 3)
    reference = reference_rows(X)
    assert reference.shape == (256, 3)
    np.testing.assert_array_equal(reference, X[np.unique(reference[:, 0] // 3).astype(int)])
