"""The one DataFrame of runs, from which every report is drawn."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from icl.core.files import write_atomically
from icl.harness.record import Record
from icl.render.formats import csv_text
from icl.render.labels import METRICS, assignments

RUNS_CSV = "runs.csv"
#: The columns of runs.csv. The metrics that measures added follow them.
COLUMNS = (
    *("dataset", "method", "variant", "seed", *METRICS, "fit_seconds", "score_seconds", "device"),
    *("copied_share", "subsampled_rows", "commit", "machine"),
)
#: What reports need besides. `settings` and `protocol` are the two halves of `variant`, as they are typed.
#: `stored` marks the project's published runs among a user's, and `record` has everything else.
INTERNAL = ("settings", "protocol", "stored", "record")
_TYPES = {
    **dict.fromkeys((*METRICS, "fit_seconds", "score_seconds", "copied_share"), float),
    **{"seed": int, "subsampled_rows": "Int64", "stored": bool},
}


def runs_frame(records: Iterable[Record], stored: Iterable[Record] = ()) -> pd.DataFrame:
    """A row for each finished run, sorted by dataset, method, variant and seed."""
    rows = [
        _row(record, is_stored)
        for is_stored, group in ((False, records), (True, stored))
        for record in group
        if record.status == "finished"
    ]
    added = sorted({name for row in rows for name in row} - {*COLUMNS, *INTERNAL})
    frame = pd.DataFrame(rows, columns=[*COLUMNS, *added, *INTERNAL]).astype(_TYPES)
    return frame.sort_values(["dataset", "method", "variant", "seed"], ignore_index=True)


def runs_csv(runs: pd.DataFrame) -> str:
    shown = runs.drop(columns=list(INTERNAL)).astype(object)
    return csv_text([list(shown.columns), *shown.where(shown.notna(), None).to_numpy().tolist()])


def write_runs_csv(records: Sequence[Record], folder: Path) -> Path:
    write_atomically(folder / RUNS_CSV, runs_csv(runs_frame(records)))
    return folder / RUNS_CSV


def _row(record: Record, is_stored: bool) -> dict[str, object]:
    run = record.run
    return {
        **record.metrics,
        "dataset": run.dataset,
        "method": run.method,
        "variant": run.variant,
        "seed": run.seed,
        "fit_seconds": record.fit_seconds,
        "score_seconds": record.score_seconds,
        "device": record.device,
        "copied_share": record.data.get("copied_share"),
        "subsampled_rows": record.diagnostics.get("subsampled_rows") or None,
        "commit": record.provenance.get("commit"),
        "machine": record.provenance.get("machine"),
        "settings": assignments(run.settings),
        "protocol": assignments(run.protocol),
        "stored": is_stored,
        "record": record,
    }
