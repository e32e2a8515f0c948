"""Take runs from the published ledger instead of repeating them. No shipped detector is imported."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from icl import datasets
from icl.harness.jobs import Planner
from icl.harness.ledger import read_ledger
from icl.harness.record import Record, Run
from icl.harness.twins import twin_records, with_twin_names


def published_runs(
    ledger: Path, runs: Mapping[Run, Sequence[str]], or_twins: Iterable[Run] = ()
) -> dict[Run, Record]:
    """The finished records of these runs that have their measures, and today's method and data.

    Those of `or_twins` may have been made under another suite's name.
    """
    names = {run.dataset for run in runs}.intersection(datasets.names())
    records = read_ledger(ledger, with_twin_names(names)) if names else []
    planner, copies = Planner(), [copy for copy, _ in twin_records(records, or_twins)]
    return {
        record.run: record
        for record in [*copies, *records]
        if (run := record.run) in runs and planner.outline(run, run.dataset, runs[run]).is_done_by(record)
    }
