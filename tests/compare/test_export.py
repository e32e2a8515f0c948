"""A leaderboard as the files of a paper."""

import re
import shutil
import subprocess
from importlib import resources

import pytest

import icl
from icl.core.methods import method_names
from icl.report import Results

ODD = "<b>$a_1^$ &\x1b[31m 50%"
DATASETS = icl.datasets.suite("adbench")[:6]


@pytest.fixture(scope="module")
def folder(records, tmp_path_factory):
    """Two exports, whose folders end in the same name."""
    own, stored = (
        [r for method, auc in aucs.items() for r in records(method, dict.fromkeys(DATASETS, [auc, auc + 1]))]
        for aucs in ({"mine": 80, "IForest": 60, ODD: 50}, {"knn_scaled": 90, "iforest": 70})
    )
    root, results = tmp_path_factory.mktemp("papers"), Results(own, stored)
    results.export(root / "a/my paper", highlight="mine", reference="mine")
    labels = {"mine": r"Ours ($\alpha = 1$)"}
    results.export(root / "b/my paper", methods=["mine", "iforest"], labels=labels, math=True)
    return root


def text(folder, name):
    return (folder / name).read_text("utf-8")


def test_the_main_table_marks_rows_and_cells_and_names_its_suite(folder):
    table = text(folder, "a/my paper/leaderboard.tex")
    (row,) = (line for line in table.splitlines() if r"\rowcolor" in line)
    assert row.startswith(r"\rowcolor[gray]{0.9} mine &") and r"\underline{80.5} & \underline{40.2}" in row
    assert r"\textbf{90.5} & \textbf{45.2}" in table and "AUC on 6 datasets of ADBench" in table
    assert re.search(r"leaderboard [\d.]+\+[0-9a-f]{8}", table)
    assert r"\columncolor" in text(folder, "a/my paper/by_dataset.tex")


def test_names_stay_text_and_stay_apart_unless_maths_is_asked_for(folder):
    for suffix in ("tex", "csv", "md"):
        table = text(folder, f"a/my paper/leaderboard.{suffix}")
        assert "\x1b" not in table and "IForest (own)" in table
        assert r"Ours ($\alpha = 1$)" in text(folder, f"b/my paper/leaderboard.{suffix}")
    assert r"\$a\_1" in text(folder, "a/my paper/leaderboard.tex")


def test_two_exports_share_no_label_and_no_picture(folder):
    first, second = (
        {
            name
            for path in folder.glob(f"{part}/*/*.tex")
            for name in re.findall(r"{(tab:.*|fig:.*|.*pdf)}", path.read_text("utf-8"))
        }
        for part in "ab"
    )
    assert len(first) == len(second) == 10 and not first & second


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs and geometry")
@pytest.mark.parametrize("part", "ab")
def test_the_files_compile_with_their_references(folder, part):
    here = folder / part / "my paper"
    citing = r"\input{baselines}\bibliographystyle{plain}\bibliography{baselines}\end{document}"
    (here / "main.tex").write_text(text(here, "benchmark_preview.tex").replace(r"\end{document}", citing))
    for command in (["pdflatex", "-halt-on-error", "-interaction=nonstopmode"], ["bibtex"]):
        log = subprocess.run([*command, "main"], cwd=here, capture_output=True, text=True, errors="replace")
        assert log.returncode == 0 and not re.search("Overfull|too large|Warning--", log.stdout), log.stdout
    assert "Isolation forest" in text(here, "main.bbl")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"highlight": "min"}, "Did you mean 'mine'"),
        ({"labels": {"min": "Ours"}}, "Did you mean 'mine'"),
        ({"labels": {"mine": r"$\nosuch$"}, "math": True}, "Figures cannot show"),
    ],
)
def test_a_wrong_choice_writes_nothing(records, tmp_path, choice, message):
    with pytest.raises(icl.IclError, match=message):
        Results(records("mine", {"wine": [1]})).export(tmp_path / "paper", **choice)
    assert not (tmp_path / "paper").exists()


def test_every_baseline_has_a_reference():
    entries = (resources.files("icl.compare") / "baselines.bib").read_text("utf-8")
    cited = " ".join(re.findall("methods = {(.*)}", entries)).split()
    assert {name for name in method_names() if name not in cited and "icl_plus" not in name} == {"random"}


def test_a_folder_that_cannot_be_written_is_named(records, tmp_path):
    with pytest.raises(icl.IclError, match="Cannot write .*too long"):
        Results(records("mine", {"wine": [80]})).export(tmp_path / ("x" * 300))
