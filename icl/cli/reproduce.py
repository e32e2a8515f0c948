"""`icl reproduce`: run what tables and figures lack, then draw them."""

import argparse
import os
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from rich.console import Console

from icl import datasets
from icl.cli.overrides import composed, hydra_session, parse, settings_of
from icl.core.errors import IclError, InputError
from icl.core.paths import results_dir
from icl.harness.durations import parse_duration
from icl.harness.experiment import (
    Experiment,
    as_list,
    dataset_names,
    experiment_names,
    load_experiment,
    positive_count,
    runs_of,
)
from icl.harness.experiment_filters import Choices, narrow
from icl.harness.jobs import Job, Planner, dataset_source, require_devices
from icl.harness.listing import experiment_states
from icl.harness.progress import say
from icl.harness.record import Record
from icl.harness.schedule import Limits
from icl.harness.session import complete, conclude, fetch_data
from icl.harness.store import load_records, read_all, require_writable

_DEFAULTS = (resources.files("icl.configs") / "reproduce.yaml").read_text("utf-8")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="icl reproduce",
        description="Run what the named experiments lack, then draw them. With no name, list them.",
        epilog=f"keys and their defaults:\n{_DEFAULTS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="*", metavar="NAME|KEY=VALUE", help="such as table2, or all")
    parser.add_argument(
        "--config-dir", "-cd", metavar="DIR", help="your own method/, dataset/ and experiment/"
    )
    arguments = parser.parse_intermixed_args(argv)
    words = [word.removeprefix("experiment=") for word in arguments.words]
    names, overrides = [word for word in words if "=" not in word], [word for word in words if "=" in word]
    with hydra_session(arguments.config_dir):
        options = _options(overrides)
        sources = _chosen_sources(options["datasets"])
        listed = experiment_names() if not names or "all" in names else dict.fromkeys(names)
        experiments = narrow([load_experiment(name) for name in listed], _choices(options, sources))
        if names:
            return _reproduce(experiments, sources, options)
        records = [*_skipped(options), *load_records()]
        Console().print(experiment_states(experiments, records, options["device"], sources))
        return 0


def _options(arguments: Sequence[str]) -> dict[str, Any]:
    overrides = parse(arguments, yaml.safe_load(_DEFAULTS))
    for override in overrides:
        if override.is_sweep_override():
            key, _, values = str(override.input_line).partition("=")
            raise InputError(f"Only `icl run -m` sweeps over {key}={values}. Write {key}=[{values}].")
    return settings_of(composed("reproduce", []), overrides)


def _reproduce(
    experiments: Sequence[Experiment], chosen: dict[str, datasets.Source], options: dict[str, Any]
) -> int:
    limits = Limits(
        budget=parse_duration("budget", options["budget"]),
        whole_rows=_switch(options, "whole_rows"),
        slow=parse_duration("slow", options["slow"]),
        slow_seeds=positive_count("slow_seeds", options["slow_seeds"]),
    )
    workers = None if options["workers"] is None else positive_count("workers", options["workers"])
    report = _switch(options, "report")
    skipped = _skipped(options)
    require_devices([options["device"]])

    planner, folder = Planner(), results_dir()
    runs = runs_of(block for experiment in experiments for block in experiment.blocks)
    for name in dict.fromkeys(run.method for run in runs):
        planner.method(name).check({})
    if not runs and any(options[key] is not None for key in ("datasets", "methods")):
        raise InputError("No run has both these datasets and these methods. Leave out one of the two keys.")
    sources = {
        name: chosen.get(name) or dataset_source(name) for name in dict.fromkeys(r.dataset for r in runs)
    }
    availability = fetch_data(sources.values())
    jobs = [
        planner.job(run, sources[run.dataset], measures, options["device"])
        for run, measures in runs.items()
        if sources[run.dataset] in availability.ready
    ]
    require_writable(folder)
    if availability.missing:
        say(datasets.describe_missing(availability.missing))
    tally = complete(jobs, folder, workers, limits, skipped)
    try:
        if report and not tally.interrupted:
            _report(experiments, jobs, folder)
    finally:
        status = conclude(tally)
    if absent := ", ".join(dataset.name for dataset in availability.missing):
        say(f"Not run for lack of data (see above, or `icl data fetch`): {absent}.")
    if tally.remaining and not tally.interrupted:
        how = "BUDGET=none" if "MAKELEVEL" in os.environ else "budget=none"
        say(f"Repeat the command to go on. A run longer than the budget needs a larger one, or {how}.")
    return status or int(bool(runs) and not jobs)


def _report(experiments: Sequence[Experiment], jobs: Sequence[Job], folder: Path) -> None:
    from icl.report.experiments import noting_failure, report_experiment
    from icl.report.frame import write_runs_csv

    planned = {job.run: job for job in jobs}
    # A method whose new revision has no run yet must show gaps, not its old results.
    records = [r for r in load_records(folder) if r.run not in planned or planned[r.run].describes(r)]
    write_runs_csv(records, folder)
    problems: list[str] = []
    # One that the keys have narrowed to nothing must not replace its earlier tables with empty ones.
    for experiment in (experiment for experiment in experiments if experiment.blocks or not jobs):
        with noting_failure(experiment.name, problems):
            report_experiment(experiment, records, folder, with_runs=False)
    say(f"Tables, figures and runs.csv are in {folder}.")
    if problems:
        raise IclError("The runs are stored, but these could not be drawn:\n  " + "\n  ".join(problems))


def _skipped(options: dict[str, Any]) -> list[Record]:
    return read_all(Path(str(path)).expanduser() for path in as_list(options["skip"]))


def _chosen_sources(chosen: Any) -> dict[str, datasets.Source]:
    """By the names that their records will have."""
    sources = [dataset_source(name) for name in dataset_names([] if chosen is None else chosen)]
    return {datasets.entry(source).name: source for source in sources}


def _choices(options: dict[str, Any], sources: dict[str, datasets.Source]) -> Choices:
    settings = options["settings"] or {}
    if not isinstance(settings, dict):
        raise InputError(f"settings={settings} cannot be used. Write it like settings.k=[1,5,20].")
    return Choices(
        datasets=None if options["datasets"] is None else list(sources),
        methods=None if options["methods"] is None else list(map(str, as_list(options["methods"]))),
        add=list(map(str, as_list(options["add"]))),
        seeds=None if options["seeds"] is None else positive_count("seeds", options["seeds"]),
        settings={key: as_list(values) for key, values in settings.items()},
        protocol=None if options["protocol"] is None else str(options["protocol"]),
    )


def _switch(options: dict[str, Any], key: str) -> bool:
    if not isinstance(options[key], bool):
        raise InputError(f"{key}={options[key]} cannot be used. Set it to true or false.")
    return options[key]
