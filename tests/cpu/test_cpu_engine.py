"""The CPU engine against the authors' known answer and against the plain version in float64."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from icl.core.errors import InputError
from icl.model.architecture import Architecture, initial_weights
from icl.model.cpu.engine import CpuEngine
from icl.model.cpu.jit.target import Target, host_target
from icl.model.plain import NORMALISATIONS, PlainEngine

KNOWN = json.loads((Path(__file__).parents[1] / "fixtures/icl_known_answer.json").read_text())


@pytest.fixture(params=["float32", "bfloat16", "emulated AMX"])
def precision(request):
    if request.param == "emulated AMX":
        request.getfixturevalue("emulated_amx")
        return "bfloat16"
    return request.param


in_bfloat16 = pytest.mark.parametrize("precision", ["bfloat16", "emulated AMX"], indirect=True)


def random_weights(architecture, seed=0):
    """Gains, shifts and statistics away from their initial ones and zeros, which would hide mistakes."""
    generator = np.random.default_rng(seed)
    weights = initial_weights(architecture, generator)
    for name in weights:
        if ".norm" in name:
            weights[name] += torch.from_numpy(generator.uniform(-0.3, 0.3, architecture.m)).float()
    return weights


def rows(n, d, kind="normal", seed=0):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(n, d))
    if kind == "unscaled":
        x = (x + 2) * generator.permutation(np.logspace(-3, 9, d))
    elif kind == "saturating":
        x = x * np.logspace(-3, 1.5, d)
    elif kind == "constant":
        x[:, :3], x[:, -1] = 0, 1000
    elif kind == "repeated":
        x = x[generator.integers(n // 4, size=n)]
    return torch.from_numpy(x).float()


CASES = {
    "wine": (Architecture(13, 2), rows(60, 13)),
    "wide": (Architecture(190, 40, u=72), rows(5, 190)),
    "more windows than a block": (Architecture(260, 10, u=20), rows(3, 260)),
    "many parts": (Architecture(6, 2, u=36), rows(901, 6)),
    "unscaled": (Architecture(12, 2), rows(40, 12, "unscaled")),
    "partly saturated": (Architecture(12, 2), rows(40, 12, "saturating")),
    "constant columns": (Architecture(9, 2), rows(40, 9, "constant")),
    "repeated rows": (Architecture(7, 2), rows(120, 7, "repeated")),
    "k=1": (Architecture(5, 1), rows(30, 5)),
    "m=2": (Architecture(4, 3), rows(50, 4)),
    "one row": (Architecture(8, 2), rows(1, 8)),
    "no tanh": (Architecture(8, 3, u=50, first_activation="leaky_relu"), rows(33, 8)),
    "shallow": (Architecture(9, 2, u=60, hidden_layers=1), rows(45, 9)),
    "deep": (Architecture(9, 2, u=60, hidden_layers=3), rows(45, 9)),
    "narrowest": (Architecture(5, 2, u=4, tau=0.5), rows(21, 5)),
}


def judge(architecture, weights):
    return PlainEngine(architecture, {name: w.double() for name, w in weights.items()})


def error(found, expected):
    return float((found.double() - expected).norm() / expected.norm())


def assert_matches_in_float32(architecture, x, **options):
    """Within 1e-4, or as near as the plain version comes in float32 where rounding allows no better."""
    weights = random_weights(architecture)
    engines = CpuEngine(architecture, weights, **options), PlainEngine(architecture, weights)
    exact = judge(architecture, weights)

    def results(engine, batch):
        loss, gradients = engine.loss_and_gradients(batch)
        statistics = {name: w for name, w in engine.weights().items() if "running" in name}
        loss = torch.tensor(loss, dtype=torch.float64)
        scores = {"scores": engine.window_losses(batch)} if architecture.negatives == "windows" else {}
        return {"loss": loss, **scores, **gradients, **statistics}

    found, plain, expected = results(engines[0], x), results(engines[1], x), results(exact, x.double())
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert found[name].shape == value.shape
        allowed = 1e-4 * value.norm() + 4 * (plain[name] - value).norm()
        assert (found[name] - value).norm() <= allowed, name


def test_matches_the_authors_network():
    architecture = Architecture(KNOWN["d"], KNOWN["k"], KNOWN["u"], KNOWN["tau"])
    weights = initial_weights(architecture, np.random.default_rng(0))
    engine = CpuEngine(
        architecture, weights | {name: torch.tensor(w) for name, w in KNOWN["weights"].items()}
    )

    loss, gradients = engine.loss_and_gradients(torch.tensor(KNOWN["x_train"]))

    assert loss == pytest.approx(np.mean(KNOWN["window_loss"]), rel=1e-5)
    for name, expected in KNOWN["gradient"].items():
        assert error(gradients[name], torch.tensor(expected)) < 1e-4, name
    scores = engine.window_losses(torch.tensor(KNOWN["x_test"]))
    np.testing.assert_allclose(scores, KNOWN["window_loss_eval"], atol=2e-4)


@pytest.mark.parametrize("case", CASES)
def test_float32_matches_the_plain_version(case):
    assert_matches_in_float32(*CASES[case])


@pytest.mark.parametrize("hidden_layers", [1, 2, 3])
@pytest.mark.parametrize("normalisation", NORMALISATIONS)
@pytest.mark.parametrize("case", ["wine", "many parts", "repeated rows", "no tanh"])
def test_the_papers_variants_match_too(case, normalisation, hidden_layers):
    architecture, x = CASES[case]
    assert_matches_in_float32(
        replace(architecture, normalisation=normalisation, hidden_layers=hidden_layers), x
    )


@pytest.mark.parametrize("case", sorted(set(CASES) - {"one row"}))
def test_negatives_from_other_rows_match_too(case):
    """Some of these batches have fewer rows than windows, so that the negatives wrap around."""
    architecture, x = CASES[case]
    assert_matches_in_float32(replace(architecture, negatives="rows"), x, threads=2)


@pytest.mark.parametrize("negatives", ["windows", "rows"])
@given(st.integers(2, 40), st.integers(2, 35), st.integers(1, 20), st.integers(8, 70))
def test_float32_matches_at_any_size(negatives, n, m, k, u):
    assert_matches_in_float32(Architecture(m + k - 1, k, u, negatives=negatives), rows(n, m + k - 1))


@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx,+avx2,+fma"), ("x86-64", "+sse2")])
def test_narrower_vectors_match_too(cpu, features):
    """AVX2 has 8 lanes; SSE2 has 4, as Arm has."""
    if not all(host_target().has(feature[1:]) for feature in features.split(",")):
        pytest.skip(f"this processor cannot run code for {cpu}")
    for case in ("wine", "wide", "repeated rows", "narrowest"):
        assert_matches_in_float32(*CASES[case], target=Target(host_target().triple, cpu, features))


def bfloat16_errors(architecture, x):
    """Relative errors of the loss, the scores and the worst gradient, and the whole gradient's cosine."""
    weights = random_weights(architecture)
    engine, exact = CpuEngine(architecture, weights, "bfloat16"), judge(architecture, weights)
    loss, gradients = engine.loss_and_gradients(x)
    exact_loss, exact_gradients = exact.loss_and_gradients(x.double())
    whole = torch.cat([gradients[name].flatten().double() for name in gradients])
    exact_whole = torch.cat([exact_gradients[name].flatten() for name in gradients])
    return {
        "loss": abs(loss / exact_loss - 1),
        "scores": error(engine.window_losses(x), exact.window_losses(x.double())),
        "cosine": float(whole @ exact_whole / whole.norm() / exact_whole.norm()),
        "each": max(
            float((gradients[name] - g).norm() / (g.norm() + 0.01 * exact_whole.norm()))
            for name, g in exact_gradients.items()
        ),
    }


