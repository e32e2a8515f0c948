"""`make gpu-bundle` and `make gpu-run`, as far as a CPU can try them."""

import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import icl
from icl import datasets
from icl.core.paths import results_dir
from icl.evaluation.split import Protocol, make_split
from icl.harness.store import load_records, load_scores

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def test_a_damaged_bundle_is_refused(monkeypatch, tmp_path):
    offline = import_module("scripts.gpu.offline")
    monkeypatch.setattr(offline, "BUNDLE", tmp_path)
    monkeypatch.setattr(offline, "MANIFEST", tmp_path / "manifest.json")
    (tmp_path / "datasets.zip").write_text("cut short")
    offline.MANIFEST.write_text(json.dumps({"files": {"datasets.zip": "0" * 64}}))
    with pytest.raises(SystemExit, match="datasets.zip is missing or damaged"):
        offline.prepare()


@pytest.mark.skipif(
    not shutil.which("make") or (ROOT / "gpu-bundle").exists(), reason="needs make, no bundle"
)
def test_a_rehearsal_exports_only_the_runs_that_the_published_ledger_lacks():
    seeds = 1 + sum(
        (record.run.dataset, record.run.method, record.run.variant) == ("wine", "copod", "")
        for record in load_records(ROOT / "results/published/ledger.jsonl.gz")
    )
    command = ["make", "gpu-run", "MINUTES=3", "DEVICE=cpu", f"PYTHON={sys.executable}"]
    runs = f"ARGS=table3 methods=[copod] datasets=[wine] seeds={seeds}"
    subprocess.run([*command, runs], cwd=ROOT, check=True, capture_output=True)
    exported = load_records(results_dir() / "gpu-run.jsonl.gz")
    assert {(record.run.method, record.run.seed) for record in exported} == {("copod", seeds - 1)}


def test_the_bundle_holds_what_a_pytorch_image_lacks():
    bundle = import_module("scripts.gpu.bundle")
    names = set(bundle.bundled_packages("3.12", [*bundle.PYTORCH, *bundle.SCIENTIFIC_STACK]))
    assert {"hydra-core", "antlr4-python3-runtime", "pyod", "pytest", "pip"} <= names
    assert not names & {"torch", "triton", "numpy", "llvmlite", "sympy", "mypy"}
    assert "llvmlite" in bundle.bundled_packages("3.12", bundle.PYTORCH)


def test_splits_side_by_side_give_what_each_gives_alone():
    settings = {"engine": "stacked", "u": 8, "max_epochs": 5}
    overrides = [f"method.{name}={value}" for name, value in settings.items()]
    command = ["run", "dataset=wine", "method=icl", *overrides, "seeds=3", "workers=2", "device=cpu"]
    subprocess.run([sys.executable, "-m", "icl", *command], check=True, capture_output=True)

    records, wine = load_records(), datasets.load("wine")
    assert [(record.run.seed, record.provenance["workers"]) for record in records] == [(0, 2), (1, 2), (2, 2)]
    for record in records:
        split = make_split(wine.X, wine.y, record.run.seed, Protocol())
        alone = icl.ICL(random_state=record.run.seed, device="cpu", **settings).fit(split.X_train)
        # A worker's thread count may differ from this process's, and with it PyTorch's rounding.
        np.testing.assert_allclose(
            load_scores(record)["scores"], alone.decision_function(split.X_test), rtol=1e-3
        )
