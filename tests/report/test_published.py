"""The committed tables, verdict and README must follow from the committed ledger."""

import io
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from icl.harness.ledger import write_ledger
from icl.harness.store import load_records
from icl.report import Figure
from icl.report.everything import Report
from icl.report.publish import END, START, published_files, published_report, with_results
from icl.report.render.style import render

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "results/published"
REMEDY = "is out of date: run python -m scripts.publish_report"


@pytest.fixture(scope="module")
def report():
    ledger = FOLDER / "ledger.jsonl.gz"
    if not ledger.exists() and not (FOLDER / "verdict.md").exists():
        pytest.skip("this checkout has no published results")
    return published_report(load_records(ledger))


def test_the_tables_and_the_verdict(report):
    expected = published_files(report, with_pictures=False)
    committed = {path.name: path.read_bytes() for path in FOLDER.iterdir() if path.suffix in (".md", ".csv")}
    differing = [name for name, content in expected.items() if committed.get(name) != content]
    assert not differing, f"{sorted(differing)} {REMEDY}"


def test_the_readmes_table_and_pictures(report):
    readme = (ROOT / "README.md").read_text("utf-8")
    assert with_results(readme, report) == readme, f"README.md {REMEDY}"
    figures = {o.name: o for section in report.sections for o in section.outputs if isinstance(o, Figure)}
    assert {path.stem for path in FOLDER.glob("*.png")} >= figures.keys(), f"A figure {REMEDY}"
    for name in re.findall(r"results/published/([\w.-]+)\.png", readme):
        drawn = imread(io.BytesIO(render(figures[name], ["png"])["png"]))
        # Edges may be smoothed differently on another processor; a moved line changes far more.
        assert np.mean(np.abs(drawn - imread(FOLDER / f"{name}.png")) > 0.25) < 1e-4, f"{name} {REMEDY}"


def test_the_folder_is_under_ten_megabytes(report):
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10_000_000


def test_publishing_rewrites_only_its_own_files_and_its_part_of_the_readme(runs, tmp_path):
    ledger, readme = tmp_path / "published/ledger.jsonl.gz", tmp_path / "README.md"
    write_ledger(runs("wine", "knn", [80, 90]), ledger)
    readme.write_text(f"Before\n{START}\nold\n{END}\nAfter\n")
    for name, text in {"README.md": "[Gone](gone.md)", "gone.md": "", "gone.csv": "", "notes.md": ""}.items():
        (ledger.parent / name).write_text(text)

    runpy.run_path(str(ROOT / "scripts/publish_report.py"))["main"](
        ["--ledger", str(ledger), "--readme", str(readme)]
    )

    text = readme.read_text("utf-8")
    assert text.startswith(f"Before\n{START}\n| Method")
    assert text.endswith(f"{END}\nAfter\n")
    assert "| KNN | 85.0 | 94.0 | 92.5 | – | 2 |" in text
    names = {path.name for path in ledger.parent.iterdir()}
    assert {"notes.md", "table3.md", "verdict.md", "report.html", "runs.csv"} <= names
    assert not {"gone.md", "gone.csv", "table3.tex"} & names


def test_the_readmes_means_cover_all_of_icls_datasets_and_name_what_cannot(papers_cells):
    text = with_results(f"{START}{END}", Report(papers_cells))
    assert "| ICL | 69.7 | 69.7 | 84.8 | 89.7 | 3 |" in text
    assert "same 30 datasets" in text
    assert "Left out for their gaps: DROCC (Thyroid), " in text


def test_the_readme_also_gives_the_means_over_datasets_that_icl_lacks(runs):
    records = runs("wine", "icl", [90])
    for dataset, f1 in {"wine": 80, "glass": 10, "pima": 60}.items():
        records += runs(dataset, "knn", [f1]) + runs(dataset, "knn_scaled", [f1 + 1])
    text = with_results(f"{START}{END}", Report(records))
    assert "same 1 dataset," in text
    assert "all 3 datasets: KNN (scaled) 51.0, KNN 50.0 (the paper's: 56.8)." in text


def test_methods_that_lack_a_dataset_do_not_narrow_those_means(runs):
    records = runs("wine", "icl", [90])
    for dataset, f1 in {"wine": 80, "glass": 10, "pima": 60}.items():
        records += runs(dataset, "knn", [f1]) + runs(dataset, "knn_scaled", [f1 + 1])
    for method in ("goad_kdd", "goad_thyroid", "drocc_thyroid"):
        records += runs("wine", method, [30]) + runs("glass", method, [20])
    text = with_results(f"{START}{END}", Report(records))
    assert "all 3 datasets: KNN (scaled) 51.0, KNN 50.0 (the paper's: 56.8)." in text
