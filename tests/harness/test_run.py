import csv
import errno
import os
import sys

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from icl import datasets
from icl.core.paths import results_dir
from icl.evaluation.split import make_split
from icl.harness.store import load_records, load_scores, record_path

pytestmark = pytest.mark.usefixtures("inline_workers")


def test_a_run_stores_its_scores_metrics_and_row(icl, own_configs):
    icl("run dataset=wine method=troubled seeds=[3]")
    [record] = load_records()
    wine = datasets.load("wine")
    split = make_split(wine.X, wine.y, 3)
    expected = ((split.X_test - split.X_train.mean(0)) ** 2).sum(1)
    np.testing.assert_allclose(load_scores(record)["scores"], expected)
    assert record.metrics["auc"] == pytest.approx(100 * roc_auc_score(split.y_test, expected))
    assert (record.data["training_rows"], record.data["test_rows"], record.data["copied_share"]) == (
        60,
        69,
        0,
    )
    [row] = csv.DictReader((results_dir() / "runs.csv").read_text().splitlines())
    assert [row[key] for key in ("dataset", "method", "variant", "seed")] == ["wine", "troubled", "", "3"]


def test_only_what_determines_the_result_causes_training(icl, fits):
    for overrides, total in [
        ("seeds=2", 2),
        ("seeds=2 method.power=2 protocol.train_share=0.5 device=cpu workers=1", 2),
        ("seeds=3", 3),
        ("method.power=1", 4),
        ("protocol=zscore", 5),
        ("protocol.scaling=zscore", 5),
    ]:
        icl(f"run method=troubled {overrides}")
        assert len(fits()) == total, overrides
    assert {record.run.variant for record in load_records()} == {"", "power=1", "protocol.scaling=zscore"}


def test_an_edited_default_is_recomputed_and_going_back_restores_the_old_runs(icl, fits, own_configs):
    config = own_configs / "method/troubled.yaml"
    icl("run method=troubled seeds=2")
    for power, seeds, reported in ((1, 1, [1]), (2, 1, [2, 2])):
        config.write_text(f"_target_: troubled.Troubled\npower: {power}\n")
        icl(f"run method=troubled seeds={seeds}")
        assert len(fits()) == 3
        assert [record.definition["settings"]["power"] for record in load_records()] == reported


def test_edited_code_is_recomputed(icl, fits, own_configs):
    icl("run method=troubled")
    source = own_configs / "troubled.py"
    source.write_text(source.read_text().replace("X.mean(axis=0)", "np.median(X, axis=0)"))
    del sys.modules["troubled"]
    assert "has changed for 1" in icl("run method=troubled")
    assert (len(fits()), len(load_records())) == (2, 1)


def test_a_file_with_an_awkward_name_is_a_dataset_and_is_recomputed_when_edited(icl, fits, tmp_path):
    path = tmp_path / "pumps (é), a=b ${x}.npz"
    for rows in (40, 40, 50):
        np.savez(path, X=np.arange(2.0 * rows).reshape(rows, 2), y=np.arange(rows) < 4)
        icl("run method=troubled", f"dataset={path}")
    [record] = load_records()
    assert (len(fits()), record.run.dataset, record.data["rows"]) == (2, path.stem, 50)


def test_a_missing_measure_extends_the_record(icl, fits, own_configs):
    (own_configs / "measure").mkdir()
    for name, factor in (("twice", 2), ("thrice", 3)):
        config = f"_target_: troubled.count_rows\nmetric: {name}\nfactor: {factor}\n"
        (own_configs / f"measure/{name}.yaml").write_text(config)
    for measures in ("[]", "[twice]", "[thrice]", "[twice]", "[]"):
        icl(f"run method=troubled measures={measures}")
    [record] = load_records()
    assert (len(fits()), record.metrics["twice"], record.metrics["thrice"]) == (3, 138, 207)
    assert record.details == {"twice": {"rows": 69}, "thrice": {"rows": 69}}


