"""Draw an experiment, print it and store it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from icl.core.configs import import_target
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.frame import write_runs_csv
from icl.report.render.files import write_outputs
from icl.report.render.outputs import Output, Table
from icl.report.render.terminal import show


@contextmanager
def noting_failure(name: str, problems: list[str]) -> Iterator[None]:
    """Add an error to `problems` and go on, so that one faulty drawing does not cost the others."""
    try:
        yield
    except Exception as error:
        problems.append(f"{name} ({type(error).__name__}: {error})")


def draw_experiment(experiment: Experiment, records: list[Record]) -> list[Output]:
    """The tables, figures and claims that the experiment's drawing function makes of `records`."""
    draw = import_target(experiment.draw, f"The experiment {experiment.name}")
    return list(draw(experiment, records))


def report_experiment(
    experiment: Experiment,
    records: list[Record],
    folder: Path,
    console: Console | None = None,
    with_runs: bool = True,
) -> list[Path]:
    """Print the experiment's tables, and write them, its figures and, if `with_runs`, runs.csv into `folder`.

    `records` are all the records of that folder. Returns the files written.
    """
    outputs = draw_experiment(experiment, records)
    for output in outputs:
        if isinstance(output, Table):
            show(output, console)
    return [*write_outputs(outputs, folder), *([write_runs_csv(records, folder)] if with_runs else [])]
