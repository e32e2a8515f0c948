"""Where data, results and caches live, inside a checkout and outside one."""

import os
from pathlib import Path

import platformdirs


def checkout_root() -> Path | None:
    """The repository that this package runs from, or None when it is installed from a wheel."""
    root = Path(__file__).resolve().parents[2]
    return root if (root / "pyproject.toml").is_file() and (root / "baselines").is_dir() else None


def cache_dir() -> Path:
    """Compiled kernels and checkpoints: anything here can be deleted."""
    return from_environment("ICL_CACHE_DIR") or Path(platformdirs.user_cache_dir("icl-anomaly"))


def data_dir() -> Path:
    """Downloaded datasets."""
    return from_environment("ICL_DATA_DIR") or (checkout_root() or cache_dir()) / "data"


def results_dir() -> Path:
    """The user's own run records and the reports made from them."""
    root = checkout_root()
    return from_environment("ICL_RESULTS_DIR") or (root / "results/local" if root else Path.cwd() / "results")


def from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None
