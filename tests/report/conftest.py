import pytest

from icl.harness.record import Record, Run
from icl.papers import printed as papers


def _runs(dataset, method, f1s, settings=None, protocol=None, **changes):
    fields = {
        "status": "finished",
        "fit_seconds": 1.0,
        "score_seconds": 0.5,
        "device": "cpu",
        "data": {"rows": 129, "features": 13, "anomalies": 10, "copied_share": 0.25, "checksum": dataset},
        "diagnostics": {},
        "details": {},
        "provenance": {"commit": "abc", "machine": "desk"},
        **changes,
    }
    return [
        Record(
            Run(dataset, method, seed, settings or {}, protocol or {}),
            metrics={} if f1 is None else {"f1": f1, "auc": 50 + f1 / 2, "average_precision": f1},
            **fields,
        )
        for seed, f1 in enumerate(f1s)
    ]


@pytest.fixture(scope="session")
def runs():
    """Makes one record for each F1, with seeds from 0."""
    return _runs


@pytest.fixture(scope="session")
def papers_cells():
    """Three runs a cell, whose mean and SD are exactly those of Tables 2 and 3."""
    return [
        record
        for dataset in papers.DATASETS
        for method in papers.METHODS
        if (cell := papers.column(method)[dataset, "f1"]).paper is not None
        for record in _runs(dataset, method, [cell.paper + step * cell.paper_sd for step in (-1, 0, 1)])
    ]
