"""Estimate how long a run takes: a rough formula, corrected by the runs that this machine has finished."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any, NamedTuple

from icl import datasets
from icl.core.errors import InputError
from icl.core.methods import method_cost
from icl.core.param_checks import is_number
from icl.evaluation.split import DTE_ROWS
from icl.harness import provenance
from icl.harness.jobs import Job
from icl.harness.record import Record, Run


class _Cost(NamedTuple):
    """The `_cost_` of a method's YAML file, in seconds on one ordinary core."""

    fixed: float = 0.1
    #: For each training row.
    per_row: float = 1e-4
    per_feature: float = 0.0
    #: For ICL, whose work is its windows times its training steps.
    per_window_step: float = 0.0


#: A worker's first run of a method also loads its libraries. Adding this to both sides of a ratio of times
#: keeps that from inflating the estimates of the method's other runs.
_START_UP_SECONDS = 3.0
_USUAL_SHAPE = (1000, 10)


@dataclass(frozen=True)
class Estimate:
    seconds: float
    #: Taken from other seeds of the same run, rather than extrapolated.
    measured: bool

    @property
    def at_least(self) -> float:
        """A low estimate for deciding whether to start, since a run that is never tried is never timed."""
        return self.seconds * (0.8 if self.measured else 0.35)


class CostModel:
    def __init__(self, records: Iterable[Record] = (), jobs: Iterable[Job] = ()) -> None:
        """`jobs` tell what a run's names do not: the size of arrays in memory, and an object's class."""
        self._shapes: dict[str, tuple[int, int]] = {}
        self._like: dict[str, tuple[str, dict[str, Any]]] = {}
        for job in jobs:
            if isinstance(job.source, datasets.Dataset):
                self._shapes[job.run.dataset] = (len(job.source.X), job.source.X.shape[1])
            if job.costs_like:
                self._like[job.run.method] = job.costs_like
        self._cost = cache(_cost_of)
        #: (method, on a GPU) -> dataset and variant -> its prior and its times.
        self._times: dict[tuple[str, bool], dict[object, tuple[float, list[float]]]] = defaultdict(dict)
        self._estimates: dict[tuple[str, bool], dict[object, Estimate]] = defaultdict(dict)
        for record in records:
            self.learn(record)

    def learn(self, record: Record) -> None:
        processor, _ = provenance.parts_of_machine(record.provenance)
        if record.status != "finished" or processor != provenance.processor():
            return
        self._shapes.setdefault(record.run.dataset, (record.data["rows"], record.data["features"]))
        seconds = record.seconds + record.provenance.get("measure_seconds", 0)
        self.add_time(record.run, record.device == "cuda", seconds)

    def add_time(self, run: Run, gpu: bool, seconds: float) -> None:
        times = self._times[run.method, gpu]
        if run.key[:3] not in times:
            times[run.key[:3]] = (self.prior(run), [])
        times[run.key[:3]][1].append(seconds)
        self._estimates[run.method, gpu].clear()

    def estimate(self, run: Run, gpu: bool) -> Estimate:
        known = self._estimates[run.method, gpu]
        if run.key[:3] not in known:
            known[run.key[:3]] = self._estimate(run, gpu)
        return known[run.key[:3]]

    def shape(self, dataset: str) -> tuple[int, int]:
        """Rows and features, as far as they are known without loading."""
        if dataset not in self._shapes:
            shape = datasets.entry(dataset).shape if dataset in datasets.names() else None
            if shape is None:
                return _USUAL_SHAPE
            self._shapes[dataset] = (shape.rows, shape.features)
        return self._shapes[dataset]

    def shape_used(self, run: Run) -> tuple[int, int]:
        """The rows and features that the run's protocol leaves of its dataset."""
        rows, features = self.shape(run.dataset)
        if run.protocol.get("setting") == "dte":
            return min(max(rows, DTE_ROWS[0]), DTE_ROWS[1]), features
        return min(rows, run.protocol.get("max_rows") or _row_cap(run.dataset) or rows), features

    def prior(self, run: Run) -> float:
        """Seconds on one ordinary core."""
        rows, features = self.shape_used(run)
        method, settings = self._like.get(run.method, (run.method, run.settings))
        cost = self._cost(method)
        steps = _window_steps(rows / 2, features, settings) if cost.per_window_step else 0
        return (
            cost.fixed + cost.per_row * rows / 2 + cost.per_feature * features + cost.per_window_step * steps
        )

    def _estimate(self, run: Run, gpu: bool) -> Estimate:
        times, prior = self._times[run.method, gpu], self.prior(run)
        if run.key[:3] in times:
            return Estimate(median(times[run.key[:3]][1]), measured=True)
        # Small runs leave most of a GPU idle, so its time grows more slowly than the work.
        exponent = 0.5 if gpu else 1.0
        if not times:
            return Estimate(prior**exponent / (3 if gpu else 1), measured=False)
        nearest = sorted(times.values(), key=lambda known: abs(math.log(known[0] / prior)))[:3]
        ratios = [
            (median(seconds) + _START_UP_SECONDS) / (theirs**exponent + _START_UP_SECONDS)
            for theirs, seconds in nearest
        ]
        return Estimate(prior**exponent * median(ratios), measured=False)


@cache
def _row_cap(dataset: str) -> int | None:
    return datasets.entry(dataset).max_rows if dataset in datasets.names() else None


def _cost_of(method: str) -> _Cost:
    cost = method_cost(method)
    if not all(key in _Cost._fields and is_number(value, allow_zero=True) for key, value in cost.items()):
        raise InputError(
            f"The _cost_ of the method {method} may only give seconds for: {', '.join(_Cost._fields)}."
        )
    # A cost of zero would make the ratios of times infinite.
    return _Cost(**cost)._replace(fixed=max(cost.get("fixed", 0.1), 1e-3))


def _window_steps(n: float, d: int, settings: dict[str, Any]) -> float:
    """Windows times training steps of ICL. The paper's rules are approximated, to avoid importing PyTorch."""

    def setting(name: str, default: float) -> float:
        value = settings.get(name)
        return value if isinstance(value, int) and value > 0 else default

    windows = max(d - settings["k"] + 1, 1) if isinstance(settings.get("k"), int) else min(d, 150)
    repeats = setting("repeats", 1 + 100 // (math.log(n + 1) + d))
    # In the published runs more windows take more steps, until the looser stopping rule starts at d = 40.
    steps: float = 60 * d if d < 40 else 600
    if settings.get("negatives") == "rows":
        steps = math.inf  # Similar rows cannot be told apart, so the loss seldom meets the stopping rule.
    epochs = min(setting("max_epochs", 2000), steps / math.ceil(n / 3000))
    return n * windows * repeats * epochs * (setting("u", 200) / 200) ** 2
