import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from icl.evaluation.significance import bootstrap_interval, friedman, holm, mean_ranks, t_interval, wilcoxon


@given(st.lists(st.integers(-3, 3), min_size=0, max_size=10))
def test_wilcoxon_equals_trying_every_sign_when_differences_repeat(differences):
    untied = np.array([difference for difference in differences if difference])
    ranks = stats.rankdata(np.abs(untied))
    observed = abs(np.sign(untied) @ ranks)
    signs = np.array(list(itertools.product([-1, 1], repeat=len(untied))))

    test = wilcoxon(differences, np.zeros(len(differences)))

    assert test.p == pytest.approx(np.mean(np.abs(signs @ ranks) >= observed))
    assert (test.wins, test.ties, test.pairs) == ((untied > 0).sum(), differences.count(0), len(differences))
    assert test.p >= test.smallest_p


def test_wilcoxon_equals_scipys_exact_test_without_ties():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    assert wilcoxon(a + 0.5, b).p == pytest.approx(stats.wilcoxon(a + 0.5, b, method="exact").pvalue)


@pytest.mark.parametrize("pairs", [28, 50, 200])
def test_winning_every_pair_has_its_exact_p(pairs):
    assert wilcoxon(np.arange(1, pairs + 1), np.zeros(pairs)).p == 2.0 ** (1 - pairs)


def test_rounding_error_is_a_tie():
    assert wilcoxon([0.1 + 0.2], [0.3]).tally == "0/1/0"


def test_ten_pairs_cannot_give_less_than_two_in_a_thousand():
    test = wilcoxon(np.arange(1, 11), np.zeros(10))
    assert test.ahead
    assert test.p == test.smallest_p == 2 / 1024


def test_holm_on_a_case_worked_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == pytest.approx([1, 1])


def test_the_bootstrap_nears_the_normal_interval_and_is_seeded():
    values = np.random.default_rng(0).normal(size=200)
    margin = 1.96 * values.std() / np.sqrt(200)
    assert bootstrap_interval(values) == pytest.approx(values.mean() + np.array([-margin, margin]), abs=0.01)
    assert bootstrap_interval(values) == bootstrap_interval(values) != bootstrap_interval(values, seed=1)


def test_a_constant_has_an_interval_of_no_width():
    assert t_interval([2.0] * 3) == bootstrap_interval([2.0] * 3) == (2, 2)


def test_students_interval_uses_the_tabulated_quantile():
    assert t_interval([1, 2, 3]) == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)


@pytest.mark.parametrize("interval", [bootstrap_interval, t_interval])
def test_one_value_bounds_nothing(interval):
    assert interval([3.0]) == (-np.inf, np.inf)


def test_ties_share_ranks_and_missing_scores_come_last():
    assert mean_ranks([[5, 5, np.nan, 1], [np.nan, 2, np.nan, 3]]) == pytest.approx([2.5, 1.75, 3.75, 2])


def test_friedman_equals_scipys_with_ties():
    scores = np.random.default_rng(0).integers(4, size=(14, 4))
    expected = stats.friedmanchisquare(*scores.T)
    test = friedman(scores)
    assert (test.statistic, test.p) == pytest.approx((expected.statistic, expected.pvalue))
    # Nemenyi's q for four methods is 2.569 in the printed tables.
    assert test.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)


def test_friedman_finds_nothing_among_equal_methods():
    assert friedman(np.ones((5, 3))).p == 1
