"""The commands of docs/extending.md, sweeps.md and reproduce.md."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from icl.core.paths import results_dir
from icl.harness.store import load_records

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("inline_workers")


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def commands(page, program):
    lines = [line for kind, text in blocks(page) if kind == "sh" for line in text.splitlines()]
    found = [words[1:] for line in lines if (words := shlex.split(line, comments=True))[0] == program]
    assert found
    return found


def test_extending(icl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("ICL_CONFIG_DIR", "")
    for kind, text in blocks("extending.md"):
        if kind != "sh":
            heading, _, content = text.partition("\n")
            path = Path(heading.removeprefix("# "))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
    for command in commands("extending.md", "icl"):
        icl("", *command)
    on_wine = {r.run.method: r.metrics["auc"] for r in load_records() if r.run.dataset == "wine"}
    assert min(on_wine[method] for method in ("knn_scaled", "scaled_svm", "centroid")) > 75
    pumps = {r.run.method: r for r in load_records() if r.run.dataset == "pumps"}
    assert pumps.keys() == {"hbos", "random", "centroid"}
    assert (pumps["centroid"].metrics["f1"], pumps["centroid"].data["features"]) == (100, 2)
    assert "recall_in_top" in pumps["centroid"].metrics
    assert "centroid" in (results_dir() / "table3.md").read_text("utf-8")
    assert "pumps" in (results_dir() / "power-2.md").read_text("utf-8")


def test_sweeps(icl):
    for command in commands("sweeps.md", "icl"):
        if any("launcher" in word for word in command):
            # Launchers really run in test_workers.py.
            assert len(list(yaml.safe_load_all(icl("", *command, "--cfg", "job")))) > 1
        else:
            icl("", *command)
    assert {record.run.variant for record in load_records()} == {
        "",
        "n_neighbors=1",
        "n_neighbors=20",
        "protocol.scaling=zscore",
        "protocol.setting=unsupervised",
        "protocol.contamination=0.02,protocol.train_share=0.8",
    }


def test_reproduce(icl):
    for command in commands("reproduce.md", "icl"):
        assert "Runs that remain" in icl("", *command, "datasets=[wine]", "budget=0s", "report=false")


def test_make_passes_the_budget_and_overrides_on():
    def recipe(*words):
        command = ["make", "--dry-run", "--no-print-directory", "PYTHON=python", *words]
        return subprocess.run(
            command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True, check=True
        ).stdout

    for command in commands("reproduce.md", "make"):
        assert '"python" -m' in recipe(*command)
    assert "icl reproduce table2 budget=10m" in recipe("reproduce-table2")
    assert "icl reproduce all budget=none seeds=3" in recipe("reproduce-all", "BUDGET=none", "ARGS=seeds=3")
