"""`icl.em_mv` against closed forms, its invariances, and each way of going wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.svm import OneClassSVM

import icl
from icl.core.errors import InputError
from icl.evaluation.emmv import EmMvWarning, rank_detectors
from icl.evaluation.emmv.sampling import Sampling

#: The EM and MV areas of a standard Gaussian under its own density, by quadrature.
GAUSSIAN = {
    1: (1.6589e-2, 0.40543),
    2: (3.0755e-3, 2.0254),
    3: (5.9109e-4, 10.247),
    5: (2.3356e-5, 260.78),
    8: (2.0307e-7, 32394),
}


class Score:
    """A detector that is only a function, and learns nothing."""

    def __init__(self, function=lambda X: np.square(X).sum(axis=1)):
        self.decision_function = function

    def fit(self, X):
        return self


def normal(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def areas(detector, X, *arguments, **options):
    result = icl.em_mv(detector, X, *arguments, **{"points": 10_000, **options})
    return np.array([result.em, result.mv])


@pytest.mark.parametrize("d", GAUSSIAN)
@pytest.mark.parametrize("sampler", ["uniform", "focused"])
def test_gaussian_areas_match_the_closed_form(d, sampler):
    found = areas(Score(), normal(5000, d), points=100_000, sampler=sampler)
    np.testing.assert_allclose(found, GAUSSIAN[d], rtol=0.1)


def test_curves_match_the_closed_form_and_enclose_the_areas():
    result = icl.em_mv(Score(), normal(20_000, 2), points=50_000)
    (t, em), (mass, volume) = result.em_curve, result.mv_curve
    tau = 2 * np.pi * t[1:]
    np.testing.assert_allclose(em[1:], 1 - tau + tau * np.log(tau), atol=0.004)
    np.testing.assert_allclose(volume, -2 * np.pi * np.log(1 - mass), rtol=0.08)
    assert (t[0], em[0]) == pytest.approx((0, 1))
    assert np.diff(t) @ (em[1:] + em[:-1]) / 2 == pytest.approx(result.em, rel=1e-3)
    official = areas(Score(), normal(5000, 2), estimator="official")
    np.testing.assert_allclose(official, GAUSSIAN[2], rtol=0.15)


def test_a_constant_scorer_and_uniform_data():
    X = np.random.default_rng(0).uniform(size=(20_000, 2)) * [2, 3]
    volume = np.ptp(X, axis=0).prod()
    np.testing.assert_allclose(areas(Score(lambda X: 0 * X[:, 0]), X), [0.095 / volume, 0.099 * volume])
    np.testing.assert_allclose(areas(Score(), X), [0.095 / volume, 0.094 * volume], rtol=0.02)


def test_only_the_order_of_scores_and_the_units_matter():
    X = normal(500, 3)
    plain = areas(Score(), X)
    assert (areas(Score(lambda X: np.log(np.square(X).sum(axis=1)) - 7), X) == plain).all()
    units = np.array([1000, 1, 1])
    stretched = areas(Score(lambda X: np.square(X / units).sum(axis=1)), X * units)
    np.testing.assert_allclose(stretched, plain * [1e-3, 1e3])


def test_the_density_beats_a_partial_view_which_beats_its_negation():
    scorers = Score(), Score(lambda X: X[:, 0] ** 2), Score(lambda X: -np.square(X).sum(axis=1))
    em, mv = np.transpose([areas(scorer, normal(2000, 2)) for scorer in scorers])
    assert em[0] > em[1] > em[2] and mv[0] < mv[1] < mv[2]


def test_the_sign_is_right_for_each_library():
    from pyod.models.ocsvm import OCSVM

    train, X = normal(200, 2, seed=1), normal(1000, 2)
    detectors = OneClassSVM(gamma=0.1), OCSVM(gamma=0.1), icl.make_detector("ocsvm", gamma=0.1)
    found = [areas(detector.fit(train), X) for detector in detectors]
    np.testing.assert_allclose(found, [found[0]] * 3, rtol=1e-3)
    np.testing.assert_allclose(found[0], GAUSSIAN[2], rtol=0.2)


def test_error_bars_match_the_spread_over_seeds():
    X = normal(1000, 3)
    results = [icl.em_mv(Score(), X, points=4000, random_state=seed) for seed in range(30)]
    for name in ("em", "mv"):
        spread = np.std([getattr(result, name) for result in results], ddof=1)
        assert np.mean([getattr(r, f"{name}_error") for r in results]) == pytest.approx(spread, rel=0.35)


def test_wide_data_is_subsampled_with_shared_draws_and_no_overflow():
    X, seen = normal(2000, 400), ([], [])

    def spy(log):
        return Score(lambda X: log.append(X.sum()) or np.square(X).sum(axis=1))

    first, _ = (areas(spy(log), X, normal(20, 400, 1), draws=5) for log in seen)
    np.testing.assert_allclose(first, GAUSSIAN[5], rtol=0.12)
    assert seen[0] == seen[1] and len(set(seen[0])) == 15
    with pytest.raises(InputError, match="Pass X_train"):
        icl.em_mv(Score(), X)
    with pytest.raises(InputError, match="overflow"):
        areas(Score(lambda X: np.abs(X).max(axis=1)), normal(200, 5) * 1e80)


@pytest.mark.parametrize("refit", [False, True])
def test_constant_and_discrete_columns_are_left_out_and_named(refit):
    def table(n, seed):
        return pd.DataFrame(normal(n, 2, seed), columns=["a", "b"]).assign(one=1.0, flag=np.arange(n) % 2)

    detector = Score(lambda X: np.square(X[:, :2]).sum(axis=1))
    with pytest.warns(EmMvWarning, match="columns one, flag"):
        result = icl.em_mv(detector, table(3000, 0), table(50, 1) if refit else None, points=10_000)
    assert result.columns_left_out == ["one", "flag"]
    np.testing.assert_allclose([result.em, result.mv], GAUSSIAN[2], rtol=0.1)


def test_zero_hits_are_refused_and_the_focused_sampler_finds_them():
    X = normal(5000, 3)
    X[0] = 1e4
    with pytest.raises(InputError, match="zero hits"):
        areas(Score(), X)
    np.testing.assert_allclose(
        areas(Score(), X, sampler="focused", points=50_000)[0], GAUSSIAN[3][0], rtol=0.25
    )


def test_batch_dependent_scores_are_frozen_or_refused():
    from pyod.models.copod import COPOD

    train, X = normal(200, 2, seed=1), normal(200, 2)
    pooled = icl.make_detector("copod").fit(train)
    assert (areas(pooled, X) == areas(icl.make_detector("copod", frozen=True).fit(train), X)).all()
    assert pooled.batch_dependent
    for detector in (COPOD().fit(train), Score(lambda X: np.square(X - X.mean(axis=0)).sum(axis=1))):
        with pytest.raises(InputError, match="other rows|another batch"):
            areas(detector, X)


@pytest.mark.parametrize(
    ("X", "X_train", "message"),
    [
        (normal(30, 2), None, "Only 30 rows"),
        (normal(500, 8), None, "Few hits"),
        (normal(200, 2), normal(200, 2), "only training rows"),
        (normal(200, 2), normal(100, 2), "50% of the rows of X are training rows"),
    ],
)
def test_doubtful_results_warn(X, X_train, message):
    with pytest.warns(EmMvWarning, match=message):
        areas(Score(), X, X_train, points=1000)


@pytest.mark.parametrize(
    ("detector", "X", "options", "message"),
    [
        (Score(), np.eye(200, 3), {}, "Every column is constant or discrete"),
        (Score(), normal(5, 2), {}, "at least 10"),
        (Score(), normal(200, 2) * [1, np.nan], {}, "Column 1 holds NaN"),
        (Score(), normal(200, 2), {"X_train": normal(50, 3)}, "same columns"),
        (Score(), normal(200, 2), {"points": 0}, "points=0"),
        (Score(), normal(200, 2), {"estimator": "exakt"}, "Did you mean 'exact'"),
        (EllipticEnvelope(), normal(200, 2), {}, "not fitted"),
    ],
)
def test_bad_input_is_refused(detector, X, options, message):
    with pytest.raises(InputError, match=message):
        icl.em_mv(detector, X, **options)


@pytest.mark.parametrize("d", [3, 12])
def test_a_ranking_separates_only_what_differs(d):
    pool = {
        "blind": Score(lambda X: X[:, 0] ** 2),
        "density": Score(),
        "pooled": Score(lambda X: X[:, 0] - X.mean()),
    }
    rows = normal(600, d), normal(20, d, seed=1)
    sampling = Sampling(points=4000, draws=5, sampler="focused")
    ranking = rank_detectors(pool, *rows, sampling=sampling)
    assert (ranking.contenders, list(ranking.refused)) == (["density"], ["pooled"])
    assert ranking.mv.shares_won.tolist() == [0, 1]
    mirrored = {str(sign): Score(lambda X, s=sign: np.square(X - 0.2 * s).sum(axis=1)) for sign in (1, -1)}
    assert len(rank_detectors(mirrored, *rows, sampling=sampling).contenders) == 2


class Ellipse:
    """Mahalanobis distance, with `blur` added to each variance. It never checks that it is fitted."""

    def __init__(self, blur=0.0):
        self.blur = blur

    def fit(self, X):
        self.precision = np.linalg.inv(np.cov(X.T) + self.blur * np.eye(X.shape[1]))
        return self

    def decision_function(self, X):
        return (X @ self.precision * X).sum(axis=1)


def near_copies(n, d, copies, seed):
    X = normal(n, d, seed)
    X[:, 1:copies] = X[:, :1] + 0.003 * X[:, 1:copies]
    return X


@pytest.mark.filterwarnings("ignore:Few hits")
def test_draws_without_hits_do_not_count_against_the_sharper_detector():
    training, X = (near_copies(500, 12, 4, seed) for seed in (0, 1))
    options = {"points": 10_000, "draws": 20}
    with pytest.warns(EmMvWarning, match="count as one hit each"):
        sharp = icl.em_mv(Ellipse(), X, training, **options)
    blurred = icl.em_mv(Ellipse(0.05), X, training, **options)
    assert blurred.hits.all() and np.isnan(sharp.mv_draws).sum() == (sharp.hits == 0).sum() > 0
    # Their volumes are near zero, so they add almost nothing to the sum, but they do add to the count.
    assert sharp.mv == pytest.approx(np.nansum(sharp.mv_draws) / 20, rel=1e-3)
    assert sharp.mv < blurred.mv and sharp.em > np.nanmean(sharp.em_draws) > blurred.em


def test_a_candidate_too_sharp_to_measure_prevents_a_verdict():
    from icl.report.emmv.ranking import verdict

    training, X = (near_copies(300, 5, 5, seed) for seed in (0, 1))
    detectors = {"sharp": Ellipse(), "blurred": Ellipse(0.3), "round": Score()}
    ranking = rank_detectors(detectors, X, training, sampling=Sampling(points=2000))
    assert (ranking.unmeasured, list(ranking.refused)) == (["sharp"], ["sharp"])
    assert verdict(ranking).startswith("There is no verdict: the level sets of sharp")


def test_a_box_that_cuts_off_rows_is_refused_or_noted():
    X = normal(2000, 2)
    with pytest.raises(InputError, match="outside the box"):
        areas(Score(), X, box=[[-1, -1], [1, 1]])
    with pytest.warns(EmMvWarning, match="[45]% of the rows of X lie outside"):
        areas(Score(), X, box=[[-2, -9], [2, 9]])


def test_scikit_learns_sign_is_flipped_through_its_wrappers():
    training, X = normal(200, 2), normal(200, 2, seed=1)
    model = OneClassSVM(gamma=0.1).fit(training)
    search = GridSearchCV(model, {"gamma": [0.1]}, scoring=lambda *_: 0.0, cv=2).fit(training)
    for wrapped in (search, FrozenEstimator(model)):
        np.testing.assert_allclose(areas(wrapped, X), areas(model, X))


def test_refits_of_other_peoples_detectors_work_or_say_why_not():
    training, X = normal(200, 2), normal(200, 2, seed=1)
    np.testing.assert_allclose(areas(Ellipse(), X, training), areas(Ellipse().fit(training), X))
    with pytest.raises(InputError, match="fitted anew on an array of 5 of the 12 columns"):
        areas(IsolationForest(max_features=8), normal(200, 12), normal(200, 12, seed=1))
