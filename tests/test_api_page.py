"""docs/api.md: its example runs, and its names and defaults are the code's."""

import inspect
import re
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from sklearn.metrics import roc_auc_score

import icl

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert roc_auc_score(names["data"].y, names["scores"]) > 0.9
    assert names["shares"].shape == (2, 13)
    np.testing.assert_array_equal(names["again"], names["scores"])


def test_every_public_name_is_listed():
    public = [name for name in dir(icl) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"`{name}\b", PAGE)] == []


def test_the_signatures_are_the_codes():
    calls = re.findall(r"^\| `([\w.]+)\((.*?)\)` \|", PAGE, re.MULTILINE)
    assert len(calls) > 10
    for name, arguments in calls:
        function = attrgetter(name)(icl.Detector if hasattr(icl.Detector, name) else icl)
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        actual = [str(p.replace(annotation=p.empty)).replace("'", '"') for p in parameters]
        documented = arguments.removesuffix(", ...").split(", ") if arguments else []
        assert actual[: len(documented)] == documented, name


def test_the_inner_names_exist():
    names = re.findall(r"`(icl\.\w+\.[\w.]+)`", PAGE)
    assert names
    assert all(callable(resolve_name(name)) for name in names)
