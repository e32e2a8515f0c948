import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icl.core.errors import InputError
from icl.harness.ledger import read_ledger, write_ledger
from icl.harness.record import Run
from icl.harness.serialise import from_json, plain, to_json
from icl.harness.staleness import current_records
from icl.harness.store import load_records, load_scores, record_path, save_record

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_version_1_of_the_record_and_the_ledger_can_be_read():
    text = (FIXTURES / "record_v1.json").read_text()
    record = from_json(text)
    assert (record.run, record.metrics["f1"]) == (Run("wine", "knn", 0), 90)
    assert json.loads(to_json(record)) == json.loads(text)
    assert record in read_ledger(FIXTURES / "ledger_v1.jsonl.gz")
    assert record_path(record, Path()).as_posix() == "runs/wine/knn/default/seed0-ed35900888c8.json"


@given(st.recursive(st.floats() | st.text() | st.integers(), lambda inner: st.lists(inner, max_size=3)))
def test_details_always_become_strict_json(value):
    assert json.loads(json.dumps(plain(value), allow_nan=False)) == plain(value)


def test_numpy_values_become_plain():
    assert (
        json.dumps(plain({1: np.array([np.nan, 2]), "b": np.bool_(True)})) == '{"1": [null, 2.0], "b": true}'
    )


def test_folders_merge_by_copying_and_a_failure_never_replaces_a_result(tmp_path, make_record):
    ours = [make_record(seed=0), make_record(seed=1, measures={"extra": {}})]
    theirs = [
        make_record(seed=0, status="failed", time="9"),
        make_record(seed=1, time="9"),
        make_record(seed=2),
    ]
    for name, records in (("ours", ours), ("theirs", theirs)):
        for record in records:
            save_record(record, tmp_path / name)
    shutil.copytree(tmp_path / "theirs", tmp_path / "ours", dirs_exist_ok=True)
    assert load_records(tmp_path / "ours") == [*ours, theirs[2]]


def test_names_cannot_lead_out_of_the_folder(tmp_path, make_record):
    record = make_record(dataset="../../up", method="a/b")
    save_record(record, tmp_path, {"scores": np.arange(3)})
    assert ".." not in record_path(record, tmp_path).parts
    assert load_records(tmp_path) == [record]
    assert load_scores(record, tmp_path)["scores"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("change", [{"revision": 2}, {"defaults": {"k": 6}}, {"checksum": "b"}])
def test_stale_records_are_never_mixed_with_newer_ones(make_record, change):
    old = [make_record(seed=0), make_record(seed=1), make_record(settings={"other": 1})]
    new, unrelated = make_record(time="2", **change), make_record("wbc", "lof")
    assert current_records([*old, new, unrelated]) == [unrelated, new]


def test_a_variant_or_a_setting_added_to_the_class_makes_nothing_stale(make_record):
    records = [make_record(), make_record(seed=1, time="2", defaults={"k": 5, "new": 0})]
    records.append(make_record(settings={"k": 1}, time="3"))
    assert current_records(records) == records


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"version":1', '"version":2'),
        lambda text: text.replace('"f1":50.0', '"f1":NaN'),
        lambda text: text.replace('"seed":0', '"seed":"0"'),
        lambda text: text.replace('"rows"', '"r"'),
    ],
)
def test_a_damaged_record_is_named_and_skipped(tmp_path, make_record, capsys, damage):
    bad, good = make_record(), make_record(seed=1)
    for record in (bad, good):
        save_record(record, tmp_path)
    path = record_path(bad, tmp_path)
    path.write_text(damage(path.read_text()))
    assert load_records(tmp_path) == [good]
    assert f"damaged record {path}" in capsys.readouterr().err


def test_a_ledgers_bytes_depend_only_on_its_records(tmp_path, make_record):
    records = [make_record(seed=seed) for seed in range(12)]
    write_ledger(records, tmp_path / "a.jsonl.gz")
    write_ledger(reversed(records), tmp_path / "b.jsonl.gz")
    content = (tmp_path / "a.jsonl.gz").read_bytes()
    assert content == (tmp_path / "b.jsonl.gz").read_bytes()
    assert content[4:8] == bytes(4), "gzip's time stamp"
    assert load_records(tmp_path) == records


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"<html>", lambda b: gzip.compress(b"{}\n")])
def test_a_damaged_ledger_is_an_error(tmp_path, make_record, damage):
    path = tmp_path / "a.jsonl.gz"
    write_ledger([make_record()], path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="Cannot read the ledger"):
        load_records(path)


def test_exporting_merges_folders_and_ledgers_into_what_is_there(tmp_path, make_record, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    from export_ledger import main

    records, out = [make_record(seed=seed) for seed in range(3)], tmp_path / "out.jsonl.gz"
    write_ledger(records[:1], out)
    write_ledger(records[:2], tmp_path / "other.jsonl.gz")
    save_record(records[2], tmp_path / "folder")
    assert main([str(tmp_path / "other.jsonl.gz"), str(tmp_path / "folder"), "--out", str(out)]) == 0
    assert read_ledger(out) == records
    assert main([str(tmp_path / "absent"), "--out", str(out)]) == 1
    assert read_ledger(out) == records
