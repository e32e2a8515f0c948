"""Check where results will go before any work is done."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from icl.core.errors import InputError

OUTPUT_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")


def output_format(path: str) -> str:
    """The suffix that says how to write `path`; "-" is CSV on standard output."""
    suffix = next((suffix for suffix in OUTPUT_FORMATS if path.lower().endswith(suffix)), None)
    if suffix is None and path != "-":
        raise InputError(
            f"Cannot tell which format {path} should have. End it in {', '.join(OUTPUT_FORMATS)}."
        )
    return suffix or ".csv"


def check_destinations(outputs: list[Any], inputs: list[Any]) -> None:
    """Refuse to write over an input, twice to one place, or where nothing can be written.

    Entries that are not paths, such as None or a DataFrame, are passed over.
    """
    if sum(isinstance(source, str) and source == "-" for source in inputs) > 1:
        raise InputError("Standard input can be read only once. Give one of the tables as a file.")
    read = {_identity(source) for source in inputs if isinstance(source, str | os.PathLike)} - {None}
    written = set()
    for output in outputs:
        if output is None or output == "-":
            continue
        path = Path(os.path.realpath(output))
        if _identity(path) in read:
            raise InputError(
                f"{output} is an input of this command, and is never overwritten. Choose another name."
            )
        if any(_identity(parent) in read and parent.is_dir() for parent in path.parents):
            raise InputError(f"{output} would become a part of the input folder. Choose another place.")
        if path in written:
            raise InputError(f"Two results would both be written to {output}. Give them different names.")
        written.add(path)
        folder = next(parent for parent in (*path.parents, path) if os.path.exists(parent))
        if os.path.exists(path) and not path.is_file():
            raise InputError(f"Cannot write {output}: it is a folder or a device. Name a file.")
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(
                f"Cannot write {output}: {folder} is not a writable folder. Choose another place."
            )


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """The same for every name of a file: links, other spellings, and a redirected standard input."""
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
        return status.st_dev, status.st_ino
    return None
