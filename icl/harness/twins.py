"""Datasets of different suites that hold the same rows, such as wine and adbench_wine, share their runs.

A run keeps the name and the checksum under which it was made. Its twin gets a copy of its record.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from icl import datasets
from icl.harness.record import Record, Run, canonical

#: The key of a copy's provenance that names the dataset on which the run was made.
RUN_ON = "run_on"


def twins(run: Run, measures: Mapping[str, object] | None = None) -> list[Run]:
    """The same run under each other name that gives the same split."""
    # A measure may have settings for particular datasets, which it knows by name.
    names = _equal_datasets().get(run.dataset, [])
    if not names or (measures and any(f'"{name}"' in canonical(measures) for name in names)):
        return []
    # These two protocols ignore a dataset's own cap on its rows.
    ignores_cap = run.protocol.get("setting") == "dte" or "max_rows" in run.protocol
    return [
        replace(run, dataset=name)
        for name in names
        if name != run.dataset
        and (ignores_cap or datasets.entry(name).max_rows == datasets.entry(run.dataset).max_rows)
    ]


def twin_records(records: Iterable[Record], wanted: Iterable[Run]) -> list[tuple[Record, Record]]:
    """A copy for each wanted run that `records` has finished under another name, with its original."""
    wanted, checksum = set(wanted), cache(datasets.checksum)
    pairs = []
    for record in records if wanted else ():
        if record.status != "finished" or RUN_ON in record.provenance:
            continue
        for run in wanted.intersection(twins(record.run, record.measures)):
            if record.data.get("checksum") == checksum(record.run.dataset):
                data = {**record.data, "checksum": checksum(run.dataset)}
                provenance = {**record.provenance, RUN_ON: record.run.dataset}
                pairs.append((replace(record, run=run, data=data, provenance=provenance), record))
    return pairs


def with_twin_names(names: Iterable[str]) -> set[str]:
    return {twin for name in names for twin in _equal_datasets().get(name, [name])}


@cache
def _equal_datasets() -> dict[str, list[str]]:
    """For each dataset that has a twin, all the names of its rows."""
    groups = defaultdict(list)
    for name in datasets.names():
        groups[datasets.entry(name).same_as or name].append(name)
    return {name: group for group in groups.values() if len(group) > 1 for name in group}
