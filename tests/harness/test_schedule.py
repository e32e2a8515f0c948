import math
from collections import Counter
from types import SimpleNamespace

import pytest

from icl.core.checkpoint import Stopped
from icl.core.errors import IclError, InputError
from icl.harness import provenance, runner
from icl.harness.costs import CostModel
from icl.harness.durations import parse_duration
from icl.harness.experiment import load_experiment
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
        assert len([*order, *schedule.waiting, *schedule.too_slow]) == len(runs)
        return " ".join(order)

    return simulate


def test_rows_go_from_the_cheapest_up_and_one_split_of_everything_comes_first(started):
    first = "wine.icl.0 wine.knn.0 pima.icl.0 pima.knn.0 cover.icl.0 cover.knn.0"
    assert started(2) == f"{first} {first.replace('0', '1')}"


def test_the_forecast_counts_down_and_admits_an_overrun(timed, tmp_path, monkeypatch):
    class EndlessPool:
        size, now, stopped = 1, 0, None

        def submit(self, job, folder):
            self.running = [job]

        def wait(self, seconds):
            self.now += 60
            if self.stopped:
                self.running = []
                return self.stopped, Stopped()

        def stop(self, job):
            self.stopped = job

        def close(self):
            self.running = []

    def show(progress):
        lines.append(describe_progress(progress, math.inf))

    pool, lines = EndlessPool(), []
    pool.running = []
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: pool.now))
    jobs = [Job(Run("pima", "icl", seed), "", "", {}, {}, {}, {}) for seed in range(2)]
    runner.run_jobs(jobs, tmp_path, pool, CostModel([timed("pima", "icl", 50)]), Limits(budget=180), show)
    assert lines[:3] == [
        "0/2 runs, about 100 s left: icl on pima, seed 0",
        "0/2 runs, about 50 s left: icl on pima, seed 0",
        "0/2 runs, over 50 s left: icl on pima, seed 0 (2 min so far)",
    ]


def test_methods_share_a_budget_and_each_buys_its_cheapest_runs_and_first_splits(started):
    assert (
        started(2, budget=85)
        == "wine.knn.0 pima.knn.0 cover.knn.0 wine.knn.1 pima.knn.1 wine.icl.0 cover.knn.1 wine.icl.1"
    )


def test_whole_rows_starts_no_split_after_one_that_the_time_left_cannot_complete(started):
    assert started(2, budget=85, whole_rows=True) == "wine.icl.0 wine.knn.0 pima.knn.0"


def test_whole_rows_passes_over_a_run_longer_than_the_whole_budget(started):
    assert started(2, budget=1000, whole_rows=True).endswith(
        "cover.knn.0 wine.icl.1 wine.knn.1 pima.icl.1 pima.knn.1 cover.knn.1"
    )


def test_when_nothing_fits_a_run_that_can_resume_starts_anyway(timed):
    costs = CostModel([timed("pima", "icl", 100), timed("pima", "knn", 50)])
    jobs = [Job(Run("pima", method, 1), "", "", {}, {}, {}, {}, method == "icl") for method in ("knn", "icl")]
    schedule = Schedule(jobs, costs, Limits(budget=10))
    assert [schedule.next(2), schedule.next(10), schedule.next(10)] == [None, jobs[1], None]


class SimulatedPool:
    """Each run takes the seconds, or gives the error, that `outcome(job, others)` returns."""

    origin = {}

    def __init__(self, size, outcome, make_record):
        self.size, self.outcome, self.make_record = size, outcome, make_record
        self.now, self.ends, self.running = 0.0, {}, []

    def submit(self, job, folder):
        result = self.outcome(job, list(self.running))
        self.running.append(job)
        record = self.make_record(job.run.dataset, job.run.method, job.run.seed)
        self.ends[job.run] = (
            (self.now, result) if isinstance(result, Exception) else (self.now + result, record)
        )

    def stop(self, job):
        self.ends[job.run] = (self.now, Stopped())

    def wait(self, seconds):
        job = min(self.running, key=lambda job: self.ends[job.run][0])
        end, reply = self.ends[job.run]
        self.now = min(end, self.now + seconds)
        if self.now == end:
            self.running.remove(job)
            return job, reply

    def close(self):
        self.running = []


@pytest.fixture
def simulate(make_record, tmp_path, monkeypatch):
    def run(methods, outcome, workers=1, **limits):
        pool = SimulatedPool(workers, outcome, make_record)
        monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: pool.now))
        jobs = [Job(Run("wine", name, seed), "", "", {}, {}, {}, {}) for name in methods for seed in range(5)]
        return runner.run_jobs(jobs, tmp_path, pool, limits=Limits(**limits))

    return run


