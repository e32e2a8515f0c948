"""Estimate how long a run takes: a rough prior, corrected by the runs that this machine has finished."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from icl import datasets
from icl.harness import provenance
from icl.harness.record import Record, Run


class _Price(NamedTuple):
    """Core-seconds, read off the published runs. A budget passes over a run that is priced far too high."""

    per_training_row: float
    per_feature: float = 0.0
    fixed: float = 0.1


_PRICES = {
    "goad_thyroid": _Price(1e-3),
    "goad_kdd": _Price(4e-3),
    "goad_kddrev": _Price(1e-1),
    "drocc_thyroid": _Price(4e-4),
    "drocc_arrhythmia": _Price(1.5e-3),
    "drocc_abalone": _Price(1e-3),
    # These two stop after a number of steps, however many rows there are.
    "dagmm": _Price(1e-4, fixed=80),
    "fbae": _Price(1e-4, per_feature=0.25),
    "iforest": _Price(1e-5),
    "copod": _Price(2e-5),
    "pidforest": _Price(2e-5),
    "rrcf": _Price(1e-5),
    "rrcf_fitted": _Price(1e-3),
}
_USUAL_PRICE = _Price(1e-4)
_SECONDS_PER_WINDOW_STEP = 1.5e-5
_USUAL_SHAPE = (1000, 10)


@dataclass(frozen=True)
class Estimate:
    seconds: float
    #: Taken from other seeds of the same run, rather than extrapolated.
    measured: bool

    @property
    def at_least(self) -> float:
        """Optimistic: a run that proves too long is stopped, but one that is never tried is never timed."""
        return self.seconds * (0.8 if self.measured else 0.35)


class CostModel:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._shapes: dict[str, tuple[int, int]] = {}
        #: (method, on a GPU) -> dataset and variant -> its prior and its times.
        self._times: dict[tuple[str, bool], dict[object, tuple[float, list[float]]]] = defaultdict(dict)
        self._estimates: dict[tuple[str, bool], dict[object, Estimate]] = defaultdict(dict)
        for record in records:
            self.learn(record)

    def learn(self, record: Record) -> None:
        processor, _ = provenance.parts_of_machine(record.provenance)
        if record.status != "finished" or processor != provenance.processor():
            return
        run, kind = record.run, (record.run.method, record.device == "cuda")
        self._shapes.setdefault(run.dataset, (record.data["rows"], record.data["features"]))
        seconds = record.fit_seconds + record.score_seconds + record.provenance.get("measure_seconds", 0)
        self._times[kind].setdefault(run.key[:3], (self.prior(run), []))[1].append(seconds)
        self._estimates[kind].clear()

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

    def prior(self, run: Run) -> float:
        """Seconds on one ordinary core."""
        rows, features = self.shape(run.dataset)
        if run.method == "icl":
            return 0.1 + _SECONDS_PER_WINDOW_STEP * _window_steps(rows / 2, features, run.settings)
        price = _PRICES.get(run.method, _USUAL_PRICE)
        return price.fixed + price.per_feature * features + price.per_training_row * rows / 2

    def _estimate(self, run: Run, gpu: bool) -> Estimate:
        times, prior = self._times[run.method, gpu], self.prior(run)
        if run.key[:3] in times:
            return Estimate(median(times[run.key[:3]][1]), measured=True)
        # Small runs leave most of a GPU idle, so its time grows more slowly than the work.
        exponent = 0.5 if gpu else 1.0
        if not times:
            return Estimate(prior**exponent / (3 if gpu else 1), measured=False)
        nearest = sorted(times.values(), key=lambda known: abs(math.log(known[0] / prior)))[:3]
        scaled = [median(seconds) * (prior / theirs) ** exponent for theirs, seconds in nearest]
        return Estimate(median(scaled), measured=False)


def _window_steps(n: float, d: int, settings: dict[str, Any]) -> float:
    """Windows times training steps of ICL. The paper's rules are approximated, to spare importing PyTorch."""

    def setting(name: str, default: float) -> float:
        value = settings.get(name)
        return value if isinstance(value, int) and value > 0 else default

    windows = max(d - settings["k"] + 1, 1) if isinstance(settings.get("k"), int) else min(d, 150)
    repeats = setting("repeats", 1 + 100 // (math.log(n + 1) + d))
    # In the published runs more windows take more steps, until the looser stopping rule starts at d = 40.
    steps = 60 * d if d < 40 else 600
    epochs = min(setting("max_epochs", 2000), steps / math.ceil(n / 3000))
    return n * windows * repeats * epochs * (setting("u", 200) / 200) ** 2
