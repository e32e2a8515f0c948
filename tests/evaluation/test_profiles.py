import numpy as np

from icl.evaluation.profiles import dolan_more


def test_profile_worked_by_hand_leaves_out_datasets_with_a_gap():
    scores = [[100, 50], [60, 80], [0, 0], [np.nan, 10]]
    shares = dolan_more(scores, [0, 0.5, 0.51, 0.75, 0.76, 1])
    np.testing.assert_allclose(3 * shares, [[3, 3, 3, 3, 2, 2], [3, 3, 2, 2, 2, 2]])
