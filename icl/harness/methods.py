"""What a method's name stands for: a class, its settings and its revision."""

import ast
import inspect
import pickle
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cloudpickle

from icl.core.configs import import_target
from icl.core.errors import InputError
from icl.core.methods import HYDRA_KEYS, check_settings, method_config
from icl.harness.fingerprint import hash_modules, hash_object, source_file
from icl.harness.record import canonical

#: These change how fast or where a result is computed, not the result.
SPEED_SETTINGS = frozenset({"device", "n_jobs", "verbose", "checkpoint_dir"})


@dataclass(frozen=True)
class Method:
    """A method's YAML file. Its class is imported only when needed, since that can take seconds."""

    name: str
    config: dict[str, Any]

    @staticmethod
    def named(name: str) -> "Method":
        return Method(name, method_config(name))

    @cached_property
    def target(self) -> Any:
        target = import_target(self.config.get("_target_"), f"The method {self.name}")
        check_settings(self.name, target, self.config)
        return target

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.target).parameters

    @cached_property
    def constructor_defaults(self) -> dict[str, Any]:
        """Those of the class's own defaults that YAML can express."""
        plain = (bool, int, float, str, type(None))
        return {name: p.default for name, p in self.parameters.items() if type(p.default) in plain}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The file's settings, and the constructor's defaults for the rest."""
        return {k: v for k, v in {**self.constructor_defaults, **self.config}.items() if k != "_target_"}

    @property
    def is_shipped_class(self) -> bool:
        return str(self.config.get("_target_")).startswith("icl.")

    @property
    def neutral_settings(self) -> frozenset[str]:
        """The settings that change no score. Other classes may train on `contamination`; ours never do."""
        return SPEED_SETTINGS | {"contamination"} if self.is_shipped_class else SPEED_SETTINGS

    @property
    def resumable(self) -> bool:
        """Whether its fit saves checkpoints, so that stopping it loses no work."""
        return bool(getattr(self.target, "resumable", False))

    @cached_property
    def revision(self) -> int | str:
        return revision_of(self.config, f"The method {self.name}")

    def changes(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `settings` that make a variant: they differ from the default and can change a score."""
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
        check_settings(self.name, self.target, settings)

    def definition(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Everything about the method that determines a run's result."""
        ignored = self.neutral_settings | {"random_state"}
        resolved = {key: value for key, value in {**self.defaults, **settings}.items() if key not in ignored}
        named = {key: value for key, value in resolved.items() if key in self.parameters or key in HYDRA_KEYS}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in self.parameters.values()):
            # Kept under one key, so that `same_definition` notices when one is added or removed.
            named["**"] = {key: value for key, value in resolved.items() if key not in named}
        return {"target": self.config["_target_"], "settings": named, "revision": self.revision}

    def definition_without_import(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`definition`, less the defaults that only a shipped class's constructor states."""
        if not self.is_shipped_class:
            return self.definition(settings)
        module, _, name = self.config["_target_"].rpartition(".")
        return {
            "target": self.config["_target_"],
            "settings": {**self.config, **settings},
            "revision": _declared_revision(module, name),
        }


@dataclass(frozen=True)
class InstanceMethod(Method):
    """A detector object in place of a YAML file. It is pickled for the workers, with its class if need be."""

    fixed_definition: dict[str, Any]
    instance: Any

    @staticmethod
    def of(name: str, detector: Any) -> "InstanceMethod":
        # scikit-learn takes a second to import, which a plain class need not wait for.
        if isinstance(detector, type) or not hasattr(detector, "decision_function"):
            from icl.core.adapter import as_detector

            as_detector(detector)  # Raises, with the remedy, for anything that is no detector.
        try:
            unfitted = _unfitted_copy(detector)
            pickled = cloudpickle.dumps(unfitted)
        except Exception as error:
            raise InputError(
                f"The detector {name} cannot be copied to a worker ({type(error).__name__}: {error}). "
                "Let __init__ only store its settings, and open files or connections in fit."
            ) from error
        state = getattr(unfitted, "__dict__", {})
        identity = {key: value for key, value in state.items() if key not in SPEED_SETTINGS}
        kind = type(detector)
        definition = {
            "target": f"{kind.__module__}.{kind.__qualname__}",
            "settings": {},
            "revision": hash_object([kind, identity or unfitted]),
        }
        config = {"_target_": f"{__name__}.unpickle", "pickled": pickled}
        config |= {"device": state["device"]} if isinstance(state.get("device"), str) else {}
        return InstanceMethod(name, config, definition, unfitted)

    @property
    def resumable(self) -> bool:
        return bool(getattr(self.instance, "resumable", False))

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """`device` counts as a parameter only if the instance has one."""
        return {
            key: value for key, value in inspect.signature(unpickle).parameters.items() if key in self.config
        }

    def definition(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return self.fixed_definition


def _unfitted_copy(detector: Any) -> Any:
    if not hasattr(detector, "get_params"):
        return deepcopy(detector)
    from sklearn.base import clone

    return clone(detector, safe=False)


def unpickle(pickled: bytes, random_state: int | None = None, device: str | None = None) -> Any:
    """The `_target_` of an `InstanceMethod`. It only ever reads what the parent process has just pickled."""
    detector = pickle.loads(pickled)
    if hasattr(detector, "random_state"):
        detector.random_state = random_state
    if device is not None:
        detector.device = device
    return detector


def revision_of(config: Mapping[str, Any], where: str) -> int | str:
    """The `revision` that the target declares, or else a hash of the code of all the file's targets."""
    targets = [import_target(path, where) for path in _target_paths(config)]
    if "revision" in getattr(targets[0], "__dict__", {}) and not targets[0].__module__.startswith("icl."):
        return targets[0].revision
    modules = {str(getattr(target, "__module__", "")) for target in targets}
    shipped = [
        getattr(t, "revision", 1) for t in targets if str(getattr(t, "__module__", "")).startswith("icl.")
    ]
    if len(targets) == len(shipped) == 1:
        return shipped[0]
    code = hash_modules(module for module in modules if not module.startswith("icl."))
    return "-".join([code, *map(str, shipped)])


def _target_paths(node: Any) -> Iterator[str]:
    """The node's own `_target_` first, then the nested ones."""
    if isinstance(node, Mapping):
        yield from [node["_target_"]] if "_target_" in node else []
        node = list(node.values())
    if isinstance(node, list):
        yield from (path for item in node for path in _target_paths(item))


@cache
def _declared_revision(module: str, name: str) -> int:
    """A shipped class's `revision`, read from its source file."""
    file = source_file(module)
    for node in ast.parse(file.read_bytes()).body if file else ():
        for line in node.body if isinstance(node, ast.ClassDef) and node.name == name else ():
            if isinstance(line, ast.Assign | ast.AnnAssign) and ast.unparse(line).startswith("revision"):
                return int(ast.unparse(line).rpartition("=")[2])
    return 1


def same_definition(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether two definitions give the same results.

    A setting that only one of them has was added to the class without a new revision, so it changed no score.
    """
    if first.get("target") != second.get("target") or first.get("revision") != second.get("revision"):
        return False
    ours, theirs = first.get("settings", {}), second.get("settings", {})
    shared = ours.keys() & theirs.keys()
    return canonical({key: ours[key] for key in shared}) == canonical({key: theirs[key] for key in shared})
