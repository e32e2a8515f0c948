"""How many workers, of how many threads, this machine should run."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from joblib import cpu_count

from icl.harness.costs import CostModel
from icl.harness.jobs import Job

_BYTES_PER_WORKER = 600e6
# The dataset, its split and a detector's working copies, as float64.
_BYTES_PER_CELL = 6 * 8
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def share_cores(jobs: Sequence[Job], workers: int | None = None, cores: int | None = None) -> tuple[int, int]:
    """Workers, and threads for each: one worker a core, as far as runs, memory and the GPU allow.

    Cores that are left over become threads, unless OMP_NUM_THREADS sets a lower limit.
    """
    cores = cores or cpu_count()
    if workers is None:
        workers = int(min(cores, _fitting_in_memory(jobs), _fitting_on_gpu(jobs)))
    workers = max(1, min(workers, len(jobs)))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return workers, max(1, min(cores // workers, int(limit) if limit.isdigit() else cores))


def memory_limit() -> float:
    """The bytes that this process may use: the machine's, or fewer in a container or a Slurm job."""
    limits = [math.inf, *_cgroup_limits()]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    # Slurm states megabytes, and may enforce them without a cgroup. Zero means all of the node.
    per_cpu = _number("SLURM_MEM_PER_CPU") * (_number("SLURM_CPUS_ON_NODE") or 1)
    return min(*limits, (_number("SLURM_MEM_PER_NODE") or per_cpu) * 2**20 or math.inf)


def _number(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdigit() else 0


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's cgroup and of those above it, in either version of cgroups."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        group = Path(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            # A group without a limit has no such file, or the word "max" in it.
            with suppress(OSError, ValueError):
                yield int((_CGROUP_ROOT / controllers / folder / name).read_text())


def _fitting_in_memory(jobs: Sequence[Job]) -> float:
    shapes = map(CostModel(jobs=jobs).shape, {job.run.dataset for job in jobs})
    cells = max((rows * features for rows, features in shapes), default=0)
    return memory_limit() / (_BYTES_PER_WORKER + _BYTES_PER_CELL * cells)


def _fitting_on_gpu(jobs: Sequence[Job]) -> float:
    on_gpu = [job for job in jobs if job.on_gpu]
    if not on_gpu:
        return math.inf
    from icl.core.devices import gpu_workers

    shapes = set(map(CostModel(jobs=jobs).shape_used, (job.run for job in on_gpu)))
    return min(gpu_workers(device, shapes) for device in {job.config["device"] for job in on_gpu})
