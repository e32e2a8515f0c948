"""What a Hydra user expects of the commands, and what is refused by name."""

import os
import re

import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from icl import make_detector
from icl.cli.launchers import launcher_of
from icl.cli.sweep import SETTINGS, Sweep
from icl.core.configs import compose, config_files, read_config
from icl.core.methods import method_names
from icl.core.paths import results_dir
from icl.harness import cluster
from icl.harness.experiment import experiment_names
from icl.harness.methods import Method
from icl.harness.store import load_records

pytestmark = pytest.mark.usefixtures("inline_workers")


@pytest.fixture
def write(own_configs):
    def write_file(name, text):
        (own_configs / name).parent.mkdir(parents=True, exist_ok=True)
        (own_configs / name).write_text(text)

    return write_file


def variants(*folders):
    return sorted((record.run.variant, record.run.seed) for record in load_records(*folders))


def test_files_that_skip_composition_hold_what_hydra_composes():
    names = {group: list(config_files(group)) for group in ("method", "protocol", "measure", "experiment")}
    overrides = [f"+{group}@all.{group}.{name}={name}" for group in names for name in names[group]]
    composed = OmegaConf.to_container(compose("reproduce", overrides).all)
    for group in names:
        assert composed[group] == {name: read_config(group, name) for name in names[group]}


def test_each_combination_holds_what_hydra_composes_for_it():
    sweep = Sweep(
        ["dataset=wbc", "method=knn,lof", "method.n_neighbors=range(1,3)", "protocol.train_share=1e-1"], True
    )
    points = [(method, k) for method in ("knn", "lof") for k in (1, 2)]
    for combination, (method, k) in zip(sweep.combinations(), points, strict=True):
        lines = ["dataset=wbc", f"method={method}", f"method.n_neighbors={k}", "protocol.train_share=1e-1"]
        config = compose("run", lines)
        expected = OmegaConf.create({key: config[key] for key in SETTINGS if key != "dataset"})
        assert combination.settings == {**OmegaConf.to_container(expected), "dataset": {"name": "wbc"}}


def test_nested_defaults_give_one_detector_in_every_command(icl, write, fits):
    write("method/base.yaml", "_target_: troubled.Troubled\ntrouble: {a: 1, b: 2}\n")
    write("method/child.yaml", "defaults: [base, _self_]\ntrouble: {a: 5}\n")
    icl("run method=child")
    icl("reproduce table3 datasets=wine methods=child seeds=1 report=false")
    [record] = load_records()
    assert (len(fits()), record.run.variant) == (1, "")
    assert (
        record.definition["settings"]["trouble"]
        == make_detector("child").estimator.trouble
        == {"a": 5, "b": 2}
    )


def test_a_users_file_replaces_the_shipped_one_of_its_name(icl, write, fits):
    write("method/knn.yaml", "defaults: [troubled, _self_]\npower: 3\n")
    icl("run method=knn")
    assert (len(fits()), variants()) == (1, [("", 0)])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-m seeds=1,2,4", [("", 1), ("", 2), ("", 4)]),
        ("-m seeds=range(2,4)", [("", 2), ("", 3)]),
        ("-m seeds=[1,2],[5]", [("", 1), ("", 2), ("", 5)]),
        ("-m hydra/sweeper=grid", [("power=1", 0), ("power=3", 0)]),
        ("-m hydra/sweeper=grid method.power=4", [("power=4", 0)]),
        ("-m +hydra.sweeper.params={method.power:'5,6'}", [("power=5", 0), ("power=6", 0)]),
        ("hydra.mode=MULTIRUN method.power=1,3", [("power=1", 0), ("power=3", 0)]),
        ("seeds=1 method.power=${seeds}", [("power=1", 0)]),
        ("-m +width=3,4 method.power=${width}", [("power=3", 0), ("power=4", 0)]),
        ("method=cubic ~method.power", [("power=2", 0)]),
        ("method=linked seeds=1", [("", 0)]),
        (
            "+experiment=preset",
            [("power=7,protocol.scaling=zscore", 0), ("power=7,protocol.scaling=zscore", 1)],
        ),
        ("+experiment=table3 dataset=wine seeds=2", [("", 0), ("", 1)]),
        ("-m method=glob(troub*) hydra/launcher=joblib hydra.launcher.n_jobs=1", [("", 0)]),
    ],
)
def test_hydras_idioms_work(icl, write, line, expected):
    write("hydra/sweeper/grid.yaml", "defaults: [basic]\nparams:\n  method.power: 1,3\n")
    write("method/cubic.yaml", "_target_: troubled.Troubled\npower: 3\n")
    write("method/linked.yaml", "_target_: troubled.Troubled\npower: ${seeds}\n")
    write(
        "experiment/preset.yaml",
        "# @package _global_\ndefaults:\n  - override /protocol: zscore\n  - override /dataset: wbc\n"
        "seeds: 2\nmethod: {power: 7}\n",
    )
    icl(f"run method=troubled {line}")
    assert variants() == expected
    assert {record.run.dataset for record in load_records()} == {"wbc" if "preset" in line else "wine"}
    assert "preset" not in experiment_names()


