"""The one contract. A method is tested here by having a file in configs/method."""

import pickle
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import icl
from icl.core.errors import IclError, InputError
from icl.core.methods import method_config, method_names

pytestmark = pytest.mark.parametrize("name", method_names())

#: Shorter training, by class. A method that is not listed runs with its defaults.
TINY = {
    "ICL": {"u": 16, "repeats": 1, "max_epochs": 15},
    "GOAD": {"n_projections": 16, "projected_width": 8, "embedding_width": 8, "epochs": 6, "lr": 0.01},
    "DROCC": {"epochs": 25, "warmup_epochs": 1, "lr": 0.05, "hidden_width": 32, "ascent_steps": 10},
    "DAGMM": {"epochs": 40, "lr": 0.01},
    "FBAE": {"n_members": 4, "steps": 10},
    "DTEC": {"epochs": 8, "lr": 0.003},
    "NeuTraL": {"n_views": 4, "epochs": 20, "lr": 0.01},
    "MCM": {"n_masks": 3, "hidden_width": 16, "code_width": 4, "epochs": 8},
    "TCCM": {"hidden_width": 16, "epochs": 8},
    "DeepSVDD": {"epochs": 3},
    "LUNAR": {"epochs": 5},
    "IForest": {"n_estimators": 10},
    "RRCF": {"n_trees": 20},
    "RRCFFitted": {"n_trees": 10},
}


def build(name, seed=0, **settings):
    config = method_config(name)
    tiny = TINY.get(config["_target_"].rpartition(".")[2], {})
    return icl.make_detector(
        name, seed, **tiny | ({"device": "cpu"} if "device" in config else {}) | settings
    )


def read_only(array):
    array.flags.writeable = False
    return array


def planted():
    """Rows near a line, and outliers far from it. Small units, for PIDForest's scores depend on them."""
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(190, 1)) * [1, -1, 2, 1, -2, 1] + 0.2 * rng.normal(size=(190, 6))
    outliers = rng.choice([-1, 1], (6, 6)) * rng.uniform(5, 9, (6, 6))
    rows = read_only(0.01 * np.vstack([normal, outliers]))
    return rows[:130], rows[130:], np.arange(66) >= 60


TRAIN, TEST, IS_OUTLIER = planted()


@cache
def fitted(name):
    detector = build(name).fit(TRAIN)
    return detector, read_only(detector.decision_function(TEST))


def test_config_holds_the_settings_and_clones_keep_them(name):
    detector, config = icl.make_detector(name), method_config(name)
    del config["_target_"]
    assert isinstance(detector, icl.Detector)
    assert config.items() <= clone(detector).get_params().items()
    with pytest.raises(NotFittedError):
        detector.decision_function(TEST)


def test_planted_outliers_rank_high(name):
    _, scores = fitted(name)
    assert scores.shape == (len(TEST),) and scores.dtype == np.float64
    auc = roc_auc_score(IS_OUTLIER, scores)
    # DAGMM sees a row only through a saturating code and two ratios, so distance alone tells it little.
    lowest, highest = {"random": (0.2, 0.8), "dagmm": (0.75, 1)}.get(name, (0.9, 1))
    assert lowest <= auc <= highest


def test_a_refit_starts_afresh_from_its_seed_alone(name):
    def global_states():
        return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))

    before = global_states()
    detector = build(name).fit(TEST[:9, :4])
    assert detector.decision_scores_.shape == (9,)
    assert detector.fit(TRAIN) is detector
    np.testing.assert_array_equal(detector.decision_function(TEST), fitted(name)[1])
    assert detector.decision_scores_.shape == (len(TRAIN),)
    assert global_states() == before


def test_a_score_ignores_its_batch_unless_declared(name):
    detector, scores = fitted(name)
    np.testing.assert_array_equal(detector.decision_function(TEST), scores)
    some = [65, 3, 3, 40]
    apart = np.concatenate([detector.decision_function(TEST[some]), detector.decision_function(TEST[:1])])
    agrees = np.allclose(apart, scores[[*some, 0]], rtol=1e-4, atol=1e-6 * np.abs(scores).max())
    assert agrees != detector.batch_dependent
    assert detector.decision_function(TEST[:0]).shape == (0,)


def test_saving_and_pickling_keep_the_scores(name, tmp_path):
    detector, scores = fitted(name)
    detector.save(tmp_path / "model")
    for copy in icl.load(tmp_path / "model"), pickle.loads(pickle.dumps(detector)):
        np.testing.assert_allclose(copy.decision_function(TEST), scores, rtol=1e-6)
        assert copy.threshold_ == pytest.approx(detector.threshold_)


@pytest.mark.parametrize(
    "X",
    [
        np.full((8, 6), 0.1),
        np.zeros((8, 6)),
        np.column_stack([TRAIN[:12, :4], np.full((12, 2), 7.0)]),
        np.repeat(TRAIN[:2], 30, axis=0),
        TRAIN[:3],
        TRAIN[:20] * [1e-3, 1, 1e3, 1e6, 1e11, 1],
    ],
    ids=["identical", "zero", "constant columns", "repeated", "tiny", "unscaled"],
)
def test_degenerate_training_rows_give_finite_scores(name, X):
    detector = build(name).fit(X)
    assert np.isfinite(detector.decision_function(np.vstack([X[:2], TEST[-2:]]))).all()
    assert np.isfinite(detector.decision_scores_).all()


def test_integer_frames_work_and_bad_columns_are_refused(name):
    frame = pd.DataFrame((1000 * TRAIN[:20] + 128).astype(np.uint8), columns=list("abcdef"))
    detector = build(name).fit(frame)
    np.testing.assert_array_equal(
        detector.decision_function(frame), detector.decision_function(frame.to_numpy(float))
    )
    with pytest.raises(InputError, match="another order"):
        detector.decision_function(frame[list("bacdef")])
    with pytest.raises(InputError, match="5 columns"):
        detector.decision_function(TEST[:, :5])
    with pytest.raises(InputError, match="'c' holds NaN"):
        detector.fit(frame.assign(c=np.nan))
    with pytest.raises(InputError, match="rows"):
        detector.fit(frame[:1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_overflowing_values_give_finite_scores_or_a_message(name):
    for train, test in (TRAIN[:12] * 1e305, TEST), (None, TEST * 1e305):
        try:
            scores = (fitted(name)[0] if train is None else build(name).fit(train)).decision_function(test)
        except IclError as error:
            assert "scale" in str(error).lower()
        else:
            assert np.isfinite(scores).all()


def test_every_setting_refuses_nonsense(name):
    for setting in build(name).get_params(deep=False):
        with pytest.raises(InputError, match="nonsense"):
            build(name).set_params(**{setting: "nonsense"}).fit(TRAIN[:12])


def test_contamination_sets_the_threshold_and_nothing_else(name):
    detector = build(name, contamination=0.25)
    labels = detector.fit_predict(TRAIN)
    scores = fitted(name)[1]
    np.testing.assert_array_equal(detector.decision_function(TEST), scores)
    # A quarter of the way down 130 sorted scores lies between the 33rd and the 34th highest.
    above, below = np.sort(detector.decision_scores_)[[-33, -34]]
    assert detector.threshold_ == pytest.approx(0.75 * above + 0.25 * below)
    np.testing.assert_array_equal(labels, detector.decision_scores_ > detector.threshold_)
    np.testing.assert_array_equal(labels, detector.labels_)
    np.testing.assert_array_equal(detector.predict(TEST), scores > detector.threshold_)
