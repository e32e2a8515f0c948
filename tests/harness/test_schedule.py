import math
from types import SimpleNamespace

import pytest

from icl.core.errors import InputError
from icl.harness import provenance, runner
from icl.harness.costs import CostModel
from icl.harness.durations import parse_duration
from icl.harness.jobs import Job
from icl.harness.progress import describe_progress
from icl.harness.record import Run
from icl.harness.schedule import Limits, Schedule

SECONDS = {("wine", "knn"): 1, ("wine", "icl"): 10, ("pima", "knn"): 2, ("pima", "icl"): 100}
SECONDS |= {("cover", "knn"): 3, ("cover", "icl"): 5000}


@pytest.fixture
def timed(make_record):
    here = {"machine": provenance.processor()}
    rows = {"wine": 129, "pima": 768, "cover": 286048}
    return lambda dataset, method, seconds, **fields: make_record(
        dataset,
        method,
        fit_seconds=seconds,
        **{"provenance": here, "data": {"rows": rows[dataset], "features": 9}, **fields},
    )


@pytest.fixture
def started(timed):
    """The runs that one worker starts, in order, if each takes as long as it did before."""

    def simulate(seeds, **limits):
        runs = [Run(*cell, seed) for cell in reversed(SECONDS) for seed in range(seeds)]
        costs = CostModel(timed(*cell, seconds) for cell, seconds in SECONDS.items())
        schedule = Schedule([Job(run, "", "", {}, {}, {}, {}) for run in runs], costs, Limits(**limits))
        left, order = limits.get("budget", math.inf), []
        while job := schedule.next(left):
            left -= SECONDS[job.run.dataset, job.run.method]
            order.append(f"{job.run.dataset}.{job.run.method}.{job.run.seed}")
        assert len([*order, *schedule.waiting, *schedule.left_out, *schedule.too_slow]) == len(runs)
        return " ".join(order)

    return simulate


def test_rows_go_from_the_cheapest_up_and_one_split_of_everything_comes_first(started):
    first = "wine.icl.0 wine.knn.0 pima.icl.0 pima.knn.0 cover.icl.0 cover.knn.0"
    assert started(2) == f"{first} {first.replace('0', '1')}"


def test_the_forecast_counts_down_and_admits_an_overrun(timed, tmp_path, monkeypatch):
    class EndlessPool:
        size, now = 1, 0

        def submit(self, job, folder):
            self.running = [job]

        def wait(self, seconds):
            self.now += 60

        def close(self):
            self.running = []

    def show(tally):
        lines.append(describe_progress(tally, math.inf))

    pool, lines = EndlessPool(), []
    pool.running = []
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: pool.now))
    jobs = [Job(Run("pima", "icl", seed), "", "", {}, {}, {}, {}) for seed in range(2)]
    runner.run_jobs(jobs, tmp_path, pool, CostModel([timed("pima", "icl", 50)]), Limits(budget=180), show)
    assert lines == [
        "0/2 runs, about 100 s left: icl on pima, seed 0",
        "0/2 runs, about 50 s left: icl on pima, seed 0",
        "0/2 runs, over 50 s left: icl on pima, seed 0 (2 min so far)",
    ]


def test_no_row_starts_after_one_that_the_time_left_cannot_complete(started):
    assert started(2, budget=85) == "wine.icl.0 wine.knn.0 pima.knn.0"
    assert "cover.knn.0 wine.icl.1" in started(2, budget=85, whole_rows=False)


def test_a_run_longer_than_the_whole_budget_does_not_hold_up_the_rest(started):
    assert started(2, budget=1000).endswith(
        "cover.knn.0 wine.icl.1 wine.knn.1 pima.icl.1 pima.knn.1 cover.knn.1"
    )


def test_slow_runs_get_fewer_splits(started):
    assert started(2, slow=30, slow_seeds=1).endswith(
        "cover.knn.0 wine.icl.1 wine.knn.1 pima.knn.1 cover.knn.1"
    )


def test_estimates_learn_from_this_machine_and_device_only(timed):
    pima = Run("pima", "icl", 0)
    slow, fast = (CostModel([timed("wine", "icl", seconds)]).estimate(pima, False) for seconds in (100, 1))
    assert slow.seconds == pytest.approx(100 * fast.seconds)
    assert not slow.measured
    foreign = [
        timed("pima", "icl", 1, device="cuda"),
        timed("pima", "icl", 7, provenance={"machine": "other"}),
    ]
    costs = CostModel(foreign)
    assert costs.estimate(pima, False).seconds == costs.prior(pima)
    assert (costs.estimate(pima, True).seconds, costs.estimate(pima, True).measured) == (1, True)


def test_durations():
    assert [parse_duration("b", text) for text in ("90s", "1.5m", 90, "2h", "none")] == [
        90,
        90,
        90,
        7200,
        math.inf,
    ]
    for text in ("soon", "-1m", "nan", ""):
        with pytest.raises(InputError, match="not a length of time"):
            parse_duration("budget", text)