@pytest.mark.parametrize(
    "line", ["hydra.run.dir=out/${hydra:runtime.choices.method}", "-m hydra.sweep.dir=out/random"]
)
def test_hydras_output_folder_is_the_results_folder(icl, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    icl(f"run method=random {line}")
    assert (variants("out/random"), results_dir().exists()) == ([("", 0)], False)
    assert (tmp_path / "out/random/runs.csv").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-m hydra.sweeper._target_=no.Such", "hydra.sweeper._target_ is not supported"),
        ("-m hydra.sweeper.max_batch_size=2", "hydra.sweeper.max_batch_size is not supported"),
        ("-m hydra.sweep.subdir=${hydra.job.num}", "hydra.sweep.subdir is not supported"),
        ("hydra.job.chdir=true", "hydra.job.chdir is not supported"),
        ("hydra/job_logging=default", "hydra.job_logging"),
        ("+experiment=verbose", "hydra.verbose is not supported"),
        ("-m hydra.run.dir=out", "hydra.sweep.dir with -m"),
        ("+hydra.sweeper.params={seeds:'1,2'}", "Add -m"),
        ("-m workers=1,2", "Give one value"),
        ("+seed=3", "Did you mean 'seeds'"),
        ("~seeds", "cannot be deleted"),
        ("~method", "cannot be deleted"),
        ("~method.absent", "method.absent"),
        ("method.power=${absent}", "absent"),
        ("+experiment=tabel2", "Did you mean 'table2'"),
        ("+experiment=table2 method.k=1", "method.k cannot be set"),
        ("hydra/launcher=joblib hydra.launcher.n_jobs=0", "n_jobs=0 cannot be used"),
        ("hydra/launcher=joblib +hydra.launcher.timeout=5", "hydra.launcher.timeout=5 is not supported"),
        ("hydra/launcher=submitit_local hydra.launcher.nodes=2", "hydra.launcher.nodes=2 is not supported"),
    ],
)
def test_what_would_be_ignored_is_refused_by_name(icl, write, line, message):
    write("experiment/verbose.yaml", "# @package _global_\nhydra: {verbose: true}\n")
    assert message in icl(f"run method=troubled {line}", status=1)
    assert load_records() == []


def test_a_hydra_application_keeps_its_own_state(write, tmp_path):
    write("method/child.yaml", "defaults: [troubled, _self_]\npower: 5\n")
    (tmp_path / "app.yaml").write_text("answer: 42\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.2"):
        assert make_detector("child").estimator.power == 5
        assert (hydra.compose("app").answer, str(hydra.version.getbase())) == (42, "1.2")
    assert not GlobalHydra.instance().is_initialized()


def test_the_listing_reads_the_revision_that_each_class_has():
    for method in map(Method.named, method_names()):
        assert method.definition_without_import({})["revision"] == method.revision, method.name


def test_the_local_launcher_has_no_time_limit_unless_one_is_given():
    def minutes(*more):
        config = Sweep(["hydra/launcher=submitit_local", *more], True).config
        return launcher_of(config, results_dir()).cluster.parameters["timeout_min"]

    assert (minutes(), minutes("hydra.launcher.timeout_min=60")) == (365 * 24 * 60, 60)


def test_a_large_sweep_fits_one_slurm_array_and_a_refusal_records_no_failure(
    icl, own_configs, tmp_path, monkeypatch
):
    sbatch = f'#!/bin/sh\ncp "$1" "{tmp_path}/submitted"\necho "Invalid partition name" >&2\nexit 1\n'
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text(sbatch)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(cluster, "MAX_ARRAY_TASKS", 10)
    output = icl("run -m method=troubled method.power=range(1,26) hydra/launcher=slurm", status=1)
    assert "Invalid partition name" in output
    assert re.search(r"--array=0-9%10\b", (tmp_path / "submitted").read_text())
    assert load_records() == []
