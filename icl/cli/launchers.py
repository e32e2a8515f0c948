"""Read `hydra/launcher`, and run jobs where it says: on this machine's workers, or through submitit."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from joblib import effective_n_jobs
from omegaconf import DictConfig, OmegaConf

from icl.cli.overrides import UNUSABLE
from icl.core.configs import explained
from icl.core.errors import InputError
from icl.harness.experiment import positive_count
from icl.harness.jobs import Job, require_devices
from icl.harness.runner import RunProgress
from icl.harness.session import complete

if TYPE_CHECKING:
    from icl.harness.cluster import Cluster

#: submitit's local executor insists on a time limit, and would end a long fit after its default hour.
_A_YEAR_IN_MINUTES = 365 * 24 * 60


@dataclass(frozen=True)
class Launcher:
    workers: int | None
    #: None for the built-in pool of workers.
    cluster: "Cluster | None" = None

    def complete(self, jobs: Sequence[Job], folder: Path) -> RunProgress:
        """Run those of `jobs` that the folder lacks."""
        # A login node need not have the GPU that the jobs will get.
        if self.cluster is None or self.cluster.executor == "local":
            require_devices(job.config.get("device") for job in jobs)
        if self.cluster:
            return self.cluster.complete(jobs, folder, self.workers)
        # If the only variant asked for cannot run, that is a mistake in the command and not a result.
        is_one_variant = len({job.run.key[:3] for job in jobs}) == 1
        return complete(jobs, folder, self.workers, raise_refusals=is_one_variant)


def offer_joblib() -> None:
    """Let `hydra/launcher=joblib` name our own workers, whether or not Hydra's plugin is installed."""
    Plugins.instance()  # An installed plugin registers its own file now, and not after ours.
    ConfigStore.instance().store(
        "joblib", {"_target_": "JoblibLauncher", "n_jobs": -1}, group="hydra/launcher"
    )


def launcher_of(config: DictConfig, folder: Path) -> Launcher:
    """The launcher that a composed configuration names. Its logs go to sweeps/ in the results folder."""
    config = deepcopy(config)
    logs = folder / "sweeps" / datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")
    config.hydra.sweep.dir = str(logs).replace("${", "\\${")
    with explained(UNUSABLE):
        parameters = cast(dict[str, Any], OmegaConf.to_container(config.hydra.launcher, resolve=True))
        workers = None if config.get("workers") is None else positive_count("workers", config.workers)
    kind = str(parameters.pop("_target_", "")).rpartition(".")[2]
    if kind == "BasicLauncher":
        _refuse_changes(parameters, {})
        return Launcher(workers)
    if kind == "JoblibLauncher":
        return Launcher(_joblib_workers(parameters) or workers)
    if kind not in ("SlurmLauncher", "LocalLauncher"):
        raise InputError(f"The launcher {kind} is not supported. Use basic, joblib, submitit_local or slurm.")

    from icl.harness.cluster import Cluster

    # More than one task would repeat every run.
    _refuse_changes(
        {key: parameters[key] for key in ("nodes", "tasks_per_node")}, {"nodes": 1, "tasks_per_node": 1}
    )
    if kind == "SlurmLauncher":
        return Launcher(workers, Cluster("slurm", parameters))
    was_given = any("timeout_min" in line for line in config.hydra.overrides.hydra)
    if parameters["timeout_min"] == 60 and not was_given:
        parameters["timeout_min"] = _A_YEAR_IN_MINUTES
    return Launcher(workers, Cluster("local", parameters))


def _joblib_workers(parameters: dict[str, Any]) -> int | None:
    """joblib's `n_jobs` sizes our own pool, since joblib ends all its processes when one is killed."""
    n_jobs = parameters.pop("n_jobs")
    _refuse_changes(parameters, {})
    if type(n_jobs) is not int or n_jobs == 0:
        raise InputError(
            f"hydra.launcher.n_jobs={n_jobs} cannot be used. Give a number of processes, or -1 for all cores."
        )
    return None if n_jobs == -1 else effective_n_jobs(n_jobs)


def _refuse_changes(parameters: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key, value in parameters.items():
        if key not in defaults or value != defaults[key]:
            raise InputError(f"hydra.launcher.{key}={value} is not supported. Leave it out.")
