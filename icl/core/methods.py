"""The registry of methods: one YAML file each, shipped or the user's, with `_target_` and settings."""

from typing import TYPE_CHECKING, Any

from icl.core.configs import config_files, import_target, read_config
from icl.core.errors import unknown_name

if TYPE_CHECKING:
    from icl.core.detector import Detector

#: The keys of a method's file that describe it, and that its class does not take.
ABOUT = ("_label_", "_cost_")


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
    """A first estimate of a run's seconds: `fixed`, `per_row` and `per_feature`. Empty if unknown."""
    return dict(_about(name, "_cost_") or {})


def _about(name: str, key: str) -> Any:
    return read_config("method", name).get(key) if name in config_files("method") else None


def make_detector(name: str, random_state: int | None = 0, **settings: Any) -> "Detector":
    """The method called `name`, unfitted, with `settings` in place of its defaults."""
    config = method_config(name)
    detector = import_target(config.pop("_target_", None), f"The method {name}")(**config)
    known = detector.get_params(deep=False)
    for key in settings:
        if key not in known:
            raise unknown_name(f"setting of {name}", key, known)
    if "random_state" in known:
        settings["random_state"] = random_state
    return detector.set_params(**settings)
