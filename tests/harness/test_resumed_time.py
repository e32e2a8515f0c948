"""A resumed run is timed as a whole. The clock here ticks once for each training step."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from icl.baselines.dagmm import Networks
from icl.core import clock
from icl.core.checkpoint import Checkpoint


@pytest.fixture
def steps(monkeypatch, tmp_path):
    taken = []
    ticks = SimpleNamespace(perf_counter=lambda: float(len(taken)), process_time=lambda: 2.0 * len(taken))
    monkeypatch.setattr(clock, "time", ticks)
    monkeypatch.setattr("icl.core.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path / "cache"))
    return taken


def test_a_record_counts_the_steps_of_every_attempt_once(icl, inline_workers, steps, monkeypatch, tmp_path):
    loss = Networks.loss

    def fail_twice(*arguments):
        steps.append(None)
        if len(steps) in (4, 8):
            raise RuntimeError("Power cut")
        return loss(*arguments)

    monkeypatch.setattr(Networks, "loss", fail_twice)
    monkeypatch.setenv("ICL_RESULTS_DIR", str(tmp_path / "results"))
    for status in (1, 1, 0):
        icl("run dataset=wine method=dagmm method.epochs=10 method.device=cpu", status=status)
    [record] = [json.loads(path.read_text("utf-8")) for path in (tmp_path / "results/runs").rglob("*.json")]
    assert len(steps) == 12
    assert (record["fit_seconds"], record["provenance"]["processor_seconds"]) == pytest.approx((10, 20))


def test_loading_again_adds_no_time(steps):
    first = Checkpoint(np.zeros(3))
    steps += [None] * 5
    first.save({"epoch": 5})
    start, second = clock.now(), Checkpoint(np.zeros(3))
    assert [first.load(), second.load(), second.load()] == [{"epoch": 5}] * 3
    assert clock.since(start) == pytest.approx((5, 10))
