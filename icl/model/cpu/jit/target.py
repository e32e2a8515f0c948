"""The processor that kernels are compiled for."""

import ctypes
import sys
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

#: Linux's arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA), without which an AMX instruction crashes.
_REQUEST_AMX = 158, 0x1023, 18


@dataclass(frozen=True)
class Target:
    """A processor, in LLVM's names."""

    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def lanes(self) -> int:
        """float32 values in a vector register."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") else 4

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and not self.has("avx512f") else 32


@cache
def host_target() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor's name then implies them.
        features = ""
    if "+amx-bf16" in features and (sys.platform != "linux" or ctypes.CDLL(None).syscall(*_REQUEST_AMX)):
        features = features.replace("+amx", "-amx")
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def bfloat16_is_faster() -> bool:
    """Whether bfloat16 outruns float32: with AMX it does, but with AVX-512's dot product only on AMD."""
    target = host_target()
    return target.has("amx-bf16") or (target.has("avx512bf16") and target.has("sse4a"))  # SSE4a means AMD.
