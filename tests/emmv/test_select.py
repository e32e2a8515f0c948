import re
import shlex
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icl.cli.candidates import DEFAULT_POOL, candidates
from icl.cli.main import main
from icl.cli.table_flags import add_table_flags, table_options, table_words
from icl.core.paths import results_dir
from icl.io.options import TableOptions

PAGE = (Path(__file__).parents[2] / "docs/choose-without-labels.md").read_text("utf-8")


@pytest.fixture
def pumps(tmp_path, monkeypatch):
    """Flow and pressure move together, which a detector that sees columns one by one cannot use."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    flow, noise, heat = rng.normal(size=(3, 600))
    broken = np.arange(600) < 12
    table = pd.DataFrame({"flow": flow, "pressure": flow + 0.1 * noise + 4 * broken, "heat": heat})
    table = table.assign(site=rng.choice(["north", "south", "east"], 600), broken=broken.astype(int))
    table.to_csv("pumps.csv", index=False)
    table.to_csv("my $pumps.csv", index=False)
    return table


def select(capsys, *arguments):
    status = main(["select", *arguments])
    out, err = capsys.readouterr()
    return status, " ".join((out + err).split()), out


def test_a_clear_winner_is_named_with_a_command_that_works(pumps, capsys):
    flags = ["--method", "copod,knn,rrcf", "--label", "broken", "--plot", "curves.svg", "--points", "3000"]
    status, text, out = select(capsys, "my $pumps.csv", *flags)
    assert status == 0
    assert "knn is ahead of every other candidate" in text
    assert "Left out as constant or discrete: site." in text
    assert "rrcf was not ranked" in text and "Track record" in text and "AUC uses your labels" in text
    assert "<svg" in Path("curves.svg").read_text()
    command = shlex.split(re.search(r"To use knn: icl (.*)", out)[1])
    assert command[:2] == ["score", "my $pumps.csv"] and main(command) == 0
    assert "--label=broken" in command


def test_the_command_repeats_how_the_table_was_read():
    options = TableOptions(sep="tab", header_row=0, missing=("-999", "n a"), ignore=("x",), dates="dmy")
    parser = ArgumentParser()
    add_table_flags(parser)
    assert table_options(parser.parse_args(table_words(options))) == options


def test_repeated_rows_change_no_ranking(pumps, capsys):
    pd.concat([pumps] * 3).to_csv("thrice.csv", index=False)
    flags = ["--method", "knn,copod", "--ignore", "site,broken", "--points", "3000"]
    once, thrice = (select(capsys, name, *flags)[1] for name in ("pumps.csv", "thrice.csv"))
    assert "1,200 repeated rows" in thrice
    assert re.search("Fitted on .*To use", once)[0] == re.search("Fitted on .*To use", thrice)[0]


def test_near_twins_are_not_separated(pumps, capsys):
    _, text, _ = select(
        capsys, "pumps.csv", "--method", "knn", "--set", "n_neighbors=20,21", "--points", "3000"
    )
    assert "This data cannot separate knn n_neighbors=2" in text


def test_a_setting_multiplies_only_the_methods_that_take_it():
    found = candidates(["lof,iforest"], ["n_neighbors=5,20", "scale=none"])
    assert [(c.label, c.settings) for c in found] == [
        ("lof n_neighbors=5 scale=none", {"n_neighbors": 5, "scale": "none"}),
        ("lof n_neighbors=20 scale=none", {"n_neighbors": 20, "scale": "none"}),
        ("iforest", {}),
    ]
    assert [c.method for c in candidates(["default,knn"], [])] == [*DEFAULT_POOL, "knn"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method lof", "only one candidate"),
        ("--method lof,iforrest", "Did you mean 'iforest'"),
        ("--method lof --set n_neighbours=3,4", "Did you mean 'n_neighbors'"),
        ("--method lof --set n_neighbors=0,-1", "needs two detectors that can be judged"),
        ("--plot curves.gif", "End it in .png"),
        ("--plot pumps.csv", "never overwritten"),
        ("--draws 0", "draws=0"),
        ("--points 100000000000000", "Out of memory"),
        ("--ignore flow,pressure,heat", "Every column is constant or discrete"),
    ],
)
def test_bad_input_is_refused(pumps, capsys, flags, message):
    status, text, _ = select(capsys, "pumps.csv", *flags.split())
    assert status == 1 and message in text


def test_the_documented_examples_run(pumps, capsys):
    for command in re.findall(r"^icl select (.*)", PAGE, re.M):
        status, text, _ = select(capsys, *shlex.split(command, comments=True), "--points", "1000")
        assert status == 0 and "To use" in text
    assert main(shlex.split(re.search(r"`icl (run .*?)`", PAGE)[1])) == 0
    assert (pd.read_csv(results_dir() / "runs.csv")[["em", "mv"]] > 0).all(axis=None)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.S):
        exec(code, names)
    assert names["result"].em > names["other"].em and Path("curves.png").stat().st_size > 10_000
