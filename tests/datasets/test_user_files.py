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
from icl.datasets.formats import read_arrays
from icl.harness.store import load_records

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
    with pytest.raises(InputError, match="truncated"):
        datasets.load(path)


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, notes=np.array([{"a": 1}]))
    assert list(read_arrays(tmp_path / "a.npz")) == ["X"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,0\n2,1\n", {}, "dataset.label"),
        ("a,y,class\n1,0,0\n2,1,1\n", {}, "which of y, class"),
        ("a,state\n1,0\n2,1\n", {"label": "stat"}, "Did you mean 'state'"),
        ("a,y\n1,-1\n2,1\n", {}, "dataset.anomaly"),
        ("a,y\n1,ok\n2,bad\n", {"anomaly": "badd"}, "Did you mean 'bad'"),
        ("a,y\n1,0\n2,\n", {}, "no label"),
        ("a,y\n1,0\n2,0\n", {}, "one class"),
        ("a,b,y\n1,,0\n2,3,1\n", {}, "'b' holds NaN"),
        ("a,b,y\n1,inf,0\n2,3,1\n", {}, "'b' holds infinity"),
        ("a,b,y\n1,red,0\n2,3,1\n", {}, "'b' is not all numbers"),
        ("a,b,y\n1,2024-01-01,0\n2,2024-01-02,1\n", {}, "'b' is not all numbers"),
        ("a,a,y\n1,1,0\n2,3,1\n", {}, "named 'a'"),
        ("a,b,y\n1,1,0\n2,3", {}, "truncated"),
        ("a,y\n", {}, "no rows"),
        ("a,y\n1,0\n2,1\n", {"lable": "y"}, "Did you mean 'label'"),
        ("a,y\n1,0\n2,1\n", {"name": "wine"}, "belongs to a benchmark"),
    ],
)
def test_bad_tables_name_cause_and_remedy(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        datasets.load({"path": tmp_path / "t.csv", **options})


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
