"""Parse `key=value` arguments in Hydra's grammar, compose them, and refuse what would be ignored."""

import os
import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from icl import datasets
from icl.core.configs import SHIPPED, compose, explained, quoted
from icl.core.errors import InputError, unknown_name

UNUSABLE = "The settings cannot be used; see --help."
_PATH_KEYS = ("dataset", "dataset.path", "datasets", "skip")
#: The keys under `hydra` that `icl run` honours, and those that Hydra fills in by itself.
_SUPPORTED = ("launcher", "sweeper.params", "run.dir", "sweep.dir", "mode", "job.name")
_FILLED_IN = ("overrides", "runtime", "job.override_dirname")


def command_file(command: str) -> str:
    return (SHIPPED / f"command/{command}.yaml").read_text("utf-8")


def command_parser(
    command: str, description: str, epilog: str = "", words: str = "KEY=VALUE"
) -> ArgumentParser:
    """For a command that takes KEY=VALUE. By default its help ends with its file in configs/command/."""
    epilog = epilog or f"keys and their defaults:\n{command_file(command)}"
    parser = ArgumentParser(
        f"icl {command}", description=description, epilog=epilog, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar=words, help="in Hydra's syntax")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own YAML files")
    return parser


def parse(arguments: Sequence[str], keys: Collection[str]) -> list[Override]:
    """Parse arguments whose keys start with one of `keys`. Only `+key=value` may name another."""
    parser = OverridesParser.create()
    overrides = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals and not key.startswith("~"):
            raise InputError(f"Cannot understand {argument!r}. Write settings as key=value.")
        if not key.startswith("+") and (root := re.split("[./]", key.lstrip("~"))[0]) not in keys:
            raise unknown_name("key", root, keys)
        if key in _PATH_KEYS and datasets.is_file_source(value) and os.path.exists(os.path.expanduser(value)):
            argument = f"{key}={quoted(value)}"
        try:
            overrides.append(parser.parse_overrides([argument])[0])
        except HydraException as error:
            raise InputError(
                f"Cannot understand {argument!r}: {str(error).splitlines()[0]}. "
                "Put a value with special characters in inner quotes, as in \"key='a=b'\"."
            ) from error
    return overrides


def options_of(command: str, arguments: Sequence[str]) -> dict[str, Any]:
    """The options of a command that does not sweep: its file in configs/command/, with the overrides."""
    config = composed(command, [])
    keys = [str(key) for key in config if key != "hydra"]
    overrides = parse(arguments, [*keys, "hydra"])
    for override in overrides:
        key, values = override.key_or_group, str(override.input_line).partition("=")[2]
        if override.is_sweep_override():
            raise InputError(f"Only `icl run -m` sweeps over {key}={values}. Write {key}=[{values}].")
        if key.startswith("hydra"):
            raise InputError(
                f"icl {command} does not take {key}. Use: icl run +experiment=NAME {key}={values}"
            )
        if override.is_delete():
            raise InputError(f"The key {key} cannot be deleted. Leave it out, or give it a value.")
    return settings_of(config, overrides, keys)


def composed(command: str, overrides: Sequence[str]) -> DictConfig:
    with explained(UNUSABLE):
        return compose(command, overrides)


def settings_of(config: DictConfig, values: Sequence[Override], keys: Collection[str]) -> dict[str, Any]:
    """Set `values` in `config`, and return its `keys` as plain types.

    Any other key must serve an interpolation, as `+width=5` does for `${width}`.
    """
    with explained(UNUSABLE):
        for override in values:
            OmegaConf.update(config, override.key_or_group, override.value(), force_add=True)
    own = {str(key) for key in config} - {"hydra"}
    if missing := sorted(set(keys) - own - {"hydra"}):
        raise InputError(f"The key {missing[0]} cannot be deleted. Give it a value instead.")
    for key in sorted(own - set(keys)):
        if not re.search(rf"\$\{{[^}}]*\b{re.escape(key)}\b", OmegaConf.to_yaml(config)):
            raise unknown_name("key", key, keys)
    with explained(UNUSABLE):
        return {key: _plain(config[key]) for key in keys if key in own}


def _plain(value: Any) -> Any:
    if not OmegaConf.is_config(value):
        return value
    return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)


def refuse_unsupported(config: DictConfig, default: DictConfig) -> None:
    """Name the first key under `hydra` that differs from its default and would have no effect."""
    given, usual = (dict(_leaves(OmegaConf.to_container(each.hydra))) for each in (config, default))
    for key in {**given, **usual}:
        is_known = any(f"{key}.".startswith(f"{prefix}.") for prefix in _SUPPORTED + _FILLED_IN)
        if given.get(key) != usual.get(key) and not is_known:
            raise InputError(
                f"hydra.{key} is not supported. Leave it out. Of Hydra's own keys, icl run honours: "
                + ", ".join(f"hydra.{name}" for name in _SUPPORTED)
                + "."
            )


def _leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in cast(Mapping[str, Any], node).items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
