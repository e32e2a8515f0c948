"""runs.csv: one row for each finished run."""

from collections.abc import Iterable
from pathlib import Path

from icl.core.files import write_atomically
from icl.harness.record import Record
from icl.report.formats import csv_text
from icl.report.labels import METRICS

RUNS_CSV = "runs.csv"


def runs_csv(records: Iterable[Record]) -> str:
    """The fixed columns, then whatever other metrics the runs' measures added."""
    finished = [record for record in records if record.status == "finished"]
    finished.sort(
        key=lambda record: (record.run.dataset, record.run.method, record.run.variant, record.run.seed)
    )
    others = sorted({metric for record in finished for metric in record.metrics} - set(METRICS))
    header = [
        *("dataset", "method", "variant", "seed", *METRICS, "fit_seconds", "score_seconds", "device"),
        *("copied_share", "subsampled_rows", "commit", "machine", *others),
    ]
    rows = [
        [
            record.run.dataset,
            record.run.method,
            record.run.variant,
            record.run.seed,
            *(record.metrics.get(metric) for metric in METRICS),
            record.fit_seconds,
            record.score_seconds,
            record.device,
            record.data.get("copied_share"),
            record.diagnostics.get("subsampled_rows") or None,
            record.provenance.get("commit"),
            record.provenance.get("machine"),
            *(record.metrics.get(metric) for metric in others),
        ]
        for record in finished
    ]
    return csv_text([header, *rows])


def write_runs_csv(records: Iterable[Record], folder: Path) -> Path:
    write_atomically(folder / RUNS_CSV, runs_csv(records))
    return folder / RUNS_CSV
