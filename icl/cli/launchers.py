"""Hand a sweep to one of Hydra's launchers, and read from the store how it went."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from omegaconf import DictConfig

from icl.cli.overrides import composed, settings_of
from icl.cli.sweep import Request
from icl.core.errors import IclError, InputError
from icl.datasets import Source
from icl.harness import provenance
from icl.harness.jobs import Job, Planner
from icl.harness.outcome import failure
from icl.harness.pool import Pool
from icl.harness.progress import say
from icl.harness.record import Record, Run
from icl.harness.resources import share_cores
from icl.harness.runner import Tally, missing_jobs, run_jobs
from icl.harness.session import outstanding
from icl.harness.store import read_run, save_record

Batch = tuple[Request, list[Job]]
_JOBLIB_ATTEMPTS = 3
# A launcher's process may get many combinations, and starting a worker takes seconds.
_lasting_pool = cache(Pool)


@dataclass(frozen=True)
class _Task:
    """What a launcher runs for one combination. It trains in child processes, so it outlives a killed run."""

    folder: Path
    ready: Sequence[Source]
    #: Its share of this machine; None on a cluster, where the allocation decides.
    cores: int | None

    def __call__(self, config: DictConfig) -> None:
        request = Request(dict(HydraConfig.get().runtime.choices), settings_of(config))
        jobs = request.jobs(Planner(), self.ready)
        jobs = missing_jobs(jobs, [record for job in jobs for record in read_run(self.folder, job.run)])
        cores = self.cores or int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) or cpu_count()
        workers = None if self.cores else request.workers
        run_jobs(jobs, self.folder, _lasting_pool(*share_cores(jobs, workers, cores)))


class Launcher:
    """The launcher that a request's `hydra/launcher` names."""

    def __init__(self, request: Request) -> None:
        self._request, self._config = request, composed("config", request.overrides)
        self._kind = self._config.hydra.launcher._target_.rpartition(".")[2]

    @property
    def is_built_in(self) -> bool:
        return self._kind == "BasicLauncher"

    @property
    def is_local(self) -> bool:
        return self._kind in ("BasicLauncher", "JoblibLauncher", "LocalLauncher")

    def complete(self, batches: Sequence[Batch], ready: Sequence[Source], folder: Path) -> Tally:
        """Launch the combinations that lack a run."""
        if self._kind == "SlurmLauncher" and not shutil.which("srun"):
            raise IclError(
                "Slurm is not installed here. Submit from a login node, or use hydra/launcher=joblib."
            )
        jobs, _ = outstanding(unique_jobs(batches), folder)
        tally, started, cause = Tally(len(jobs), workers=1), provenance.timestamp(), "it gave no reason"
        self._config.hydra.sweep.dir = logs = str(self._config.hydra.sweep.dir)
        undone = jobs
        try:
            for _ in range(_JOBLIB_ATTEMPTS):
                wanted = {job.run for job in undone}
                requests = [request for request, batch in batches if any(job.run in wanted for job in batch)]
                try:
                    cause = self._launch(requests, folder, ready) or cause
                    break
                except TerminatedWorkerError:
                    # joblib answers the death of one of its processes by ending them all.
                    cause = "one of joblib's processes was killed"
                    undone = [job for job in undone if _result(job, folder, started) is None]
        except KeyboardInterrupt:
            tally.interrupted = True
            if not self.is_local:
                say("The submitted jobs go on. Stop them with: scancel --me --name icl")
        for job in jobs:
            record = _result(job, folder, started)
            if record is None and not tally.interrupted:
                error = f"Its job ended without a result: {cause}. See the logs in {logs}."
                record = failure(job, error, provenance.code_version()).record
                save_record(record, folder)
            if record is not None:
                (tally.finished if record.status == "finished" else tally.failed).append(record)
        return tally

    def _launch(self, requests: Sequence[Request], folder: Path, ready: Sequence[Source]) -> str | None:
        """Wait for all the requests, and return the first error of the launcher's own."""
        if not requests:
            return None
        at_once = min(self._request.workers or cpu_count(), len(requests))
        if self._kind == "JoblibLauncher":
            if (n_jobs := self._config.hydra.launcher.n_jobs) != -1:
                at_once = effective_n_jobs(n_jobs)
            self._config.hydra.launcher.n_jobs = at_once
        task = _Task(folder, ready, max(1, cpu_count() // at_once) if self.is_local else None)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(self._config))
        # A copy, because this makes its argument read-only.
        HydraConfig.instance().set_config(deepcopy(self._config))
        launcher = Plugins.instance().instantiate_launcher(context, task, self._config)
        say(f"Jobs launched: {len(requests)}. Their logs are in {self._config.hydra.sweep.dir}.")

        def launch(group: Sequence[Request], first: int = 0) -> str | None:
            try:
                returns = launcher.launch([list(request.overrides) for request in group], first)
                errors = (repr(job._return_value) for job in returns if job.status != JobStatus.COMPLETED)
                return next(errors, None)
            except TerminatedWorkerError:
                raise
            except (RuntimeError, OSError) as error:
                if self._kind == "SlurmLauncher":
                    self._wait_for_slurm()
                return str(error).strip().partition("\n")[0]

        if self._kind != "LocalLauncher":
            return launch(requests)
        # Given all the jobs, submitit's local executor would start them all at once.
        threads = ThreadPoolExecutor(at_once)
        try:
            errors = list(threads.map(launch, ([request] for request in requests), range(len(requests))))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return next(filter(None, errors), None)

    def _wait_for_slurm(self) -> None:
        """The launcher stops waiting at the first job that dies, while the others still run."""
        from submitit import SlurmJob

        folder = str(self._config.hydra.launcher.submitit_folder)
        for submitted in Path(folder.partition("%j")[0]).glob("*/*_submitted.pkl"):
            SlurmJob(folder, submitted.name.removesuffix("_submitted.pkl")).wait()


def unique_jobs(batches: Sequence[Batch]) -> list[Job]:
    """Two combinations may be the same run, as when a sweep lists a default value."""
    jobs: dict[Run, Job] = {}
    for job in (job for _, batch in batches for job in batch):
        first = jobs.setdefault(job.run, job)
        if first.checksum != job.checksum:
            raise InputError(
                f"Two datasets of this sweep are both named {job.run.dataset}. "
                "Give each its own file name, or a YAML file."
            )
        jobs[job.run] = replace(first, measures={**first.measures, **job.measures})
    return list(jobs.values())


def _result(job: Job, folder: Path, since: str) -> Record | None:
    """The job's finished record, or else a failure of this launch."""
    records = list(filter(job.describes, read_run(folder, job.run)))
    recent = (r for r in records if r.status == "failed" and r.provenance["finished_at"] >= since)
    return next(filter(job.is_done_by, records), None) or next(recent, None)
