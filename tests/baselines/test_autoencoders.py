"""DAGMM and FB-AE against slow versions of their definitions."""

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from torch.distributions import MultivariateNormal

import icl
from icl.baselines import dagmm, fbae


def dagmm_loss(networks, x, kept):
    def apply(layers, a):
        for layer in layers:
            a = a @ layer.weight + layer.bias
            a = a if layer is layers[-1] else a.tanh()
        return a

    code = apply(networks.encoder.layers, x)
    rebuilt = apply(networks.decoder.layers, code)
    relative_error = (x - rebuilt).norm(dim=1) / x.norm(dim=1)
    z = torch.column_stack([code, relative_error, torch.cosine_similarity(x, rebuilt)])
    memberships = apply([networks.estimator1], apply([networks.estimator0], z).tanh() * kept).softmax(dim=1)
    density, penalty = 0, 0
    for gamma in memberships.T:
        mean = gamma @ z / gamma.sum()
        covariance = (z - mean).T * gamma @ (z - mean) / gamma.sum() + 1e-6 * torch.eye(len(mean)).double()
        density = density + gamma.mean() * MultivariateNormal(mean, covariance).log_prob(z).exp()
        penalty = penalty + (1 / covariance.diag()).sum()
    return (x - rebuilt).square().sum(dim=1).mean() - 0.1 * density.log().mean() + 0.005 * penalty


@pytest.mark.parametrize("preset", dagmm.PRESETS.values(), ids=list(dagmm.PRESETS))
def test_dagmm_loss_and_gradient_are_the_definitions(preset):
    generator = torch.Generator().manual_seed(0)
    networks = dagmm.Networks(7, preset, dagmm.DAGMM(), generator).double()
    x = 3 * torch.randn(40, 7, generator=generator).double()
    kept = 2 * torch.randint(2, (40, 10), generator=generator).double()
    losses = networks.loss(x, kept), dagmm_loss(networks, x, kept)
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, networks.parameters()) for loss in losses))


@pytest.mark.parametrize("preset", dagmm.PRESETS)
def test_dagmm_loads_with_the_preset_that_it_was_saved_with(preset, tmp_path):
    X = np.random.default_rng(0).normal(size=(20, 5))
    detector = icl.make_detector("dagmm", preset=preset, epochs=1, device="cpu").fit(X)
    detector.set_params(preset="auto").save(tmp_path / "model")
    np.testing.assert_allclose(icl.load(tmp_path / "model").decision_function(X), detector.decision_scores_)


def test_energy_is_minus_scipys_log_density():
    rng = np.random.default_rng(0)
    z, memberships = rng.normal(size=(50, 3)), rng.dirichlet([1, 1], 50).T
    density = sum(
        gamma.mean()
        * multivariate_normal(
            np.average(z, 0, gamma), np.cov(z.T, aweights=gamma, ddof=0) + 1e-6 * np.eye(3)
        ).pdf(z)
        for gamma in memberships
    )
    mixture = dagmm.estimate_mixture(torch.tensor(z), torch.tensor(memberships))[0]
    np.testing.assert_allclose(mixture.energy(torch.tensor(z)), -np.log(density))


def test_each_of_the_papers_datasets_gets_its_own_preset():
    shapes = {"kdd": (198372, 120), "kddrev": (48639, 120), "thyroid": (1840, 6), "arrhythmia": (194, 274)}
    assert [dagmm.nearest_preset(*shape) for shape in shapes.values()] == list(shapes)


def test_fbae_stack_equals_members_trained_alone():
    X = np.random.default_rng(0).normal(size=(20, 9))
    detector = icl.make_detector("fbae", 3, n_members=4, steps=6, batch_size=8, lr=0.01, device="cpu").fit(X)

    x = torch.tensor((X - X.mean(0)) / X.std(0)).float()
    generator = torch.Generator().manual_seed(3)
    stack = fbae.Members(4, 9, generator).state_dict()
    batches = [rows for _ in range(2) for rows in torch.randperm(20, generator=generator).split(8)]

    def errors(rows, encoder, encoder_bias, decoder, decoder_bias):
        return ((rows @ encoder + encoder_bias).relu() @ decoder + decoder_bias - rows).square().mean(dim=1)

    expected = 0
    for m, columns in enumerate(stack["shares"][:, 0] > 0):
        assert 5 <= columns.sum() <= 8
        width = columns.sum() // 2
        member = [
            stack["encoder"][m, columns, :width],
            stack["encoder_bias"][m, 0, :width],
            stack["decoder"][m, :width, columns],
            stack["decoder_bias"][m, 0, columns],
        ]
        member = [part.clone().requires_grad_() for part in member]
        adam = torch.optim.Adam(member, 0.01)
        for rows in batches:
            adam.zero_grad()
            errors(x[rows][:, columns], *member).mean().backward()
            adam.step()
        expected += errors(x[:, columns], *member).detach() / 4
    np.testing.assert_allclose(detector.decision_function(X), expected, rtol=1e-5)
