"""`icl.benchmark` and `icl.published`: run only your own detector, and compare it with stored runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, product
from typing import Any

from icl import datasets as catalogue
from icl.compare.results import Results
from icl.compare.selection import Names, ProtocolChoice, as_names
from icl.core.errors import InputError
from icl.core.methods import method_names
from icl.core.paths import results_dir
from icl.core.wording import listed
from icl.harness.durations import parse_duration
from icl.harness.experiment import positive_count, protocol_changes, seed_list
from icl.harness.jobs import Planner, require_devices
from icl.harness.ledger import published_ledger, read_ledger
from icl.harness.methods import Method
from icl.harness.progress import say
from icl.harness.provenance import parts_of_machine, processor, timestamp
from icl.harness.published import published_runs
from icl.harness.record import Record, Run
from icl.harness.schedule import Limits
from icl.harness.session import complete, conclude, conclude_rerun, plan, records_of, sources_of
from icl.harness.variants import Grid, variants_of

#: In `against`: every method in the published ledger, on the splits that it has there.
ALL_PUBLISHED = "published"
#: `retime=True` takes the baselines that need at most this long for one split of all the datasets.
_CHEAP_SECONDS = 30
#: More than one, because a worker's first run of a method also loads its libraries.
_TIMED_SPLITS = 3


def published() -> Results:
    """The project's own runs, from the ledger that comes with the package. Nothing is trained or fetched."""
    # It was exported without stale records, so none need to be sorted out.
    return Results([], stored=read_ledger(published_ledger()))


