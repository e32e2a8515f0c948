"""The steps that `icl run`, `icl reproduce` and `icl.benchmark` share: plan, run and conclude."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from icl import datasets
from icl.core.errors import InputError
from icl.core.paths import results_dir
from icl.core.wording import listed
from icl.harness import provenance
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.experiment import dataset_names
from icl.harness.file_names import name_sources, path_fact
from icl.harness.jobs import Job, Planner, dataset_source
from icl.harness.methods import changed_inputs, same_definition
from icl.harness.pool import Pool
from icl.harness.progress import (
    describe_failures,
    describe_finished,
    describe_remaining,
    progress_display,
    say,
)
from icl.harness.record import Record, Run
from icl.harness.resources import share_cores
from icl.harness.runner import RunProgress, run_jobs
from icl.harness.schedule import Limits, Schedule
from icl.harness.staleness import current_records, recency
from icl.harness.store import REPLACED, load_scores, read_folder, require_writable, save_record, set_aside
from icl.harness.twins import twin_records, twins


def fetch_data(sources: Iterable[datasets.Source]) -> datasets.Availability:
    """Called once, before any worker starts."""
    return datasets.fetch(sources, on_download=lambda file: say(f"Fetching {file.name}"))


def named_sources(sources: Iterable[datasets.Source], folder: Path) -> list[tuple[str, datasets.Source]]:
    """Each source with the name that its runs have in this results folder."""
    return name_sources(sources, lambda: read_folder(folder))


def sources_of(given: Any) -> dict[str, datasets.Source]:
    """Names, suites, paths and named arrays, by the names that their records will have."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    sources: list[datasets.Source] = []
    for item in given if is_list else [given]:
        if isinstance(item, str | PathLike):
            sources += map(dataset_source, dataset_names(item))
        elif isinstance(item, Mapping) and all(
            isinstance(pair, tuple | list) and len(pair) == 2 for pair in item.values()
        ):
            sources += [datasets.from_arrays(str(name), *pair) for name, pair in item.items()]
        else:
            raise InputError('Give datasets as names or paths, or as in datasets={"mine": (X, y)}.')
    named = named_sources(sources, results_dir())
    for name, source in named:
        if isinstance(source, datasets.Dataset) and sum(name == other for other, _ in named) > 1:
            raise InputError(f"Two datasets are called {name!r}. Give one another name.")
    return dict(named)


def plan(
    runs: Mapping[Run, Sequence[str]],
    sources: Mapping[str, datasets.Source] | None = None,
    device: str | None = None,
    planner: Planner | None = None,
) -> tuple[list[Job], list[datasets.Missing]]:
    """Check the methods and fetch the data. Returns the jobs, and the datasets that could not be had.

    `runs` maps each run to its measures. `sources` has the datasets that their names alone do not identify.
    """
    planner = planner or Planner()
    for name in dict.fromkeys(run.method for run in runs):
        planner.method(name).check({})
    names = dict.fromkeys(run.dataset for run in runs)
    found = {name: (sources or {}).get(name) or dataset_source(name) for name in names}
    availability = fetch_data(found.values())
    ready = {name: source for name, source in found.items() if source in availability.ready}
    jobs = [planner.job(run, ready[run.dataset], runs[run], device) for run in runs if run.dataset in ready]
    return jobs, availability.missing


def missing_jobs(jobs: Iterable[Job], records: Iterable[Record]) -> list[Job]:
    """The jobs without a finished record. One that only adds a measure keeps the record's other measures."""
    by_run = _by_run(records)
    missing = []
    for job in jobs:
        if not any(job.is_done_by(record) for record in by_run[job.run]):
            earlier = [record for record in by_run[job.run] if job.describes(record)]
            kept = {name: config for record in earlier for name, config in record.measures.items()}
            kept = {name: config for name, config in kept.items() if name not in job.automatic}
            missing.append(replace(job, measures={**kept, **job.measures}))
    return missing


def outstanding(
    jobs: Sequence[Job], folder: Path, skipped: Sequence[Record] = ()
) -> tuple[list[Job], CostModel]:
    """The jobs still to do, and what the stored runs say about their cost."""
    stored = read_folder(folder)
    stored += share_with_twins(missing_jobs(jobs, stored), stored, folder)
    _make_current(jobs, stored, folder)
    skipped_twins = [copy for copy, _ in twin_records(skipped, (job.run for job in jobs))]
    lacking = missing_jobs(jobs, [*stored, *skipped, *skipped_twins])
    missing = _without_twins(lacking)
    if missing:
        require_writable(folder)
    shared = f" {len(lacking) - len(missing)} more are the same runs under another suite's names."
    say(
        f"Runs: {len(jobs)} in all, {len(jobs) - len(lacking)} already stored, {len(missing)} to do."
        + shared * (len(missing) < len(lacking))
    )
    wanted = {job.run: job for job in missing if not job.since}
    if stale := {
        r.run: r for r in sorted(stored, key=recency) if r.run in wanted and not wanted[r.run].describes(r)
    }:
        names = {
            name for r in stale.values() for name in changed_inputs(r.definition, wanted[r.run].definition)
        }
        say(
            f"The method or the data has changed for {len(stale)} of them. Reports drop the older results."
            + f" These differ: {listed(sorted(names))}." * bool(names)
        )
    return missing, CostModel([*stored, *skipped], jobs)


