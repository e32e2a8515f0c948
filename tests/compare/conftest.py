import pytest

from icl.harness.record import Record, Run


def _records(method, aucs, settings=None, protocol=None, seconds=1.0, **changes):
    """`aucs` maps each dataset to an AUC for each seed, or None for a failure. F1 is 100 minus the AUC."""
    return [
        Record(
            Run(dataset, method, seed, settings or {}, protocol or {}),
            **{
                "status": "failed" if auc is None else "finished",
                "metrics": {} if auc is None else {"auc": auc, "f1": 100 - auc, "average_precision": auc / 2},
                "fit_seconds": 0.75 * seconds,
                "score_seconds": 0.25 * seconds,
                "device": "cpu",
                "data": {"rows": 129, "features": 13, "copied_share": 0.25, "checksum": dataset},
                "diagnostics": {},
                "details": {},
                "provenance": {"machine": "desk"},
                "error": "ValueError: no luck" if auc is None else None,
                **changes,
            },
        )
        for dataset, values in aucs.items()
        for seed, auc in enumerate(values)
    ]


@pytest.fixture(scope="session")
def records():
    return _records


@pytest.fixture(scope="session")
def runs():
    """Makes one record for each F1, with seeds from 0."""
    return lambda dataset, method, f1s, *rest, **changes: _records(
        method, {dataset: [100 - f1 for f1 in f1s]}, *rest, **changes
    )
