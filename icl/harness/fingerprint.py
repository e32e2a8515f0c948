"""Hash a user's own code, so that any edit to it makes its stored runs stale."""

import ast
import dis
import hashlib
import json
import os
import site
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from operator import attrgetter
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import joblib
from omegaconf import DictConfig, ListConfig, OmegaConf

from icl.harness.record import digest


@dataclass
class Uses:
    """What an object refers to, besides what its hash covers."""

    #: Importable modules and classes.
    modules: set[str] = field(default_factory=set)
    classes: set[type] = field(default_factory=set)
    #: The globals and attributes that the user's code names.
    names: set[str] = field(default_factory=set)
    #: The globals that it assigns.
    assigned: set[str] = field(default_factory=set)
    #: Its strings and paths, any of which may name a file.
    texts: set[str] = field(default_factory=set)
    #: The parts of importable functions that have been searched for all these, by their ids.
    read: dict[int, object] = field(default_factory=dict)


def hash_modules(names: Iterable[str]) -> str:
    """A hash of these modules' source files, and of all the user's own modules that they import."""
    files = module_files(names)
    return hashlib.sha256(b"\0".join(files[name].read_bytes() for name in sorted(files))).hexdigest()[:12]


def module_files(names: Iterable[str]) -> dict[str, Path]:
    """The source files of these modules, and of all the user's own modules that they import."""
    files = {name: file for name in names if (file := source_file(name))}
    unread = list(files)
    while unread:
        name = unread.pop()
        for imported in _imports(name, files[name].stem, files[name].read_bytes()) if is_own(name) else ():
            if imported not in files and is_own(imported) and (file := source_file(imported)):
                files[imported] = file
                unread.append(imported)
    return files


def hash_value(value: object, uses: Uses | None = None) -> str:
    """A hash of an object's state, which is the same in another process. It adds to `uses`.

    Importable code counts by its name. A class from a notebook or a script counts by its bytecode.
    """
    return digest(_describe(value, {}, uses or Uses()), 32)


def hash_file(text: str) -> str | None:
    """A hash of the content of the file that `text` names, if it names one."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path := os.path.expanduser(text)):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None


def times_of_writing(texts: Iterable[str]) -> set[tuple[str, int]]:
    """Those of `texts` that name a file, each with the time of its last change."""
    times = set()
    for text in texts:
        with suppress(OSError, ValueError):
            if os.path.isfile(path := os.path.expanduser(text)):
                times.add((text, os.stat(path).st_mtime_ns))
    return times


def source_file(module: str) -> Path | None:
    """Where a module's code is. Nothing is imported to find out."""
    top, *parts = module.split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    for part in parts:
        # A bare name is enough to search one folder, and needs no imported parent.
        folders = list(spec.submodule_search_locations or []) if spec else []
        spec = PathFinder.find_spec(part, folders)
    return Path(spec.origin) if spec and spec.origin and Path(spec.origin).is_file() else None


def is_own(module: str) -> bool:
    """Whether a module is the user's: not this package, Python's or a released library's."""
    top = module.partition(".")[0]
    if top in ("icl", "__main__") or top in sys.stdlib_module_names:
        return False
    file = source_file(top) or source_file(module)
    installed = file is not None and any(file.is_relative_to(folder) for folder in _library_folders())
    return file is not None and (not installed or top in _installed_from_source())


@cache
def _library_folders() -> list[Path]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return [Path(folder) for folder in [*folders, *(p for p in sys.path if p.endswith("-packages"))]]


@cache
def _installed_from_source() -> set[str]:
    """The top-level modules that pip built from a folder or a git URL, as a user's own package is."""
    names: set[str] = set()
    for origin in (path for folder in _library_folders() for path in folder.glob("*/direct_url.json")):
        with suppress(OSError, ValueError):
            from_source = {"dir_info", "vcs_info"} & json.loads(origin.read_bytes()).keys()
            # conda builds every package from a folder.
            if from_source and "conda" not in origin.with_name("INSTALLER").read_text():
                paths = origin.with_name("RECORD").read_text("utf-8").splitlines()
                names |= {path.partition("/")[0].partition(".")[0] for path in paths}
    return names


@lru_cache(maxsize=1024)
def _imports(module: str, stem: str, source: bytes) -> list[str]:
    """Every module that the file may import, inside its functions too, with their parent packages."""
    package = module if stem == "__init__" else module.rpartition(".")[0]
    names = [module]
    # A compiled extension or a file with a syntax error has no imports to read.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom():
                    parent = resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{parent}.{alias.name}" for alias in node.names]
                case ast.Call(args=[ast.Constant(value=str(name)), *_]) if "import" in ast.unparse(node.func):
                    names.append(resolve_name(name, package))
    return [name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1)]


