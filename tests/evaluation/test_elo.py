from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from icl.evaluation.elo import elo, win_shares


def tournament(seed, datasets=12, splits=4, methods=5, gaps=0.2):
    """Rounded scores, so that there are ties, with some runs missing."""
    generator = np.random.default_rng(seed)
    scores = np.linspace(0, 2, methods) + generator.normal(size=(datasets, 1, methods))
    scores = np.round(scores + generator.normal(size=(datasets, splits, methods)))
    return np.where(generator.random(scores.shape) < gaps, np.nan, scores)


def logistic_regression(scores, C):
    """Ratings from a list of single games, with method 0 at 1000."""
    rows, outcomes, weights = [], [], []
    identity = np.eye(scores.shape[-1])
    for dataset in scores:
        for i, j in combinations(range(len(identity)), 2):
            games = [(a, b) for a, b in dataset[:, [i, j]] if not np.isnan(a + b)]
            for a, b in games:
                rows += [identity[i] - identity[j]] * 2
                outcomes += [a >= b, a > b]
                weights += [0.5 / len(games)] * 2
    model = LogisticRegression(C=C, fit_intercept=False, tol=1e-10, max_iter=1000)
    strengths = model.fit(rows, outcomes, sample_weight=weights).coef_[0]
    return 1000 + 400 * (strengths - strengths[0]) / np.log(10)


@given(st.integers(0, 10_000))
def test_ratings_match_a_logistic_regression_on_single_games(seed):
    scores = tournament(seed)
    ratings = elo(win_shares(scores), anchor=0, resamples=1).rating
    assert ratings == pytest.approx(logistic_regression(scores, C=100), abs=0.01)
    assert ratings == pytest.approx(logistic_regression(scores, C=1e9), abs=1.5), "the prior is too strong"


def test_odds_of_ten_to_one_are_400_points():
    scores = np.array([[[0, 1]]] * 100 + [[[1, 0]]] * 10)
    assert elo(win_shares(scores), anchor=0).rating == pytest.approx([1000, 1400], abs=0.5)
    assert elo(win_shares(scores)).rating == pytest.approx([800, 1200], abs=0.5)


def test_a_dataset_with_many_splits_counts_as_much_as_one_with_a_single_split():
    scores = np.full((2, 20, 2), np.nan)
    scores[0], scores[1, 0] = [1, 0], [0, 1]
    assert elo(win_shares(scores), anchor=0).rating == pytest.approx([1000, 1000])


def test_only_shared_splits_are_games():
    scores = [[[1, 0, np.nan], [0.1 + 0.2, 0.3, np.nan], [np.nan, 9, 0]]]
    assert win_shares(scores)[0].tolist() == [[0, 0.75, 0], [0.25, 0, 1], [0, 0, 0]]


def test_the_interval_of_two_methods_is_that_of_a_binomial_share():
    scores = np.array([[[0, 1]]] * 60 + [[[1, 0]]] * 40)
    result = elo(win_shares(scores), anchor=0, resamples=4000)
    # The 2.5 % and 97.5 % quantiles of Binomial(100, 0.6) are 50 and 69.
    expected = [1000 + 400 * np.log10(wins / (100 - wins)) for wins in (50, 69)]
    assert [result.low[1], result.high[1]] == pytest.approx(expected, abs=9)
    assert result.low[0] == result.high[0] == 1000


def test_an_unbeaten_method_gets_a_finite_top_rating():
    scores = np.tile(np.arange(30.0), (40, 1, 1))
    result = elo(win_shares(scores), anchor=0, resamples=5)
    assert np.isfinite(result.high).all() and (np.diff(result.rating) > 0).all()


@pytest.mark.parametrize("anchor", [0, None])
def test_a_method_is_rated_only_if_games_link_it_to_the_others(anchor):
    scores = np.full((4, 1, 5), np.nan)
    scores[:2, 0, :2], scores[2, 0, 1:3], scores[3, 0, 3:] = [[0, 1], [1, 0]], [1, 1], [0, 1]
    result = elo(win_shares(np.tile(scores, (3, 1, 1))), anchor)
    assert result.rating[:3] == pytest.approx([1000] * 3)
    assert np.isnan(result.rating[3:]).all()
    assert np.isfinite(result.low).tolist() == [True, True, False, False, False]


def test_an_interval_needs_six_datasets_of_the_method_and_of_the_anchor():
    scores = np.random.default_rng(0).normal(size=(6, 3, 3))
    scores[0, :, 2] = np.nan
    assert np.isfinite(elo(win_shares(scores), 0).low).tolist() == [True, True, False]
    assert np.isnan(elo(win_shares(scores), 2).low).all()


@pytest.mark.filterwarnings("error")
def test_a_lone_method_has_no_rating():
    assert np.isnan(elo(win_shares(np.ones((3, 2, 1)))).rating).all()
