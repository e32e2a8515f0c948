"""DAGMM and FB-AE against their definitions, with autograd."""

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from torch.distributions import MultivariateNormal

import icl
from icl.baselines import dagmm, fbae
from icl.baselines.mixture import estimate
from icl.baselines.weights import Weights

CPU = torch.device("cpu")


def dagmm_loss(values, x, kept, depth):
    def network(prefix, numbers, a):
        for i in numbers:
            a = a @ values[f"{prefix}{i}.weight"] + values[f"{prefix}{i}.bias"]
            a = a if i == numbers[-1] else a.tanh()
        return a

    code = network("auto", range(depth), x)
    rebuilt = network("auto", range(depth, 2 * depth), code)
    relative_error = (x - rebuilt).norm(dim=1) / x.norm(dim=1)
    z = torch.column_stack([code, relative_error, torch.cosine_similarity(x, rebuilt)])
    memberships = network("estimator", [1], network("estimator", [0], z).tanh() * kept).softmax(dim=1)
    density, penalty = 0, 0
    for gamma in memberships.T:
        mean = gamma @ z / gamma.sum()
        covariance = (z - mean).T * gamma @ (z - mean) / gamma.sum() + 1e-6 * torch.eye(len(mean)).double()
        density = density + gamma.mean() * MultivariateNormal(mean, covariance).log_prob(z).exp()
        penalty = penalty + (1 / covariance.diag()).sum()
    return (x - rebuilt).square().sum(dim=1).mean() - 0.1 * density.log().mean() + 0.005 * penalty


@pytest.mark.parametrize("preset", dagmm.PRESETS.values(), ids=list(dagmm.PRESETS))
def test_dagmm_gradient_is_autograds(preset):
    generator = torch.Generator().manual_seed(0)
    values = {k: 2 * v.double() for k, v in dagmm.initial_network(7, preset, generator).items()}
    x = torch.randn(40, 7, generator=generator).double()
    kept = 2 * torch.randint(2, (40, 10), generator=generator).double()
    weights = Weights(values, CPU, 1e-4)
    dagmm.backward(weights, x, kept, 0.1, 0.005)
    leaves = [value.requires_grad_() for value in values.values()]
    expected = torch.autograd.grad(dagmm_loss(values, x, kept, len(preset.encoder)), leaves)
    for name, gradient in zip(values, expected, strict=True):
        np.testing.assert_allclose(weights.gradients[name], gradient, rtol=1e-6, atol=1e-10, err_msg=name)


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
    mixture = estimate(torch.tensor(z.T), torch.tensor(memberships)).mixture
    np.testing.assert_allclose(mixture.energy(torch.tensor(z.T)), -np.log(density))


def test_each_of_the_papers_datasets_gets_its_own_preset():
    shapes = {"kdd": (198372, 120), "kddrev": (48639, 120), "thyroid": (1840, 6), "arrhythmia": (194, 274)}
    assert [dagmm.nearest_preset(*shape) for shape in shapes.values()] == list(shapes)


def test_fbae_stack_equals_members_trained_alone():
    X = np.random.default_rng(0).normal(size=(20, 9))
    detector = icl.make_detector("fbae", 3, n_members=4, steps=6, batch_size=8, lr=0.01, device="cpu").fit(X)

    x = torch.tensor((X - X.mean(0)) / X.std(0)).float()
    generator = torch.Generator().manual_seed(3)
    stack, shares = fbae.initial_members(4, 9, generator)
    batches = [rows for _ in range(2) for rows in torch.randperm(20, generator=generator).split(8)]

    def errors(rows, encoder, encoder_bias, decoder, decoder_bias):
        return ((rows @ encoder + encoder_bias).relu() @ decoder + decoder_bias - rows).square().mean(dim=1)

    expected = 0
    for m, columns in enumerate(shares[:, 0] > 0):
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
