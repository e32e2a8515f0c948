"""`make gpu-run` and `make gpu-bundle`. A stand-in answers for the commands that need a GPU."""

import json
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import icl
from icl import datasets
from icl.evaluation.split import Protocol, make_split
from icl.harness.store import load_records, load_scores

ENGINES = ["fused-bfloat16", "fused-bfloat16-no-wgmma", "stacked", "plain"]


@pytest.fixture
def scripts(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    names = ("run", "offline", "bundle", "summary")
    modules = SimpleNamespace(**{name: import_module(f"scripts.gpu.{name}") for name in names})
    monkeypatch.setattr(modules.offline, "BUNDLE", tmp_path / "bundle")
    monkeypatch.setattr(modules.offline, "MANIFEST", tmp_path / "bundle/manifest.json")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return modules


@pytest.fixture
def results(tmp_path):
    return tmp_path / "icl-results"


@pytest.fixture
def gpu_run(scripts, monkeypatch):
    """Returns the exit status, and each command with the engines that it was allowed."""

    def gpu_run(outcomes=None, **facts):
        commands = {}
        facts = {"machine": "H100", "engines": ENGINES, "workers": 2, "missing": ["speech"]} | facts

        def call(steps, arguments, limit=None):
            command = " ".join(arguments)
            commands[command] = steps.environment.get("ICL_GPU_ENGINES")
            status = next((s for part, s in (outcomes or {}).items() if part in command), "passed")
            return status, 1.0, json.dumps(facts) if "probe" in command else ""

        monkeypatch.setattr(scripts.run.Steps, "call", call)
        return scripts.run.main([]), commands

    return gpu_run


def having(part, commands):
    return {command: engines for command, engines in commands.items() if part in command}


def test_a_wrong_engine_is_neither_timed_nor_trained_with(gpu_run):
    status, commands = gpu_run({"fused-bfloat16+cuda": "failed"})
    assert status == 1
    assert [command.split()[-1] for command in having("benchmark_gpu", commands)] == ENGINES[1:]
    assert list(having("reproduce", commands).values()) == [",".join(ENGINES[1:])] * 4


@pytest.mark.parametrize(
    ("outcomes", "timings", "ledger_steps"),
    [
        ({"plain+cuda": "failed"}, 3, 0),
        ({"plain+cuda": "out of time"}, 3, 0),
        ({"tests/baselines": "failed"}, 4, 2),
        ({"benchmark_gpu": "failed", "seeds=1": "failed"}, 4, 4),
    ],
)
def test_a_failure_stops_only_what_depends_on_it(gpu_run, outcomes, timings, ledger_steps):
    _, commands = gpu_run(outcomes)
    assert len(having("benchmark_gpu", commands)) == timings
    assert len(having("reproduce", commands)) == ledger_steps


def test_a_repeated_run_goes_on_where_it_stopped(gpu_run):
    gpu_run({"fused-bfloat16+cuda": "failed", "stacked+cuda": "out of time"})

    _, commands = gpu_run()
    assert [command.split()[-1] for command in having("-m pytest", commands)] == ["stacked+cuda"]
    assert [command.split()[-1] for command in having("benchmark_gpu", commands)] == ["stacked"]
    assert set(having("reproduce", commands).values()) == {",".join(ENGINES[1:])}

    status, commands = gpu_run(machine="T4")
    assert status == 0 and len(having("-m pytest", commands)) == 6


def test_a_missing_dataset_is_named_and_the_others_run(gpu_run, capsys):
    status, commands = gpu_run(missing=["kdd", "speech"])
    assert status == 1 and having("reproduce", commands)
    assert "Missing: kdd, speech" in capsys.readouterr().out


def test_a_damaged_bundle_still_leaves_a_log_and_a_ledger(scripts, gpu_run, results):
    scripts.offline.BUNDLE.mkdir()
    (scripts.offline.BUNDLE / "datasets.zip").write_text("cut short")
    scripts.offline.MANIFEST.write_text(json.dumps({"files": {"datasets.zip": "0" * 64}}))

    assert gpu_run() == (1, {})
    assert "datasets.zip is missing or damaged" in (results / "gpu-run.log").read_text()
    assert load_records(results / "gpu-run.jsonl.gz") == []


@pytest.mark.parametrize(("seconds", "limit", "expected"), [(0.3, 60, "out of time"), (60, 0.3, "failed")])
def test_a_command_that_hangs_is_stopped(scripts, tmp_path, seconds, limit, expected):
    steps = scripts.run.Steps(tmp_path, time.monotonic() + seconds)
    status, _, output = steps.call(["-S", "-c", "import time; time.sleep(600)"], limit)
    assert status == expected and "Stopped after" in output


def test_the_bundle_holds_what_a_pytorch_image_lacks(scripts):
    bundle = scripts.bundle
    names = set(bundle.bundled_packages("3.12", [*bundle.PYTORCH, *bundle.SCIENTIFIC_STACK]))
    assert {"hydra-core", "antlr4-python3-runtime", "pyod", "pytest", "pip"} <= names
    assert not names & {"torch", "triton", "numpy", "llvmlite", "sympy", "mypy"}
    assert "llvmlite" in bundle.bundled_packages("3.12", bundle.PYTORCH)


def test_splits_side_by_side_give_what_each_gives_alone(scripts, gpu_run, results):
    settings = {"engine": "stacked", "u": 8, "max_epochs": 5}
    overrides = [f"method.{name}={value}" for name, value in settings.items()]
    command = ["run", "dataset=wine", "method=icl", *overrides, "seeds=3", "workers=2", "device=cpu"]
    subprocess.run([sys.executable, "-m", "icl", *command], check=True, capture_output=True)
    gpu_run()
    scripts.summary.write_summary(results)

    records, wine = load_records(results / "gpu-run.jsonl.gz"), datasets.load("wine")
    assert [(record.run.seed, record.provenance["workers"]) for record in records] == [(0, 2), (1, 2), (2, 2)]
    for record in records:
        split = make_split(wine.X, wine.y, record.run.seed, Protocol())
        alone = icl.ICL(random_state=record.run.seed, device="cpu", **settings).fit(split.X_train)
        # A worker's thread count may differ from this process's, and with it PyTorch's rounding.
        np.testing.assert_allclose(
            load_scores(record, results)["scores"], alone.decision_function(split.X_test), rtol=1e-3
        )


def test_timings_stand_beside_the_plain_version_with_the_engine_used(scripts):
    rest = {"dataset": "wine", "epochs": "9", "f1": "90.0", "peak_gb": "0.10"}
    timings = [
        {"asked": "fused-bfloat16", "used": "stacked float32", "seconds": "2.0", **rest},
        {"asked": "plain", "used": "plain float32", "seconds": "9.0", **rest},
    ]
    assert "| wine | fused-bfloat16 | stacked float32 | 2.0 | 4.5× |" in scripts.summary.timings_table(
        timings
    )


def test_the_benchmark_refuses_to_go_on_without_its_data(scripts):
    with pytest.raises(icl.IclError, match="(?s)thyroid.*--skip-missing"):
        import_module("scripts.benchmark_gpu").main(["--device", "cpu", "--only", "engines"])
