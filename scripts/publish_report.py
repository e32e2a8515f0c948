"""Regenerate results/published/, the README's results and the track record from the published ledger."""

import argparse
import json
import re
import sys
from pathlib import Path

from icl.core.errors import IclError
from icl.core.files import write_atomically
from icl.harness.ledger import published_ledger, read_ledger
from icl.harness.staleness import current_records
from icl.papers.emmv import track_record
from icl.render.files import FORMATS, write_files
from icl.report.publish import MORE, published_files, published_report, with_results


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ledger", type=Path, default=published_ledger(), help="the files go beside it")
    parser.add_argument("--readme", type=Path, default=Path(__file__).resolve().parent.parent / "README.md")
    arguments = parser.parse_args(argv)
    folder = arguments.ledger.parent

    report = published_report(current_records(read_ledger(arguments.ledger)))
    verdicts = report.verdicts()
    files = published_files(report, verdicts)
    readme = with_results(arguments.readme.read_text("utf-8"), report.results, verdicts)
    stale = _generated_earlier(folder) - files.keys()

    write_files(files, folder)
    write_atomically(arguments.readme, readme)
    if arguments.ledger == published_ledger():
        record = json.dumps(track_record.measure_track_record(report.results), indent=1)
        write_atomically(Path(track_record.__file__).with_name(track_record.FILE), record + "\n")
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    print(f"Wrote {len(files)} files to {folder}, and {arguments.readme}.")


def _generated_earlier(folder: Path) -> set[str]:
    """All of `MORE`, and what the folder's last index links to. Other files are not ours to remove."""
    index = folder / "README.md"
    stems = re.findall(r"\]\(([\w.-]+)\.(?:md|png)\)", index.read_text("utf-8")) if index.exists() else []
    more = {f"{MORE}/{path.name}" for path in (folder / MORE).glob("*.*")}
    return more | {f"{stem}.{suffix}" for stem in stems for suffix in FORMATS}


if __name__ == "__main__":
    try:
        main()
    except IclError as error:
        sys.exit(f"error: {error}")
