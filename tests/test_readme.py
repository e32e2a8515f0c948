"""The examples of the README and of docs/icl.md, and every link of the manual."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icl.cli.main import main

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readmes_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # What trains for minutes is only planned here; tests/harness runs it.
    shortened = {"reproduce table3": ["budget=0s", "report=false"]}
    for line in "".join(blocks("README.md", "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "icl" and words[0] != "report":
            assert main([*words, *shortened.get(" ".join(words[:2]), [])]) == 0, capsys.readouterr().err
    assert "table2" in capsys.readouterr().out
    assert pd.read_excel("scored.xlsx")["is_anomaly"].sum() == 6


@pytest.mark.parametrize("page", ["README.md", "docs/icl.md"])
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
    detector = names["detector"]
    np.testing.assert_allclose(detector.explain(detector.training_rows_[:2]).sum(axis=1), 1)


def test_links_lead_to_files():
    broken = [
        f"{page.name}: {target}"
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert not broken
