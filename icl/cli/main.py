"""Dispatch to a subcommand, and turn expected failures into a message and an exit status."""

import io
import sys
from importlib import import_module

from icl.core.errors import IclError, unknown_name
from icl.core.version import __version__

# Each name is a module of icl.cli with `main(argv: list[str]) -> int`.
COMMANDS = {
    "score": "rank the rows of a table by how odd they are, with reasons",
    "fit": "fit a detector to a table and save it",
    "select": "rank detectors on a table without labels",
    "reproduce": "do the missing runs of a table or figure of the papers, then draw it",
    "compare": "rank methods against the published runs; write LaTeX tables and PDF figures",
    "run": "run one method on one dataset, or a sweep with -m",
    "report": "draw tables and figures from stored runs; never trains",
    "data": "list, fetch or verify the benchmark datasets",
}


def usage() -> str:
    commands = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
    return f"usage: icl COMMAND [ARGUMENTS]\n\n{commands}\n\nSee icl COMMAND --help for each."


def main(argv: list[str] | None = None) -> int:
    # A character that the output's encoding lacks, as when Windows redirects it, must not end the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help", "--version"):
        print(f"icl-anomaly {__version__}" if command == "--version" else usage())
        return 0
    try:
        if command not in COMMANDS:
            raise unknown_name("command", command, COMMANDS)
        return int(import_module(f"icl.cli.{command}").main(arguments))
    except IclError as error:
        print(f"icl: error: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"icl: error: Out of memory. Ask for less, or use a larger machine. {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("icl: interrupted.", file=sys.stderr)
        return 130
