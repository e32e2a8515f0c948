"""Models saved in each format give the scores that they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

import icl

FOLDER = Path(__file__).parents[1] / "fixtures/models/v1"
STORED = json.loads((FOLDER / "scores.json").read_text())
#: The first three are training rows.
ROWS = np.array(STORED["rows"])

pytestmark = pytest.mark.filterwarnings("error:.*has changed since")


@pytest.mark.parametrize("name", STORED["scores"])
def test_the_stored_scores(name):
    detector = icl.load(FOLDER / f"{name}.icl")
    np.testing.assert_allclose(detector.decision_function(ROWS), STORED["scores"][name], rtol=1e-4, atol=1e-9)
    np.testing.assert_array_equal(
        detector.predict(ROWS), STORED["scores"][name] > np.float64(detector.threshold_)
    )


def test_rows_that_another_processor_rounded_otherwise():
    scores = icl.load(FOLDER / "icl_plus_contaminated.icl").decision_function(np.nextafter(ROWS, 99))
    np.testing.assert_allclose(scores, STORED["scores"]["icl_plus_contaminated"], rtol=1e-9)


def test_format_2_keeps_the_training_labels():
    # Fitted with contamination=0.25 on the points 0, 1, ..., 5, -20 and 30 of a line.
    detector = icl.load(FOLDER.parent / "icl_plus_v2.icl")
    assert detector.labels_.tolist() == [0, 0, 0, 0, 0, 0, 1, 1]
    assert detector.predict([[2.5], [900]]).tolist() == [0, 1]
