"""The steps that `icl run` and `icl reproduce` share, with what they tell the user."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from icl import datasets
from icl.harness.costs import CostModel
from icl.harness.durations import format_duration
from icl.harness.jobs import Job
from icl.harness.pool import Pool
from icl.harness.progress import describe_failures, describe_remaining, progress_display, say
from icl.harness.record import Record
from icl.harness.resources import share_cores
from icl.harness.runner import Tally, missing_jobs, reinstate, run_jobs
from icl.harness.schedule import Limits, Schedule
from icl.harness.store import read_folder


def fetch_data(sources: Iterable[datasets.Source]) -> datasets.Availability:
    """Called once, before any worker starts."""
    return datasets.fetch(sources, on_download=lambda file: say(f"Fetching {file.name}"))


def outstanding(
    jobs: Sequence[Job], folder: Path, skipped: Sequence[Record] = ()
) -> tuple[list[Job], CostModel]:
    """The jobs still to do, and what the stored runs say about their cost."""
    stored = read_folder(folder)
    reinstate(jobs, stored, folder)
    missing = missing_jobs(jobs, [*stored, *skipped])
    say(f"Runs: {len(jobs)} in all, {len(jobs) - len(missing)} already stored, {len(missing)} to do.")
    wanted = {job.run: job for job in missing}
    if stale := {r.run for r in stored if r.run in wanted and not wanted[r.run].describes(r)}:
        say(f"The method or the data has changed for {len(stale)} of them. Reports drop the older results.")
    return missing, CostModel([*stored, *skipped])


def complete(
    jobs: Sequence[Job],
    folder: Path,
    workers: int | None = None,
    limits: Limits | None = None,
    skipped: Sequence[Record] = (),
    raise_refusals: bool = False,
) -> Tally:
    """Run, on this machine, those of `jobs` that neither the folder nor `skipped` has."""
    limits = limits or Limits()
    missing, costs = outstanding(jobs, folder, skipped)
    with closing(Pool(*share_cores(missing, workers))) as pool:
        if missing:
            seconds = Schedule([], costs, limits).seconds(missing) / pool.size
            budget = f" The budget is {format_duration(limits.budget)}." if limits.budget < math.inf else ""
            say(f"Workers: {pool.size}. Estimated time: {format_duration(seconds)}.{budget}")
        with progress_display(limits.budget) as show:
            return run_jobs(missing, folder, pool, costs, limits, show, raise_refusals)


def conclude(tally: Tally) -> int:
    """List what failed and what remains, and return the exit status."""
    if tally.total:
        say(f"Finished runs: {len(tally.finished)}.")
    if capped := [record for record in tally.finished if record.diagnostics.get("reached_epoch_cap")]:
        say(f"Runs that reached the epoch cap, as their records note: {len(capped)}.")
    if tally.dropped:
        say(f"Further splits of slow runs that were dropped: {tally.dropped}.")
    if tally.remaining:
        say(describe_remaining(tally))
    if tally.failed:
        say(describe_failures(tally.failed))
    if tally.interrupted:
        say("Interrupted. Finished runs are kept: repeat the command to resume.")
    return 130 if tally.interrupted else int(bool(tally.failed))