def _describe(value: Any, seen: dict[int, object], uses: Uses) -> Any:
    """`value` as nested lists of plain values."""
    if isinstance(value, str | PurePath):
        uses.texts.add(str(value))
    if value is None or isinstance(value, bool | int | float | complex | str | bytes):
        return repr(value)
    if isinstance(value, ModuleType):
        uses.modules.add(value.__name__)
        return value.__name__
    if isinstance(value, type) and is_importable(value):
        uses.classes.update(filter(is_importable, value.__mro__))
        uses.modules.update(kind.__module__ for kind in value.__mro__)
        return [value.__module__, value.__qualname__, repr(getattr(value, "revision", None))]
    describe = partial(_describe, seen=seen, uses=uses)
    if isinstance(value, FunctionType) and is_importable(value):
        uses.modules.add(value.__module__)
        if is_users(value.__globals__):
            # Its file's hash covers its code, which is read here only for what it uses.
            _describe([value.__code__, value.__defaults__, value.__kwdefaults__], uses.read, uses)
        # A wrapper has the name of the function that it wraps, but not its code's name.
        wrapped = describe(getattr(value, "__wrapped__", None))
        return [value.__module__, value.__qualname__, value.__code__.co_qualname, wrapped]
    if isinstance(value, set | frozenset):
        return sorted(repr(describe(item)) for item in value)
    if isinstance(value, tuple):
        return [describe(item) for item in value]
    if id(value) in seen:
        return "seen"
    seen[id(value)] = value
    if isinstance(value, CodeType):
        # An import inside a function appears among its names.
        uses.modules.update(value.co_names)
        uses.names.update(value.co_names)
        uses.assigned.update(_globals(value, "STORE_GLOBAL"))
    parts = _parts(value)
    return _hash_state(value) if parts is None else [describe(part) for part in parts]


def is_importable(value: type | FunctionType) -> bool:
    homes = {value.__module__, getattr(value, "__globals__", {}).get("__name__")}
    if value.__module__ not in sys.modules or "__main__" in homes or "<" in value.__qualname__:
        return False
    if isinstance(value, type) and is_own(value.__module__):
        # After a module is reloaded, its older objects still have the older class.
        with suppress(AttributeError):
            return attrgetter(value.__qualname__)(sys.modules[value.__module__]) is value
        return False
    return True


def is_users(namespace: dict[str, Any]) -> bool:
    """Whether the code with these globals is in the user's script, notebook or own modules."""
    home = str(namespace.get("__name__"))
    return home == "__main__" or is_own(home)


def members(owner: type | ModuleType) -> dict[str, Any]:
    """Without Python's own attributes, which hold line numbers and caches that differ between processes."""
    items = vars(owner).items()
    return {k: v for k, v in items if isinstance(v, FunctionType) or not k.startswith(("__", "_abc"))}


def _parts(value: Any) -> Iterable[Any] | None:
    """What determines an object's behaviour, or None if only its pickle can tell."""
    match value:
        case list():
            return value
        case dict():
            return value.items()
        case CodeType():
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        case FunctionType():
            names = _globals(value.__code__, "LOAD_GLOBAL", "LOAD_NAME")
            used = {name: value.__globals__[name] for name in names if name in value.__globals__}
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget, value.fset]
        case cached_property():
            return [value.func]
        case partial():
            return [value.func, value.args, value.keywords]
        case type():
            return [value.__name__, value.__bases__, members(value)]
        case Namespace() | SimpleNamespace():
            return [vars(value)]
        case DictConfig() | ListConfig():
            return [OmegaConf.to_container(value)]
    # A tensor's pickle holds its address.
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor | torch.Generator):
        tensor = value.get_state() if isinstance(value, torch.Generator) else value.detach().to_dense().cpu()
        return [
            str(tensor.dtype),
            tuple(tensor.shape),
            tensor.reshape(-1).contiguous().view(torch.uint8).numpy(),
        ]
    has_own_code = is_own(type(value).__module__) or not is_importable(type(value))
    if hasattr(value, "__wrapped__") and not has_own_code:
        # The state of a library's decorator, such as a cache or numba's compiled code, changes with use.
        return [type(value), value.__wrapped__]
    is_model = hasattr(value, "get_params") or hasattr(value, "state_dict")
    return [type(value), vars(value)] if hasattr(value, "__dict__") and (has_own_code or is_model) else None


def _globals(code: CodeType, *operations: str) -> Iterator[str]:
    """Not `co_names`, by which `self.model` would depend on a notebook's own variable `model`."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _globals(step.argval, *operations)
        elif step.opname in operations:
            yield step.argval


def _hash_state(value: Any) -> str:
    try:
        return joblib.hash(value)
    except Exception:
        # Such as an open file or a lock, which hold no setting.
        return type(value).__qualname__
