"""Kernels as functions, and the structs in which Python passes them arrays.

Arguments and fields are declared by annotation: `Value` (an integer), `Real`, `Pointer`, `Matrix`, `Struct`.
An argument annotated `bool` or `int` is a Python constant, for which the kernel is compiled anew.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, get_type_hints

import numpy as np
from llvmlite import ir

from icl.model.cpu.jit.language import (
    FLOAT64,
    INT64,
    TRACING,
    Integers,
    Matrix,
    Pointer,
    Value,
    builder,
    scalar,
    target,
)
from icl.model.cpu.jit.target import Target

Arguments = ParamSpec("Arguments")
_ADDRESS = ir.PointerType()


class Real(Value):
    """Declares a float64 where `Value` would declare an integer."""


_WORD_TYPES: dict[type, list[ir.Type]] = {Value: [INT64], Real: [FLOAT64], Matrix: [_ADDRESS, INT64]}
#: For each struct, the kind of each field and its offset in words.
_FIELDS: dict[type, dict[str, tuple[type, int]]] = {}


class Struct:
    """Named fields that kernels read and never change. Python fills one in through `FilledStruct`."""

    def __init_subclass__(cls) -> None:
        fields, offset = {}, 0
        for name, kind in get_type_hints(cls).items():
            fields[name] = kind, offset
            offset += len(_word_types(kind))
        _FIELDS[cls] = fields

    def __init__(self, code: ir.Value) -> None:
        self.code = code

    def __getattr__(self, name: str) -> Any:
        kind, offset = _FIELDS[type(self)][name]
        words = [
            builder().load((Integers(self.code) + offset + i).code, typ=word)
            for i, word in enumerate(_word_types(kind))
        ]
        for word in words:
            word.set_metadata("invariant.load", builder().module.add_metadata([]))
        return _from_words(kind, iter(words))


class FilledStruct:
    """The memory of a `Struct`. It keeps its arrays alive, and has them as attributes."""

    def __init__(self, struct: type[Struct], **values: Any) -> None:
        words: list[int] = []
        for name, (kind, _) in _FIELDS[struct].items():
            value = values[name]
            if kind is Value:
                words.append(value)
            elif kind is Real:
                words.append(np.float64(value).view(np.int64).item())
            elif issubclass(kind, Struct):
                words.append(value.address)
            elif kind is Matrix:
                words += [value.ctypes.data, value.strides[0] // value.itemsize]
            else:
                words.append(value.ctypes.data)
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data
        self.__dict__.update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


def _word_types(kind: type) -> list[ir.Type]:
    return _WORD_TYPES.get(kind, [_ADDRESS])


def word_count(entry: Callable[..., None]) -> int:
    """How many integers and addresses Python passes to `entry`. A matrix is its address and its stride."""
    kinds = [kind for name, kind in get_type_hints(entry).items() if name != "return"]
    return sum(len(_word_types(kind)) for kind in kinds if kind not in (bool, int))


def _to_words(kind: type, value: Any) -> list[ir.Value]:
    if kind is Matrix:
        return [value.data.code, value.stride.code]
    return [scalar(value).code if kind is Value else value.code]


def _from_words(kind: type, words: Iterator[ir.Value]) -> Any:
    return Matrix(Pointer(next(words)), Value(next(words))) if kind is Matrix else kind(next(words))


def _define(
    module: ir.Module, processor: Target, name: str, body: Callable[..., None], constants: dict[str, int]
) -> ir.Function:
    kinds = {key: kind for key, kind in get_type_hints(body).items() if key not in {"return", *constants}}
    word_types = [word for kind in kinds.values() for word in _word_types(kind)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), word_types), name)
    function.attributes.add("nounwind")
    function.attributes.add("noinline")
    entry, first = function.append_basic_block(), function.append_basic_block()
    ir.IRBuilder(entry).branch(first)
    token = TRACING.set((processor, ir.IRBuilder(first)))
    try:
        words = iter(function.args)
        body(**{key: _from_words(kind, words) for key, kind in kinds.items()}, **constants)
        builder().ret_void()
    finally:
        TRACING.reset(token)
    return function


def kernel(body: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Compile `body` once and call it. Without this decorator, a function is traced into each caller."""

    @wraps(body)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> None:
        bound = signature(body).bind(*positional, **named)
        bound.apply_defaults()
        kinds, module = get_type_hints(body), builder().module
        constants = {key: value for key, value in bound.arguments.items() if kinds[key] in (bool, int)}
        name = ".".join([body.__module__.rpartition(".")[2], body.__name__, *map(str, constants.values())])
        if name not in module.globals:
            _define(module, target(), name, body, constants).linkage = "internal"
        passed = [(kinds[key], value) for key, value in bound.arguments.items() if key not in constants]
        builder().call(module.globals[name], [word for argument in passed for word in _to_words(*argument)])

    return call


def trace(entries: Sequence[Callable[..., None]], processor: Target, **constants: int) -> str:
    """LLVM's text for the kernels that Python will call. Each takes the `constants` that it names."""
    module = ir.Module()
    module.triple = processor.triple
    for entry in entries:
        named = {
            key: constants.get(key, parameter.default)
            for key, parameter in signature(entry).parameters.items()
            if key in constants or parameter.default is not parameter.empty
        }
        _define(module, processor, entry.__name__, entry, named)
    return str(module)
