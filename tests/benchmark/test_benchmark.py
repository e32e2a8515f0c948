import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import icl
from icl import benchmarking
from icl.cli.main import main
from icl.core.paths import results_dir
from icl.evaluation.split import make_split
from icl.harness.ledger import published_ledger, read_ledger, write_ledger
from icl.harness.provenance import processor
from icl.harness.published import published_runs
from icl.harness.record import Run
from icl.harness.store import load_records, save_record

NOTEBOOK_CELL = """
import numpy as np

class Centre:
    def fit(self, X):
        self.centre = X.mean(axis=0)
        return self

    def decision_function(self, X):
        return {score}
"""
DISTANCE = "np.abs(X - self.centre).sum(axis=1)"


def from_notebook(score):
    """An instance of a class that has no source file and cannot be imported."""
    namespace = {"__name__": "__main__"}
    exec(NOTEBOOK_CELL.format(score=score), namespace)
    return namespace["Centre"]()


@pytest.fixture(scope="module")
def published_on_wine():
    return [r for r in read_ledger(published_ledger(), ["wine", "wbc"]) if not r.run.variant]


@pytest.fixture(autouse=True)
def ledger(published_on_wine, tmp_path, monkeypatch):
    """A ledger with split 0 of knn and splits 0 and 1 of icl."""
    path = tmp_path / "ledger.jsonl.gz"
    kept = {("knn", 0), ("icl", 0), ("icl", 1)}
    write_ledger([r for r in published_on_wine if (r.run.method, r.run.seed) in kept], path)
    monkeypatch.setattr(benchmarking, "published_ledger", lambda: path)
    return path


def test_a_notebooks_class_is_run_stored_and_run_again_once_edited(capsys):
    def call(score):
        return icl.benchmark({"mine": from_notebook(score)}, "wine", 2, against=["icl", "knn"], workers=1)

    results = call(DISTANCE)
    data = icl.datasets.load("wine")
    split = make_split(data.X, data.y, 1)
    expected = 100 * roc_auc_score(split.y_test, np.abs(split.X_test - split.X_train.mean(0)).sum(1))
    assert results.frame().set_index(["method", "seed"]).auc["mine", 1] == pytest.approx(expected)
    assert results.leaderboard().source.to_dict() == {"mine": "local", "icl": "published", "knn": "both"}
    assert "Run for this table: knn (1 of 2 runs), mine." in repr(results)
    assert "Published runs used: 3. Not published, so run here: knn (1)." in capsys.readouterr().err

    assert call(DISTANCE).frame().equals(results.frame())
    assert "3 already stored, 0 to do" in capsys.readouterr().err
    edited = call(f"-{DISTANCE}").frame().set_index(["method", "seed"]).auc
    assert edited["mine", 1] == pytest.approx(100 - expected) and len(edited) == 6


def test_failures_are_reported_and_the_other_runs_are_kept(capsys):
    detectors = {
        "raises": from_notebook("1 / 0"),
        "nan": from_notebook("np.full(len(X), np.nan)"),
        "lof": from_notebook(DISTANCE),
        "chance": "random",
    }
    board = icl.benchmark(detectors, "wine", [3], workers=1).leaderboard()
    assert board.failed.to_dict() == {"lof": 0, "chance": 0, "nan": 1, "raises": 1}
    messages = capsys.readouterr().err
    assert "ZeroDivisionError" in messages and "non-finite score" in messages
    # The user's "lof" must not pass for the shipped method in later reports.
    assert {r.run.method for r in load_records() if r.status == "finished"} == {"lof (own)", "random"}


def test_arrays_in_memory_give_the_runs_of_the_same_rows_by_name(capsys):
    def aucs(X):
        results = icl.benchmark(["knn"], ["wine", {"x" * 300: (X, wine.y == 1)}], 1, workers=1)
        return {record.run.dataset[:4]: record.metrics["auc"] for record in results}

    wine = icl.datasets.load("wine")
    same = aucs(pd.DataFrame(wine.X))
    assert same["xxxx"] == same["wine"]
    assert aucs(np.asfortranarray(wine.X)) == same and "0 to do" in capsys.readouterr().err
    assert aucs(wine.X[:, :2])["xxxx"] != same["wine"]


def test_an_export_to_a_name_too_long_for_a_folder_is_refused(tmp_path):
    with pytest.raises(icl.IclError, match="Cannot write"):
        icl.benchmark({}, "wine", 1, against=["knn"]).export(tmp_path / ("x" * 300))


def test_retiming_runs_the_cheap_baselines_and_changes_only_their_times(capsys):
    def call(**options):
        return {r.run: r for r in icl.benchmark({}, "wine", 2, against="published", workers=1, **options)}

    before = call()
    assert not load_records()
    save_record(before[Run("wine", "knn", 0)], results_dir())
    after, [local] = call(retime=True), load_records()
    assert local.run == Run("wine", "knn", 0) and "Timed here: knn (1)" in capsys.readouterr().err
    assert [run for run in before if before[run] != after[run]] == [local.run]
    timed = after[local.run]
    assert timed.metrics == before[local.run].metrics and timed.provenance["retimed"]
    assert (timed.seconds, timed.provenance["machine"]) == (
        local.fit_seconds + local.score_seconds,
        processor(),
    )


