"""Check the engines, time them and fill the ledger, within a number of minutes. Repeat it to go on."""

import argparse
import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock
from typing import Any

from scripts.gpu.offline import MANIFEST, OPTIONAL_DATASETS, ROOT, SetupError, prepare, source_digest

LOG, STATE, TIMINGS, SUMMARY, LEDGER = (
    f"gpu-run.{suffix}" for suffix in ("log", "json", "csv", "md", "jsonl.gz")
)
PASSED, FAILED, UNFINISHED, SKIPPED = "passed", "failed", "out of time", "skipped"
ENGINE_TESTS = "tests/model/test_engines.py"
#: Kept back for writing the ledger and the summary.
SECONDS_TO_FINISH = 15
#: `icl reproduce` starts up before its budget begins, and stores checkpoints after it ends.
SECONDS_AROUND_BUDGET = 12
#: A check or a timing that takes longer than this hangs, and must not use up the rest of the time.
MOST_SECONDS_PER_STEP = 240

_UNPUBLISHED = "skip=[results/published/ledger.jsonl.gz]"
#: The arguments of `icl reproduce`, in the order of the verdict's needs, and whether baselines run.
#: `whole_rows` goes seed by seed, so that the datasets with the fewest splits come first, however costly.
LEDGER_STEPS = {
    "ICL, first split": (["table2", "methods=[icl]", "seeds=1"], False),
    "ICL, further splits": (["table2", "methods=[icl]", "whole_rows=true", _UNPUBLISHED], False),
    "the rest of Tables 1 to 3": (["table1", "table2", "table3", _UNPUBLISHED], True),
    "the other experiments": (["all", _UNPUBLISHED], True),
}


class Steps:
    """Runs commands before a deadline, and keeps their output and their outcomes in the results folder."""

    def __init__(self, folder: Path, deadline: float) -> None:
        self.folder, self.deadline = folder, deadline
        self.python, self.environment = sys.executable, dict(os.environ)
        self.state: dict[str, Any] = {"steps": {}}
        self.interrupted, self._writing = Event(), Lock()

    @property
    def seconds_left(self) -> float:
        return 0.0 if self.interrupted.is_set() else self.deadline - time.monotonic()

    def log(self, text: str, show: bool = True) -> None:
        with (self.folder / LOG).open("a", encoding="utf-8") as file:
            print(text, file=file)
        if show:
            print(text, flush=True)

    def resume(self, identity: dict[str, str]) -> None:
        """Earlier checks and timings count only if the machine and the code are the same."""
        with suppress(OSError, ValueError):
            earlier = json.loads((self.folder / STATE).read_text())
            if identity.items() <= earlier.items():
                self.state = earlier
                return
        self.state = {**identity, "steps": {}}
        (self.folder / TIMINGS).unlink(missing_ok=True)

    def record(self, name: str, status: str, seconds: float = 0.0, output: str = "") -> None:
        with self._writing:
            total = self.state["steps"].get(name, {}).get("seconds", 0) + seconds
            self.state["steps"][name] = {"status": status, "seconds": round(total, 1)}
            (self.folder / STATE).write_text(json.dumps(self.state, indent=1) + "\n")
            self.log(f"{name}: {status}" + (f" after {seconds:.0f} s" if seconds >= 1 else ""))
            if output.strip():
                self.log(output.rstrip(), show=False)
            if status == FAILED:
                print(*(f"    {line}" for line in output.splitlines()[-8:]), sep="\n", flush=True)

    def call(self, arguments: list[str], limit: float = float("inf")) -> tuple[str, float, str]:
        """Run Python with these arguments: the status, the seconds and the output."""
        start = time.monotonic()
        if self.seconds_left <= 0:
            return UNFINISHED, 0.0, ""
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                [self.python, "-u", *arguments],
                cwd=ROOT,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            while process.poll() is None and self.seconds_left > 0 and time.monotonic() - start < limit:
                time.sleep(0.05)
            status, note = FAILED if process.returncode else PASSED, ""
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                status = FAILED if self.seconds_left > 0 else UNFINISHED
                note = f"\nStopped after {time.monotonic() - start:.0f} s."
                # A process that is stuck in the GPU's driver may never end.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
            output.seek(0)
            text = f"$ python {' '.join(arguments)}\n{output.read().decode(errors='replace')}{note}"
        return status, time.monotonic() - start, text

    def once(self, name: str, arguments: list[str]) -> bool:
        """Whether this step passes. An earlier verdict stands."""
        if (status := self.state["steps"].get(name, {}).get("status")) in (PASSED, FAILED):
            self.log(f"{name}: {status} earlier")
        else:
            status, seconds, output = self.call(arguments, MOST_SECONDS_PER_STEP)
            self.record(name, status, seconds, output)
        return status == PASSED


def run_checks(steps: Steps, device: str, engines: list[str], workers: int) -> dict[str, bool]:
    """Each check has its own process, since a faulty kernel can spoil all later work of its process."""
    pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    checks = {engine: [ENGINE_TESTS, "-k", f"{engine}+{device}"] for engine in engines}
    checks["plain"] = [ENGINE_TESTS, "tests/model/test_plain.py", "-k", f"plain+{device} or authors_network"]
    # Naming the files spares collecting every test of the project.
    files = [str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("tests/**/test_*.py"))]
    files = [
        name for name in files if name != ENGINE_TESTS and "mark.gpu" in (ROOT / name).read_text("utf-8")
    ]
    checks["estimator"] = ["-m", "gpu", *(name for name in files if name.startswith("tests/model"))]
    checks["baselines"] = ["-m", "gpu", *(name for name in files if not name.startswith("tests/model"))]
    with ThreadPoolExecutor(workers) as pool:
        passed = pool.map(lambda name: steps.once(f"check {name}", [*pytest, *checks[name]]), checks)
        return dict(zip(checks, passed, strict=True))


