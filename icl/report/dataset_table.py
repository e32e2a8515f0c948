"""Datasets as they were used, beside the paper's description."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from icl import datasets
from icl.harness.record import Record
from icl.report.render.outputs import Cell, Score, Table
from icl.report.results import in_paper_order

_COUNTS = ("rows", "features", "anomalies")


def dataset_table(
    stem: str, title: str, names: Iterable[str], records: Iterable[Record], protocol: Mapping[str, Any]
) -> Table:
    """Sizes as the records state them, and the share of test rows that have a copy in training."""
    by_seed: dict[str, dict[int, Record]] = defaultdict(dict)
    for record in records:
        if record.status == "finished" and record.run.protocol == protocol:
            by_seed[record.run.dataset][record.run.seed] = record

    known = {name: datasets.entry(name) for name in datasets.suite("paper")}
    rows: list[list[Cell]] = []
    notes = ["Copied: the percentage of test rows that have an identical row in training."]
    for name in in_paper_order(names):
        splits = [record.data for _, record in sorted(by_seed[name].items())]
        entry = known.get(name)
        printed = entry.paper_shape._asdict() if entry and entry.paper_shape else {}
        ours = splits[0] if splits else {}
        # The paper's count is shown where it differs from ours, or where we have none.
        counts = [
            Score(
                ours.get(key),
                paper=None if ours.get(key) == printed.get(key) else printed.get(key),
                form=",.0f",
            )
            for key in _COUNTS
        ]
        rate = Score(100 * ours["anomalies"] / ours["rows"] if ours else None, form=".2f")
        rows.append([name, *counts, rate, Score.of(100 * split["copied_share"] for split in splits)])
        if entry and entry.note:
            notes.append(f"{name}: {entry.note}")
    columns = ["Dataset", "Rows", "Features", "Anomalies", "Anomalies, %", "Copied, %"]
    notes.insert(0, "The paper's counts are shown only where ours differ or are missing.")
    return Table(stem, title, columns, rows, notes=notes)
