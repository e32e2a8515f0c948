import numpy as np
import pytest

import icl
from icl import datasets
from icl.core.configs import read_config
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split

# KNN's AUC in Table 1 of the README of vicliv/DTE, which averages these five seeds.
DTE_SEEDS = (0, 1, 2, 3, 6)
DTE_KNN_AUC = {"hepatitis": 96.46, "vertebral": 57.67, "wpbc": 63.67, "letter": 35.43, "yeast": 44.74}


@pytest.mark.parametrize(("name", "published"), DTE_KNN_AUC.items())
def test_knn_under_the_dte_protocol_gives_the_published_auc(real_data, name, published):
    if datasets.fetch([f"adbench_{name}"]).missing:
        pytest.skip("the mirror lacks ADBench's files")
    data, protocol = datasets.load(f"adbench_{name}"), Protocol(**read_config("protocol", "dte"))
    aucs = []
    for seed in DTE_SEEDS:
        split = make_split(data.X, data.y, seed, protocol, data.max_rows)
        scores = icl.make_detector("knn").fit(split.X_train).decision_function(split.X_test)
        aucs.append(evaluate(split.y_test, scores)["auc"])
    assert np.mean(aucs) == pytest.approx(published, abs=0.05)


def test_only_adbench_is_capped_or_held_out():
    entries = [datasets.entry(name) for name in datasets.names()]
    assert [known.suite for known in entries if known.max_rows] == ["adbench"] * 11
    assert [known.suite for known in entries if known.evaluation_only] == ["adbench"] * 9
