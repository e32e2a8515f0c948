"""A job is a run with all its names resolved and checked, so that a worker needs nothing else."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from icl import datasets
from icl.core import nvidia
from icl.core.configs import config_files, read_config, user_config_dir
from icl.harness import provenance
from icl.harness.file_names import path_fact
from icl.harness.measures import automatic_measures, measure_config
from icl.harness.methods import Method, same_definition
from icl.harness.record import Record, Run


@dataclass(frozen=True)
class Job:
    run: Run
    source: datasets.Source
    checksum: str
    #: `_target_` and the constructor's arguments, those that only affect speed included.
    config: dict[str, Any]
    definition: dict[str, Any]
    #: Configurations by name: of the measures asked for, and of those taken whenever they apply.
    measures: dict[str, Any]
    automatic: dict[str, Any]
    #: Whether the fit saves checkpoints.
    resumable: bool = False
    #: See `Method.costs_like`.
    costs_like: tuple[str, dict[str, Any]] | None = None
    #: See `Method.texts`.
    texts: Collection[str] = ()
    #: A record that was finished before this time does not count, because the user asked for a rerun.
    since: str = ""

    @property
    def on_gpu(self) -> bool:
        return uses_gpu(self.config.get("device"))

    def describes(self, record: Record) -> bool:
        """Whether the record is of this run, with today's method and data."""
        return (
            record.run == self.run
            and record.data.get("checksum") == self.checksum
            and record.provenance.get("finished_at", "") >= self.since
            and same_definition(record.definition, self.definition)
            and not _differ_in_files(record.definition, self.definition)
            # Without the count, a run labelled as contaminated may have trained on no anomaly at all.
            and not (record.status == "finished" and _lacks_anomaly_count(record))
        )

    def is_done_by(self, record: Record) -> bool:
        measured = all(record.measures.get(name) == config for name, config in self.measures.items())
        return record.status == "finished" and measured and self.describes(record)

    def failure(self, error: str, origin: Mapping[str, Any]) -> Record:
        """The record of this job having failed."""
        return Record(
            run=self.run,
            status="failed",
            metrics={},
            fit_seconds=0.0,
            score_seconds=0.0,
            device="",
            data={"checksum": self.checksum, **path_fact(self.source)},
            diagnostics={},
            details={},
            provenance={**origin, "machine": provenance.processor(), "finished_at": provenance.timestamp()},
            error=error,
            definition=self.definition,
        )


class Planner:
    """Turns runs into jobs. Each file is read, and each class imported, only once.

    `own` has the methods that have no YAML file, such as detector objects.
    """

    def __init__(self, own: Iterable[Method] = ()) -> None:
        by_name = {method.name: method for method in own}
        self.method: Callable[[str], Method] = cache(lambda name: by_name.get(name) or Method.named(name))
        self._measure = cache(measure_config)
        self._checksums: dict[str, str] = {}

    @cached_property
    def _automatic(self) -> dict[str, Any]:
        return automatic_measures()

    def job(
        self,
        run: Run,
        source: datasets.Source,
        measures: Iterable[str] = (),
        device: str | None = None,
        speed: Mapping[str, Any] | None = None,
    ) -> Job:
        """`device` goes to the methods that take one; `speed` holds other settings that change no score."""
        method = self.method(run.method)
        settings = {**run.settings, **(speed or {})}
        if device is not None and "device" in method.parameters:
            settings["device"] = device
        method.check(settings)
        return Job(
            run=run,
            source=source,
            checksum=self._checksum(source),
            config={**method.config, **settings},
            definition=method.definition(run.settings),
            measures={name: self._measure(name) for name in measures},
            automatic=self._automatic,
            resumable=method.resumable,
            costs_like=method.costs_like,
            texts=method.texts(run.settings),
        )

    def outline(self, run: Run, source: datasets.Source, measures: Iterable[str]) -> Job:
        """A job that can judge stored records, but cannot be run. No shipped detector is imported."""
        definition = self.method(run.method).definition_without_import(run.settings)
        configs = {name: self._measure(name) for name in measures}
        return Job(run, source, self._checksum(source), {}, definition, configs, {})

    def _checksum(self, source: datasets.Source) -> str:
        if repr(source) not in self._checksums:
            self._checksums[repr(source)] = datasets.checksum(source)
        return self._checksums[repr(source)]


def dataset_source(name: str, config: Mapping[str, Any] | None = None) -> datasets.Source:
    """What `icl.datasets` loads for a name: a catalogue entry, a path, or a file of the group `dataset`."""
    if config is None:
        if name not in config_files("dataset"):
            return name
        config = read_config("dataset", name)
    source = dict(config)
    if source.get("path") is None:
        return source
    if name != "file" and source.get("name") is None:
        source["name"] = name
    path = Path(str(source["path"])).expanduser()
    home = user_config_dir()
    places = [path, *([home / "dataset" / path, home / path] if home else [])]
    source["path"] = str(next(filter(os.path.exists, places), path).absolute())
    return source


def require_devices(devices: Iterable[object]) -> None:
    """Refuse a device that does not exist before any run starts."""
    for device in set(devices) - {None, "auto", "cpu"}:
        from icl.core.devices import resolve_device

        resolve_device(str(device))


def uses_gpu(device: object) -> bool:
    """Whether a method with this `device` setting computes on a GPU here."""
    return _has_gpu() if device == "auto" else str(device).startswith("cuda")


@cache
def _has_gpu() -> bool:
    # Without a driver there is no need to wait for PyTorch's import.
    if not nvidia.has_driver():
        return False
    from icl.core.devices import resolve_device

    return resolve_device("auto").type == "cuda"


def _differ_in_files(stored: Mapping[str, Any], planned: Mapping[str, Any]) -> bool:
    """Whether a file has appeared or gone since a run, other than one that the run wrote."""
    then, now = stored.get("inputs", {}), planned.get("inputs", {})
    return any(then.get(name, "") is not None for name in then.keys() ^ now.keys())


def _lacks_anomaly_count(record: Record) -> bool:
    return "contamination" in record.run.protocol and "training_anomalies" not in record.data
