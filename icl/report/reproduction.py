"""What `icl reproduce` shows: the project's stored runs first, and the user's beside them at the end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

from rich.console import Console

from icl.core.errors import IclError
from icl.core.wording import counted
from icl.harness.experiment import Experiment
from icl.harness.ledger import published_ledger
from icl.harness.methods import same_definition
from icl.harness.record import Record
from icl.harness.store import load_records
from icl.report.experiments import draw_experiment, noting_failure, with_f1_notes
from icl.report.frame import RUNS_CSV
from icl.report.render.cells import claims_table
from icl.report.render.files import FORMATS, write_files
from icl.report.render.labels import METRICS
from icl.report.render.outputs import Cell, Score, Section, Table
from icl.report.render.terminal import default_console, show
from icl.report.results import Results
from icl.report.study import studies, under

# More experiments, or more rows, would scroll off the screen.
_MOST_EXPERIMENTS = 3
_MOST_ROWS = 20
#: Two runs agree if F1 and AUC differ by less than this, which is half of the last digit shown.
_SAME = 0.05


@cache
def _stored(ledger: Path) -> Results:
    return Results(load_records(ledger) if ledger.exists() else [])


def show_published(experiments: Sequence[Experiment], console: Console | None = None) -> None:
    """Print what the published ledger has of these experiments. It loads neither matplotlib nor PyTorch."""
    console = console or default_console()
    if len(experiments) > _MOST_EXPERIMENTS:
        console.print(
            f"For the project's stored runs: icl report NAME --results {published_ledger()}", markup=False
        )
        return
    for experiment in experiments:
        # A user's own drawing may be slow or need runs that are yet to be made, and the end reports failures.
        with noting_failure(experiment.name, []):
            if experiment.draw.startswith("icl.") and _has_runs(experiment, _stored(published_ledger())):
                # Without the columns that join it, Table 2 fits the screen.
                plain = replace(experiment, options={**experiment.options, "also": []})
                section = Section("", experiment.title, draw_experiment(plain, _stored(published_ledger())))
                for table in _printed(section):
                    show(
                        replace(table, title=f"{table.title} (the project's stored runs, not yours)"), console
                    )
    console.print()


def conclude_report(
    experiments: Sequence[Experiment], records: Iterable[Record], folder: Path, console: Console | None = None
) -> Path:
    """Write the experiments' files from the user's `records` alone, and print those beside the stored runs.

    Returns the one file to open.
    """
    from icl.report.build import Report

    console = console or default_console()
    report = Report(Results.of(records))
    for experiment in experiments:
        report.add_experiment(experiment)
    is_many = len(experiments) > 1
    files = report.files(FORMATS, page_title="icl-anomaly: your runs" * is_many)
    write_files(files, folder)
    for section in report.sections if len(experiments) <= _MOST_EXPERIMENTS else []:
        _show_beside_stored(report.experiments[section.name], section, report.results, console)
    own = [record for experiment in experiments for record in experiment.select(report.results)]
    if sentence := agreement_with_stored(own, _stored(published_ledger())):
        console.print(f"\n{sentence}", markup=False)
    if report.problems:
        raise IclError(
            "The runs are stored, but these could not be drawn:\n  " + "\n  ".join(report.problems)
        )
    pages = ["report.html", *(f"{experiment.name}.md" for experiment in experiments), RUNS_CSV]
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
    for ours, theirs in zip(studies(experiment, results), studies(experiment, stored), strict=True):
        cells: dict[tuple[str, str], tuple[Score, ...]] = {}
        for (names, own), (_, twin) in zip(
            ours.planned(guests=False), theirs.planned(guests=False), strict=True
        ):
            for name in (name for name in names if own.values(name, metric)):
                printed = own.score(name, metric)
                same_seeds = Score.of(own.paired(twin, name, metric)[1])
                if same_seeds.splits < printed.splits:
                    same_seeds = Score()
                paper = Score(printed.paper, mark=printed.paper_mark * (printed.paper is not None))
                cells[name, own.label] = (paper, twin.score(name, metric), same_seeds, printed)
        if any(row[1].splits for row in cells.values()):
            title = f"{METRICS.get(metric, metric)}: the paper, the project's stored runs and yours"
            title += f", {under(ours.protocol)}" * bool(ours.protocol)
            tables.append(_cells_table(title, cells, ours.datasets))
    return [table for table in with_f1_notes(tables) if isinstance(table, Table)]


def _cells_table(title: str, cells: dict[tuple[str, str], tuple[Score, ...]], order: list[str]) -> Table:
    """A row for each cell, or for each method if there are many."""
    sources = ["Paper", "Stored, all splits", "Stored, your seeds", "Yours"]
    if len(cells) <= _MOST_ROWS:
        rows: list[list[Cell]] = [
            [name, label, *(_mean([score]) for score in scores), scores[-1].splits]
            for (name, label), scores in sorted(cells.items(), key=lambda item: order.index(item[0][0]))
        ]
        return Table("", title, ["Dataset", "Method", *sources, "Your splits"], rows)
    by_method = defaultdict(list)
    for (_, label), scores in cells.items():
        by_method[label].append(scores)
    rows = [
        [label, len(own), *map(_mean, zip(*own, strict=True)), sum(scores[-1].splits for scores in own)]
        for label, own in by_method.items()
    ]
    note = (
        "Means over the datasets on which you have run each method; – lacks one of those datasets or seeds."
    )
    return Table("", title, ["Method", "Datasets", *sources, "Your runs"], rows, notes=[note])


def _mean(scores: Sequence[Score]) -> str | None:
    means = [score.mean for score in scores if score.mean is not None]
    return f"{fmean(means):.1f}" if len(means) == len(scores) else None


def _show_beside_stored(experiment: Experiment, section: Section, results: Results, console: Console) -> None:
    """The user's own tables are printed only once they are more than gaps, or if nothing else is."""
    beside = side_by_side(experiment, results, _stored(published_ledger()))
    planned = {run.key[:3] for block in experiment.blocks for run in block.cells()}
    done = planned.intersection(record.run.key[:3] for record in results)
    if done and (not beside or 2 * len(done) > len(planned)):
        for table in (table for table in section.tables if not table.detail):
            show(replace(table, title=f"{table.title} (your runs)"), console)
    for table in beside:
        show(table, console)


def _printed(section: Section) -> list[Table]:
    tables = [table for table in section.tables if not table.detail]
    return (
        [*tables, claims_table(section.claims, f"The claims of {section.title}")]
        if section.claims
        else tables
    )


def _has_runs(experiment: Experiment, results: Results) -> bool:
    planned = (pair for study in studies(experiment, results) for pair in study.planned(guests=False))
    return any(not set(names).isdisjoint(variant.datasets) for names, variant in planned)


def _is_alike(ours: Record, theirs: Record) -> bool:
    same_data = ours.data.get("checksum") == theirs.data.get("checksum")
    return same_data and same_definition(ours.definition, theirs.definition)
