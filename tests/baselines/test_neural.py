"""What the neural baselines share: resuming, failing, extreme cells, saved models, and CUDA."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import icl
from icl.baselines.layers import Linear
from icl.baselines.training import Network, Trainer
from icl.core.checkpoint import Checkpoint
from icl.core.errors import InputError, TrainingError

RELEASED = Path(__file__).parents[1] / "fixtures" / "models" / "neural"

#: Long enough for every batch shape to be captured as a graph and replayed.
SHORT = {
    "goad_thyroid": {"n_projections": 8, "epochs": 4},
    "goad_kddrev": {"n_projections": 8, "epochs": 4, "precision": "float32"},
    "drocc_thyroid": {"epochs": 8, "warmup_epochs": 4, "batch_size": 128, "ascent_steps": 10},
    "dagmm": {"epochs": 4, "preset": "arrhythmia"},
    "fbae": {"n_members": 3, "steps": 12, "batch_size": 64},
    "dte_c": {"epochs": 4, "batch_size": 128},
    "neutral": {"n_views": 3, "epochs": 8, "batch_size": 64},
    "mcm": {"n_masks": 3, "hidden_width": 8, "code_width": 4, "epochs": 4, "batch_size": 128},
    "tccm": {"hidden_width": 8, "epochs": 4, "batch_size": 128},
    "dte_np": {},
}
TRAINED = [name for name in SHORT if name != "dte_np"]


def rows(d=7):
    return np.random.default_rng(0).normal(size=(151, d))


def build(name, device="cpu", **settings):
    return icl.make_detector(name, device=device, **SHORT[name] | settings)


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path))
    return tmp_path / "checkpoints"


@pytest.mark.parametrize("name", ["goad_thyroid", "drocc_thyroid", "dagmm", "fbae", "neutral", "mcm", "tccm"])
def test_a_fit_stopped_after_every_step_ends_with_the_same_scores(name, monkeypatch, checkpoints):
    descend, steps = Trainer._descend, []
    monkeypatch.setattr(Trainer, "_descend", lambda *arguments: steps.append(descend(*arguments)))
    expected = build(name).fit(rows()).decision_scores_
    whole = len(steps)
    save = Checkpoint.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    monkeypatch.setattr(Checkpoint, "due", lambda _: True)
    for attempt in range(whole):
        with pytest.raises(KeyboardInterrupt):
            build(name, contamination=0.01 * (attempt + 1)).fit(rows())
    np.testing.assert_array_equal(build(name).fit(rows()).decision_scores_, expected)
    assert len(steps) == 2 * whole
    assert not list(checkpoints.iterdir())


def test_the_best_epoch_is_kept_and_patience_ends_training():
    network = Network()
    network.layer, network.loss = Linear(1, 1, torch.Generator()), lambda x: network.layer(x).sum()
    trainer, weights = Trainer(network, torch.ones(2, 1), torch.Generator(), None), []
    for epoch in trainer.epochs(10, lr=0.1, patience=2):
        trainer.step(trainer.X)
        weights.append(network.layer.weight.item())
        trainer.keep_if_best(torch.tensor([3, 1, 2, 1, 2, 2, 0][epoch]))
    assert len(set(weights)) == 6
    assert network.layer.weight.item() == weights[3]


@pytest.mark.parametrize("name", TRAINED)
def test_zero_epochs_leave_the_initial_weights(name):
    detector = build(name, **{"steps" if name == "fbae" else "epochs": 0}).fit(rows())
    initial = detector._stored(detector._network(7, torch.Generator().manual_seed(0)))
    learned = [(k, v) for k, v in detector._stored(detector.network_).items() if v.requires_grad]
    assert learned and all(torch.equal(tensor.float(), initial[key]) for key, tensor in learned)
    assert detector.diagnostics()["epochs"] == 0
    assert np.ptp(detector.decision_scores_) > 0


@pytest.mark.parametrize("name", SHORT)
def test_extreme_cells_rank_first_by_their_size_and_explain_their_row(name):
    X = np.column_stack([rows(), np.zeros(151)])
    detector = build(name).fit(X)
    for column in 2, 7:
        extreme = np.repeat(X[:1], 6, axis=0)
        extreme[:, column] = [1e4, -1e6, 1e12, -1e25, 1e39, -1.7e308]
        ordinary = detector.decision_function(X + 10 * np.eye(8)[column]).max()
        assert (np.diff([ordinary, *detector.decision_function(extreme)]) > 0).all()
    assert detector.explain(extreme[3:4]).argmax() == 7


@pytest.mark.parametrize("name", SHORT)
def test_huge_cells_among_the_training_rows_rank_first(name):
    X = rows() * [1, 1, 1, 1, 1, 1, 1e12]  # A column of large values is ordinary.
    X[[40, 9], [2, 3]] = 1e12, -1e25
    scores = build(name).fit(X).decision_scores_
    assert list(np.argsort(scores)[-2:]) == [40, 9]
    assert np.sort(scores)[-3] < 1e6


@pytest.mark.parametrize("name", ["goad_kdd", "drocc_thyroid", "dagmm", "fbae", "neutral", "mcm", "lunar"])
@pytest.mark.filterwarnings("error")
def test_released_models_keep_their_scores_and_their_seeds_still_give_them(name):
    released = json.loads((RELEASED / "scores_v1.json").read_text("utf-8"))
    loaded = icl.load(RELEASED / f"{name}_v1.icl")
    np.testing.assert_allclose(loaded.decision_function(released["test"]), released[name], rtol=1e-5)
    again = clone(loaded).fit(released["train"])
    np.testing.assert_allclose(again.decision_function(released["test"]), released[name], rtol=1e-3)


@pytest.mark.parametrize("name", SHORT)
def test_divergence_is_an_error(name):
    with pytest.raises(TrainingError, match="finite"):
        build(name, scale="none").fit(rows() * 1e39)


def test_a_numpy_rate_reaches_adam_as_float32():
    network = Network()
    network.layer = Linear(1, 1, torch.Generator())
    trainer = Trainer(network, torch.ones(2, 1), torch.Generator(), None)
    for _ in trainer.epochs(1, lr=np.float64(0.1)):
        trainer.set_lr(np.float64(0.01))
        assert trainer._optimiser.param_groups[0]["lr"].dtype == torch.float32


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
def test_the_callers_gradient_mode_changes_nothing(context):
    with context():
        scores = build("tccm").fit(rows()).decision_scores_
    np.testing.assert_array_equal(scores, build("tccm").fit(rows()).decision_scores_)


def test_neutral_refuses_one_column():
    with pytest.raises(InputError, match="two columns"):
        build("neutral").fit(rows(1))


@pytest.mark.parametrize("name", [name for name in SHORT if name != "neutral"])
def test_one_column_is_enough(name):
    detector = build(name).fit(rows(1))
    assert np.ptp(detector.decision_scores_) > 0
    assert detector.diagnostics()["device"] == "cpu"


def test_the_manuals_example_works_and_follows_its_seed_with_torchs_own_layers():
    page = (Path(__file__).parents[2] / "docs" / "deep-baselines.md").read_text("utf-8")
    example = page.split("```python")[1].split("```")[0]
    exec(example, names := {})
    assert roc_auc_score(names["data"].y, names["scores"]) > 0.9
    names["MLP"] = lambda widths, _: torch.nn.Linear(widths[0], widths[0])
    first, again, other = (names["Autoencoder"](0, random_state=seed).fit(rows()) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.decision_scores_, again.decision_scores_)
    assert not np.allclose(first.decision_scores_, other.decision_scores_)


@pytest.mark.parametrize("flushing", [True, False])
def test_the_denormal_setting_is_left_as_found(flushing):
    if not torch.set_flush_denormal(flushing):
        pytest.skip("this processor cannot flush denormal numbers")
    try:
        build("fbae").fit(rows()).decision_function(rows())
        assert (sys.float_info.min / 2 == 0) == flushing
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.gpu
@pytest.mark.filterwarnings("error:Training goes on without CUDA graphs")
@pytest.mark.parametrize("d", [7, 120, 274])
@pytest.mark.parametrize("name", SHORT)
def test_cuda_gives_the_cpus_scores(name, d):
    numpy_rate = {} if name == "dte_np" else {"lr": np.float64(1e-3)}
    on_gpu, again, on_cpu = (
        build(name, device, **numpy_rate).fit(rows(d)) for device in ("cuda", "cuda", "cpu")
    )
    assert on_gpu.diagnostics()["device"] == "cuda"
    np.testing.assert_array_equal(on_gpu.decision_scores_, again.decision_scores_)
    difference = np.linalg.norm(on_gpu.decision_scores_ - on_cpu.decision_scores_)
    assert difference < 0.05 * np.linalg.norm(on_cpu.decision_scores_ - on_cpu.decision_scores_.mean())


@pytest.mark.gpu
def test_goad_in_bfloat16_ranks_like_float32():
    X = rows() * np.linspace(0.5, 3, 151)[:, None]
    low, full = (build("goad_kddrev", "cuda", precision=p, epochs=4).fit(X) for p in ("bfloat16", "float32"))
    assert np.corrcoef(low.decision_scores_, full.decision_scores_)[0, 1] > 0.9
