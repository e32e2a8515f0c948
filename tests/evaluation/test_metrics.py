from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.evaluation.metrics import evaluate, f1_at_anomaly_count, flag_shares


def test_a_case_worked_by_hand():
    y, scores = np.array([1, 0, 1, 0, 0]), np.array([5.0, 4, 3, 2, 1])
    assert evaluate(y, scores) == pytest.approx({"f1": 50, "auc": 500 / 6, "average_precision": 500 / 6})


def test_ties_share_the_remaining_flags():
    assert flag_shares(np.array([3.0, 1, 1, 1, 1, 0]), 3).tolist() == [1, 0.5, 0.5, 0.5, 0.5, 0]


def test_a_constant_scorer_gets_the_anomaly_rate():
    assert evaluate(np.array([1, 0, 0, 0]), np.zeros(4)) == {"f1": 25, "auc": 50, "average_precision": 25}


@given(st.lists(st.integers(0, 2), min_size=5, max_size=5), st.integers(1, 4))
def test_f1_is_the_mean_over_all_ways_to_break_the_ties(scores, anomalies):
    y = (np.arange(5) < anomalies).astype(int)
    outcomes = [
        y[sorted(order, key=lambda row: -scores[row])[:anomalies]].mean() for order in permutations(range(5))
    ]
    assert f1_at_anomaly_count(y, np.array(scores, dtype=float)) == pytest.approx(np.mean(outcomes))


def test_data_without_anomalies_has_no_metrics():
    assert evaluate(np.zeros(3, dtype=int), np.arange(3.0)) == {}
