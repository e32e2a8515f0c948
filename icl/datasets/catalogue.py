"""What is known of each dataset without loading it. The facts are in catalogue.csv and files.csv."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from importlib import resources
from os import PathLike
from typing import Any, NamedTuple

from icl.core.arrays import Array, Floats, Ints
from icl.core.errors import InputError, unknown_name
from icl.datasets import synthetic
from icl.datasets.download import RemoteFile
from icl.datasets.user_file import UserFile, file_stem, is_file_source


@dataclass(frozen=True)
class Dataset:
    """A labelled table."""

    name: str
    #: Finite float64 values of shape (n, d), unscaled.
    X: Floats = field(repr=False)
    #: Shape (n,); 1 is an anomaly, 0 a normal row.
    y: Ints = field(repr=False)
    feature_names: list[str]
    #: Identifies the files and the recipe; with the seed it determines X and y.
    checksum: str
    #: The size of the sample that a run draws from X, or None if runs use all rows.
    max_rows: int | None = None


#: A catalogue name, the path of a labelled file, the keys of configs/dataset/file.yaml, or arrays in memory.
Source = str | PathLike[str] | Mapping[str, Any] | Dataset

#: Runs sample larger ADBench datasets down to this many rows, which is also ADBench's own cap.
ADBENCH_MAX_ROWS = 10_000


class Labelled(NamedTuple):
    """What a recipe makes of its files."""

    X: Array
    y: Array
    feature_names: Sequence[str] | None = None


class Shape(NamedTuple):
    rows: int
    features: int
    anomalies: int


@dataclass(frozen=True)
class Entry:
    """One dataset: where it comes from and what it should look like."""

    name: str
    suite: str
    #: A function of recipes.py; empty for synthetic sets and users' files.
    recipe: str = ""
    files: tuple[RemoteFile, ...] = ()
    #: What `load` must return.
    shape: Shape | None = None
    #: What the paper that used the dataset prints.
    paper_shape: Shape | None = None
    #: Why ours differs from the paper's.
    note: str = ""
    #: The loader has only been tested on files made to the published description.
    untried: bool = False
    #: Held out from development: never use it to choose a default or a setting.
    evaluation_only: bool = False
    #: The dataset of another suite that has the same rows and labels in the same order.
    same_as: str = ""
    user_file: UserFile | None = None

    @property
    def max_rows(self) -> int | None:
        """The size of the sample that a run uses, or None if runs use all rows."""
        is_capped = self.suite == "adbench" and self.shape is not None and self.shape.rows > ADBENCH_MAX_ROWS
        return ADBENCH_MAX_ROWS if is_capped else None

    @property
    def seeded(self) -> bool:
        """Whether the rows depend on the seed. If not, one load serves every seed."""
        return self.recipe == "kddrev" or self.suite == "synthetic"


#: Suites that are a part of another suite.
_SUBSETS: dict[str, Callable[[Entry], bool]] = {
    "odds": lambda known: (
        known.suite == "paper" and known.recipe in ("arrays", "wine", "wbc") and not known.untried
    ),
    "adbench_held_out": lambda known: known.evaluation_only,
}


def names() -> list[str]:
    """Every dataset that can be loaded by name."""
    return list(_entries())


def suite_names() -> list[str]:
    """The names that `suite` accepts."""
    return [*dict.fromkeys(known.suite for known in _entries().values()), *_SUBSETS]


def suite(name: str) -> list[str]:
    """The names of a suite's datasets, cheapest first.

    Parameters
    ----------
    name : str
        "paper", "goix", "adbench" or "synthetic"; "odds" for the paper's ODDS datasets without speech;
        "adbench_held_out" for the nine that are for evaluation only.
    """
    if name not in suite_names():
        raise unknown_name("suite", name, suite_names())
    belongs = _SUBSETS.get(name, lambda known: known.suite == name)
    return [known.name for known in _entries().values() if belongs(known)]


def expand(items: str | Iterable[str]) -> list[str]:
    """Replace each suite's name by its datasets, without repeats."""
    expanded: list[str] = []
    for item in [items] if isinstance(items, str) else items:
        expanded += suite(item) if item in suite_names() else [item]
    return list(dict.fromkeys(expanded))


def entry(source: Source) -> Entry:
    """What is known of a dataset without reading it: its files, shape, row cap and note.

    Parameters
    ----------
    source : str, path or mapping
        As for `load`.
    """
    if isinstance(source, Dataset):
        return Entry(source.name, suite="")
    if isinstance(source, Mapping):
        if set(source) == {"name"}:
            return entry(str(source["name"]))
        return _user_entry(UserFile.from_config(source))
    if source in _entries():
        return _entries()[str(source)]
    if isinstance(source, PathLike) or is_file_source(str(source)):
        return _user_entry(UserFile.from_config({"path": source}))
    # Only the nearest name's suite is listed, as the whole catalogue would fill the screen.
    nearest = get_close_matches(str(source).lower(), names(), n=1, cutoff=0.5)
    error = unknown_name("dataset", source, suite(_entries()[nearest[0]].suite if nearest else "paper"))
    raise InputError(f"{error} `icl data list` shows the other suites.")


def _user_entry(file: UserFile) -> Entry:
    # Reports go by name, so a user's wine.csv must never pass for the paper's wine.
    if file.name in _entries():
        raise InputError(
            f"The name {file.name!r} belongs to a benchmark dataset. Give your file another name."
        )
    stem = file_stem(file.path)
    name = file.name or (
        stem if stem not in _entries() else file.path.name + "_file" * (stem == file.path.name)
    )
    return Entry(name, suite="", user_file=file)


@cache
def _entries() -> dict[str, Entry]:
    files = {
        row["name"]: RemoteFile(
            name=row["name"],
            urls=tuple(row["urls"].split()),
            sha256=row["sha256"] or None,
            size=int(row["bytes"]) if row["bytes"] else None,
            arff_rows=int(row["arff_rows"]) if row["arff_rows"] else None,
        )
        for row in _read_table("files.csv")
    }
    listed = [
        Entry(
            name=row["name"],
            suite=row["suite"],
            recipe=row["recipe"],
            files=tuple(files[name] for name in row["files"].split()),
            shape=_shape(row, ""),
            paper_shape=_shape(row, "paper_"),
            note=row["note"],
            untried=bool(row["untried"]),
            evaluation_only=bool(row["evaluation_only"]),
            same_as=row["same_as"],
        )
        for row in _read_table("catalogue.csv")
    ]
    listed += [Entry(name, "synthetic") for name in synthetic.GENERATORS]
    return {known.name: known for known in listed}


def _shape(row: dict[str, str], prefix: str) -> Shape | None:
    return Shape(*(int(row[prefix + key]) for key in Shape._fields)) if row[prefix + "rows"] else None


def _read_table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((resources.files("icl.datasets") / name).read_text("utf-8").splitlines()))
