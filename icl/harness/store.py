"""The results folder: one JSON file per run, written whole or not at all, with its scores beside it."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from icl.core.arrays import Array
from icl.core.errors import IclError, InputError, warn
from icl.core.files import atomic_path, write_atomically
from icl.core.paths import results_dir
from icl.harness import ledger
from icl.harness.file_names import rename_records
from icl.harness.record import Record, Run, digest
from icl.harness.serialise import from_json, to_json
from icl.harness.staleness import current_records

REPLACED = "replaced"
_warn_once = cache(warn)


def load_records(*sources: str | PathLike[str]) -> list[Record]:
    """The current record of each run. Records of older code, settings or data are left out.

    Parameters
    ----------
    *sources : str or Path
        Results folders and ledgers. The default is your own results folder.
    """
    return current_records(read_all(sources) if sources else read_folder(results_dir()))


def read_all(sources: Iterable[str | PathLike[str]]) -> list[Record]:
    """Every record in these folders and ledgers, stale ones included."""
    records = []
    for source in (Path(source).expanduser() for source in sources):
        records += read_folder(source) if os.path.isdir(source) else ledger.read_ledger(source)
    return rename_records(records)


def read_folder(folder: Path) -> list[Record]:
    """A folder's ledgers and records, stale ones included."""
    if not os.path.isdir(folder):
        return []
    records = [record for path in folder.glob(f"*{ledger.SUFFIX}") for record in ledger.read_ledger(path)]
    for path in (folder / "runs").rglob("seed*.json"):
        try:
            records.append(from_json(path.read_bytes()))
        except FileNotFoundError:
            continue  # Another command has just finished this run and deleted its failure.
        except (OSError, ValueError) as error:
            _warn_once(f"Ignoring the damaged record {path}: {error}. Repeat its run, or delete the file.")
    return rename_records(records)


def read_run(folder: Path, run: Run) -> list[Record]:
    """The readable record files of one run, found without reading the rest of the folder."""
    records = []
    for path in _variant_folder(folder, run).glob(f"seed{run.seed}-*.json"):
        with suppress(OSError, ValueError):
            records.append(from_json(path.read_bytes()))
    return records


def save_record(record: Record, folder: Path, arrays: Mapping[str, Array] | None = None) -> None:
    """Store the arrays, then the record, so that a record always has its scores."""
    path = record_path(record, folder)
    if arrays is not None:
        with atomic_path(path.with_suffix(".npz")) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    write_atomically(path, to_json(record) + "\n")
    if record.status == "finished":
        for failure in path.parent.glob(f"seed{record.run.seed}-*.failed.json"):
            with suppress(OSError):
                failure.unlink()


def set_aside(record: Record, folder: Path) -> None:
    """Move a record and its scores to a results folder of their own, which no command reads unasked."""
    path, target = record_path(record, folder), record_path(record, folder / REPLACED)
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in (".json", ".npz"):
        with suppress(FileNotFoundError):
            path.with_suffix(suffix).replace(target.with_suffix(suffix))


def load_scores(record: Record, folder: str | PathLike[str] | None = None) -> dict[str, Array]:
    """A run's `scores`, `y_test` and `test_rows`, each of shape (n,), and any `repeat_scores`, (n, r).

    Parameters
    ----------
    record : Record
        One of `load_records`. A ledger holds no scores.
    folder : str or Path, optional
        The results folder that holds the run. The default is your own.
    """
    path = record_path(record, Path(folder or results_dir()).expanduser()).with_suffix(".npz")
    try:
        with np.load(path) as arrays:
            return dict(arrays)
    except Exception as error:
        raise InputError(
            f"Cannot read the scores of {record.run.label} from {path}: {error}. "
            "A ledger holds no scores. For a local run, delete its record and repeat it."
        ) from error


def record_path(record: Record, folder: Path) -> Path:
    """Only records of the same run get the same name, so results folders can be merged by copying."""
    run = replace(record.as_stored().run, dataset=record.provenance.get("stored_as", record.run.dataset))
    identity = digest([run.key, record.definition, record.data.get("checksum"), record.measures])
    suffix = ".json" if record.status == "finished" else ".failed.json"
    return _variant_folder(folder, run) / f"seed{run.seed}-{identity}{suffix}"


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, before any time is spent on training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise IclError(
            f"Cannot write to the results folder {folder}: {error.strerror or error}. "
            "Make it writable, or set ICL_RESULTS_DIR to another folder."
        ) from error


def _variant_folder(folder: Path, run: Run) -> Path:
    variant = digest([run.settings, run.protocol], 8) if run.variant else "default"
    return folder / "runs" / _file_name(run.dataset) / _file_name(run.method) / variant


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:80]
