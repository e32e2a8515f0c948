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

from icl.core import nvidia
from icl.core.checkpoint import Stopped
from icl.core.errors import IclError
from icl.harness import provenance
from icl.harness.jobs import Job
from icl.harness.record import Record

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
# The parent handles Ctrl-C. A worker ignores it from the start, or its imports would print a traceback.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from icl.harness.worker import serve; serve()"
)
#: The message that asks a worker to save a checkpoint and end its run.
STOP = "stop"
#: How the error of a run starts if a signal ended its worker, as when the system runs out of memory.
KILLED = "Its worker died"

#: A worker's reply to a job: the finished record, or why there is none.
Reply = Record | IclError | Stopped


class StorageError(IclError):
    """A finished run could not be stored in full."""


class _Worker:
    def __init__(self, threads: int, replies: "SimpleQueue[tuple[_Worker, Reply | None]]") -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads))},
        )
        self.must_retire = False
        threading.Thread(target=self._listen, args=(replies,), daemon=True).start()

    def send(self, message: object) -> None:
        assert self.process.stdin is not None
        # A dead worker is reported by `_listen`.
        with suppress(OSError):
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def kill(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self, replies: "SimpleQueue[tuple[_Worker, Reply | None]]") -> None:
        assert self.process.stdout is not None
        with self.process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                reply, self.must_retire = pickle.load(pipe)
                replies.put((self, reply))
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=10)
        replies.put((self, None))


class Pool:
    """Up to `size` workers of `threads` threads each, started as they are needed."""

    def __init__(self, size: int, threads: int) -> None:
        self.size, self.threads = size, threads
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Job] = {}
        self._stopping: set[_Worker] = set()
        self._replies: SimpleQueue[tuple[_Worker, Reply | None]] = SimpleQueue()

    @property
    def running(self) -> list[Job]:
        return list(self._busy.values())

    @property
    def origin(self) -> dict[str, Any]:
        """The provenance that all this pool's records share."""
        return {**provenance.code_version(), "workers": self.size, "threads": self.threads}

    def submit(self, job: Job, folder: Path) -> None:
        self._idle = [worker for worker in self._idle if worker.process.poll() is None]
        worker = self._idle.pop() if self._idle else _Worker(self.threads, self._replies)
        self._busy[worker] = job
        worker.send((job, folder, self.origin))

    def stop(self, job: Job) -> None:
        """End a run early. A resumable fit first finishes its epoch and saves a checkpoint."""
        for worker in {worker for worker, held in self._busy.items() if held is job} - self._stopping:
            self._stopping.add(worker)
            if job.resumable:
                worker.send(STOP)
            else:
                worker.kill()

    def wait(self, seconds: float) -> tuple[Job, Reply] | None:
        """The next job to end, if one does within `seconds`, and its worker's reply."""
        try:
            worker, reply = self._replies.get(timeout=max(seconds, 0))
        except Empty:
            # A dead worker's pipe stays open as long as a process that it forked is alive.
            dead = [worker for worker in self._busy if worker.process.poll() is not None]
            if not dead:
                return None
            worker, reply = dead[0], None
        job, was_stopped = self._busy.pop(worker, None), worker in self._stopping
        self._stopping.discard(worker)
        # After an error on a GPU, the process's CUDA context may be unusable for later runs.
        if (
            job is None
            or reply is None
            or worker.must_retire
            or (isinstance(reply, IclError) and nvidia.is_device_error(str(reply)))
        ):
            worker.kill()
        else:
            self._idle.append(worker)
        if job is None:
            return None
        return job, reply or (
            Stopped() if was_stopped else IclError(_cause_of_death(worker.process.returncode))
        )

    def close(self) -> None:
        """Kill all workers. Runs under way leave no record."""
        for worker in (*self._idle, *self._busy):
            worker.kill()
        self._idle, self._busy, self._stopping = [], {}, set()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"Its worker exited with status {status}. Check that the detector does not end the process."
    return (
        f"{KILLED} ({signal.strsignal(-status)}). "
        "If memory ran out, repeat the command with fewer workers, such as workers=1."
    )
