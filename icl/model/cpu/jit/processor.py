"""The processor's denormal flag and AMX registers, and loops that threads share."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from icl.model.cpu.jit.language import (
    FLOAT32,
    INT32,
    INT64,
    Integers,
    Matrix,
    Number,
    Pointer,
    Value,
    builder,
    intrinsic,
    scalar,
    target,
)

_VOID, _BYTE = ir.VoidType(), ir.IntType(8)
#: An AMX register holds this many rows of as many 32-bit elements.
TILE = 16
_X86_FLUSH_BITS = 1 << 15 | 1 << 6
_ARM_FLUSH_BIT = 1 << 24


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """Treat denormal numbers, which are slow, as zero; then give the thread its own setting back."""
    if target().is_x86:
        with builder().goto_entry_block():
            slot = builder().alloca(INT32)
        intrinsic("llvm.x86.sse.stmxcsr", _VOID, slot)
        found = Value(builder().load(slot))
        builder().store((found | _X86_FLUSH_BITS).code, slot)
        intrinsic("llvm.x86.sse.ldmxcsr", _VOID, slot)
        yield
        builder().store(found.code, slot)
        intrinsic("llvm.x86.sse.ldmxcsr", _VOID, slot)
    elif target().is_arm:
        found = intrinsic("llvm.aarch64.get.fpcr", INT64)
        intrinsic("llvm.aarch64.set.fpcr", _VOID, (found | _ARM_FLUSH_BIT).code)
        yield
        intrinsic("llvm.aarch64.set.fpcr", _VOID, found.code)
    else:
        yield


@contextmanager
def amx_registers() -> Iterator[None]:
    """Shape all eight registers as whole tiles, and free them afterwards."""
    settings = [1] + [0] * 15 + [4 * TILE, 0] * 8 + [0] * 16 + [TILE] * 8 + [0] * 8
    memory = stack_matrix(1, TILE).data.code
    builder().store(ir.Constant(ir.VectorType(_BYTE, 64), settings), memory, align=4)
    intrinsic("llvm.x86.ldtilecfg", _VOID, memory)
    yield
    amx("tilerelease")


def amx(instruction: str, *registers: int, memory: Matrix | None = None) -> None:
    """One AMX instruction, in LLVM's name."""
    address = [memory.data.code, (memory.stride * 4).code] if memory else []
    intrinsic(f"llvm.x86.{instruction}", _VOID, *map(_BYTE, registers), *address)


def stack_matrix(rows: int, columns: int) -> Matrix:
    """Memory that lasts until the kernel returns."""
    with builder().goto_entry_block():
        slot = builder().alloca(FLOAT32, rows * columns)
    slot.type, slot.align = ir.PointerType(), 64
    return Matrix(Pointer(slot), scalar(columns))


def shared_loop(count: Number, counters: Integers) -> Iterator[Value]:
    """A loop whose iterations go to whichever thread is free. No thread leaves it before all are done.

    `counters` are two zeros that the threads share. Threads wait for work, never for each other's arrival,
    so one that starts late, or not at all, delays no other.
    """
    claimed, finished = counters.code, (counters + 1).code
    claim, body, check, wait, done = (builder().append_basic_block() for _ in range(5))
    builder().branch(claim)

    builder().position_at_end(claim)
    iteration = Value(builder().atomic_rmw("add", claimed, INT64(1), "monotonic"))
    builder().cbranch((iteration < count).code, body, check)

    builder().position_at_end(body)
    yield iteration
    builder().atomic_rmw("add", finished, INT64(1), "release")
    builder().branch(claim)

    builder().position_at_end(check)
    so_far = Value(builder().load_atomic(finished, "acquire", align=8, typ=INT64))
    builder().cbranch((so_far < count).code, wait, done)

    builder().position_at_end(wait)
    intrinsic("SwitchToThread" if "windows" in target().triple else "sched_yield", INT32)
    builder().branch(check)
    builder().position_at_end(done)
