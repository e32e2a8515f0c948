from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.core.errors import InputError
from icl.evaluation.split import Protocol, make_split, share_test_rows


def table(normal=100, anomalies=20):
    X = np.random.default_rng(0).normal(3, 2, size=(normal + anomalies, 3))
    return X, np.repeat([0, 1], [normal, anomalies])


@given(st.integers(3, 200), st.integers(1, 30), st.integers(0, 1000))
def test_the_papers_split_trains_on_one_more_than_half_of_the_normal_rows(normal, anomalies, seed):
    X, y = table(normal, anomalies)
    split = make_split(X, y, seed)
    assert len(split.X_train) == normal // 2 + 1
    assert (split.y_train.sum(), split.y_test.sum()) == (0, anomalies)
    assert sorted([*split.train_rows, *split.test_rows]) == list(range(len(X)))
    np.testing.assert_array_equal(split.X_test, X[split.test_rows])
    np.testing.assert_array_equal(split.y_test, y[split.test_rows])


def test_a_seed_fixes_the_split_whatever_the_scaling():
    X, y = table()
    rows = make_split(X, y, 0).train_rows
    np.testing.assert_array_equal(rows, make_split(X, y, 0, Protocol(scaling="minmax")).train_rows)
    assert set(rows) != set(make_split(X, y, 1).train_rows)


def test_the_splits_of_stored_runs_do_not_move():
    assert make_split(*table(10, 2), seed=0).train_rows.tolist() == [7, 2, 4, 0, 9, 5]


def test_position_in_the_test_set_does_not_betray_the_label():
    y_test = make_split(*table(2000, 1000), seed=0).y_test
    assert abs(np.corrcoef(y_test, np.arange(len(y_test)))[0, 1]) < 0.08


def test_scaling_is_fitted_on_the_training_rows_and_spares_constant_columns():
    X, y = table()
    X[:, 2] = 0.1
    split = make_split(X, y, 0, Protocol(scaling="zscore"))
    train = X[split.train_rows, :2]
    np.testing.assert_allclose(split.X_test[:, :2], (X[split.test_rows, :2] - train.mean(0)) / train.std(0))
    np.testing.assert_allclose(split.X_test[:, 2], 0, atol=1e-12)
    split = make_split(X, y, 0, Protocol(scaling="minmax"))
    assert (split.X_train.min(0).tolist(), split.X_train.max(0).tolist()) == ([0, 0, 0], [1, 1, 0])


def test_contamination_is_the_share_of_training_rows_taken_from_the_tests_anomalies():
    split = make_split(*table(), seed=0, protocol=Protocol(train_share=0.89, contamination=0.1))
    assert (len(split.y_train), split.y_train.sum(), split.y_test.sum()) == (100, 10, 10)


def test_dropping_duplicates_leaves_no_copy_in_training():
    X, y = table()
    X[:100] = X[np.arange(100) % 10]
    assert make_split(X, y, 0).copied_share == pytest.approx(49 / 69)
    split = make_split(X, y, 0, Protocol(drop_duplicates=True))
    assert (len(split.X_train), len(split.X_test), split.copied_share) == (6, 24, 0)


def test_unsupervised_scores_the_very_rows_it_fits():
    split = make_split(*table(), seed=0, protocol=Protocol(setting="unsupervised"))
    np.testing.assert_array_equal(split.X_train, split.X_test)
    assert len(split.X_test) == 120


def test_goixs_halves_differ_only_in_the_training_anomalies():
    mixed, clean = (
        make_split(*table(), seed=0, protocol=Protocol(setting, anomaly_cap=0.1, scaling="zscore_all"))
        for setting in ("holdout_mixed", "holdout_clean")
    )
    assert (len(mixed.y_train), len(mixed.y_test), mixed.y_train.sum() + mixed.y_test.sum()) == (55, 55, 10)
    np.testing.assert_allclose(np.vstack([mixed.X_train, mixed.X_test]).std(0), 1)
    assert set(clean.test_rows) == set(mixed.test_rows)
    assert set(clean.train_rows) == set(mixed.train_rows[mixed.y_train == 0])


def test_a_sweep_over_contamination_has_one_test_set_and_nested_training_sets():
    sweep = share_test_rows([{}, {"contamination": 0.02}, {"contamination": 0.1}, {"contamination": 0.2}])
    splits = [make_split(*table(), 3, Protocol(**switches)) for switches in sweep]
    assert [split.y_train.sum() for split in splits] == [0, 1, 6, 13]
    for lower, higher in pairwise(splits):
        np.testing.assert_array_equal(lower.test_rows, higher.test_rows)
        assert set(lower.train_rows) < set(higher.train_rows)
    assert splits[0].y_test.sum() == 7


def test_only_protocols_that_differ_in_contamination_alone_form_a_sweep():
    protocols = [{}, {"contamination": 0.1}, {"scaling": "zscore"}]
    assert share_test_rows(protocols) == [
        {"max_contamination": 0.1},
        {"contamination": 0.1, "max_contamination": 0.1},
        {"scaling": "zscore"},
    ]
    assert share_test_rows(protocols, ["paper", "contaminated", "zscore"]) == protocols


