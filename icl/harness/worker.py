"""A worker process: it reads jobs from a pipe, runs and stores each, and replies on another pipe."""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from icl.core import nvidia
from icl.core.checkpoint import Stopped, stop_requested
from icl.core.errors import IclError, InputError
from icl.harness.execute import DatasetCache, execute
from icl.harness.fingerprint import is_users
from icl.harness.jobs import Job
from icl.harness.module_state import undo_restored
from icl.harness.pool import STOP, Reply, StorageError
from icl.harness.store import save_record


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a detector reads or prints must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: SimpleQueue[tuple[Job, Path, dict[str, Any]]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    cache = DatasetCache()
    while True:
        reply = run_job(*inbox.get(), cache)
        sys.stdout.flush()
        with suppress(BrokenPipeError):
            pickle.dump((reply, nvidia.needs_new_process.is_set()), replies)
            replies.flush()


def run_job(job: Job, folder: Path, origin: Mapping[str, Any], cache: DatasetCache) -> Reply:
    """The worker stores a finished run itself, so that the run survives if the parent is killed."""
    try:
        record, arrays = execute(job, cache.load(job), origin)
    except Stopped:
        return Stopped()
    except IclError as error:
        return (InputError if isinstance(error, InputError) else IclError)(str(error))
    except Exception as error:
        return IclError(f"{type(error).__name__}: {error} ({_place(error)})")
    finally:
        undo_restored()
        _release_gpu_memory()
    try:
        save_record(record, folder, arrays)
    except IclError as error:
        # The record is small, and may fit on a disk where its scores did not.
        with suppress(IclError):
            save_record(record, folder)
        return StorageError(str(error))
    return record


def _place(error: Exception) -> str:
    """The last line of the user's own code that the error passed through, or else where it was raised."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [(frame, line) for frame, line in frames if is_users(frame.f_globals)]
    frame, line = (own or frames)[-1]
    return f"{Path(frame.f_code.co_filename).name}, line {line}, in {frame.f_code.co_name}"


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, even if it is killed. The worker then ends too."""
    try:
        while True:
            message = pickle.load(requests)
            if message == STOP:
                stop_requested.set()
            else:
                stop_requested.clear()
                inbox.put(message)
    finally:
        os._exit(0)


def _release_gpu_memory() -> None:
    """Workers share the GPU, so each frees the memory that PyTorch cached during its last run."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
