"""Elementary functions and reductions on vectors, accurate to a few units in the last place of float32."""

import math
import operator
from collections.abc import Callable

from llvmlite import ir

from icl.model.cpu.jit.language import (
    FLOAT32,
    INT32,
    Value,
    at_least,
    at_most,
    builder,
    intrinsic,
    shuffle,
)

#: Adding this rounds a float32 to a whole number, which then stands in the sum's lowest bits.
_ROUNDER = 1.5 * 2**23
#: Few enough bits of log 2 that their product with any exponent is exact.
_LOG2_HEAD = round(math.log(2) * 2**12) / 2**12


def _builtin(name: str, x: Value) -> Value:
    code = x.code
    is_vector = isinstance(code.type, ir.VectorType)
    suffix = (
        f"v{code.type.count}{code.type.element.intrinsic_name}" if is_vector else code.type.intrinsic_name
    )
    return intrinsic(f"llvm.{name}.{suffix}", code.type, code)


def sqrt(x: Value) -> Value:
    return _builtin("sqrt", x)


def log(x: Value) -> Value:
    return _builtin("log", x)


def _exponential(x: Value) -> tuple[Value, Value]:
    """2^n and e^r - 1, where x = n log 2 + r and |r| is at most half of log 2."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    n = rounded - _ROUNDER
    r = x - n * _LOG2_HEAD - n * (math.log(2) - _LOG2_HEAD)
    series = r * (1 / math.factorial(7))
    for power in range(6, 0, -1):
        series = (series + 1 / math.factorial(power)) * r
    return ((rounded.bits_as(INT32) + 127) << 23).bits_as(FLOAT32), series


def exp(x: Value) -> Value:
    """For x up to 88."""
    power, rest = _exponential(at_least(x, -87.0))
    return power * rest + power


def tanh(x: Value) -> Value:
    """Exactly 1 or -1 when saturated: a tiny slope times a huge input would be a false gradient."""
    power, rest = _exponential(at_most(at_least(x + x, -20.0), 20.0))
    less_one = power * rest + (power - 1.0)
    return less_one / (less_one + 2.0)


def _reduce(x: Value, combine: Callable[[Value, Value], Value]) -> Value:
    while (half := x.code.type.count // 2) > 0:
        x = combine(shuffle(x, x, list(range(half))), shuffle(x, x, list(range(half, 2 * half))))
    return Value(builder().extract_element(x.code, INT32(0)))


def total(x: Value) -> Value:
    """The sum of a vector's lanes."""
    return _reduce(x, operator.add)


def largest(x: Value) -> Value:
    return _reduce(x, at_least)
