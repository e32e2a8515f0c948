"""What the scores, flags and reasons mean, through the Python functions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import icl
from icl.core.errors import InputError
from icl.io import limits
from icl.tabular import training_rows
from icl.tabular.sample import PLANTED, sample_orders
from icl.tabular.thresholds import calibrated_threshold, cell_threshold, outlying_threshold


def clean(rows, seed=0):
    return sample_orders(rows, seed, faults=False).astype({"quantity": int})


@pytest.fixture(scope="module")
def scored():
    return icl.score_table(sample_orders())


@pytest.fixture(scope="module")
def model():
    return icl.fit_table(clean(2000))


def test_the_planted_faults_lead_and_each_reason_names_a_guilty_column(scored):
    assert set(scored.index[scored.is_anomaly]) == {*PLANTED, 57}
    for row, columns in PLANTED.items():
        assert scored.reasons[row].split(" = ")[0] in columns


def test_a_reason_gives_the_cell_and_what_would_fit(scored):
    assert scored.reasons[301] == "total = 470 (expected about 47.00)"
    assert scored.reasons[57].startswith("quantity = two (not a number")


def test_a_detector_also_gives_findings():
    result = icl.score_table(
        sample_orders().assign(ticket=lambda t: t.index * 1.5), method="icl_plus", id="ticket"
    )
    assert set(result.index[result.anomaly_rank <= len(PLANTED)]) == set(PLANTED)
    assert result.reasons[57] == "quantity = two (not a number)"
    first = result.attrs["findings"][0]
    assert (first["column"], first["rows"], first["examples"][0]["value"]) == ("unit_price", [136], "23551")
    assert first["examples"][0]["id"] == "204"


@pytest.mark.parametrize("method", ["icl_plus", "knn_scaled"])
@pytest.mark.parametrize("derived", [["gross"], ["gross", "fee"]])
def test_a_wrong_value_is_named_with_those_computed_from_it(method, derived):
    rng = np.random.default_rng(0)
    days = rng.integers(1, 12, 400)
    days[7] = 5
    cost = 400 * days * rng.uniform(0.9, 1.1, 400)
    cost[7] *= 10
    frame = pd.DataFrame({"days": days, "age": rng.normal(60, 9, 400), "cost": cost})
    frame = frame.assign(**{name: cost * (1.2 + i) for i, name in enumerate(derived)})
    reasons = icl.score_table(frame, method=method).reasons[7].split("; ")
    expected = {text.split(" = ")[0]: float(text.split("about ")[1][:-1]) for text in reasons}
    assert set(expected) == {"cost", *derived}
    assert expected["cost"] == pytest.approx(400 * 5, rel=0.35)


def test_the_frame_comes_back_whole_with_its_index():
    frame = clean(40).set_index(pd.Index([7] * 40)).assign(is_anomaly="mine", mixed=[1, "a", None, [2]] * 10)
    before = frame.copy()
    result = icl.score_table(frame, top=3)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(
        result.iloc[:, :-4], before.rename(columns={"is_anomaly": "is_anomaly_input"})
    )
    assert list(result.columns[-4:]) == ["anomaly_score", "anomaly_rank", "is_anomaly", "reasons"]
    assert result.sort_values("anomaly_rank").anomaly_score.is_monotonic_decreasing
    assert result.is_anomaly.tolist() == (result.anomaly_rank <= 3).tolist()


def test_pandas_own_types_are_read():
    n = np.arange(40)
    columns = {
        "zoned": pd.date_range("2024-01-01", periods=40, freq="7h", tz="Europe/Berlin"),
        "month": pd.period_range("2020-01", periods=40, freq="M"),
        "wait": pd.to_timedelta(n % 7, "min"),
        "count": pd.array([None, *n[1:] % 5], "Int64"),
        "band": pd.cut(n, 3),
    }
    summary = icl.score_table(pd.DataFrame(columns), explain=0).attrs["summary"]
    assert "Numbers: wait, count.\n  Dates: zoned, month.\n  Categories: band (3 values)." in summary


@pytest.mark.parametrize(("draw", "width"), [("normal", 1), ("normal", 10), ("random", 3), ("lognormal", 5)])
def test_almost_nothing_is_flagged_in_clean_data(draw, width):
    frame = pd.DataFrame(getattr(np.random.default_rng(0), draw)(size=(1000, width)))
    assert icl.score_table(frame, explain=0).is_anomaly.sum() <= 3


def test_among_tied_rows_only_the_rarest_are_flagged():
    frame = pd.DataFrame({"kind": ["a", "b"] * 200, "paid": ["no"] * 20 + ["yes"] * 379 + ["never"]})
    assert np.flatnonzero(icl.score_table(frame, explain=0).is_anomaly).tolist() == [399]


def test_the_rule_without_training_rows():
    bulk = np.linspace(-1, 1, 1001)
    assert outlying_threshold(bulk)[0] == pytest.approx(4 * 0.8)
    assert outlying_threshold(np.r_[-3, bulk, 3])[0] == pytest.approx(2 * 1.0)


def test_blanks_alone_do_not_make_a_row_odd():
    # Without the identifier and the currency, no blank has a known value.
    frame = clean(800).drop(columns=["order_id", "currency"])
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.02)
    assert icl.score_table(frame, explain=0).is_anomaly.sum() <= 4


def test_one_percent_of_fresh_normal_rows_is_flagged_even_a_year_later(model):
    fresh = clean(4000, seed=1)
    fresh[["ordered", "shipped"]] += pd.Timedelta(days=364)
    assert 0.004 < icl.score_table(fresh, model=model, explain=0).is_anomaly.mean() < 0.02


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_the_threshold_is_unbiased(share):
    # Among uniform scores, the share of fresh rows above a threshold t is 1 - t.
    draws = np.random.default_rng(0).random((1000, 250))
    assert np.mean([1 - calibrated_threshold(d, share)[0] for d in draws]) == pytest.approx(share, rel=0.07)


def test_a_threshold_lifted_by_a_fault_says_so():
    scores = np.random.default_rng(0).exponential(size=100)
    assert "--contaminated" not in calibrated_threshold(scores, 0.01)[1]
    assert "--contaminated" in calibrated_threshold(np.append(scores, 50), 0.01)[1]


def test_too_few_rows_for_the_rate_are_admitted():
    rule = icl.fit_table(clean(40), method="knn").rule
    assert "about 4.8% of normal rows exceed it; 1% would need 200" in rule


def test_errors_among_the_training_rows_do_not_lift_the_cell_models_threshold():
    scores = np.r_[np.linspace(0, 5, 950), np.full(50, 30)]
    assert cell_threshold(scores, 0.01, 7.5)[0] == 7.5
    assert cell_threshold(scores[:950], 0.1, 7.5)[0] == pytest.approx(4.5, abs=0.01)


def test_with_a_model_a_score_ignores_the_other_rows_and_the_order_of_columns(model, monkeypatch):
    frame = sample_orders()
    together = icl.score_table(frame, model=model, explain=0).anomaly_score
    monkeypatch.setattr(limits, "CHUNK_CELLS", 50)
    for rows in ([57], [136], [*frame.index[frame.weight_kg.isna()][:3], *range(9)]):
        part = frame.loc[rows, frame.columns[::-1]].rename(columns={"unit_price": "Unit Price"})
        alone = icl.score_table(part, model=model, explain=0).anomaly_score
        np.testing.assert_allclose(alone, together[rows], rtol=1e-6)


def test_a_missing_column_is_an_error_and_an_extra_one_is_noted(model):
    with pytest.raises(InputError, match="no column 'total', which the model needs"):
        icl.score_table(clean(5).drop(columns="total"), model=model)
    result = icl.score_table(clean(5).assign(clerk="Ann"), model=model, explain=0)
    assert "passed through: clerk" in result.attrs["summary"]
    with pytest.raises(InputError, match="'total' should hold numbers"):
        icl.score_table(clean(30).assign(total="lots"), model=model)


def test_percent_and_fraction_are_the_same_column():
    shares = np.random.default_rng(0).integers(1, 60, 50)
    forms = pd.DataFrame({"rate": shares / 100}), pd.DataFrame({"rate": [f"{s}%" for s in shares]})
    for train in forms:
        first, second = (icl.score_table(form, train, method="iforest", explain=0) for form in forms)
        np.testing.assert_allclose(first.anomaly_score, second.anomaly_score, rtol=0.02)


@pytest.mark.parametrize("method", ["cells", "icl_plus", "iforest"])
def test_an_unseen_category_and_a_moved_constant_are_evidence_for_any_detector(method):
    new = clean(4, seed=1).assign(rate=[19, 19, 20, 19], channel=["web", "web", "WEB ", "fax"])
    new.loc[1, "product"] = "Yacht"
    result = icl.score_table(new, clean(400).assign(rate=19, channel="web"), method=method)
    assert result.is_anomaly.tolist() == [False, True, True, True]
    assert result.reasons[1].startswith("product = Yacht (unseen in training")
    assert result.reasons[2].startswith("rate = 20 (expected 19, as in every training row)")
    assert result.reasons[3].startswith("channel = fax (unseen in training, expected web)")


def test_a_date_far_from_the_training_period_is_odd(model):
    frame = clean(2, seed=1)
    frame.loc[1, ["ordered", "shipped"]] -= pd.Timedelta(days=3650)
    result = icl.score_table(frame, model=model)
    assert result.is_anomaly.tolist() == [False, True]
    assert "ordered = 2015" in result.reasons[1]


def test_the_label_is_measured_against_and_never_seen(scored):
    frame = sample_orders()
    y = frame.index.isin([*PLANTED][1:] + [0, 1])
    result = icl.score_table(frame.assign(fraud=y), label="fraud", explain=0)
    assert result.anomaly_score.tolist() == scored.anomaly_score.tolist()
    metrics = result.attrs["metrics"]
    assert metrics["auc"] == pytest.approx(100 * roc_auc_score(y, result.anomaly_score))
    assert metrics["average_precision"] == pytest.approx(
        100 * average_precision_score(y, result.anomaly_score)
    )
    assert metrics["f1_flagged"] == pytest.approx(100 * f1_score(y, result.is_anomaly))


def test_rows_outside_the_fitted_sample_are_found_too(monkeypatch):
    monkeypatch.setattr(training_rows, "FIT_ROWS", 400)
    monkeypatch.setattr(training_rows, "CELL_MODEL_CELLS", 6000)
    result = icl.score_table(sample_orders(), explain=0)
    assert len(set(result.index[result.anomaly_rank <= 8]) & set(PLANTED)) == len(PLANTED)


@pytest.mark.filterwarnings("ignore:With ecod")
def test_a_method_that_pools_rows_gives_reasons_but_no_model(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    frame.loc[5] = 9.0, frame.b.max()
    assert "a = 9" in icl.score_table(frame, method="ecod", top=1).reasons[5]
    with pytest.raises(InputError, match="depends on the rows scored with it.*frozen=true"):
        icl.fit_table(frame, method="ecod").save(tmp_path / "m")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"false_alarms": 0.05}, "needs rows that are known to be normal"),
        ({"model": "m", "method": "knn"}, "--method cannot change a model"),
        ({"method": "ifrest"}, "Did you mean 'iforest'"),
        ({"lable": "y"}, "Did you mean 'label'"),
        ({"settings": {"trees": 3}}, "has no settings"),
        ({"top": 0}, "--top 0"),
        ({"seed": -1}, "--seed -1"),
    ],
)
def test_choices_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        icl.score_table(clean(10), **arguments)
