"""Render many tables and figures on all cores. Figures take most of a report's time."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

from joblib import cpu_count

from icl.report.render.files import files_of
from icl.report.render.outputs import Figure, Table

#: An output's files by name, or why it could not be rendered.
Rendered = dict[str, bytes] | str

_MOST_WORKERS = 8
_FEWEST_FIGURES = 4
# Set in the workers only. A figure's drawing function is a closure, which only a fork can hand over.
_inherited: list[Table | Figure] = []


def files_of_each(outputs: Sequence[Table | Figure], formats: Sequence[str]) -> list[Rendered]:
    """The same bytes as one process would give. Forking is safe on Linux only; elsewhere, one does it all."""
    workers = min(cpu_count(), _MOST_WORKERS) if sys.platform == "linux" else 1
    if workers < 2 or sum(isinstance(output, Figure) for output in outputs) < _FEWEST_FIGURES:
        return [_render(output, formats) for output in outputs]
    import_module("matplotlib.figure")  # Once, rather than in every worker.
    context = multiprocessing.get_context("fork")
    # Figures first, so that the quick tables even out the workers' last seconds.
    order = sorted(range(len(outputs)), key=lambda position: isinstance(outputs[position], Table))
    with ProcessPoolExecutor(workers, context, _inherited.extend, (outputs,)) as pool:
        rendered = dict(zip(order, pool.map(partial(_render_inherited, formats=formats), order), strict=True))
    return [rendered[position] for position in range(len(outputs))]


def _render_inherited(position: int, formats: Sequence[str]) -> Rendered:
    return _render(_inherited[position], formats)


def _render(output: Table | Figure, formats: Sequence[str]) -> Rendered:
    try:
        return files_of([output], formats)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
