import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.core.errors import InputError
from icl.evaluation.split import Protocol, make_split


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
        ({"drop_duplicates": "no"}, "true or false"),
    ],
)
def test_unusable_switches_are_refused(switches, message):
    with pytest.raises(InputError, match=message):
        make_split(*table(), seed=0, protocol=Protocol.from_switches(switches))
