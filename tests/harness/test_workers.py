"""Real processes: workers that die, parents that are killed, and Hydra's launchers."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from icl.core.paths import results_dir
from icl.harness import resources
from icl.harness.jobs import Planner
from icl.harness.pool import Pool
from icl.harness.record import Run
from icl.harness.runner import run_jobs
from icl.harness.schedule import Limits
from icl.harness.store import load_records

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
        tally = run_jobs(jobs, results_dir(), pool)
        assert outcomes() == ["failed", "finished"]
        assert "Its worker died" in tally.failed[0].error
        assert {"commit", "machine", "versions"} <= tally.finished[0].provenance.keys()
        assert "torch" not in Path(f"/proc/{fits()[-1][0]}/maps").read_text()
        tally = run_jobs([endless], results_dir(), pool, limits=Limits(budget=1))
    assert (tally.remaining, len(outcomes())) == ([endless], 2)
    assert not is_running(fits()[-1][0])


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


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_launcher_runs_the_sweep_and_lists_a_killed_run(icl, own_configs, launcher):
    assert "seed 1: Its worker died" in icl("", *SWEEP, f"hydra/launcher={launcher}", status=1)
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
