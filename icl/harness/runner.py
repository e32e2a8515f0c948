"""Run the jobs that have no record yet."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from icl.core.errors import IclError
from icl.harness import provenance
from icl.harness.costs import CostModel
from icl.harness.jobs import Job
from icl.harness.outcome import Outcome
from icl.harness.pool import Pool
from icl.harness.record import Record, Run
from icl.harness.schedule import Limits, Schedule
from icl.harness.staleness import current_records
from icl.harness.store import read_run, save_record

#: No estimate includes a worker's start-up.
_GRACE_SECONDS = 30


@dataclass
class Tally:
    """How far a command has got."""

    total: int
    workers: int
    finished: list[Record] = field(default_factory=list)
    failed: list[Record] = field(default_factory=list)
    running: list[Job] = field(default_factory=list)
    #: What the budget or an interruption left undone.
    remaining: list[Job] = field(default_factory=list)
    #: The estimated time of all that is not done, on these workers.
    seconds_to_go: float = 0.0
    #: Splits dropped by `Limits.slow`.
    dropped: int = 0
    interrupted: bool = False
    #: The seconds so far of each running job that has outlasted its estimate.
    overdue: dict[Run, float] = field(default_factory=dict)


def missing_jobs(jobs: Iterable[Job], records: Iterable[Record]) -> list[Job]:
    """The jobs that no record has done. One that only adds a measure keeps the record's other measures."""
    by_run = _by_run(records)
    missing = []
    for job in jobs:
        if not any(job.is_done_by(record) for record in by_run[job.run]):
            earlier = [record for record in by_run[job.run] if job.describes(record)]
            kept = {name: config for record in earlier for name, config in record.measures.items()}
            kept = {name: config for name, config in kept.items() if name not in job.automatic}
            missing.append(replace(job, measures={**kept, **job.measures}))
    return missing


def reinstate(jobs: Iterable[Job], records: Sequence[Record], folder: Path) -> None:
    """After a return to earlier defaults or data, make their records the ones that reports show."""
    by_run, current = _by_run(records), {record.run: record for record in current_records(records)}
    for job in jobs:
        if job.run not in current or not job.is_done_by(current[job.run]):
            for record in filter(job.is_done_by, by_run[job.run]):
                stamped = {**record.provenance, "reused_at": provenance.timestamp()}
                save_record(replace(record, provenance=stamped), folder)


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    pool: Pool,
    costs: CostModel | None = None,
    limits: Limits | None = None,
    show: Callable[[Tally], None] = lambda tally: None,
    raise_refusals: bool = False,
) -> Tally:
    """Run and store `jobs`. Runs still under way when the budget ends are stopped and leave no record.

    With `raise_refusals`, a run whose input cannot be used raises instead of being recorded as failed.
    """
    costs, limits = costs or CostModel(), limits or Limits()
    schedule, tally = Schedule(jobs, costs, limits), Tally(len(jobs), pool.size)
    deadline, next_estimate = time.monotonic() + limits.budget, 0.0
    started: dict[Run, float] = {}
    try:
        while (seconds_left := deadline - time.monotonic()) > 0:
            while len(pool.running) < pool.size and (job := schedule.next(seconds_left)):
                # An overlapping sweep may have got there first.
                if record := next(filter(job.is_done_by, read_run(folder, job.run)), None):
                    tally.finished.append(record)
                else:
                    pool.submit(job, folder)
                    started[job.run] = time.monotonic()
            tally.running, tally.dropped = pool.running, len(schedule.too_slow)
            if not tally.running:
                break
            if time.monotonic() >= next_estimate:
                _forecast(tally, schedule, started)
                next_estimate = time.monotonic() + 2
            show(tally)
            if outcome := pool.wait(min(seconds_left, 1.0)):
                _settle(outcome, folder, tally, raise_refusals)
                costs.learn(outcome.record)
    except KeyboardInterrupt:
        tally.interrupted = True
    finally:
        stopped = pool.running
        if stopped:
            pool.close()
    tally.running, tally.dropped = [], len(schedule.too_slow)
    tally.remaining = [*stopped, *schedule.left_out, *schedule.waiting]
    tally.seconds_to_go = schedule.seconds(tally.remaining) / pool.size
    return tally


def _forecast(tally: Tally, schedule: Schedule, started: dict[Run, float]) -> None:
    seconds, tally.overdue = schedule.seconds(schedule.waiting), {}
    for job in tally.running:
        elapsed, expected = time.monotonic() - started[job.run], schedule.estimate(job).seconds
        seconds += max(expected - elapsed, 0)
        if elapsed > expected + _GRACE_SECONDS:
            tally.overdue[job.run] = elapsed
    tally.seconds_to_go = seconds / tally.workers


def _settle(outcome: Outcome, folder: Path, tally: Tally, raise_refusals: bool) -> None:
    record = outcome.record
    if outcome.storage_error:
        raise IclError(f"{outcome.storage_error} Runs stored so far are kept: repeat the command to resume.")
    if record.status == "finished":
        tally.finished.append(record)
    elif outcome.refused and raise_refusals:
        raise IclError(f"{record.run.label}: {record.error}")
    else:
        save_record(record, folder)
        tally.failed.append(record)


def _by_run(records: Iterable[Record]) -> dict[Run, list[Record]]:
    by_run = defaultdict(list)
    for record in records:
        by_run[record.run].append(record)
    return by_run
