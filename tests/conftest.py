import os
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


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
