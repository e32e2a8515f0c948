"""Call an experiment's drawing function."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from icl.compare.results import Results
from icl.core.configs import import_target
from icl.core.errors import InputError
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.papers.claims import judge
from icl.papers.frames import frame_of
from icl.render.outputs import Figure, Output, Table

_F1_NOTE = "F1 flags the known number of anomalies. On kdd these are ordinary connections, on kddrev attacks."


@contextmanager
def noting_failure(name: str, problems: list[str]) -> Iterator[None]:
    """Add an error to `problems` and go on, so that one faulty drawing does not cost the others."""
    try:
        yield
    except Exception as error:
        problems.append(f"{name} ({type(error).__name__}: {error})")


def draw_experiment(experiment: Experiment, records: Iterable[Record]) -> list[Output]:
    """The tables and figures that the experiment's `draw` makes of its DataFrame of runs, then its claims."""
    results = Results.of(records)
    draw = import_target(experiment.draw, f"The experiment {experiment.name}")
    try:
        inspect.signature(draw).bind(None)
    except TypeError:
        raise InputError(
            f"{experiment.draw} must take one argument, the DataFrame of runs. The experiment is "
            "runs.attrs['experiment'], and the records are runs.record."
        ) from None
    runs = frame_of(experiment, results)
    drawn = [] if runs.empty else draw(runs)
    parts = enumerate(drawn if isinstance(drawn, list | tuple) else [drawn], 1)
    outputs = with_f1_notes(_as_output(part, experiment, number) for number, part in parts)
    return [*outputs, *judge(experiment.name, results)]


def with_f1_notes(outputs: Iterable[Output]) -> list[Output]:
    """Under each table that shows F1 or a KDD set, say what is flagged and which class is the anomaly."""

    def needs_note(table: Table) -> bool:
        texts = [table.title, *table.columns, *table.notes, *(str(row[0]) for row in table.rows)]
        return any("F1" in text or text in ("kdd", "kddrev") for text in texts)

    return [
        replace(o, notes=[*o.notes, _F1_NOTE]) if isinstance(o, Table) and needs_note(o) else o
        for o in outputs
    ]


def _as_output(drawn: Any, experiment: Experiment, number: int) -> Output:
    """A DataFrame or a matplotlib figure, under the experiment's name and title."""
    name = experiment.name if number == 1 else f"{experiment.name}-{number}"
    if isinstance(drawn, Output):
        return drawn
    if isinstance(drawn, pd.DataFrame | pd.Series):
        flat = pd.DataFrame(drawn).reset_index(drop=isinstance(drawn.index, pd.RangeIndex))
        flat.columns = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else str(c) for c in flat]
        cells = flat.astype(object).map(lambda cell: cell if isinstance(cell, int | float) else str(cell))
        return Table.of(name, experiment.title, cells, ".4g")
    from matplotlib.figure import Figure as Canvas

    if isinstance(canvas := getattr(drawn, "figure", None), Canvas):
        return Figure(name, experiment.title, canvas)
    raise InputError(
        f"{experiment.draw} must return a matplotlib figure or a DataFrame, not {type(drawn).__name__}."
    )
