"""What a method's name stands for: a class, its settings and its revision."""

import hashlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from icl.core.configs import import_target
from icl.core.errors import InputError, unknown_name
from icl.core.methods import method_config
from icl.harness.record import canonical

#: These change how fast or where a result comes, not what it is.
SPEED_SETTINGS = frozenset({"device", "n_jobs", "verbose", "checkpoint_dir"})


@dataclass(frozen=True)
class Method:
    """A method's YAML file. Its class is imported only when something depends on it."""

    name: str
    config: dict[str, Any]

    @classmethod
    def named(cls, name: str) -> "Method":
        return cls(name, method_config(name))

    @cached_property
    def target(self) -> Any:
        target = import_target(self.config.get("_target_"), f"The method {self.name}")
        if not callable(target):
            raise InputError(f"The method {self.name} must name a class in `_target_`, but names {target!r}.")
        return target

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.target).parameters

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The file's settings, over those of the constructor's defaults that YAML could express."""
        plain = (bool, int, float, str, type(None))
        declared = {name: p.default for name, p in self.parameters.items() if type(p.default) in plain}
        return {key: value for key, value in {**declared, **self.config}.items() if key != "_target_"}

    @cached_property
    def revision(self) -> int | str:
        """The class's own `revision`. For other people's code without one, the hash of its source file."""
        if self.target.__module__.startswith("icl.") or "revision" in vars(self.target):
            return getattr(self.target, "revision", 1)
        try:
            source = Path(inspect.getfile(self.target)).read_bytes()
        except (OSError, TypeError):
            return 1
        return hashlib.sha256(source).hexdigest()[:12]

    @property
    def neutral_settings(self) -> frozenset[str]:
        """Settings that move no score. A foreign class may train on its `contamination`; ours never do."""
        shipped = str(self.config.get("_target_")).startswith("icl.")
        return SPEED_SETTINGS | {"contamination"} if shipped else SPEED_SETTINGS

    def changes(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `settings` that make a variant: not at their default, and not only a matter of speed."""
        defaults = self.config if settings.keys() <= self.config.keys() else self.defaults
        return {
            key: value
            for key, value in settings.items()
            if key not in self.neutral_settings
            and (key not in defaults or canonical(value) != canonical(defaults[key]))
        }

    def check(self, settings: Mapping[str, Any]) -> None:
        """Refuse a setting, in the file or in `settings`, that the class does not take."""
        if "random_state" in {**self.config, **settings}:
            raise InputError(
                f"Do not set random_state for {self.name}: each run passes its seed. Use seeds=N."
            )
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in self.parameters.values()):
            for key in {**self.config, **settings}:
                if key != "_target_" and key not in self.parameters:
                    raise unknown_name(
                        f"setting of {self.name}", key, set(self.parameters) - {"random_state"}
                    )

    def definition(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Everything about the method that determines a run's result."""
        ignored = self.neutral_settings | {"random_state"}
        resolved = {key: value for key, value in {**self.defaults, **settings}.items() if key not in ignored}
        named = {key: value for key, value in resolved.items() if key in self.parameters}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in self.parameters.values()):
            # Kept together, so that `same_definition` notices one being added or removed.
            named["**"] = {key: value for key, value in resolved.items() if key not in self.parameters}
        return {"target": self.config["_target_"], "settings": named, "revision": self.revision}


def same_definition(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether two definitions give the same results.

    A setting that only one of them has was added to the class. The revision stayed, so it moved nothing.
    """
    if first.get("target") != second.get("target") or first.get("revision") != second.get("revision"):
        return False
    ours, theirs = first.get("settings", {}), second.get("settings", {})
    shared = ours.keys() & theirs.keys()
    return canonical({key: ours[key] for key in shared}) == canonical({key: theirs[key] for key in shared})
