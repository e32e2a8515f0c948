import pytest

from icl.harness.record import Record, Run


def _records(method, aucs, settings=None, protocol=None, seconds=1.0, data=None):
    """`aucs` maps each dataset to a value for each seed: an AUC, a dict of metrics, or None for a failure."""
    return [
        Record(
            Run(dataset, method, seed, settings or {}, protocol or {}),
            status="failed" if auc is None else "finished",
            metrics={} if auc is None else auc if isinstance(auc, dict) else {"auc": auc, "f1": 100 - auc},
            fit_seconds=0.75 * seconds,
            score_seconds=0.25 * seconds,
            device="cpu",
            data={"rows": 129, "features": 13, "copied_share": 0.0, **(data or {})},
            diagnostics={},
            details={},
            provenance={"machine": "desk"},
            error="ValueError: no luck" if auc is None else None,
        )
        for dataset, values in aucs.items()
        for seed, auc in enumerate(values)
    ]


@pytest.fixture(scope="session")
def records():
    return _records