def run_timings(steps: Steps, device: str, engines: list[str], passed: dict[str, bool]) -> None:
    """One at a time, so that each engine has the device to itself."""
    benchmark = ["-m", "scripts.benchmark_gpu", "--only", "engines", "--device", device, "--skip-missing"]
    benchmark += ["--out", str(steps.folder / TIMINGS)]
    if device == "cpu":
        benchmark += ["--datasets", "wine", "--max-epochs", "1"]
    for engine in engines:
        if passed[engine]:
            steps.once(f"time {engine}", [*benchmark, "--engines", engine])
        else:
            steps.record(f"time {engine}", SKIPPED if steps.seconds_left > 0 else UNFINISHED)


def run_ledger_steps(steps: Steps, device: str, engines: list[str], passed: dict[str, bool]) -> None:
    """The harness runs as many splits side by side as the device's memory and the cores allow."""
    # Only engines that passed may train. Nothing replaces the plain version, which scores, or the CPU engine.
    steps.environment["ICL_GPU_ENGINES"] = ",".join(e for e in engines if passed[e] and e != "cpu")
    can_run_icl = passed["plain"] and passed.get("cpu", True)
    for i, (name, (arguments, has_baselines)) in enumerate(LEDGER_STEPS.items()):
        # A CPU would never get past the first step, so a rehearsal keeps half for the later ones.
        share = steps.seconds_left / (2 if device == "cpu" and i < len(LEDGER_STEPS) - 1 else 1)
        budget = int(min(share, steps.seconds_left - SECONDS_AROUND_BUDGET))
        if budget < 3:
            steps.record(name, UNFINISHED)
        elif not can_run_icl or (has_baselines and not passed["baselines"]):
            steps.record(name, SKIPPED)
        else:
            keys = [f"device={device}", f"budget={budget}s", "report=false"]
            status, seconds, output = steps.call(["-m", "icl", "reproduce", *arguments, *keys])
            # Success says that nothing failed, not that nothing is left.
            steps.record(name, "ran" if status == PASSED else status, seconds, output)
            # A machine can be taken away at any moment.
            steps.call(["-m", "scripts.gpu.summary"])


def work(steps: Steps, device: str) -> None:
    start = time.monotonic()
    try:
        steps.python, steps.environment = prepare(max(steps.seconds_left, 1))
    except (SetupError, OSError, subprocess.TimeoutExpired) as error:
        return steps.log(f"install: {FAILED}\n    {error}")
    steps.environment["ICL_RESULTS_DIR"] = str(steps.folder)
    status, _, output = steps.call(["-m", "scripts.gpu.probe", device], MOST_SECONDS_PER_STEP)
    if status != PASSED:
        return steps.log(f"probe: {status}\n{output}")
    steps.log(output, show=False)
    facts = json.loads(next(line for line in reversed(output.splitlines()) if line.startswith('{"')))
    steps.resume({"machine": facts["machine"], "code": source_digest("scripts", "tests")})
    steps.log(facts["machine"])
    steps.record("install", PASSED, time.monotonic() - start)
    steps.state["missing"] = facts["missing"]
    # A rehearsal without a bundle uses whatever data it finds.
    required = set(facts["missing"]) - set(OPTIONAL_DATASETS) if device != "cpu" or MANIFEST.exists() else ()
    steps.record("datasets", FAILED if required else PASSED)
    if facts["missing"]:
        steps.log(f"    Missing: {', '.join(facts['missing'])}. {LOG} says where to get them.")

    passed = run_checks(steps, device, facts["engines"], facts["workers"])
    run_timings(steps, device, facts["engines"], passed)
    run_ledger_steps(steps, device, facts["engines"], passed)


def main(argv: list[str] | None = None) -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(prog="make gpu-run", description=__doc__)
    parser.add_argument("--minutes", type=float, default=9, help="MINUTES, at least 1")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="DEVICE; cpu rehearses")
    arguments = parser.parse_args(argv)
    if not 1 <= arguments.minutes < float("inf"):
        parser.error("MINUTES must be a number of at least 1")
    folder = Path(os.environ.get("ICL_RESULTS_DIR") or ROOT / "results/local").expanduser().absolute()
    steps = Steps(folder, start + 60 * arguments.minutes - SECONDS_TO_FINISH)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        steps.log(
            f"gpu-run on {arguments.device} for {arguments.minutes:g} minutes, {time.strftime('%F %T')}"
        )
        if not (folder / LEDGER).exists():
            # Written by hand, so that it is there even if nothing can be installed.
            (folder / LEDGER).write_bytes(gzip.compress(b'{"format":"icl-ledger","version":1}\n'))
    except OSError as error:
        sys.exit(f"error: Cannot write to {folder}: {error.strerror}. Set ICL_RESULTS_DIR to another folder.")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: steps.interrupted.set())

    work(steps, arguments.device)
    if not steps.state["steps"]:
        return 1
    was_interrupted = steps.interrupted.is_set()
    steps.interrupted.clear()
    steps.deadline += SECONDS_TO_FINISH - 3
    status, _, output = steps.call(["-m", "scripts.gpu.summary"])
    steps.log(output.partition("\n")[2].rstrip())
    failed = [name for name, step in steps.state["steps"].items() if step["status"] == FAILED]
    if failed:
        steps.log(f"Failed: {', '.join(failed)}. See {LOG}; delete {STATE} to repeat the checks.")
    return int(bool(failed) or status != PASSED or was_interrupted)


if __name__ == "__main__":
    sys.exit(main())
