"""Decide which run starts next, and which ones a budget leaves out."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from icl.harness.costs import CostModel, Estimate
from icl.harness.jobs import Job

#: The first part of a budget, in which the runs of `Limits.subjects` go before all others.
_SUBJECTS_SHARE = 2 / 3


@dataclass(frozen=True)
class Limits:
    """Times are in seconds."""

    budget: float = math.inf
    #: Spend a budget on splits that all methods complete, instead of on the cheapest runs.
    whole_rows: bool = False
    #: A run that takes longer than `slow` gets only the first `slow_seeds` of `seeds`.
    slow: float = math.inf
    slow_seeds: int = 3
    #: The seeds asked for, in rising order. Those of stored runs count, or each repetition would add splits.
    seeds: Sequence[int] = range(sys.maxsize)
    #: The methods that the command is about. Cheap baselines alone would fill any short budget.
    subjects: Collection[str] = ()


class Schedule:
    """The jobs that have not started, in the order in which they should.

    Under a budget the subjects' cheapest runs go first. Then the methods share the time equally, and each
    spends it on its cheapest runs. Without one, all methods run on one split of one dataset before the next,
    from the cheapest dataset up, so that an interrupted command leaves results that can be compared.
    """

    def __init__(self, jobs: Iterable[Job], costs: CostModel, limits: Limits) -> None:
        self._costs, self._limits = costs, limits
        self._cheapest_first = limits.budget < math.inf and not limits.whole_rows
        #: The next job is the last.
        self._queue = list(jobs)
        #: The jobs that were not expected to fit in the time left, or that were stopped.
        self._postponed: list[Job] = []
        #: The further splits of slow runs, which are dropped.
        self.too_slow: list[Job] = []
        #: The estimated seconds of each method's runs that have started.
        self._used: dict[str, float] = defaultdict(float)
        self._has_ended = False
        if self._cheapest_first:
            self.reorder()
        else:
            self._order_by_split()

    @property
    def waiting(self) -> list[Job]:
        return [*self._postponed, *reversed(self._queue)]

    def estimate(self, job: Job) -> Estimate:
        return self._costs.estimate(job.run, job.on_gpu)

    def seconds(self, jobs: Iterable[Job]) -> float:
        """The jobs' estimated time, one after the other."""
        jobs = [job for job in jobs if not self._is_too_slow(job)]
        counts = Counter(job.run.key[:3] for job in jobs)
        examples = {job.run.key[:3]: job for job in jobs}
        return sum(count * self.estimate(examples[cell]).seconds for cell, count in counts.items())

    def reorder(self) -> None:
        """Apply the latest estimates."""
        if self._cheapest_first:
            # A further split tells less than a first one, so it must be much cheaper to go before it.
            self._queue.sort(
                key=lambda job: (self.estimate(job).seconds * self._split_number(job) ** 3, job.run.key)
            )
            # Each method gets the same time: a job's turn is what its method will have used when it ends.
            used, turns = self._used.copy(), {}
            for job in self._queue:
                used[job.run.method] += self.estimate(job).seconds
                turns[job.run] = used[job.run.method]
            self._queue.sort(key=lambda job: turns[job.run])
            self._queue.reverse()

    def next(self, seconds_left: float) -> Job | None:
        """The job to start now, or None when no more will start."""
        if seconds_left <= 0:
            return None
        job = (
            self._next_of_subject(seconds_left)
            or self._next_in_queue(seconds_left)
            or self._next_postponed(seconds_left)
        )
        if job:
            self._used[job.run.method] += self.estimate(job).seconds
        return job

    def _next_in_queue(self, seconds_left: float) -> Job | None:
        while self._queue:
            job = self._queue.pop()
            needed = self.estimate(job).at_least
            if self._is_too_slow(job):
                self.too_slow.append(job)
            elif needed <= seconds_left:
                return job
            else:
                self._postponed.append(job)
                # A run longer than the whole budget is passed over, or it would block every repetition.
                if self._limits.whole_rows and needed <= self._limits.budget:
                    self._end_after_split_of(job)
        return None

    def holds_up_others(self, job: Job, elapsed: float) -> bool:
        """Whether a run has used much of the budget, far beyond its estimate, while cheaper ones wait."""
        if not self._cheapest_first or elapsed < max(self._limits.budget / 4, 5 * self.estimate(job).seconds):
            return False
        others = (other for other in self._queue if other.run.key[:3] != job.run.key[:3])
        return any(self.estimate(other).seconds < elapsed / 4 for other in others)

    def postpone(self, job: Job, elapsed: float) -> None:
        """Take back a job that was stopped. It needs more than `elapsed`, and twice that is assumed."""
        self._postponed.append(job)
        if elapsed > self.estimate(job).seconds:
            self._costs.add_time(job.run, job.on_gpu, 2 * elapsed)

    def _next_of_subject(self, seconds_left: float) -> Job | None:
        """The subjects' cheapest run that should end within their share of the budget.

        A budget too short for that goes to one such run anyway, if it can pay for it at all.
        """
        if not self._cheapest_first:
            return None
        has_started = any(self._used[method] for method in self._limits.subjects)
        seconds = seconds_left - (1 - _SUBJECTS_SHARE) * self._limits.budget * has_started
        for job in reversed(self._queue) if seconds > 0 else ():
            if (
                job.run.method in self._limits.subjects
                and self.estimate(job).seconds <= seconds
                and not self._is_too_slow(job)
            ):
                self._queue = [other for other in self._queue if other is not job]
                return job
        return None

    def _next_postponed(self, seconds_left: float) -> Job | None:
        """When nothing else fits, start a long run anyway, so that a repeated short budget makes progress."""
        if seconds_left < self._limits.budget / 2 or self._has_ended:
            return None
        hopeful = [
            job
            for job in self._postponed
            if job.resumable
            or not (estimate := self.estimate(job)).measured
            or estimate.at_least <= seconds_left
        ]
        # The first estimates do not change between commands, so each repetition resumes the same run.
        job = min(
            hopeful,
            key=lambda j: (not j.resumable, j.run.seed, self._costs.prior(j.run), j.run.key),
            default=None,
        )
        self._postponed = [other for other in self._postponed if other is not job]
        return job

    def _order_by_split(self) -> None:
        """Within a split the longest run starts first, so that the short ones fill the other workers."""
        totals: dict[tuple[int, str], float] = defaultdict(float)
        for job in self._queue:
            # The first estimates, not the times seen so far, so that a repeated command keeps the order.
            totals[_split(job)] += self._costs.prior(job.run)
        self._queue.sort(
            key=lambda job: (job.run.seed, totals[_split(job)], job.run.dataset, -self.estimate(job).seconds)
        )
        self._queue.reverse()

    def _end_after_split_of(self, job: Job) -> None:
        self._has_ended = True
        self._postponed += [other for other in reversed(self._queue) if _split(other) != _split(job)]
        self._queue = [other for other in self._queue if _split(other) == _split(job)]

    def _is_too_slow(self, job: Job) -> bool:
        is_further_split = self._split_number(job) > self._limits.slow_seeds
        return is_further_split and self.estimate(job).seconds > self._limits.slow

    def _split_number(self, job: Job) -> int:
        return self._limits.seeds.index(job.run.seed) + 1


def _split(job: Job) -> tuple[int, str]:
    return job.run.seed, job.run.dataset
