"""DTE, NeuTraL AD, MCM and TCCM against slow versions of their definitions, and against published values."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp, softmax
from scipy.stats import invgamma
from sklearn.metrics import roc_auc_score

import icl
from icl.baselines.training import Trainer
from icl.evaluation.split import Protocol, make_split

TRAIN, TEST = np.split(np.random.default_rng(0).normal(size=(46, 5)), [40])


def fit(name, **settings):
    return icl.make_detector(name, scale="none", device="cpu", **settings).fit(TRAIN)


def apply(layers, x, slope=0.0, copy=...):
    for layer in layers:
        x = x @ layer.weight.detach().numpy()[copy] + (
            0 if layer.bias is None else layer.bias.detach().numpy()
        )
        x = x if layer is layers[-1] else np.maximum(x, slope * x)
    return x


def unit(vector):
    return vector / np.linalg.norm(vector)


def variances(timesteps):
    return 1 - np.cumprod(1 - np.linspace(1e-4, 0.01, timesteps))


@pytest.fixture
def steps(monkeypatch):
    """The inputs of every training step, which is not taken."""
    seen = []
    monkeypatch.setattr(Trainer, "step", lambda _, *inputs: seen.append(inputs))
    return seen


def test_dte_np_is_the_mode_of_the_inverse_gamma_density():
    def mode(distances):
        return invgamma.logpdf(variances(1000), 5 / 2 - 1, scale=distances.mean(axis=1)[:, None] / 2).argmax(
            1
        )

    detector, rows = fit("dte_np"), np.vstack([TEST, 4 * TEST[:2]])
    np.testing.assert_array_equal(detector.decision_function(rows), mode(np.sort(cdist(rows, TRAIN))[:, :5]))
    np.testing.assert_array_equal(detector.decision_scores_, mode(np.sort(cdist(TRAIN, TRAIN))[:, 1:6]))


@pytest.mark.parametrize(("name", "auc"), [("vowels", 82.11), ("letter", 36.12), ("cardio", 91.53)])
def test_dte_np_gives_the_auc_of_fomo_0ds_rerun(real_data, name, auc):
    data = icl.datasets.load(f"adbench_{name}")
    split = make_split(data.X, data.y, 0, Protocol(setting="dte", scaling="zscore"))
    scores = icl.make_detector("dte_np").fit(split.X_train).decision_function(split.X_test)
    assert 100 * roc_auc_score(split.y_test, scores) == pytest.approx(auc, abs=0.01)


def test_dte_c_scores_the_expected_bin_and_applies_softmax_twice_in_its_loss():
    detector = fit("dte_c", epochs=2, lr=0.01)
    p = softmax(apply(detector.network_.layers, TEST), axis=1)
    np.testing.assert_allclose(detector.decision_function(TEST), p @ np.arange(7))
    half = torch.tensor(TEST / 2).float()
    loss = detector.network_.loss(half, half, torch.arange(6))
    assert loss.item() == pytest.approx(-np.log(softmax(p, axis=1).diagonal()).mean())


def test_dte_c_gives_each_bin_the_noise_of_its_times(steps):
    fit("dte_c", epochs=100)
    noise, bins = (torch.cat([step[i] for step in steps]).numpy() for i in (1, 2))
    expected = [variances(400)[7 * np.arange(400) // 400 == b].mean() for b in range(7)]
    np.testing.assert_allclose([np.mean(noise[bins == b] ** 2) for b in range(7)], expected, rtol=0.12)


def test_neutral_scores_by_its_contrastive_loss():
    detector, K = fit("neutral", n_views=4, epochs=2), 4
    transformations, encoder = detector.network_.transformations.layers, detector.network_.encoder.layers
    for x, score in zip(TEST, detector.decision_function(TEST), strict=True):
        views = [x] + [x + apply(transformations, x, copy=k) for k in range(K)]
        z = [unit(apply(encoder, view)) for view in views]
        terms = [
            logsumexp([z[k] @ z[j] / 0.1 for j in range(K + 1) if j != k]) - z[k] @ z[0] / 0.1
            for k in range(1, K + 1)
        ]
        assert score == pytest.approx(sum(terms) / (K * np.log(K)))


@pytest.mark.parametrize(("batch_size", "sizes"), [(16, [16, 16]), (20, [20, 20]), (128, [40])])
def test_neutral_drops_a_short_batch_unless_it_is_alone(steps, batch_size, sizes):
    fit("neutral", epochs=1, batch_size=batch_size)
    assert [len(x) for (x,) in steps] == sizes


def test_mcm_scores_the_unsquared_error_and_penalises_similar_masks():
    K = 4
    detector = fit("mcm", n_masks=K, hidden_width=8, code_width=3, epochs=2)
    network, errors, overlaps = detector.network_, [], []
    for x in TEST:
        logits = [apply(network.masks.layers, x, copy=k) for k in range(K)]
        codes = [apply(network.encoder.layers, x * expit(mask), 0.2) for mask in logits]
        errors.append(np.mean([np.linalg.norm(apply(network.decoder.layers, z, 0.2) - x) for z in codes]))
        u = [unit(mask) if mask.any() else mask for mask in logits]
        overlaps.append(sum(logsumexp([u[k] @ u[j] / 0.1 for j in range(K) if j != k]) for k in range(K)))
    np.testing.assert_allclose(detector.decision_function(TEST), errors)
    expected = np.mean(errors) + 5 * np.mean(overlaps) / ((K - 1) * np.log(K - 1))
    assert network.loss(torch.tensor(TEST).float()).item() == pytest.approx(expected, rel=1e-5)


def test_tccm_scores_the_residual_at_time_one_and_trains_on_any_time():
    detector = fit("tccm", hidden_width=8, epochs=2)

    def residuals(t):
        angles = np.outer(t, 10_000 ** (-np.arange(64) / 64))
        return apply(detector.network_.field.layers, np.hstack([TEST, np.sin(angles), np.cos(angles)])) + TEST

    np.testing.assert_allclose(
        detector.decision_function(TEST), np.linalg.norm(residuals(np.ones(6)), axis=1)
    )
    t = torch.linspace(0, 1, 6)
    loss = detector.network_.loss(torch.tensor(TEST).float(), t[:, None])
    assert loss.item() == pytest.approx(np.mean(residuals(t.numpy()) ** 2), rel=1e-5)


def test_neutral_as_shipped_finds_rows_that_lie_far_out_in_an_ordinary_direction():
    """Centred rows would hide them: without biases, x and 4x get one score."""
    noise = np.random.default_rng(0).normal(size=(200, 6))
    detector = icl.make_detector("neutral", epochs=30).fit(10 + noise[:140])
    scores = detector.decision_function(10 + np.vstack([noise[140:], 4 * noise[140:]]))
    assert roc_auc_score(np.arange(120) >= 60, scores) > 0.9


def test_mcm_learns_at_its_shipped_rate():
    rows = TRAIN[:, :2] @ np.random.default_rng(1).normal(size=(2, 8))
    trained, untrained = (icl.make_detector("mcm", epochs=epochs).fit(rows) for epochs in (15, 0))
    assert trained.decision_scores_.mean() < 0.5 * untrained.decision_scores_.mean()
