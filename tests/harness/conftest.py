import shutil
import sys
from pathlib import Path

import pytest

from icl.cli.main import main
from icl.harness import session
from icl.harness.execute import DatasetCache
from icl.harness.record import Record, Run
from icl.harness.worker import run_job


class InlinePool:
    """Runs jobs in this process, which spares each test a worker's start-up."""

    def __init__(self, size, threads):
        self.size, self.running, self._cache, self.origin = 1, [], DatasetCache(), {"commit": "test"}

    def submit(self, job, folder):
        self.running, self._folder = [job], folder

    def wait(self, seconds):
        [job], self.running = self.running, []
        return job, run_job(job, self._folder, self.origin, self._cache)

    def stop(self, job):
        pass

    def close(self):
        self.running = []


@pytest.fixture
def inline_workers(monkeypatch):
    monkeypatch.setattr(session, "Pool", InlinePool)


@pytest.fixture
def own_configs(tmp_path, monkeypatch):
    """A user's folder, under an awkward name, with the method `troubled`."""
    folder = shutil.copytree(Path(__file__).parent / "own_configs", tmp_path / "my configs=é,'1'")
    monkeypatch.setenv("ICL_CONFIG_DIR", str(folder))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    sys.modules.pop("troubled", None)


@pytest.fixture
def fits(own_configs, tmp_path, monkeypatch):
    """A function that gives the (process, seed) of each fit of `troubled` so far."""
    log = tmp_path / "fits"
    log.touch()
    monkeypatch.setenv("FIT_LOG", str(log))
    return lambda: [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


@pytest.fixture
def icl(capsys):
    """Run a command line, expect an exit status, and return all that it printed."""

    def run(line, *more, status=0):
        returned = main([*line.split(), *more])
        output = "".join(capsys.readouterr())
        assert returned == status, output
        return output

    return run


@pytest.fixture
def make_record():
    def make(
        dataset="wine", method="knn", seed=0, *, settings=None, time="1", checksum="a", revision=1, **fields
    ):
        defaults = fields.pop("defaults", {"k": 5})
        usual = {
            "run": Run(dataset, method, seed, settings or {}),
            "status": "finished",
            "metrics": {"f1": 50.0},
            "fit_seconds": 1.0,
            "score_seconds": 0.0,
            "device": "cpu",
            "data": {"rows": 129, "features": 13, "checksum": checksum},
            "diagnostics": {},
            "details": {},
            "provenance": {"finished_at": time},
            "definition": {
                "target": "a.B",
                "settings": {**defaults, **(settings or {})},
                "revision": revision,
            },
        }
        return Record(**{**usual, **fields})

    return make
