import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from icl import benchmark, datasets
from icl.core.paths import results_dir
from icl.datasets import catalogue
from icl.harness import twins as twins_module
from icl.harness.ledger import published_ledger, read_ledger, write_ledger
from icl.harness.record import Run
from icl.harness.store import load_records, load_scores
from icl.harness.twins import RUN_ON, twin_records, twins
from scripts import export_ledger


def test_the_catalogue_names_exactly_the_datasets_that_are_equal(real_data):
    first = {}
    for known in map(datasets.entry, datasets.names()):
        alike = [name for name in datasets.names() if datasets.entry(name).shape == known.shape]
        if known.shape and len(alike) > 1:
            data = datasets.load(known.name)
            name = first.setdefault((data.X.tobytes(), data.y.tobytes()), known.name)
            assert name == (known.same_as or known.name)
        else:
            assert not known.same_as


@pytest.mark.parametrize(
    ("run", "measures", "names"),
    [
        (Run("pima", "knn", 0), {}, ["goix_pima", "adbench_pima"]),
        (Run("adbench_wine", "knn", 0), {}, ["wine"]),
        (Run("ionosphere", "knn", 0), {}, []),
        (Run("shuttle", "knn", 0), {}, []),
        (Run("shuttle", "knn", 0, protocol={"setting": "dte"}), {}, ["adbench_shuttle"]),
        (Run("shuttle", "knn", 0, protocol={"max_rows": 500}), {}, ["adbench_shuttle"]),
        (Run("annthyroid", "knn", 0), {"emmv": {"always_subsampled": ["goix_annthyroid"]}}, []),
    ],
)
def test_a_twin_has_the_same_split(run, measures, names):
    assert [twin.dataset for twin in twins(run, measures)] == names


def test_published_runs_that_were_made_under_both_names_agree():
    records = read_ledger(published_ledger(), ["wine", "adbench_wine", "thyroid", "adbench_thyroid"])
    made = {r.run: r for r in records if r.run.method == "iforest" and RUN_ON not in r.provenance}
    pairs = twin_records(made.values(), made)
    assert len(pairs) >= 10
    for copy, _ in pairs:
        assert (copy.metrics["auc"], copy.data["checksum"]) == (
            pytest.approx(made[copy.run].metrics["auc"]),
            made[copy.run].data["checksum"],
        )


@pytest.fixture
def built_in_twin(monkeypatch):
    """adbench_wine, without its file."""
    entries = dict(catalogue._entries())
    entries["adbench_wine"] = replace(entries["adbench_wine"], recipe="wine", files=())
    monkeypatch.setattr(catalogue, "_entries", lambda: entries)
    twins_module._equal_datasets.cache_clear()


def test_a_run_is_made_once_for_both_names(icl, fits, inline_workers, built_in_twin):
    icl("run dataset=adbench_wine method=troubled seeds=1")
    icl("run -m dataset=wine,adbench_wine method=troubled seeds=2")
    assert sorted(seed for _, seed in fits()) == [0, 1]
    records = load_records()
    assert [r.provenance.get(RUN_ON) for r in records] == [None, "wine", "adbench_wine", None]
    assert np.array_equal(load_scores(records[0])["scores"], load_scores(records[2])["scores"])


class Column:
    """Scores by the column that a variable names, which no fingerprint sees. Its list may run out."""

    def fit(self, X):
        first, _, os.environ["COLUMNS_TO_USE"] = os.environ["COLUMNS_TO_USE"].partition(",")
        if first == "interrupt":
            raise KeyboardInterrupt
        self.column = int(first)

    def decision_function(self, X):
        return X[:, self.column]


@pytest.mark.parametrize(
    ("columns", "budget", "renewed"),
    [("", None, 0), ("interrupt", None, 0), ("12,12", "0s", 0), ("12", None, 1), ("12,interrupt", None, 1)],
)
def test_an_unfinished_rerun_loses_no_run_and_mixes_none(
    inline_workers, built_in_twin, monkeypatch, columns, budget, renewed
):
    def finished(folder):
        return {r.run: r.metrics["auc"] for r in load_records(folder) if r.status == "finished"}

    monkeypatch.setenv("COLUMNS_TO_USE", "0,0")
    benchmark({"mine": Column()}, ["wine", "adbench_wine"], 2)
    old = finished(results_dir())
    monkeypatch.setenv("COLUMNS_TO_USE", columns)
    with suppress(KeyboardInterrupt):
        benchmark({"mine": Column()}, "wine", 2, rerun=True, budget=budget)
    now, first = finished(results_dir()), Run("wine", "mine", 0)
    if not renewed:
        assert now == old and len(old) == 4
        return
    assert list(now) == [first] and now[first] != old.pop(first)
    aside = results_dir() / "replaced"
    assert finished(aside) == old and all(load_scores(record, aside) for record in load_records(aside))
    monkeypatch.setenv("COLUMNS_TO_USE", "12")
    assert all(r.metrics["auc"] > 99 for r in benchmark({"mine": Column()}, ["wine", "adbench_wine"], 2))


def test_an_exported_ledger_has_a_run_for_each_suite_that_lists_it(tmp_path, make_record):
    def record(dataset, method, seed=0, checksum=None):
        return make_record(dataset, method, seed, checksum=checksum or datasets.checksum(dataset))

    shared = [record("wine", "icl"), record("adbench_wine", "tccm")]
    others = [record("wine", "icl", 19), record("wine", "goad_kdd"), record("pima", "icl", checksum="older")]
    out = tmp_path / "out.jsonl.gz"
    write_ledger([*shared, *others], out)
    for _ in range(2):
        assert export_ledger.main(["--out", str(out)]) == 0
        copies = [r.run for r in read_ledger(out) if RUN_ON in r.provenance]
        assert copies == [Run("adbench_wine", "icl", 0), Run("wine", "tccm", 0)]
