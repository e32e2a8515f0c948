"""`icl.benchmark` and `icl.published`: run only your own detector, and compare it with stored runs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from icl import datasets as catalogue
from icl.compare.results import Results
from icl.compare.selection import Names, ProtocolChoice, as_names
from icl.core.errors import InputError
from icl.core.methods import method_names
from icl.core.param_checks import is_count
from icl.core.paths import results_dir
from icl.core.wording import listed
from icl.harness.durations import parse_duration
from icl.harness.experiment import dataset_names, positive_count, protocol_changes
from icl.harness.jobs import Planner, dataset_source, require_devices
from icl.harness.ledger import published_ledger, read_ledger
from icl.harness.methods import Method, same_definition
from icl.harness.progress import say
from icl.harness.record import Record, Run
from icl.harness.schedule import Limits
from icl.harness.session import complete, conclude, named_sources, plan, records_of
from icl.harness.twins import twin_records, with_twin_names

#: In `against`: every method in the published ledger, on the splits that it has there.
ALL_PUBLISHED = "published"
INTERRUPTED = 130


def published() -> Results:
    """The project's own runs, from the ledger that comes with the package. Nothing is trained or fetched."""
    # It was exported without stale records, so none need to be sorted out.
    return Results([], stored=read_ledger(published_ledger()))


def benchmark(
    detectors: Mapping[str, Any] | Names,
    datasets: Names = "paper",
    seeds: int | Iterable[int] = 5,
    protocol: ProtocolChoice = "paper",
    against: Names = (),
    *,
    budget: str | None = None,
    device: str | None = None,
    workers: int | None = None,
) -> Results:
    """Run detectors on datasets, and return their runs together with those of the baselines.

    Runs are stored in the results folder, so a second call does only what is missing or stale. A run that
    fails is reported and recorded, and the others go on.

    Parameters
    ----------
    detectors : dict or list of str
        Names of your choice, each for a method's name or for an object with `fit(X)` and
        `decision_function(X)`. Each run fits a copy whose `random_state` is the run's seed.
    datasets : str, path or list of them
        Suites such as "paper", "odds" or "adbench", datasets' names, or labelled files.
    seeds : int or list of int
        N runs the splits 0 to N - 1.
    protocol : str or dict
        A protocol's name, such as "dte", or its switches.
    against : str or list of str
        Methods whose published runs are used. Splits that the ledger lacks are run here. "published"
        stands for every method in the ledger, and runs none of them.
    budget : str, optional
        Stop after this long, such as "10m", and return what has finished.
    device : str, optional
        "auto", "cpu" or "cuda", for the detectors that take one.
    workers : int, optional
        The number of processes; by default, one per core.
    """
    results, status = run_benchmark(detectors, datasets, seeds, protocol, against, budget, device, workers)
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    return results


