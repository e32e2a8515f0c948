"""Fetch datasets, and describe any missing file with its address and its place in the data folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from icl.core.errors import IclError
from icl.datasets.catalogue import Source, entry
from icl.datasets.download import RemoteFile, obtain


class MissingDataError(IclError):
    """A dataset whose files are not on disk and cannot be downloaded."""


@dataclass(frozen=True)
class Missing:
    """A dataset that cannot be loaded, with each file it lacks and why no source delivered it."""

    name: str
    causes: dict[RemoteFile, list[str]]


@dataclass(frozen=True)
class Availability:
    """The outcome of `fetch`. `ready` holds the sources as they were given, in their order."""

    ready: list[Source]
    missing: list[Missing]


def fetch(sources: Iterable[Source], on_download: Callable[[RemoteFile], None] | None = None) -> Availability:
    """Obtain the files of all `sources`. Missing data is reported, not raised."""
    entries = [(source, entry(source)) for source in sources]
    for _, known in entries:
        if known.user_file:
            known.user_file.require_exists()
    lacking = obtain((file for _, known in entries for file in known.files), on_download)
    availability = Availability([], [])
    for source, known in entries:
        if causes := {file: lacking[file] for file in known.files if file in lacking}:
            availability.missing.append(Missing(known.name, causes))
        else:
            availability.ready.append(source)
    return availability


def describe_missing(missing: Iterable[Missing]) -> str:
    """Plain text for the terminal; empty if nothing is missing."""
    needed_by: dict[RemoteFile, list[str]] = {}
    causes: dict[RemoteFile, list[str]] = {}
    for dataset in missing:
        causes |= dataset.causes
        for file in dataset.causes:
            needed_by.setdefault(file, []).append(dataset.name)
    if not causes:
        return ""
    lines = ["Missing data:"]
    for file, datasets in needed_by.items():
        url, _, member = file.urls[0].partition("#")
        lines += [
            f"  {', '.join(datasets)}: {'; '.join(causes[file])}",
            f"    get  {url}" + (f" (unpack {member})" if member else ""),
            *(f"    or   {mirror}" for mirror in file.urls[1:2]),
            f"    put  {file.path}",
        ]
    lines.append(
        "Put the files there, or run `icl data fetch` with a network, "
        "or set ICL_DATA_MIRROR to a folder or URL that holds them."
    )
    return "\n".join(lines)
