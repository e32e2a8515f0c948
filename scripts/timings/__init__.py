"""The sections of `make benchmark`, and their two clocks. A section's docstring is printed as its method."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

Row = dict[str, Any]
Rows = Iterator[Row]
WALL, CPU = "seconds", "CPU seconds"


def timed(call: Callable[[], object]) -> Row:
    """The cost of a call in this process."""
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return {WALL: time.perf_counter() - wall, CPU: time.process_time() - cpu}


def python(*arguments: object, **variables: object) -> Row:
    """The cost of a new interpreter with these arguments and environment variables, its workers included."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return {WALL: time.perf_counter() - start, CPU: usage.ru_utime + usage.ru_stime, "peak GB": peak}
