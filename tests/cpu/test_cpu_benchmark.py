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


def test_the_step_is_reported_in_microseconds_per_window(monkeypatch, capsys):
    """With a clock on which a plain step takes 7.2 ms and all else 1.8 ms, for wine's 60 × 12 windows."""

    def seconds(call):
        call()
        is_plain = isinstance(getattr(getattr(call, "func", None), "__self__", None), PlainEngine)
        return 7.2e-3 if is_plain else 1.8e-3

    monkeypatch.setattr("scripts.speed.steps.SECONDS_A_SHAPE", 0)
    monkeypatch.setattr("scripts.speed.steps.FEWEST_ROUNDS", 1)
    monkeypatch.setattr("scripts.speed.products.seconds", seconds)

    import_module("scripts.benchmark").main(["step", "--quick"])

    (row,) = [line for line in capsys.readouterr().out.splitlines() if "float32; 60, 13, 2" in line]
    plain, engine, _, _, speed_up, *_ = (cell.strip() for cell in row.split("|")[2:-1])
    assert (plain, engine, speed_up) == ("10.0", "2.5", "4.00×")


def test_an_unknown_section_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        import_module("scripts.benchmark").main(["stpe"])

    assert "unknown section 'stpe': choose from step" in capsys.readouterr().err
