"""A detector object in place of a method's YAML file: its identity, and the copy that each run fits."""

import inspect
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from icl.core.copies import PLAIN, is_remade, set_seed, unfitted_copy
from icl.core.errors import IclError, InputError, unknown_name
from icl.core.methods import SEED_NAMES, method_config, method_names
from icl.harness.fingerprint import Uses, hash_file, hash_modules, hash_value, is_own
from icl.harness.generators import generators_preserved
from icl.harness.methods import SPEED_SETTINGS, Method, with_inputs
from icl.harness.module_state import Attribute, attributes_used, restore
from icl.harness.pickling import dumps
from icl.harness.record import digest

#: The classes of the random generators of Python, NumPy and PyTorch.
_GENERATORS = ("Random", "RandomState", "Generator")


@dataclass(frozen=True)
class InstanceMethod(Method):
    fixed_definition: dict[str, Any]
    instance: Any
    uses: Uses

    @staticmethod
    def of(name: str, detector: Any, settings: Mapping[str, Any] | None = None) -> "InstanceMethod":
        """`settings` replace the detector's own, as a point of a grid does."""
        # scikit-learn takes a second to import, which a plain class need not wait for.
        if isinstance(detector, type) or not hasattr(detector, "decision_function"):
            from icl.core.adapter import as_detector

            as_detector(detector)  # Raises, with the remedy, for anything that is no detector.
        try:
            with generators_preserved():
                unfitted = _with_settings(unfitted_copy(detector), name, settings or {})
                # The object's own seed is never used, so it is no part of the identity.
                unfitted = _with_seed(unfitted, 0)
            pickled, uses = dumps(unfitted), Uses()
            definition, attributes = _definition_and_state(unfitted, uses)
        except IclError:
            raise
        except Exception as error:
            raise InputError(
                f"The detector {name} cannot be copied to a worker ({type(error).__name__}: {error}). "
                "Let __init__ only store its settings, and open files or connections in fit."
            ) from error
        state = getattr(unfitted, "__dict__", {})
        config = {"_target_": f"{__name__}.unpickle", "pickled": pickled, "state": pickle.dumps(attributes)}
        config |= {"device": state["device"]} if isinstance(state.get("device"), str) else {}
        return InstanceMethod(name, config, definition, unfitted, uses)

    @property
    def resumable(self) -> bool:
        return bool(getattr(self.instance, "resumable", False))

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """`device` counts as a parameter only if the instance has one."""
        return {
            key: value for key, value in inspect.signature(unpickle).parameters.items() if key in self.config
        }

    @cached_property
    def costs_like(self) -> tuple[str, dict[str, Any]] | None:
        kinds = [_path_of(kind) for kind in type(self.instance).__mro__]
        if not any(kind.startswith("icl.") for kind in kinds):
            return None
        methods = {method_config(name).get("_target_"): name for name in reversed(method_names())}
        name = next(filter(None, map(methods.get, kinds)), None)
        state = getattr(self.instance, "__dict__", {})
        return (
            (name, {key: value for key, value in state.items() if isinstance(value, PLAIN)}) if name else None
        )

    def definition(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return self.fixed_definition

    def texts(self, settings: Mapping[str, Any]) -> set[str]:
        return self.uses.texts


def unpickle(pickled: bytes, state: bytes, random_state: int, device: str | None = None) -> Any:
    """The `_target_` of an `InstanceMethod`. It only ever reads what the parent process has just pickled."""
    try:
        restore(pickle.loads(state))
        detector = pickle.loads(pickled)
    except (AttributeError, ImportError) as error:
        raise InputError(
            f"A worker cannot rebuild the detector ({error}). "
            "Move what this names into a module of your own, and import it from there."
        ) from error
    detector = _with_seed(detector, random_state)
    if device is not None:
        detector.device = device
    return detector


def _definition_and_state(detector: Any, uses: Uses) -> tuple[dict[str, Any], list[Attribute]]:
    """Hashes of all that is known to determine the detector's scores, and the part that a pickle lacks."""
    settings = {k: v for k, v in getattr(detector, "__dict__", {}).items() if k not in SPEED_SETTINGS}
    own_hash = hash_value([type(detector), settings or detector], uses)
    attributes = attributes_used(uses)
    code = hash_modules(filter(is_own, uses.modules))
    revision = digest([own_hash, [attribute.digest for attribute in attributes], code])
    # The values are listed too, so that a message can name the one that made a run stale.
    inputs = {attribute.label: attribute.digest[:8] for attribute in attributes if is_own(attribute.module)}
    inputs |= {text: content for text in uses.texts if (content := hash_file(text))}
    definition = {"target": _path_of(type(detector)), "settings": {}, "revision": revision}
    return with_inputs(definition, inputs), attributes


def _with_seed(detector: Any, seed: int) -> Any:
    """Besides storing its seed, a constructor may have made a generator or drawn weights with it."""
    seeds = dict.fromkeys(_arguments(detector).keys() & SEED_NAMES, seed)
    detector, is_whole = _reconstructed(detector, seeds) if seeds else (detector, True)
    for name in (name for name in seeds if not hasattr(detector, name)):
        if not is_whole:
            raise InputError(
                f"{type(detector).__name__} takes `{name}`, but a run cannot replace it. "
                f"Store each argument of __init__ under its own name, as in self.{name} = {name}."
            )
        setattr(detector, name, seed)
    set_seed(detector, seed)
    return detector


def _with_settings(detector: Any, name: str, settings: Mapping[str, Any]) -> Any:
    arguments = _arguments(detector)
    nested = detector.get_params(deep=True) if hasattr(detector, "get_params") else {}
    known = {*arguments, *nested, *getattr(detector, "__dict__", {}), *dir(type(detector))}
    for key in settings:
        if key.rpartition("__")[2] in SEED_NAMES:
            raise InputError(f"Do not set {key} for {name}: each run passes its seed. Use seeds=N.")
        if key not in known:
            raise unknown_name(f"setting of {name}", key, {*arguments, *nested}.difference(SEED_NAMES))
    changed = {key: value for key, value in settings.items() if key in arguments}
    detector, is_whole = _reconstructed(detector, changed) if changed else (detector, True)
    if not is_whole:
        raise InputError(
            f"A grid cannot set {min(changed)} of {name}, because its __init__ does more than store its "
            "arguments under their own names. Pass each variant as a detector of its own."
        )
    for key, value in settings.items():
        if key in nested and key not in changed:
            detector.set_params(**{key: value})
        # An argument is stored even if the constructor does not, since each run constructs the object again.
        elif key not in changed or not hasattr(detector, key):
            setattr(detector, key, value)
    return detector


def _reconstructed(detector: Any, changes: Mapping[str, Any]) -> tuple[Any, bool]:
    """The detector as its constructor makes it of other arguments, with what was set on it since.

    The flag is False if an attribute that may depend on those arguments had to be kept as it was.
    """
    arguments = _arguments(detector).items()
    given = {key: value for key, value in arguments if value is not inspect.Parameter.empty}
    try:
        before, after = (type(detector)(**{**given, **other}) for other in ({}, changes))
        made, state = vars(before), vars(after)
    except Exception:
        return detector, False
    is_whole = True
    for key, value in vars(detector).items():
        if key in changes or is_remade(value, made.get(key), detector):
            continue
        if key not in made or hash_value(value) != hash_value(made[key]):
            depends = key in made and hash_value(state.get(key)) != hash_value(made[key])
            if not (depends and type(value).__name__ in _GENERATORS):
                state[key], is_whole = value, is_whole and not depends
    return after, is_whole


def _arguments(detector: Any) -> dict[str, Any]:
    """The constructor's arguments, each with the detector's attribute of that name, or else its default."""
    if hasattr(detector, "get_params"):
        return dict(detector.get_params(deep=False))
    parameters = inspect.signature(type(detector).__init__).parameters
    return {
        name: getattr(detector, "__dict__", {}).get(name, parameter.default)
        for name, parameter in list(parameters.items())[1:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _path_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
