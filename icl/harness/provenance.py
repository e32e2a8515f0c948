"""Which code and which kind of machine made a record. Host names and paths are never stored."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from icl.core.paths import checkout_root
from icl.core.version import __version__

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pyod", "torch")
_BEFORE_GPU = "; "


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@cache
def code_version() -> dict[str, Any]:
    """The `commit`, whether the code was `modified` since, and the libraries' `versions`."""
    versions = {"icl": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    if commit := os.environ.get("ICL_COMMIT"):
        return {"commit": commit, "modified": False, "versions": versions}
    changed = _git("status", "--porcelain", "--untracked-files=no", "--", "icl", "baselines", "configs")
    commit = _git("rev-parse", "HEAD") or _installed_commit()
    return {"commit": commit, "modified": bool(changed), "versions": versions}


@cache
def processor() -> str:
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        facts = {key.strip(): " ".join(value.split()) for key, _, value in lines}
        # A virtual machine gives processors of different generations one name, such as "AMD EPYC".
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()


def machine(device: str) -> str:
    """The processor's model, and the GPU's if the run used one."""
    if device == "cuda" and (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return processor() + _BEFORE_GPU + torch.cuda.get_device_name()
    return processor()


def parts_of_machine(origin: Mapping[str, Any]) -> tuple[str, str]:
    """The processor and the GPU that a record's provenance names. Either may be empty."""
    cpu, _, gpu = str(origin.get("machine", "")).partition(_BEFORE_GPU)
    return cpu, gpu


def _git(*arguments: str) -> str:
    root = checkout_root()
    if root is None or not (root / ".git").exists():
        return ""
    try:
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def _installed_commit() -> str:
    """pip notes the commit of a package that it installs from a git URL."""
    with suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = metadata.distribution("icl-anomaly").read_text("direct_url.json")
        return json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return "unknown"
