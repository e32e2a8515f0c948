"""`make benchmark` measures what it says it does. Its figures are never asserted."""

from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch

from icl.model.plain import PlainEngine


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def test_the_step_is_reported_in_microseconds_per_window(monkeypatch, capsys):
    """With a clock on which a plain step takes 7.2 ms and the engine's 1.8 ms, for wine's 60 × 12 windows."""

    def timed(call):
        call()
        is_plain = isinstance(getattr(getattr(call, "func", None), "__self__", None), PlainEngine)
        return {"CPU seconds": 7.2e-3 if is_plain else 1.8e-3}

    monkeypatch.setattr("scripts.timings.engines.ROUNDS", 1)
    monkeypatch.setattr("scripts.timings.engines.timed", timed)

    import_module("scripts.benchmark").main(["step", "--quick", "--in-process"])

    (row,) = [line for line in capsys.readouterr().out.splitlines() if "60, 13, 2 | float32" in line]
    plain, engine, speed_up = (cell.strip() for cell in row.split("|")[3:-1])
    assert (plain, engine, speed_up) == ("10.00", "2.50", "4.00")


def test_every_section_exists_and_states_its_method():
    assert all(resolve_name(path).__doc__ for path in import_module("scripts.benchmark").SECTIONS.values())


def test_a_command_that_fails_gives_its_output_and_no_timing():
    python = import_module("scripts.timings").python
    with pytest.raises(SystemExit, match="(?s)failed.*went wrong"):
        python("-S", "-c", "import os; raise SystemExit(os.environ['WHAT'])", WHAT="went wrong")


def test_an_unknown_section_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        import_module("scripts.benchmark").main(["stpe"])

    assert "unknown section 'stpe': choose from step" in capsys.readouterr().err
