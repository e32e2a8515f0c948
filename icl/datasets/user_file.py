"""A user's labelled file as a dataset: its keys, and what identifies its arrays."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from icl.core.errors import InputError, unknown_name
from icl.datasets.download import sha256_of
from icl.io.options import TableOptions

if TYPE_CHECKING:
    from icl.datasets.user_table import UserTable

_SUFFIX = re.compile(r"\.((csv|tsv|txt|jsonl?)(\.(gz|bz2|xz))?|xls[xm]|parquet|mat|npz)$", re.IGNORECASE)
_READING_KEYS = ("sheet", "sep", "encoding", "header_row", "decimal")
_KEYS = ("path", "name", "label", "anomaly", "drop", "keep", *_READING_KEYS)
_FLAG = re.compile(
    r"--(sheet|sep|encoding|header-row|decimal|anomaly|ignore)\b(?: (point|comma|[a-z_]*\d[\w-]*)\b)?"
)


def is_file_source(text: str) -> bool:
    """Whether `text` is meant as a path rather than as a dataset's name."""
    return bool(_SUFFIX.search(text)) or "/" in text or os.sep in text


def file_stem(path: Path) -> str:
    """The file's name without its format: "pumps" for pumps.csv and for pumps.csv.gz."""
    return _SUFFIX.sub("", path.name) or path.name


@dataclass(frozen=True)
class UserFile:
    """The keys of configs/dataset/file.yaml."""

    path: Path
    name: str | None
    keep: tuple[str, ...]
    #: All other keys. `drop` is the option `ignore`.
    options: TableOptions

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        for key in config:
            if key not in _KEYS:
                raise unknown_name("dataset key", key, _KEYS)
        given = {key: value for key, value in config.items() if value is not None}
        if given.get("path", "") in ("", "???"):
            raise InputError("The dataset has no path. Set dataset.path to your labelled file.")
        reading = {key: str(given[key]) for key in _READING_KEYS if key in given}
        if not (header_row := reading.pop("header_row", "0")).isdecimal():
            raise InputError(f"dataset.header_row={header_row} is not a line. Count from 1; 0 is no header.")
        try:
            options = TableOptions(
                label=given.get("label"),
                anomaly=_texts(given.get("anomaly", ())),
                ignore=_texts(given.get("drop", ())),
                header_row=int(header_row) if "header_row" in given else None,
                **reading,  # type: ignore[arg-type]
            )
        except InputError as error:
            raise InputError(_with_keys(str(error))) from error
        path = Path(str(given["path"])).expanduser().absolute()
        return cls(
            path, str(given["name"]) if "name" in given else None, _texts(given.get("keep", ())), options
        )

    def require_exists(self) -> None:
        if not os.path.isfile(self.path):
            raise InputError(f"There is no file {self.path}. Check the path.")

    def identity(self) -> list[object]:
        """All that determines the arrays, so that an edited file or another key makes runs stale."""
        self.require_exists()
        options = self.options
        facts: list[object] = [
            sha256_of(self.path),
            options.label,
            sorted(options.anomaly),
            sorted(options.ignore),
        ]
        # Appended only if set, so that a plain file keeps the checksum under which its runs are stored.
        facts += [[key, getattr(options, key)] for key in _READING_KEYS if getattr(options, key) is not None]
        return facts + [["counter", name] for name in self.table.counters]

    @cached_property
    def table(self) -> "UserTable":
        """The file's content. pandas and pyarrow are imported only here, to keep `icl.datasets` quick."""
        from icl.datasets.user_table import read_labelled

        try:
            return read_labelled(self.path, self.options, self.keep)
        except InputError as error:
            prefix = "" if str(self.path) in str(error) else f"{self.path}: "
            raise InputError(prefix + _with_keys(str(error))) from error

    @property
    def notes(self) -> list[str]:
        """What the reader skipped or assumed, each with the key that overrides it."""
        return [_with_keys(note) for note in self.table.notes]


def _with_keys(message: str) -> str:
    """The reader's messages name the flags of `icl score`. Here each flag is a key of the dataset."""

    def key(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_").replace("ignore", "drop")
        return f"dataset.{name}" + (f"={flag[2]}" if flag[2] else "")

    return _FLAG.sub(key, message)


def _texts(value: Any) -> tuple[str, ...]:
    return (str(value),) if isinstance(value, str | int | float) else tuple(map(str, value))
