import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icl.cli.main import main
from icl.core.paths import results_dir
from icl.harness.store import load_records, load_scores


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch, inline_workers):
    monkeypatch.chdir(tmp_path)


def save(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    values = np.random.default_rng(0).normal(size=rows)
    pd.DataFrame({"a": values, "y": np.arange(rows) < 5}).to_csv(path, index=False)


def run(paths):
    assert main(["run", "-m", f"dataset={paths}", "method=random"]) == 0


def stored():
    return {record.run.dataset: record.data["rows"] for record in load_records()}


def test_two_files_of_one_name_are_both_kept_and_an_edit_replaces_only_its_own_runs(capsys):
    save("jan/data.csv", 30)
    save("feb/data.csv", 40)
    run("feb/data.csv")
    assert stored() == {"data": 40}
    run("jan/data.csv")
    assert stored() == {"jan/data": 30, "feb/data": 40}
    assert [len(load_scores(record)["scores"]) for record in load_records()] == [22, 17]
    capsys.readouterr()
    run("jan/data.csv,feb/../feb/data.csv")
    assert "2 already stored" in capsys.readouterr().err
    save("feb/data.csv", 50)
    run("feb/data.csv")
    assert stored() == {"jan/data": 30, "feb/data": 50}


def test_a_record_without_a_path_and_a_moved_file_are_recognised_by_their_checksum(capsys):
    save("old/data.csv", 30)
    run("old/data.csv")
    record = json.loads((file := next(results_dir().rglob("seed*.json"))).read_text())
    del record["data"]["path"]
    file.write_text(json.dumps(record))
    for folder in ("jan", "moved"):
        shutil.copytree("old", folder)
        run(f"{folder}/data.csv")
        assert "1 already stored" in capsys.readouterr().err
    save("jan/data.tsv", 40)
    run("jan/data.tsv")
    assert stored() == {"data.csv": 30, "data.tsv": 40}
