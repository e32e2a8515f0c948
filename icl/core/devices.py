"""Choose where and in which precision a neural detector computes."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Literal

import torch

from icl.core import nvidia
from icl.core.errors import InputError, unknown_name, warn

Precision = Literal["float32", "bfloat16"]

# A process's CUDA context, its libraries' workspaces and one block of scored rows.
_BYTES_PER_PROCESS = 2e9
# Autograd's activations for one window of ICL, which needs the most memory of the shipped methods.
_BYTES_PER_WINDOW = 21e3


def resolve_device(device: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N` as a device that PyTorch can compute on."""
    if device == "auto":
        device = _default_device()
    if device == "cpu":
        return torch.device("cpu")
    kind, _, index = str(device).partition(":")
    if kind != "cuda" or (index and not index.isdigit()):
        raise unknown_name("device", device, ["auto", "cpu", "cuda", "cuda:0"])
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device={device} was asked for, but PyTorch sees {torch.cuda.device_count()} CUDA GPUs. "
            "Use device=auto or device=cpu, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    if fault := _fault(device):
        raise InputError(f"device={device} was asked for, but {fault} Or use device=cpu.")
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


@cache
def _default_device() -> str:
    if not torch.cuda.is_available():
        return "cpu"
    if fault := _fault("cuda"):
        warn(f"The CPU is used, because {fault}")
        return "cpu"
    return "cuda"


@cache
def _fault(device: str) -> str | None:
    """Try one operation: `is_available()` is also true of old cards for which PyTorch has no kernels."""
    try:
        torch.ones(1, device=device).add(1).item()
    except Exception as error:  # Each stage of CUDA's start-up raises another type.
        # A full card is usable later, and the harness retries such a run with the card to itself.
        if not nvidia.is_out_of_memory(str(error)):
            cause = str(error).strip().partition("\n")[0]
            return f"PyTorch cannot compute on this GPU ({cause}). Install a build that supports the card."
    return None


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 matrices in hardware; emulating them is far slower."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def resolve_precision(precision: str, device: torch.device) -> Precision:
    """`auto` becomes bfloat16 where the hardware has it and float32 elsewhere."""
    if precision == "bfloat16" or (precision == "auto" and has_bfloat16(device)):
        return "bfloat16"
    if precision in ("auto", "float32"):
        return "float32"
    raise unknown_name("precision", precision, ["auto", "float32", "bfloat16"])


def gpu_workers(device: str, shapes: Iterable[tuple[int, int]]) -> int:
    """How many processes can train side by side in a GPU's free memory; at least one.

    Parameters
    ----------
    device : "auto", "cuda" or "cuda:N"
    shapes
        The rows and columns of each dataset. Every process is given room for the largest.
    """
    free, _ = torch.cuda.mem_get_info(resolve_device(device))
    windows = max((_windows_per_step(*shape) for shape in shapes), default=0)
    return max(1, int(free // (_BYTES_PER_PROCESS + _BYTES_PER_WINDOW * windows)))


def _windows_per_step(rows: int, columns: int) -> float:
    """An upper estimate for ICL's default settings, trained on half of the rows."""
    repeats = 1 + 100 // (math.log(rows / 2 + 1) + columns)
    return repeats * min(rows / 2, 3000) * min(columns, 151)
