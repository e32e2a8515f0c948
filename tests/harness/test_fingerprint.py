"""An edit to the user's own code changes its revision, and nothing else does."""

import hashlib
import importlib
import subprocess
import sys

import pytest

from icl.harness.fingerprint import hash_modules
from icl.harness.instances import InstanceMethod
from icl.harness.measures import measure_config
from icl.harness.methods import Method


@pytest.fixture
def write(own_configs):
    sys.path.append(str(own_configs))
    before = set(sys.modules)

    def write_file(name, text):
        (own_configs / name).parent.mkdir(parents=True, exist_ok=True)
        (own_configs / name).write_text(text)
        importlib.invalidate_caches()

    yield write_file
    for name in {"main", "helper", "package", "package.main"} - before:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("source", "edited"),
    [
        ("import helper", "helper.py"),
        ("def fit():\n    from helper import SIGN", "helper.py"),
        ("import importlib\nimportlib.import_module('helper')", "helper.py"),
        ("from . import sibling", "package/sibling.py"),
        ("from .sibling import *", "package/deep/leaf.py"),
        ("import namespace.part", "namespace/part.py"),
        ("", "package/__init__.py"),
    ],
)
def test_every_way_of_importing_counts(write, source, edited):
    for name in (
        "helper",
        "unused",
        "package/__init__",
        "package/deep/__init__",
        "package/deep/leaf",
        "namespace/part",
    ):
        write(f"{name}.py", "SIGN = 1\n")
    write("package/sibling.py", "import numpy\nfrom .deep.leaf import SIGN\nfrom . import main\n")
    write("package/main.py", source)
    first = hash_modules(["package.main"])
    write("unused.py", "SIGN = -1\n")
    assert hash_modules(["package.main"]) == first
    write(edited, "SIGN = -1\n")
    assert hash_modules(["package.main"]) != first


def test_a_class_in_one_file_keeps_the_revision_that_its_stored_runs_have(own_configs):
    assert (
        Method.named("troubled").revision
        == hashlib.sha256((own_configs / "troubled.py").read_bytes()).hexdigest()[:12]
    )


def test_a_pipelines_steps_and_a_measure_count_too(write):
    write(
        "method/piped.yaml", "_target_: sklearn.pipeline.Pipeline\nsteps: [[last, {_target_: main.Step}]]\n"
    )
    write("measure/mine.yaml", "_target_: main.Step\n")
    write("main.py", "import helper\nclass Step: pass\n")
    revisions = []
    for sign in (1, -1):
        write("helper.py", f"SIGN = {sign}\n")
        revisions += [Method.named("piped").revision, measure_config("mine")["revision"]]
    assert len(set(revisions)) == 4


def test_a_declared_revision_decides_alone(write):
    write("method/mine.yaml", "_target_: main.Mine\n")
    write("main.py", "class Mine:\n    revision = 7\n")
    assert Method.named("mine").revision == 7


NOTEBOOK = """
import numpy as np
import helper
from sklearn.base import BaseEstimator

SCALE = 2
KINDS = {"a", "b", "c"}

def distance(X):
    return np.abs(X).sum(axis=1) * SCALE * len(KINDS) * helper.SIGN

class Base(BaseEstimator):
    @property
    def offset(self):
        return 0.5

class Mine(Base):
    def __init__(self, power=2, device="cpu"):
        self.power, self.device = power, device

    def fit(self, X, y=None):
        return self

    def decision_function(self, X):
        return distance(X) ** self.power + self.offset

detector = Mine(power=3)
"""


def revision_in_a_notebook(source):
    cell = {"__name__": "__main__"}
    exec(source, cell)
    return InstanceMethod.of("mine", cell["detector"]).definition({})["revision"]


def test_any_edit_in_a_notebook_changes_the_revision(write):
    write("helper.py", "SIGN = 1\n")
    edits = [
        ("SCALE = 2", "SCALE = 3"),
        (".sum(", ".max("),
        ("0.5", "0.6"),
        ("power=3", "power=4"),
        ("**", "*"),
    ]
    revisions = [revision_in_a_notebook(NOTEBOOK.replace(*edit)) for edit in [("", ""), *edits]]
    write("helper.py", "SIGN = -1\n")
    assert len({*revisions, revision_in_a_notebook(NOTEBOOK)}) == len(edits) + 2


def test_a_notebooks_variable_that_is_named_like_an_attribute_leaves_the_revision(write):
    write("helper.py", "SIGN = 1\n")
    assert revision_in_a_notebook(NOTEBOOK + "power = 1") == revision_in_a_notebook(NOTEBOOK)


def test_another_process_comment_or_device_leaves_the_revision(write, own_configs):
    write("helper.py", "SIGN = 1\n")
    script = "# A comment.\n\n" + NOTEBOOK.replace("power=3", "power=3, device='auto'")
    script += "from icl.harness.instances import InstanceMethod\n"
    script += "for _ in range(2): print(InstanceMethod.of('mine', detector).definition({})['revision'])"
    printed = subprocess.run([sys.executable, "-c", script], cwd=own_configs, capture_output=True, text=True)
    assert printed.stdout.split() == [revision_in_a_notebook(NOTEBOOK)] * 2, printed.stderr
