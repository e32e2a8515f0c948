"""icl data: list, fetch or verify the benchmark datasets."""

import argparse
import os
import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from icl import datasets
from icl.core.paths import data_dir
from icl.core.wording import counted
from icl.datasets.catalogue import ADBENCH_MAX_ROWS
from icl.datasets.download import defect

ACTIONS = {
    "list": "show the datasets, their shapes and whether they are downloaded (default: all)",
    "fetch": "download and verify what is missing or damaged (default: the paper suite)",
    "verify": "check the downloaded files against their checksums, downloading nothing (default: all)",
}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="icl data", description=f"Datasets are kept in {data_dir()}.")
    actions = parser.add_subparsers(dest="action", required=True)
    suites = ", ".join(datasets.suite_names())
    for action, summary in ACTIONS.items():
        actions.add_parser(action, help=summary, description=summary).add_argument(
            "names", nargs="*", metavar="NAME", help=f"a dataset, a suite ({suites}), your own file, or all"
        )
    arguments = parser.parse_args(argv)
    asked = arguments.names or ["paper" if arguments.action == "fetch" else "all"]
    sources = datasets.expand([name for item in asked for name in _expand_all(item)])
    if arguments.action == "list":
        return _list(sources)
    if arguments.action == "fetch":
        return _fetch(sources)
    return _verify(sources, must_be_present=set(asked))


def _expand_all(item: str) -> list[str]:
    return datasets.suite_names() if item == "all" else [item]


def _list(sources: list[str]) -> int:
    table = Table("dataset", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in datasets.Shape._fields:
        table.add_column(heading, justify="right")
    table.add_column("status")
    for source in sources:
        known = datasets.entry(source)
        shape = known.shape or _measured_shape(source)
        status = "built in" if not known.files else "downloaded" if _is_present(known) else "not fetched"
        if known.user_file:
            status = "your file"
        status += ", untried" * known.untried + ", capped" * bool(known.max_rows)
        status += ", held out" * known.evaluation_only
        table.add_row(Text(known.name), *(f"{count:,}" for count in shape), status)
    Console().print(table)
    if any(datasets.entry(source).max_rows for source in sources):
        print(f"Capped: a run samples {ADBENCH_MAX_ROWS:,} rows. Held out: never used to choose a setting.")
    print(f"Data folder: {data_dir()}")
    return 0


def _fetch(sources: list[str]) -> int:
    availability = datasets.fetch(
        sources, on_download=lambda file: print(f"fetching {file.name}", flush=True)
    )
    print(f"{len(availability.ready)} of {len(sources)} datasets are ready in {data_dir()}.", flush=True)
    if availability.missing:
        print(datasets.describe_missing(availability.missing), file=sys.stderr)
    return 1 if availability.missing else 0


def _verify(sources: list[str], must_be_present: set[str]) -> int:
    """An absent file is a failure only if its dataset was asked for by name."""
    sound, absent, failures = 0, 0, {}
    for source in sources:
        known = datasets.entry(source)
        if known.user_file:
            datasets.load(source)
        problems = {
            file.path: problem
            for file in known.files
            if os.path.isfile(file.path) and (problem := defect(file, file.path))
        }
        for path, problem in problems.items():
            failures[str(path)] = f"{path} {problem}. Replace it with `icl data fetch {known.name}`."
        if not _is_present(known):
            absent += 1
            if source in must_be_present:
                failures[source] = f"{known.name} is not in {data_dir()}. Run `icl data fetch {known.name}`."
        elif not problems:
            sound += 1
    damaged = len(sources) - sound - absent
    print(f"{counted(sound, 'dataset')} verified, {absent} not fetched, {damaged} damaged.")
    for failure in failures.values():
        print(failure, file=sys.stderr)
    return 1 if failures else 0


def _is_present(known: datasets.Entry) -> bool:
    return all(os.path.isfile(file.path) for file in known.files)


def _measured_shape(source: str) -> datasets.Shape:
    data = datasets.load(source)
    return datasets.Shape(len(data.X), len(data.feature_names), int(data.y.sum()))
