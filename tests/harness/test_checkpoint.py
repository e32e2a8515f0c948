"""Damaged checkpoints, and the time of a resumed run. The clock here ticks once for each epoch."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from icl.core import clock
from icl.core.checkpoint import Checkpoint
from icl.harness.store import load_records


@pytest.fixture
def epochs(monkeypatch, tmp_path):
    taken = []
    ticks = SimpleNamespace(perf_counter=lambda: float(len(taken)), process_time=lambda: 2.0 * len(taken))
    monkeypatch.setattr(clock, "time", ticks)
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path / "cache"))
    return taken


def test_a_record_counts_the_epochs_of_every_attempt_once(icl, inline_workers, epochs, monkeypatch):
    def fail_twice(checkpoint):
        epochs.append(None)
        if len(epochs) in (4, 8):
            raise RuntimeError("Power cut")
        return True

    monkeypatch.setattr(Checkpoint, "due", fail_twice)
    for status in (1, 1, 0):
        icl(
            "run method.max_epochs=10 method.repeats=1 method.u=8 method.engine=plain device=cpu",
            status=status,
        )
    [record] = load_records()
    assert len(epochs) == 12
    assert (record.fit_seconds, record.provenance["processor_seconds"]) == pytest.approx((10, 20))


def test_loading_again_adds_no_time(epochs):
    first = Checkpoint(np.zeros(3))
    epochs += [None] * 5
    first.save({"epoch": 5})
    start, second = clock.now(), Checkpoint(np.zeros(3))
    assert [first.load(), second.load(), second.load()] == [{"epoch": 5}] * 3
    assert clock.since(start) == pytest.approx((5, 10))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(position=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), is_cut=st.booleans())
def test_any_flipped_bit_or_cut_is_named_and_the_file_discarded(epochs, capsys, position, bit, is_cut):
    checkpoint = Checkpoint(np.zeros(3))
    checkpoint.save({"weights": torch.arange(300.0)})
    content = bytearray(checkpoint.path.read_bytes())
    index = int(position * len(content))
    content[index] ^= 1 << bit
    checkpoint.path.write_bytes(content[:index] if is_cut else content)
    assert (checkpoint.load(), checkpoint.path.exists()) == (None, False)
    assert f"{checkpoint.path} is damaged" in capsys.readouterr().err
