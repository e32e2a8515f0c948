import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from icl.core import distinct
from icl.core.scaling import fit_scaling, one_hot_columns


@given(
    arrays(
        float, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=st.sampled_from([0, -0.0, 1, -1, 2])
    )
)
def test_distinct_rows_are_numpys(X):
    rows, inverse, counts = distinct.distinct_rows(X)
    np.testing.assert_array_equal(rows[inverse], X)
    assert sorted(counts) == sorted(np.unique(X + 0.0, axis=0, return_counts=True)[1])


def test_rows_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(distinct, "_scrambled", lambda block: np.zeros(block.shape, dtype=np.uint64))
    rows, inverse, counts = distinct.distinct_rows(np.array([[2.0], [1.0], [2.0]]))
    assert (rows.tolist(), inverse.tolist(), counts.tolist()) == ([[2], [1]], [0, 1, 0], [2, 1])


def test_continuous_scaling_spares_one_hot_columns_but_not_flags():
    X = np.array([[1, 1, 0, 0, 5, 0.1], [1, 0, 1, 0, 7, 0.1], [0, 0, 0, 1, 9, 0.1]])
    scaled = fit_scaling(X, "continuous")(X)
    np.testing.assert_array_equal(scaled[:, 1:4], X[:, 1:4])
    np.testing.assert_allclose(scaled[:, [0, 4]].std(axis=0), 1)
    np.testing.assert_array_equal(scaled[:, 5], 0)


def test_one_hot_columns_need_a_one_in_every_row():
    assert not one_hot_columns(np.array([[1.0, 0], [0, 1], [0, 0]])).any()
