"""The names that the explanations give to the columns of thyroid, whose ODDS file has none."""

import numpy as np

from icl import datasets


def test_the_columns_are_age_and_ucis_five_hormone_tests_and_the_anomalies_are_hypothyroid(real_data):
    thyroid, uci = datasets.load("thyroid"), np.loadtxt(real_data / "uci/ann-train.data")
    columns = uci[:, [0, 16, 17, 18, 19, 20]]
    np.testing.assert_allclose(thyroid.X, (columns - columns.min(0)) / np.ptp(columns, axis=0), atol=1e-4)

    _, tsh, t3, tt4, t4u, fti = columns.T
    # The free thyroxine index is TT4 / T4U by definition, which places the last three columns.
    assert np.median(abs(tt4 / (10 * t4u) / fti - 1)) < 0.01
    tsh_ratio, t3_ratio, tt4_ratio = (
        np.median(values[thyroid.y == 1]) / np.median(values[thyroid.y == 0]) for values in (tsh, t3, tt4)
    )
    assert tsh_ratio > 10 and t3_ratio < 0.5 and tt4_ratio < 0.5
