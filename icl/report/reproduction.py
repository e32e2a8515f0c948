"""What `icl reproduce` shows: the project's stored runs first, and the user's beside them at the end."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from icl.compare.frame import RUNS_CSV
from icl.compare.results import Results
from icl.compare.stored import check_tables
from icl.core.methods import method_label
from icl.core.wording import listed
from icl.harness.experiment import Experiment
from icl.harness.ledger import published_ledger
from icl.harness.record import Record
from icl.harness.store import load_records
from icl.papers import printed
from icl.papers.experiments import draw_experiment, noting_failure
from icl.render.cells import claims_table
from icl.render.files import FORMATS, write_files
from icl.render.labels import METRICS
from icl.render.outputs import Score, Section, Table
from icl.render.terminal import show

# More experiments would scroll off the screen.
_MOST_EXPERIMENTS = 3


def show_published(experiments: Sequence[Experiment]) -> None:
    """Print what the published ledger has of these experiments. It loads neither matplotlib nor PyTorch."""
    if len(experiments) > _MOST_EXPERIMENTS:
        print(f"For the project's stored runs: icl report NAME --results {published_ledger()}")
        return
    stored = _load(published_ledger())
    for experiment in experiments:
        # A user's own function may be slow, or need runs that are yet to be made.
        if not (experiment.draw.startswith("icl.") and _started_share(experiment, stored)):
            continue
        # A failure here must not stop the runs. If the user's own drawing fails too, the end reports it.
        with noting_failure(experiment.name, []):
            # Without the columns that join it, Table 2 fits the screen.
            outputs = draw_experiment(replace(experiment, options={**experiment.options, "also": []}), stored)
            _show_section(Section("", experiment.title, outputs), "the project's stored runs, not yours")
            print(flush=True)


def conclude_report(
    experiments: Sequence[Experiment],
    records: Iterable[Record],
    folder: Path,
    borrowed: Sequence[Record] = (),
) -> Path:
    """Write the experiments' files, and print the user's `records` beside the stored runs.

    The files hold no published run but the `borrowed` ones. Returns the one file to open.
    """
    from icl.report.build import PAGE, Report

    records = list(records)
    results, whose = Results(records, stored=borrowed), "your runs" + " and published ones" * bool(borrowed)
    report = Report(results)
    for experiment in experiments:
        report.add_experiment(experiment)
    if borrowed:
        note = f"The runs of {listed(sorted({method_label(r.run.method) for r in borrowed}), 20)} include "
        report.sections = [_noted(s, note + "those stored with icl-anomaly.") for s in report.sections]
    files = report.files(FORMATS, page_title=f"icl-anomaly: {whose}" if len(experiments) > 1 else "")
    write_files(files, folder)

    own = {record.run: record for experiment in experiments for record in experiment.select(records)}
    checks = _checks(experiments, list(own.values()))
    for section in report.sections if len(experiments) <= _MOST_EXPERIMENTS else []:
        # Print the user's table once half its cells have runs, or if there is nothing else to print.
        if _started_share(report.experiments[section.name], results) > (0.5 if checks else 0):
            _show_section(replace(section, outputs=section.tables), whose)
    for table in checks:
        show(table)
    if not checks and any(record.status == "finished" for record in own.values()):
        print("\nNone of your runs has a stored run of the same seed, method and data.")
    report.raise_problems()
    pages = [PAGE, *(f"{experiment.name}.md" for experiment in experiments), RUNS_CSV]
    return folder / next(name for name in pages if name in files)


def _checks(experiments: Sequence[Experiment], own: Sequence[Record]) -> list[Table]:
    """The runs beside the stored ones and the paper's values, in the metric of a lone experiment."""
    options = experiments[0].options if len(experiments) == 1 else {}
    metric = chosen if (chosen := options.get("metric")) in METRICS else "f1"

    def in_paper(cell: "pd.Series[Any]") -> float | None:
        # The paper's numbers say nothing of another protocol.
        column = {} if cell.protocol else printed.column(cell["name"], str(options.get("paper_table", "")))
        return column.get((cell.dataset, metric), Score()).paper

    return check_tables(own, _load(published_ledger()), metric, in_paper, subjects=["icl"])


def _noted(section: Section, note: str) -> Section:
    outputs = [replace(output, notes=[*output.notes, note]) for output in section.drawn]
    return replace(section, outputs=[*outputs, *section.claims])


@cache
def _load(ledger: Path) -> Results:
    return Results(load_records(ledger) if ledger.exists() else [])


def _show_section(section: Section, whose: str) -> None:
    tables = [table for table in section.tables if not table.detail]
    if section.claims:
        tables.append(claims_table(section.claims, f"The claims of {section.title}"))
    for table in tables:
        show(replace(table, title=f"{table.title} ({whose})"))


def _started_share(experiment: Experiment, results: Results) -> float:
    """The share of the experiment's cells that have a run."""
    planned = {run.key[:3] for block in experiment.blocks for run in block.cells()}
    return len(planned.intersection(record.run.key[:3] for record in results)) / max(len(planned), 1)
