import csv
import html
import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from icl.cli.main import main
from icl.harness.experiment import load_experiment
from icl.harness.ledger import write_ledger
from icl.papers.experiments import draw_experiment
from icl.report import Results, build

DOCS = Path(__file__).parents[2] / "docs/statistics.md"
ODD_NAME = "<img src=x>$_{&"
PROBE = """<script>onload = () => { document.body.textContent = JSON.stringify({
  images: [...document.images].map(image => image.naturalWidth),
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - innerWidth,
  dead: [...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length,
  verdicts: document.querySelectorAll(".claims tbody tr").length,
  headings: [...document.querySelectorAll("#section-comparison thead th")].map(th => th.textContent),
}) }</script>"""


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


def test_the_page_stands_alone_in_chromium(full_report, chromium):
    folder = full_report[0]
    page = (folder / "report.html").read_text("utf-8")
    # The page forbids scripts, the probe included.
    dom = chromium(page.replace("default-src 'none'; ", "", 1) + PROBE, "--window-size=600,800")
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    assert len(seen["images"]) == len(list(folder.glob("*.png")))
    assert min(seen["images"]) > 500
    assert seen["requests"] == seen["dead"] == 0
    assert seen["overflow"] <= 0
    assert seen["verdicts"] == len((folder / "verdict.csv").read_text("utf-8").splitlines()) - 1
    assert ODD_NAME in seen["headings"]


def test_the_documented_commands(results, runs, tmp_path, monkeypatch):
    ledger = tmp_path / "results/published/ledger.jsonl.gz"
    write_ledger(runs("wine", "icl", [91, 93]), ledger)
    monkeypatch.setattr("icl.cli.report.published_ledger", lambda: ledger)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^icl (report.*)", DOCS.read_text("utf-8"), re.MULTILINE)
    assert [main(shlex.split(command, comments=True)) for command in commands] == [0] * 5
    assert "95.0$\\pm$7.1" in (results / "table3.tex").read_text("utf-8")
    assert "mine [yours]" in (results / "against-published.md").read_text("utf-8")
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
    for path, text in re.findall(r"```\w+\n# (mine/\S+)\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    monkeypatch.setenv("ICL_CONFIG_DIR", str(tmp_path / "mine"))
    records = runs("wine", "knn", [80, 60]) + runs("wbc", "knn", [40]) + runs("wine", "copod", [20])
    (figure,) = draw_experiment(load_experiment("speed"), records + runs("glass", "knn", [0]))
    # The made-up runs take 1.5 s, their AUC is 50 + F1 / 2, and glass is not in the experiment.
    assert figure.draw.axes[0].collections[0].get_offsets().tolist() == [[1.5, 60], [1.5, 77.5]]
    write_ledger(records, tmp_path / "runs.jsonl.gz")
    assert (
        main(["report", "speed", "--results", str(tmp_path / "runs.jsonl.gz"), "--out", str(tmp_path)]) == 0
    )
    assert (tmp_path / "speed.pdf").read_bytes().startswith(b"%PDF")
    assert "(speed.png)" in (tmp_path / "speed.md").read_text("utf-8")


def test_both_kinds_of_drawing_function(runs, tmp_path, monkeypatch):
    (tmp_path / "own_tables.py").write_text(
        "from icl.report import Results, Table\n"
        "def of_frame(runs):\n    return runs.pivot_table('f1', 'dataset', 'method')\n"
        "def of_records(experiment, records):\n"
        "    mean = Results(experiment.select(records)).score('wine', 'knn').mean\n"
        "    return [Table('t', 'T', ['Seeds', 'Mean'], [[len(records + []), mean]])]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = [
        draw_experiment(
            replace(load_experiment("table3"), draw=f"own_tables.{name}"), runs("wine", "knn", [1, 2])
        )
        for name in ("of_frame", "of_records")
    ]
    assert [(table.columns, table.rows) for (table,) in found] == [
        (["dataset", "knn"], [["wine", 1.5]]),
        (["Seeds", "Mean"], [[2, 1.5]]),
    ]


def test_figures_drawn_by_several_processes_have_the_same_bytes(runs, monkeypatch):
    records = [record for k in (1, 2) for record in runs("wine", "mine", [k], {"k": k})]
    records += [
        record for name in ("wine", "wbc") for record in runs(name, "knn", [5]) + runs(name, "lof", [6])
    ]
    report = build.Report(Results(records))
    report.add_comparisons()
    alone = report.files(["svg"])
    monkeypatch.setattr(build, "cpu_count", lambda: 2)
    monkeypatch.setattr(build, "_FIGURES_PER_WORKER", 1)
    assert report.files(["svg"]) == alone
    assert (len(alone), report.problems) == (4, [])
