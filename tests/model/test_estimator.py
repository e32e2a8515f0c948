import numpy as np
import pandas as pd
import pytest

import icl
from icl.core import checkpoint
from icl.core.errors import InputError, TrainingError
from icl.model.repeats import TrainingPlan

X = np.random.default_rng(0).normal(size=(41, 5))
ENGINES = [
    {"engine": "plain", "device": "cpu"},
    {"engine": "auto", "device": "cpu", "n_jobs": 1},
    {"engine": "auto", "device": "cpu", "n_jobs": 2},
    {"engine": "stacked", "device": "cpu"},
    pytest.param({"device": "cuda", "u": 200, "precision": "auto"}, marks=pytest.mark.gpu),
]


@pytest.fixture(autouse=True)
def private_checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "cache_dir", lambda: tmp_path)


def small(**settings):
    return icl.ICL(
        **{"u": 8, "repeats": 2, "max_epochs": 4, "device": "cpu", "precision": "float32"} | settings
    )


@pytest.mark.parametrize("engine", ["auto", "stacked"])
@pytest.mark.parametrize(
    "variant",
    [{}, {"first_activation": "leaky_relu"}, {"hidden_layers": 3}, {"negatives": "rows"}, {"k": 1}, {"k": 4}],
)
def test_engines_train_as_the_plain_version_does(engine, variant):
    # 41 rows leave a last batch of one.
    plain = small(engine="plain", batch_size=20, tau=0.1, **variant).fit(X)
    other = small(engine=engine, batch_size=20, tau=0.1, **variant).fit(X)
    np.testing.assert_allclose(other.loss_curves_, plain.loss_curves_, rtol=2e-3)
    np.testing.assert_allclose(other.decision_function(X), plain.decision_function(X), rtol=5e-3, atol=5e-3)


def test_default_scores_do_not_depend_on_the_processors_fastest_precision(monkeypatch):
    monkeypatch.setattr("icl.model.cpu.jit.target.bfloat16_is_faster", lambda: True)
    detector = small(precision="auto").fit(X)
    here = detector.decision_function(X)
    monkeypatch.setattr("icl.model.cpu.jit.target.bfloat16_is_faster", lambda: False)

    assert detector.diagnostics()["precision"] == "bfloat16"
    np.testing.assert_array_equal(detector.decision_function(X), here)
    assert not np.array_equal(detector.set_params(precision="bfloat16").decision_function(X), here)


@pytest.mark.parametrize("backend", ENGINES)
def test_each_repeat_stops_on_its_own_loss(backend):
    full = small(repeats=3, max_epochs=20, stop_loss=0, **backend).fit(X)
    level = max(curve[10] for curve in full.loss_curves_) * 1.0001
    stopped = small(repeats=3, max_epochs=20, stop_loss=level, **backend).fit(X)

    epochs = [1 + int(np.argmax(curve < level)) for curve in full.loss_curves_]
    assert stopped.diagnostics()["epochs"] == epochs
    assert len(set(epochs)) > 1
    assert full.diagnostics()["reached_epoch_cap"] and not stopped.diagnostics()["reached_epoch_cap"]
    first = int(np.argmin(epochs))
    capped = small(repeats=3, max_epochs=epochs[first], stop_loss=0, **backend).fit(X)
    np.testing.assert_array_equal(stopped.window_losses(X)[:, first], capped.window_losses(X)[:, first])


@pytest.mark.parametrize("backend", ENGINES)
def test_an_interrupted_fit_resumes_to_the_same_result(backend, monkeypatch, tmp_path):
    detector = small(max_epochs=20, batch_size=16, stop_loss=0, **backend)
    expected = detector.fit(X).decision_function(X)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    is_finished, seen = TrainingPlan.is_finished, []

    def interrupt(plan, losses):
        if len(losses) == 11:
            raise KeyboardInterrupt
        return is_finished(plan, losses)

    monkeypatch.setattr(TrainingPlan, "is_finished", interrupt)
    with pytest.raises(KeyboardInterrupt):
        detector.fit(X)
    monkeypatch.setattr(
        TrainingPlan, "is_finished", lambda s, losses: seen.append(len(losses)) or is_finished(s, losses)
    )
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 1000)

    np.testing.assert_array_equal(detector.fit(X).decision_function(X), expected)
    assert seen.count(0) < 2, "both repeats started again"
    assert not list(tmp_path.glob("checkpoints/*"))


