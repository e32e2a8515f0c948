"""Keep runs of an older revision, older defaults or other data out of the reports."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from icl.harness.methods import same_definition
from icl.harness.record import Record, Run, canonical


def current_records(records: Iterable[Record]) -> list[Record]:
    """One record per run, all of them from each method's and each dataset's latest version.

    The latest version is that of the finished record last computed or reused. Judging by the records alone
    lets a report be drawn where neither the detectors' code nor the datasets are at hand.
    """
    newest_first = sorted(records, key=recency, reverse=True)
    checksums: dict[str, Any] = {}
    methods: dict[str, _LatestMethod] = defaultdict(_LatestMethod)
    chosen: dict[Run, Record] = {}
    for record in newest_first:
        checksum = record.data.get("checksum")
        same_data = checksums.setdefault(record.run.dataset, checksum) == checksum
        if methods[record.run.method].admits(record) and same_data:
            rival = chosen.setdefault(record.run, record)
            if record.status == "finished" and record.measures.keys() > rival.measures.keys():
                chosen[record.run] = record
    return sorted(chosen.values(), key=lambda record: record.run.key)


def recency(record: Record) -> tuple[bool, str, float]:
    """The time of the fit only breaks ties, so that the choice does not depend on the order of the files."""
    stamp = record.provenance.get("reused_at", record.provenance.get("finished_at", ""))
    return record.status == "finished", str(stamp), record.fit_seconds


class _LatestMethod:
    """A method's revision and defaults, pieced together from its records, newest first."""

    def __init__(self) -> None:
        self._definition: dict[str, Any] | None = None
        self._verdicts: dict[str, bool] = {}

    def admits(self, record: Record) -> bool:
        key = canonical([record.definition, record.run.settings])
        if key not in self._verdicts:
            self._verdicts[key] = self._agrees(record)
        return self._verdicts[key]

    def _agrees(self, record: Record) -> bool:
        settings = dict(record.definition.get("settings", {}))
        settings.update(settings.pop("**", {}))
        defaults = {key: value for key, value in settings.items() if key not in record.run.settings}
        definition = {**record.definition, "settings": defaults}
        if self._definition is None:
            self._definition = definition
        if not same_definition(self._definition, definition):
            return False
        for key in ("settings", "inputs"):
            self._definition[key] = {**definition.get(key, {}), **self._definition.get(key, {})}
        return True
