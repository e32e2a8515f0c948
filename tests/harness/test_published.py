"""Published runs are reused, their scores recomputed, and a contributed ledger checked."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from icl import datasets
from icl.core.errors import IclError
from icl.core.paths import results_dir
from icl.harness import session
from icl.harness.ledger import published_ledger, read_ledger, write_ledger
from icl.harness.published import published_runs
from icl.harness.record import Run
from icl.harness.row_scores import row_scores
from icl.harness.store import load_records
from scripts import check_ledger

pytestmark = pytest.mark.usefixtures("inline_workers")


@pytest.fixture(scope="module")
def stored():
    run = Run("wine", "knn_scaled", 1)
    return published_runs(published_ledger(), {run: ()})[run]


def test_a_published_run_serves_its_twin_but_not_a_measure_that_it_lacks(stored, tmp_path):
    write_ledger([stored], ledger := tmp_path / "a.jsonl.gz")
    twin = replace(stored.run, dataset="adbench_wine")
    assert published_runs(ledger, {twin: ()}, [twin])[twin].metrics == stored.metrics
    assert not published_runs(ledger, {twin: ()}) and not published_runs(ledger, {stored.run: ["emmv"]})


def test_a_published_runs_scores_are_recomputed_once_and_checked(stored, capsys):
    slow = replace(stored, fit_seconds=600, provenance={"machine": "a desk"})
    arrays = row_scores(slow.renamed("mine"))
    assert capsys.readouterr().err.startswith(
        "The scores of knn_scaled on wine, seed 1 are not kept. It took 10 min"
    )
    labels = datasets.load("wine").y[arrays["test_rows"]]
    assert 100 * roc_auc_score(labels, arrays["scores"]) == pytest.approx(stored.metrics["auc"])
    assert row_scores(slow)["scores"].tolist() == arrays["scores"].tolist() and not capsys.readouterr().err
    next(results_dir().rglob("*.npz")).write_bytes(b"damaged")
    assert row_scores(stored)["scores"].tolist() == arrays["scores"].tolist()
    with pytest.raises(IclError, match="but 50.00 is stored"):
        row_scores(replace(stored, metrics={"auc": 50.0}))
    with pytest.raises(IclError, match="have changed"):
        row_scores(replace(stored, definition={**stored.definition, "revision": 0}))


def test_a_study_runs_only_the_added_method(icl, fits):
    command = "reproduce table3 add=[troubled] methods=[knn_scaled] datasets=[wine] seeds=2"
    assert "Published runs used: 2" in icl(command)
    assert [record.run.method for record in load_records()] == ["troubled"] * 2
    table = (results_dir() / "table3.md").read_text("utf-8")
    assert "troubled" in table and "KNN (scaled)" in table
    icl(f"{command} published=false report=false")
    assert len(load_records()) == 4


def test_a_folder_that_cannot_be_written_is_refused_only_if_a_run_is_missing(icl, fits, monkeypatch):
    def refuse(folder):
        raise IclError("read-only")

    command = "reproduce table3 methods=[troubled] datasets=[wine] report=false"
    icl(f"{command} seeds=1")
    monkeypatch.setattr(session, "require_writable", refuse)
    icl(f"{command} seeds=1")
    assert "read-only" in icl(f"{command} seeds=2", status=1)


def test_a_contributed_ledger_passes_only_with_its_true_numbers(icl, fits, tmp_path, capsys):
    icl("run dataset=wine method=troubled seeds=3")
    write_ledger(load_records(), ledger := tmp_path / "mine.jsonl.gz")
    assert check_ledger.main([str(ledger), "--sample", "2"]) == 0
    assert "2 of 2 runs agree" in capsys.readouterr().out and len(fits()) == 5
    first, *others = read_ledger(ledger)
    write_ledger([replace(first, metrics={**first.metrics, "f1": first.metrics["f1"] + 1}), *others], ledger)
    assert (
        check_ledger.main([str(ledger)]) == 1 and "FAIL  troubled on wine, seed 0" in capsys.readouterr().out
    )
    write_ledger([replace(first, data={**first.data, "checksum": "other"}), *others], ledger)
    assert check_ledger.main([str(ledger)]) == 1 and "have changed" in capsys.readouterr().err


def test_a_clone_runs_without_an_editable_install_and_on_a_windows_code_page():
    """-S skips the .pth files, through which an editable install finds configs/ and baselines/."""
    root = Path(__file__).parents[2]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-S", "-m", "icl", "reproduce", "datasets=[wine]"]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True)
    assert done.returncode == 0 and b"table2" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "line", ["run dataset=NAME.csv", "run hydra.run.dir=NAME", "run -cd NAME", "reproduce table3 skip=NAME"]
)
def test_a_name_too_long_for_a_file_is_refused(icl, line):
    method = " method=random" * line.startswith("run")
    assert "x" * 300 in icl(line.replace("NAME", "x" * 300) + method, status=1)