def test_icl_keeps_its_repeats_scores_and_loss_summary_unasked(icl):
    settings = "method.max_epochs=1 method.repeats=2 method.u=8 method.engine=plain"
    assert "reached the epoch cap" in icl(f"run method=icl {settings}")
    [record] = load_records()
    arrays = load_scores(record)
    np.testing.assert_allclose(arrays["repeat_scores"].mean(1), arrays["scores"])
    assert record.details["window_summary"]["windows"] == 12


def test_a_scikit_learn_detector_is_seeded_and_flipped(icl, own_configs):
    (own_configs / "method/forest.yaml").write_text("_target_: sklearn.ensemble.IsolationForest\n")
    (own_configs / "method/small.yaml").write_text("defaults: [forest, _self_]\nn_estimators: 5\n")
    icl("run method=small seeds=[7]")
    wine = datasets.load("wine")
    split = make_split(wine.X, wine.y, 7)
    forest = IsolationForest(n_estimators=5, random_state=7).fit(split.X_train)
    np.testing.assert_allclose(
        load_scores(load_records()[0])["scores"], -forest.decision_function(split.X_test)
    )


def test_a_failure_is_recorded_listed_and_tried_again(icl, fits):
    for total in (6, 8):
        output = icl("run -m method=troubled method.trouble=raise method.power=1,2 seeds=3", status=1)
        assert (len(fits()), output.count("seed 1: ZeroDivisionError: on purpose")) == (total, 2)
    assert [record.status for record in load_records()] == ["finished", "failed", "finished"] * 2


def test_a_damaged_record_is_computed_again(icl, fits):
    icl("run method=troubled")
    record_path(load_records()[0], results_dir()).write_text("{")
    assert "damaged record" in icl("run method=troubled")
    assert (len(fits()), len(load_records())) == (2, 1)


def test_a_full_disk_stops_the_command_and_loses_nothing(icl, fits, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    icl("run method=troubled")
    before = sorted(results_dir().rglob("*"))
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in icl("run method=troubled seeds=9", status=1)
    assert (len(fits()), sorted(results_dir().rglob("*"))) == (2, before)


def test_an_unwritable_folder_is_found_before_training(icl, fits, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ICL_RESULTS_DIR", str(tmp_path / "file/results"))
    assert "set ICL_RESULTS_DIR" in icl("run method=troubled", status=1)
    assert fits() == []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("dataset=thyriod", "Did you mean 'thyroid'"),
        ("method=knnn", "Did you mean 'knn'"),
        ("method=mine", "A YAML file of your own belongs in"),
        ("protocol=zscor", "Did you mean 'zscore'"),
        ("seed=3", "Did you mean 'seeds'"),
        ("method.tauu=1", "Did you mean 'tau'"),
        ("protocol.scale=zscore", "Did you mean 'scaling'"),
        ("method.random_state=1", "Use seeds=N"),
        ("method.k=13", "k=13"),
        ("seeds=0", "1 or more"),
        ("workers=many", "1 or more"),
        ("method=knn,lof", "Add -m"),
        ("method.k=[1", "Cannot understand"),
        ("wine", "key=value"),
        ("device=cuda:99", "CUDA GPUs"),
        ("method.device=cuda:99", "CUDA GPUs"),
        ("dataset=thyroid", "Missing data"),
        ("dataset=absent.csv", "There is no file"),
        ("hydra/launcher=jobblib", "joblib"),
        ("--config-dir absent", "There is no folder"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing_behind(icl, overrides, message):
    assert message in icl(f"run {overrides}", status=1)
    assert not [path for path in results_dir().rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("power: 2", "_target_"),
        ("_target_: absent.Class", "cannot be imported"),
        ("_target_: troubled.Troubled\npowr: 1", "Did you mean 'power'"),
        ("_target_: [", "line"),
        ("_target_: argparse.ArgumentParser", "no decision_function"),
    ],
)
def test_a_faulty_method_file_is_explained(icl, own_configs, config, message):
    (own_configs / "method/faulty.yaml").write_text(config)
    assert message in icl("run method=faulty", status=1)


def test_paths_may_be_text(icl):
    icl("run method=random")
    [record] = load_records(str(results_dir()))
    assert len(load_scores(record, str(results_dir()))["scores"]) == 69
