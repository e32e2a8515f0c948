"""Foreign detectors: one sign, declared batch dependence, and the caller's object left alone."""

import numpy as np
import pandas as pd
import pytest
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from pyod.models.lscp import LSCP
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import icl
from icl.adapter import as_detector
from icl.core.adapter import row_independent
from icl.core.errors import InputError

X = np.vstack([np.random.default_rng(0).normal(size=(60, 3)), [8, 8, 8]])


class Distance:
    """A user's class with no base class, which overwrites its input."""

    def fit(self, X):
        self.centre = X.mean(axis=0)
        X[:] = 0

    def decision_function(self, X):
        X -= self.centre
        return np.linalg.norm(X, axis=1, keepdims=True)


class WithMixin(Distance, OutlierMixin, BaseEstimator):
    pass


class OwnForest(IsolationForest):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        IsolationForest(n_estimators=10),
        OwnForest(n_estimators=10),
        OneClassSVM(gamma=0.01),
        EllipticEnvelope(),
        LocalOutlierFactor(),
        make_pipeline(StandardScaler(), LocalOutlierFactor()),
        make_pipeline(StandardScaler(), KNN()),
        KNN(),
        COPOD(),
        Distance(),
        WithMixin(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_outlier_scores_highest(estimator):
    rows, before = X.copy(), dict(vars(estimator))
    detector = clone(as_detector(estimator, 0)).fit(rows)
    assert detector.decision_function(rows).argmax() == detector.decision_scores_.argmax() == 60
    np.testing.assert_array_equal(rows, X)
    as_detector(estimator, 0).fit(rows)
    assert vars(estimator) == before


def test_a_fitted_estimator_scores_at_once():
    forest, neighbours = IsolationForest(n_estimators=5).fit(X), KNN().fit(X)
    np.testing.assert_array_equal(as_detector(forest).decision_function(X), -forest.decision_function(X))
    np.testing.assert_array_equal(
        as_detector(neighbours).decision_function(X), neighbours.decision_function(X)
    )


def test_a_fitted_pipeline_still_gets_column_names():
    frame = pd.DataFrame(X, columns=list("abc"))
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["c"])), OneClassSVM()).fit(frame)
    np.testing.assert_array_equal(
        as_detector(pipeline).decision_function(frame), -pipeline.decision_function(frame)
    )


def test_the_seed_reaches_into_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), IsolationForest(n_estimators=5))
    first, again, other = (as_detector(pipeline, seed).fit(X).decision_function(X) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_pooling_detectors_are_declared_and_refused_where_it_matters():
    declared = Distance()
    declared.batch_dependent = True
    for estimator in COPOD(), make_pipeline(StandardScaler(), ECOD()), declared, icl.make_detector("rrcf"):
        assert as_detector(estimator).batch_dependent
        with pytest.raises(InputError, match="other rows scored"):
            row_independent(as_detector(estimator))
    assert as_detector(LSCP([KNN(), ECOD()])).batch_dependent
    assert not as_detector(LSCP([KNN(), KNN()])).batch_dependent


def test_freezing_keeps_the_fit_and_spares_the_original():
    pooled = icl.make_detector("copod").fit(X)
    expected = icl.make_detector("copod", frozen=True).fit(X).decision_function(X[:5])
    np.testing.assert_array_equal(row_independent(pooled).decision_function(X[:5]), expected)
    assert pooled.batch_dependent


class OneScore(Distance):
    def decision_function(self, X):
        return 1.0


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: as_detector(KNN), "Pass an instance"),
        (lambda: as_detector(StandardScaler()), "no decision_function"),
        (lambda: as_detector(LocalOutlierFactor().fit(X)).decision_function(X), "novelty=True"),
        (lambda: as_detector(OneScore()).fit(X).decision_function(X), "one score for each row"),
    ],
)
def test_misuse_is_explained(use, message):
    with pytest.raises(InputError, match=message):
        use()