def run_benchmark(
    detectors: Mapping[str, Any] | Names,
    datasets: Names,
    seeds: int | Iterable[int],
    protocol: ProtocolChoice,
    against: Names,
    budget: str | None,
    device: str | None,
    workers: int | None,
) -> tuple[Results, int]:
    """`benchmark`, and the exit status that `icl compare` ends with."""
    limits = Limits(budget=parse_duration("budget", "none" if budget is None else budget))
    workers = None if workers is None else positive_count("workers", workers)
    require_devices([device])
    stored_names, instances = _own_methods(detectors)
    sources = dict(named_sources(map(dataset_source, dataset_names(as_names(datasets))), results_dir()))
    splits, switches = list(product(sources, _seed_list(seeds))), protocol_changes(protocol)
    rivals = as_names(against)
    if not splits or not (stored_names or rivals):
        raise InputError("There is nothing to run. Name at least one method and one dataset.")

    def runs_of(methods: Iterable[str]) -> list[Run]:
        return [Run(dataset, method, seed, {}, switches) for method in methods for dataset, seed in splits]

    named = [name for name in rivals if name != ALL_PUBLISHED]
    for name in named:
        Method.named(name)
    stored = _published_runs(runs_of(method_names() if ALL_PUBLISHED in rivals else named), runs_of(named))
    if not (stored or stored_names or named):
        raise InputError("No published run has these datasets, seeds and protocol. Name the methods to run.")
    taken = {*named, *(run.method for run in stored)}
    if clashes := [name for name in stored_names if name in taken and stored_names[name] != name]:
        raise InputError(f"{clashes[0]!r} names both your detector and a baseline. Give yours another name.")
    stored = {run: record for run, record in stored.items() if run.method not in stored_names}
    unpublished = [run for run in runs_of(named) if run not in stored]

    runs = dict.fromkeys([*runs_of(stored_names.values()), *unpublished], ())
    jobs, missing = plan(runs, sources, device, Planner(instances))
    absent = {dataset.name for dataset in missing}
    if absent == sources.keys():
        raise catalogue.MissingDataError(catalogue.describe_missing(missing))
    if missing:
        say(catalogue.describe_missing(missing))
    stored = {run: record for run, record in stored.items() if run.dataset not in absent}
    if rivals:
        counts = Counter(run.method for run in unpublished if run.dataset not in absent)
        lacking = listed(f"{method} ({count})" for method, count in counts.items())
        say(
            f"Published runs used: {len(stored)}." + f" Not published, so run here: {lacking}." * bool(counts)
        )
    status = conclude(complete(jobs, results_dir(), workers, limits)) if jobs else 0

    by_run = {record.run: record for record in records_of(jobs, results_dir())}
    own = [by_run[run] for run in unpublished if run in by_run and run.method not in stored_names]
    for name, method in stored_names.items():
        own += [replace(by_run[r], run=replace(r, method=name)) for r in runs_of([method]) if r in by_run]
    return Results(own, stored=stored.values()), status


def _own_methods(detectors: Mapping[str, Any] | Names) -> tuple[dict[str, str], dict[str, Any]]:
    """The method name under which each detector's runs are stored, and the objects by those names."""
    if not isinstance(detectors, Mapping):
        items = list(detectors) if isinstance(detectors, list | tuple) else [detectors]
        if not all(isinstance(item, str) for item in items):
            raise InputError('Give each detector a name, as in icl.benchmark({"mine": MyDetector()}).')
        detectors = {str(name): name for name in items}
    stored_names, instances = {}, {}
    for name, detector in detectors.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A detector's name must be text, not {name!r}.")
        if isinstance(detector, str):
            stored_names[name] = detector
        else:
            # Under a method's own name, the runs would pass for that method's in every later report.
            stored_names[name] = f"{name} (own)" if name in method_names() else name
            instances[stored_names[name]] = detector
    return stored_names, instances


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(positive_count("seeds", seeds)))
    chosen = list(dict.fromkeys(seeds))
    if not chosen or not all(is_count(seed, 0) for seed in chosen):
        raise InputError(f"seeds={chosen} cannot be used. Give a count, or a list of whole numbers from 0.")
    return [int(seed) for seed in chosen]


def _published_runs(runs: Iterable[Run], or_twins: Iterable[Run] = ()) -> dict[Run, Record]:
    """The finished records of these runs that were made with today's method and data.

    Those of `or_twins` may have been made under another suite's name.
    """
    wanted = set(runs)
    datasets = {run.dataset for run in wanted}.intersection(catalogue.names())
    definition = cache(lambda name: Method.named(name).definition_without_import({}))
    checksum = cache(catalogue.checksum)
    records = read_ledger(published_ledger(), with_twin_names(datasets)) if datasets else []
    return {
        record.run: record
        for record in [*(copy for copy, _ in twin_records(records, or_twins)), *records]
        if record.run in wanted
        and record.status == "finished"
        and same_definition(record.definition, definition(record.run.method))
        and record.data.get("checksum") == checksum(record.run.dataset)
    }
