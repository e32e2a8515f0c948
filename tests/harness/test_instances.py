"""A user's detector is the one that is measured. Most tests share one real worker, to save its start-up."""

import importlib
import io
import random
import sys
import threading
from contextlib import closing, nullcontext

import numpy as np
import pytest
from pyod.models.knn import KNN
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import icl
from icl.core.copies import unfitted_copy
from icl.core.methods import build_detector
from icl.evaluation.split import make_split
from icl.harness import session
from icl.harness.costs import CostModel
from icl.harness.fingerprint import hash_value
from icl.harness.instances import InstanceMethod
from icl.harness.jobs import Planner
from icl.harness.methods import same_definition
from icl.harness.pool import Pool
from icl.harness.record import Run
from icl.harness.store import load_records, load_scores
from icl.harness.variants import variants_of

CELL = """
import functools, random
import numpy as np

class Column:
    def __init__(self, column=0):
        self.column = column

    def fit(self, X):
        pass

    def decision_function(self, X):
        return X[:, self.column]
"""


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    """A folder for the user's modules, and one worker that can import from it."""
    folder = tmp_path_factory.mktemp("modules")
    with pytest.MonkeyPatch.context() as patch, closing(Pool(1, 1)) as pool:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setattr(session, "Pool", lambda *_: pool)
        patch.setattr(session, "closing", nullcontext)
        yield folder


def notebook(source=""):
    cell = {"__name__": "__main__"}
    exec(compile(CELL + source, "cell.py", "exec"), cell)
    return cell


