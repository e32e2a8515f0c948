from collections import defaultdict
from statistics import median

import pytest

from icl.harness.costs import CostModel
from icl.harness.ledger import published_ledger, read_ledger


@pytest.mark.skipif(not published_ledger().exists(), reason="needs the published ledger")
def test_a_first_estimate_is_within_a_factor_of_ten_of_the_published_times():
    times = defaultdict(list)
    for record in read_ledger(published_ledger()):
        if record.device == "cpu" and not record.run.settings:
            times[record.run.method, record.run.dataset].append(record)
    ratios = {}
    for cell, records in times.items():
        measured = median(record.fit_seconds + record.score_seconds for record in records)
        estimated = CostModel().prior(records[0].run)
        if max(measured, estimated) > 20:
            ratios[cell] = measured / estimated
    assert {"icl", "dagmm", "fbae", "drocc_arrhythmia"} <= {method for method, _ in ratios}
    assert {cell: ratio for cell, ratio in ratios.items() if not 0.1 < ratio < 10} == {}
