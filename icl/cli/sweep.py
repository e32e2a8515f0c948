"""Expand `icl run`'s overrides into combinations, and each combination into jobs."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from icl import datasets
from icl.cli.overrides import composed, parse, quoted, settings_of
from icl.core.configs import config_files, unknown_config
from icl.core.errors import InputError
from icl.core.methods import ABOUT
from icl.core.param_checks import is_seed
from icl.evaluation.split import share_test_rows
from icl.harness.experiment import as_list, positive_count, protocol_changes
from icl.harness.jobs import Job, Planner, dataset_source
from icl.harness.record import Run

_GROUPS = ("dataset", "method", "protocol")
_KEYS = (*_GROUPS, "seeds", "measures", "device", "workers", "hydra")


@dataclass(frozen=True)
class Request:
    """One combination: a dataset or suite, a method and a protocol, with their seeds."""

    #: The file chosen from each group, and the composed settings.
    choices: Mapping[str, str]
    settings: dict[str, Any]
    overrides: Sequence[str] = ()

    @cached_property
    def sources(self) -> list[datasets.Source]:
        name, config = self.choices["dataset"], self.settings["dataset"]
        if config == {"name": name}:
            return list(datasets.expand(name))
        return [dataset_source(name, config)]

    @property
    def workers(self) -> int | None:
        workers = self.settings["workers"]
        return None if workers is None else positive_count("workers", workers)

    def jobs(self, planner: Planner, ready: Collection[datasets.Source]) -> list[Job]:
        """The jobs on those of its datasets that are `ready`."""
        method = planner.method(self.choices["method"])
        given = {key: value for key, value in self.settings["method"].items() if key not in ABOUT}
        if given.pop("_target_", None) != method.config.get("_target_"):
            raise InputError("Do not override method._target_. Give the other class a YAML file of its own.")
        method.check(given)
        changes, protocol = method.changes(given), protocol_changes(self.settings["protocol"])
        speed = {key: value for key, value in given.items() if key in method.neutral_settings}
        measures, seeds = as_list(self.settings["measures"]), self._seeds()
        names = [(datasets.entry(source).name, source) for source in self.sources if source in ready]
        return [
            planner.job(
                Run(name, method.name, seed, changes, protocol),
                source,
                measures,
                self.settings["device"],
                speed,
            )
            for (name, source), seed in product(names, seeds)
        ]

    def _seeds(self) -> Sequence[int]:
        seeds = self.settings["seeds"]
        if not isinstance(seeds, list):
            return range(positive_count("seeds", seeds))
        if not seeds or not all(type(seed) is int and is_seed(seed) for seed in seeds):
            raise InputError(f"seeds={seeds} cannot be used. List whole numbers from 0 up, or give a count.")
        return seeds


def requests_of(arguments: Sequence[str], multirun: bool) -> list[Request]:
    """The command's combinations, each with the settings that Hydra composes for it.

    Composing takes longer than many a run, so it is done once per choice of files. The values, and the
    catalogue's datasets, which have no file, are then filled in.
    """
    files = config_files("dataset")
    catalogue = {f"dataset={quoted(name)}": name for name in _catalogue() if name not in files}

    @cache
    def template(lines: tuple[str, ...]) -> tuple[dict[str, str], DictConfig]:
        config = composed("config", lines)
        choices = dict(config.hydra.runtime.choices)
        return choices, OmegaConf.masked_copy(config, [key for key in _KEYS if key != "hydra"])

    requests = []
    for lines in combinations(arguments, multirun):
        values = [line for line in lines if line.startswith("++") and not line.startswith("++hydra")]
        choices, config = deepcopy(
            template(tuple(x for x in lines if x not in values and x not in catalogue))
        )
        for name in filter(None, map(catalogue.get, lines)):
            choices["dataset"], config.dataset = name, {"name": name}
        requests.append(Request(choices, settings_of(config, parse(values, _KEYS)), lines))
    protocols = [protocol_changes(request.settings["protocol"]) for request in requests]
    shared = share_test_rows(protocols, [request.choices["protocol"] for request in requests])
    return [
        _with_max_contamination(r, p.get("max_contamination")) for r, p in zip(requests, shared, strict=True)
    ]


def _with_max_contamination(request: Request, level: float | None) -> Request:
    """The level also goes into the overrides, from which a launcher's job plans its runs again."""
    if level is None:
        return request
    settings = {**request.settings, "protocol": {**request.settings["protocol"], "max_contamination": level}}
    return Request(request.choices, settings, [*request.overrides, f"++protocol.max_contamination={level}"])


def combinations(arguments: Sequence[str], multirun: bool) -> list[list[str]]:
    """One list of overrides for each combination of the swept values."""
    # As in Hydra, the last mention of a key wins.
    overrides = {override.key_or_group: override for override in parse(arguments, _KEYS)}
    alternatives = [_alternatives(override, multirun) for override in overrides.values()]
    return [[line for lines in choice for line in lines] for choice in product(*alternatives)]


def _alternatives(override: Override, multirun: bool) -> list[list[str]]:
    key = override.key_or_group
    if not override.is_sweep_override():
        values = [override.get_value_element_as_str()]
    elif not multirun:
        raise InputError(f"{override.input_line} lists several values. Add -m to sweep over them.")
    elif not override.is_discrete_sweep() or key.startswith("hydra"):
        raise InputError(f"Cannot sweep {override.input_line}. List a setting's values, or use range(a,b).")
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise InputError(f"{override.input_line} gives no value to sweep over. Check its range or pattern.")
    if key in _GROUPS:
        return [_choose(key, value) for value in values]
    # A setting need not be in its YAML file: it is checked against the class instead.
    prefix = override.get_key_element() if key.startswith("hydra") else f"++{key}"
    return [[f"{prefix}={value}"] for value in values]


def _choose(group: str, value: str) -> list[str]:
    name = str(parse([f"key={value}"], ["key"])[0].value())
    known = [*config_files(group), *(_catalogue() if group == "dataset" else [])]
    if name in known:
        return [f"{group}={quoted(name)}"]
    if group == "dataset" and datasets.is_file_source(name):
        return ["dataset=file", f"++dataset.path={value}"]
    raise unknown_config(group, name, known)


def _catalogue() -> list[str]:
    return [*datasets.names(), *datasets.suite_names()]