def imported(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    importlib.invalidate_caches()
    return importlib.import_module(name)


def run(detector, seeds=1, **options):
    return list(icl.benchmark({"mine": detector}, "wine", seeds, **options))


def auc(detector, **options):
    [record] = run(detector, **options)
    assert record.error is None
    return record.metrics["auc"]


def auc_of_column(column):
    data = icl.datasets.load("wine")
    split = make_split(data.X, data.y, 0)
    return pytest.approx(100 * roc_auc_score(split.y_test, split.X_test[:, column]))


def test_each_run_draws_from_generators_that_have_its_seed(modules):
    import torch

    source = """
class Draws(Column):
    def fit(self, X):
        import torch
        self.drawn = [random.random(), np.random.rand(), torch.rand(1).item()]

    def decision_function(self, X):
        return np.resize(self.drawn, len(X))
"""
    # The worker imports PyTorch during the first run, and has it already in the second.
    for record in run(notebook(source)["Draws"](), [3, 4]):
        seed = record.run.seed
        from_torch = torch.rand(1, generator=torch.Generator().manual_seed(seed)).item()
        expected = [random.Random(seed).random(), np.random.RandomState(seed).rand(), from_torch]
        assert load_scores(record)["scores"][:3].tolist() == expected


def test_a_constructor_that_seeds_does_not_disturb_the_caller():
    import torch

    class Seeds(notebook()["Column"]):
        def __init__(self, seed=0):
            self.seed = seed
            random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    detector = Seeds(5)
    before = states()
    InstanceMethod.of("mine", detector)
    assert states() == before and detector.seed == 5


def fitted(detector, seed, **settings):
    config = InstanceMethod.of("mine", detector, settings).config
    return build_detector(config, seed).fit(np.eye(3)).model_


@pytest.mark.parametrize("base", ["Column", "Column, BaseEstimator"])
@pytest.mark.parametrize("name", ["seed", "random_state"])
@pytest.mark.parametrize("own", [None, 42])
def test_what_a_constructor_makes_of_its_seed_follows_the_run(base, name, own):
    cell = notebook(f"""
from sklearn.base import BaseEstimator
class Mine({base}):
    def __init__(self, width=2, {name}=None):
        self.width, self.{name}, self.rng = width, {name}, np.random.default_rng({name})
        self.own_width = lambda: self.width
""")
    detector = cell["Mine"](3, own)
    detector.note = "kept"
    model = fitted(detector, 7)
    assert model.rng.random() == np.random.default_rng(7).random()
    model.width += 1
    assert (getattr(model, name), model.own_width(), model.note) == (7, 4, "kept")
    other = cell["Mine"](3, 1)
    other.note = "kept"
    assert InstanceMethod.of("a", detector).definition({}) == InstanceMethod.of("a", other).definition({})


def test_a_seed_that_is_not_stored_is_replaced_or_refused_and_loaded_weights_stay():
    cell = notebook("""
class Forgets(Column):
    def __init__(self, seed=0):
        self.weights = np.random.default_rng(seed).random(2)

class Stores(Forgets):
    def __init__(self, seed=0):
        super().__init__(seed)
        self.seed = seed
""")
    assert fitted(cell["Forgets"](), 7).weights.tolist() == np.random.default_rng(7).random(2).tolist()
    with pytest.raises(icl.IclError, match="self.seed = seed"):
        fitted(cell["Forgets"](42), 7)
    pretrained = cell["Stores"]()
    pretrained.weights = np.ones(2)
    assert fitted(pretrained, 7).weights.tolist() == [1, 1]


def test_a_methods_file_passes_the_seed_too(own_configs):
    (own_configs / "seeded.py").write_text(
        CELL + "class Seeded(Column):\n    def __init__(self, seed=0): self.twice = 2 * seed"
    )
    (own_configs / "method/seeded.yaml").write_text("_target_: seeded.Seeded")
    assert icl.make_detector("seeded", 4).estimator.twice == 8
    with pytest.raises(icl.IclError, match="Do not set seed"):
        icl.benchmark(["seeded"], "wine", grid={"seeded": {"seed": [1, 2]}})


class Estimator(BaseEstimator):
    def __init__(self, column=0):
        self.column, self.sign, self.lock = column, 1, threading.Lock()

    def fit(self, X, y=None):
        self.centre_, self.net = 0, [1]
        return self


def test_a_copy_keeps_what_was_set_and_nothing_that_was_learned():
    estimator = Estimator()
    estimator.sign, estimator.weights = -1, [2]
    copy = unfitted_copy(make_pipeline(StandardScaler(), estimator))[-1]
    assert (copy.sign, copy.weights) == (-1, [2]) and copy.weights is not estimator.weights
    assert vars(unfitted_copy(estimator.fit(None))).keys() == {"column", "sign", "lock"}
    assert unfitted_copy(estimator).sign == -1


@pytest.mark.parametrize(
    "score",
    [
        "X[:, knobs.COLUMN]",
        "X[:, getattr(knobs, 'COLUMN')]",
        "X[:, knobs.column()]",
        "X[:, knobs.TABLE['column']]",
        "X[:, knobs.Settings.column]",
        "X[:, knobs.settings.chosen]",
    ],
)
def test_a_loop_over_a_value_of_an_imported_module_measures_each_value(modules, score):
    source = """
import threading
COLUMN, TABLE, LOCK = 0, {"column": 0}, threading.Lock()
class Settings:
    column = 0
settings = Settings()
def column():
    with LOCK:
        return COLUMN
"""
    knobs = imported(modules, "knobs", source)
    cell = notebook(f"import knobs\nclass Mine(Column):\n    def decision_function(self, X): return {score}")
    for column in (12, 3, 0):
        knobs.COLUMN = knobs.TABLE["column"] = knobs.Settings.column = knobs.settings.chosen = column
        assert auc(cell["Mine"]()) == auc_of_column(column)


def test_a_patched_method_is_used_in_the_users_class_and_in_a_librarys(modules, monkeypatch):
    patch = notebook("def score(self, X): return X[:, 12]")["score"]
    own = imported(modules, "patched", CELL).Column
    for kind in (own, KNN):
        unpatched = auc(kind())
        with monkeypatch.context() as context:
            context.setattr(kind, "decision_function", patch)
            assert auc(kind()) == auc_of_column(12) != unpatched
        assert auc(kind(), rerun=True) == unpatched


def test_state_that_cannot_be_sent_is_refused_by_name(modules):
    source = CELL + "SOURCE = None\nclass Mine(Column):\n    def fit(self, X): return SOURCE"
    module = imported(modules, "unsendable", source)
    module.SOURCE = threading.Lock()
    assert "unsendable.SOURCE was changed" in run(module.Mine())[0].error
    module.SOURCE, original = None, module.Column.decision_function
    cell = notebook("disguise = lambda f: functools.wraps(f)(lambda self, X: -f(self, X))")
    module.Column.decision_function = cell["disguise"](original)
    assert "unsendable.Column.decision_function was changed" in run(module.Mine())[0].error


def test_an_edited_file_wins_over_the_values_of_its_earlier_import(modules, capsys):
    source = CELL + "COLUMN = 0\nclass Mine(Column):\n    def fit(self, X): self.column = COLUMN"
    module = imported(modules, "edited", source)

    def sent():
        return b"edited.COLUMN" in InstanceMethod.of("mine", module.Mine()).config["state"]

    assert sent()
    (modules / "edited.py").write_text(source.replace("COLUMN = 0", "COLUMN = 12"))
    assert not sent() and "edited was edited after its import" in capsys.readouterr().err
    module.COLUMN = 3
    with pytest.raises(icl.IclError, match="edited.COLUMN was set here"):
        sent()
    importlib.reload(module)
    assert sent()


def test_code_edited_before_the_first_benchmark_is_not_run_on_the_earlier_values(modules):
    source = CELL + "COLUMN = 0\nclass Mine(Column):\n    def fit(self, X): self.column = COLUMN"
    module = imported(modules, "edited_early", source + "\ndef removed_later(): pass")
    (modules / "edited_early.py").write_text(source.replace("COLUMN = 0", "COLUMN = 12") + " - 1")
    with pytest.raises(icl.IclError, match="edited_early was edited after its import. Reload"):
        InstanceMethod.of("mine", module.Mine())
    importlib.reload(module)
    assert b"edited_early.COLUMN" in InstanceMethod.of("mine", module.Mine()).config["state"]


READS = """
class Reads(Column):
    def __init__(self, files):
        self.files = files

    def fit(self, X):
        self.column = int(open(self.files[0]).read())
"""


def test_a_file_that_a_setting_names_is_part_of_the_identity(modules, tmp_path, capsys):
    path = tmp_path / "column.txt"
    for column, to_do in ((0, 1), (12, 1), (12, 0)):
        path.write_text(str(column))
        assert auc(notebook(READS)["Reads"]([path])) == auc_of_column(column)
        assert f"{to_do} to do" in capsys.readouterr().err


@pytest.mark.parametrize(
    "place", ["Mine(Namespace(file=PATH))", "Mine(OmegaConf.create({'files': [PATH]}))", "Mine(literal.read)"]
)
def test_a_file_is_found_in_nested_settings_and_in_code(modules, tmp_path, place):
    path = tmp_path / "weights"
    sys.modules.pop("literal", None)
    imported(modules, "literal", f"def read(): return open({str(path)!r})")
    source = "import literal\nfrom argparse import Namespace\nfrom omegaconf import OmegaConf"
    source += f"\nPATH = {str(path)!r}"
    detector, definitions = notebook(f"{source}\nMine = Column\ndetector = {place}")["detector"], []
    for content in "aab":
        path.write_text(content)
        definitions.append(InstanceMethod.of("mine", detector).definition({}))
    assert [same_definition(definitions[0], each) for each in definitions] == [True, True, False]


def test_tensors_count_by_their_values_and_a_stream_is_left_open():
    import torch

    def hashed(seed):
        generator = torch.Generator().manual_seed(seed)
        return hash_value(generator), hash_value(torch.rand(2, 2, generator=generator).bfloat16().T)

    assert hashed(0) == hashed(0) and not {*hashed(0)} & {*hashed(1)}
    hash_value(stream := io.TextIOWrapper(io.BytesIO()))
    assert stream.write("still open")


def test_so_it_is_for_a_methods_file_and_its_variants(modules, own_configs, tmp_path):
    imported(modules, "reads", CELL + READS)
    usual, other = tmp_path / "usual", tmp_path / "other"
    (own_configs / "method/reads.yaml").write_text(f"_target_: reads.Reads\nfiles: ['{usual}']")
    for seeds, columns in ((2, (0, 1)), (1, (12, 1)), (1, (12, 3))):
        usual.write_text(str(columns[0])), other.write_text(str(columns[1]))
        results = run("reads", seeds, grid={"mine": {"files": [[str(other)]]}})
        assert [r.metrics["auc"] for r in results if r.run.seed == 0] == list(map(auc_of_column, columns))
    assert [record.run.seed for record in load_records()] == [0, 0]


def test_a_rerun_sees_what_the_identity_cannot(modules, tmp_path, capsys):
    source = (
        "class Mine(Column):\n    def fit(self, X): self.column = int(open(self.column + '/column').read())"
    )
    detector = notebook(source)["Mine"](str(tmp_path))
    (tmp_path / "column").write_text("0")
    assert auc(detector) == auc_of_column(0)
    (tmp_path / "column").write_text("12")
    assert auc(detector) == auc_of_column(0)
    assert auc(detector, rerun=True) == auc(detector) == auc_of_column(12)
    assert "has changed" not in capsys.readouterr().err


def test_state_that_a_run_keeps_for_itself_is_neither_refused_nor_makes_it_stale(modules, tmp_path, capsys):
    source = f"""
import time
class Log:
    def __init__(self):
        self.file, self.opened, self.column = open({str(tmp_path / "a.log")!r}, "a"), time.time(), 0
LOG, LAZY = Log(), None
ALIAS = TABLE = {{}}
class Mine(Column):
    def fit(self, X):
        global LAZY
        LAZY = LAZY or open({str(tmp_path / "b.log")!r}, "a")
        print(time.time(), file=LAZY, flush=True)
        TABLE["column"] = LOG.column
        self.column = ALIAS["column"]
"""
    module = imported(modules, "logs", CELL + source)
    module.Mine().fit(None)
    for column, said in ((12, "1 to do"), (12, "0 to do"), (3, "These differ: logs.LOG, logs.LOG.column.")):
        module.LOG.column = column
        assert auc(module.Mine()) == auc_of_column(column)
        assert said in capsys.readouterr().err
    module.LOG.file.close(), module.LAZY.close()


def test_a_file_that_a_method_writes_is_no_input_but_one_that_appears_is(
    modules, own_configs, tmp_path, capsys
):
    source = """
import os
class Saves(Column):
    def __init__(self, out, weights): self.out, self.weights = out, weights
    def fit(self, X):
        with open(self.out, "ab") as out: out.write(b"x")
        self.column = 12 * os.path.exists(self.weights)
"""
    imported(modules, "saves", CELL + source)
    settings = f"out: '{tmp_path / 'out'}'\nweights: '{tmp_path / 'weights'}'"
    (own_configs / "method/saves.yaml").write_text(f"_target_: saves.Saves\n{settings}")
    assert auc("saves") == auc("saves") == auc_of_column(0) and "0 to do" in capsys.readouterr().err
    (tmp_path / "weights").touch()
    assert auc("saves") == auc_of_column(12)


def test_a_grid_over_objects_keeps_its_names():
    def names():
        return list(variants_of({"mine": notebook()["Column"]()}, {"mine": {"column": [object()]}}))

    assert names() == ["mine", "mine (column=<object object>)"]


def test_a_cached_helper_works_and_an_error_names_the_users_line_and_class(modules):
    cell = notebook("""
@functools.lru_cache
def depth(n):
    return n and 1 + depth(n - 1)

class Cached(Column):
    def fit(self, X): self.column = depth(12)

class Raises(Column):
    def fit(self, X): np.linalg.inv(X)

class Blank(Column):
    def decision_function(self, X): return X[:, 0] * np.nan
""")
    assert auc(cell["Cached"]()) == auc_of_column(12)
    line = cell["Raises"].fit.__code__.co_firstlineno
    assert run(cell["Raises"]())[0].error.endswith(f"(cell.py, line {line}, in fit)")
    assert run(cell["Blank"]())[0].error.startswith("Blank gave row 0 a non-finite score, nan.")


def test_a_grid_goes_through_the_constructor_and_into_a_pipeline(modules):
    cell = notebook(
        "class Twice(Column):\n    def __init__(self, half=0): self.half, self.column = half, 2 * half"
    )
    detectors = {"own": cell["Twice"](), "piped": make_pipeline(StandardScaler(), KNN()), "named": "knn"}
    grid = {
        "own": {"half": np.array([0, 6])},
        "piped": {"knn__n_neighbors": [1]},
        "named": {"n_neighbors": [40, 5]},
    }
    results = icl.benchmark(detectors, "wine", 1, grid=grid)
    aucs = {record.run.method: record.metrics["auc"] for record in results}
    assert len(aucs) == 6 and not any(record.run.settings for record in results)
    assert (aucs["own"], aucs["own (half=6)"]) == (auc_of_column(0), auc_of_column(12))
    assert aucs["named (n_neighbors=40)"] == auc(KNN(n_neighbors=40)) != aucs["named"]
    assert aucs["piped (knn__n_neighbors=1)"] == auc(make_pipeline(StandardScaler(), KNN(n_neighbors=1)))
    assert all("scores" in load_scores(record) for record in results)


def test_a_grid_that_could_be_flat_is_refused():
    cell = notebook("class Mine(Column):\n    def __init__(self, a=1, b=1): self.a, self.column = a, a * b")
    assert fitted(cell["Mine"](), 0, a=2).column == 2
    with pytest.raises(icl.IclError, match="A grid cannot set a"):
        fitted(cell["Mine"](b=3), 0, a=2)


def test_an_object_of_a_shipped_class_costs_as_its_method_does():
    planner = Planner([InstanceMethod.of("mine", icl.ICL(repeats=2))])
    job = planner.job(Run("wine", "mine", 0), "wine")
    assert CostModel(jobs=[job]).prior(job.run) == CostModel().prior(Run("wine", "icl", 0, {"repeats": 2}))
