import pytest

from icl.core.configs import config_files, import_target, read_config
from icl.core.paths import results_dir
from icl.harness.experiment import Block, Experiment, experiment_names, load_experiment, protocol_changes
from icl.harness.experiment_filters import Choices, narrow
from icl.harness.ledger import write_ledger
from icl.harness.methods import Method
from icl.harness.record import Run
from icl.harness.store import load_records

pytestmark = pytest.mark.usefixtures("inline_workers")


def test_every_shipped_experiment_names_things_that_exist():
    for experiment in map(load_experiment, experiment_names()):
        assert callable(import_target(experiment.draw, experiment.name))
        for block in experiment.blocks:
            for method in block.methods:
                Method.named(method).check(block.settings)
            for measure in block.measures:
                assert callable(import_target(read_config("measure", measure)["_target_"], measure))


def test_only_the_papers_protocol_has_no_changes():
    assert [name for name in config_files("protocol") if not protocol_changes(name)] == ["paper"]


def test_a_default_value_in_a_grid_is_the_default_run():
    blocks = [
        Block(["wine"], ["icl"], [0], {"k": [None, 1]}),
        Block(["wine"], ["icl"], [0], measures=("extra",)),
    ]
    assert Experiment("x", "", "", blocks).runs() == {
        Run("wine", "icl", 0): ("extra",),
        Run("wine", "icl", 0, {"k": 1}): (),
    }


def test_known_names_select_and_new_ones_are_added():
    deep = Experiment("deep", "", "", [Block(["wine", "pima"], ["icl"], range(20), {"k": [1, 2, 3]})])
    classical = Experiment("classical", "", "", [Block(["pima"], ["knn"], range(20))])
    choices = Choices(["wine", "pumps"], ["icl", "random"], seeds=[0], settings={"k": [9]})
    deep, classical = narrow([deep, classical], choices)
    assert {(run.dataset, run.method, run.variant) for run in deep.runs()} == {
        (dataset, *variant) for dataset in ("wine", "pumps") for variant in (("icl", "k=9"), ("random", ""))
    }
    assert list(classical.runs()) == [Run("pumps", "random", 0)]


def test_an_added_method_sweeps_the_settings_that_it_takes():
    table = Experiment("table", "", "", [Block(["wine"], ["icl"], [0])])
    [table] = narrow([table], Choices(add=["knn", "random"], settings={"n_neighbors": [2]}))
    assert {(run.method, run.variant) for run in table.runs()} == {
        ("icl", ""),
        ("knn", "n_neighbors=2"),
        ("random", ""),
    }


def test_reproduce_runs_what_is_at_hand_draws_it_and_never_repeats_it(icl, fits):
    for _ in range(2):
        output = icl("reproduce table2 table3 datasets=[wine,wbc,thyroid] methods=[troubled] seeds=2")
        assert [seed for _, seed in fits()] == [0, 0, 1, 1]
        assert "thyroid.mat" in output
    mean = sum(record.metrics["f1"] for record in load_records() if record.run.dataset == "wbc") / 2
    assert f"{mean:.1f}" in output
    assert f"{mean:.1f}" in (results_dir() / "table2.md").read_text()


def test_a_list_of_seeds_runs_draws_and_counts_just_those(icl, fits):
    icl("reproduce table2 datasets=wine methods=troubled seeds=[5,2,5]")
    assert sorted(seed for _, seed in fits()) == [2, 5]
    mean = sum(record.metrics["f1"] for record in load_records()) / 2
    assert f"{mean:.1f}" in (results_dir() / "table2.md").read_text()
    listing = icl("reproduce datasets=wine methods=troubled seeds=[5,6,7]")
    [line] = [line for line in listing.splitlines() if line.split()[:1] == ["table2"]]
    assert line.split()[1:3] == ["partial", "1/3"]


def test_a_slow_run_gets_the_first_seeds_asked_for_and_a_repetition_adds_none(icl, fits):
    for _ in range(2):
        icl("reproduce table2 datasets=wine methods=troubled seeds=[9,5,6] slow=0s slow_seeds=2 report=false")
        assert sorted(seed for _, seed in fits()) == [5, 6]


def test_another_protocol_gets_a_table_of_its_own(icl, own_configs):
    icl("reproduce table2 datasets=wine methods=troubled seeds=1 protocol=zscore")
    assert [path.name for path in results_dir().glob("table2*.md")] == ["table2-zscore.md"]
    assert "zscore" in (results_dir() / "table2-zscore.md").read_text()


