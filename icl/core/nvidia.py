"""Whether a GPU may be present, found without the seconds that PyTorch takes to import."""

import ctypes
import sys


def has_driver() -> bool:
    """Whether the library that every CUDA program needs can be loaded."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
