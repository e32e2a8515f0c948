"""Check a contributed ledger by redoing a random sample: `python -m scripts.check_ledger LEDGER`."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from icl.core.configs import using_config_dir
from icl.core.errors import IclError, InputError
from icl.harness.durations import format_duration, parse_duration
from icl.harness.ledger import read_ledger
from icl.harness.record import Record
from icl.harness.row_scores import SAME_AUC, jobs_of
from icl.harness.session import complete, conclude, records_of
from icl.harness.twins import RUN_ON
from icl.render.labels import METRICS


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Check a ledger by redoing a random sample of its runs.")
    parser.add_argument("ledger", type=Path)
    parser.add_argument("--config-dir", metavar="DIR", help="the contributor's folder, whose code is run")
    parser.add_argument("--sample", type=int, default=10, help="runs of each method (default: 10)")
    parser.add_argument("--longest", default="none", help="leave out longer runs, such as 5m")
    parser.add_argument("--tolerance", type=float, default=SAME_AUC, help="in points (default: %(default)s)")
    arguments = parser.parse_args(argv)
    try:
        with using_config_dir(arguments.config_dir):
            records = [record for record in read_ledger(arguments.ledger) if record.status == "finished"]
            jobs_of(records)  # Refuses any run that is not of today's method and data.
            sample = _sample(records, arguments.sample, parse_duration("--longest", arguments.longest))
            return _compare(sample, _redo(sample), arguments.tolerance)
    except IclError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def _sample(records: list[Record], size: int, longest: float) -> list[Record]:
    """Unseeded, so that a contributor cannot know which runs will be checked."""
    sample = []
    for method in sorted({record.run.method for record in records}):
        own = [r for r in records if r.run.method == method and RUN_ON not in r.provenance]
        affordable = [record for record in own if record.seconds <= longest]
        sample += (drawn := random.sample(affordable, max(min(size, len(affordable)), 0)))
        if not drawn:
            raise InputError(f"No run of {method} would be checked. Raise --sample or --longest.")
    if not sample:
        raise InputError("The ledger has no finished run. Export it again.")
    seconds = format_duration(sum(record.seconds for record in sample))
    print(f"Redoing {len(sample)} of {len(records)} runs, which took the contributor {seconds}.", flush=True)
    return sample


def _redo(sample: list[Record]) -> list[Record]:
    """In an empty folder, so that nothing stored is reused."""
    jobs = jobs_of(sample)
    with tempfile.TemporaryDirectory() as folder:
        conclude(complete(jobs, Path(folder)))
        return records_of(jobs, Path(folder))


def _compare(sample: list[Record], redone: list[Record], tolerance: float) -> int:
    fresh, passed = {record.run: record.metrics for record in redone if record.status == "finished"}, 0
    for record in sample:
        ours = fresh.get(record.run, {})
        pairs = {
            METRICS[key]: (record.metrics.get(key, float("nan")), ours[key]) for key in METRICS if key in ours
        }
        gaps = [abs(given - found) for given, found in pairs.values()]
        agrees = record.run in fresh and all(gap < tolerance for gap in gaps)
        passed += agrees
        numbers = ", ".join(f"{name} {given:.2f} -> {found:.2f}" for name, (given, found) in pairs.items())
        print(f"{'pass' if agrees else 'FAIL'}  {record.run.label}: {numbers or 'it did not finish'}")
    print(f"{passed} of {len(sample)} runs agree within {tolerance:g} points.")
    return int(passed < len(sample))


if __name__ == "__main__":
    sys.exit(main())
