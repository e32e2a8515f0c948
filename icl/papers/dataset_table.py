"""Table 5: the datasets as they were used, beside the paper's description."""

from collections.abc import Iterable, Mapping
from typing import Any

from icl import datasets
from icl.compare.results import Results
from icl.papers.study import Study, per_protocol
from icl.render.labels import assignments
from icl.render.outputs import Cell, Output, Score, Table

_COUNTS = ("rows", "features", "anomalies")


@per_protocol
def table5(study: Study) -> list[Output]:
    return [dataset_table(study.name, study.title, study.datasets, study.results, study.protocol)]


def dataset_table(
    stem: str, title: str, names: Iterable[str], results: Results, protocol: Mapping[str, Any]
) -> Table:
    """Sizes as the records state them, and the share of test rows that have a copy in training."""
    runs = results.full_frame
    splits = runs[runs["protocol"] == assignments(protocol)].drop_duplicates(["dataset", "seed"])
    by_dataset = dict(iter(splits.sort_values("seed").groupby("dataset")))
    entries = {name: datasets.entry(name) for name in datasets.suite("paper")}
    rows: list[list[Cell]] = []
    notes = [
        "The paper's counts are shown only where ours differ or are missing.",
        "Copied: the percentage of test rows that have an identical row in training.",
    ]
    for name in names:
        entry, own = entries.get(name), by_dataset.get(name, splits.iloc[:0])
        printed = entry.paper_shape._asdict() if entry and entry.paper_shape else {}
        ours = own["record"].iloc[0].data if len(own) else {}
        counts = [
            Score(
                ours.get(key),
                paper=None if ours.get(key) == printed.get(key) else printed.get(key),
                form=",.0f",
            )
            for key in _COUNTS
        ]
        rate = Score(100 * ours["anomalies"] / ours["rows"] if "anomalies" in ours else None, form=".2f")
        rows.append([name, *counts, rate, Score.of(100 * own["copied_share"].dropna())])
        if entry and entry.note:
            notes.append(f"{name}: {entry.note}")
    columns = ["Dataset", "Rows", "Features", "Anomalies", "Anomalies, %", "Copied, %"]
    return Table(stem, title, columns, rows, notes=notes)
