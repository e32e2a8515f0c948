"""How many workers, of how many threads, this machine should run."""

import os
from collections.abc import Sequence
from contextlib import suppress

from joblib import cpu_count

from icl.harness.costs import CostModel
from icl.harness.jobs import Job, uses_gpu

_WORKERS_PER_GPU = 4
_BYTES_PER_WORKER = 600e6
# The dataset, its split and a detector's working copies, as float64.
_BYTES_PER_CELL = 6 * 8


def share_cores(jobs: Sequence[Job], workers: int | None = None, cores: int | None = None) -> tuple[int, int]:
    """Workers, and threads for each: one worker a core, as far as runs, memory and the GPU allow.

    Cores that are left over become threads, unless OMP_NUM_THREADS says otherwise.
    """
    cores = cores or cpu_count()
    if workers is None:
        on_gpu = any(uses_gpu(job.config.get("device")) for job in jobs)
        workers = min(cores, _WORKERS_PER_GPU if on_gpu else cores, _fitting_in_memory(jobs))
    workers = max(1, min(workers, len(jobs)))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return workers, max(1, min(cores // workers, int(limit) if limit.isdigit() else cores))


def _fitting_in_memory(jobs: Sequence[Job]) -> int:
    shapes = map(CostModel().shape, {job.run.dataset for job in jobs})
    cells = max((rows * features for rows, features in shapes), default=0)
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return int(memory // (_BYTES_PER_WORKER + _BYTES_PER_CELL * cells))
    return len(jobs)
