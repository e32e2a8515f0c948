import json
from pathlib import Path

import numpy as np
import pytest
import torch

from icl.model.architecture import Architecture, default_k, default_repeats, initial_weights
from icl.model.plain import PlainEngine, contrast, normalise

KNOWN = json.loads((Path(__file__).parents[1] / "fixtures/icl_known_answer.json").read_text())
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
def test_matches_the_authors_network(device):
    def tensor(values):
        return torch.tensor(values, dtype=torch.float64, device=device)

    architecture = Architecture(KNOWN["d"], KNOWN["k"], KNOWN["u"], KNOWN["tau"])
    fresh = initial_weights(architecture, np.random.default_rng(0))
    weights = {name: tensor(KNOWN["weights"].get(name, w.tolist())) for name, w in fresh.items()}
    engine = PlainEngine(architecture, weights)

    loss, gradients = engine.loss_and_gradients(tensor(KNOWN["x_train"]))

    assert loss == pytest.approx(np.mean(KNOWN["window_loss"]), rel=1e-9)
    for name, expected in KNOWN["gradient"].items():
        torch.testing.assert_close(gradients[name], tensor(expected))
    torch.testing.assert_close(
        engine.window_losses(tensor(KNOWN["x_test"])), tensor(KNOWN["window_loss_eval"])
    )


def test_the_papers_rules():
    assert [default_k(d) for d in (6, 39, 40, 160, 161, 274)] == [2, 2, 10, 10, 11, 124]
    shapes = {"wine": (60, 13), "lympho": (72, 18), "thyroid": (1840, 6), "arrhythmia": (194, 274)}
    assert [default_repeats(*shape) for shape in shapes.values()] == [6, 5, 8, 1]


def test_a_window_and_its_complement_cover_the_row_in_order():
    a, b = Architecture(d=5, k=2).window_columns()
    assert a.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4]]
    assert b.tolist() == [[2, 3, 4], [0, 3, 4], [0, 1, 4], [0, 1, 2]]


@pytest.mark.parametrize(
    ("normalisation", "expected"),
    [
        ("none", [[3, 0], [4, 3]]),
        ("first", [[0.6, 0], [0.8, 1]]),
        ("second", [[1, 0], [0.8, 0.6]]),
        ("both", [[1, 0], [0.8 / 1.64**0.5, 1 / 1.64**0.5]]),
        ("reversed", [[1 / 1.64**0.5, 0], [0.8 / 1.64**0.5, 1]]),
    ],
)
def test_normalisations_worked_by_hand(normalisation, expected):
    found = normalise(Architecture(3, 2, normalisation=normalisation), torch.tensor([[[3.0, 0], [4, 3]]]))
    np.testing.assert_allclose(found[0], expected, rtol=1e-6)


def test_negatives_from_other_rows_follow_equation_3():
    architecture = Architecture(d=4, k=2, tau=0.5, negatives="rows")
    f, g = torch.randn(2, 5, 3, 4, generator=torch.Generator().manual_seed(0))
    losses = contrast(architecture, f, g)
    for i, j in np.ndindex(5, 3):
        odds = [np.exp(float(f[i, j] @ g[(i + step) % 5, j]) / 0.5) for step in range(3)]
        assert float(losses[i, j]) == pytest.approx(-np.log(odds[0] / sum(odds)), abs=1e-5)
