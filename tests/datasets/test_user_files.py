import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from icl import datasets
from icl.cli.main import main
from icl.core.errors import InputError
from icl.harness.store import load_records
from icl.io.array_files import load_arrays
from icl.io.options import TableOptions
from icl.tabular.matrix import read_matrix

X = np.array([[0.1, 2.0], [1 / 3, 0.0], [5.0, -6e20]])
Y = np.array([0, 1, 0])
FRAME = pd.DataFrame({"a": X[:, 0], "Label": Y, "b": X[:, 1]})


def save_hdf5_mat(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["y"] = X.T, Y[None]
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "indexed.csv": lambda path: FRAME.to_csv(path, sep=";", encoding="utf-8-sig"),
    "german.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "packed.tsv.gz": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "indexed.parquet": lambda path: FRAME.set_axis(["p", "q", "r"]).to_parquet(path),
    "table.parquet": lambda path: FRAME.astype({"Label": bool}).to_parquet(path),
    "arrays.npz": lambda path: np.savez(path, X=X, y=Y),
    "old.mat": lambda path: io.savemat(path, {"X": X, "y": Y[:, None].astype(float)}),
    "sparse.mat": lambda path: io.savemat(path, {"X": sparse.csc_matrix(X), "y": Y}),
    "new.mat": save_hdf5_mat,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_arrays(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = datasets.load(str(tmp_path / name))
    assert (data.X.tolist(), data.y.tolist(), data.name) == (X.tolist(), Y.tolist(), name.split(".")[0])


@pytest.mark.parametrize("name", ["table.parquet", "arrays.npz", "old.mat", "new.mat"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged|is empty"):
        datasets.load(path)


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, notes=np.array([{"a": 1}]))
    assert list(load_arrays(tmp_path / "a.npz")) == ["X"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,0\n2,1\n", {}, "dataset.label"),
        ("7,2,0\n3,4,1\n", {}, "no header.*dataset.label=column_3"),
        ("a,y,class\n1,0,0\n2,1,1\n", {}, "which of y, class"),
        ("a,state\n1,0\n2,1\n", {"label": "stat"}, "Did you mean 'state'"),
        ("a,y\n1,-1\n2,1\n", {}, "marks an anomaly with dataset.anomaly"),
        ("a,y\n1,ok\n2,bad\n", {"anomaly": ["bad", "worn"]}, "is 'worn'.* one of: 'ok', 'bad'"),
        ("a,y\n1,0\n2,\n", {}, "no label"),
        ("a,y\n1,0\n2,0\n", {}, "one class"),
        ("a,b,y\n1,,0\n2,3,1\n", {}, "'b' is blank in row 1 .line 2"),
        ("a,b,y\n1,inf,0\n2,3,1\n", {}, "'b' holds 'inf'"),
        ("a,b,y\n1,red,0\n2,3,1\n", {}, "'b' holds 'red'.*dataset.drop"),
        ("a,b,y\n1,2024-01-01,0\n2,2024-01-02,1\n", {}, "'b' holds '2024-01-01'"),
        ("a,a,y\n1,1,0\n2,3,1\n", {}, "named 'a'"),
        ("a,b,y\n1,1,0\n2,3", {}, "ragged: line 3.*dataset.sep"),
        ("a;y\n1.234;0\n950;1\n", {}, "ambiguous.*dataset.decimal=point"),
        ("a,y\n1,0\n2,1\n", {"header_row": "top"}, "not a line"),
        ("a,y\n", {}, "no rows"),
        ("a,y\n1,0\n2,1\n", {"lable": "y"}, "Did you mean 'label'"),
        ("a,y\n1,0\n2,1\n", {"name": "wine"}, "belongs to a benchmark"),
    ],
)
def test_bad_tables_name_cause_and_remedy(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        datasets.load({"path": tmp_path / "t.csv", **options})


NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
SORTED = NOISE.assign(y=[0] * 50 + [1] * 10)
COUNTERS = {
    "Unnamed: 0": np.arange(60),
    "index": np.r_[:50, :10],
    "sample": np.arange(1, 180, 3),
    "Order ID": np.random.default_rng(0).choice(10**6, 60, replace=False),
    "position": np.random.default_rng(0).permutation(60),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_row_counter_is_no_feature_unless_it_is_kept(tmp_path, capsys, name):
    pd.DataFrame({name: COUNTERS[name]}).join(SORTED).to_csv(path := tmp_path / "t.csv", index=False)
    np.testing.assert_array_equal(datasets.load(path).X, NOISE)
    assert f"Left out {name!r}, a row counter" in capsys.readouterr().err
    kept = datasets.load({"path": path, "keep": name})
    assert kept.feature_names == [name, "a", "b"]
    assert kept.checksum != datasets.checksum(path)


def test_whole_numbers_that_are_data_stay(tmp_path):
    random = np.random.default_rng(0)
    data = {"age": np.sort(random.integers(18, 70, 60)), "salary": random.choice(90_000, 60, replace=False)}
    data |= {"hour": np.arange(60) % 12, "index": random.integers(5, size=60), "ok": ["yes", "no"] * 30}
    pd.DataFrame(data).join(SORTED).to_csv(tmp_path / "t.csv", index=False)
    loaded = datasets.load(tmp_path / "t.csv")
    assert loaded.feature_names == [*data, "a", "b"]
    assert loaded.X[:2, 4].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "anomaly"),
    [
        ("0 0.0 1.00 0e0 0", ()),
        ("no No YES n no", ()),
        ("1 1 -1 1 +1", ()),
        ("ok ok leak OK ok", ()),
        ("n n f n n", ("f",)),
        ("y b t n y", ("t",)),
        ("no maybe yes no no", (True,)),
    ],
)
def test_a_dataset_and_a_scored_table_read_labels_alike(tmp_path, labels, anomaly):
    NOISE[:5].assign(label=labels.split()).to_csv(path := tmp_path / "t.csv", index=False)
    expected = [0, 0, 1, 0, 0]
    assert datasets.load({"path": path, "anomaly": anomaly}).y.tolist() == expected
    assert read_matrix(path, TableOptions(label="label", anomaly=anomaly)).y.tolist() == expected


def test_a_plain_file_keeps_the_checksum_of_its_stored_runs(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(b"a,b,y\n1,1,0\n2,3,1\n")
    assert datasets.checksum(path) == "92f493eac885987f"


def test_a_users_file_never_passes_for_another_dataset(tmp_path):
    (path := tmp_path / "wine.csv").write_text("a,b,y\n1,1,0\n2,3,1\n")
    assert datasets.load(path).name == "wine.csv"
    sums = {datasets.checksum({"path": path, **keys}) for keys in ({}, {"drop": "a"}, {"anomaly": 0})}
    path.write_text("a,b,y\n1,1,0\n2,4,1\n")
    assert len(sums | {datasets.checksum(path)}) == 4


def test_the_documented_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/datasets.md").read_text("utf-8")
    own = page.split("## Your own labelled file")[1].split("\n## ")[0]
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=(60, 3)) + 9 * (np.arange(60) < 6)[:, None]
    pumps = pd.DataFrame(values, columns=["flow", "pressure", "heat"])
    pumps.assign(label=(np.arange(60) < 6).astype(int)).to_csv("pumps.csv", index=False)
    pumps.assign(serial="P1", state=["leak", "worn"] * 3 + ["ok"] * 54).to_parquet("plant.parquet")
    Path("mine/dataset").mkdir(parents=True)
    Path("mine/dataset/plant.yaml").write_text(re.findall(r"```yaml\n(.*?)```", own, re.S)[0])
    for command in re.findall(r"^icl (.*)", own, re.M):
        assert main(shlex.split(command, comments=True)) == 0
    assert {(r.run.dataset, r.metrics["auc"]) for r in load_records()} == {("pumps", 100), ("plant", 100)}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, {})
