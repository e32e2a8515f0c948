"""Find and compose configuration files: the user's own folder first, then the shipped ones."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from icl.core.errors import InputError, unknown_name
from icl.core.paths import from_environment

CONFIG_DIR = "ICL_CONFIG_DIR"
#: The groups of which configs/command/run.yaml chooses one file each.
DEFAULT_GROUPS = ("dataset", "method", "protocol")
SHIPPED = Path(str(resources.files("icl.configs")))


def user_config_dir() -> Path | None:
    return from_environment(CONFIG_DIR)


@contextmanager
def using_config_dir(given: str | Path | None) -> Iterator[None]:
    """Make the files of --config-dir visible, through a variable that workers and cluster jobs inherit."""
    folder = Path(given).expanduser().absolute() if given else user_config_dir()
    if folder and not os.path.isdir(folder):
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
    own = user_config_dir()
    return _shipped_files(group) | (_files_in(own / group) if own else {})


def _files_in(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


@cache
def _shipped_files(group: str) -> dict[str, Path]:
    return _files_in(SHIPPED / group)


def unknown_config(group: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that no file has. It also says where a file of one's own belongs."""
    folder = user_config_dir()
    place = f"in {folder / group}" if folder else f"in {group}/ of the folder that --config-dir names"
    return InputError(f"{unknown_name(group, name, known)} A YAML file of your own belongs {place}.")


def read_config(group: str, name: str) -> dict[str, Any]:
    """One file of a group as Hydra composes it, with its `defaults` merged in and interpolations resolved."""
    files = config_files(group)
    if name not in files:
        raise unknown_config(group, name, files)
    with explained(f"Cannot read {files[name]}. Correct it."):
        text = files[name].read_text("utf-8")
        content = deepcopy(_parsed(text))
        # Composing takes 60 ms a file, and a listing reads a hundred. It is skipped where it changes nothing.
        if "defaults" in content or "${" in text or "@package" in text:
            content = _composed_group(group, name)
    if not isinstance(content, dict):
        raise InputError(f"{files[name]} must hold `key: value` lines, not a list.")
    return {str(key): value for key, value in content.items()}


@lru_cache(maxsize=256)
def _parsed(text: str) -> Any:
    return OmegaConf.to_container(OmegaConf.load(io.StringIO(text)))


def _composed_group(group: str, name: str) -> Any:
    """Composed within the whole configuration, so that `${seeds}` means what it does in `icl run`."""
    config = compose("run", [f"{'' if group in DEFAULT_GROUPS else '+'}{group}={quoted(name)}"])
    return OmegaConf.to_container(config[group], resolve=True) if group in config else {}


def compose(command: str, overrides: Sequence[str] = ()) -> DictConfig:
    """Hydra's `compose` for a file of configs/command/. The result includes the `hydra` node."""
    import hydra

    # Hydra takes the first file of a name, so the user's folder goes before the shipped one.
    search = ",".join(quoted(f"file://{folder}") for folder in (user_config_dir(), SHIPPED) if folder)
    with _own_hydra():
        return hydra.compose(command, [f"hydra.searchpath=[{search}]", *overrides], return_hydra_config=True)


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Initialise Hydra with our files. The caller may be a Hydra application, whose state is put back."""
    import hydra
    from hydra.core.global_hydra import GlobalHydra
    from hydra.version import VersionBase

    application, version = GlobalHydra.instance().hydra, VersionBase.instance().version_base
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(SHIPPED / "command"), job_name="icl", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra, VersionBase.instance().version_base = application, version


@contextmanager
def explained(remedy: str) -> Iterator[None]:
    """Turn the errors of Hydra, OmegaConf and YAML into one that starts with `remedy`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        expected = (OmegaConfBaseException, YAMLError, ValueError, OSError, RecursionError)
        if not isinstance(error, expected) and type(error).__module__ != "hydra.errors":
            raise
        cause = str(error).partition("Config search path")[0].strip() or error.__cause__
        raise InputError(f"{remedy} The cause: {cause}") from error


def quoted(text: str) -> str:
    """`text` as a literal value in Hydra's override grammar."""
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(text.replace("${", "\\${"), Quote.single).with_quotes()


def import_target(target: object, where: str) -> Any:
    """The class or function that a dotted path names. `where` starts the error message."""
    from hydra.utils import get_object

    if not isinstance(target, str) or "." not in target.strip("."):
        raise InputError(f"{where} needs a line `_target_: module.Name`, but has {target!r}.")
    # A user's module may lie in the config folder or the working one.
    for folder in () if target.startswith("icl.") else (user_config_dir(), Path.cwd()):
        if folder and str(folder) not in sys.path:
            sys.path.append(str(folder))
    # Hydra would log the failure besides raising it.
    logging.getLogger("hydra.utils").disabled = True
    try:
        return get_object(target)
    except Exception as error:
        cause = error.__cause__ or error
        raise InputError(
            f"{where} names {target}, which cannot be imported ({type(cause).__name__}: {cause}). "
            "Check the spelling, and install the module or put it in the --config-dir folder."
        ) from error
    finally:
        logging.getLogger("hydra.utils").disabled = False


def instantiate(config: dict[str, Any], **arguments: Any) -> Any:
    """Hydra's `instantiate` on resolved settings. An error of the target's own is raised as it is."""
    import hydra

    import_target(config.get("_target_"), "A configuration file")
    try:
        return hydra.utils.instantiate(_escaped(config), _convert_="all", **arguments)
    except hydra.errors.InstantiationException as error:
        raise error.__cause__ or InputError(str(error)) from None


def _escaped(node: Any) -> Any:
    """The settings are resolved already, so a `${` in them is plain text."""
    if isinstance(node, dict):
        return {key: _escaped(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_escaped(item) for item in node]
    return node.replace("${", "\\${") if isinstance(node, str) else node
