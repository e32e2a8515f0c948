"""Many records in one small file: gzipped JSON lines, without per-row scores."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from icl.core.errors import InputError
from icl.core.files import write_atomically
from icl.core.paths import checkout_root
from icl.harness.record import Record, canonical
from icl.harness.serialise import from_json, to_json

SUFFIX = ".jsonl.gz"
_HEADER = {"format": "icl-ledger", "version": 1}


def published_ledger() -> Path:
    """The path of the project's own stored runs, in a checkout or an installed wheel. See `load_records`."""
    root = checkout_root()
    folder = root / "results/published" if root else Path(__file__).parents[1] / "results"
    return folder / f"ledger{SUFFIX}"


def write_ledger(records: Iterable[Record], path: Path) -> None:
    """The same records give the same bytes, in whatever order they come."""
    lines = [canonical(_HEADER), *map(to_json, sorted(records, key=lambda record: record.run.key))]
    with_header = bytearray(gzip.compress("\n".join(lines).encode() + b"\n", mtime=0))
    # This byte of gzip's header names the operating system, in some versions of Python. 255 is "unknown".
    with_header[9] = 255
    write_atomically(path, bytes(with_header))


def read_ledger(path: Path, datasets: Collection[str] | None = None) -> list[Record]:
    """Every record, or only those of these catalogue datasets, which saves parsing the others."""
    try:
        header, *lines = gzip.decompress(path.read_bytes()).splitlines()
        if json.loads(header) != _HEADER:
            raise ValueError(f"it does not start with {canonical(_HEADER)}")
        if datasets is not None:
            wanted = b'"run":{"dataset":"(?:%b)"' % b"|".join(re.escape(name.encode()) for name in datasets)
            lines = list(filter(re.compile(wanted).search, lines))
        return [from_json(line) for line in lines]
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(
            f"Cannot read the ledger {path}: {error}. Copy or export it again, or move it away."
        ) from error
