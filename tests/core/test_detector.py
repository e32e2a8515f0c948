"""What the base class does for a user's subclass. tests/baselines/test_contract.py has the shipped ones."""

import numpy as np
import pytest
from pyod.models.knn import KNN

import icl
from icl.adapter import as_detector
from icl.core.errors import InputError
from icl.harness.methods import Method

X = np.arange(20.0)[:, None] ** 2


class FirstColumn(icl.Detector):
    def _fit(self, X):
        pass

    def _score(self, X):
        return X[:, 0]


class OwnThreshold(FirstColumn):
    def __init__(self, contamination="auto"):
        self.contamination = contamination

    def _fit(self, X):
        self.threshold_ = 300


def test_a_subclass_flags_a_tenth_unless_it_sets_its_own_threshold():
    assert FirstColumn().fit_predict(X).tolist() == [0] * 18 + [1] * 2
    assert OwnThreshold().fit(X).predict([[299], [301]]).tolist() == [0, 1]


def test_an_adapted_pyod_detector_predicts_as_pyod_does():
    theirs = KNN(contamination=0.3).fit(X)
    for ours in as_detector(theirs), as_detector(KNN(contamination=0.3)).fit(X):
        assert ours.threshold_ == theirs.threshold_
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)
        np.testing.assert_array_equal(ours.predict(3 * X), theirs.predict(3 * X))


def test_contamination_is_no_part_of_a_runs_identity():
    knn = Method.named("knn")
    assert knn.changes({"contamination": 0.3}) == {}
    assert knn.definition({"contamination": 0.3}) == knn.definition({})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, "a"], [2, "b"]], "Column 1 is not all real numbers"),
        ([[1, 2], [3, np.inf]], "Column 1 holds infinity, first in row 1"),
        ([[1, 2], [3]], "different lengths"),
        (np.zeros((2, 2), "datetime64[D]"), "dates or durations"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        FirstColumn().fit(rows)
