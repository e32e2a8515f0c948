"""Run the engine's check on the fused kernels in Triton's interpreter: `in_interpreter.py PRECISION N D K U`.

It needs a process of its own, because Triton chooses the interpreter when it is imported.
"""

import os
import sys
from functools import cache

import numpy as np
import torch

os.environ["TRITON_INTERPRET"] = "1"

import triton.language as tl
from triton.runtime import interpreter

from icl.model.architecture import Architecture
from icl.model.gpu import check
from icl.model.gpu.stacks import StackEngine


def emulate_bfloat16():
    """The interpreter truncates to bfloat16 where a GPU rounds, and cannot multiply in it."""
    builder = interpreter.InterpreterBuilder
    cast, dot = builder.cast_impl, builder.create_dot

    def widened(handle):
        if handle.dtype.scalar != tl.bfloat16:
            return handle
        return interpreter.TensorHandle((handle.data.astype(np.uint32) << 16).view(np.float32), tl.float32)

    def rounding_cast(self, source, kind):
        if kind.scalar != tl.bfloat16:
            return cast(self, widened(source), kind)
        low = torch.tensor(source.data).bfloat16().view(torch.uint16)
        return interpreter.TensorHandle(low.numpy(), tl.bfloat16)

    builder.cast_impl = rounding_cast
    builder.create_dot = lambda self, a, b, *rest: dot(self, widened(a), widened(b), *rest)


def patch_the_language_once():
    """The interpreter patches Triton's language anew for every call, which takes most of its time.

    In Triton 3.6 that patch also converts loop bounds in a way that NumPy 2.4 refuses.
    """
    patch = interpreter._patch_lang

    @cache
    def patched(function):
        scope = patch(function)
        scope.restore = lambda: None
        tl.tensor.__index__ = lambda tensor: int(tensor.handle.data.item())
        return scope

    interpreter._patch_lang = patched


if __name__ == "__main__":
    emulate_bfloat16()
    patch_the_language_once()
    # Later steps differ only where there are graphs.
    check._STEPS = 2
    precision, (n, d, k, u) = sys.argv[1], map(int, sys.argv[2:])
    rows = torch.randn(n, d, generator=torch.Generator().manual_seed(0))
    sys.exit(check.find_fault(StackEngine("fused", precision), Architecture(d, k, u), rows))
