"""What a method's name stands for: a class, its settings and its revision."""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from icl.core.configs import import_target
from icl.core.copies import PLAIN
from icl.core.errors import InputError
from icl.core.methods import HYDRA_KEYS, SEED_NAMES, check_settings, method_config
from icl.harness.fingerprint import Uses, hash_file, hash_modules, hash_value, source_file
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
        return {name: p.default for name, p in self.parameters.items() if type(p.default) in PLAIN}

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
    def costs_like(self) -> tuple[str, dict[str, Any]] | None:
        """For an object of a shipped class: that class's method and the object's settings."""
        return None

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
        for key in {**self.config, **settings}.keys() & SEED_NAMES:
            raise InputError(f"Do not set {key} for {self.name}: each run passes its seed. Use seeds=N.")
        check_settings(self.name, self.target, settings)

    def definition(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Everything about the method that determines a run's result."""
        ignored = self.neutral_settings | {"random_state"}
        resolved = {key: value for key, value in {**self.defaults, **settings}.items() if key not in ignored}
        if not self.is_shipped_class and "seed" in self.parameters:
            resolved["seed"] = "the run's"
        named = {key: value for key, value in resolved.items() if key in self.parameters or key in HYDRA_KEYS}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in self.parameters.values()):
            # Kept under one key, so that `same_definition` notices when one is added or removed.
            named["**"] = {key: value for key, value in resolved.items() if key not in named}
        definition = {"target": self.config["_target_"], "settings": named, "revision": self.revision}
        files = {text: content for text in self.texts(settings) if (content := self._hash_file(text))}
        return with_inputs(definition, files)

    def texts(self, settings: Mapping[str, Any]) -> set[str]:
        """The strings among the settings of a user's class, any of which may name a file."""
        uses = Uses()
        if not self.is_shipped_class:
            hash_value([v for k, v in {**self.defaults, **settings}.items() if k not in SPEED_SETTINGS], uses)
        return uses.texts

    @cached_property
    def _hash_file(self) -> Callable[[str], str | None]:
        return cache(hash_file)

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


def with_inputs(definition: dict[str, Any], hashes: Mapping[str, str | None]) -> dict[str, Any]:
    """Add the hashes of files and of modules' values, by their names. A file that a run writes has None."""
    return {**definition, "inputs": {**definition.get("inputs", {}), **hashes}} if hashes else definition


def changed_inputs(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The inputs that two definitions both have, with different contents."""
    ours, theirs = first.get("inputs", {}), second.get("inputs", {})
    return [name for name in ours if ours[name] and theirs.get(name) and ours[name] != theirs[name]]


def same_definition(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether two definitions give the same results.

    A setting that only one of them has was added to the class without a new revision, so it changed no score.
    """
    if any(first.get(key) != second.get(key) for key in ("target", "revision")) or changed_inputs(
        first, second
    ):
        return False
    ours, theirs = first.get("settings", {}), second.get("settings", {})
    shared = ours.keys() & theirs.keys()
    return canonical({key: ours[key] for key in shared}) == canonical({key: theirs[key] for key in shared})
