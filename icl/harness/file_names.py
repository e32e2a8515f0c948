"""Tell apart users' files that share a name, such as jan/data.csv and feb/data.csv.

A file is called by its stem until a results folder has runs on two files with that stem. From then on both
get enough of their path to differ. Records hold the path, so the earlier ones are renamed as they are read.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

from icl import datasets
from icl.harness.record import Record
from icl.harness.staleness import recency


def path_fact(source: datasets.Source) -> dict[str, str | None]:
    """What a record's `data` says of a user's file: its `path`, which is None if the user gave it a name."""
    if not isinstance(source, Mapping) or source.get("path") is None:
        return {}
    path = Path(str(source["path"])).expanduser().absolute()
    # Only the folder is resolved, because a link's own name is the dataset's name.
    return {"path": None if source.get("name") else str(path.parent.resolve() / path.name)}


def name_sources(
    sources: Iterable[datasets.Source], read_stored: Callable[[], Iterable[Record]]
) -> list[tuple[str, datasets.Source]]:
    """Each source with the name that its runs get. The stored records are read only if one is a file."""
    configs = [{"path": source} if _is_path(source) else source for source in sources]
    paths = [path_fact(config).get("path") or "" for config in configs]
    checksums = {path: datasets.checksum(config) for path, config in zip(paths, configs, strict=True) if path}
    names = _names(_latest_checksums(read_stored()) | checksums) if checksums else {}
    return [
        (names.get(path) or datasets.entry(config).name, config)
        for path, config in zip(paths, configs, strict=True)
    ]


def rename_records(records: list[Record]) -> list[Record]:
    """The records, with those of files that share a stem renamed."""
    names = _names(_latest_checksums(records))
    if not names:
        return records
    # A record without a path belongs to the file that had its checksum.
    paths = {(_stem(path), r.data["checksum"]): path for r in records if (path := r.data.get("path"))}
    renamed = []
    for record in records:
        name = record.run.dataset
        path = record.data.get("path", paths.get((name, record.data.get("checksum"))))
        if path and names[path] != name:
            provenance = {"stored_as": name, **record.provenance}
            record = replace(record, run=replace(record.run, dataset=names[path]), provenance=provenance)
        renamed.append(record)
    return renamed


def _latest_checksums(records: Iterable[Record]) -> dict[str, str]:
    of_files = (record for record in records if record.data.get("path"))
    return {record.data["path"]: record.data["checksum"] for record in sorted(of_files, key=recency)}


def _names(checksums: Mapping[str, str]) -> dict[str, str]:
    """A name for each path. Files with one stem and one checksum, such as a moved file, are one dataset."""
    by_stem: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(checksums):
        by_stem[_stem(path)].setdefault(checksums[path], Path(path))
    labels = {
        stem: dict(zip(files, _labels(stem, list(files.values())), strict=True))
        for stem, files in by_stem.items()
    }
    return {path: labels[_stem(path)][checksum] for path, checksum in checksums.items()}


def _labels(stem: str, paths: list[Path]) -> list[str]:
    """The shortest ends of these paths that all differ."""
    if len(paths) == 1:
        return [stem]
    share_folder = len({path.parent for path in paths}) < len(paths)
    parts = [(*path.parent.parts[1:], path.name if share_folder else stem) for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(labels := ["/".join(each[-depth:]) for each in parts])) == len(paths):
            return labels
    return [path.as_posix() for path in paths]


@cache
def _stem(path: str) -> str:
    return datasets.entry(Path(path)).name


def _is_path(source: datasets.Source) -> bool:
    return isinstance(source, PathLike) or (isinstance(source, str) and datasets.is_file_source(source))
