import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

_MIRROR = os.environ.get("ICL_DATA_MIRROR", "")
_REAL_DATA = Path(_MIRROR).resolve() if _MIRROR and Path(_MIRROR).is_dir() else None


@pytest.fixture(autouse=True)
def isolated_folders(tmp_path, monkeypatch):
    """No test opens a connection or touches the user's data and results unless it asks to."""
    monkeypatch.setenv("ICL_OFFLINE", "1")
    monkeypatch.setenv("ICL_DATA_DIR", str(tmp_path / "icl-data"))
    monkeypatch.setenv("ICL_RESULTS_DIR", str(tmp_path / "icl-results"))
    monkeypatch.delenv("ICL_DATA_MIRROR", raising=False)


@pytest.fixture
def real_data(isolated_folders, monkeypatch):
    """The folder of real benchmark files, in use as the mirror."""
    if _REAL_DATA is None:
        pytest.skip("needs the real datasets: set ICL_DATA_MIRROR to a folder that holds them")
    monkeypatch.setenv("ICL_DATA_MIRROR", str(_REAL_DATA))
    return _REAL_DATA


@pytest.fixture
def chromium(tmp_path):
    """Open a page's text in headless Chromium; returns the document once its scripts have run."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("needs Chromium on the PATH")

    def visit(page, *more_flags):
        path = tmp_path / "visited.html"
        path.write_text(page, "utf-8")
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --dump-dom"
        flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        command = [browser, *flags.split(), *more_flags, profile, path.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return visit


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
