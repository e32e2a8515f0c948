"""The stacked engines against the plain version. Without a GPU, Triton's interpreter runs the kernels."""

import os
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import icl
from icl.core.errors import TrainingError
from icl.model.architecture import Architecture, is_parameter
from icl.model.gpu import training
from icl.model.gpu.autograd_stack import AutogradStack
from icl.model.gpu.batches import distinct_rows, plan_batches
from icl.model.plain import PlainEngine
from icl.model.repeats import draw_repeat

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

#: Relative error of the loss, and of each parameter's gradient, against float64.
BOUNDS = {"float32": (1e-4, 5e-3), "bfloat16": (1e-2, 0.2)}


def fused(precision):
    pytest.importorskip("triton", reason="the GPU kernels need Triton, or its interpreter")
    from icl.model.gpu.fused_stack import FusedStack

    return partial(FusedStack, precision=precision)


def table(n, d, unscaled=False):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(n, d))
    if unscaled:
        X = np.abs(X) * generator.permutation(np.logspace(-3, 9, d))
        X[:, 1] = 7
    X[: n // 3] = X[0]
    return X.astype(np.float32)


def assert_first_step_matches(make, precision, architecture, X, device, members=2):
    repeats = [draw_repeat(architecture, X, 0, i, "all") for i in range(members)]
    generator = torch.Generator().manual_seed(0)
    for name, w in repeats[-1].weights.items():
        if "norm" in name and is_parameter(name):
            w += 0.2 * torch.randn(w.shape, generator=generator)
    rows = torch.from_numpy(X).to(device)
    stack = make(architecture, rows, repeats, len(X))
    loss = stack.run_epoch(None, torch.ones(members, dtype=torch.bool, device=device))[-1].item()

    plain = PlainEngine(
        architecture, {name: w.double().to(device) for name, w in repeats[-1].weights.items()}
    )
    expected_loss, expected = plain.loss_and_gradients(rows[:, repeats[-1].permutation].double())
    loss_bound, gradient_bound = BOUNDS[precision]
    assert loss == pytest.approx(expected_loss, rel=loss_bound)
    found, largest = stack.last_gradients()[-1], max(g.norm().item() for g in expected.values())
    for name, gradient in expected.items():
        # A gradient far smaller than the others is what is left after cancellation, and is judged by theirs.
        size = max(gradient.norm().item(), 0.05 * largest)
        assert (found[name] - gradient.cpu()).norm().item() / size < gradient_bound, name
    for name, w in stack.weights()[-1].items():
        if "running" in name:
            np.testing.assert_allclose(w, plain.weights()[name], rtol=loss_bound * 10, atol=loss_bound)
        elif precision == "float32" and is_parameter(name):
            # Adam's first step has the length of the learning rate.
            step = -1e-3 * found[name] / (found[name].abs() + 1e-8)
            np.testing.assert_allclose(w, repeats[-1].weights[name] + step, atol=1e-6)


@pytest.mark.parametrize(
    "variant", [{}, {"hidden_layers": 1}, {"normalisation": "reversed"}, {"negatives": "rows"}]
)
def test_autograd_stack(variant):
    assert_first_step_matches(
        AutogradStack, "float32", Architecture(6, 2, 16, **variant), table(30, 6), "cpu"
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU runs the kernels themselves")
def test_fused_kernels_in_the_interpreter():
    assert_first_step_matches(
        fused("float32"), "float32", Architecture(4, 2, 7), table(6, 4), "cpu", members=1
    )


@pytest.mark.gpu
@pytest.mark.parametrize("precision", BOUNDS)
@pytest.mark.parametrize(
    ("n", "d", "k", "unscaled"),
    [(60, 13, 2, False), (1840, 6, 2, True), (750, 32, 1, False), (194, 274, 124, False),
     (500, 120, 10, True), (300, 3, 2, False)],
)  # fmt: skip
def test_fused_kernels(precision, n, d, k, unscaled):
    assert_first_step_matches(fused(precision), precision, Architecture(d, k), table(n, d, unscaled), "cuda")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("variant", "engine"),
    [({}, "fused"), ({"hidden_layers": 3}, "stacked"), ({"negatives": "rows"}, "stacked")],
)
def test_graphed_training_follows_the_plain_version(variant, engine, tmp_path):
    X = table(301, 8)
    settings = {
        "repeats": 2,
        "max_epochs": 4,
        "batch_size": 100,
        "tau": 0.1,
        "precision": "float32",
    } | variant
    on_gpu = icl.ICL(device="cuda", **settings).fit(X)
    plain = icl.ICL(device="cpu", engine="plain", **settings).fit(X)
    assert on_gpu.diagnostics()["engine"] == engine
    np.testing.assert_allclose(on_gpu.loss_curves_, plain.loss_curves_, rtol=0.02)

    scores = on_gpu.decision_function(X)
    np.testing.assert_array_equal(on_gpu.decision_function(X[200:203]), scores[200:203])
    np.testing.assert_array_equal(icl.ICL(device="cuda", **settings).fit(X).decision_function(X), scores)
    on_gpu.save(tmp_path / "model")
    on_cpu = icl.load(tmp_path / "model").set_params(device="cpu")
    np.testing.assert_allclose(on_cpu.decision_function(X), scores, rtol=1e-3, atol=1e-3)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(1, 12))
def test_planned_batches_hold_each_row_with_its_count(values, capacity):
    distinct, places = distinct_rows(torch.tensor([[v, -v] for v in values], dtype=torch.float32))
    assert len(distinct) == len(set(values))
    for step, batch in enumerate(plan_batches(places[None], capacity)[:, 0].tolist()):
        chunk = values[step * capacity : (step + 1) * capacity]
        count, total, numbers, copies = batch[0], batch[1], batch[2 : 2 + capacity], batch[2 + capacity :]
        assert {distinct[numbers[i], 0].item(): copies[i] for i in range(count)} == Counter(chunk)
        assert total == len(chunk)


def stacked():
    return icl.ICL(u=8, repeats=3, max_epochs=3, engine="stacked", device="cpu")


def test_running_out_of_memory_reduces_the_stack(monkeypatch):
    X, room = table(20, 5), 1
    expected = stacked().fit(X).decision_function(X)

    def cramped(architecture, rows, repeats, batch_size):
        if len(repeats) > room:
            raise torch.OutOfMemoryError
        return AutogradStack(architecture, rows, repeats, batch_size)

    monkeypatch.setattr(training, "AutogradStack", cramped)
    np.testing.assert_allclose(stacked().fit(X).decision_function(X), expected, rtol=1e-3)
    room = 0
    with pytest.raises(TrainingError, match="too little free memory"):
        stacked().fit(X)


def test_a_stack_that_computes_wrongly_is_replaced(monkeypatch):
    X = table(20, 5)
    monkeypatch.setattr(training, "AutogradStack", lambda a, rows, *rest: AutogradStack(a, rows + 1, *rest))
    with pytest.warns(UserWarning, match="differs from the plain version"):
        detector = stacked().fit(X)
    assert detector.diagnostics()["engine"] == "plain"
    np.testing.assert_array_equal(
        detector.loss_curves_, stacked().set_params(engine="plain").fit(X).loss_curves_
    )
