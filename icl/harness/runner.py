"""Run jobs on a pool of workers, within a budget, and store the failures."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from icl.core import nvidia
from icl.core.checkpoint import Stopped
from icl.core.errors import IclError, InputError
from icl.harness.costs import CostModel
from icl.harness.jobs import Job
from icl.harness.pool import KILLED, Pool, Reply, StorageError
from icl.harness.record import Record, Run
from icl.harness.schedule import Limits, Schedule
from icl.harness.store import read_run, save_record

#: A run counts as overdue only this long after its estimate, which leaves out the worker's start-up.
_GRACE_SECONDS = 30
_SECONDS_BETWEEN_FORECASTS = 2


@dataclass
class RunProgress:
    """How far a command has got."""

    total: int
    workers: int
    finished: list[Record] = field(default_factory=list)
    failed: list[Record] = field(default_factory=list)
    running: list[Job] = field(default_factory=list)
    #: What the budget or an interruption left undone, and those of them that were under way.
    remaining: list[Job] = field(default_factory=list)
    stopped: list[Job] = field(default_factory=list)
    #: The estimated time of all that is not done, on these workers.
    seconds_to_go: float = 0.0
    #: The number of splits dropped by `Limits.slow`.
    dropped: int = 0
    interrupted: bool = False
    #: The seconds so far of each running job that has outlasted its estimate.
    overdue: dict[Run, float] = field(default_factory=dict)


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    pool: Pool,
    costs: CostModel | None = None,
    limits: Limits | None = None,
    show: Callable[[RunProgress], None] = lambda progress: None,
    raise_refusals: bool = False,
) -> RunProgress:
    """Run and store `jobs`. Runs still under way when the budget ends are stopped and leave no record.

    With `raise_refusals`, a run whose input cannot be used raises instead of being recorded as failed.
    """
    return _Runner(jobs, folder, pool, costs or CostModel(), limits or Limits(), raise_refusals).run(show)


class _Runner:
    def __init__(
        self, jobs: Sequence[Job], folder: Path, pool: Pool, costs: CostModel, limits: Limits, strict: bool
    ) -> None:
        self.folder, self.pool, self.costs, self.raise_refusals = folder, pool, costs, strict
        self.schedule, self.progress = Schedule(jobs, costs, limits), RunProgress(len(jobs), pool.size)
        self.deadline, self.next_forecast = time.monotonic() + limits.budget, -math.inf
        self.started: dict[Run, float] = {}
        #: The jobs that ran out of memory beside others. Each gets a second attempt with nothing beside it.
        self.retries: list[Job] = []
        self.is_retrying = False

    def run(self, show: Callable[[RunProgress], None]) -> RunProgress:
        progress = self.progress
        try:
            while self._start_and_stop_jobs():
                show(progress)
                seconds_left = self.deadline - time.monotonic()
                if ended := self.pool.wait(seconds_left if 0 < seconds_left < 1 else 1):
                    self._handle(*ended)
        except KeyboardInterrupt:
            progress.interrupted = True
        finally:
            abandoned = self.pool.running
            if abandoned:
                self.pool.close()
        progress.running, progress.dropped = [], len(self.schedule.too_slow)
        progress.remaining = [*abandoned, *self.retries, *self.schedule.waiting]
        progress.stopped = [job for job in progress.remaining if job.run in self.started]
        progress.seconds_to_go = self.schedule.seconds(progress.remaining) / self.pool.size
        return progress

    def _start_and_stop_jobs(self) -> bool:
        """Returns whether any job is running."""
        now, pool = time.monotonic(), self.pool
        if is_forecast_due := now >= self.next_forecast:
            self.next_forecast = now + _SECONDS_BETWEEN_FORECASTS
            self.schedule.reorder()
        while not self.is_retrying and len(pool.running) < pool.size:
            if not (job := self.schedule.next(self.deadline - now)):
                break
            self._start(job)
        while self.retries and not pool.running and now < self.deadline:
            self.is_retrying = True
            pool.close()  # Idle workers hold memory too.
            self._start(self.retries.pop())
        for job in pool.running:
            if now >= self.deadline or self.schedule.holds_up_others(job, now - self.started[job.run]):
                pool.stop(job)
        self.progress.running, self.progress.dropped = pool.running, len(self.schedule.too_slow)
        if is_forecast_due:
            self._forecast(now)
        return bool(pool.running)

    def _start(self, job: Job) -> None:
        # Another command on the same folder may have finished it meanwhile.
        if record := next(filter(job.is_done_by, read_run(self.folder, job.run)), None):
            self.progress.finished.append(record)
        else:
            self.pool.submit(job, self.folder)
            self.started[job.run] = time.monotonic()

    def _forecast(self, now: float) -> None:
        seconds, self.progress.overdue = self.schedule.seconds(self.schedule.waiting), {}
        for job in self.progress.running:
            elapsed, expected = now - self.started[job.run], self.schedule.estimate(job).seconds
            seconds += max(expected - max(elapsed, 0), 0)
            if elapsed > expected + _GRACE_SECONDS:
                self.progress.overdue[job.run] = elapsed
        self.progress.seconds_to_go = seconds / self.progress.workers

    def _handle(self, job: Job, reply: Reply) -> None:
        if isinstance(reply, Record):
            self.progress.finished.append(reply)
            self.costs.learn(reply)
        elif isinstance(reply, Stopped):
            self.schedule.postpone(job, time.monotonic() - self.started[job.run])
        elif isinstance(reply, StorageError):
            raise IclError(f"{reply} Runs stored so far are kept: repeat the command to resume.")
        elif self.pool.size > 1 and not self.is_retrying and _ran_out_of_memory(str(reply)):
            self.retries.append(job)
        elif isinstance(reply, InputError) and self.raise_refusals:
            raise IclError(f"{job.run.label}: {reply}")
        else:
            self.progress.failed.append(job.failure(str(reply), self.pool.origin))
            save_record(self.progress.failed[-1], self.folder)


def _ran_out_of_memory(error: str) -> bool:
    return nvidia.is_out_of_memory(error) or error.startswith(("MemoryError", "_ArrayMemoryError", KILLED))
