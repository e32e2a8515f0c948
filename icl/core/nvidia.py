"""What can be known about an NVIDIA GPU without the seconds that PyTorch takes to import."""

import ctypes
import re
import sys
import threading
from pathlib import Path

#: Set once CUDA is in a state that only a new process clears. The harness then replaces this worker.
needs_new_process = threading.Event()

_DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_DEVICE_ERROR = re.compile(r"cuda|cudnn|cublas|cusolver|triton error|acceleratorerror", re.IGNORECASE)
# cuBLAS and cuDNN allocate outside PyTorch's allocator, and report a full card in their own words.
_OUT_OF_MEMORY = re.compile(
    r"CUDA(?: error|\])?:? out of memory|GPU has too little free memory"
    r"|STATUS_(?:ALLOC_FAILED|NOT_INITIALIZED)|ALLOCATION_FAILED"
)


def has_driver() -> bool:
    """Whether the library that every CUDA program needs can be loaded."""
    try:
        ctypes.CDLL(_DRIVER_LIBRARY)
    except OSError:
        return False
    return True


def driver_version() -> str:
    """The driver's release where Linux shows it, and otherwise the version of CUDA that it supports."""
    if (release := Path("/proc/driver/nvidia/version")).exists():
        return release.read_text()
    version = ctypes.c_int()
    ctypes.CDLL(_DRIVER_LIBRARY).cuDriverGetVersion(ctypes.byref(version))
    return str(version.value)


def is_out_of_memory(message: str) -> bool:
    """Whether an error message says that the GPU was full, so that the run may succeed with it to itself."""
    return bool(_OUT_OF_MEMORY.search(message))


def is_device_error(message: str) -> bool:
    """Whether an error message comes from the GPU's libraries. Its process may not use the GPU again."""
    return bool(_DEVICE_ERROR.search(message)) or is_out_of_memory(message)
