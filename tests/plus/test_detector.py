"""What `icl_plus` promises beyond the contract that all detectors share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.metrics import roc_auc_score

import icl
from icl.core.errors import InputError
from icl.plus import estimator, search

both_settings = pytest.mark.parametrize("contaminated", [False, True])


def plus(contaminated, **settings):
    return icl.make_detector("icl_plus", contaminated=contaminated, **{"device": "cpu", **settings})


def people(n, seed=0):
    """Height, a weight that follows it, noise, a count, a category's indicators and a constant."""
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, n)
    weight = 0.9 * height - 80 + rng.normal(size=n)
    category = np.eye(4)[rng.choice(4, n, p=[0.55, 0.3, 0.12, 0.03])]
    return np.c_[height, weight, rng.normal(size=(n, 3)), rng.poisson(3, n), category, np.full(n, 7.0)]


def tied(n):
    return np.random.default_rng(0).integers(3, size=(n, 6)).astype(float)


def test_a_gross_cell_and_a_broken_relation_in_the_same_column_lead_and_are_explained():
    X = people(1000)
    X[0, 1] *= 100
    X[1, :2] = 180, 64
    detector = plus(True).fit(X)
    assert list(np.argsort(-detector.decision_scores_)[:2]) == [0, 1]
    found = detector.counterfactuals(X[:2])
    assert found.scores == pytest.approx(detector.decision_scores_[:2])
    assert found.shares[0, 1] > 0.8 and found.shares[1, :2].sum() > 0.8
    assert found.expected[:, 1] == pytest.approx(0.9 * X[:2, 0] - 80, abs=4)


def test_groups_are_checked_against_the_callers_columns():
    X = people(60)
    detector = plus(True).fit(X)
    assert detector.counterfactuals(X[:2], [[0], [6, 7, 8, 9]]).drops.shape == (2, 2)
    with pytest.raises(InputError, match="from 0 to 10"):
        detector.counterfactuals(X[:2], [[11]])


def test_a_row_off_a_curve_is_found_though_no_linear_relation_holds():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    detector = plus(False).fit(circle[:200])
    assert detector.decision_function([[0.5, 0.5]])[0] > detector.decision_function(circle[200:]).max()


def test_a_single_member_ranks_rows_as_its_definition_does():
    train, test = np.split(np.random.default_rng(0).uniform(size=(90, 3)) * [1, 50, 900], [60])
    ours = plus(False, members=["ranges1"]).fit(train).decision_function(test)
    nearest = icl.make_detector("knn1_scaled").fit(train).decision_function(test)
    assert np.corrcoef(ours, nearest)[0, 1] == pytest.approx(1)


def test_steps_discount_the_columns_in_which_neighbours_differ():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(2, size=300), rng.uniform(size=(300, 4))]
    moves = [0, 0.5, 0.5, 0.5, 0.5] + np.array([[-0.7, 0, 0, 0, 0], [0, -1.4, 0, 0, 0]])
    by_steps, by_ranges = (
        plus(False, members=[m]).fit(X).decision_function(moves) for m in ("steps", "ranges1")
    )
    assert by_steps[0] > by_steps[1] and by_ranges[0] < by_ranges[1]


def test_only_the_contaminated_setting_finds_a_tight_cluster_of_anomalies():
    X = np.random.default_rng(0).normal(size=(500, 5))
    X[:40] = 3 + 0.1 * X[:40]
    auc = [roc_auc_score(np.arange(500) < 40, plus(flag).fit(X).decision_scores_) for flag in (False, True)]
    assert auc[0] < 0.5 and auc[1] > 0.99


@pytest.mark.parametrize("d", [1, 2, 6])
def test_many_similar_errors_outrank_every_clean_row(d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, d))
    X[np.arange(20), np.arange(20) % d] = rng.uniform(8, 15, 20)
    scores = plus(True).fit(X).decision_scores_
    assert scores[:20].min() > scores[20:].max()


@both_settings
@pytest.mark.parametrize("move", [1e-9, -1e9])
def test_a_constant_column_that_moves_is_noticed_and_named(contaminated, move):
    X = people(400)
    X[300, -1] += move
    detector = plus(contaminated).fit(X[:300])
    assert detector.decision_function(X[300:]).argmax() == 0
    assert detector.explain(X[300:301]).argmax() == 10


