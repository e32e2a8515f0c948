"""Time `icl.published()` and `icl.benchmark`, each in a fresh interpreter.

    python -m scripts.benchmark_leaderboard

The second needs the ODDS files. Processor time includes the workers', and other programs do not distort it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PUBLISHED = """
import icl
results = icl.published()
board = results.leaderboard()
"""
OWN_DETECTOR = """
import icl

class Centre:
    def fit(self, X):
        self.mean, self.sd = X.mean(0), X.std(0) + 1e-9
    def decision_function(self, X):
        return (((X - self.mean) / self.sd) ** 2).sum(1)

results = icl.benchmark({"mine": Centre()}, datasets="odds", against="published", workers=1)
board = results.leaderboard()
"""
_REPORT = """
import json, sys
runs = [record for record in results if record.run.method == "mine"]
seconds = sum(record.provenance["processor_seconds"] for record in runs)
print(json.dumps([len(board), len(runs), seconds, "torch" in sys.modules]))
"""


def measure(name: str, program: str, folder: str) -> None:
    before, start = _processor_seconds(), time.perf_counter()
    environment = {**os.environ, "ICL_RESULTS_DIR": folder}
    done = subprocess.run([sys.executable, "-c", program + _REPORT], env=environment, stdout=subprocess.PIPE)
    wall, processor = time.perf_counter() - start, _processor_seconds() - before
    if done.returncode:
        sys.exit(f"{name} failed; see above.")
    methods, runs, own, has_torch = json.loads(done.stdout)
    print(
        f"{name}: {wall:.1f} s, {processor:.1f} s of processor time. Methods: {methods}. "
        f"Own runs: {runs}, which took {own:.1f} s to fit and score. PyTorch loaded: {has_torch}."
    )


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure("The published leaderboard", PUBLISHED, folder)
        measure("A new detector on ODDS", OWN_DETECTOR, folder)
        measure("The same call again", OWN_DETECTOR, folder)
        # This leaves only the fixed costs: imports, the ledger, a worker's start and the leaderboard.
        next(Path(folder).glob("runs/wine/**/*.json")).unlink()
        measure("With one run on wine to do", OWN_DETECTOR, folder)


if __name__ == "__main__":
    main()