def test_a_budget_leaves_runs_out_and_says_so(icl, fits):
    output = icl("reproduce table2 datasets=wine methods=troubled seeds=4 budget=0s report=false")
    assert "Runs that remain: 4" in output
    assert fits() == []


def test_skipped_runs_are_neither_repeated_nor_passed_off_as_ones_own(icl, fits, tmp_path, monkeypatch):
    command = "reproduce table2 datasets=wine methods=troubled report=false"
    icl(command, "seeds=1")
    write_ledger(load_records(), tmp_path / "done.jsonl.gz")
    monkeypatch.setenv("ICL_RESULTS_DIR", str(tmp_path / "second"))
    icl(command, "seeds=2", f"skip={tmp_path / 'done.jsonl.gz'}")
    assert [seed for _, seed in fits()] == [0, 1]
    assert [record.run.seed for record in load_records()] == [1]


def test_the_listing_shows_state_and_cost(icl, fits):
    icl("run method=troubled")
    output = icl("reproduce datasets=wine methods=troubled seeds=2")
    [line] = [line for line in output.splitlines() if line.split()[:1] == ["table2"]]
    assert line.split()[1:5] == ["partial", "1/2", "1", "s"]
    assert len(fits()) == 1


def test_the_listing_counts_skipped_runs_but_not_stale_ones(icl, own_configs, tmp_path, monkeypatch):
    def state(*more):
        output = icl("reproduce datasets=wine methods=troubled seeds=1", *more)
        return next(line.split()[1] for line in output.splitlines() if line.split()[:1] == ["table2"])

    icl("run method=troubled")
    first = results_dir()
    monkeypatch.setenv("ICL_RESULTS_DIR", str(tmp_path / "second"))
    assert (state(), state(f"skip={first}")) == ("not", "complete")
    (own_configs / "method/troubled.yaml").write_text("_target_: troubled.Troubled\npower: 3\n")
    assert state(f"skip={first}") == "not"


def test_the_listing_notices_that_a_file_has_changed(icl, tmp_path):
    def state():
        output = icl("reproduce methods=copod seeds=1", f"datasets={path}")
        return next(line.split()[1] for line in output.splitlines() if line.split()[:1] == ["table3"])

    path = tmp_path / "mine.csv"
    path.write_text("a,b,label\n" + "".join(f"{i},{i * i % 7},{int(i > 35)}\n" for i in range(40)))
    icl("reproduce table3 methods=copod seeds=1 report=false", f"datasets={path}")
    assert state() == "complete"
    path.write_text(path.read_text() + "3,3,0\n")
    assert state() == "not"


def test_an_experiment_narrowed_to_nothing_does_not_stop_the_others(icl, own_configs):
    icl("reproduce figure8 table3 datasets=[wine] methods=[copod] seeds=1")
    assert (results_dir() / "table3.md").is_file()


def test_a_grid_may_hold_a_default_that_only_the_constructor_states(icl, own_configs):
    (own_configs / "method/troubled.yaml").write_text("_target_: troubled.Troubled\n")
    (own_configs / "experiment").mkdir()
    (own_configs / "experiment/powers.yaml").write_text(
        "title: Powers\ndraw: icl.papers.main.leaderboards.leaderboard\n"
        "runs: [{datasets: [wine], methods: [troubled], settings: {power: [1, 2]}, seeds: 1}]\n"
    )
    icl("reproduce powers")
    row = next(line for line in (results_dir() / "powers.md").read_text().splitlines() if "| wine" in line)
    assert "–" not in row and all(f"{record.metrics['f1']:.1f}" in row for record in load_records())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tabel2", "Did you mean 'table2'"),
        ("table2 budgte=1m", "Did you mean 'budget'"),
        ("table2 budget=soon", "not a length of time"),
        ("table2 datasets=[wien]", "Did you mean 'wine'"),
        ("table2 methods=[icll]", "Did you mean 'icl'"),
        ("table2 datasets=wine,wbc", "[wine,wbc]"),
        ("table2 datasets=[]", "No run"),
        *((f"table2 seeds={seeds}", "whole numbers") for seeds in ("[]", "[-1]", "[true]", "[4294967296]")),
        ("table7 settings.kk=[1]", "Did you mean 'k'"),
        ("table2 settings.k=[1]", "this one has none"),
        ("table2 device=cuda:99", "CUDA GPUs"),
    ],
)
def test_bad_input_is_explained(icl, words, message):
    assert message in icl(f"reproduce {words}", status=1)
    assert not results_dir().exists()
