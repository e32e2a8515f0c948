"""Where the runs came from, and which of them failed."""

from collections import Counter, defaultdict

from icl.harness.record import Record
from icl.report.render.outputs import Cell, Output, Section, Table

_LONGEST_ERROR = 200


def run_summary(records: list[Record]) -> Section:
    origins: Counter[tuple[str, ...]] = Counter()
    failures: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in records:
        if record.status == "finished":
            origin = (record.provenance.get("machine"), record.device, record.provenance.get("commit"))
            origins[tuple(str(part or "unknown") for part in origin)] += 1
        else:
            failures[record.run.dataset, record.run.method, record.run.variant].append(record)

    rows: list[list[Cell]] = [[*origin, count] for origin, count in sorted(origins.items())]
    outputs: list[Output] = [
        Table("provenance", "Where the runs were made", ["Machine", "Device", "Commit", "Runs"], rows)
    ]
    if failures:
        rows = [
            [*key, len(failed), (failed[0].error or "")[:_LONGEST_ERROR]]
            for key, failed in sorted(failures.items())
        ]
        outputs.append(
            Table("failures", "Failed runs", ["Dataset", "Method", "Variant", "Runs", "First error"], rows)
        )
    return Section("runs", "The runs", outputs)
