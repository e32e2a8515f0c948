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
from icl.papers.claims import statements
from icl.papers.verdict import Verdicts
from icl.render.style import render
from icl.report import Figure, Results
from icl.report.publish import END, START, published_files, published_report, with_results

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "results/published"
REMEDY = "is out of date: run python -m scripts.publish_report"


@pytest.fixture(scope="module")
def report():
    ledger = FOLDER / "ledger.jsonl.gz"
    if not ledger.exists() and not (FOLDER / "verdict.md").exists():
        pytest.skip("this checkout has no published results")
    return published_report(load_records(ledger))


@pytest.fixture(scope="module")
def verdicts(report):
    return report.verdicts()


def test_the_readme_and_the_verdict_open_with_the_same_five_short_sentences(verdicts):
    assert len(verdicts.answer) == 5 and "too few runs" not in " ".join(verdicts.answer)
    assert max(len(sentence.split()) for sentence in verdicts.answer) <= 30
    assert (FOLDER / "verdict.md").read_text("utf-8").split("\n\n")[1] == verdicts.answer_markdown
    assert f"{START}\n{verdicts.answer_markdown}" in (ROOT / "README.md").read_text("utf-8")


def test_every_claim_is_judged_and_links_to_the_evidence_that_it_names(verdicts):
    assert sorted(entry.claim.id for entry in verdicts.entries) == sorted(statements())
    for entry in verdicts.entries:
        assert entry.evidence or entry.claim.verdict == "too few runs", entry.claim.id
        assert bool(entry.claim.command) == (entry.claim.verdict == "too few runs")


def test_no_published_page_calls_the_blend_a_variant_of_icl():
    pages = [ROOT / "README.md", FOLDER / "report.html", *FOLDER.rglob("*.md")]
    assert [page.name for page in pages if "ICL+" in page.read_text("utf-8")] == []


def test_the_tables_and_the_verdict(report, verdicts):
    expected = published_files(report, verdicts, with_pictures=False)
    committed = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in FOLDER.rglob("*.*")}
    for name, content in expected.items():
        for link in re.findall(r"\]\((.*?)\)", content.decode()) if name.endswith(".md") else []:
            assert (FOLDER / name).parent.joinpath(link).exists(), f"{name} links to {link}"
    differing = [name for name, content in expected.items() if committed.get(name) != content]
    assert not differing, f"{sorted(differing)} {REMEDY}"


def test_the_readmes_table_and_pictures(report, verdicts):
    readme = (ROOT / "README.md").read_text("utf-8")
    assert with_results(readme, report.results, verdicts) == readme, f"README.md {REMEDY}"
    figures = {o.name: o for section in report.sections for o in section.outputs if isinstance(o, Figure)}
    assert {path.stem for path in FOLDER.rglob("*.png")} >= figures.keys(), f"A figure {REMEDY}"
    for name in re.findall(r"results/published/([\w.-]+)\.png", readme):
        drawn = imread(io.BytesIO(render(figures[name], ["png"])["png"]))
        # Edges may be smoothed differently on another processor; a moved line changes far more.
        assert np.mean(np.abs(drawn - imread(FOLDER / f"{name}.png")) > 0.25) < 1e-4, f"{name} {REMEDY}"


def test_the_folder_is_under_ten_megabytes(report):
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 10_000_000


def test_publishing_rewrites_only_its_own_files_and_its_part_of_the_readme(runs, tmp_path):
    ledger, readme = tmp_path / "published/ledger.jsonl.gz", tmp_path / "README.md"
    write_ledger(runs("wine", "knn", [80, 90]), ledger)
    readme.write_text(f"Before\n{START}\nold\n{END}\nAfter\n")
    for name, text in {
        "README.md": "[Gone](gone.md)",
        "gone.md": "",
        "gone.csv": "",
        "notes.md": "",
        "more/old.csv": "",
    }.items():
        (ledger.parent / name).parent.mkdir(exist_ok=True)
        (ledger.parent / name).write_text(text)

    runpy.run_path(str(ROOT / "scripts/publish_report.py"))["main"](
        ["--ledger", str(ledger), "--readme", str(readme)]
    )

    text = readme.read_text("utf-8")
    assert text.startswith(f"Before\n{START}\n- There are too few runs")
    assert text.endswith(f"{END}\nAfter\n")
    assert "| KNN | 85.0 | 94.0 | 92.5 | – | 2 |" in text
    names = {path.name for path in ledger.parent.rglob("*")}
    assert {"notes.md", "table3.md", "verdict.md", "report.html", "runs.csv"} <= names
    assert not {"gone.md", "gone.csv", "old.csv", "table3.tex"} & names


def test_the_readmes_means_cover_all_of_icls_datasets_and_name_what_cannot(papers_cells):
    text = with_results(f"{START}{END}", Results(papers_cells), Verdicts([], {}, [], 0))
    assert "| ICL | 69.7 | 69.7 | 84.8 | 89.7 | 3 |" in text
    assert "same 30 datasets" in text
    assert "Left out for their gaps: DROCC (Thyroid), " in text
