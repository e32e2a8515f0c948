"""The stacked engines' check, fallbacks and batches. Triton's interpreter runs the kernels on a CPU."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import icl
from icl.core import nvidia
from icl.core.errors import InputError, TrainingError
from icl.model.architecture import Architecture
from icl.model.gpu import stacks, training
from icl.model.gpu.autograd_stack import AutogradStack
from icl.model.gpu.batches import distinct_rows, plan_batches
from icl.model.gpu.check import find_fault
from icl.model.gpu.stacks import StackEngine
from icl.model.gpu.verdicts import engine_fault

X = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
full_grid = pytest.mark.skipif(not os.environ.get("ICL_TEST_FULL_GRID"), reason="set ICL_TEST_FULL_GRID=1")


@pytest.fixture(autouse=True)
def fresh_verdicts():
    engine_fault.cache_clear()
    yield
    engine_fault.cache_clear()


def stacked(**settings):
    return icl.ICL(**{"u": 8, "repeats": 3, "max_epochs": 3, "engine": "stacked", "device": "cpu"} | settings)


@pytest.mark.parametrize(
    "variant", [{}, {"hidden_layers": 1}, {"normalisation": "reversed"}, {"negatives": "rows"}]
)
def test_autograd_stack(variant):
    assert find_fault(StackEngine("stacked"), Architecture(6, 2, 16, **variant), torch.tensor(X)) is None


@pytest.mark.gpu_compile
@pytest.mark.parametrize(
    "arguments",
    [
        "bfloat16 8 4 2 15",
        pytest.param("float32 8 4 2 15", marks=full_grid),
        pytest.param("float32 2 131 2 15", marks=full_grid),
    ],
)
def test_fused_kernels_in_the_interpreter(arguments):
    pytest.importorskip("triton")
    script = Path(__file__).with_name("in_interpreter.py")
    result = subprocess.run([sys.executable, script, *arguments.split()], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def zeroed_gradient(name):
    class Faulty(AutogradStack):
        def last_gradients(self):
            return [member | {name: 0 * member[name]} for member in super().last_gradients()]

    return Faulty


def spoiled_weight(name, factor):
    class Faulty(AutogradStack):
        def weights(self):
            return [member | {name: factor * member[name]} for member in super().weights()]

    return Faulty


class StaleReplay(AutogradStack):
    """From the third step on it keeps its inputs, as a graph would whose buffers were not refilled."""

    def run_epoch(self, order, active):
        if self._steps < 3:
            self.order = order
        return super().run_epoch(self.order, active)


class NeverStops(AutogradStack):
    def run_epoch(self, order, active):
        return super().run_epoch(order, torch.ones_like(active))


class ForgetsItsMoments(AutogradStack):
    def run_epoch(self, order, active):
        self._first.zero_()
        return super().run_epoch(order, active)


class CrashesOnReplay(AutogradStack):
    def run_epoch(self, order, active):
        if self._steps == 2:
            raise RuntimeError("invalid argument")
        return super().run_epoch(order, active)


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (zeroed_gradient("F.norm1.weight"), "step 1, .* gradient of F.norm1.weight"),
        (zeroed_gradient("G.linear1.weight"), "gradient of G.linear1.weight"),
        (zeroed_gradient("F.linear2.bias"), "gradient of F.linear2.bias"),
        (spoiled_weight("G.linear3.weight", np.nan), "nan% in the update of G.linear3.weight"),
        (spoiled_weight("F.norm2.running_var", np.nan), "nan% in the statistic of F.norm2.running_var"),
        (spoiled_weight("G.norm1.running_mean", 1.01), "statistic of G.norm1.running_mean"),
        (ForgetsItsMoments, "step 2, .* update"),
        (StaleReplay, "step 4, .* loss"),
        (NeverStops, "step 4, .* update"),
        (CrashesOnReplay, r"failed on this device \(RuntimeError: invalid argument\)"),
    ],
)
def test_a_wrong_engine_is_named_and_replaced(faulty, message, monkeypatch):
    monkeypatch.setattr(stacks, "AutogradStack", faulty)
    with pytest.warns(UserWarning, match=f"stacked engine .*{message}.*; plain takes over"):
        detector = stacked().fit(X)
    assert detector.diagnostics()["engine"] == "plain"
    np.testing.assert_array_equal(detector.loss_curves_, stacked(engine="plain").fit(X).loss_curves_)


@pytest.mark.parametrize(
    ("major", "allowed", "expected"),
    [
        (7, "", "stacked"),
        (8, "", "fused-bfloat16 fused-float32 stacked"),
        (9, "", "fused-bfloat16 fused-bfloat16-no-wgmma fused-float32 fused-float32-no-wgmma stacked"),
        (9, "stacked,fused-float32", "fused-float32 stacked"),
        (9, "plain", ""),
    ],
)
def test_the_engines_of_each_gpu_in_order(major, allowed, expected, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major, 0))
    monkeypatch.setenv("ICL_GPU_ENGINES", allowed)
    assert [engine.name for engine in stacks.allowed_engines(torch.device("cuda"))] == expected.split()


def test_a_mismatch_falls_back_one_engine_at_a_time(monkeypatch):
    monkeypatch.setattr(training, "allowed_engines", lambda device: stacks.STACK_ENGINES)
    monkeypatch.setattr(training, "engine_fault", lambda engine, *_: "is wrong" * (engine.kind == "fused"))
    with pytest.warns(UserWarning) as caught:
        assert stacked(precision="float32").fit(X).diagnostics()["engine"] == "stacked"
    assert [str(warning.message) for warning in caught] == [
        "ICL's fused-float32 engine is wrong; fused-float32-no-wgmma takes over.",
        "ICL's fused-float32-no-wgmma engine is wrong; stacked takes over.",
    ]


def test_an_unknown_engine_is_refused(monkeypatch):
    monkeypatch.setenv("ICL_GPU_ENGINES", "staked")
    with pytest.raises(InputError, match="ICL_GPU_ENGINES 'staked'. Did you mean 'stacked'"):
        stacked().fit(X)


def test_running_out_of_memory_reduces_the_stack(monkeypatch):
    expected, room = stacked().fit(X).decision_function(X), 1

    def cramped(architecture, rows, repeats, batch_size):
        if len(repeats) > room:
            raise torch.OutOfMemoryError
        return AutogradStack(architecture, rows, repeats, batch_size)

    monkeypatch.setattr(stacks, "AutogradStack", cramped)
    np.testing.assert_allclose(stacked().fit(X).decision_function(X), expected, rtol=1e-3)
    room = 0
    with pytest.raises(TrainingError, match="workers=1") as caught:
        stacked().fit(X)
    assert nvidia.is_out_of_memory(str(caught.value))


@pytest.mark.gpu
@pytest.mark.parametrize("variant", [{}, {"hidden_layers": 3}, {"negatives": "rows"}])
def test_a_gpu_repeats_its_results_exactly(variant):
    detector = icl.ICL(device="cuda", repeats=2, max_epochs=4, batch_size=12, **variant)
    scores = detector.fit(X).decision_function(X)

    assert detector.diagnostics()["engine"] != "plain"
    np.testing.assert_array_equal(detector.decision_function(X[20:23]), scores[20:23])
    np.testing.assert_array_equal(detector.fit(X).decision_function(X), scores)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(1, 12))
def test_planned_batches_hold_each_row_with_its_count(values, capacity):
    distinct, inverse = distinct_rows(torch.tensor([[v, -v] for v in values], dtype=torch.float32))
    assert len(distinct) == len(set(values))
    for step, batch in enumerate(plan_batches(inverse[None], capacity)[:, 0].tolist()):
        chunk = values[step * capacity : (step + 1) * capacity]
        count, total, indices, copies = batch[0], batch[1], batch[2 : 2 + capacity], batch[2 + capacity :]
        assert {distinct[indices[i], 0].item(): copies[i] for i in range(count)} == Counter(chunk)
        assert total == len(chunk)
