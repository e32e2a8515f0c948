"""Measure the CPU engine against its targets, and print the results as Markdown. Use an idle machine."""

import argparse
import platform
from importlib.metadata import version
from pkgutil import resolve_name

from joblib import cpu_count

#: The module and function of each section. They are imported late, as every fresh process imports this file.
SECTIONS = {
    "step": "steps:step",
    "scoring": "steps:scoring",
    "compiled": "steps:compiled",
    "cores": "cores:cores",
    "memory": "processes:memory",
    "scaling": "processes:scaling",
    "start-up": "processes:start_up",
}


def describe_machine() -> str:
    from icl.model.cpu.jit.target import host_target

    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "llvmlite"))
    return f"{host_target().cpu}, {cpu_count()} cores; Python {platform.python_version()}, {packages}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make benchmark ARGS=...", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; the default is all")
    parser.add_argument(
        "--quick", action="store_true", help="rehearse on tiny sizes; the figures mean little"
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    print(f"Measured on {describe_machine()}.\n", flush=True)
    for name in options.sections or SECTIONS:
        section = resolve_name(f"scripts.speed.{SECTIONS[name]}")
        print(section(options.quick).markdown(), flush=True)


if __name__ == "__main__":
    main()