def complete(
    jobs: Sequence[Job],
    folder: Path,
    workers: int | None = None,
    limits: Limits | None = None,
    skipped: Sequence[Record] = (),
    raise_refusals: bool = False,
) -> RunProgress:
    """Run, on this machine, those of `jobs` that neither the folder nor `skipped` has."""
    limits = replace(limits or Limits(), seeds=sorted({job.run.seed for job in jobs}))
    missing, costs = outstanding(jobs, folder, skipped)
    with closing(Pool(*share_cores(missing, workers))) as pool:
        if missing:
            seconds = Schedule([], costs, limits).seconds(missing) / pool.size
            budget = f" The budget is {format_duration(limits.budget)}." if limits.budget < math.inf else ""
            say(f"Workers: {pool.size}. Estimated time: {format_duration(seconds)}.{budget}")
        with progress_display(limits.budget) as show:
            progress = run_jobs(missing, folder, pool, costs, limits, show, raise_refusals)
    share_with_twins(jobs, progress.finished, folder)
    return progress


def share_with_twins(jobs: Sequence[Job], records: Sequence[Record], folder: Path) -> list[Record]:
    """Store and return a copy of each record that does one of `jobs` under another suite's name."""
    planned, copies = {job.run: job for job in jobs}, []
    for copy, original in twin_records(records, planned):
        if planned[copy.run].is_done_by(copy):
            arrays = None
            with suppress(InputError):  # A ledger's record has no scores.
                arrays = load_scores(original, folder)
            save_record(copy, folder, arrays)
            copies.append(copy)
    return copies


def conclude_rerun(jobs: Sequence[Job], folder: Path) -> None:
    """Keep a method's runs from before a rerun apart from its new ones. Nothing is deleted.

    A new run has replaced its old one. If the rerun of a method finished no run, the old ones still count.
    """
    planned, stored = {job.run: job for job in jobs}, read_folder(folder)
    renewed = {r.run.key[1:3] for r in stored if r.run in planned and planned[r.run].is_done_by(r)}
    if kept := sorted({run.method for run in planned if run.key[1:3] not in renewed}):
        say(f"The rerun finished no run of {listed(kept)}, so the earlier runs still count.")
    planned |= {twin: job for job in jobs for twin in twins(job.run) if twin not in planned}
    earlier = [
        record
        for record in stored
        if record.run.key[1:3] in renewed
        and (job := planned.get(record.run))
        and record.provenance.get("finished_at", "") < job.since
        and same_definition(record.definition, job.definition)
    ]
    for record in earlier:
        set_aside(record, folder)
    if earlier:
        say(
            f"Earlier runs moved to {folder / REPLACED}: {len(earlier)}. A call without rerun fills any gaps."
        )


def records_of(jobs: Sequence[Job], folder: Path) -> list[Record]:
    """The record of each job that has one in the folder, finished or failed."""
    planned = {job.run: job for job in jobs}
    return current_records(r for r in read_folder(folder) if r.run in planned and planned[r.run].describes(r))


def conclude(progress: RunProgress) -> int:
    """Say what failed, what was run and what remains, and return the exit status."""
    if progress.failed:
        say(describe_failures(progress.failed))
    if progress.total:
        say(describe_finished(progress))
    if progress.remaining:
        say(describe_remaining(progress))
    if progress.interrupted:
        say("Interrupted. Finished runs are kept: repeat the command to resume.")
    return 130 if progress.interrupted else int(bool(progress.failed))


def _make_current(jobs: Iterable[Job], records: Sequence[Record], folder: Path) -> None:
    """If the user went back to earlier defaults or data, mark those older records as the ones to report."""
    by_run, current = _by_run(records), {record.run: record for record in current_records(records)}
    for job in jobs:
        # A record without its file's path would be hidden by the next file of the same name.
        path, shown = path_fact(job.source), current.get(job.run)
        if shown is None or not job.is_done_by(shown) or path.keys() - shown.data.keys():
            for record in filter(job.is_done_by, by_run[job.run]):
                stamped = {**record.provenance, "reused_at": provenance.timestamp()}
                save_record(replace(record, provenance=stamped, data=record.data | path), folder)


def _without_twins(jobs: Iterable[Job]) -> list[Job]:
    """Of the jobs that differ only in the name of their dataset, the first."""
    kept: dict[Run, Job] = {}
    for job in jobs:
        if not any(
            run in kept and kept[run].measures == job.measures for run in twins(job.run, job.measures)
        ):
            kept[job.run] = job
    return list(kept.values())


def _by_run(records: Iterable[Record]) -> dict[Run, list[Record]]:
    by_run = defaultdict(list)
    for record in records:
        by_run[record.run].append(record)
    return by_run
