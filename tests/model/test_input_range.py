"""Values at the edges of float32 are handled or refused, and all others reach the networks unchanged."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import icl
from icl import datasets
from icl.core.errors import InputError
from icl.evaluation.split import Protocol, make_split
from icl.model.architecture import initial_weights
from icl.model.input_range import InputRange


def related(n, seed=0):
    generator = np.random.default_rng(seed)
    return generator.normal(size=(n, 1)) + 0.1 * generator.normal(size=(n, 6))


def small(**settings):
    return icl.ICL(**{"u": 32, "repeats": 1, "max_epochs": 60, "device": "cpu"} | settings)


@pytest.mark.parametrize("engine", ["auto", "plain"])
def test_far_cells_rank_first_and_in_order(engine):
    noise = np.random.default_rng(0).normal(size=(200, 6))
    detector, rows = small(engine=engine, max_epochs=10).fit(noise[:100]), noise[100:]
    ordinary = detector.decision_function(rows)
    rows[-4:, 2] = [1e13, -1e25, 1e39, -1e308]

    scores = detector.decision_function(rows)

    assert scores.argsort()[-4:].tolist() == [96, 97, 98, 99]
    np.testing.assert_array_equal(scores[:-4], ordinary[:-4])
    assert detector.explain(rows[-4:]).argmax(axis=1).tolist() == [2] * 4


@pytest.mark.parametrize("offsets", [1e8, -1e12, [0, 1.7e9, 0, 1e8, 0, 0]])
def test_columns_far_from_zero_are_resolved(offsets, tmp_path):
    rows = related(200, seed=1)
    rows[:20, 3] += 3
    detector = small().fit(related(200) + offsets)

    scores = detector.decision_function(rows + offsets)

    assert roc_auc_score(np.arange(200) < 20, scores) > 0.95
    detector.save(tmp_path / "model")
    np.testing.assert_array_equal(icl.load(tmp_path / "model").decision_function(rows + offsets), scores)


def test_a_stray_zero_or_a_constant_does_not_prevent_centring():
    X = np.column_stack([related(50)[:, 0] + 1e8, np.full(50, 1e8), np.full(50, 7.0)])
    X[0, 0] = 0
    np.testing.assert_allclose(InputRange.fit(X).offsets, [1e8, 1e8, 0], atol=1)


def test_training_values_beyond_float32_are_refused_by_name():
    frame = pd.DataFrame(related(20), columns=list("abcdef"))
    with pytest.raises(InputError, match="No column of X varies by more than"):
        small().fit(frame * 1e-9)
    frame.loc[7, "c"] = -1e25
    with pytest.raises(InputError, match=r"Column 'c' holds -1e\+25 in row 7"):
        small().fit(frame)


def assert_unchanged(training_rows, rows):
    inputs, excess = InputRange.fit(training_rows).apply(rows)
    assert np.array_equal(inputs, rows.astype(np.float32)) and not excess.any()


@given(st.integers(-4, 12), st.floats(-1000, 1000))
def test_ordinary_columns_are_unchanged_in_any_unit(exponent, shift):
    assert_unchanged((related(50) + shift) * 10.0**exponent, (100 * related(50, 1) + shift) * 10.0**exponent)


@pytest.mark.parametrize("name", ["glass", "seismic", "shuttle", "kddrev"])
def test_the_papers_most_extreme_datasets_are_unchanged(real_data, name):
    data = datasets.load(name)
    assert_unchanged(make_split(data.X, data.y, 0, Protocol()).X_train, data.X)


@pytest.mark.parametrize("engine", ["auto", "plain", "stacked"])
def test_no_epochs_leave_the_initial_weights(engine, tmp_path):
    X = related(30)
    detector = small(max_epochs=0, engine=engine).fit(X)

    initial = initial_weights(detector.architecture_, np.random.default_rng([0, 0, 0]))
    torch.testing.assert_close(detector.weights_[0], initial, rtol=0, atol=0)
    assert detector.diagnostics()["epochs"] == [0]
    detector.save(tmp_path / "model")
    np.testing.assert_array_equal(
        icl.load(tmp_path / "model").decision_function(X), detector.decision_scores_
    )
