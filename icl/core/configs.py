"""Find configuration files: the user's own folder first, then the shipped ones."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from yaml import YAMLError

import icl.configs
from icl.core.errors import InputError, unknown_name

CONFIG_DIR = "ICL_CONFIG_DIR"


def user_config_dir() -> Path | None:
    value = os.environ.get(CONFIG_DIR)
    return Path(value).expanduser().absolute() if value else None


@contextmanager
def using_config_dir(given: str | Path | None) -> Iterator[None]:
    """Bring --config-dir into view, through a variable that workers and cluster jobs inherit."""
    folder = Path(given).expanduser().absolute() if given else user_config_dir()
    if folder and not folder.is_dir():
        raise InputError(
            f"There is no folder {folder}. Give --config-dir the one that holds method/ or experiment/."
        )
    with using_variable(CONFIG_DIR, folder):
        yield


@contextmanager
def using_variable(name: str, path: Path | None) -> Iterator[None]:
    """Set an environment variable to `path`, if there is one, and restore it afterwards."""
    before = os.environ.get(name)
    os.environ.update({name: str(path)} if path else {})
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})


def config_files(group: str) -> dict[str, Path]:
    """The files of a group such as `method`, by name."""
    folders = [Path(icl.configs.__file__).parent, user_config_dir()]
    return {
        file.stem: file for folder in folders if folder for file in sorted((folder / group).glob("*.yaml"))
    }


def unknown_config(group: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that no file has, and how to bring a file of one's own into view."""
    folder = user_config_dir()
    place = f"in {folder / group}" if folder else f"in {group}/ of the folder that --config-dir names"
    return InputError(f"{unknown_name(group, name, known)} A YAML file of your own belongs {place}.")


def read_config(group: str, name: str) -> dict[str, Any]:
    """One file's content, read as Hydra reads it: 1e-3 is a number and `${oc.env:NAME}` is filled in."""
    files = config_files(group)
    if name not in files:
        raise unknown_config(group, name, files)
    try:
        content = OmegaConf.to_container(_parsed(files[name].read_text("utf-8")), resolve=True)
    except (OSError, YAMLError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read {files[name]}. Correct it. The cause: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{files[name]} must hold `key: value` lines, not a list.")
    inherited: dict[str, Any] = {}
    for parent in content.pop("defaults", []):
        if not isinstance(parent, str) or parent == name:
            raise InputError(f"The `defaults` of {files[name]} may only name other files of {group}/.")
        inherited |= {} if parent == "_self_" else read_config(group, parent)
    return inherited | {str(key): value for key, value in content.items()}


@lru_cache(maxsize=256)
def _parsed(text: str) -> Any:
    """Experiments read the same few files again and again, and OmegaConf is slow to parse them."""
    return OmegaConf.load(io.StringIO(text))


def import_target(target: object, where: str) -> Any:
    """What a `_target_` names. Its module may lie in the user's config folder or the working one."""
    if not isinstance(target, str) or "." not in target.strip("."):
        raise InputError(f"{where} needs a line `_target_: module.Name`, but has {target!r}.")
    for folder in (user_config_dir(), Path.cwd()):
        if folder and str(folder) not in sys.path:
            sys.path.append(str(folder))
    module, _, attribute = target.rpartition(".")
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:
        raise InputError(
            f"{where} names {target}, which cannot be imported ({type(error).__name__}: {error}). "
            "Check the spelling, and install the module or put it in the --config-dir folder."
        ) from error
