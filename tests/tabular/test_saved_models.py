import os
import pickle
import re
import sys
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import icl
from icl.core.errors import IclError, InputError
from icl.core.model_file import read_model_file, write_model_file
from icl.tabular.model import TableModel

FIXTURES = Path(__file__).parents[1] / "fixtures/models"
#: Raise it for a longer search.
SPOILT_FILES = int(os.environ.get("ICL_SPOILT_FILES", 30))
X = np.random.default_rng(0).normal(size=(40, 3))


class Centre(icl.Detector):
    def __init__(self, weights=(1, 2, 3), device="auto"):
        self.weights = weights
        self.device = device

    def _fit(self, X):
        self.centre_ = X.mean(axis=0)

    def _score(self, X):
        return np.abs(X - self.centre_) @ self.weights

    def _get_state(self):
        return {"centre": self.centre_}

    def _set_state(self, state):
        self.centre_ = state["centre"]


def edited(path, change, source="knn_v1.icl"):
    """A fixture with a changed manifest and a checksum that matches it."""
    file = read_model_file(FIXTURES / source)
    change(file.manifest)
    write_model_file(file, path)
    return path


@pytest.mark.parametrize("method", ["icl_plus", "iforest", "knn_scaled"])
def test_a_loaded_detector_scores_explains_and_saves_alike(tmp_path, method):
    frame = pd.DataFrame(X, columns=["a", "b", "é"])
    detector = icl.make_detector(method, random_state=3).fit(frame)
    detector.save(tmp_path / "first")
    loaded = icl.load(tmp_path / "first")
    np.testing.assert_array_equal(loaded.decision_function(frame + 1), detector.decision_function(frame + 1))
    np.testing.assert_array_equal(loaded.explain(frame[:2]), detector.explain(frame[:2]))
    with pytest.raises(InputError, match="another order"):
        loaded.decision_function(frame[["b", "a", "é"]])
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_ones_own_class_loads_only_when_named_and_needs_no_gpu(tmp_path):
    Centre(device="cuda:1").fit(X).save(tmp_path / "m")
    with pytest.raises(InputError, match=r"classes=\[TheClass\]"):
        icl.load(tmp_path / "m")
    assert icl.load(tmp_path / "m", classes=[Centre]).get_params() == {"weights": (1, 2, 3), "device": "auto"}


def test_a_refit_needs_a_seed(tmp_path):
    with pytest.raises(InputError, match="fixed seed"):
        icl.make_detector("iforest", random_state=None).fit(X).save(tmp_path / "m")


def test_format_1_of_a_detector_still_loads():
    # Fitted on the points 0, 1, ..., 9 of a line, with the score the distance to the second nearest.
    assert icl.load(FIXTURES / "knn_v1.icl").decision_function([[4.25], [20]]).tolist() == [0.75, 12]


def test_format_1_of_a_table_model_still_gives_its_scores():
    stored = pd.read_csv(FIXTURES / "orders_v1_scores.csv", keep_default_na=False)
    result = icl.score_table(stored.iloc[:, :-1], model=icl.load(FIXTURES / "orders_v1.icl"), explain=0)
    np.testing.assert_allclose(result.anomaly_score, stored.anomaly_score, rtol=1e-6)


def test_format_2_of_the_cell_model_still_flags_its_rows():
    stored = pd.read_csv(FIXTURES / "cells_v2_scores.csv", keep_default_na=False)
    model = icl.load(FIXTURES / "cells_v2.icl")
    result = icl.score_table(stored.iloc[:, :-1], model=model)
    assert result.is_anomaly.tolist() == (stored.anomaly_score > model.threshold).tolist()
    # The other two scores came from a refit of `shipped` on these seven rows, which are now too few for that.
    np.testing.assert_allclose(result.anomaly_score[1:6], stored.anomaly_score[1:6], rtol=1e-6)


