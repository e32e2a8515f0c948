"""`make benchmark` measures what it says it does. Its figures are never asserted."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from icl.model.architecture import Architecture, initial_weights
from icl.model.plain import PlainEngine


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("training", [True, False])
def test_the_products_are_those_of_the_plain_version(training):
    architecture, x = Architecture(9, 3, u=20), torch.ones(4, 9)
    plain = PlainEngine(architecture, initial_weights(architecture, np.random.default_rng(0)))
    with FlopCounterMode(display=False) as counter:
        (plain.step if training else plain.window_losses)(x)

    products = import_module("scripts.speed.products").products_of(architecture, 4, "float32", training)

    assert (
        sum(2 * p.rows * p.depth * p.columns * max(p.stack, 1) for p in products) == counter.get_total_flops()
    )


def test_a_section_prints_its_table(monkeypatch, capsys):
    monkeypatch.setattr("scripts.speed.steps.SECONDS_A_SHAPE", 0)

    import_module("scripts.benchmark").main(["step", "--quick"])

    (row,) = [line for line in capsys.readouterr().out.splitlines() if "float32; 60, 13, 2" in line]
    plain, engine, _, _, speed_up, *_ = (float(cell.strip(" ×")) for cell in row.split("|")[2:-1])
    assert speed_up == pytest.approx(plain / engine, rel=0.05)


def test_an_unknown_section_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        import_module("scripts.benchmark").main(["stpe"])

    assert "unknown section 'stpe': choose from step" in capsys.readouterr().err
