import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

import icl
from icl.cli.main import main
from icl.core.methods import method_config
from icl.harness import session
from icl.harness.experiment import experiment_names, load_experiment
from icl.harness.record import Record, Run
from icl.harness.store import load_records
from icl.papers.experiments import draw_experiment
from icl.render.files import files_of
from icl.report import Claim, Figure, Table

DOCS = Path(__file__).parents[2] / "docs"
STUDIES = [
    name
    for name in experiment_names()
    if load_experiment(name).draw.startswith("icl.papers.studies.") and name != "icl_plus"
]
#: Between them these take every measure and give every study something to draw.
SMALL_RUNS = [
    "figure1",
    "figure3 table4 table8 table11 appendix_f datasets=[wine,synthetic_symmetric]",
    "figure7 datasets=[wine] settings.k=[1] settings.u=[48] settings.tau=[0.01]",
    "figure9 datasets=[synthetic_uniform_6,synthetic_gaussian_6]",
    "table10 appendix_e methods=[icl]",
    "authors_code datasets=[wine]",
    "explanations datasets=[synthetic_related_8] methods=[icl]",
]
UNPERMUTED_SYMMETRIC = Run("synthetic_symmetric", "icl", 0, {"repeats": 1})


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    """`icl reproduce` in this process, with ICL's defaults made tiny."""
    harness_fixtures = runpy.run_path(str(Path(__file__).parents[1] / "harness/conftest.py"))
    monkeypatch.setattr(session, "Pool", harness_fixtures["InlinePool"])
    tiny = {**method_config("icl"), "u": 8, "max_epochs": 2, "device": "cpu", "engine": "plain", "repeats": 2}
    (tmp_path / "configs/method").mkdir(parents=True)
    (tmp_path / "configs/method/icl.yaml").write_text(yaml.safe_dump(tiny))

    def run(arguments):
        assert not main(["reproduce", "-cd", str(tmp_path / "configs"), "workers=1", *shlex.split(arguments)])

    return run


def test_every_study_is_documented():
    assert len(STUDIES) == 18
    assert [name for name in STUDIES if f"`{name}`" not in (DOCS / "studies.md").read_text("utf-8")] == []


@pytest.mark.parametrize("name", STUDIES)
def test_without_runs_there_are_gaps_and_no_verdicts(name):
    unrelated = Record(Run("other", "knn", 0), "finished", {"f1": 1, "auc": 1}, 1, 1, "cpu", {}, {}, {}, {})
    outputs = draw_experiment(load_experiment(name), [unrelated])
    files_of(outputs)
    assert not any(isinstance(output, Figure) for output in outputs)
    decided = [o.statement for o in outputs if isinstance(o, Claim) and o.verdict != "too few runs"]
    assert [statement[:15] for statement in decided] == ["No detector can"] * (name == "table10")


def test_small_runs_fill_the_studies(reproduce):
    for arguments in SMALL_RUNS:
        reproduce(f"{arguments} seeds=1 report=false")
    records = load_records()
    assert {record.status for record in records} == {"finished"}
    outputs = [output for name in STUDIES for output in draw_experiment(load_experiment(name), records)]
    figures = {name for name, content in files_of(outputs, ["png"]).items() if content.startswith(b"\x89PNG")}
    assert figures == {f"figure{n}.png" for n in (1, 3, 5, 6, 7, 9)} | {"explanations-positions.png"}
    empty = [
        table.name
        for table in outputs
        if isinstance(table, Table) and not any(getattr(c, "splits", 0) for row in table.rows for c in row)
    ]
    shared = [r.details["shared_norms"] for r in records if r.run == UNPERMUTED_SYMMETRIC]
    assert shared[0]["anomalous_loss"] == pytest.approx(shared[0]["normal_loss"], rel=1e-3)
    assert empty == ["authors_code-batch_size", "explanations-thyroid"]


def test_the_documented_commands(reproduce, tmp_path):
    for command in blocks("studies.md", "sh")[0].splitlines():
        reproduce(command.removeprefix("icl reproduce "))
    assert "Mean of 1" in (tmp_path / "icl-results/table7.md").read_text("utf-8")
    assert (tmp_path / "icl-results/figure8.png").is_file()


def test_the_documented_explanations():
    names = {}
    exec("".join(blocks("explanations.md", "python")), names)
    np.testing.assert_allclose(names["why"].expected[:, 2], names["normal"]["c"][500:503], atol=0.6)


def test_the_symmetric_rows_score_alike_only_when_all_windows_share_their_norms():
    rows = np.eye(5)[[1, 3]]
    detector = icl.ICL(u=16, repeats=1, max_epochs=30, device="cpu", engine="plain").fit(rows[[0, 0]])
    normal, anomalous = detector.decision_function(rows)
    assert anomalous != pytest.approx(normal, rel=0.05)
    for name, values in detector.weights_[0].items():
        if ".norm" in name:
            values.fill_(values.mean())
    normal, anomalous = detector.decision_function(rows)
    assert anomalous == pytest.approx(normal, rel=1e-3)
