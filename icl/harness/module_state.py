"""Carry to a worker what the caller has set at run time on imported modules and classes.

A worker imports them anew, so it would miss `settings.DEPTH = 3` or a patched method, and a loop over such a
value would measure one detector many times.
"""

import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

from icl.core.copies import PLAIN
from icl.core.errors import InputError, warn
from icl.harness.fingerprint import Uses, hash_file, hash_value, is_own, is_users, members, module_files
from icl.harness.pickling import dumps

#: For each own module that a detector has used: its import, its file's hash then, and its values' hashes.
_first_seen: dict[str, tuple[object, str | None, dict[str, str]]] = {}
#: In a worker: each owner, name and value that the present run has replaced.
_replaced: list[tuple[Any, str, Any]] = []
_ABSENT = object()


@dataclass(frozen=True)
class Attribute:
    """One attribute of a module or a class, or of an object in one, as the caller's process has it."""

    module: str
    #: Such as settings.DEPTH.
    label: str
    #: The pickled module or class, and the names that lead from it to the value.
    root: bytes
    path: tuple[str, ...]
    digest: str
    #: The value; empty if it cannot be pickled.
    pickled: bytes

    def is_in(self, owner: Any) -> bool:
        return self.path[-1] in vars(owner) and hash_value(vars(owner)[self.path[-1]]) == self.digest


def restore(attributes: Iterable[Attribute]) -> None:
    """Give this process the caller's values, unless it has them already."""
    # Two names for one object, as after `from settings import TABLE`, must stay so.
    values: dict[int, Any] = {}
    for attribute in sorted(attributes, key=lambda attribute: -len(attribute.path)):
        *parents, name = attribute.path
        root = pickle.loads(attribute.root)
        with suppress(Exception):
            owner = reduce(getattr, parents, root)
            if attribute.is_in(owner):
                continue
            value = values.setdefault(id(attribute.pickled), pickle.loads(attribute.pickled))
            own = vars(owner).get(name, _ABSENT)
            setattr(owner, name, value)
            _replaced.append((owner, name, own))
            # A function that is pickled by its name comes back as the one that it replaced.
            if not isinstance(value, FunctionType) or attribute.is_in(owner):
                continue
        raise InputError(
            f"{attribute.label} was changed after its import, and its value cannot be copied to a worker. "
            "Set it in that module's file or in a subclass, or make it an argument of the detector."
        )


def undo_restored() -> None:
    """The worker's next run may be a baseline's, which must not inherit a patch of its library."""
    while _replaced:
        owner, name, value = _replaced.pop()
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)


def attributes_used(uses: Uses) -> list[Attribute]:
    """The attributes that a detector with these `uses` can reach. What they use is added to `uses`."""
    done: set[tuple[int, str]] = set()
    attributes, pickles = [], {}

    def add(root: type | ModuleType, path: tuple[str, ...], value: Any) -> None:
        if is_new := id(value) not in pickles:
            pickles[id(value)] = b""
            with suppress(Exception):
                pickles[id(value)] = dumps(value)
        if not pickles[id(value)]:
            # The detector's own code makes it on first use, as it would open a log, and a worker's will too.
            if len(path) == 1 and path[0] in uses.assigned:
                return
            # An object that holds a file or a lock keeps the worker's, and gets its other attributes.
            if is_new and is_own(type(value).__module__):
                for name, member in getattr(value, "__dict__", {}).items():
                    add(root, (*path, name), member)
        module = _module_of(root)
        label = ".".join([module, root.__qualname__, *path] if isinstance(root, type) else [module, *path])
        attributes.append(
            Attribute(module, label, dumps(root), path, hash_value(value, uses), pickles[id(value)])
        )

    while fresh := [entry for entry in _reachable(uses) if (id(entry[0]), entry[1]) not in done]:
        for owner, name, value in fresh:
            done.add((id(owner), name))
            add(owner, (name,), value)
    attributes.sort(key=lambda attribute: attribute.label)
    edited = {
        name for name in {a.module for a in attributes} if is_own(name) and _was_edited(name, attributes)
    }
    return [attribute for attribute in attributes if attribute.module not in edited]


def _reachable(uses: Uses) -> Iterator[tuple[type | ModuleType, str, Any]]:
    """The members of the classes, and those of the modules that the user's code or strings name."""
    homes, named = {kind.__module__ for kind in uses.classes}, uses.names | uses.texts
    modules = uses.modules | module_files(filter(is_own, uses.modules)).keys()
    loaded = [module for module in map(sys.modules.get, modules) if isinstance(module, ModuleType)]
    owners: list[type | ModuleType] = [*uses.classes, *loaded]
    for owner in owners:
        module = _module_of(owner)
        if module == "__main__" or module.partition(".")[0] in sys.stdlib_module_names:
            continue
        own = is_own(module)
        takes_all = isinstance(owner, type) or (module in homes and not own)
        for name, value in members(owner).items():
            if (takes_all or name in named) and (own or _can_be_set_on_a_library(name, value)):
                yield owner, name, value


def _module_of(owner: type | ModuleType) -> str:
    return owner.__module__ if isinstance(owner, type) else owner.__name__


def _can_be_set_on_a_library(name: str, value: Any) -> bool:
    """A constant or a patch. A library's other state is its own, and differs between processes."""
    match value:
        case property(fget=function) | staticmethod(__func__=function) | classmethod(__func__=function):
            return _can_be_set_on_a_library(name, function)
        case FunctionType():
            return is_users(value.__globals__)
    return isinstance(value, PLAIN) and (name.isupper() or not name.startswith("_"))


def _was_edited(name: str, attributes: list[Attribute]) -> bool:
    """Whether a module's file is newer than its import, so that the caller's values are the outdated ones."""
    module = sys.modules[name]
    content = hash_file(module.__file__ or "")
    digests = {attribute.label: attribute.digest for attribute in attributes if attribute.module == name}
    remedy = f"Reload it with importlib.reload({name}), or restart."
    if name not in _first_seen or _first_seen[name][0] is not module.__spec__:
        # A worker would run the file's new code on the values of the old import.
        if _has_outdated_code(module):
            raise InputError(f"{name} was edited after its import. {remedy}")
        _first_seen[name] = (module.__spec__, content, digests)
    _, first_content, first_digests = _first_seen[name]
    if content == first_content:
        first_digests.update(digests)
        return False
    for label in (label for label, digest in digests.items() if first_digests.get(label, digest) != digest):
        raise InputError(
            f"{label} was set here, but the file of {name} has changed since its import. {remedy}"
        )
    warn(f"{name} was edited after its import. The runs use its file, and no value set on it here. {remedy}")
    return True


def _has_outdated_code(module: ModuleType) -> bool:
    """Whether a function or method of a module differs from the one of that name in its file."""
    loader = module.__loader__
    if not isinstance(loader, SourceFileLoader):
        return False
    in_file = [loader.get_code(loader.name)]
    for code in in_file:
        in_file += [inner for inner in getattr(code, "co_consts", ()) if isinstance(inner, CodeType)]
    names = {code.co_qualname for code in in_file if code}
    owners = [module, *(value for value in vars(module).values() if isinstance(value, type))]
    loaded = (f.__code__ for owner in owners for f in vars(owner).values() if isinstance(f, FunctionType))
    return any(c.co_filename == loader.path and c.co_qualname in names and c not in in_file for c in loaded)
