"""Measure the manual's timings, and print them as Markdown with their methods. Use an idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
from inspect import getdoc
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).resolve().parents[1]
#: The sections by their module in scripts/timings/. Each is a function that yields the rows of a table.
MODULES = {
    "engines": ("step", "scoring", "fits", "split"),
    "detectors": ("neighbours", "plus", "explain"),
    "commands": ("start_up", "memory", "cores", "score", "select", "harness", "leaderboard", "report"),
}
SECTIONS = {name: f"scripts.timings.{module}:{name}" for module, names in MODULES.items() for name in names}
DEFAULT = ["step", "scoring", "cores", "memory", "start_up"]


def show(name: str, options: argparse.Namespace) -> None:
    section = resolve_name(SECTIONS[name])
    print(f"### {name}\n\n{getdoc(section)}\n", flush=True)
    for number, row in enumerate(section(options)):
        if number == 0:
            print(f"| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}")
        cells = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make benchmark ARGS=...", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: {' '.join(DEFAULT)}")
    parser.add_argument("--quick", action="store_true", help="rehearse on tiny sizes")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for fits, split and plus")
    parser.add_argument("--commit", help="time the package as it was at this commit, such as ddfef27")
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    from icl import IclError

    if options.in_process:
        try:
            show(options.sections[0], options)
        except IclError as error:
            sys.exit(f"error: {error}")
        return 0
    from icl.core.paths import data_dir
    from icl.harness.provenance import processor

    print(f"{options.commit or 'This checkout'} on {processor()}, {os.cpu_count()} cores.\n", flush=True)
    with tempfile.TemporaryDirectory() as package:
        if options.commit:
            pip = ["pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
            source = f"git+{ROOT.as_uri()}@{options.commit}"
            if subprocess.run([sys.executable, "-m", *pip, "--target", package, source]).returncode:
                sys.exit(f"error: cannot install the commit {options.commit}; see above.")
        # PYTHONSAFEPATH keeps the working folder from coming before the other commit's package.
        paths = {"PYTHONPATH": f"{package}{os.pathsep}{ROOT}", "PYTHONSAFEPATH": "1"}
        environment = {**os.environ, **paths, "ICL_DATA_DIR": str(data_dir())}
        command = [sys.executable, "-m", "scripts.benchmark", "--in-process", f"--device={options.device}"]
        command += ["--quick"] * options.quick
        # A process for each section, so that none inherits another's imports or peak memory.
        runs = [subprocess.run([*command, name], env=environment) for name in options.sections or DEFAULT]
    return int(any(run.returncode for run in runs))


if __name__ == "__main__":
    sys.exit(main())
