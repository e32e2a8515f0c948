"""What `icl reproduce` prints before and after its runs."""

import re
import subprocess
import sys

import pytest

from icl.harness.experiment import load_experiment
from icl.harness.ledger import write_ledger
from icl.papers import printed as papers
from icl.report import reproduction


@pytest.fixture
def ledger(runs, tmp_path, monkeypatch):
    write_ledger(runs("wine", "knn", [80, 90, 100]), tmp_path / "ledger.jsonl.gz")
    monkeypatch.setattr(reproduction, "published_ledger", lambda: tmp_path / "ledger.jsonl.gz")


def test_the_stored_table2_fits_100_columns_and_loads_nothing_heavy():
    code = (
        "import sys; from icl.harness.experiment import load_experiment; "
        "from icl.report.reproduction import show_published; show_published([load_experiment('table2')]); "
        "sys.exit(' '.join({'matplotlib', 'scipy.stats', 'sklearn', 'torch'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "the project's stored runs, not yours" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    (wine,) = re.findall("^wine .*", done.stdout, re.MULTILINE)
    assert wine.count("±") == 8


def test_the_three_sources_stand_side_by_side_and_the_files_hold_only_the_users(
    ledger, runs, tmp_path, capsys
):
    page = reproduction.conclude_report([load_experiment("table3")], runs("wine", "knn", [80, 70]), tmp_path)
    printed = " ".join(capsys.readouterr().out.split())
    assert "KNN wine 94.0 90.0 85.0 75.0 1/2 pass" in printed
    assert page == tmp_path / "table3.md"
    assert "| 75.0±7.1 |" in page.read_text("utf-8")
    assert len((tmp_path / "runs.csv").read_text("utf-8").splitlines()) == 3


def test_a_long_comparison_ends_with_icls_own_runs(runs, tmp_path, monkeypatch, capsys):
    stored = [r for name in papers.DATASETS[:21] for r in runs(name, "knn", [10, 11, 12])]
    write_ledger(stored + runs("wine", "icl", [80, 90, 100]), tmp_path / "ledger.jsonl.gz")
    monkeypatch.setattr(reproduction, "published_ledger", lambda: tmp_path / "ledger.jsonl.gz")
    reproduction.conclude_report([load_experiment("table3")], stored + runs("wine", "icl", [70]), tmp_path)
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.split() == ["ICL", "wine", "90.0", "90.0", "80.0", "70.0", "0/1", "pass"]


def test_borrowed_runs_are_drawn_but_are_not_called_yours(ledger, runs, tmp_path, capsys):
    own, borrowed = runs("wine", "copod", [60]), runs("wine", "knn", [80, 90, 100])
    page = reproduction.conclude_report([load_experiment("table3")], own, tmp_path, borrowed)
    text = page.read_text("utf-8")
    assert "90.0±10.0" in text and "KNN include those stored" in text
    assert "None of your runs has a stored run" in capsys.readouterr().out
