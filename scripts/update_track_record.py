"""Regenerate the track record that `icl select` shows, from the published ledger."""

import argparse
import json
import sys
from pathlib import Path

from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.harness.ledger import published_ledger
from icl.harness.store import load_records
from icl.papers.emmv import track_record


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="other ledgers or results folders")
    parser.add_argument("--out", type=Path, default=Path(track_record.__file__).with_name(track_record.FILE))
    arguments = parser.parse_args(argv)
    record = track_record.measure_track_record(load_records(*(arguments.sources or [published_ledger()])))
    write_atomically(arguments.out, json.dumps(record, indent=1) + "\n")
    print(f"Wrote {arguments.out}: {record['coverage']}.")


if __name__ == "__main__":
    try:
        main()
    except IclError as error:
        sys.exit(f"error: {error}")
