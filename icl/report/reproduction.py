"""What `icl reproduce` shows: the project's stored runs first, and the user's beside them at the end."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

import pandas as pd

from icl.compare.frame import RUNS_CSV
from icl.compare.results import Results
from icl.core.wording import counted
from icl.harness.experiment import Experiment
from icl.harness.ledger import published_ledger
from icl.harness.methods import same_definition
from icl.harness.record import Record
from icl.harness.store import load_records
from icl.papers.experiments import draw_experiment, noting_failure, with_f1_notes
from icl.papers.study import studies, under
from icl.render.cells import claims_table
from icl.render.files import FORMATS, write_files
from icl.render.labels import METRICS
from icl.render.outputs import Section, Table
from icl.render.terminal import default_console, show

# More experiments, or more rows, would scroll off the screen.
_MOST_EXPERIMENTS = 3
_MOST_ROWS = 20
#: Two runs agree if F1 and AUC differ by less than this, which is half of the last digit shown.
_SAME = 0.05
_SOURCES = ["Paper", "Stored, all splits", "Stored, your seeds", "Yours"]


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


def conclude_report(experiments: Sequence[Experiment], records: Iterable[Record], folder: Path) -> Path:
    """Write the experiments' files from the user's `records` alone, and print those beside the stored runs.

    Returns the one file to open.
    """
    from icl.report.build import PAGE, Report

    results, stored = Results.of(records), _load(published_ledger())
    report = Report(results)
    for experiment in experiments:
        report.add_experiment(experiment)
    files = report.files(FORMATS, page_title="icl-anomaly: your runs" if len(experiments) > 1 else "")
    write_files(files, folder)

    for section in report.sections if len(experiments) <= _MOST_EXPERIMENTS else []:
        experiment = report.experiments[section.name]
        beside = side_by_side(experiment, results, stored)
        # The user's own tables are printed once they are more than gaps, or if nothing else is.
        if _started_share(experiment, results) > (0.5 if beside else 0):
            _show_section(replace(section, outputs=section.tables), "your runs")
        for table in beside:
            show(table)
    own = [record for experiment in experiments for record in experiment.select(results)]
    if sentence := agreement_with_stored(own, stored):
        default_console().print(f"\n{sentence}", markup=False)
    report.raise_problems()
    pages = [PAGE, *(f"{experiment.name}.md" for experiment in experiments), RUNS_CSV]
    return folder / next(name for name in pages if name in files)


def agreement_with_stored(records: Iterable[Record], stored: Results) -> str:
    """One sentence on whether fresh runs give the stored runs' metrics. Empty without a run."""
    own = {record.run: record for record in records if record.status == "finished" and "f1" in record.metrics}
    twins = [
        (own[r.run], r) for r in stored if r.run in own and "f1" in r.metrics and _is_alike(own[r.run], r)
    ]
    if not twins:
        return "None of your runs has a stored run of the same seed, method and data." * bool(own)
    gaps = [
        (ours.metrics[metric] - theirs.metrics[metric], METRICS[metric], ours.run)
        for ours, theirs in twins
        for metric in ("f1", "auc")
    ]
    differing = {run for gap, _, run in gaps if abs(gap) >= _SAME}
    start = f"Of your {counted(len(own), 'run')}, {len(twins):,} can be checked against the stored run"
    start += " of the same seed"
    if not differing:
        return f"{start}, and {'all agree' if len(twins) > 1 else 'it agrees'} in F1 and AUC to one decimal."
    gap, metric, run = max(gaps, key=lambda entry: abs(entry[0]))
    return (
        f"{start}: {len(twins) - len(differing):,} agree in F1 and AUC to one decimal and {len(differing):,} "
        f"do not, by at most {abs(gap):.1f} points ({metric} of {run.label}). Training a network rounds "
        "differently on each kind of processor, which can move a single split."
    )


def side_by_side(experiment: Experiment, results: Results, stored: Results) -> list[Table]:
    """For each protocol, the paper's value, the stored one and the user's, in each cell that the user has."""
    metric, tables = experiment.options.get("metric", "f1"), []
    for study in studies(experiment, results):
        rows = []
        for names, own in study.planned(guests=False):
            twin = stored.variant(own.method, own.settings, own.protocol)
            for name in (name for name in study.datasets if name in names and own.values(name, metric)):
                score, same_seeds = own.score(name, metric), own.paired(twin, name, metric)[1]
                on_same_seeds = fmean(same_seeds) if len(same_seeds) == score.splits else None
                means = (score.paper, twin.score(name, metric).mean, on_same_seeds, score.mean)
                rows.append([name, own.label, *means, score.splits])
        cells = pd.DataFrame(rows, columns=["Dataset", "Method", *_SOURCES, "Your runs"])
        if cells[_SOURCES[1]].notna().any():
            title = f"{METRICS.get(metric, metric)}: the paper, the project's stored runs and yours"
            tables.append(
                _cells_table(f"{title}, {under(study.protocol)}" if study.protocol else title, cells)
            )
    return [table for table in with_f1_notes(tables) if isinstance(table, Table)]


def _cells_table(title: str, cells: pd.DataFrame) -> Table:
    """A row for each cell, or for each method if there are many."""
    cells, notes = cells.drop_duplicates(["Dataset", "Method"]).astype(dict.fromkeys(_SOURCES, float)), []
    if len(cells) > _MOST_ROWS:
        means = dict.fromkeys(_SOURCES, lambda column: column.mean(skipna=False))
        summary = cells.groupby("Method", sort=False).agg({"Dataset": "size", **means, "Your runs": "sum"})
        cells = summary.reset_index().rename(columns={"Dataset": "Datasets"})
        notes = ["Means over the datasets on which you ran each method; – lacks one of them, or one seed."]
    cells[_SOURCES] = cells[_SOURCES].map("{:.1f}".format, na_action="ignore")
    return Table("", title, list(cells.columns), cells.to_dict("split")["data"], notes=notes)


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


def _is_alike(ours: Record, theirs: Record) -> bool:
    same_data = ours.data.get("checksum") == theirs.data.get("checksum")
    return same_data and same_definition(ours.definition, theirs.definition)
