"""The two estimators against slow versions that follow the definitions word for word."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import trapezoid

from icl.evaluation.emmv.exact import HEIGHTS, MASSES, level_sets
from icl.evaluation.emmv.official import official_areas


@st.composite
def scores(draw):
    """Scores of rows and of points, with few or many ties."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    coarseness = draw(st.sampled_from([0.001, 0.3, 2.0, 100.0]))
    rows = rng.normal(size=draw(st.integers(10, 120)))
    points = np.r_[-50, rng.normal(draw(st.floats(0, 5)), 2, size=400)]
    return np.round(rows / coarseness), np.round(points / coarseness)


@given(scores())
def test_exact_areas_equal_fine_quadrature(case):
    rows, points = case
    masses = (rows[:, None] <= rows).mean(axis=0)
    volumes = (points[:, None] <= rows).mean(axis=0)
    alphas = np.linspace(0.9, 0.999, 4001)
    mv = np.where(masses >= alphas[:, None], volumes, np.inf).min(axis=1)
    t = np.linspace(0, ((masses - 0.9) / volumes).max(), 4001)
    em = (masses - t[:, None] * volumes).max(axis=1)

    sets = level_sets(rows, points)
    assert em[-1] == pytest.approx(0.9)
    assert sets.areas() == pytest.approx((trapezoid(em, t), trapezoid(mv, alphas)), rel=2e-3)
    assert sets.hits == round(mv[0] * len(points))
    np.testing.assert_allclose(np.interp(sets.em_curve(), t, em), HEIGHTS, atol=1e-4)
    np.testing.assert_allclose(sets.mv_curve()[[0, -1]], mv[[0, -1]])
    assert (np.diff(sets.mv_curve()) >= 0).all() and len(sets.mv_curve()) == len(MASSES)


@given(scores(), st.booleans(), st.booleans())
def test_official_areas_equal_the_grids_walked_one_by_one(case, subsampled, no_hits):
    rows, points = case
    points = points + 1e6 * no_hits
    t = np.arange(0, 100, 0.001 if subsampled else 0.01)
    em = np.zeros(len(t))
    for level in np.unique(rows):
        em = np.maximum(em, (rows < level).mean() - t * (points < level).mean())
    em[0] = 1
    end = np.argmax(em <= 0.9) + 1 if (em <= 0.9).any() else -1
    step = Fraction(1, 1000 if subsampled else 10_000)
    alphas = [Fraction(9, 10) + i * step for i in range(99 if subsampled else 990)]
    ordered = np.sort(rows)
    mv = [(points <= ordered[int(np.ceil(alpha * len(rows))) - 1]).mean() for alpha in alphas]

    expected = trapezoid(em[:end], t[:end]), trapezoid(mv, dx=float(step))
    assert official_areas(rows, points, subsampled) == pytest.approx(expected, rel=1e-9)


def test_official_grids_keep_their_known_quirks():
    assert official_areas(np.zeros(50), np.zeros(500), False)[0] == pytest.approx(0.005)
    assert level_sets(np.zeros(50), np.zeros(500)).areas() == pytest.approx((0.095, 0.099))
    assert official_areas(np.arange(1000.0), np.full(500, 1e9), False) == pytest.approx((99.9, 0), abs=0.05)


def test_weights_count_as_copies():
    rng = np.random.default_rng(0)
    rows, points = rng.normal(size=(2, 200))
    row_copies, point_copies = rng.integers(1, 4, size=(2, 200))
    copied = level_sets(rows.repeat(row_copies), points.repeat(point_copies)).areas()
    assert level_sets(rows, points, point_copies / 7).areas(row_copies * 1.0) == pytest.approx(copied)