#: ICL's seconds on one core of a 2 GHz Xeon: the medians of the published runs.
ICL_SECONDS = {
    "vertebral": 64,
    "wine": 62,
    "glass": 67,
    "ecoli": 122,
    "lympho": 148,
    "breastw": 145,
    "pima": 167,
}


@pytest.mark.parametrize(
    ("budget", "slowness", "least"), [(100, 1, 1), (180, 0.5, 4), (180, 1, 2), (180, 2, 2), (600, 1.5, 5)]
)
def test_a_first_run_of_table_2_trains_icl_and_every_baseline(
    timed, tmp_path, monkeypatch, budget, least, slowness
):
    prior, start_up = CostModel().prior, 15

    class TimedPool(SimulatedPool):
        def submit(self, job, folder):
            run = job.run
            seconds = slowness * (
                ICL_SECONDS.get(run.dataset, prior(run)) if run.method == "icl" else prior(run)
            )
            seconds += start_up * (self.now == 0)
            data = dict(zip(("rows", "features"), CostModel().shape(run.dataset), strict=True))
            self.running.append(job)
            self.ends[run] = (self.now + seconds, timed("wine", run.method, seconds, run=run, data=data))

    pool = TimedPool(2, None, None)
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: pool.now))
    table = load_experiment("table2")
    jobs = [Job(run, "", "", {}, {}, {}, {}, run.method == "icl") for run in table.runs() if run.seed < 3]
    progress = runner.run_jobs(jobs, tmp_path, pool, limits=Limits(budget, subjects=["icl"]))
    finished = Counter(record.run.method for record in progress.finished)
    assert finished["icl"] >= least
    assert budget / slowness < 180 or finished.keys() == set(table.methods)


def test_a_budget_that_cannot_pay_for_the_subject_goes_to_the_others(started):
    assert started(1, budget=8, subjects=["icl"]) == "wine.knn.0 pima.knn.0 cover.knn.0"
    assert started(1, budget=12, subjects=["icl"]) == "wine.icl.0 wine.knn.0"


def test_a_run_far_slower_than_its_estimate_does_not_hold_up_the_others(simulate):
    progress = simulate(["a", "b"], lambda job, _: 1e4 if job.run.method == "a" else 1, budget=60)
    assert [record.run.method for record in progress.finished] == ["b"] * 5
    assert (len(progress.remaining), progress.failed) == (5, [])


def test_a_run_that_was_stopped_for_the_others_still_gets_the_rest_of_the_budget(simulate):
    progress = simulate(["a", "b"], lambda job, _: 20 if job.run == Run("wine", "a", 0) else 0.1, budget=60)
    assert len(progress.finished) == 10


@pytest.mark.parametrize("error", ["CUDA out of memory.", "MemoryError: ", "Its worker died (Killed)."])
def test_a_run_that_runs_out_of_memory_beside_others_is_tried_again_alone(simulate, error):
    progress = simulate(["a"], lambda job, others: IclError(error) if others else 1, workers=3)
    assert (len(progress.finished), progress.failed) == (5, [])
    progress = simulate(["a"], lambda job, others: IclError(error), workers=3)
    assert [record.error for record in progress.failed] == [error] * 5


def test_slow_runs_get_fewer_splits(started):
    assert started(2, slow=30, slow_seeds=1).endswith(
        "cover.knn.0 wine.icl.1 wine.knn.1 pima.knn.1 cover.knn.1"
    )


def test_estimates_learn_from_this_machine_and_device_only(timed):
    pima = Run("pima", "icl", 0)
    slow, fast = (CostModel([timed("wine", "icl", seconds)]).estimate(pima, False) for seconds in (5000, 500))
    assert slow.seconds == pytest.approx(10 * fast.seconds, rel=0.01)
    assert not slow.measured
    foreign = [
        timed("pima", "icl", 1, device="cuda"),
        timed("pima", "icl", 7, provenance={"machine": "other"}),
    ]
    costs = CostModel(foreign)
    assert costs.estimate(pima, False).seconds == costs.prior(pima)
    assert (costs.estimate(pima, True).seconds, costs.estimate(pima, True).measured) == (1, True)


@pytest.mark.parametrize("dataset", ["thyroid", "optdigits"])
def test_negatives_from_other_rows_are_expected_to_reach_the_epoch_cap(dataset):
    def work(**settings):
        return CostModel().prior(Run(dataset, "icl", 0, settings))

    assert work(max_epochs=1000) == work()
    assert work(negatives="rows") == pytest.approx(2 * work(negatives="rows", max_epochs=1000), rel=0.01)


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
