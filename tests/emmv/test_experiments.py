"""The measures, and what the two experiments make of records."""

import json

import numpy as np
import pytest

import icl
from icl.cli.candidates import DEFAULT_POOL
from icl.core.configs import read_config
from icl.evaluation.emmv.ranking import SELECTION
from icl.evaluation.emmv.sampling import Sampling
from icl.evaluation.sketch import encode_ranks
from icl.evaluation.split import Protocol, make_split
from icl.harness.experiment import load_experiment
from icl.harness.ledger import published_ledger
from icl.harness.measures import Trial, take_measure
from icl.harness.record import Record, Run
from icl.harness.store import load_records
from icl.papers import printed as papers
from icl.papers.emmv import agreement, goix, track_record
from icl.papers.experiments import draw_experiment
from icl.render.files import files_of
from icl.report import Claim, Table


def measured(name, X, protocol, **options):
    y = (np.arange(len(X)) < 30).astype(int)
    split = make_split(X + 6 * y[:, None], y, 0, protocol)
    detector = icl.make_detector("copod", frozen=True).fit(split.X_train)
    trial = Trial(Run("toy", "copod", 0), detector, split, detector.decision_function(split.X_test), {})
    return trial, *take_measure(read_config("measure", name) | {"points": 5000, **options}, trial)


def record(run, metrics, details):
    data = {"rows": 10, "features": 2, "anomalies": 1, "training_rows": 4, "test_rows": 5}
    return Record(
        run=run,
        status="finished",
        metrics=metrics,
        fit_seconds=0.0,
        score_seconds=0.0,
        device="cpu",
        data=data,
        diagnostics={},
        details=details,
        provenance={},
    )


def test_the_measures_record_what_em_mv_gives():
    X = np.random.default_rng(0).normal(size=(600, 3))
    trial, metrics, _ = measured("emmv", X, Protocol())
    direct = icl.em_mv(trial.detector, trial.split.X_test, points=5000, sampler="focused")
    assert metrics == {"em": direct.em, "mv": direct.mv}
    assert measured("emmv_normal", X, Protocol())[1]["mv_normal"] < metrics["mv"]
    assert measured("emmv", X, Protocol(setting="unsupervised"))[1].keys() == {"em", "mv"}

    trial, metrics, _ = measured("emmv_goix", X, Protocol(setting="holdout_clean"))
    split = trial.split
    options = {"points": 5000, "estimator": "official", "box": np.vstack([split.X_train, split.X_test])}
    direct = icl.em_mv(trial.detector, split.X_test[split.y_test == 0], **options)
    assert (metrics["em_goix"], metrics["mv_goix"]) == pytest.approx((direct.em, direct.mv))
    details = measured("emmv_goix", X, Protocol(), always_subsampled=["toy"], subset_size=2, draws=4)[2]
    assert len(details["log_em"]) == 4


def test_a_run_on_discrete_data_still_counts():
    _, metrics, details = measured("emmv", np.arange(600).reshape(200, 3) % 2, Protocol())
    assert metrics == {} and "discrete" in details["refused"]


def test_fed_goixs_table_the_counts_are_his():
    experiment, records = load_experiment("emmv"), []
    for run in experiment.runs():
        column = papers.column(run.method, f"goix {goix.SETTINGS[run.protocol['setting']]}")
        his = {name: column[run.dataset, name].paper for name in agreement.FIGURES}
        metrics = {metric: his[name] / factor for name, (metric, factor, *_) in agreement.FIGURES.items()}
        logs = {f"log_{name.lower()}": [np.log(his[name])] for name in ("EM", "MV")}
        if (run.dataset, run.method) == ("goix_shuttle", "lof"):
            logs = {"log_em": [None], "log_mv": [None]}
        records.append(record(run, metrics, {"emmv_goix": logs}))
    outputs = draw_experiment(experiment, records)
    tables = {output.name: output for output in outputs if isinstance(output, Table)}
    rows = {tuple(row[:3]): row[3:] for row in tables["emmv_agreement"].rows}
    # His rounded table has one tie, and so differs a little from the counts that he printed.
    assert rows["novelty", "EM", "ours, his grids"] == ["26/36", "29/36", "26/33"]
    assert rows["novelty", "MV", "ours, his grids"] == ["26/36", "27/36", "25/33"]
    assert rows["novelty", "MV", "ours, exact"] == ["26/34", "27/34", "25/31"]
    assert [row[:2] for row in tables["emmv_novelty"].rows if row[4].mark] == [["shuttle", "LOF"]]
    assert [output.verdict for output in outputs if isinstance(output, Claim)][:2] == ["holds"] * 2
    assert {o.verdict for o in draw_experiment(experiment, []) if isinstance(o, Claim)} == {"too few runs"}


def selection_records():
    """EM prefers the best detector, MV the worst, and copod's ranking lies between all the others'."""
    aucs = {"iforest": 90, "knn_scaled": 80, "lof": 50, "ocsvm": 70, "copod": 60, "ecod": 70, "icl": 70}
    rng = np.random.default_rng(0)
    truth = rng.normal(size=300)
    ranks = {name: encode_ranks(truth + rng.normal(size=300) * (name != "copod")) for name in aucs}
    for run, (measure,) in load_experiment("selection").runs().items():
        # The last draw favours ecod hugely, but ocsvm has no hit in it, so it must not count.
        last = {"ecod": 99, "ocsvm": None}.get(run.method, 0)
        logs = [aucs[run.method] / 100] * 2 + [last]
        details = {"refused": "Discrete."} if run.dataset == "lympho" else {"log_em": logs, "log_mv": logs}
        yield record(run, {"auc": aucs[run.method]}, {measure: details | {"ranks": ranks[run.method]}})


def test_each_strategy_gets_the_auc_of_its_pick():
    experiment, records = load_experiment("selection"), list(selection_records())
    outputs = draw_experiment(experiment, records)
    means = {row[0]: row[1].mean for row in outputs[0].rows}
    expected = {"EM": 90, "MV": 50, "Consensus": 60, "Random pick": 70, "Best in hindsight": 90}
    assert {name: means[name] for name in expected} == expected and means["Always ICL"] == 70
    assert "No pick on lympho: Discrete." in outputs[0].notes
    assert [o.verdict for o in outputs if isinstance(o, Claim)] == ["holds", "does not hold"] * 2
    assert "selection.svg" in files_of(outputs, ["md", "svg"])

    without_icl = draw_experiment(experiment, [r for r in records if r.run.method != "icl"])
    assert [o.verdict for o in without_icl if isinstance(o, Claim)][:3] == [
        "too few runs",
        "too few runs",
        "holds",
    ]
    table = track_record.track_record_table(track_record.measure_track_record(records))
    assert table.rows[0][2] == "+20.0 (+20.0, +20.0)" and "There MV did not" in table.notes[2]


def test_the_track_record_is_of_what_select_does():
    runs = [run for run, measures in load_experiment("selection").runs().items() if "emmv" in measures]
    assert {run.method: run.settings for run in runs} == DEFAULT_POOL
    options = read_config("measure", "emmv")
    assert Sampling(**{key: options[key] for key in options if key not in ("_target_", "rows")}) == SELECTION


def test_the_shipped_track_record_follows_from_the_ledger():
    records = load_records(published_ledger()) if published_ledger().exists() else []
    if not any("emmv" in record.details for record in records):
        pytest.skip("the published ledger holds no run of the selection experiment")
    fresh = json.loads(json.dumps(track_record.measure_track_record(records)))
    assert track_record.shipped_track_record() == fresh, "run python -m scripts.publish_report"