@pytest.mark.parametrize("name", ["batch_v2", "batch_v3", "prices_v3"])
def test_a_saved_cell_model_gives_a_batch_its_stored_scores_also_when_saved_again(tmp_path, name):
    stored = pd.read_csv(FIXTURES / f"{name}_scores.csv", keep_default_na=False, dtype=str)
    icl.load(FIXTURES / f"{name}.icl").save(tmp_path / "m")
    for path in (FIXTURES / f"{name}.icl", tmp_path / "m"):
        result = icl.score_table(stored.iloc[:, :-1], model=path)
        np.testing.assert_allclose(result.anomaly_score, stored.anomaly_score.astype(float), rtol=1e-6)


def test_the_cell_model_holds_no_training_row_and_scores_alike_when_loaded(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 9, (300, 2)), columns=["a", "b"])
    table = table.assign(c=table.a**2, team=["only once", *rng.choice(["red", "blue"], 299)], note="secret")
    table["user_id"] = [f"member{i % 60}" for i in range(300)]
    model = icl.fit_table(table, ignore="note")
    model.save(tmp_path / "m")
    content = (tmp_path / "m").read_bytes()
    assert not re.search(b"only once|secret|member", content)
    for row in table[["a", "b"]].to_numpy():
        assert not all(x.tobytes() in content or str(x)[:12].encode() in content for x in row)
    scores = (icl.score_table(table[:4], model=m).anomaly_score for m in (model, tmp_path / "m"))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table["cells"][0].pop(),
        lambda table: table["cells"].__setitem__(1, {"Popen": {"args": "x"}}),
        lambda table: table["cells"][0][0]["ColumnModel"].update(number=3),
    ],
)
def test_a_cell_model_that_does_not_fit_together_is_refused(tmp_path, change):
    with pytest.raises(InputError, match="damaged"):
        icl.load(edited(tmp_path / "m", lambda manifest: change(manifest["table"]), "cells_v2.icl"))


