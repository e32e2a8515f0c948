import json
from types import SimpleNamespace

import numpy as np
import pytest

import icl
from icl.core.errors import InputError
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from icl.harness.measures import Trial
from icl.harness.record import Run
from icl.harness.serialise import plain
from icl.measures.explanations import leading_columns, planted_faults
from icl.measures.losses import example_row, loss_curve, window_summary

TINY = {"u": 8, "max_epochs": 3, "device": "cpu", "engine": "plain"}


def trial_of(dataset, method="icl", **settings):
    data = icl.datasets.load(dataset)
    split = make_split(data.X, data.y, 0, Protocol())
    detector = icl.make_detector(method, **(TINY if method == "icl" else {}), **settings).fit(split.X_train)
    return Trial(Run(dataset, method, 0), detector, split, *detector.score_with_details(split.X_test))


def test_the_summary_of_one_run_equals_separate_runs_with_fewer_repeats():
    trial = trial_of("wine", repeats=3)
    metrics, details = window_summary(trial)
    y = trial.split.y_test
    for repeats in (1, 2, 3):
        separate = evaluate(y, trial_of("wine", repeats=repeats).scores)
        for metric in ("f1", "auc"):
            assert details["up_to"][metric][repeats - 1] == pytest.approx(separate[metric], abs=0.006)
    losses = trial.detector.window_losses(trial.split.X_test)
    assert details["windows"] == 12
    assert details["original"]["auc"] == details["up_to"]["auc"][0]
    assert details["permuted"]["auc"] == pytest.approx(
        evaluate(y, losses[:, 1].sum(axis=1))["auc"], abs=0.006
    )
    assert details["original"]["normal"][2] == pytest.approx(np.median(losses[y == 0, 0]), rel=0.01)
    assert details["permuted"]["anomalous"][3] == pytest.approx(
        np.percentile(losses[y == 1, 1], 75), rel=0.01
    )
    expected = {"normal_loss": losses[y == 0].mean(), "anomalous_loss": losses[y == 1].mean()}
    assert metrics == pytest.approx(expected, rel=1e-5)
    assert len(json.dumps(plain(details))) < 600


@pytest.mark.parametrize(
    ("permute", "repeats", "orders"),
    [("after_first", 1, {"original"}), ("all", 1, {"permuted"}), ("none", 2, {"original"})],
)
def test_the_summary_names_only_the_orders_that_were_trained(permute, repeats, orders):
    _, details = window_summary(trial_of("wine", permute=permute, repeats=repeats))
    assert details.keys() & {"original", "permuted"} == orders


@pytest.mark.parametrize("label", [0, 1])
def test_the_summary_copes_with_one_class(label):
    split = SimpleNamespace(y_test=np.full(4, label))
    trial = Trial(Run("x", "icl", 0), None, split, np.zeros(4), {"window_losses": np.full((4, 2, 3), 0.5)})
    metrics, details = window_summary(trial)
    assert metrics == {["normal_loss", "anomalous_loss"][label]: 0.5}
    assert details["up_to"] == {}


def test_the_loss_curve_holds_medians_of_growing_stretches():
    detector = SimpleNamespace(loss_curves_=[np.arange(100.0, 0, -1)])
    _, curve = loss_curve(Trial(Run("x", "icl", 0), detector, None, None, {}), points=3)
    assert curve == {"epochs": [1, 10, 100], "losses": [100, 95, 45.5]}
    with pytest.raises(InputError, match="which knn lacks"):
        loss_curve(trial_of("wine", "knn"), points=3)


def test_the_example_is_a_normal_row_with_its_own_losses():
    trial = trial_of("wine", repeats=1)
    _, example = example_row(trial)
    data = icl.datasets.load("wine")
    assert example["names"] == data.feature_names
    assert data.y[np.isclose(data.X, example["values"]).all(axis=1)].tolist() == [0]
    losses = trial.detector.window_losses([example["values"]])[0, 0]
    np.testing.assert_allclose(example["losses"], losses, rtol=0.01, atol=1e-4)


def test_leading_columns_count_flagged_rows_and_share_ties():
    X_test = np.array([[9.0, 0, 0], [0, 0, 9], [9, 9, 0], [0, 0, 0], [0, 1, 0]])
    split = SimpleNamespace(
        X_train=np.array([[-1.0] * 3, [1] * 3]), X_test=X_test, y_test=np.array([1, 0, 1, 0, 1])
    )
    trial = Trial(Run("x", "mine", 0), SimpleNamespace(explain=np.abs), split, X_test.sum(axis=1), {})
    details = plain(leading_columns(trial)[1])
    assert details["flagged"] == {"default": [1.5, 0.5, 1], "z_scores": [1.5, 0.5, 1]}
    assert details["detected"]["default"] == [1.5, 0.5, 0]


def test_summed_window_losses_can_only_name_the_inner_pair_of_four_columns():
    leads = leading_columns(trial_of("synthetic_correlated", repeats=1, tau=1.0))[1]["flagged"]
    assert leads["window_sums"][1:3].sum() == 1000
    assert leads["windows"][[0, 3]].sum() > 0


def test_z_scores_find_shifts_but_only_counterfactuals_find_broken_relations():
    _, details = planted_faults(trial_of("synthetic_related_8", "knn_scaled"), rows=240)
    share = {
        (fault, explainer): hits.sum() / 240
        for fault, counts in details.items()
        for explainer, hits in counts["hits"].items()
    }
    assert details["broken_relation"]["planted"].tolist() == [30] * 8
    assert share["shifted", "z_scores"] == 1
    assert share["broken_relation", "z_scores"] < 0.5
    assert min(share["shifted", "default"], share["broken_relation", "default"]) >= 0.9
