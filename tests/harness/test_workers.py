"""Real processes: workers that die or are stopped, parents that are killed, and the launchers."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from icl.core.checkpoint import Stopped
from icl.core.paths import results_dir
from icl.harness import resources
from icl.harness.instances import InstanceMethod
from icl.harness.jobs import Planner
from icl.harness.pool import Pool
from icl.harness.record import Run
from icl.harness.runner import run_jobs
from icl.harness.schedule import Limits
from icl.harness.store import load_records, load_scores

SWEEP = ["run", "-m", "method=troubled", "method.trouble=die", "seeds=2", "workers=1"]


def outcomes():
    return [record.status for record in load_records()]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_dead_worker_costs_only_its_run_and_the_budget_stops_a_long_one(fits):
    jobs = [Planner().job(Run("wine", "troubled", seed, {"trouble": "die"}), "wine") for seed in (1, 2)]
    endless = Planner().job(Run("wine", "troubled", 1, {"trouble": "hang"}), "wine")
    with closing(Pool(1, 1)) as pool:
        progress = run_jobs(jobs, results_dir(), pool)
        assert outcomes() == ["failed", "finished"]
        assert "Its worker died" in progress.failed[0].error
        assert {"commit", "machine", "versions"} <= progress.finished[0].provenance.keys()
        assert "torch" not in Path(f"/proc/{fits()[-1][0]}/maps").read_text()
        progress = run_jobs([endless], results_dir(), pool, limits=Limits(budget=1))
    assert (progress.remaining, len(outcomes())) == ([endless], 2)
    assert not is_running(fits()[-1][0])


def test_repeating_a_budget_too_short_for_a_fit_finishes_it_with_the_scores_of_an_unbroken_one(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path / "cache"))
    settings = {"max_epochs": 3, "repeats": 2, "u": 8, "engine": "plain"}
    job = Planner().job(Run("wine", "icl", 0, settings), "wine", device="cpu")
    replies = []
    with closing(Pool(1, 1)) as pool:
        while not replies or isinstance(replies[-1], Stopped):
            pool.submit(job, tmp_path / "stopped")
            pool.stop(job)
            replies.append(pool.wait(300)[1])
            assert len(replies) <= 7
        pool.submit(job, tmp_path / "unbroken")
        _, unbroken = pool.wait(300)
    assert len(replies) > 1
    resumed = load_scores(replies[-1], tmp_path / "stopped")["scores"]
    assert resumed.tolist() == load_scores(unbroken, tmp_path / "unbroken")["scores"].tolist()


def test_a_class_from_a_script_runs_in_a_worker_with_each_runs_seed():
    class Seeded:
        random_state = None

        def fit(self, X):
            return self

        def decision_function(self, X):
            return X[:, 0] + self.random_state

    job = Planner([InstanceMethod.of("mine", Seeded())]).job(Run("wine", "mine", 1000), "wine")
    with closing(Pool(1, 1)) as pool:
        [record] = run_jobs([job], results_dir(), pool).finished
    assert load_scores(record)["scores"].min() > 1000


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_ending_the_command_keeps_finished_runs_and_leaves_no_worker(fits, ending, status):
    command = [
        sys.executable,
        "-m",
        "icl",
        "run",
        "method=troubled",
        "method.trouble=hang",
        "seeds=2",
        "workers=1",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs, such as this suite, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(fits()) == 2 or process.poll() is not None)
        # Ctrl-C reaches the whole group; kill -9 only the parent.
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, outcomes()) == (status, ["finished"])
    wait_until(lambda: not is_running(fits()[0][0]))


def test_submitit_runs_the_sweep_and_lists_a_killed_run(icl, own_configs):
    assert "seed 1: Its worker died" in icl("", *SWEEP, "hydra/launcher=submitit_local", status=1)
    assert outcomes() == ["finished", "failed"]


@pytest.mark.skipif(
    not os.environ.get("ICL_TEST_SLURM"), reason="set ICL_TEST_SLURM=1, as root, with Slurm installed"
)
def test_the_shipped_launcher_on_a_real_slurm(own_configs):
    script = Path(__file__).parents[2] / "scripts/with_slurm.sh"
    command = [shutil.which("bash"), script, sys.executable, "-m", "icl", *SWEEP, "hydra/launcher=slurm"]
    assert "seed 1: Its worker died" in subprocess.run(command, capture_output=True, text=True).stderr
    assert outcomes() == ["finished", "failed"]
    [submitted] = results_dir().glob("sweeps/*/.submitit/*/*_submission.sh")
    assert "--gpus-per-node=1" in submitted.read_text()


def test_workers_and_threads_never_exceed_the_cores(own_configs, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    job = Planner().job(Run("wine", "troubled", 0), "wine")
    assert [resources.share_cores([job] * runs, cores=4) for runs in (1, 2, 9)] == [(1, 4), (2, 2), (4, 1)]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert resources.share_cores([job], cores=4) == (1, 1)


@pytest.mark.parametrize(
    ("cgroup", "files", "variables"),
    [
        ("0::/jobs/7", {"jobs/memory.max": str(2 * 2**30), "jobs/7/memory.max": "max"}, {}),
        ("0::/", {"memory.max": str(2 * 2**30)}, {}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": str(2 * 2**30)}, {}),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "2048"}),
        ("0::/", {}, {"SLURM_MEM_PER_CPU": "512", "SLURM_CPUS_ON_NODE": "4"}),
    ],
)
def test_a_containers_or_a_jobs_memory_limits_the_workers(tmp_path, monkeypatch, cgroup, files, variables):
    for name, text in {"own": cgroup, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    assert resources.memory_limit() == 2 * 2**30
    assert resources.share_cores([Planner().job(Run("wine", "random", 0), "wine")] * 64, cores=64)[0] == 3
