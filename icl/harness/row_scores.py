"""A stored run's score for each test row. A ledger holds none, so its runs are repeated to get them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from icl import datasets
from icl.core.arrays import Array
from icl.core.errors import IclError, InputError
from icl.core.methods import method_names
from icl.core.paths import results_dir
from icl.harness.durations import format_duration
from icl.harness.jobs import Job
from icl.harness.progress import say
from icl.harness.provenance import timestamp
from icl.harness.record import Record
from icl.harness.session import complete, plan, records_of
from icl.harness.store import load_scores, record_path

#: Two runs agree if their AUCs differ by less than this, which is half of the last digit that tables show.
SAME_AUC = 0.05
_LONG_SECONDS = 10


def row_scores(record: Record) -> dict[str, Array]:
    """A run's `test_rows`, `y_test` and `scores`: read if they are kept, else recomputed.

    Raises `IclError` if the recomputed scores do not give the record's AUC.
    """
    folder, run = results_dir(), record.as_stored().run
    if record.status != "finished":
        raise InputError(f"{run.label} has no scores, because it failed: {record.error}")
    if (arrays := _kept(record)) and _gives_auc_of(record, arrays):
        return arrays
    [job] = jobs_of([record])
    if not any(map(_kept, records_of([job], folder))):
        if record.seconds > _LONG_SECONDS:
            say(
                f"The scores of {run.label} are not kept. It took {format_duration(record.seconds)} "
                f"on {record.provenance.get('machine')}, and is now repeated. Ctrl-C stops it."
            )
        # A record without its scores would count as done.
        job = replace(job, since=timestamp())
        progress = complete([job], folder)
        if progress.interrupted:
            raise KeyboardInterrupt
        if progress.failed:
            raise IclError(f"Cannot recompute the scores of {run.label}: {progress.failed[0].error}")
    [fresh] = records_of([job], folder)
    arrays = load_scores(fresh, folder)
    if not _gives_auc_of(record, arrays):
        raise IclError(
            f"{run.label} gives an AUC of {fresh.metrics['auc']:.2f} here, but {record.metrics['auc']:.2f} "
            "is stored. Training a network can end elsewhere on another processor. "
            f"This machine's scores are in {record_path(fresh, folder).with_suffix('.npz')}."
        )
    return arrays


def jobs_of(records: Sequence[Record]) -> list[Job]:
    """The jobs that repeat these runs. A record of another version of the method or data is refused."""
    records = [record.as_stored() for record in records]
    methods = method_names()
    for run in (record.run for record in records if record.run.method not in methods):
        raise InputError(
            f"Cannot repeat {run.label}: no YAML file defines {run.method}. Name its folder with "
            "--config-dir or ICL_CONFIG_DIR; for a detector object, call icl.benchmark with rerun=True."
        )
    jobs, missing = plan({record.run: () for record in records})
    if missing:
        raise datasets.MissingDataError(datasets.describe_missing(missing))
    by_run = {job.run: job for job in jobs}
    for record in (record for record in records if not by_run[record.run].describes(record)):
        raise InputError(
            f"Cannot repeat {record.run.label}: its method's code or settings, or its data, have changed. "
            f"It was made at commit {record.provenance.get('commit')}."
        )
    return jobs


def _kept(record: Record) -> dict[str, Array]:
    with suppress(InputError):
        return load_scores(record)
    return {}


def _gives_auc_of(record: Record, arrays: dict[str, Array]) -> bool:
    from icl.evaluation.metrics import evaluate

    auc = evaluate(arrays["y_test"], arrays["scores"]).get("auc", 0.0)
    return abs(auc - record.metrics.get("auc", 0.0)) < SAME_AUC
