"""Numbers, vectors, memory and control flow inside a kernel."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from llvmlite import ir

from icl.model.cpu.jit.target import Target

INT32, INT64, FLOAT32, FLOAT64 = ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()
#: Mixed arithmetic takes the later of two types.
_PROMOTION = [INT32, INT64, FLOAT32, FLOAT64]

#: The processor and the function that are being traced.
TRACING: ContextVar[tuple[Target, ir.IRBuilder]] = ContextVar("tracing")


def target() -> Target:
    return TRACING.get()[0]


def builder() -> ir.IRBuilder:
    return TRACING.get()[1]


def _arithmetic(on_ints: str, on_floats: str, reflected: bool = False) -> Any:
    def operator(self: Value, other: Number) -> Value:
        left, right = _alike(other, self) if reflected else _alike(self, other)
        if _is_int(left.type):
            return Value(getattr(builder(), on_ints)(left, right))
        # Of fast math, allow only fused multiply-add: sums keep their order, and NaN stays NaN.
        return Value(getattr(builder(), on_floats)(left, right, flags=["contract"]))

    return operator


def _comparison(symbol: str) -> Any:
    def operator(self: Value, other: Number) -> Value:
        left, right = _alike(self, other)
        compare = builder().icmp_signed if _is_int(left.type) else builder().fcmp_ordered
        return Value(compare(symbol, left, right))

    return operator


class Value:
    """A number or a vector. Operators broadcast and promote as NumPy's do."""

    def __init__(self, code: ir.Value) -> None:
        self._code = code

    @property
    def code(self) -> ir.Value:
        return self._code

    __add__, __radd__ = _arithmetic("add", "fadd"), _arithmetic("add", "fadd", reflected=True)
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", reflected=True)
    __mul__, __rmul__ = _arithmetic("mul", "fmul"), _arithmetic("mul", "fmul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("", "fdiv"), _arithmetic("", "fdiv", reflected=True)
    __floordiv__, __mod__ = _arithmetic("udiv", ""), _arithmetic("urem", "")
    __and__, __or__ = _arithmetic("and_", ""), _arithmetic("or_", "")
    __lshift__, __rshift__ = _arithmetic("shl", ""), _arithmetic("lshr", "")
    __lt__, __gt__, __ge__, equals = _comparison("<"), _comparison(">"), _comparison(">="), _comparison("==")

    def __bool__(self) -> bool:
        raise TypeError("A kernel's value is unknown while it is traced: use `when` or `where`, not `if`.")

    def to(self, element: ir.Type) -> Value:
        return Value(_convert(self, _shaped(element, self.code.type)))

    def bits_as(self, element: ir.Type) -> Value:
        return Value(builder().bitcast(self.code, _shaped(element, self.code.type)))


Number = Value | int | float


class Variable(Value):
    """A value that a loop carries from one iteration to the next."""

    def __init__(self, initial: Value) -> None:
        with builder().goto_entry_block():
            self._slot = builder().alloca(initial.code.type)
        self.set(initial)

    @property
    def code(self) -> ir.Value:
        return builder().load(self._slot)

    def set(self, value: Value) -> None:
        builder().store(value.code, self._slot)

    def __iadd__(self, other: Number) -> Self:  # type: ignore[misc]
        self.set(self + other)
        return self


def _element(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def _is_int(kind: ir.Type) -> bool:
    return isinstance(_element(kind), ir.IntType)


def _shaped(element: ir.Type, *like: ir.Type) -> ir.Type:
    counts = [kind.count for kind in like if isinstance(kind, ir.VectorType)]
    return ir.VectorType(element, counts[0]) if counts else element


def _convert(number: Number, kind: ir.Type) -> ir.Value:
    if not isinstance(number, Value):
        return ir.Constant(kind, int(number) if _is_int(kind) else float(number))
    code = number.code
    have, want = _element(code.type), _element(kind)
    if have != want:
        widening = _PROMOTION.index(have) < _PROMOTION.index(want)
        if _is_int(have):
            cast = "sitofp" if not _is_int(want) else "sext" if widening else "trunc"
        else:
            cast = "fpext" if widening else "fptrunc"
        code = getattr(builder(), cast)(code, _shaped(want, code.type))
    if code.type != kind:
        first = builder().insert_element(ir.Constant(kind, None), code, INT32(0))
        code = builder().shuffle_vector(first, first, ir.Constant(_shaped(INT32, kind), None))
    return code


def _alike(*numbers: Number) -> list[ir.Value]:
    kinds = [number.code.type for number in numbers if isinstance(number, Value)]
    elements = [_element(kind) for kind in kinds] + [FLOAT32 for n in numbers if isinstance(n, float)]
    kind = _shaped(max(elements, key=_PROMOTION.index, default=INT64), *kinds)
    return [_convert(number, kind) for number in numbers]


def scalar(number: Number, element: ir.Type = INT64) -> Value:
    return Value(_convert(number, element))


def vector(number: Number, element: ir.Type = FLOAT32) -> Value:
    """`number` in every lane."""
    return Value(_convert(number, ir.VectorType(element, target().lanes)))


def where(condition: Value, chosen: Number, otherwise: Number) -> Value:
    return Value(builder().select(condition.code, *_alike(chosen, otherwise)))


def at_most(value: Value, limit: Number) -> Value:
    return where(value > limit, limit, value)


def at_least(value: Value, limit: Number) -> Value:
    return where(value < limit, limit, value)


def shuffle(first: Value, second: Value, lanes: list[int]) -> Value:
    """The given lanes of two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    return Value(builder().shuffle_vector(first.code, second.code, mask))


def intrinsic(name: str, result: ir.Type, *arguments: ir.Value) -> Value:
    module = builder().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return Value(builder().call(module.globals.get(name) or ir.Function(module, signature, name), arguments))


def loop(stop: Number, start: Number = 0, step: Number = 1) -> Iterator[Value]:
    """A loop in the kernel. Its Python body runs once, while it is traced."""
    index = Variable(scalar(start))
    test, body, done = (builder().append_basic_block() for _ in range(3))
    builder().branch(test)
    builder().position_at_end(test)
    builder().cbranch((index < stop).code, body, done)
    builder().position_at_end(body)
    yield Value(index.code)
    index += step
    builder().branch(test)
    builder().position_at_end(done)


def when(condition: Value) -> AbstractContextManager[None]:
    return builder().if_then(condition.code)


@dataclass(frozen=True)
class Lanes:
    """The index of a whole vector: the elements from `start` on."""

    start: Number

    @property
    def positions(self) -> Value:
        count = target().lanes
        return Value(ir.Constant(ir.VectorType(INT32, count), list(range(count)))) + scalar(self.start, INT32)

    def below(self, limit: Value, value: Value, otherwise: float = 0.0) -> Value:
        """`value`, but for the lanes that are padding."""
        return where(self.positions < limit.to(INT32), value, otherwise)


def vectors(count: Number) -> Iterator[Lanes]:
    """A loop over the vectors that cover `count` elements. The last may reach into their padding."""
    for start in loop(count, step=target().lanes):
        yield Lanes(start)


class Pointer:
    """float32 elements in memory, indexed by a number or by `Lanes`."""

    element: ClassVar[ir.Type] = FLOAT32

    def __init__(self, code: ir.Value) -> None:
        self.code = code

    def __add__(self, offset: Number) -> Self:
        return type(self)(builder().gep(self.code, [scalar(offset).code], source_etype=self.element))

    def distance_from(self, origin: Pointer) -> Value:
        """How many float32 elements this lies beyond `origin`."""
        here, there = (Value(builder().ptrtoint(pointer.code, INT64)) for pointer in (self, origin))
        return (here - there) >> 2

    def _locate(self, index: Number | Lanes) -> tuple[ir.Value, ir.Type]:
        if isinstance(index, Lanes):
            return (self + index.start).code, ir.VectorType(self.element, target().lanes)
        return (self + index).code, self.element

    def __getitem__(self, index: Number | Lanes) -> Value:
        address, kind = self._locate(index)
        return Value(builder().load(address, align=4, typ=kind))

    def __setitem__(self, index: Number | Lanes, value: Number) -> None:
        address, kind = self._locate(index)
        builder().store(_convert(value, kind), address, align=4)


class Doubles(Pointer):
    element = FLOAT64


class Integers(Pointer):
    element = INT64


@dataclass(frozen=True)
class Matrix:
    """Rows of float32 that lie `stride` elements apart. `matrix + i` is the matrix from row i on."""

    data: Pointer
    stride: Value

    def __getitem__(self, row: Number) -> Pointer:
        return self.data + self.stride * row

    def __add__(self, rows: Number) -> Matrix:
        return Matrix(self[rows], self.stride)

    def from_column(self, column: Number) -> Matrix:
        return Matrix(self.data + column, self.stride)

    def if_else(self, condition: Value, otherwise: Matrix) -> Matrix:
        data = builder().select(condition.code, self.data.code, otherwise.data.code)
        return Matrix(Pointer(data), where(condition, self.stride, otherwise.stride))
