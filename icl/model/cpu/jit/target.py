"""The processor that kernels are compiled for."""

from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm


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
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def bfloat16_is_faster() -> bool:
    """Whether this processor's bfloat16 dot product outruns its float32 multiply-add.

    That holds for AMD's Zen 4 and later. Intel's cores have the instruction too, but put their bfloat16 speed
    into the AMX tiles, which these kernels do not use.
    """
    target = host_target()
    return target.has("avx512bf16") and target.has("sse4a")  # Only AMD has SSE4a.
