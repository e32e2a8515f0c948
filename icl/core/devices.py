"""Choose where and in which precision a neural detector computes."""

from typing import Literal

import torch

from icl.core.errors import InputError, unknown_name

Precision = Literal["float32", "bfloat16"]


def resolve_device(device: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N` as a device that exists."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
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
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 matrices in hardware; emulating them is far slower."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.backends.mkldnn.is_available() and bool(torch.cpu._is_avx512_bf16_supported())


def resolve_precision(precision: str, device: torch.device) -> Precision:
    """`auto` becomes bfloat16 where the hardware has it and float32 elsewhere."""
    if precision == "bfloat16" or (precision == "auto" and has_bfloat16(device)):
        return "bfloat16"
    if precision in ("auto", "float32"):
        return "float32"
    raise unknown_name("precision", precision, ["auto", "float32", "bfloat16"])