@in_bfloat16
@pytest.mark.parametrize("case", CASES)
def test_bfloat16_is_within_its_bounds(case, precision):
    errors = bfloat16_errors(*CASES[case])

    assert errors["loss"] < 0.01
    assert errors["scores"] < 0.02
    # With two windows, the first normalisation of a pair of small outputs magnifies their rounding.
    assert errors["cosine"] > (0.95 if case == "m=2" else 0.99)
    assert errors["each"] < (0.6 if case == "m=2" else 0.25)


class RoundedProduct(torch.autograd.Function):
    """x W', with the operands of all three products rounded to bfloat16."""

    @staticmethod
    def forward(context, x, weight):
        context.operands = x.bfloat16().double(), weight.bfloat16().double()
        return context.operands[0] @ context.operands[1].T

    @staticmethod
    def backward(context, gradient):
        (x, weight), gradient = context.operands, gradient.bfloat16().double()
        return gradient @ weight, gradient.flatten(end_dim=-2).T @ x.flatten(end_dim=-2)


@in_bfloat16
@pytest.mark.parametrize("case", ["wine", "wide", "m=2", "no tanh", "narrowest"])
def test_bfloat16_errs_only_by_its_rounding(case, precision, monkeypatch):
    layers = itertools.cycle(
        [torch.nn.functional.linear, *[lambda x, w, b: RoundedProduct.apply(x, w) + b] * 2]
    )
    monkeypatch.setattr(torch.nn.functional, "linear", lambda *arguments: next(layers)(*arguments))

    errors = bfloat16_errors(*CASES[case])

    # A value that float32 and float64 place on either side of a rounding boundary still differs.
    assert errors["loss"] < 1e-3
    assert errors["each"] < 0.01