def test_a_damaged_checkpoint_is_ignored():
    saved = checkpoint.Checkpoint(X, "settings")
    saved.save({"epoch": 3})
    assert saved.load() == {"epoch": 3}
    assert checkpoint.Checkpoint(X, "other settings").load() is None
    saved.path.write_bytes(saved.path.read_bytes()[:50])
    assert saved.load() is None


def test_another_engines_checkpoint_is_ignored():
    saved = checkpoint.Checkpoint(X, "settings")
    saved.belong_to("fused bfloat16")
    saved.save({"epoch": 3})
    assert saved.load() == {"epoch": 3}
    saved.belong_to("plain")
    assert saved.load() is None


def test_the_score_sums_windows_and_averages_repeats():
    detector = small(repeats=3).fit(X)
    losses = detector.window_losses(X)
    assert losses.shape == (41, 3, 4)
    np.testing.assert_allclose(detector.decision_function(X), losses.sum(2).mean(1), rtol=1e-6)
    np.testing.assert_array_equal(detector.score_with_details(X)[0], detector.decision_function(X))
    np.testing.assert_array_equal(small(repeats=2).fit(X).window_losses(X), losses[:, :2])


@pytest.mark.parametrize(
    ("permute", "in_order"), [("after_first", [1, 0, 0]), ("all", [0] * 3), ("none", [1] * 3)]
)
def test_which_repeats_permute(permute, in_order):
    permutations = small(repeats=3, permute=permute, max_epochs=1).fit(X).permutations_
    assert (permutations == np.arange(5)).all(axis=1).tolist() == in_order


def test_the_papers_explanation_undoes_the_permutations():
    detector = small(repeats=3).fit(X)
    losses, expected = detector.window_losses(X[:2]), np.zeros((2, 5))
    for repeat, permutation in enumerate(detector.permutations_):
        for column in range(5):
            holding = [j for j in range(4) if column in permutation[j : j + 2]]
            expected[:, column] += losses[:, repeat, holding].mean(axis=1)
    found = detector.explain(X[:2], method="windows")
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("variant", [{}, {"negatives": "rows", "hidden_layers": 1}])
def test_a_saved_model_gives_the_same_scores(variant, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde"))
    detector = small(**variant).fit(frame)
    detector.save(tmp_path / "model")
    np.testing.assert_array_equal(
        icl.load(tmp_path / "model").decision_function(frame), detector.decision_scores_
    )


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"k": 5}, X, "at most 4"),
        ({}, X[:, :2], "at most 1"),
        ({}, X[:, :1], "only one"),
        ({}, X[:1], "minimum of 2"),
        ({"k": 1.5}, X, "k must be a whole number"),
        ({"tau": 0}, X, "tau must be a positive number"),
        ({"tau": True}, X, "tau must be a positive number"),
        ({"repeats": "fast"}, X, "repeats must be"),
        ({"normalisation": "frist"}, X, "Did you mean 'first'"),
        ({"precision": "float16"}, X, "Unknown precision"),
        ({"device": "cuda:99"}, X, "Use device=auto"),
        ({}, pd.DataFrame({"a": [1.0, 2], "b": [1, np.inf], "c": [0, 1]}), "Column 'b' holds infinity"),
        ({}, pd.DataFrame({"a": [1.0, 2], "b": ["x", "y"], "c": [0, 1]}), "Column 'b' is not all real"),
    ],
)
def test_bad_input_names_its_cause(settings, rows, message):
    with pytest.raises(InputError, match=message):
        small(**settings).fit(rows)


@pytest.mark.filterwarnings("ignore:.*takes over")
@pytest.mark.parametrize("backend", ENGINES)
def test_a_loss_that_is_not_finite_is_an_error(backend):
    with pytest.raises(TrainingError, match="raise tau"):
        small(tau=1e-60, **backend).fit(X)
