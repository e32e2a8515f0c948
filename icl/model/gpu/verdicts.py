"""Run an engine's check in a child process, and keep its verdict.

A faulty kernel can crash its process or leave its CUDA context unusable, so that no other engine could take
over there. The process that trains therefore launches only kernels that have passed elsewhere.
"""

import hashlib
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import cloudpickle
import torch

from icl.core import cuda_graphs, nvidia
from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.core.paths import cache_dir
from icl.model.architecture import Architecture
from icl.model.gpu.check import check_engine
from icl.model.gpu.stacks import StackEngine

#: A check that takes longer, with the compilation of its kernels, is taken to hang.
MOST_SECONDS = 300
_PASSED, _OUT_OF_MEMORY = "passed", "out of memory"
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from icl.model.gpu.verdicts import answer; answer(sys.argv[1])"
)
#: These end a process from outside, and so say nothing about the engine.
_OUTSIDE_SIGNALS = ("SIGINT", "SIGTERM", "SIGKILL", "SIGHUP")


@cache
def engine_fault(engine: StackEngine, architecture: Architecture, device: torch.device) -> str | None:
    """How the engine fails on this architecture and device, or None."""
    check = kept_fault if device.type == "cuda" else check_engine
    return check(engine, architecture, device)


def kept_fault(engine: StackEngine, architecture: Architecture, device: torch.device) -> str | None:
    """The stored verdict for this card, driver and code, or else that of a new child process."""
    key = hashlib.sha256(repr((engine, architecture, _platform(device), _code_digest())).encode())
    path = cache_dir() / "gpu-checks" / f"{engine.name}-{key.hexdigest()[:24]}.txt"
    try:
        verdict = path.read_text("utf-8")
    except (OSError, ValueError):
        verdict = ""
    if not verdict:
        verdict, is_conclusive = _check_in_child(engine, architecture, device)
        if not is_conclusive:
            return verdict
        with suppress(IclError):  # Without a writable cache, each process checks for itself.
            write_atomically(path, verdict)
    return None if verdict == _PASSED else f"{verdict} (delete {path} to check it again)"


def answer(path: str) -> None:
    """The child's part. The verdict goes into a file, because compilers and drivers print too."""
    question = cloudpickle.load(sys.stdin.buffer)
    device = question[-1]
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        verdict = check_engine(*question) or _PASSED
    except Exception as error:
        if not (isinstance(error, torch.OutOfMemoryError) or nvidia.is_out_of_memory(str(error))):
            raise
        verdict = _OUT_OF_MEMORY
    Path(path).write_text(verdict, "utf-8")


def _check_in_child(
    engine: StackEngine, architecture: Architecture, device: torch.device
) -> tuple[str, bool]:
    """The verdict, and whether it holds beyond this attempt."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "verdict")
        try:
            child = subprocess.run(
                [sys.executable, "-c", _START, path, *sys.path],
                input=cloudpickle.dumps((engine, architecture, device)),
                capture_output=True,
                timeout=MOST_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"did not finish its check in {MOST_SECONDS} s", True
        verdict = path.read_text("utf-8") if path.exists() else ""
    if verdict == _OUT_OF_MEMORY:
        raise torch.OutOfMemoryError(f"CUDA out of memory in the check of the {engine.name} engine")
    if verdict:
        return verdict, True
    if child.returncode < 0:
        name = signal.Signals(-child.returncode).name
        return f"ended its check with {name}", name not in _OUTSIDE_SIGNALS
    last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return f"could not be checked ({last_line or f'status {child.returncode}'})", False


def _platform(device: torch.device) -> tuple[object, ...]:
    triton = [package.version for package in metadata.distributions(name="triton")]
    card = torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)
    return card, nvidia.driver_version(), torch.__version__, triton


def _code_digest() -> str:
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), *sorted(here.parent.glob("*.py")), Path(cuda_graphs.__file__)]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