def test_fewer_training_rows_are_nested_and_leave_the_test_rows_alone():
    splits = [make_split(*table(), 0, Protocol(train_subsample=share)) for share in (0.1, 0.4, 1)]
    assert [len(split.X_train) for split in splits] == [5, 20, 51]
    for smaller, larger in pairwise(splits):
        np.testing.assert_array_equal(smaller.X_test, larger.X_test)
        assert set(smaller.train_rows) < set(larger.train_rows)


def test_irrelevant_columns_are_appended_and_say_nothing_about_the_label():
    X, y = table(2000, 1000)
    X[y == 1] += 50
    plain, few, many = (make_split(X, y, 0, Protocol(irrelevant_ratio=ratio)) for ratio in (0, 0.5, 2))
    assert (few.X_test.shape[1], many.X_train.shape[1]) == (5, 9)
    np.testing.assert_array_equal(few.X_test[:, :3], plain.X_test)
    np.testing.assert_array_equal(many.X_test[:, :5], few.X_test)
    assert np.abs(np.corrcoef(many.y_test, many.X_test[:, 3:].T)[0, 1:]).max() < 0.08
    np.testing.assert_allclose(many.X_test[:, 3:].std(axis=0), 2, rtol=0.1)


@given(st.integers(6, 200), st.integers(2, 30), st.floats(0.01, 0.99))
def test_the_validation_part_comes_out_of_the_test_rows_and_both_hold_both_classes(normal, anomalies, share):
    X, y = table(normal, anomalies)
    whole, split = make_split(X, y, 1), make_split(X, y, 1, Protocol(validation_share=share))
    np.testing.assert_array_equal(split.train_rows, whole.train_rows)
    assert sorted([*split.validation_rows, *split.test_rows]) == sorted(whole.test_rows)
    assert set(split.y_validation) == set(split.y_test) == {0, 1}
    np.testing.assert_array_equal(split.X_validation, X[split.validation_rows])


def test_no_validation_row_is_a_copy_of_a_test_row():
    X, y = table()
    X[:100], X[100:] = X[np.arange(100) % 10], X[100 + np.arange(20) % 4]
    split = make_split(X, y, 0, Protocol(validation_share=0.3))
    validation, test = (set(map(tuple, part)) for part in (split.X_validation, split.X_test))
    assert (len(validation), len(test), validation & test) == (4, 10, set())


@pytest.mark.parametrize(("anomalies", "kept"), [(1000, 200), (20, 10), (4, 4)])
def test_a_capped_dataset_keeps_its_anomaly_rate_but_at_least_one_percent(anomalies, kept):
    X, y = table(5000 - anomalies, anomalies)
    split = make_split(X, y, 0, max_rows=1000)
    assert (len({*split.train_rows, *split.test_rows}), split.y_test.sum()) == (1000, kept)
    uncapped = make_split(X, y, 0, Protocol(max_rows=5000), max_rows=1000)
    np.testing.assert_array_equal(uncapped.test_rows, make_split(X, y, 0).test_rows)


def test_dte_splits_a_mid_sized_table_in_file_order_whatever_the_seed_or_cap():
    for seed in (0, 1):
        split = make_split(*table(1001, 50), seed, Protocol("dte"), max_rows=100)
        assert sorted(split.train_rows) == list(range(500))
        assert sorted(split.test_rows) == list(range(500, 1051))


def test_dte_resamples_a_small_table_and_so_copies_training_rows_into_the_test_set():
    split = make_split(*table(), 0, Protocol("dte", scaling="zscore"))
    assert len(split.X_train) + len(split.X_test) == 1000
    assert split.copied_share == np.isin(split.test_rows, split.train_rows).mean() > 0.6


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ({"scaling": "zscores"}, "Did you mean 'zscore'"),
        ({"train_shar": 0.3}, "Did you mean 'train_share'"),
        ({"train_share": 1}, "below 1"),
        ({"train_share": "half"}, "a number"),
        ({"train_share": 0.001}, "Too few rows"),
        ({"contamination": 0.5}, "only 20"),
        ({"contamination": 0.1, "setting": "unsupervised"}, "Set it to 0"),
        ({"contamination": 0.005}, "adds no anomaly to 51 training rows"),
        ({"contamination": 0.1, "max_contamination": 0.05}, "from protocol.contamination"),
        ({"max_contamination": 0.5}, "only 20"),
        ({"setting": "dte", "validation_share": 0.3}, "Set it to 0.0 with setting=dte"),
        ({"train_subsample": 0.01}, "another protocol.train_subsample"),
        ({"irrelevant_ratio": -1}, "0 or more"),
        ({"max_rows": 0.5}, "a whole number"),
        ({"drop_duplicates": "no"}, "true or false"),
    ],
)
def test_unusable_switches_are_refused(switches, message):
    with pytest.raises(InputError, match=message):
        make_split(*table(), seed=0, protocol=Protocol.from_switches(switches))
