"""Table 5: the datasets as they were used, beside the paper's description."""

from collections import defaultdict

from icl import datasets
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.comparison import protocol_of
from icl.report.outputs import Cell, Output, Score, Table
from icl.report.results import in_paper_order

_COUNTS = ("rows", "features", "anomalies")


def table5(experiment: Experiment, records: list[Record]) -> list[Output]:
    """Sizes as the records state them, and the share of test rows that have a copy in training."""
    protocol = protocol_of(experiment)
    by_seed: dict[str, dict[int, Record]] = defaultdict(dict)
    for record in records:
        if record.status == "finished" and record.run.protocol == protocol:
            by_seed[record.run.dataset][record.run.seed] = record

    known = {name: datasets.entry(name) for name in datasets.suite("paper")}
    rows: list[list[Cell]] = []
    notes = ["Copied: the percentage of test rows that have an identical row in training."]
    for name in in_paper_order(experiment.datasets):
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
    notes.insert(0, "Counts without a bracket equal the paper's.")
    return [Table(experiment.name, experiment.title, columns, rows, notes=notes)]
