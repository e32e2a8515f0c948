"""DROCC against a version written straight from its definition, with autograd."""

import os

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

import icl
from icl.baselines import drocc_ascent
from icl.baselines.drocc_ascent import Shell, ascend, ascend_fused, ascend_on_cpu
from icl.baselines.weights import initial_layers

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def logits(values, x):
    hidden = (x @ values["layer0.weight"] + values["layer0.bias"]).relu()
    return hidden @ values["layer1.weight"] + values["layer1.bias"]


def loss_against(label, values, x):
    return binary_cross_entropy_with_logits(logits(values, x), torch.full((len(x), 1), label))


def plain_negatives(values, x, noise, radius):
    point = x + noise
    for step in range(1, 51):
        (gradient,) = torch.autograd.grad(loss_against(0.0, values, point.requires_grad_()), point)
        point = point.detach() + 0.001 * gradient / gradient.norm(dim=1, keepdim=True)
        if step % 10 == 0:
            length = (point - x).norm(dim=1, keepdim=True)
            point = x + (point - x) * length.clamp(radius, 2 * radius) / length
    return point


def network(values):
    return values["layer0.weight"], values["layer0.bias"], values["layer1.weight"][:, 0]


@pytest.mark.parametrize("search", [ascend, ascend_on_cpu])
@pytest.mark.parametrize(("d", "radius"), [(2, 2.5), (6, 2.5), (6, 16.0), (120, 3.0)])
def test_ascent_follows_autograds_path(search, d, radius):
    generator = torch.Generator().manual_seed(0)
    values = initial_layers("layer", [d, 128, 1], generator)
    x, noise = torch.randn(2, 200, d, generator=generator)
    found = search(x, noise, *network(values), Shell(radius, 2 * radius, 50))
    errors = (found - plain_negatives(values, x, noise, radius)).norm(dim=1)
    # The ascent moves 0.05. Rounding can switch a unit one step of 0.001 earlier or later.
    assert errors.quantile(0.9) < 3e-5
    assert errors.max() < 1e-3


@pytest.mark.parametrize("search", [ascend, ascend_on_cpu])
def test_without_a_gradient_the_noise_is_only_projected(search):
    x, noise = torch.zeros(1, 2), torch.tensor([[0.6, 0.8]])
    dead = torch.ones(2, 4), torch.full((4,), -100.0), torch.ones(4)
    np.testing.assert_allclose(search(x, noise, *dead, Shell(5.0, 10.0, 50)), [[3, 4]], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "lr", "last_epochs"),
    [
        ("drocc_thyroid", 1e-3, [65, 80, 95, 99]),
        ("drocc_arrhythmia", 1e-4, [95, 140, 185, 199]),
        ("drocc_abalone", 1e-3, [95, 140, 185, 199]),
    ],
)
def test_schedule_is_the_official_one(name, lr, last_epochs):
    detector = icl.make_detector(name)
    expected = np.repeat(lr * 0.1 ** np.arange(4), np.diff([-1, *last_epochs]))
    np.testing.assert_allclose([detector.learning_rate(epoch) for epoch in range(detector.epochs)], expected)


def test_whole_fit_gives_the_plain_versions_scores():
    X = np.random.default_rng(0).normal(3, 2, (33, 16))
    settings = {"epochs": 5, "warmup_epochs": 2, "batch_size": 16, "adversarial_weight": 0.5, "device": "cpu"}
    detector = icl.make_detector("drocc_thyroid", 5, **settings).fit(X)

    x = torch.tensor((X - X.mean(0)) / (X.std(0) + 1e-4)).float()
    generator = torch.Generator().manual_seed(5)
    values = initial_layers("layer", [16, 128, 1], generator)
    adam = torch.optim.Adam([value.requires_grad_() for value in values.values()])
    for epoch, lr in enumerate([1e-3, 1e-3, 1e-3, 1e-4, 1e-5]):
        adam.param_groups[0]["lr"] = lr
        for rows in torch.randperm(33, generator=generator).split(16):
            loss = loss_against(1.0, values, x[rows])
            if epoch >= 2:
                noise = torch.randn(len(rows), 16, generator=generator)
                loss = loss + 0.5 * loss_against(0.0, values, plain_negatives(values, x[rows], noise, 2.5))
            adam.zero_grad()
            loss.backward()
            adam.step()
    np.testing.assert_allclose(detector.decision_function(X), -logits(values, x).detach()[:, 0], atol=2e-5)


@pytest.mark.parametrize(("d", "radius"), [(6, 0.5), (20, 16.0)])
def test_triton_kernel_follows_the_same_path(d, radius):
    pytest.importorskip("triton", reason="the GPU kernel needs Triton, or its interpreter")
    generator = torch.Generator().manual_seed(0)
    tensors = (
        *torch.randn(2, 2, d, generator=generator),
        *network(initial_layers("layer", [d, 50, 1], generator)),
    )
    tensors = [tensor.to("cuda" if torch.cuda.is_available() else "cpu") for tensor in tensors]
    shell = Shell(radius, 2 * radius, 20)
    np.testing.assert_allclose(ascend_fused(*tensors, shell).cpu(), ascend(*tensors, shell).cpu(), atol=2e-5)


@pytest.mark.parametrize("kernel", [lambda x, noise, *_: x + noise, lambda *_: 1 / 0])
def test_a_wrong_or_broken_kernel_gives_way_to_the_plain_search(monkeypatch, kernel):
    monkeypatch.setattr(drocc_ascent, "ascend_fused", kernel)
    weights = network(initial_layers("layer", [6, 16, 1], torch.Generator().manual_seed(0)))
    with pytest.warns(UserWarning, match="without its fused kernel"):
        assert drocc_ascent._fused_if_sound(*weights, Shell(2.5, 5.0, 50)) is ascend
