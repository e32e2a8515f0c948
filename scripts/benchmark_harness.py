"""What the harness adds to each run: `python -m scripts.benchmark_harness`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FEW, MANY = 10, 210


def timed(folder: Path, *arguments: str) -> tuple[float, float]:
    """Wall and processor seconds of one `icl` command, its workers included."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    environment = {**os.environ, "ICL_RESULTS_DIR": str(folder)}
    subprocess.run(
        [sys.executable, "-m", "icl", *arguments], env=environment, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def per_run(scratch: Path, title: str, override: str) -> None:
    """The random scorer costs nothing, and the difference of two sizes leaves out the start-up."""
    few, many = (
        timed(scratch / f"{title}{n}", "run", "-m", "method=random", "workers=1", override.format(n))
        for n in (FEW, MANY)
    )
    wall, processor = (1000 * (b - a) / (MANY - FEW) for a, b in zip(few, many, strict=True))
    print(f"Per run, over {title}: {wall:.1f} ms ({processor:.1f} ms of processor time)")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        per_run(Path(scratch), "seeds", "seeds={}")
        per_run(Path(scratch), "a swept setting", "protocol.anomaly_cap=range(1,{}.5)")


if __name__ == "__main__":
    main()
