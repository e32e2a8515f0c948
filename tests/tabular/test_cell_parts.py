"""The parts of the cell model, each against a closed form or a slow obvious version."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import mahalanobis

from icl.tabular.cell_model.groups import Factor, GroupMedians, group_keys, row_hashes
from icl.tabular.cell_model.keys import KeyRule, _Votes
from icl.tabular.cell_model.linear import Linear, Terms
from icl.tabular.cell_model.ranges import from_scale, to_scale
from icl.tabular.cell_model.rows import Clusters, _cluster_means
from icl.tabular.cell_model.spells import Spells
from icl.tabular.cell_model.tails import Tails
from icl.tabular.cell_model.trees import Trees
from icl.tabular.columns import Column
from icl.tabular.misspellings import Speller


@pytest.mark.parametrize("law", [stats.norm(), stats.t(4), stats.expon(), stats.lognorm(1)])
def test_a_surprise_is_the_log_of_a_tail_probability(law):
    tails = Tails.fit(law.rvs(20_000, random_state=0), 0.01)
    assert tails.surprise(law.isf([0.05, 0.005])) == pytest.approx(-np.log([0.1, 0.01]), abs=0.2)
    # Far beyond the training values it may be too cautious, but not too bold.
    assert 6 < tails.surprise(law.isf([0.5e-5]))[0] < -np.log(1e-5) + 1


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-9, 9)), min_size=1, max_size=40))
def test_group_medians_leave_each_row_out(rows):
    X, factors = np.array(rows, dtype=float), [Factor(0, np.empty(0))]
    fitted, left_out, others = GroupMedians.fit(factors, group_keys(factors, X), X[:, 1])
    medians, sizes = fitted(X)
    for i, (group, _) in enumerate(X):
        members = np.flatnonzero(X[:, 0] == group)
        if len(members) < 3:
            assert sizes[i] == others[i] == 0
            continue
        assert (medians[i], sizes[i]) == (np.median(X[members, 1]), len(members))
        assert left_out[i] == np.median(X[members[members != i] if len(members) > 3 else members, 1])


@given(st.floats(-1e9, 1e9), st.sampled_from([0.0, 0.007, 0.7]))
def test_the_scale_can_be_inverted(value, floor):
    assert from_scale(to_scale(np.array([value]), floor), floor) == pytest.approx([value], 1e-9, 1e-9)


def test_the_linear_fit_recovers_a_sparse_rule_despite_wild_rows():
    X = np.random.default_rng(0).normal(size=(500, 8))
    y = 3 + 2 * X[:, 1] - X[:, 5]
    X[:10, 1], y[10:30] = 1e6, -999
    terms = Terms.fit(X, dict.fromkeys(range(8), 0.0))
    linear = Linear.fit(terms, terms(X), y)
    assert dict(zip(linear.terms.columns, linear.weights, strict=True)) == pytest.approx({1: 2, 5: -1})
    assert linear(X[30:]) == pytest.approx(y[30:])


def test_a_difference_is_found_although_neither_reading_explains_it_alone():
    rng = np.random.default_rng(0)
    start, used, other = rng.uniform(0, 1e4, 500), rng.uniform(0, 100, 500), rng.normal(size=(500, 20))
    X = np.column_stack([start, start + used, other])
    terms = Terms.fit(X, dict.fromkeys(range(22), 0.0))
    linear = Linear.fit(terms, terms(X), used)
    assert dict(zip(linear.terms.columns, linear.weights, strict=True)) == pytest.approx({0: -1, 1: 1})


@pytest.mark.parametrize(("rows", "wrong"), [(60, 6), (100, 20)])
def test_a_product_is_nearly_always_recovered_from_few_rows_of_which_many_are_wrong(rows, wrong):
    missed = 0
    for seed in range(40):
        X = np.random.default_rng(seed).uniform(1, 30, size=(rows, 5))
        y = np.log(X[:, 0] * X[:, 1])
        terms = Terms.fit(X, dict.fromkeys(range(5), 0.01))
        linear = Linear.fit(terms, terms(X), y + np.log(100) * (np.arange(rows) < wrong))
        missed += not np.allclose(linear(X), y)
    assert missed <= 1


@pytest.mark.parametrize(
    ("common", "key", "meant"),
    [
        (["north", "south"], "nort", 0),
        (["north", "south"], "suoth", 1),
        (["north", "south"], "west", None),
        (["jfk", "lga"], "jfkk", 0),
        (["jfk", "lga"], "lgw", None),
        (["class a", "class b"], "class c", None),
        (["female", "male"], "m", 1),
        (["canada", "united states"], "us", 1),
        (["married", "male"], "m", None),
        (["absent", "b", "c"], "a", None),
        (["user_1", "user_11", "user_2"], "user_22", None),
    ],
)
def test_misspellings(common, key, meant):
    assert Speller(common).meant(key) == meant


@given(st.integers(1, 80), st.integers(0, 99))
def test_every_row_is_in_one_cluster_of_at_least_three(n, seed):
    # With a column for each row, a mean shows which rows it was taken over.
    noise = np.random.default_rng(seed).normal(size=(n, 2))
    means = _cluster_means(np.column_stack([np.eye(n), noise]))[:, :n]
    assert ((means > 0).sum(axis=0) == 1).all()
    assert (means > 0).sum(axis=1).min() >= min(3, n)


def test_the_distance_of_a_row_with_blanks_is_the_least_over_their_values():
    rng = np.random.default_rng(0)
    Z = rng.uniform(-1, 1, size=(60, 5)) @ rng.normal(size=(5, 5))
    clusters = Clusters.fit(Z[:50], contaminated=False)
    rows = np.where(rng.random((10, 5)) < 0.4, np.nan, Z[50:] / 2)
    covariance = np.linalg.inv(clusters.whitening @ clusters.whitening.T)
    means = clusters.means @ np.linalg.inv(clusters.whitening)
    for row, distance in zip((rows - clusters.centre) / clusters.scale, clusters(rows), strict=True):
        known = ~np.isnan(row)
        marginal = np.linalg.inv(covariance[np.ix_(known, known)])
        each = [max(mahalanobis(row[known], mean[known], marginal), 0.01) for mean in means]
        assert distance == pytest.approx(sum(d**-16 for d in each) ** (-1 / 16))


@pytest.mark.parametrize("objective", ["huber", "gamma"])
def test_trees_predict_what_lightgbm_does(objective):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 3)), rng.integers(0, 70, 3000)]).astype(np.float32)
    y = np.exp(np.sin(X[:, 0] * X[:, 1]) + X[:, 2] / 3 + np.cos(X[:, 3]))
    # Training has blanks in two columns, and the scored rows in all.
    X[:, [0, 3]] = np.where(rng.random((3000, 2)) < 0.1, np.nan, X[:, [0, 3]])
    settings = {
        "objective": objective,
        "num_leaves": 24,
        "verbose": -1,
        "num_threads": 1,
        "min_data_per_group": 5,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=[3]), 15)
    X[rng.random(X.shape) < 0.05], X[:3, 3] = np.nan, (-1, 70, 999)
    trees = Trees.parse(booster.model_to_string(), 2.0)
    assert len(trees.left_levels)
    np.testing.assert_allclose(trees(X), 2 * booster.predict(X, num_threads=1), rtol=1e-12)


@pytest.mark.parametrize(("rate", "free"), [(0.01, 0.15), (0.1, 0.0), (0.25, 0.03)])
def test_a_key_rule_recovers_the_rate_of_errors_and_the_share_of_free_groups(rate, free):
    rng = np.random.default_rng(0)
    key, category = np.repeat(np.arange(400.0), 30), Column("any", "category")
    rates = np.repeat(np.where(np.arange(400) < 400 * free, rng.uniform(0, 1, 400), rate), 30)
    cells = np.where(rng.random(len(key)) < rates, 50 + rng.integers(0, 50, len(key)), key % 50)
    rule = KeyRule.fit(key[:, None], 0, cells, category, category, None, 1)
    assert rule.error_rate == pytest.approx((cells >= 50)[rates == rate].mean(), rel=0.05)
    assert rule.obeying == pytest.approx(1 - free, abs=0.03)


def test_the_lead_of_a_rule_over_a_tendency_is_that_of_the_plain_formulas():
    rng, rate = np.random.default_rng(0), 0.1
    groups = np.repeat(np.arange(30), 12)
    cells = (groups < 8) != (rng.random(len(groups)) < rate)
    ones = np.bincount(groups, cells)
    prior = np.mean((ones > 6) + (ones == 6) / 2)
    rule = np.log(
        prior * stats.binom.pmf(12 - ones, 12, rate) + (1 - prior) * stats.binom.pmf(ones, 12, rate)
    )
    tendencies = [
        stats.betabinom.logpmf(ones, 12, a * cells.mean(), a * (1 - cells.mean())).sum()
        for a in np.geomspace(0.01, 100, 300)
    ]
    votes = _Votes.count(groups, groups, cells.astype(float))
    assert votes.lead_over_tendency(rate) == pytest.approx(rule.sum() - max(tendencies), abs=0.05)


def test_one_keys_change_does_not_divide_the_rows_of_another():
    X = np.array([[key, day] for key in range(8) for day in (10.0, 30.0)])
    keys = row_hashes(X[:, :1])
    for changed in np.unique(keys):
        groups = Spells(1, np.array([changed]), np.array([19.0]), np.array([20.0]))(X, keys, np.array([20.0]))
        assert len(np.unique(groups)) == 9


def test_no_spell_shares_its_group_with_another_key():
    # Zero hashes to zero, so the second spell of key 0 is the one that could pass for key 1.
    X = np.array([[0.0, 10], [0, 30], [1, 10], [1, 30], [1, np.nan], [2, 30]])
    keys = row_hashes(X[:, :1])
    groups = Spells(1, keys[:1], np.array([19.0]), np.array([20.0]))(X, keys, np.array([20.0]))
    assert pd.factorize(groups)[0].tolist() == [0, 1, 2, 2, 2, 3]
