"""Expand `icl run`'s overrides into combinations, and each combination into jobs."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Glob, Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from icl import datasets
from icl.cli.overrides import UNUSABLE, composed, parse, refuse_unsupported, settings_of
from icl.core.configs import DEFAULT_GROUPS, config_files, explained, quoted, unknown_config
from icl.core.errors import InputError
from icl.core.methods import ABOUT
from icl.evaluation.split import share_test_rows
from icl.harness.experiment import as_list, is_preset, protocol_changes, seed_list
from icl.harness.jobs import Job, Planner, dataset_source
from icl.harness.methods import Method
from icl.harness.record import Run

SETTINGS = (*DEFAULT_GROUPS, "seeds", "measures", "device", "workers")
KEYS = (*SETTINGS, "experiment", "hydra")
_GROUPS = (*DEFAULT_GROUPS, "experiment")


@dataclass(frozen=True)
class Combination:
    """One point of a sweep: a dataset or suite, a method and a protocol, with their seeds."""

    #: The file chosen from each group, and the composed settings.
    choices: Mapping[str, str]
    settings: dict[str, Any]

    @cached_property
    def sources(self) -> list[datasets.Source]:
        name, config = self.choices["dataset"], self.settings["dataset"]
        if config == {"name": name}:
            return list(datasets.expand(name))
        return [dataset_source(name, config)]

    def jobs(self, planner: Planner, ready: Sequence[tuple[str, datasets.Source]]) -> list[Job]:
        """The jobs on those of its datasets that are `ready`, which pairs each source with its name."""
        method = planner.method(self.choices["method"])
        given = self._settings_of(method)
        changes, protocol = method.changes(given), protocol_changes(self.settings["protocol"])
        neutral = {key: value for key, value in given.items() if key in method.neutral_settings}
        measures, device = as_list(self.settings["measures"]), self.settings["device"]
        names = [(name, source) for name, source in ready if source in self.sources]
        return [
            planner.job(Run(name, method.name, seed, changes, protocol), source, measures, device, neutral)
            for (name, source), seed in product(names, seed_list(self.settings["seeds"]))
        ]

    def _settings_of(self, method: Method) -> dict[str, Any]:
        given = {key: value for key, value in self.settings["method"].items() if key not in ABOUT}
        if given.pop("_target_", None) != method.config.get("_target_"):
            raise InputError("Do not override method._target_. Give the other class a YAML file of its own.")
        method.check(given)
        # `~method.key` deletes the file's value, which leaves the class's own default.
        for key in method.config.keys() - given.keys() - {"_target_"}:
            if key not in method.constructor_defaults:
                raise InputError(
                    f"~method.{key} cannot be used: the class has no default for it. Set a value."
                )
            given[key] = method.constructor_defaults[key]
        return given


class Sweep:
    """The arguments of `icl run`, as Hydra composes them. Without -m there is one combination."""

    def __init__(self, arguments: Sequence[str], multirun: bool) -> None:
        self._template = cache(_template)
        # As in Hydra, the last mention of a key wins, and the command line wins over a sweeper's file.
        given = {override.key_or_group: override for override in parse(arguments, KEYS)}
        #: The whole configuration of the first combination, with the `hydra` node.
        self.config = composed("run", [line for each in given.values() for line in _alternatives(each)[0]])
        self.multirun = multirun or self.config.hydra.mode == RunMode.MULTIRUN
        if any(key.startswith(("hydra", "experiment")) for key in given):
            refuse_unsupported(self.config, composed("run", []))
        with explained(UNUSABLE):
            # This makes `${hydra:...}` work. It gets a copy, which it makes read-only.
            HydraConfig.instance().set_config(deepcopy(self.config))
            params = [f"{key}={values}" for key, values in self.config.hydra.sweeper.params.items()]
        self.overrides = {override.key_or_group: override for override in parse(params, KEYS)} | given
        swept = [str(each.input_line) for each in self.overrides.values() if each.is_sweep_override()]
        if (swept or params) and not self.multirun:
            raise InputError(f"{[*swept, *params][0]} lists values to sweep over. Add -m.")
        if any(key.startswith("hydra") for key in self.overrides.keys() - given.keys()):
            raise InputError(
                "hydra.sweeper.params cannot set Hydra's own keys. Give them on the command line."
            )
        # With Hydra's default value it passes `refuse_unsupported`, though no run gets a folder of its own.
        if "hydra.sweep.subdir" in given:
            raise InputError("hydra.sweep.subdir is not supported. Leave it out: all runs share one folder.")
        if (unused := f"hydra.{'run' if self.multirun else 'sweep'}.dir") in given:
            raise InputError(
                f"{unused} has no effect here. Use hydra.sweep.dir with -m, and hydra.run.dir without."
            )

    @property
    def listed_experiments(self) -> list[str]:
        """The experiments named by `+experiment=` that list their own runs, such as table2."""
        names = _values(self.overrides["experiment"]) if "experiment" in self.overrides else []
        return [name for name in map(_unquoted, names) if not is_preset(name)]

    def combinations(self) -> list[Combination]:
        alternatives = product(*map(_alternatives, self.overrides.values()))
        found = [self._combination([line for lines in choice for line in lines]) for choice in alternatives]
        protocols = [protocol_changes(each.settings["protocol"]) for each in found]
        shared = share_test_rows(protocols, [each.choices["protocol"] for each in found])
        return [
            replace(each, settings={**each.settings, "protocol": {**each.settings["protocol"], **protocol}})
            for each, protocol in zip(found, shared, strict=True)
        ]

    def _combination(self, lines: Sequence[str]) -> Combination:
        """Composing takes longer than a cheap run, so it is done once for each choice of files.

        The values, and the catalogue's datasets, which have no file, are then set in a copy.
        """
        values = [line for line in lines if line.startswith("++") and not line.startswith("++hydra")]
        chosen = [_unquoted(line.partition("=")[2]) for line in lines if line.startswith("dataset=")]
        from_catalogue = [name for name in chosen if name not in config_files("dataset")]
        files = [line for line in lines if line not in values]
        files = ["dataset=wine" if from_catalogue and line.startswith("dataset=") else line for line in files]
        choices, config, command_keys = deepcopy(self._template(tuple(files)))
        if command_keys != _command_keys(self.config):
            raise InputError("The swept experiments differ in their hydra keys. Run them one at a time.")
        for name in from_catalogue:
            choices["dataset"], config.dataset.name = name, name
        return Combination(choices, settings_of(config, parse(values, KEYS), SETTINGS))


def unique_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Two combinations may be the same run, as when a sweep lists a default value."""
    unique: dict[Run, Job] = {}
    for job in jobs:
        first = unique.setdefault(job.run, job)
        if first.checksum != job.checksum:
            raise InputError(
                f"Two datasets of this sweep are both named {job.run.dataset}. "
                "Give each its own dataset.name, or a YAML file."
            )
        unique[job.run] = replace(first, measures={**first.measures, **job.measures})
    return list(unique.values())


