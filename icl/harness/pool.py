"""Worker processes. Unlike in the standard pools, one that dies costs only the run that it held."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from icl.harness import provenance
from icl.harness.jobs import Job
from icl.harness.outcome import Outcome, failure

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
# Ctrl-C is for the parent to handle. It is ignored before the slow imports, which would print a traceback.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from icl.harness.worker import serve; serve()"
)


class _Worker:
    def __init__(self, threads: int, answers: "SimpleQueue[tuple[_Worker, Outcome | None]]") -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads))},
        )
        threading.Thread(target=self._listen, args=(answers,), daemon=True).start()

    def send(self, message: object) -> None:
        assert self.process.stdin is not None
        # If the worker is dead, its listener says so.
        with suppress(OSError):
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def stop(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self, answers: "SimpleQueue[tuple[_Worker, Outcome | None]]") -> None:
        assert self.process.stdout is not None
        with self.process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                answers.put((self, pickle.load(pipe)))
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=10)
        answers.put((self, None))


class Pool:
    """Up to `size` workers of `threads` threads each, started as they are needed."""

    def __init__(self, size: int, threads: int) -> None:
        self.size, self.threads = size, threads
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Job] = {}
        self._answers: SimpleQueue[tuple[_Worker, Outcome | None]] = SimpleQueue()

    @property
    def running(self) -> list[Job]:
        return list(self._busy.values())

    @property
    def _origin(self) -> dict[str, Any]:
        return {**provenance.code_version(), "workers": self.size, "threads": self.threads}

    def submit(self, job: Job, folder: Path) -> None:
        self._idle = [worker for worker in self._idle if worker.process.poll() is None]
        worker = self._idle.pop() if self._idle else _Worker(self.threads, self._answers)
        self._busy[worker] = job
        worker.send((job, folder, self._origin))

    def wait(self, seconds: float) -> Outcome | None:
        """The next outcome, if there is one within `seconds`."""
        try:
            worker, outcome = self._answers.get(timeout=max(seconds, 0))
        except Empty:
            # A dead worker's pipe stays open as long as a process that it forked lives on.
            dead = [worker for worker in self._busy if worker.process.poll() is not None]
            if not dead:
                return None
            worker, outcome = dead[0], None
        job = self._busy.pop(worker, None)
        # After a CUDA error, every later run of that process would fail too.
        if outcome is None or "CUDA" in (outcome.record.error or ""):
            worker.stop()
        elif job is not None:
            self._idle.append(worker)
        if job is None:
            return None
        return outcome or failure(job, _cause_of_death(worker.process.returncode), self._origin)

    def close(self) -> None:
        """Stop all workers. Runs under way are left unrecorded."""
        for worker in (*self._idle, *self._busy):
            worker.stop()
        self._idle, self._busy = [], {}


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"Its worker exited with status {status}. Check that the detector does not end the process."
    return (
        f"Its worker died ({signal.strsignal(-status)}). "
        "If memory ran out, repeat the command with fewer workers, such as workers=1."
    )
