"""DROCC against a version written straight from its definition, with autograd."""

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

import icl
from icl.baselines.drocc import DROCC, Classifier
from icl.core.errors import InputError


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


@pytest.mark.parametrize(("d", "radius"), [(2, 2.5), (6, 2.5), (6, 16.0), (120, 3.0)])
def test_ascent_follows_autograds_path(d, radius):
    generator = torch.Generator().manual_seed(0)
    classifier = Classifier(d, DROCC(radius=radius), generator)
    x, noise = torch.randn(2, 200, d, generator=generator)
    expected = plain_negatives(classifier.state_dict(), x, noise, radius)
    errors = (classifier.negatives(x, noise) - expected).norm(dim=1)
    # The ascent moves 0.05. Rounding can switch a unit one step of 0.001 earlier or later.
    assert errors.quantile(0.9) < 3e-5
    assert errors.max() < 1e-3


def test_without_a_gradient_the_noise_is_only_projected():
    classifier = Classifier(2, DROCC(radius=5), torch.Generator())
    classifier.layer0.bias.data.fill_(-100)
    found = classifier.negatives(torch.zeros(1, 2), torch.tensor([[0.6, 0.8]]))
    np.testing.assert_allclose(found, [[3, 4]], rtol=1e-6)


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
    values = Classifier(16, DROCC(), generator).state_dict()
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


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"epochs": 4}, "no negatives"), ({"gamma": 0.5}, "empty"), ({"ascent_steps": 15}, "multiple of 10")],
)
def test_settings_that_defeat_the_method_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DROCC(**settings).fit(np.eye(5))
