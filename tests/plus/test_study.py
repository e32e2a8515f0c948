"""The development study, the timing script, and the experiment's tables."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import icl
from icl.evaluation.metrics import evaluate
from icl.harness.experiment import load_experiment
from icl.harness.record import Record
from icl.papers.experiments import draw_experiment
from icl.report import Claim, Table

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script(monkeypatch):
    """Imports a module of scripts/, which is not installed, as `python -m` does from the root."""
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"scripts.{name}")


def test_clean_tasks_train_on_normal_rows_and_contaminated_ones_keep_to_their_cap(script):
    planned = list(script("development.tasks").tasks({}, ["Synthetic"], splits=2))
    assert len(planned) == 2 * 2 * 24
    counts = {(task.contaminated, task.seed, task.split.y_train.sum()) for task in planned}
    assert counts == {(False, 100, 0), (False, 101, 0), (True, 100, 48), (True, 101, 16)}


def test_the_study_reports_what_the_shipped_detector_scores(tmp_path, script):
    tasks = script("development.tasks")
    X, y = script("development.synthetic").generate("relation", "plain", seed=0, n=120)
    np.savez(tmp_path / "toy.npz", X=X, y=y)
    script("develop_plus").main(
        [str(tmp_path), "--out", str(tmp_path), "--splits=1", "--groups=Real", "--catalogue"]
    )
    found = pd.read_csv(tmp_path / "icl_plus_development.csv").query("variant == 'icl_plus'")
    clean = next(tasks.tasks(tasks.real_sets(tmp_path, []), ["Real"], 1))
    detector = icl.make_detector("icl_plus", clean.seed, device="cpu").fit(clean.split.X_train)
    auc = evaluate(clean.split.y_test, detector.decision_function(clean.split.X_test))["auc"]
    assert found["auc"].iloc[0] == pytest.approx(auc, abs=0.01)


def test_the_study_names_a_folder_without_sets(tmp_path, script):
    with pytest.raises(SystemExit, match="holds no .npz files"):
        script("develop_plus").main([str(tmp_path)])


def test_the_experiment_keeps_its_protocols_apart():
    experiment = load_experiment("icl_plus")
    assert {claim.verdict for claim in draw_experiment(experiment, []) if isinstance(claim, Claim)} == {
        "too few runs"
    }

    def record(run):
        value = 70 + run.seed + run.method.startswith("icl_plus") * (-5 if run.protocol else 5)
        facts = {"data": {}, "diagnostics": {}, "details": {}, "provenance": {}}
        return Record(run, "finished", {"f1": value, "auc": value}, 1.0, 1.0, "cpu", **facts)

    outputs = draw_experiment(experiment, [record(run) for run in experiment.runs() if run.seed < 3])
    means = {
        table.name: [cell.mean for cell in table.footer[0][1:]]
        for table in outputs
        if isinstance(table, Table) and table.footer
    }
    assert means["icl_plus_f1"] == [76, 71, 71] and means["icl_plus_unsupervised_auc"] == [66, 71, 71]
    verdicts = [claim.verdict for claim in outputs if isinstance(claim, Claim)]
    assert verdicts == ["holds", "holds", "does not hold", "does not hold"]
