"""The one DataFrame of runs, from which every report is drawn."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from icl.core.files import write_atomically
from icl.core.methods import method_names
from icl.harness.methods import Method
from icl.harness.record import Record, Run
from icl.render.formats import csv_text
from icl.render.labels import METRICS, assignments

RUNS_CSV = "runs.csv"
#: The columns of runs.csv. The metrics that measures added follow them.
COLUMNS = (
    *("dataset", "method", "variant", "seed", *METRICS, "fit_seconds", "score_seconds", "device"),
    *("copied_share", "subsampled_rows", "commit", "machine"),
)
#: What reports need besides. `settings` and `protocol` are the two halves of `variant`, as they are typed,
#: and `name` is the method with its settings. `stored` marks the project's published runs among a user's.
#: Two runs' `seconds` may be compared if they have the same `timer`. `record` has everything else.
INTERNAL = ("settings", "protocol", "name", "stored", "failed", "seconds", "timer", "timed_here", "record")
_TYPES = {
    **dict.fromkeys((*METRICS, "fit_seconds", "score_seconds", "copied_share", "seconds"), float),
    **dict.fromkeys(("stored", "failed", "timed_here"), bool),
    **{"seed": int, "subsampled_rows": "Int64"},
}


def runs_frame(
    records: Iterable[Record], stored: Iterable[Record] = (), failed: bool = False
) -> pd.DataFrame:
    """A row for each finished run, sorted by dataset, method, variant and seed.

    With `failed`, each run that has only failed has a row too, without metrics.
    """
    every = [*((record, False) for record in records), *((record, True) for record in stored)]
    kept = [pair for pair in every if pair[0].status == "finished"]
    if failed and len(kept) < len(every):
        finished = {record.run for record, _ in kept}
        kept += {pair[0].run: pair for pair in every if pair[0].run not in finished}.values()
    rows = [_row(*pair) for pair in kept]
    added = sorted({name for row in rows for name in row} - {*COLUMNS, *INTERNAL})
    frame = pd.DataFrame(rows, columns=[*COLUMNS, *added, *INTERNAL]).astype(_TYPES)
    return frame.sort_values(["dataset", "method", "variant", "seed"], ignore_index=True)


def name_of(run: Run) -> str:
    return f"{run.method} {assignments(run.settings)}".strip()


def run_name(method: str, settings: Mapping[str, Any] | None = None) -> str:
    """The `name` of a method's runs with these settings. A setting at its default value is no part of it."""
    if settings and method in method_names():
        settings = Method.named(method).changes(settings)
    return f"{method} {assignments(settings or {})}".strip()


def runs_csv(runs: pd.DataFrame) -> str:
    shown = runs.drop(columns=list(INTERNAL)).astype(object)
    return csv_text([list(shown.columns), *shown.where(shown.notna(), None).to_numpy().tolist()])


def write_runs_csv(records: Sequence[Record], folder: Path) -> Path:
    write_atomically(folder / RUNS_CSV, runs_csv(runs_frame(records)))
    return folder / RUNS_CSV


def _row(record: Record, is_stored: bool) -> dict[str, object]:
    run = record.run
    return {
        **(record.metrics if record.status == "finished" else {}),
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
        "name": name_of(run),
        "stored": is_stored,
        "failed": record.status != "finished",
        "seconds": record.seconds,
        "timer": record.provenance.get("machine") or "",
        "timed_here": not is_stored or bool(record.provenance.get("retimed")),
        "record": record,
    }