def _template(lines: tuple[str, ...]) -> tuple[dict[str, str], DictConfig, Any]:
    config = composed("run", lines)
    choices, command_keys = dict(config.hydra.runtime.choices), _command_keys(config)
    if "dataset" in config and OmegaConf.is_interpolation(config.dataset, "name"):
        config.dataset.name = config.dataset.name  # Resolved now, since the copy below has no `hydra` node.
    return (
        choices,
        OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]),
        command_keys,
    )


def _command_keys(config: DictConfig) -> Any:
    """The part of the `hydra` node that holds for a whole command."""
    return OmegaConf.to_container(
        OmegaConf.masked_copy(config.hydra, ["launcher", "sweeper", "run", "sweep"])
    )


def _alternatives(override: Override) -> list[list[str]]:
    """The lines to compose for each of an override's values."""
    key = override.key_or_group
    if override.is_delete():
        return [[str(override.input_line)]]
    values = _values(override)
    if key in _GROUPS:
        return [_choose(key, value) for value in values]
    if key.startswith("hydra") and not key.startswith("hydra.sweeper.params"):
        return [[str(override.input_line)]]
    if key == "seeds" and override.is_sweep_override():
        # A single number is a count, but whoever sweeps over 1,2,3 means those seeds.
        values = [value if value.startswith("[") else f"[{value}]" for value in values]
    # A setting need not be in its YAML file: it is checked against the class instead.
    return [[f"++{key}={value}"] for value in values]


def _values(override: Override) -> list[str]:
    key, value = override.key_or_group, override.value()
    if not override.is_sweep_override():
        return [override.get_value_element_as_str()]
    if key.startswith("hydra") or key in ("workers", "device", "method.device"):
        raise InputError(f"Cannot sweep {override.input_line}, which changes no result. Give one value.")
    if isinstance(value, Glob) and key in _GROUPS:
        values = value.filter(_known(key))
    elif override.is_discrete_sweep() and not isinstance(value, Glob):
        values = list(override.sweep_string_iterator())
    else:
        raise InputError(f"Cannot sweep {override.input_line}. List a setting's values, or use range(a,b).")
    if not values:
        raise InputError(f"{override.input_line} gives no value to sweep over. Check its range or pattern.")
    return list(values)


def _choose(group: str, value: str) -> list[str]:
    name = _unquoted(value)
    if name in _known(group):
        return [f"{'+' * (group == 'experiment')}{group}={quoted(name)}"]
    if group == "dataset" and datasets.is_file_source(name):
        return ["dataset=file", f"++dataset.path={value}"]
    raise unknown_config(group, name, _known(group))


def _unquoted(value: str) -> str:
    return str(parse([f"key={value}"], ["key"])[0].value())


def _known(group: str) -> list[str]:
    catalogue = [*datasets.names(), *datasets.suite_names()] if group == "dataset" else []
    return [*config_files(group), *catalogue]
