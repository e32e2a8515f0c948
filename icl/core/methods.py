"""The registry of methods: one YAML file each, shipped or the user's, with `_target_` and settings."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from icl.core.configs import config_files, import_target, instantiate, read_config
from icl.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    from icl.core.detector import Detector

#: The keys of a method's file that describe it, and that its class does not take.
ABOUT = ("_label_", "_cost_")
#: The keys that Hydra's `instantiate` reads itself.
HYDRA_KEYS = ("_target_", "_args_")
#: The constructor arguments that get a run's seed.
SEED_NAMES = ("random_state", "seed")


def method_names() -> list[str]:
    """The shipped methods and the user's own."""
    return sorted(config_files("method"))


def method_config(name: str) -> dict[str, Any]:
    """A method's `_target_` and default settings."""
    return {key: value for key, value in read_config("method", name).items() if key not in ABOUT}


def method_label(name: str) -> str:
    """The name that tables and figures print."""
    return str(_about(name, "_label_") or name)


def method_cost(name: str) -> dict[str, float]:
    """A first estimate of a run's seconds: `fixed`, `per_row`, `per_feature` and `per_window_step`."""
    return dict(_about(name, "_cost_") or {})


def _about(name: str, key: str) -> Any:
    return read_config("method", name).get(key) if name in config_files("method") else None


def make_detector(name: str, random_state: int | None = 0, **settings: Any) -> "Detector":
    """An unfitted detector, by the name of its method.

    Parameters
    ----------
    name : str
        A shipped method, such as "icl" or "knn", or a file of `method/` in the folder `ICL_CONFIG_DIR`.
    random_state : int or None
        The seed, for the methods that take one.
    **settings
        Arguments of the detector's constructor, in place of the method's defaults.
    """
    config = method_config(name)
    check_settings(name, import_target(config.get("_target_"), f"The method {name}"), {**config, **settings})
    return build_detector(config, random_state, **settings)


def check_settings(name: str, target: Any, settings: Iterable[str]) -> None:
    """Refuse a setting that the method's class does not take."""
    if not callable(target):
        raise InputError(f"The method {name} must name a class in `_target_`, but names {target!r}.")
    parameters = inspect.signature(target).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in settings:
            if key not in parameters and key not in HYDRA_KEYS:
                raise unknown_name(f"setting of {name}", key, set(parameters) - {"random_state"})


def build_detector(config: dict[str, Any], seed: int | None, **settings: Any) -> "Detector":
    """Instantiate a method's configuration. `settings` may hold any objects, and are passed on untouched."""
    from icl.core.adapter import as_detector

    return as_detector(instantiate(_seeded(config, seed), _partial_=True)(**settings), random_state=seed)


def _seeded(node: Any, seed: int | None) -> Any:
    """Give the seed to every `_target_` that takes one, such as the steps of a pipeline."""
    if isinstance(node, list):
        return [_seeded(item, seed) for item in node]
    if not isinstance(node, dict):
        return node
    seeded = {key: _seeded(value, seed) for key, value in node.items()}
    if "_target_" in node:
        target = import_target(node["_target_"], "A method's file")
        with suppress(TypeError, ValueError):  # Some built-in callables have no signature.
            seeded |= dict.fromkeys(inspect.signature(target).parameters.keys() & SEED_NAMES, seed)
    return seeded