@both_settings
@pytest.mark.parametrize("X", [people(300), tied(300)], ids=["mixed", "tied"])
@pytest.mark.parametrize("exact_rows", [search.EXACT_ROWS, 50], ids=["exact", "cells"])
def test_scores_ignore_units_offsets_and_the_batch(contaminated, X, exact_rows, monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", exact_rows)
    monkeypatch.setattr(search, "_ROWS_PER_CELL", 10)
    rng = np.random.default_rng(1)
    other = (X + rng.normal(0, 100, X.shape[1])) * 10 ** rng.uniform(-8, 8, X.shape[1])
    detector = plus(contaminated).fit(X[:200])
    scores = detector.decision_function(X)
    assert plus(contaminated).fit(other[:200]).decision_function(other) == pytest.approx(scores, abs=1e-6)
    alone = [detector.decision_function(row[None])[0] for row in X[190:210]]
    assert alone == pytest.approx(scores[190:210], abs=1e-9)


@both_settings
def test_training_scores_leave_each_row_out(contaminated):
    X = np.random.default_rng(0).normal(size=(800, 4))
    detector = plus(contaminated).fit(X[:400])
    unseen = np.median(detector.decision_function(X[400:]))
    assert np.median(detector.decision_scores_) == pytest.approx(unseen, abs=0.15)
    if contaminated:
        assert detector.decision_function(X[:400]) == pytest.approx(detector.decision_scores_)
    else:
        assert np.median(detector.decision_function(X[:400])) < unseen - 0.2


@both_settings
def test_rounding_moves_no_score(contaminated):
    X = people(300)
    X[7, :2] = 180, 64
    detector = plus(contaminated).fit(X)
    scores = detector.decision_function(X)
    for rounded in np.nextafter(X, np.inf), X.astype(np.float32):
        assert detector.decision_function(rounded) == pytest.approx(scores, abs=1e-3)


def test_a_score_has_no_jump_on_the_way_out_from_a_training_row():
    X = people(300)
    X[7, :2] = 180, 64
    path = X[7] + np.linspace(0, 0.02, 201)[:, None] * np.eye(11)[2]
    scores = plus(True).fit(X).decision_function(path)
    fall = scores[0] - scores[-1]
    assert fall > 0.5 and np.abs(np.diff(scores)).max() < 0.03 * fall


@both_settings
def test_ten_rows_of_one_column_are_enough(contaminated):
    scores = plus(contaminated).fit(np.arange(10.0)[:, None]).decision_function([[4.5], [12], [40], [1e300]])
    assert (np.diff(scores) > 0).all()


@given(
    arrays(float, array_shapes(min_dims=2, min_side=2, max_dims=2), elements=st.floats(-1e150, 1e150)),
    st.booleans(),
)
def test_any_small_table_gets_finite_scores_and_equal_rows_equal_ones(X, contaminated):
    scores = plus(contaminated).fit(np.vstack([X, X[:1]])).decision_scores_
    assert np.isfinite(scores).all() and scores[0] == scores[-1]


@both_settings
def test_a_long_table_is_sampled_and_its_saved_model_scores_the_same(contaminated, monkeypatch, tmp_path):
    monkeypatch.setattr(estimator, "MAX_ROWS", 150)
    monkeypatch.setattr(estimator, "_VALUES_AT_ONCE", 32 * 70)
    X = people(400)[:, :5]
    X[-1, 2] = 1e6
    detector = plus(contaminated, random_state=None).fit(X)
    assert detector.decision_scores_.argmax() == 399
    detector.save(tmp_path / "model")
    loaded = icl.load(tmp_path / "model")
    assert loaded.diagnostics() == detector.diagnostics() == {"device": "cpu", "subsampled_rows": 150}
    assert (loaded.decision_function(X) == detector.decision_function(X)).all()


@pytest.mark.parametrize("rows", [np.zeros((5, 3)), np.zeros((1, 11)), np.full((5, 11), np.nan)])
def test_a_damaged_state_is_refused(rows):
    detector = plus(False).fit(people(20))
    with pytest.raises(InputError, match="damaged"):
        detector._set_state({**detector._get_state(), "rows": rows})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contaminated": "no"}, "true or false"),
        ({"members": ["plane", "step"]}, "steps"),
        ({"members": "plane"}, "a list"),
        ({"members": []}, "a list"),
        ({"blend": "sum"}, "mean"),
        ({"device": "tpu"}, "device"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        icl.make_detector("icl_plus", **settings).fit(people(20))


@pytest.mark.gpu
@both_settings
@pytest.mark.parametrize("X", [people(500), tied(500), people(12_000)], ids=["mixed", "tied", "cells"])
def test_the_gpu_is_used_and_agrees_with_the_cpu(contaminated, X):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")
    detector = plus(contaminated, device="auto").fit(X)
    assert detector.diagnostics()["device"] == "cuda"
    assert detector.decision_scores_ == pytest.approx(plus(contaminated).fit(X).decision_scores_, abs=1e-6)
