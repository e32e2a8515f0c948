"""Turn traced kernels into machine code, keep it in the user's cache, and load it."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.core.paths import cache_dir
from icl.model.cpu.jit.functions import trace, word_count
from icl.model.cpu.jit.target import Target

Entry = Callable[..., None]
_DIGEST_BYTES = hashlib.sha256().digest_size
#: Every source file below this folder is part of the cache's key.
_SOURCES = Path(__file__).parent.parent


def target_machine(target: Target) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc="static" if target.is_x86 else "default", jit=True
    )


def optimised(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """Tidy up after tracing. The kernels are vectorised and unrolled as written, so few passes are needed."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.data_layout = str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


class Library:
    """Compiled kernels. `library[entry](*integers_and_addresses)` runs one, and releases the GIL."""

    def __init__(self, entries: Sequence[Entry], target: Target, **constants: int) -> None:
        machine = target_machine(target)
        path = _cache_path(target, [entry.__name__ for entry in entries], constants)
        code = _read(path)
        if code is None:
            code = machine.emit_object(optimised(trace(entries, target, **constants), machine))
            with suppress(IclError):  # Without a writable cache, each process compiles for itself.
                write_atomically(path, hashlib.sha256(code).digest() + code)
        self._loader = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._loader.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._loader.finalize_object()
        self._functions = {}
        for entry in entries:
            words = [ctypes.c_int64] * word_count(entry)
            address = self._loader.get_function_address(entry.__name__)
            self._functions[entry] = ctypes.CFUNCTYPE(None, *words)(address)

    def __getitem__(self, entry: Entry) -> Callable[..., None]:
        return self._functions[entry]


def _cache_path(target: Target, *details: object) -> Path:
    key = hashlib.sha256(repr((llvmlite.__version__, target, details)).encode())
    for source in [*sorted(_SOURCES.rglob("*.py")), _SOURCES.parent / "architecture.py"]:
        key.update(source.read_bytes())
    return cache_dir() / "kernels" / f"{target.cpu}-{key.hexdigest()[:24]}.bin"


def _read(path: Path) -> bytes | None:
    """The cached code, unless it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == digest else None
