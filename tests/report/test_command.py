import csv
import math
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from icl.cli.main import main
from icl.core.errors import InputError
from icl.harness.experiment import load_experiment
from icl.harness.ledger import write_ledger
from icl.papers.experiments import draw_experiment
from icl.render.outputs import Section
from icl.report import Figure, Results, Score, Table
from icl.report.build import Report

DOCS = Path(__file__).parents[2] / "docs/statistics.md"
ODD_NAME = "<img src=x>$_{&"


@pytest.fixture
def results(runs):
    folder = Path(os.environ["ICL_RESULTS_DIR"])
    write_ledger(runs("wine", "knn", [90, 100]) + runs("wine", "mine", [80, 70]), folder / "a.jsonl.gz")
    return folder


@pytest.fixture(scope="module")
def full_report(runs, tmp_path_factory):
    """One whole report, made by a fresh process that must not import PyTorch or numba."""
    folder = tmp_path_factory.mktemp("full")
    records = [
        r for name in ("wine", "pumps") for method in ("knn", ODD_NAME) for r in runs(name, method, [60, 70])
    ]
    records += runs("wine", "knn", [50], {"n_neighbors": 3})
    records += runs("glass", "knn", [None], status="failed", error="Out of memory")
    write_ledger(records, folder / "a.jsonl.gz")
    code = (
        "import sys; sys.modules.update(numba=None); from icl.cli.main import main; "
        "status = main(sys.argv[1:]); sys.exit(status or 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", code, "report", "--html", "--formats", "md,csv", "--results", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_runs_csv_has_a_row_for_each_finished_run(full_report):
    rows = list(csv.DictReader((full_report[0] / "runs.csv").read_text("utf-8").splitlines()))
    assert len(rows) == 9
    assert dict(list(rows[-1].items())[:10]) == {
        "dataset": "wine",
        "method": "knn",
        "variant": "n_neighbors=3",
        "seed": "0",
        "f1": "50",
        "auc": "75",
        "average_precision": "50",
        "fit_seconds": "1",
        "score_seconds": "0.5",
        "device": "cpu",
    }


def test_the_report_has_what_was_run_and_says_what_failed(full_report):
    folder, printed = full_report
    names = {path.name for path in folder.iterdir()}
    assert {"table2.md", "table3.csv", "comparison.md", "sweep-knn-n_neighbors.png", "verdict.md"} <= names
    assert "table1.md" not in names
    assert "Out of memory" in (folder / "failures.md").read_text("utf-8")
    assert "65.0±7.1" in printed
    assert "1 run failed" in printed
    for link in re.findall(r"\]\((.*?)\)", (folder / "verdict.md").read_text("utf-8")):
        assert link in names


def test_the_documented_commands(results, runs, tmp_path, monkeypatch):
    ledger = tmp_path / "results/published/ledger.jsonl.gz"
    write_ledger(runs("wine", "icl", [91, 93]), ledger)
    monkeypatch.setattr("icl.cli.report.published_ledger", lambda: ledger)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^icl (report.*)", DOCS.read_text("utf-8"), re.MULTILINE)
    assert [main(shlex.split(command, comments=True)) for command in commands] == [0] * 5
    assert "95.0$\\pm$7.1" in (results / "table3.tex").read_text("utf-8")
    assert "| mine | KNN | ICL |" in (results / "against-published.md").read_text("utf-8")
    assert "92.0$\\pm$1.4" in (tmp_path / "paper/table2.tex").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tabel2", "Did you mean 'table2'"),
        ("--formats pdg", "Unknown format"),
        ("--results nowhere", "no stored runs in nowhere"),
        ("--results file", "Cannot read the ledger"),
        ("--out file/folder", "Cannot write"),
        ("--config-dir nowhere", "There is no folder"),
    ],
)
def test_bad_arguments_name_their_cause_and_write_nothing(
    results, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("text")
    assert main(["report", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in results.iterdir()] == ["a.jsonl.gz"]


def test_an_experiment_that_cannot_be_drawn_costs_no_other(results, tmp_path, monkeypatch, capsys):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/broken.yaml").write_text("draw: math.sqrt\nruns: []")
    monkeypatch.setenv("ICL_CONFIG_DIR", str(tmp_path))
    assert main(["report", "broken", "table3"]) == 1
    assert "broken (TypeError" in capsys.readouterr().err
    assert (results / "table3.md").exists()


def test_without_runs_the_published_ledger_is_drawn_apart_and_said_to_be(runs, tmp_path, monkeypatch, capsys):
    write_ledger(runs("wine", "icl", [91, 93]), tmp_path / "ledger.jsonl.gz")
    monkeypatch.setattr("icl.cli.report.published_ledger", lambda: tmp_path / "ledger.jsonl.gz")
    assert main(["report", "--formats", "md"]) == 0
    lines, folder = capsys.readouterr().out.splitlines(), Path(os.environ["ICL_RESULTS_DIR"])
    assert "published ledger" in lines[0] and len(lines) <= 20
    assert "92.0±1.4" in (folder / "from-ledger/table2.md").read_text("utf-8")
    assert [path.name for path in folder.iterdir()] == ["from-ledger"]


def test_the_manuals_own_figure(runs, tmp_path, monkeypatch):
    page = DOCS.with_name("extending.md").read_text("utf-8")
    files = dict(re.findall(r"```\w+\n# (mine/\S+)\n(.*?)```", page, re.DOTALL))
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert len((files["mine/experiment/power.yaml"] + files["mine/figures.py"]).splitlines()) <= 30
    monkeypatch.setenv("ICL_CONFIG_DIR", str(tmp_path / "mine"))
    # AUC is 50 + F1 / 2. The experiment has neither a fourth seed nor glass.
    records = runs("wine", "centroid", [80, 60, 70, 0]) + runs("wine", "centroid", [20], {"power": 4})
    records += runs("glass", "centroid", [0])
    figure, table = draw_experiment(load_experiment("power"), records)
    assert figure.draw.axes[0].lines[0].get_xydata().tolist() == [[2, 85], [4, 60]]
    assert (table.columns, table.rows) == (
        ["power", "wine"],
        [[2, Score(85, form=".4g")], [4, Score(60, form=".4g")]],
    )
    write_ledger(records, tmp_path / "runs.jsonl.gz")
    assert (
        main(["report", "power", "--results", str(tmp_path / "runs.jsonl.gz"), "--out", str(tmp_path)]) == 0
    )
    assert (tmp_path / "power.pdf").read_bytes().startswith(b"%PDF")
    assert "(power.png)" in (tmp_path / "power.md").read_text("utf-8")


def test_a_drawing_function_takes_the_frame_and_may_return_a_claim(runs, tmp_path, monkeypatch):
    (tmp_path / "own_tables.py").write_text(
        "from icl.report import Claim\n"
        "def of_frame(runs):\n"
        "    return Claim(runs.attrs['experiment'].name, 'Text', '', f'{runs.f1.mean()}', '', 'holds', '')\n"
        "def of_records(experiment, records): ...\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    experiment, records = load_experiment("table3"), runs("wine", "knn", [1, 2])
    (claim,) = draw_experiment(replace(experiment, draw="own_tables.of_frame"), records)
    assert (claim.source, claim.ours) == ("table3", "1.5")
    with pytest.raises(InputError, match="must take one argument, the DataFrame"):
        draw_experiment(replace(experiment, draw="own_tables.of_records"), records)


def test_a_figure_that_fails_leaves_its_page_and_costs_no_other_output():
    report = Report(Results([]))
    report.add(
        Section("both", "Both", [Figure("bad", "Bad", math.sqrt), Table("good", "Good", ["A"], [[1]])])
    )
    files = report.files(["md", "png"])
    assert files.keys() == {"runs.csv", "good.md", "both.md"} and b"bad.png" not in files["both.md"]
    assert [problem[:14] for problem in report.problems] == ["bad (TypeError"]
