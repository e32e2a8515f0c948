"""The views, the search and the members, against slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize, stats
from scipy.spatial.distance import cdist

from icl.plus import search
from icl.plus.members import Nearest, Plane, QuantileDistance
from icl.plus.search import Search, smallest_with_numpy, smallest_with_torch
from icl.plus.views import NormalScores, SoftScores, Whitened, soften


def unchanged(X):
    return X


def test_soften_is_the_identity_up_to_three_and_logarithmic_beyond():
    assert soften(np.array([0, -2.5, 3, 3 * np.e, -3 * np.e**2])) == pytest.approx([0, -2.5, 3, 6, -9])
    assert np.isfinite(soften(np.array([np.inf, -np.inf]))).all()


def test_soft_scores_of_a_tame_table_are_its_z_scores():
    X = np.random.default_rng(0).uniform(size=(50, 3))
    assert SoftScores(X, move=1)(X) == pytest.approx(stats.zscore(X))


def test_a_wild_cell_does_not_flatten_its_column():
    X = np.random.default_rng(0).normal(size=(2000, 1))
    X[0] = 1e200
    assert 0.7 < SoftScores(X, move=1)(X[1:]).std() < 1


@pytest.mark.parametrize("shape", [(40, 4), (6, 15)])
def test_whitening_is_the_inverse_root_of_the_ridged_covariance(shape):
    n, d = shape
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=shape).cumsum(axis=1), rng.uniform(size=(5, d))
    soft = SoftScores(X, move=1)
    root = linalg.sqrtm(np.cov(soft(X).T, bias=True) + (0.1 + 0.3 * d / n) * np.eye(d))
    assert Whitened.by_rows(soft, X, ridge=0.1)(new) == pytest.approx(soft(new) @ np.linalg.inv(root))


def test_normal_scores_follow_the_mid_ranks_and_keep_growing_beyond_the_range():
    X = np.random.default_rng(0).lognormal(size=(80, 2)).round(1)
    view = NormalScores(SoftScores(X, move=1), X)
    expected = stats.norm.ppf(stats.rankdata(X, axis=0) / 81)
    assert view(X) == pytest.approx(expected / expected.std(axis=0))
    assert (np.diff(view(X.max(axis=0) * [[1], [2], [50]]), axis=0) > 0).all()


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 5))
def test_the_exact_search_finds_the_nearest(seed, count, d):
    rng = np.random.default_rng(seed)
    points, queries = rng.integers(4, size=(30, d)).astype(float), rng.normal(size=(7, d))
    distances = cdist(queries, points)
    found = np.take_along_axis(distances, Search(points, count, rng)(queries), axis=1)
    assert np.sort(found) == pytest.approx(np.sort(distances)[:, :count], abs=1e-5)


def test_the_search_by_cells_finds_nearly_all_true_neighbours(monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 100)
    monkeypatch.setattr(search, "_ROWS_PER_CELL", 40)
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(3000, 5)), rng.normal(size=(200, 5))
    finder = Search(points, 5, rng)
    found, true = finder(queries), cdist(queries, points).argsort(axis=1)[:, :5]
    assert 0.95 < (true[:, :, None] == found[:, None]).any(axis=2).mean() < 1
    assert (np.sort(finder(queries[:3])) == np.sort(found[:3])).all()


def test_a_cell_with_too_few_points_searches_all(monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 10)
    monkeypatch.setattr(search, "_ROWS_PER_CELL", 2)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 2))
    assert (np.sort(Search(points, 60, rng)(points)) == np.arange(60)).all()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_torch_finds_what_numpy_finds(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    rng = np.random.default_rng(0)
    problem = rng.normal(size=(50, 4)), rng.normal(size=(70, 4)), rng.normal(size=70), 6
    assert (np.sort(smallest_with_torch(*problem, device)) == np.sort(smallest_with_numpy(*problem))).all()


def test_nearest_on_a_line_with_and_without_the_row_itself():
    rows = np.array([[0.0], [1], [3], [7], [20]])
    member = Nearest(unchanged, rows, np.arange(5), 2, np.random.default_rng(0), "cpu")
    assert member(rows, np.arange(5)) == pytest.approx([2, 1.5, 2.5, 5, 15])
    assert member(rows, np.full(5, -1)) == pytest.approx([0.5, 0.5, 1, 2, 6.5])


def test_the_plane_score_is_the_minimum_of_its_objective():
    rng = np.random.default_rng(0)
    rows, x = rng.normal(size=(30, 3)), rng.normal(size=3)
    usual = np.sort(cdist(rows, rows, "sqeuclidean"))[:, 1:6].mean()
    near = rows[cdist([x], rows)[0].argsort()[:5]]
    penalties = 0.3 * ((near - x) ** 2).sum(axis=1) + 0.2 * usual
    best = optimize.minimize(
        lambda w: ((x - w @ near) ** 2).sum() + w**2 @ penalties,
        np.full(5, 0.2),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    plane = Plane(unchanged, rows, np.arange(30), 5, rng, "cpu")
    assert plane(x[None], np.array([-1])) == pytest.approx(np.sqrt(best.fun), rel=1e-3)


def test_the_crowd_averages_the_outer_half_of_its_reach():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    ids = np.arange(20, 60)
    distances = np.sort(cdist(rows, rows[ids]))
    expected = np.r_[distances[:20, 4:8].mean(axis=1), distances[20:, 5:9].mean(axis=1)]
    assert QuantileDistance(unchanged, rows, ids, reach=0.2)(rows, np.arange(60)) == pytest.approx(
        expected, abs=1e-3
    )
