"""What a worker answers to a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from icl.harness import provenance
from icl.harness.jobs import Job
from icl.harness.record import Record


@dataclass(frozen=True)
class Outcome:
    record: Record
    #: The run failed because its input or settings cannot be used.
    refused: bool = False
    #: Why a finished run could not be stored in full.
    storage_error: str | None = None


def failure(job: Job, error: str, origin: Mapping[str, Any], refused: bool = False) -> Outcome:
    record = Record(
        run=job.run,
        status="failed",
        metrics={},
        fit_seconds=0.0,
        score_seconds=0.0,
        device="",
        data={"checksum": job.checksum},
        diagnostics={},
        details={},
        provenance={**origin, "machine": provenance.processor(), "finished_at": provenance.timestamp()},
        error=error,
        definition=job.definition,
    )
    return Outcome(record, refused)
