"""The GPU path's failures, injected on a CPU: an unusable card, a kernel that crashes, a broken capture."""

import ctypes
import os
import resource
import signal
import time
from contextlib import closing, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import icl
from icl.core import cuda_graphs, devices, nvidia
from icl.core.errors import InputError
from icl.core.paths import results_dir
from icl.harness import jobs
from icl.harness.instances import InstanceMethod
from icl.harness.pool import Pool
from icl.harness.record import Run
from icl.harness.runner import run_jobs
from icl.harness.store import load_scores
from icl.model.architecture import Architecture
from icl.model.gpu import training, verdicts
from icl.model.gpu.stacks import StackEngine

X = np.random.default_rng(0).normal(size=(30, 6))
SMALL, CPU = Architecture(6, 2, u=8), torch.device("cpu")


@pytest.fixture
def card_that_fails(monkeypatch):
    """A function that makes PyTorch see one card, on which every operation raises the given message."""
    ones = torch.ones

    def plug_in(message):
        def ones_or_error(*shape, device=None, **options):
            if str(device).startswith("cuda"):
                raise RuntimeError(message)
            return ones(*shape, device=device, **options)

        monkeypatch.setattr(torch, "ones", ones_or_error)
        monkeypatch.setattr(nvidia, "has_driver", lambda: True)
        for name, value in {"is_available": True, "device_count": 1, "current_device": 0}.items():
            monkeypatch.setattr(torch.cuda, name, lambda value=value: value)

    cached = (devices._default_device, devices._fault, jobs._has_gpu)
    for function in cached:
        function.cache_clear()
    yield plug_in
    for function in cached:
        function.cache_clear()


def test_a_card_without_kernels_is_passed_over_with_one_note(card_that_fails, capsys):
    card_that_fails("CUDA error: no kernel image is available for execution on the device\nMore advice")
    for detector in (icl.ICL(u=8, repeats=1, max_epochs=1, engine="plain"), icl.make_detector("icl_plus")):
        assert detector.fit(X).diagnostics()["device"] == "cpu"
    assert not jobs.uses_gpu("auto")
    [note] = capsys.readouterr().err.splitlines()
    assert "The CPU is used" in note and "no kernel image" in note
    with pytest.raises(InputError, match="no kernel image.*device=cpu"):
        icl.ICL(device="cuda").fit(X)


def test_a_card_that_is_only_full_stays_in_use(card_that_fails):
    card_that_fails("CUDA error: out of memory")
    assert devices.resolve_device("auto") == torch.device("cuda", 0)


@pytest.fixture
def card(tmp_path, monkeypatch):
    """The CPU poses as a card with this description, so that its checks run in child processes."""
    description = {"driver": 1}
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(verdicts, "_platform", lambda device: description)
    return description


def engine_that(misbehave):
    class Faulty(StackEngine):
        def open(self, *arguments):
            misbehave()

    return Faulty("fused")


def test_a_kernel_that_crashes_costs_one_child_and_the_next_engine_trains(card, monkeypatch):
    def read_an_illegal_address():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(8)

    engines = [engine_that(read_an_illegal_address), StackEngine("stacked")]
    monkeypatch.setattr(training, "allowed_engines", lambda device: engines)
    monkeypatch.setattr(training, "engine_fault", verdicts.kept_fault)
    detector = icl.ICL(u=8, repeats=2, max_epochs=2, engine="stacked", device="cpu")
    for _ in range(2):
        with pytest.warns(UserWarning, match="fused-float32 engine ended its check with SIGSEGV"):
            assert detector.fit(X).diagnostics()["engine"] == "stacked"
        # The second fit must find both verdicts stored.
        monkeypatch.setattr(verdicts, "_check_in_child", None)


def test_a_verdict_holds_for_one_engine_shape_driver_and_code(card, monkeypatch):
    asked = []
    monkeypatch.setattr(verdicts, "_check_in_child", lambda *what: asked.append(what) or ("passed", True))

    def is_checked(engine="stacked", architecture=SMALL):
        asked.clear()
        assert verdicts.kept_fault(StackEngine(engine), architecture, CPU) is None
        return bool(asked)

    assert is_checked() and not is_checked()
    assert is_checked(engine="fused") and is_checked(architecture=Architecture(7, 2, u=8))
    card["driver"] = 2
    assert is_checked()
    monkeypatch.setattr(verdicts, "_code_digest", lambda: "edited")
    assert is_checked()


def test_a_full_card_or_a_killed_child_leaves_no_verdict(card, tmp_path):
    def fill_the_card():
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        verdicts.kept_fault(engine_that(fill_the_card), SMALL, CPU)
    killed = engine_that(lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert verdicts.kept_fault(killed, SMALL, CPU) == "ended its check with SIGKILL"
    assert not list(tmp_path.rglob("*.txt"))


def test_a_check_that_hangs_is_a_fault(card, monkeypatch):
    monkeypatch.setattr(verdicts, "MOST_SECONDS", 0.1)
    assert "did not finish" in verdicts.kept_fault(engine_that(lambda: time.sleep(600)), SMALL, CPU)


def test_a_worker_whose_capture_failed_finishes_its_run_and_is_replaced():
    class OnGpu(torch.Tensor):
        device = torch.device("cuda")

    class Graphed:
        """Its scores are its process's number. With seed 1 a capture fails, as it does in PyTorch 2.11."""

        random_state = None

        def fit(self, X):
            def fail(*_):
                raise RuntimeError("operation failed due to a previous error during capture")

            if self.random_state == 1:
                stream = SimpleNamespace(wait_stream=lambda other: None)
                graph = SimpleNamespace(capture_begin=lambda *_, **__: None, capture_end=fail)
                cuda_graphs._side_stream = torch.cuda.current_stream = lambda device: stream
                torch.cuda.CUDAGraph, torch.cuda.stream = lambda: graph, nullcontext
                torch.cuda.empty_cache = fail
                step = cuda_graphs.GraphedStep(torch.sum)
                assert [step(torch.ones(n).as_subclass(OnGpu)).item() for n in (2, 2, 2, 3)] == [2, 2, 2, 3]

        def decision_function(self, X):
            return np.full(len(X), os.getpid())

    planner, processes = jobs.Planner([InstanceMethod.of("mine", Graphed())]), []
    with closing(Pool(1, 1)) as pool:
        for seed in range(3):
            progress = run_jobs([planner.job(Run("wine", "mine", seed), "wine")], results_dir(), pool)
            assert not progress.failed
            processes.append(load_scores(progress.finished[0])["scores"][0])
    assert processes[0] == processes[1] != processes[2]
