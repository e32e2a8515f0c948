"""Decide which run starts next, and which ones a budget leaves out."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from icl.harness.costs import CostModel, Estimate
from icl.harness.jobs import Job, uses_gpu


@dataclass(frozen=True)
class Limits:
    """Times are in seconds."""

    budget: float = math.inf
    #: Once a row cannot be completed in the time left, start no other.
    whole_rows: bool = True
    #: A run that takes longer than `slow` gets only `slow_seeds` splits.
    slow: float = math.inf
    slow_seeds: int = 3


class Schedule:
    """A row is one split of one dataset. Rows go split by split, and from the cheapest dataset up.

    Within a row the longest run starts first, so that the short ones fill the other workers meanwhile.
    """

    def __init__(self, jobs: Iterable[Job], costs: CostModel, limits: Limits) -> None:
        self._costs, self._limits = costs, limits
        #: The runs that did not fit in the budget, and those that `slow` has made unwanted.
        self.left_out: list[Job] = []
        self.too_slow: list[Job] = []
        self._last_row = False
        rows: dict[tuple[int, str], list[Job]] = defaultdict(list)
        for job in jobs:
            rows[job.run.seed, job.run.dataset].append(job)
        # By the prior, not by the times seen so far: a repeated command then keeps the order.
        weight = {key: sum(costs.prior(job.run) for job in row) for key, row in rows.items()}
        self._rows = deque(rows[key] for key in sorted(rows, key=lambda key: (key[0], weight[key])))
        self._row: list[Job] = []

    def estimate(self, job: Job) -> Estimate:
        return self._costs.estimate(job.run, uses_gpu(job.config.get("device")))

    @property
    def waiting(self) -> list[Job]:
        return [job for row in (self._row, *self._rows) for job in row]

    def seconds(self, jobs: Iterable[Job]) -> float:
        """The jobs' estimated time, one after the other."""
        jobs = [job for job in jobs if not self._is_too_slow(job)]
        counts = Counter(job.run.key[:3] for job in jobs)
        examples = {job.run.key[:3]: job for job in jobs}
        return sum(count * self.estimate(examples[cell]).seconds for cell, count in counts.items())

    def next(self, seconds_left: float) -> Job | None:
        """The job to start now, or None when no more will start."""
        while seconds_left > 0 and (self._row or (self._rows and not self._last_row)):
            if not self._row:
                self._row = sorted(self._rows.popleft(), key=lambda job: self.estimate(job).seconds)
            job = self._row.pop()
            needed = self.estimate(job).at_least
            if self._is_too_slow(job):
                self.too_slow.append(job)
            elif needed <= seconds_left:
                return job
            else:
                self.left_out.append(job)
                # A run longer than the whole budget would otherwise block every repetition of the command.
                self._last_row |= self._limits.whole_rows and needed <= self._limits.budget
        return None

    def _is_too_slow(self, job: Job) -> bool:
        limits = self._limits
        return job.run.seed >= limits.slow_seeds and self.estimate(job).seconds > limits.slow
