"""What `icl reproduce` prints before and after its runs."""

import re
import subprocess
import sys

import pytest

from icl.harness.experiment import load_experiment
from icl.harness.ledger import write_ledger
from icl.papers import printed as papers
from icl.report import Results, reproduction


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
    assert "wine KNN 94.0 90.0 85.0 75.0 2" in printed
    assert "1 agree in F1 and AUC to one decimal and 1 do not, by at most 20.0 points" in printed
    assert page == tmp_path / "table3.md"
    assert "| 75.0±7.1 |" in page.read_text("utf-8")
    assert len((tmp_path / "runs.csv").read_text("utf-8").splitlines()) == 3


def test_many_cells_are_averaged_by_method_over_the_users_datasets(runs):
    own = Results(record for name in papers.DATASETS[:21] for record in runs(name, "knn", [10]))
    stored = Results(r for n, name in enumerate(papers.DATASETS) for r in runs(name, "knn", [n, n + 2]))
    (table,) = reproduction.side_by_side(load_experiment("table3"), own, stored)
    ((label, datasets, _, *means, count),) = table.rows
    assert (label, datasets, means, count) == ("KNN", 21, ["11.0", "10.0", "10.0"], 21)


def test_only_runs_of_the_same_data_and_method_are_checked(runs):
    stored = Results(runs("wine", "knn", [80, 90]))
    assert "2 can be checked" in (
        agreeing := reproduction.agreement_with_stored(runs("wine", "knn", [80, 90, 5]), stored)
    )
    assert "all agree" in agreeing
    for other in ({"data": {"checksum": "other"}}, {"definition": {"revision": 2}}):
        assert reproduction.agreement_with_stored(runs("wine", "knn", [80], **other), stored).startswith(
            "None"
        )
