"""Hydra's side of `icl run` and `icl reproduce`: parse overrides, compose, and explain mistakes."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from icl import datasets
from icl.core.configs import user_config_dir, using_config_dir, using_variable
from icl.core.errors import InputError, unknown_name
from icl.core.paths import results_dir


@contextmanager
def hydra_session(config_dir: str | None) -> Iterator[None]:
    """Start Hydra, with the folders in environment variables, which workers and cluster jobs inherit."""
    for name in (*datasets.names(), *datasets.suite_names()):
        ConfigStore.instance().store(group="dataset", name=f"{name}.yaml", node={"name": name})
    with (
        using_config_dir(config_dir),
        using_variable("ICL_RESULTS_DIR", results_dir()),
        initialize_config_module("icl.configs", job_name="icl", version_base="1.3"),
    ):
        yield


def parse(arguments: Sequence[str], keys: Collection[str]) -> list[Override]:
    """Parse `key=value` arguments whose keys start with one of `keys`."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    overrides = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise InputError(f"Cannot understand {argument!r}. Write settings as key=value.")
        if (root := re.split("[./]", key.lstrip("+"))[0]) not in keys:
            raise unknown_name("key", root, keys)
        if key in ("dataset", "dataset.path", "datasets", "skip") and _is_path(value):
            argument = f"{key}={quoted(value)}"
        try:
            overrides.append(parser.parse_overrides([argument])[0])
        except HydraException as error:
            raise InputError(
                f"Cannot understand {argument!r}: {str(error).splitlines()[0]}. "
                "Put a value with special characters in inner quotes, as in \"key='a=b'\"."
            ) from error
    return overrides


def composed(config_name: str, overrides: Sequence[str]) -> DictConfig:
    """The whole configuration, with its `hydra` node."""
    folder = user_config_dir()
    search = [f"hydra.searchpath=[{quoted(f'file://{folder}')}]"] if folder else []
    with _explained():
        return compose(config_name, [*search, *overrides], return_hydra_config=True)


def settings_of(config: DictConfig, values: Sequence[Override] = ()) -> dict[str, Any]:
    """All but the `hydra` node, with `values` filled in, as plain types."""
    with _explained():
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        for override in values:
            OmegaConf.update(own, override.key_or_group, override.value(), force_add=True)
        return cast(dict[str, Any], OmegaConf.to_container(own, resolve=True))


def quoted(text: str) -> str:
    """`text` as a literal value in Hydra's grammar."""
    return QuotedString(text.replace("${", "\\${"), Quote.single).with_quotes()


def _is_path(value: str) -> bool:
    return datasets.is_file_source(value) and os.path.exists(os.path.expanduser(value))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = str(error).partition("Config search path")[0].strip() or error.__cause__
        raise InputError(f"The settings cannot be used; see --help. {cause}") from error