@given(st.data())
def test_any_flipped_bit_or_cut_is_refused(tmp_path_factory, data):
    content = bytearray((FIXTURES / "knn_v1.icl").read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    path = tmp_path_factory.getbasetemp() / "damaged"
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    for damaged in (content, content[:at]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged|not a saved model|newer"):
            icl.load(path)


def _places(part):
    """Every (container, key) of a manifest."""
    keys = part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    return [place for key in keys for place in [(part, key), *_places(part[key])]]


def _spoil(file, random):
    """Change one array, one value of the manifest, or one number in the text of a tree."""
    places = _places(file.manifest)
    trees = [(part, key) for part, key in places if key == "text"]
    if (choice := random.randrange(3)) == 0:
        name = random.choice(sorted(file.arrays))
        array = np.atleast_1d(file.arrays[name])
        changed = [array[:0], array[1:], array.T, array[None], array * np.nan, array > 0, array[::-1]]
        file.arrays[name] = random.choice([*changed, np.full_like(array, 127), -1 - array.astype(int)])
    elif choice == 1 and trees:
        part, key = random.choice(trees)
        pieces = re.split(r"(?<=[= ])(-?\d+)\b", part[key].partition("end of trees")[0])
        pieces[random.randrange(1, len(pieces), 2)] = random.choice(["0", "1", "-99", "9999999999", "", "x"])
        part[key] = "".join(pieces)
    else:
        part, key = random.choice(places)
        part[key] = random.choice([None, True, -1, 0, 99, 0.5, 1e308, np.nan, "", "date", [], [0], {}])


@pytest.mark.parametrize("name", ["batch_v3", "prices_v3", "batch_v2", "orders_v1"])
@pytest.mark.filterwarnings("ignore")
def test_a_spoilt_file_with_a_valid_checksum_is_refused_or_scores(tmp_path, name):
    rows = pd.read_csv(FIXTURES / f"{name}_scores.csv", keep_default_na=False).iloc[:3, :-1]
    refused = 0
    for seed in range(SPOILT_FILES):
        file = read_model_file(FIXTURES / f"{name}.icl")
        _spoil(file, Random(seed))
        write_model_file(file, tmp_path / "m")
        try:
            icl.score_table(rows, model=tmp_path / "m", explain=1)
        except IclError:
            refused += 1
    assert 0 < refused < SPOILT_FILES


@pytest.mark.parametrize(
    "line", ["left_child=0 ", "split_feature=9999 ", "split_feature=-1 ", "leaf_value=nan "]
)
def test_a_released_file_with_an_impossible_tree_is_refused(tmp_path, line):
    def change(manifest):
        for part, key in _places(manifest):
            if key == "text":
                part[key] = part[key].replace(line.partition("=")[0] + "=", line)

    with pytest.raises(InputError, match="damaged"):
        icl.load(edited(tmp_path / "m", change, "cells_v2.icl"))


def test_weights_of_another_type_are_refused_on_loading(tmp_path):
    file = read_model_file(FIXTURES / "v1/icl.icl")
    file.arrays.update(
        {name: array > 0 for name, array in file.arrays.items() if name.startswith("state/0/")}
    )
    write_model_file(file, tmp_path / "m")
    with pytest.raises(InputError, match="damaged"):
        icl.load(tmp_path / "m")


def test_foreign_newer_and_absent_files_are_refused(write, tmp_path):
    for foreign in (pickle.dumps(X), safetensors.numpy.save({"x": X}), b""):
        with pytest.raises(InputError, match="not a saved model"):
            icl.load(write(foreign))
    newer = (FIXTURES / "knn_v1.icl").read_bytes().replace(b'version\\": 1', b'version\\": 9')
    with pytest.raises(InputError, match="newer model format 9"):
        icl.load(write(newer))
    with pytest.raises(InputError, match="newer version of its method"):
        icl.load(edited(tmp_path / "m", lambda manifest: manifest["detector"].update(revision=99)))
    with pytest.raises(InputError, match="Cannot read"):
        icl.load(tmp_path / "absent")
    with pytest.raises(InputError, match="bare detector"):
        TableModel.load(FIXTURES / "knn_v1.icl")


@pytest.mark.parametrize(
    "claim",
    [
        {"method": "marker_module.run"},
        {"method": "../config"},
        {"method": None, "class": "marker_module.run"},
        {"settings": {"_target_": "marker_module.run"}},
    ],
)
def test_a_file_cannot_name_code(tmp_path, monkeypatch, claim):
    (tmp_path / "marker_module.py").write_text("def run(**settings): pass")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError):
        icl.load(edited(tmp_path / "m", lambda manifest: manifest["detector"].update(claim)))
    assert "marker_module" not in sys.modules


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table["columns"].pop(),
        lambda table: table["columns"][1].update(name=3),
        lambda table: table["encoder"].update(marked=[99]),
        lambda table: table.update(threshold="nan"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(tmp_path, change):
    with pytest.raises(InputError, match="damaged"):
        icl.load(edited(tmp_path / "m", lambda manifest: change(manifest["table"]), "orders_v1.icl"))


def test_a_model_of_an_older_revision_warns_and_still_scores(tmp_path, monkeypatch):
    detector = icl.ICL(u=8, repeats=1, max_epochs=1, engine="plain", random_state=0).fit(X)
    detector.save(tmp_path / "m")
    monkeypatch.setattr(icl.ICL, "revision", icl.ICL.revision + 1)
    with pytest.warns(UserWarning, match="has changed since"):
        loaded = icl.load(tmp_path / "m")
    assert loaded.decision_function(X) == pytest.approx(detector.decision_function(X))


def test_a_refit_that_scores_differently_warns(tmp_path):
    file = read_model_file(FIXTURES / "knn_v1.icl")
    file.arrays["probe_scores"] += 1
    write_model_file(file, tmp_path / "m")
    with pytest.warns(UserWarning, match="has changed since"):
        icl.load(tmp_path / "m")
