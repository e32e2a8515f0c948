"""Build a detector from its name. A method is one YAML file, with `_target_` and its settings."""

from importlib import import_module, resources
from typing import Any

import yaml

from icl.detector import Detector
from icl.errors import unknown_name


def method_names() -> list[str]:
    """The shipped methods."""
    files = (resources.files("icl.configs") / "method").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def method_config(name: str) -> dict[str, Any]:
    """A shipped method's `_target_` and default settings."""
    if name not in method_names():
        raise unknown_name("method", name, method_names())
    return yaml.safe_load((resources.files("icl.configs") / "method" / f"{name}.yaml").read_text("utf-8"))


def make_detector(name: str, random_state: int | None = 0, **settings: Any) -> Detector:
    """The method called `name`, unfitted, with `settings` in place of its defaults."""
    config = method_config(name)
    module, _, attribute = config.pop("_target_").rpartition(".")
    detector = getattr(import_module(module), attribute)(**config)
    known = detector.get_params(deep=False)
    for key in settings:
        if key not in known:
            raise unknown_name(f"setting of {name}", key, known)
    if "random_state" in known:
        settings["random_state"] = random_state
    return detector.set_params(**settings)
