import gzip
import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from icl import datasets
from icl.cli.main import main
from icl.core.errors import InputError
from icl.datasets import catalogue, kdd, recipes
from icl.papers import printed as papers


def test_the_suites_are_complete_and_every_difference_has_a_reason():
    assert set(datasets.suite("paper")) == set(papers.DATASETS)
    assert [len(datasets.suite(name)) for name in ("paper", "goix", "adbench", "odds")] == [30, 12, 43, 23]
    entries = [datasets.entry(name) for name in datasets.expand(["paper", "goix", "adbench"])]
    assert all(callable(getattr(recipes, known.recipe)) for known in entries)
    differing = {known.name: known.note for known in entries if known.paper_shape not in (None, known.shape)}
    assert set(differing) == {"wbc", "abalone", "seismic", "kdd", "kddrev"}
    assert all(differing.values())


def test_without_a_network_two_sets_are_ready_and_the_rest_is_listed(capsys):
    availability = datasets.fetch(datasets.suite("paper"))
    assert (availability.ready, len(availability.missing)) == (["wine", "wbc"], 28)
    assert [datasets.load(name).X.shape for name in availability.ready] == [(129, 13), (378, 30)]
    assert datasets.load("wine").checksum == datasets.checksum("wine") != datasets.checksum("thyroid")
    assert main(["data", "fetch"]) == 1
    assert "kddrev, kdd: ICL_OFFLINE" in capsys.readouterr().err
    assert main(["data", "list", "wine", "speech"]) == 0
    listing = " ".join(capsys.readouterr().out.split())
    assert "wine 129 13 10 built in speech 3,686 400 61 not fetched, untried" in listing


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'thyroid'"):
        datasets.load("thyriod")


def test_speech_loads_from_a_file_of_its_published_form(monkeypatch):
    known = datasets.entry("speech")
    path = known.files[0].path
    path.parent.mkdir(parents=True)
    X = np.random.default_rng(0).integers(255, size=(3686, 400), dtype=np.uint8)
    savemat(path, {"X": X, "y": (np.arange(3686) < 61).astype(float)[:, None]})
    with pytest.raises(datasets.MissingDataError, match="wrong checksum"):
        datasets.load("speech")
    file = replace(known.files[0], sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setitem(catalogue._entries(), "speech", replace(known, files=(file,)))
    data = datasets.load("speech")
    assert data.X.dtype == np.float64 and (data.X == X).all() and data.y[:61].all()


def test_mulcross_has_no_checksum_so_its_content_is_checked():
    path = datasets.entry("mulcross").files[0].path
    path.parent.mkdir(parents=True)
    header = "% made up\n@relation m\n" + "".join(f"@attribute V{j} numeric\n" for j in range(1, 5))
    header += "@attribute Target {'Normal','Anomaly'}\n\n@data\n"

    def write(normal, anomalies):
        path.write_text(header + "0.5,1,2,3,'Normal'\n" * normal + "9,8,7,-6.5,'Anomaly'\n" * anomalies)

    write(235_930, 26_214)
    data = datasets.load("mulcross")
    assert data.X[[0, -1]].tolist() == [[0.5, 1, 2, 3], [9, 8, 7, -6.5]]
    assert data.y[[0, -1]].tolist() == [0, 1]
    write(235_931, 26_213)
    assert datasets.checksum("mulcross") != data.checksum
    with pytest.raises(InputError, match="should have"):
        datasets.load("mulcross")
    write(1000, 10)
    with pytest.raises(datasets.MissingDataError, match="truncated"):
        datasets.load("mulcross")


def test_kdd_encoding_equals_the_obvious_one(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(100, 42)), columns=kdd.COLUMNS)
    table["service"] = rng.choice(["http", "IRC", "auth", "X11"], 100)
    table["src_bytes"] = np.arange(100)
    table["label"] = rng.choice(["normal.", "smurf.", "back."], 100)
    table = table.sample(300, replace=True, random_state=0)
    path = tmp_path / "kdd.gz"
    path.write_bytes(gzip.compress(table.to_csv(header=False, index=False).encode()))
    table = table.iloc[1:]
    columns = [name for name in kdd.COLUMNS[:-1] if name != "is_host_login"]
    parts = [pd.get_dummies(table[name]) if name in kdd.ONE_HOT else table[name] for name in columns]
    expected, ordinary = pd.concat(parts, axis=1).to_numpy(float), (table["label"] == "normal.").to_numpy()

    X, y, names = kdd.kdd(path)
    assert (expected == X).all() and (y == ordinary).all()
    assert names[3:7] == ["service=IRC", "service=X11", "service=auth", "service=http"]
    X, y, _ = kdd.kddrev(path, seed=0)
    assert (X[~y] == expected[ordinary]).all() and y.sum() == ordinary.sum() // 4
    assert set(map(tuple, X[y])) <= set(map(tuple, expected[~ordinary]))
    assert (kdd.kddrev(path, seed=0).X == X).all() and (kdd.kddrev(path, seed=1).X != X).any()


def test_every_real_dataset_has_its_expected_shape(real_data):
    ready = datasets.fetch(datasets.expand(["paper", "goix", "adbench"])).ready
    assert set(datasets.expand(["paper", "goix"])) - set(ready) <= {"speech", "mulcross"}
    for name in ready:
        data = datasets.load(name)
        assert (*data.X.shape, data.y.sum()) == datasets.entry(name).shape
        assert len(set(data.feature_names)) == data.X.shape[1] and np.isfinite(data.X).all()


@pytest.mark.parametrize(
    ("name", "file"),
    [("wine", "wine"), ("wbc", "wbc"), ("goix_pima", "pima"), ("goix_annthyroid", "annthyroid")],
)
def test_recipes_give_the_rows_of_the_odds_files(real_data, name, file):
    if not (path := real_data / f"odds/{file}.mat").exists():
        pytest.skip(f"the mirror has no {path.name}")
    data, odds = datasets.load(name), loadmat(path)
    np.testing.assert_allclose(data.X, odds["X"], atol=1e-12)
    np.testing.assert_array_equal(data.y, odds["y"].ravel())