def test_the_manuals_example(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/benchmark.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example.replace('"odds"', '["wine", "wbc"], workers=1'), {"__name__": "__main__"})
    assert {"mine", "ICL", "KNN"} == set(pd.read_csv("paper/leaderboard.csv")["Method"])


def test_a_published_run_of_other_data_or_another_revision_is_not_used(ledger):
    first, second, *others = sorted(
        load_records(ledger), key=lambda r: (r.run.method != "knn", r.run.dataset)
    )
    assert len(published_runs(ledger, {first.run: (), second.run: ()})) == 2
    write_ledger([replace(first, data={**first.data, "checksum": "0"}), second], ledger)
    assert list(published_runs(ledger, {first.run: (), second.run: ()})) == [second.run]
    write_ledger([replace(second, definition={**second.definition, "revision": 0})], ledger)
    assert not published_runs(ledger, {second.run: ()})


def test_reading_some_datasets_of_a_ledger_equals_filtering_all_of_it(ledger):
    assert read_ledger(ledger, ["wine", "wb"]) == [r for r in read_ledger(ledger) if r.run.dataset == "wine"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detectors": {"mine": "iforst"}}, "Did you mean 'iforest'"),
        ({"against": ["knn_scald"]}, "Did you mean 'knn_scaled'"),
        ({"datasets": "wien"}, "Did you mean 'wine'"),
        ({"datasets": "thyroid"}, "thyroid.mat"),
        ({"protocol": "dta"}, "Did you mean 'dte'"),
        ({"seeds": 0}, "seeds=0"),
        ({"seeds": [0.5]}, "whole numbers"),
        ({"detectors": from_notebook(DISTANCE)}, "Give each detector a name"),
        ({"detectors": {"mine": type(from_notebook(DISTANCE))}}, "Pass an instance"),
        ({"detectors": {"icl": from_notebook(DISTANCE)}, "against": "published"}, "another name"),
        ({"grid": {"knm": {"n_neighbors": [1]}}}, "Did you mean 'knn'"),
        ({"grid": {"knn": {"neighbors": [1]}}}, "Did you mean 'n_neighbors'"),
        ({"grid": {"n_neighbors": [1]}}, "under its detector's name"),
        ({"grid": {"knn": {"n_neighbors": []}}}, "no values"),
        ({"grid": {"knn": {"n_neighbors": [len]}}}, "make_detector"),
        ({"retime": ["lof"], "against": ["icl"]}, "no published run"),
        ({"datasets": (np.eye(2), [0, 1])}, "mine"),
        ({"datasets": {"wine": (np.eye(2), [0, 1])}}, "belongs to a benchmark"),
        ({"datasets": {"a": (np.eye(2), [1, -1])}}, "y == -1"),
        ({"datasets": {"a": (np.eye(2), [0, 0])}}, "some of each"),
        ({"datasets": {"a": (np.eye(2), [0, 1, 0])}}, "one label a row"),
        ({"datasets": {"a": ([[0], [np.nan]], [0, 1])}}, "dataset a: Column 0 holds NaN"),
        ({"datasets": "x" * 300}, "Unknown dataset"),
        ({"datasets": "x" * 300 + ".csv"}, "no file"),
        ({"detectors": {}}, "nothing to run"),
        ({"detectors": {}, "against": "published", "protocol": "dte"}, "No published run"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(arguments, message):
    with pytest.raises(icl.IclError, match=message):
        icl.benchmark(**{"detectors": ["knn"], "datasets": "wine", **arguments})
    assert not load_records()


def test_the_command_writes_a_papers_files_from_published_runs_alone(tmp_path, capsys, published_on_wine):
    out = tmp_path / "my paper, (v2)"
    assert main(["compare", "methods=[published]", "datasets=[wine,wbc]", "metric=f1", f"out={out}"]) == 0
    f1 = np.mean([r.metrics["f1"] for r in published_on_wine if r.run.method == "icl" and r.run.seed < 2])
    assert f"{f1:.1f}" in (out / "leaderboard.tex").read_text() and f"{f1:.1f}" in capsys.readouterr().out
    assert len(list(out.glob("*.pdf"))) == 4
    assert not load_records()
    (out / "my_own.tex").touch()
    assert main(["compare", "datasets=wine", f"out={out}"]) == 0
    assert not list(out.glob("*.pdf")), "figures of the earlier call must not stay beside the new table"
    assert (out / "my_own.tex").exists() and "Too few shared datasets" in capsys.readouterr().out
    assert main(["compare", "metric=auroc"]) == 1 and "Did you mean 'auc'" in capsys.readouterr().err


@pytest.mark.parametrize(("shift", "outcome"), [(0, "1/1 pass"), (-20, "0/1 fail")])
def test_the_command_checks_a_repeated_run_against_the_stored_one(
    published_on_wine, tmp_path, capsys, shift, outcome
):
    def output():
        assert main(["compare", "methods=[published]", "datasets=wine", f"out={tmp_path / 'paper'}"]) == 0
        return " ".join(capsys.readouterr().out.split())

    assert "beside the stored ones" not in output()
    (stored,) = (r for r in published_on_wine if r.run == Run("wine", "knn", 0))
    save_record(
        replace(stored, metrics={**stored.metrics, "auc": stored.metrics["auc"] + shift}), results_dir()
    )
    text = output()
    assert f"{stored.metrics['auc'] + shift:.1f} {outcome}" in text
    assert ("KNN fails: AUC -20.0 on wine" in text) == bool(shift)
