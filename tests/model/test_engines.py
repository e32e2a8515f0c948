"""Each engine's results."""

import numpy as np
import pytest
import torch

import icl
from icl import datasets
from icl.core.devices import resolve_device
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from icl.model.architecture import Architecture, default_k
from icl.model.gpu.check import check_engine, find_fault
from icl.model.gpu.stacks import ALLOWED_ENGINES, STACK_ENGINES

STACKS = {engine.name: engine for engine in STACK_ENGINES}


def on(device, *names):
    marks = [pytest.mark.gpu] if device == "cuda" else []
    return [pytest.param(name, device, id=f"{name}+{device}", marks=marks) for name in names]


@pytest.fixture
def settings(name, device, monkeypatch):
    """The detector's settings that make it train with this engine, or else with the plain version."""
    if name not in STACKS:
        return {"device": device, "engine": "plain" if name == "plain" else "auto"}
    if not STACKS[name].runs_on(resolve_device(device)):
        pytest.skip(f"this GPU cannot run {name}")
    monkeypatch.setenv(ALLOWED_ENGINES, name)
    return {"device": device, "engine": "stacked", "precision": STACKS[name].precision}


def assert_trained_by(name, detector):
    expected = STACKS[name].diagnostics if name in STACKS else {"engine": name}
    assert expected.items() <= detector.diagnostics().items()


def table(n, d, unscaled=False):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(n, d))
    if unscaled:
        X = np.abs(X) * generator.permutation(np.logspace(-3, 9, d))
        X[:, 1] = 7
    X[: n // 3] = X[0]
    return X.astype(np.float32)


@pytest.mark.usefixtures("settings")
@pytest.mark.parametrize(("name", "device"), on("cuda", *STACKS))
def test_steps_at_the_papers_widths(name, device):
    for d in sorted({datasets.entry(dataset).shape.features for dataset in datasets.suite("paper")}):
        assert check_engine(STACKS[name], Architecture(d, default_k(d)), resolve_device(device)) is None, d


@pytest.mark.usefixtures("settings")
@pytest.mark.parametrize(("name", "device"), on("cuda", *STACKS))
@pytest.mark.parametrize(
    ("n", "d", "k", "unscaled"),
    [(60, 13, 2, False), (3000, 6, 2, True), (300, 32, 1, False), (200, 120, 10, True), (300, 3, 2, False)],
)
def test_steps_on_awkward_data(name, device, n, d, k, unscaled):
    rows = torch.from_numpy(table(n, d, unscaled)).to(device)
    assert find_fault(STACKS[name], Architecture(d, k), rows) is None


@pytest.mark.parametrize(
    ("name", "device"), [*on("cuda", *STACKS, "plain"), *on("cpu", "cpu", "stacked", "plain")]
)
def test_training_follows_the_plain_version_on_a_cpu(name, device, settings, tmp_path):
    X = table(311, 8)
    shared = {
        "u": 200 if device == "cuda" else 24,
        "repeats": 3,
        "max_epochs": 4,
        "batch_size": 100,
        "tau": 0.1,
    }
    detector = icl.ICL(**settings, **shared).fit(X)
    plain = icl.ICL(device="cpu", engine="plain", **shared).fit(X)

    assert_trained_by(name, detector)
    np.testing.assert_allclose(detector.loss_curves_, plain.loss_curves_, rtol=0.1)
    scores = detector.decision_function(X)
    assert np.corrcoef(scores, plain.decision_function(X))[0, 1] > 0.98
    detector.save(tmp_path / "model")
    on_cpu = icl.load(tmp_path / "model").set_params(device="cpu", engine="plain")
    np.testing.assert_allclose(on_cpu.decision_function(X), scores, rtol=0.02, atol=0.02)


@pytest.mark.parametrize(("name", "device"), on("cuda", *STACKS, "plain"))
def test_a_whole_fit_converges_on_wine(name, device, settings):
    wine = datasets.load("wine")
    split = make_split(wine.X, wine.y, 0, Protocol())
    detector = icl.ICL(**settings).fit(split.X_train)

    assert_trained_by(name, detector)
    assert not detector.diagnostics()["reached_epoch_cap"]
    assert evaluate(split.y_test, detector.decision_function(split.X_test))["auc"] > 85
