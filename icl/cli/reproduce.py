"""`icl reproduce`: run an experiment's missing runs, then draw its tables and figures."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from icl import datasets
from icl.cli.launchers import Launcher
from icl.cli.listing import experiment_states
from icl.cli.overrides import command_parser, options_of
from icl.core.configs import using_config_dir
from icl.core.errors import InputError
from icl.core.paths import results_dir
from icl.core.wording import listed
from icl.harness.durations import parse_duration
from icl.harness.experiment import (
    Experiment,
    as_list,
    experiment_names,
    load_experiment,
    positive_count,
    runs_of,
    seed_list,
)
from icl.harness.experiment_filters import Choices, narrow
from icl.harness.jobs import Job, require_devices
from icl.harness.ledger import published_ledger
from icl.harness.progress import say
from icl.harness.published import published_runs
from icl.harness.record import Record, Run
from icl.harness.schedule import Limits
from icl.harness.session import complete, conclude, plan, sources_of
from icl.harness.store import load_records, read_all

#: It goes first under a budget, unless the user adds a method.
PAPERS_METHOD = "icl"


def main(argv: list[str]) -> int:
    description = (
        "Do the missing runs of experiments such as table2, or all, then draw them.\nWith no name, list them."
    )
    arguments = command_parser("reproduce", description, words="NAME|KEY=VALUE").parse_intermixed_args(argv)
    words = [word.removeprefix("+experiment=").removeprefix("experiment=") for word in arguments.overrides]
    overrides = [word for word in words if "=" in word or word.startswith("~")]
    with using_config_dir(arguments.config_dir):
        return reproduce([word for word in words if word not in overrides], overrides)


def reproduce(names: Sequence[str], overrides: Sequence[str], launcher: Launcher | None = None) -> int:
    """The command itself, for `icl run +experiment=NAME` too. Returns the exit status."""
    options = options_of("reproduce", overrides)
    sources = {} if options["datasets"] is None else sources_of(map(str, as_list(options["datasets"])))
    chosen = experiment_names() if not names or "all" in names else dict.fromkeys(names)
    choices = _choices(options, sources)
    experiments = narrow([load_experiment(name) for name in chosen], choices)
    skipped = read_all(map(str, as_list(options["skip"])))
    if not names:
        records = [*skipped, *load_records()]
        Console().print(experiment_states(experiments, records, options["device"], sources))
        return 0

    limits = Limits(
        budget=parse_duration("budget", options["budget"]),
        whole_rows=_switch(options, "whole_rows"),
        slow=parse_duration("slow", options["slow"]),
        slow_seeds=positive_count("slow_seeds", options["slow_seeds"]),
        subjects=choices.add or [PAPERS_METHOD],
    )
    report = _switch(options, "report")
    workers = None if options["workers"] is None else positive_count("workers", options["workers"])
    runs = runs_of(block for experiment in experiments for block in experiment.blocks)
    if not runs and any(options[key] is not None for key in ("datasets", "methods")):
        raise InputError("No run has both these datasets and these methods. Leave out one of the two keys.")
    if launcher is None:
        require_devices([options["device"]])

    if report:
        from icl.report.reproduction import show_published

        show_published(experiments)
    folder, page = results_dir(), None
    borrowed: dict[Run, Record] = {}
    if choices.add if options["published"] is None else _switch(options, "published"):
        baselines = {run: measures for run, measures in runs.items() if run.method not in choices.add}
        borrowed = published_runs(published_ledger(), baselines, or_twins=baselines)
        say(f"Published runs used: {len(borrowed)}. To run them here instead, add published=false.")
        runs = {run: measures for run, measures in runs.items() if run not in borrowed}
    jobs, missing_data = plan(runs, sources, options["device"])
    if missing_data:
        say(datasets.describe_missing(missing_data))
    progress = (
        launcher.complete(jobs, folder) if launcher else complete(jobs, folder, workers, limits, skipped)
    )
    try:
        if report and not progress.interrupted:
            page = _report(experiments, jobs, folder, list(borrowed.values()))
    finally:
        status = conclude(progress)
    if missing_data:
        say(f"Not run for lack of data (see above): {listed(dataset.name for dataset in missing_data)}.")
    if progress.remaining and not progress.interrupted:
        how = "BUDGET=none" if "MAKELEVEL" in os.environ else "budget=none"
        say(f"Repeat the command to go on, or add {how} to run everything.")
    if page:
        say(f"Open {page}")
    return status or int(bool(runs) and not jobs)


def _report(
    experiments: Sequence[Experiment], jobs: Sequence[Job], folder: Path, borrowed: list[Record]
) -> Path:
    from icl.report.reproduction import conclude_report

    planned = {job.run: job for job in jobs}
    # A method whose new revision has no run yet must show gaps, not its old results.
    records = [r for r in load_records(folder) if r.run not in planned or planned[r.run].describes(r)]
    # An experiment that has no runs left after filtering must not overwrite its tables with empty ones.
    drawn = [experiment for experiment in experiments if experiment.blocks or not jobs]
    return conclude_report(drawn, records, folder, borrowed=borrowed)


def _choices(options: dict[str, Any], sources: dict[str, datasets.Source]) -> Choices:
    settings = options["settings"] or {}
    if not isinstance(settings, dict):
        raise InputError(f"settings={settings} cannot be used. Write it like settings.k=[1,5,20].")
    return Choices(
        datasets=None if options["datasets"] is None else list(sources),
        methods=None if options["methods"] is None else list(map(str, as_list(options["methods"]))),
        add=list(map(str, as_list(options["add"]))),
        seeds=None if options["seeds"] is None else seed_list(options["seeds"]),
        settings={key: as_list(values) for key, values in settings.items()},
        protocol=None if options["protocol"] is None else str(options["protocol"]),
    )


def _switch(options: dict[str, Any], key: str) -> bool:
    if not isinstance(options[key], bool):
        raise InputError(f"{key}={options[key]} cannot be used. Set it to true or false.")
    return options[key]