def benchmark(
    detectors: Mapping[str, Any] | Names,
    datasets: Mapping[str, Any] | Names = "paper",
    seeds: int | Iterable[int] = 5,
    protocol: ProtocolChoice = "paper",
    against: Names = (),
    *,
    grid: Grid | None = None,
    rerun: bool = False,
    retime: bool | Names = False,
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
        `decision_function(X)`. Each run fits a copy. The run's seed replaces its `random_state` or `seed`,
        and seeds the global generators of Python, NumPy and PyTorch.
    datasets : str, path, list of them, or dict
        Suites such as "paper", "odds" or "adbench", datasets' names, or labelled files. A dict, alone or in
        the list, gives names to pairs `(X, y)`, in which y is 1 for an anomaly and 0 for a normal row.
    seeds : int or list of int
        N runs the splits 0 to N - 1.
    protocol : str or dict
        A protocol's name, such as "dte", or its switches.
    against : str or list of str
        Methods whose published runs are used. Splits that the ledger lacks are run here. "published"
        stands for every method in the ledger, and runs none of them.
    grid : dict, optional
        Lists of values for a detector's settings, as in `{"mine": {"alpha": [0, 1]}}`. Each combination runs
        besides "mine" itself, under a name such as "mine (alpha=0)".
    rerun : bool
        Do these runs of `detectors` again, even if they are stored.
    retime : bool or list of str
        Time the baselines here too, on up to three splits of each dataset; their metrics stay the published
        ones. True takes those that needed at most 30 seconds for one split of all the datasets.
    budget : str, optional
        Stop after this long, such as "10m", and return what has finished.
    device : str, optional
        "auto", "cpu" or "cuda", for the detectors that take one.
    workers : int, optional
        The number of processes; by default, one per core.
    """
    seconds = parse_duration("budget", "none" if budget is None else budget)
    workers = None if workers is None else positive_count("workers", workers)
    require_devices([device])
    own, folder, sources = variants_of(detectors, grid or {}), results_dir(), sources_of(datasets)
    splits, switches = list(product(sources, seed_list(seeds))), protocol_changes(protocol)
    rivals = as_names(against)
    if not splits or not (own or rivals):
        raise InputError("There is nothing to run. Name at least one method and one dataset.")

    def runs_of(*methods: str, settings: dict[str, Any] | None = None) -> list[Run]:
        return [
            Run(name, method, seed, settings or {}, switches) for method in methods for name, seed in splits
        ]

    named = [Method.named(name).name for name in rivals if name != ALL_PUBLISHED]
    wanted = runs_of(*(method_names() if ALL_PUBLISHED in rivals else named))
    stored = published_runs(published_ledger(), dict.fromkeys(wanted, ()), or_twins=runs_of(*named))
    if not (stored or own or named):
        raise InputError("No published run has these datasets, seeds and protocol. Name the methods to run.")
    taken = {*named, *(run.method for run in stored)}
    for name in (name for name, variant in own.items() if name in taken and variant.method.name != name):
        raise InputError(f"{name!r} names both your detector and a baseline. Give yours another name.")
    stored = {run: record for run, record in stored.items() if run.method not in own}
    own_runs = {name: runs_of(method.name, settings=settings) for name, (method, settings) in own.items()}
    unpublished = [run for run in runs_of(*named) if run not in stored and run.method not in own]
    timed = _runs_to_time(stored, retime)

    planner = Planner(variant.method for variant in own.values())
    runs = dict.fromkeys(chain(*own_runs.values(), unpublished, timed), ())
    jobs, missing = plan(runs, sources, device, planner)
    absent = {dataset.name for dataset in missing}
    if absent == sources.keys():
        raise catalogue.MissingDataError(catalogue.describe_missing(missing))
    if missing:
        say(catalogue.describe_missing(missing))
    stored = {run: record for run, record in stored.items() if run.dataset not in absent}
    if rivals:
        say(
            f"Published runs used: {len(stored)}."
            + _counted(
                "Not published, so run here", (run for run in unpublished if run.dataset not in absent)
            )
            + _counted("Timed here", (run for run in timed if run.dataset not in absent))
        )
    subjects = {variant.method.name for variant in own.values()}
    again = set(chain(*own_runs.values())) if rerun else set()
    # The results folder may hold the runs to time from another machine.
    elsewhere = {r.run for r in records_of(jobs, folder) if not _ran_here(r)} & set(timed) if timed else set()
    repeated = again | elsewhere
    jobs = [replace(job, since=timestamp()) if job.run in repeated else job for job in jobs]
    if jobs:
        try:
            progress = complete(jobs, folder, workers, Limits(seconds, subjects=subjects))
        finally:
            if rerun:
                conclude_rerun([job for job in jobs if job.run in again], folder)
        conclude(progress)
        if progress.interrupted:
            raise KeyboardInterrupt

    by_run = {record.run: record for record in records_of(jobs, folder)}
    local = [by_run[run] for run in unpublished if run in by_run]
    local += [by_run[run].renamed(name) for name in own for run in own_runs[name] if run in by_run]
    stored |= {run: _with_times_of(by_run[run], stored[run]) for run in timed if run in by_run}
    return Results(local, stored=stored.values())


def _runs_to_time(stored: Mapping[Run, Record], retime: bool | Names) -> list[Run]:
    if retime is False or retime is None:
        return []
    by_method: dict[str, list[Run]] = defaultdict(list)
    for run in stored:
        by_method[run.method].append(run)
    seeds = sorted({run.seed for run in stored})[:_TIMED_SPLITS]
    if retime is True:
        one_split = {
            method: sum({run.dataset: stored[run].seconds for run in runs}.values())
            for method, runs in by_method.items()
        }
        retime = [method for method, seconds in one_split.items() if seconds <= _CHEAP_SECONDS]
    for method in set(as_names(retime)) - by_method.keys():
        raise InputError(
            f"retime names {method!r}, which has no published run here. Name a method of `against`."
        )
    return [run for method in as_names(retime) for run in by_method[method] if run.seed in seeds]


def _ran_here(record: Record) -> bool:
    return parts_of_machine(record.provenance)[0] == processor()


def _with_times_of(local: Record, published: Record) -> Record:
    if local.status != "finished":
        return published
    # Without processor time the wall time counts, as it does for the user's own detector.
    timing = {key: local.provenance.get(key) for key in ("machine", "threads", "workers")}
    provenance = {**published.provenance, **timing, "processor_seconds": None, "retimed": True}
    return replace(
        published,
        fit_seconds=local.fit_seconds,
        score_seconds=local.score_seconds,
        device=local.device,
        provenance=provenance,
    )


def _counted(title: str, runs: Iterable[Run]) -> str:
    counts = Counter(run.method for run in runs)
    return f" {title}: {listed(f'{method} ({count})' for method, count in counts.items())}." * bool(counts)
