"""Merge results into one ledger: `python -m scripts.export_ledger SOURCE... --out FILE`."""

import argparse
import sys
from pathlib import Path

from icl import datasets
from icl.core.errors import IclError
from icl.core.paths import results_dir
from icl.harness.experiment import experiment_names, load_experiment, runs_of
from icl.harness.ledger import SUFFIX, published_ledger, write_ledger
from icl.harness.record import Record
from icl.harness.staleness import current_records
from icl.harness.store import read_all
from icl.harness.twins import twin_records, twins


def twin_copies(records: list[Record]) -> list[Record]:
    """The listed runs that were made under another name, and ADBench's runs under the paper's names."""
    listed = runs_of(block for name in experiment_names() for block in load_experiment(name).blocks)
    adbench, paper = set(datasets.suite("adbench")), set(datasets.suite("paper"))
    in_paper = (
        twin for run in listed if run.dataset in adbench for twin in twins(run) if twin.dataset in paper
    )
    lacking = {*listed, *in_paper}.difference(record.run for record in records)
    return current_records(
        copy
        for copy, _ in twin_records(records, lacking)
        if copy.measures.keys() >= set(listed.get(copy.run, ()))
    )


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Merge results folders and ledgers into one ledger.")
    parser.add_argument("sources", nargs="*", type=Path, help="default: your results folder")
    parser.add_argument("--out", type=Path, default=published_ledger(), help="default: the published ledger")
    arguments = parser.parse_args(argv)
    if not arguments.out.name.endswith(SUFFIX):
        parser.error(f"--out must end in {SUFFIX}, or a results folder will not see it")
    kept = [arguments.out] if arguments.out.exists() else []
    try:
        records = read_all([*kept, *(arguments.sources or filter(Path.exists, [results_dir()]))])
        current = current_records(records)
        copies = twin_copies(current)
        write_ledger([*current, *copies], arguments.out)
    except IclError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    failed = sum(record.status == "failed" for record in current)
    stale = {record.run for record in records} - {record.run for record in current}
    size = arguments.out.stat().st_size
    print(f"{arguments.out}: {len(current)} runs, {failed} of them failed, {size:,} bytes")
    if copies:
        print(f"Added {len(copies)} copies, for the suites that have the same rows under another name")
    if stale:
        methods = ", ".join(sorted({run.method for run in stale}))
        print(f"Left out {len(stale)} runs of an older revision, older defaults or other data: {methods}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
