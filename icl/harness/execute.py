"""One run from start to finish: load, split, fit, score, measure."""

from collections.abc import Mapping
from typing import Any

from icl import datasets
from icl.core import clock
from icl.core.arrays import Array
from icl.core.errors import IclError, warn
from icl.core.methods import build_detector
from icl.evaluation.metrics import evaluate
from icl.evaluation.split import Protocol, make_split
from icl.harness import provenance
from icl.harness.file_names import path_fact
from icl.harness.fingerprint import times_of_writing
from icl.harness.generators import seed_generators
from icl.harness.jobs import Job
from icl.harness.measures import Trial, take_measure
from icl.harness.methods import with_inputs
from icl.harness.record import Record
from icl.harness.serialise import plain

_KEPT_BYTES = 1 << 30


class DatasetCache:
    """Keeps what a worker has loaded, up to a gigabyte; the least recently used dataset goes first."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[str, str, int], datasets.Dataset] = {}

    def load(self, job: Job) -> datasets.Dataset:
        seed = job.run.seed if datasets.entry(job.source).seeded else 0
        key = (job.run.dataset, job.checksum, seed)
        data = self._loaded.pop(key, None) or datasets.load(job.source, seed)
        if data.checksum != job.checksum:
            raise IclError(f"The file of {data.name} changed while the runs went on. Repeat the command.")
        while self._loaded and sum(d.X.nbytes for d in (data, *self._loaded.values())) > _KEPT_BYTES:
            del self._loaded[next(iter(self._loaded))]
        self._loaded[key] = data
        return data


def execute(job: Job, data: datasets.Dataset, origin: Mapping[str, Any]) -> tuple[Record, dict[str, Array]]:
    """The finished record, and the per-row arrays to keep beside it."""
    protocol = Protocol(**job.run.protocol)
    split = make_split(data.X, data.y, job.run.seed, protocol, data.max_rows)
    facts = {
        "rows": len(data.X),
        "features": data.X.shape[1],
        "anomalies": int(data.y.sum()),
        "training_rows": len(split.X_train),
        "training_anomalies": int(split.y_train.sum()),
        "test_rows": len(split.X_test),
        "test_anomalies": int(split.y_test.sum()),
        "copied_share": split.copied_share,
        "checksum": data.checksum,
        **path_fact(job.source),
    }
    files = times_of_writing(job.texts)
    seed_generators(job.run.seed)
    detector = build_detector(job.config, job.run.seed)

    start = clock.now()
    detector.fit(split.X_train)
    fitted = clock.since(start)
    arrays: dict[str, Array] = {}
    if protocol.setting == "unsupervised":
        scores = detector.decision_scores_
    else:
        scores, arrays = detector.score_with_details(split.X_test)
    scored = clock.since(start)

    diagnostics = plain(detector.diagnostics())
    device = str(diagnostics.get("device", "cpu")).partition(":")[0]
    metrics, details, measures = _measure(job, Trial(job.run, detector, split, scores, arrays))
    if protocol.validation_share:
        validation = evaluate(split.y_validation, detector.decision_function(split.X_validation))
        metrics |= {f"validation_{name}": value for name, value in validation.items()}
    # A log or a checkpoint changes with every run, and must not make the run that wrote it stale.
    written = {text: None for text, _ in files ^ times_of_writing(job.texts)}
    record = Record(
        run=job.run,
        status="finished",
        metrics={**evaluate(split.y_test, scores), **metrics},
        fit_seconds=round(fitted.wall, 6),
        score_seconds=round(scored.wall - fitted.wall, 6),
        device=device,
        data=facts,
        diagnostics=diagnostics,
        details=details,
        provenance={
            **origin,
            "machine": provenance.machine(device),
            "processor_seconds": round(scored.processor, 3),
            "measure_seconds": round(clock.since(start).wall - scored.wall, 3),
            "finished_at": provenance.timestamp(),
        },
        definition=with_inputs(job.definition, written),
        measures=measures,
    )
    kept = {name: array for name, array in arrays.items() if array.ndim <= 2}
    return record, {**kept, "scores": scores, "y_test": split.y_test, "test_rows": split.test_rows}


def _measure(job: Job, trial: Trial) -> tuple[dict[str, float], dict[str, Any], dict[str, Any]]:
    """The metrics, the details and the configurations of the measures taken."""
    automatic = {name: c for name, c in job.automatic.items() if c["automatic_with"] in trial.arrays}
    metrics, details, taken = {}, {}, {}
    for name, config in {**automatic, **job.measures}.items():
        try:
            values, summary = take_measure(config, trial)
        except Exception as error:
            if name in job.measures:
                raise
            # An automatic measure's failure must not discard a fit that may have taken hours.
            warn(f"The measure {name} failed for {job.run.label} and is left out: {error!r}")
            continue
        metrics.update({key: float(value) for key, value in plain(values).items() if value is not None})
        details[name], taken[name] = plain(summary), config
    return metrics, details, taken
