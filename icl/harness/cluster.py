"""Run jobs through submitit: on Slurm, or in processes of this machine."""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import submitit
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from joblib import cpu_count

from icl.core.errors import IclError
from icl.harness import provenance
from icl.harness.costs import CostModel
from icl.harness.jobs import Job
from icl.harness.pool import Pool
from icl.harness.progress import say
from icl.harness.record import Record
from icl.harness.resources import share_cores
from icl.harness.runner import RunProgress, run_jobs
from icl.harness.session import outstanding, share_with_twins
from icl.harness.store import read_run, save_record

#: Slurm's usual MaxArraySize is 1,001.
MAX_ARRAY_TASKS = 1000
#: The parameters that submitit takes without an executor's prefix.
_COMMON = {field.name for field in fields(BaseQueueConf)}


@dataclass(frozen=True)
class Cluster:
    """`parameters` are those of Hydra's submitit launcher."""

    executor: Literal["slurm", "local"]
    parameters: Mapping[str, Any]

    def complete(self, jobs: Sequence[Job], folder: Path, workers: int | None = None) -> RunProgress:
        """Submit those of `jobs` that the folder lacks, wait for them, and read their records."""
        if self.executor == "slurm" and not shutil.which("srun"):
            raise IclError(
                "Slurm is not installed here. Submit from a login node, or leave hydra/launcher out."
            )
        missing, costs = outstanding(jobs, folder)
        progress, started = RunProgress(len(missing), workers=1), provenance.timestamp()
        # submitit's local executor starts all its tasks at once, so it gets one for each worker.
        most = MAX_ARRAY_TASKS if self.executor == "slurm" else share_cores(missing, workers)[0]
        groups = _grouped(missing, costs, most)
        tasks = self._submit(groups, folder, workers) if groups else []
        try:
            for task in tasks:
                task.wait()
        except KeyboardInterrupt:
            progress.interrupted = True
            self._leave(tasks)
        for task, group in zip(tasks, groups, strict=True):
            for job in group:
                record = _result(job, folder, started)
                if record is None and not progress.interrupted:
                    record = job.failure(_cause_of_failure(task), provenance.code_version())
                    save_record(record, folder)
                if record is not None:
                    (progress.finished if record.status == "finished" else progress.failed).append(record)
        share_with_twins(jobs, progress.finished, folder)
        return progress

    def _submit(self, groups: Sequence[list[Job]], folder: Path, workers: int | None) -> list[Any]:
        """If the submission is refused, no run has started, so none is recorded as failed."""
        parameters = {
            key if key in _COMMON else f"{self.executor}_{key}": value
            for key, value in self.parameters.items()
            if key != "submitit_folder" and value is not None
        }
        at_creation = {key: parameters.pop(key) for key in ["slurm_max_num_timeout"] if key in parameters}
        logs = self.parameters["submitit_folder"]
        task = _Task(folder, workers, None)
        if self.executor == "local":
            task = _Task(folder, 1, max(1, cpu_count() // len(groups)))
        try:
            executor = submitit.AutoExecutor(logs, cluster=self.executor, **at_creation)
            executor.update_parameters(**parameters)
            tasks = executor.map_array(task, groups)
        except (RuntimeError, ValueError, TypeError, NameError, AssertionError, OSError) as error:
            raise IclError(
                f"The jobs could not be submitted, and no run has started: {str(error).strip()}\n"
                "Correct the hydra.launcher settings, and repeat the command."
            ) from error
        say(f"Jobs launched: {len(tasks)}. Their logs are in {logs.partition('%j')[0]}")
        return list(tasks)

    def _leave(self, tasks: Sequence[Any]) -> None:
        if self.executor == "slurm":
            say(f"The submitted jobs go on. Stop them with: scancel --me --name {self.parameters['name']}")
        else:
            for task in tasks:
                task.cancel()


@dataclass(frozen=True)
class _Task(submitit.helpers.Checkpointable):
    """One task of the array. It is requeued at its time limit, and then skips the runs that it has stored."""

    folder: Path
    workers: int | None
    #: None on Slurm, where the allocation decides.
    cores: int | None

    def __call__(self, jobs: list[Job]) -> None:
        cores = self.cores or int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) or cpu_count()
        with closing(Pool(*share_cores(jobs, self.workers, cores))) as pool:
            run_jobs(jobs, self.folder, pool)


def _grouped(jobs: Sequence[Job], costs: CostModel, most: int) -> list[list[Job]]:
    """At most `most` groups of about equal cost. All seeds of a dataset and variant stay together."""
    cells: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        cells[job.run.key[:3]].append(job)
    groups: list[list[Job]] = [[] for _ in range(min(most, len(cells)))]
    loads = [0.0] * len(groups)
    for cell in sorted(cells.values(), key=lambda cell: -len(cell) * costs.prior(cell[0].run)):
        lightest = loads.index(min(loads))
        groups[lightest] += cell
        loads[lightest] += len(cell) * costs.prior(cell[0].run)
    return groups


def _result(job: Job, folder: Path, since: str) -> Record | None:
    """The job's finished record, or else a failure of this submission."""
    records = list(filter(job.describes, read_run(folder, job.run)))
    recent = (r for r in records if r.status == "failed" and r.provenance["finished_at"] >= since)
    return next(filter(job.is_done_by, records), None) or next(recent, None)


def _cause_of_failure(task: Any) -> str:
    cause = str(task.exception() or "it gave no reason").strip().partition("\n")[0]
    return f"Its job ended without a result: {cause} See {task.paths.stderr}."
