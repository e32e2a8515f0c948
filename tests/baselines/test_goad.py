"""GOAD against a version written straight from its definition, with autograd."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, leaky_relu

import icl
from icl.baselines import goad
from icl.baselines.layers import initial


def embed(x, projections, values):
    z = torch.einsum("bd,mdr->bmr", x, projections)
    for name in values:
        if name.startswith("encoder"):
            z = leaky_relu(z @ values[name], 0.2)
    return z


def squared_distances(z, centres):
    return (z[:, :, None] - centres).square().sum(dim=3)


def loss_and_centres(x, projections, values):
    z = embed(x, projections, values)
    B, M, _ = z.shape
    logits = z @ values["head0.weight"] + values["head0.bias"]
    distances = squared_distances(z, z.mean(dim=0))
    others = distances.masked_fill(torch.eye(M, dtype=torch.bool), torch.inf).amin(dim=2)
    triplet = (distances.diagonal(dim1=1, dim2=2) + 1 - others).relu().mean()
    return cross_entropy(logits.reshape(-1, M), torch.arange(M).repeat(B)) + 0.1 * triplet, z.mean(dim=0)


def start(generator, M, d, r, h, layers):
    projections = torch.randn(M, d, r, generator=generator)
    fan_ins = [r] + [h] * (layers - 1)
    encoder = {f"encoder{i}": initial((n, h), n, generator) for i, n in enumerate(fan_ins)}
    head = {"head0.weight": initial((h, M), h, generator), "head0.bias": initial((M,), h, generator)}
    return projections, encoder | head


def gradient_error(B, d, layers, bfloat16=False):
    generator = torch.Generator().manual_seed(0)
    projections, values = start(generator, 7, d, 8, 6, layers)
    encoder = goad.Encoder(d, goad.GOAD(7, 8, 6, layers), torch.Generator().manual_seed(0))
    encoder.bfloat16_products = bfloat16
    for parameter in encoder.parameters():
        parameter.data *= 2
    x = 1 + 0.5 * torch.randn(B, d, generator=generator)  # Some margins are met and some are not.
    found = torch.autograd.grad(encoder.loss(x), encoder.parameters())
    values = {name: (2 * value).requires_grad_() for name, value in values.items()}
    expected = torch.autograd.grad(loss_and_centres(x, projections, values)[0], list(values.values()))
    return max((f - e).norm() / e.norm() for f, e in zip(found, expected, strict=True))


@pytest.mark.parametrize(("B", "d", "layers"), [(16, 2, 1), (16, 3, 5), (16, 40, 5), (1, 5, 2)])
def test_gradient_is_the_definitions(monkeypatch, B, d, layers):
    monkeypatch.setitem(goad._GROUP_VALUES, "cpu", 300)  # Groups of three projections, and one of one.
    assert gradient_error(B, d, layers) < 1e-5


@pytest.mark.parametrize("d", [3, 40])
def test_bfloat16_gradient_is_within_five_percent(d):
    assert 1e-4 < gradient_error(64, d, 2, bfloat16=True) < 0.05


def test_untrained_centres_are_the_mean_embeddings():
    X = np.random.default_rng(0).normal(size=(32, 4))
    detector = goad.GOAD(7, 8, 6, 2, epochs=0, batch_size=16, scale="none", device="cpu").fit(X)
    expected = embed(torch.tensor(X).float(), *start(torch.Generator().manual_seed(0), 7, 4, 8, 6, 2))
    torch.testing.assert_close(detector.network_.centres, expected.mean(dim=0))


def test_whole_fit_gives_the_plain_versions_scores(monkeypatch):
    monkeypatch.setitem(goad._GROUP_VALUES, "cpu", 900)
    rng = np.random.default_rng(0)
    X, unseen = rng.normal(3, 2, (33, 4)), rng.normal(3, 4, (20, 4))
    sizes = {"n_projections": 12, "projected_width": 8, "embedding_width": 6, "n_layers": 3}
    detector = icl.make_detector("goad_kdd", 5, **sizes, epochs=3, batch_size=16, device="cpu").fit(X)

    x, unseen_x = (torch.tensor((rows - X.mean(0)) / X.std(0)).float() for rows in (X, unseen))
    generator = torch.Generator().manual_seed(5)
    projections, values = start(generator, 12, 4, 8, 6, 3)
    adam = torch.optim.Adam([value.requires_grad_() for value in values.values()], 1e-3, (0.5, 0.999))
    for _ in range(3):
        seen = []
        for rows in torch.randperm(33, generator=generator).split(16):
            adam.zero_grad()
            loss, centres = loss_and_centres(x[rows], projections, values)
            loss.backward()
            adam.step()
            seen.append(centres)
    distances = squared_distances(embed(unseen_x, projections, values), torch.stack(seen).mean(dim=0))
    expected = -(-distances).log_softmax(dim=2).diagonal(dim1=1, dim2=2).sum(dim=1)
    np.testing.assert_allclose(detector.decision_function(unseen), expected.detach(), rtol=1e-5)


@pytest.mark.parametrize(("width", "expected"), [(8, "float32"), (64, "bfloat16")])
def test_auto_precision_is_bfloat16_for_wide_encoders_only(monkeypatch, width, expected):
    monkeypatch.setattr("icl.core.devices.has_bfloat16", lambda device: True)
    detector = icl.make_detector("goad_thyroid", n_projections=4, embedding_width=width, device="cpu")
    assert detector.fit(np.eye(5)).diagnostics()["precision"] == expected