def test_a_batch_leaves_nothing_behind_for_a_smaller_one(precision):
    """The kernels reuse their scratch memory, and read whole vectors and tiles of it."""
    architecture, x = CASES["no tanh"]
    used, fresh = (CpuEngine(architecture, random_weights(architecture), precision) for _ in range(2))
    used.loss_and_gradients(x * 100)

    torch.testing.assert_close(
        used.loss_and_gradients(x[:3]), fresh.loss_and_gradients(x[:3]), rtol=0, atol=0
    )


@pytest.mark.parametrize("hidden_layers", [1, 2, 3])
def test_steps_follow_adam(hidden_layers):
    architecture = Architecture(7, 2, u=24, tau=0.1, hidden_layers=hidden_layers)
    weights = random_weights(architecture)
    engine, exact = CpuEngine(architecture, weights), judge(architecture, weights)

    # The batch shrinks and grows, so that its memory is both reused and replaced.
    for n in (50, 1, 400, 7, 50):
        x = rows(n, 7, seed=n)
        assert engine.step(x) == pytest.approx(exact.step(x.double()), rel=1e-4)

    for name, expected in exact.weights().items():
        assert error(engine.weights()[name] - weights[name], expected - weights[name]) < 1e-3, name
    state = engine.optimiser_state()
    assert state.keys() == exact.optimiser_state().keys()
    for name, expected in exact.optimiser_state().items():
        assert error(state[name], expected.double()) < 1e-3, name


def trained(engine, x, steps):
    losses = [engine.step(x) for _ in range(steps)]
    return (
        losses,
        {name: w.tolist() for name, w in engine.weights().items()},
        engine.window_losses(x).tolist(),
    )


def test_resuming_gives_the_same_bits(precision):
    architecture, x = CASES["no tanh"]
    engine = CpuEngine(architecture, random_weights(architecture), precision)
    trained(engine, x, 3)
    resumed = CpuEngine(architecture, engine.weights(), precision)
    resumed.load_optimiser_state(engine.optimiser_state())

    assert trained(resumed, x, 3) == trained(engine, x, 3)


def test_threads_never_change_a_bit(precision):
    architecture, x = CASES["many parts"]

    def train(threads):
        return trained(CpuEngine(architecture, random_weights(architecture), precision, threads), x, 3)

    with ThreadPoolExecutor(3) as side_by_side:
        assert list(side_by_side.map(train, [1, 2, 5])) == [train(1)] * 3


def test_a_score_ignores_the_other_rows(precision):
    architecture, x = Architecture(9, 3, u=50), rows(70, 9)
    engine = CpuEngine(architecture, random_weights(architecture), precision)
    x[10, 4], x[40] = torch.nan, 1e30

    together = engine.window_losses(x)

    assert together.isnan().any(dim=1).nonzero().tolist() == [[10]]
    np.testing.assert_array_equal(torch.cat([engine.window_losses(row) for row in x.split(1)]), together)
    np.testing.assert_array_equal(engine.window_losses(x.flip(0)).flip(0), together)
    assert engine.window_losses(x[:0]).shape == (0, architecture.m)


def test_long_tables_are_scored_in_pieces():
    architecture, x = Architecture(6, 2, u=8), rows(100, 6)
    engine = CpuEngine(architecture, random_weights(architecture))

    assert torch.equal(engine.window_losses(x.repeat(300, 1)), engine.window_losses(x).repeat(300, 1))


def test_a_broken_batch_shows_in_the_loss(precision):
    architecture, x = Architecture(6, 2, u=8), rows(5, 6)
    x[2, 0] = torch.inf

    assert np.isnan(CpuEngine(architecture, random_weights(architecture), precision).step(x))


@pytest.mark.parametrize("flushing", [False, True])
def test_the_denormal_setting_is_left_as_found(flushing):
    architecture, x = CASES["narrowest"]

    def after_training():
        # On a thread of its own, whose setting ends with it.
        if not torch.set_flush_denormal(flushing):
            pytest.skip("PyTorch cannot set the flag on this processor")
        trained(CpuEngine(architecture, random_weights(architecture), threads=2), x, 1)
        return (np.float32(1e-30) * np.float32(1e-10)).view(np.int32) == 0

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(after_training).result() == flushing


def test_what_the_kernels_cannot_take_is_refused():
    architecture = Architecture(6, 2, u=8)
    weights = random_weights(architecture)
    with pytest.raises(InputError, match="u >= 4"):
        CpuEngine(replace(architecture, u=3), weights)
    with pytest.raises(InputError, match="cannot score against other rows"):
        CpuEngine(replace(architecture, negatives="rows"), weights).window_losses(rows(3, 6))
    with pytest.raises(InputError, match="6 features"):
        CpuEngine(architecture, weights).window_losses(rows(3, 5))
    with pytest.raises(InputError, match="at least one row"):
        CpuEngine(architecture, weights).step(rows(0, 6))
