import json

import pytest

from icl.core.paths import results_dir
from icl.harness.experiment import load_experiment
from icl.harness.store import load_records

pytestmark = pytest.mark.usefixtures("inline_workers")


def test_a_sweep_records_its_training_anomalies_and_keeps_one_test_set(icl):
    icl("run -m dataset=wbc method=random protocol.contamination=0,0.02,0.09")
    counts = [(r.data["training_anomalies"], r.data["test_anomalies"]) for r in load_records()]
    assert sorted(counts) == [(0, 3), (4, 3), (18, 3)]


def test_the_blocks_of_an_experiment_share_a_test_set_unless_they_name_a_protocol(own_configs):
    protocols = ["{contamination: 0}", "{contamination: 0.05}", "paper"]
    blocks = [f"  - {{datasets: [wbc], methods: [knn], protocol: {protocol}}}\n" for protocol in protocols]
    (own_configs / "experiment").mkdir(exist_ok=True)
    (own_configs / "experiment/levels.yaml").write_text("draw: a.b\nruns:\n" + "".join(blocks))
    highest = [block.protocol.get("max_contamination") for block in load_experiment("levels").blocks]
    assert highest == [0.05, 0.05, None]


def test_a_share_that_adds_no_anomaly_is_refused(icl):
    assert "adds no anomaly" in icl("run dataset=wine method=random protocol.contamination=0.005", status=1)


def test_a_contaminated_record_without_its_count_is_not_reused(icl):
    icl(command := "run dataset=wine method=random protocol.contamination=0.05")
    record = json.loads((file := next(results_dir().rglob("seed*.json"))).read_text())
    del record["data"]["training_anomalies"]
    file.write_text(json.dumps(record))
    assert "0 already stored" in icl(command)
    assert load_records()[0].data["training_anomalies"] == 3
