"""What the neural baselines share: resuming, failing, the process's settings, and CUDA."""

import sys

import numpy as np
import pytest
import torch

import icl
from icl.baselines.weights import Weights
from icl.core.errors import InputError, TrainingError

#: Long enough for every batch shape to be captured as a graph and replayed.
SHORT = {
    "goad_thyroid": {"n_projections": 8, "epochs": 6},
    "goad_kddrev": {"n_projections": 8, "epochs": 6, "precision": "float32"},
    "drocc_thyroid": {"epochs": 10, "warmup_epochs": 4, "batch_size": 64},
    "dagmm": {"epochs": 6, "preset": "arrhythmia"},
    "fbae": {"n_members": 3, "steps": 18, "batch_size": 64},
}


def rows(d=7):
    return np.random.default_rng(0).normal(size=(151, d))


def build(name, device="cpu", **settings):
    return icl.make_detector(name, device=device, **SHORT[name] | settings)


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path))
    return tmp_path / "checkpoints"


@pytest.mark.parametrize("name", ["goad_thyroid", "drocc_thyroid", "dagmm", "fbae"])
def test_an_interrupted_fit_resumes_to_the_same_scores(name, monkeypatch, checkpoints):
    update, calls, stop_at = Weights.update, [], None

    def counted_update(weights):
        calls.append(None)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        update(weights)

    monkeypatch.setattr(Weights, "update", counted_update)
    expected = build(name).fit(rows()).decision_scores_
    whole = len(calls)
    monkeypatch.setattr("icl.core.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    stop_at = 2 * whole - 4
    with pytest.raises(KeyboardInterrupt):
        build(name).fit(rows())
    np.testing.assert_array_equal(build(name).fit(rows()).decision_scores_, expected)
    assert len(calls) - stop_at < whole
    assert not list(checkpoints.iterdir())


@pytest.mark.parametrize("name", SHORT)
def test_divergence_is_an_error(name):
    with pytest.raises(TrainingError, match="finite"):
        build(name, scale="none").fit(rows() * 1e39)


@pytest.mark.parametrize("name", SHORT)
def test_one_column_is_enough(name):
    detector = build(name).fit(rows(1))
    assert np.ptp(detector.decision_scores_) > 0
    assert detector.diagnostics()["device"] == "cpu"


@pytest.mark.parametrize("flushing", [True, False])
def test_the_denormal_setting_is_left_as_found(flushing):
    if not torch.set_flush_denormal(flushing):
        pytest.skip("this processor cannot flush denormal numbers")
    try:
        build("fbae").fit(rows()).decision_function(rows())
        assert (sys.float_info.min / 2 == 0) == flushing
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"epochs": 4}, "no negatives"), ({"gamma": 0.5}, "empty"), ({"ascent_steps": 15}, "multiple of 10")],
)
def test_drocc_refuses_settings_that_defeat_it(settings, message):
    with pytest.raises(InputError, match=message):
        build("drocc_thyroid", **settings).fit(rows())


@pytest.mark.gpu
@pytest.mark.filterwarnings("error:DROCC is training without")
@pytest.mark.parametrize("d", [7, 120, 274])
@pytest.mark.parametrize("name", SHORT)
def test_cuda_gives_the_cpus_scores(name, d):
    on_gpu, again, on_cpu = (build(name, device).fit(rows(d)) for device in ("cuda", "cuda", "cpu"))
    assert on_gpu.diagnostics()["device"] == "cuda"
    np.testing.assert_array_equal(on_gpu.decision_scores_, again.decision_scores_)
    difference = np.linalg.norm(on_gpu.decision_scores_ - on_cpu.decision_scores_)
    assert difference < 0.05 * np.linalg.norm(on_cpu.decision_scores_ - on_cpu.decision_scores_.mean())


@pytest.mark.gpu
def test_goad_in_bfloat16_ranks_like_float32():
    X = rows() * np.linspace(0.5, 3, 151)[:, None]
    low, full = (build("goad_kddrev", "cuda", precision=p, epochs=4).fit(X) for p in ("bfloat16", "float32"))
    assert np.corrcoef(low.decision_scores_, full.decision_scores_)[0, 1] > 0.9
