"""The compiler under the CPU engine: its arithmetic, its cache, and its code for other processors."""

import re
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
import torch

from icl.model.architecture import Architecture
from icl.model.cpu import memory, passes, products
from icl.model.cpu.jit import compiler, maths
from icl.model.cpu.jit import target as targets
from icl.model.cpu.jit.compiler import Library
from icl.model.cpu.jit.functions import trace
from icl.model.cpu.jit.language import Matrix, Pointer, Value, vectors
from icl.model.cpu.jit.target import Target, host_target
from icl.model.engines import choose_backend

X86 = "x86_64-unknown-linux-gnu"
ZEN4 = Target(X86, "znver4", "+avx,+avx512f,+avx512bf16,+sse4a")
XEON = Target(X86, "sapphirerapids", "+avx,+avx512f,+avx512bf16,+amx-tile,+amx-bf16,-sse4a")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def elementary(count: Value, x: Pointer, exp: Pointer, tanh: Pointer) -> None:
    for c in vectors(count):
        exp[c], tanh[c] = maths.exp(x[c]), maths.tanh(x[c])


def exp_and_tanh(values):
    arrays = [memory.aligned(len(values)) for _ in range(3)]
    arrays[0][:] = values
    library = Library([elementary], host_target())
    library[elementary](len(values), *(array.ctypes.data for array in arrays))
    return arrays[1:]


def test_exp_and_tanh_are_as_good_as_float32():
    x = np.concatenate([np.linspace(-80, 80, 20001), np.logspace(-20, 0, 500), -np.logspace(-20, 0, 500)])
    x = x.astype(np.float32).astype(np.float64)

    exp, tanh = exp_and_tanh(x)

    np.testing.assert_allclose(exp, np.exp(x), rtol=3e-7)
    np.testing.assert_allclose(tanh, np.tanh(x), rtol=5e-7)


def test_tanh_saturates_exactly_and_keeps_nan():
    _, tanh = exp_and_tanh([10, -10, 1e30, -np.inf, 0, np.nan])

    np.testing.assert_array_equal(tanh, [1, -1, 1, -1, 0, np.nan])


def test_a_warm_cache_compiles_nothing(monkeypatch):
    exp_and_tanh([0])
    monkeypatch.setattr(compiler, "trace", lambda *_: pytest.fail("compiled again"))

    assert exp_and_tanh([0])[0] == [1]


@pytest.mark.parametrize("damage", [lambda code: b"", lambda code: code[:100], lambda code: code[:-1] + b"?"])
def test_a_damaged_cache_is_rebuilt(cache, damage):
    exp_and_tanh([0])
    (path,) = cache.rglob("*.bin")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))

    assert exp_and_tanh([0])[0] == [1]
    assert path.read_bytes() == whole


def test_no_cache_is_needed(cache):
    cache.write_text("A file where the folder should be, which stops even the superuser.")

    assert exp_and_tanh([0])[0] == [1]


def assembly(entries, target, bfloat16):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = compiler.target_machine(target)
    except RuntimeError:
        pytest.skip(f"this build of LLVM cannot compile for {target.triple}")
    return machine.emit_assembly(compiler.optimised(trace(entries, target, bfloat16=bfloat16), machine))


def inner_loops(text, instruction):
    """The basic blocks that use `instruction`."""
    return [block for block in re.split(r"^\.L\w+:", text, flags=re.MULTILINE) if instruction in block]


def product(rows: Value, depth: Value, columns: Value, a: Matrix, b: Matrix, out: Matrix, bfloat16: bool):
    products.multiply((rows, depth, columns), a, b, out, paired=bfloat16)


def test_bfloat16_hardware_gets_its_dot_product_with_the_tile_in_registers():
    loops = inner_loops(assembly([product], ZEN4, bfloat16=True), "vdpbf16ps")

    assert loops
    # A spill to the stack inside a product's loop would slow every step.
    assert not any(re.search(r"rsp.*zmm|zmm.*rsp", loop) for loop in loops)


def test_the_engine_compiles_for_amx():
    text = assembly(passes.ENTRIES, XEON, bfloat16=True)

    assert "tdpbf16ps" in text and "vdpbf16ps" not in text
    assert text.count("ldtilecfg") == text.count("tilerelease") > 0


@pytest.mark.parametrize(
    ("system", "answer", "allowed"), [("linux", 0, True), ("linux", -1, False), ("win32", 0, False)]
)
def test_amx_is_used_only_with_permission(system, answer, allowed, monkeypatch):
    features, libc = (
        SimpleNamespace(flatten=lambda: XEON.features),
        SimpleNamespace(syscall=lambda *_: answer),
    )
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: features)
    monkeypatch.setattr(targets, "ctypes", SimpleNamespace(CDLL=lambda _: libc))
    monkeypatch.setattr(targets, "sys", SimpleNamespace(platform=system))

    target = host_target.__wrapped__()

    assert (target.has("amx-bf16"), target.has("avx512bf16")) == (allowed, True)


def test_the_engine_compiles_for_arm():
    text = assembly(
        passes.ENTRIES, Target("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"), bfloat16=False
    )

    assert re.search(r"fmla\s+v\d+\.4s", text), "no vector multiply-add"
    assert re.search(r"msr\s+FPCR", text)


@pytest.mark.parametrize(
    ("target", "precision"),
    [
        (ZEN4, "bfloat16"),
        (XEON, "bfloat16"),
        (Target(X86, "znver3", "+avx,-avx512bf16,+sse4a"), "float32"),
        (Target(X86, "cooperlake", "+avx512f,+avx512bf16,-sse4a"), "float32"),
    ],
)
def test_auto_takes_bfloat16_only_where_it_is_faster(target, precision, monkeypatch):
    monkeypatch.setattr(targets, "host_target", lambda: target)

    backend = choose_backend(Architecture(13, 2), "auto", "cpu", "auto", 1)

    assert (backend.device, backend.precision) == (torch.device("cpu"), precision)
