"""Take runs from the published ledger instead of repeating them. No shipped detector is imported."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from icl import datasets
from icl.harness.jobs import Job
from icl.harness.ledger import read_ledger
from icl.harness.measures import measure_config
from icl.harness.methods import Method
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
    method, checksum, measure = cache(Method.named), cache(datasets.checksum), cache(measure_config)

    def is_current(record: Record) -> bool:
        run = record.run
        definition = method(run.method).definition_without_import(run.settings)
        measures = {name: measure(name) for name in runs[run]}
        return Job(run, "", checksum(run.dataset), {}, definition, measures, {}).is_done_by(record)

    copies = [copy for copy, _ in twin_records(records, or_twins)]
    return {record.run: record for record in [*copies, *records] if record.run in runs and is_current(record)}
