"""A worker process: it takes jobs from a pipe, runs and stores each, and answers on another pipe."""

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

from icl.core.errors import IclError, InputError
from icl.harness.execute import DatasetCache, execute
from icl.harness.jobs import Job
from icl.harness.outcome import Outcome, failure
from icl.harness.store import save_record


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a detector reads or prints must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: SimpleQueue[tuple[Job, Path, dict[str, Any]]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    cache = DatasetCache()
    while True:
        outcome = run_job(*inbox.get(), cache)
        sys.stdout.flush()
        with suppress(BrokenPipeError):
            pickle.dump(outcome, answers)
            answers.flush()


def run_job(job: Job, folder: Path, origin: Mapping[str, Any], cache: DatasetCache) -> Outcome:
    """Store a finished run here and now, so that it survives the death of the parent."""
    try:
        record, arrays = execute(job, cache.load(job), origin)
    except IclError as error:
        return failure(job, str(error), origin, refused=isinstance(error, InputError))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
        return failure(job, message, origin)
    finally:
        _release_gpu_memory()
    try:
        save_record(record, folder, arrays)
    except IclError as error:
        # The record is small, and may fit where its scores did not.
        with suppress(IclError):
            save_record(record, folder)
        return Outcome(record, storage_error=str(error))
    return Outcome(record)


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, however it ends; no worker may train on as an orphan."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def _release_gpu_memory() -> None:
    """Workers share the GPU, so none may hold on to the peak of its last run."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
