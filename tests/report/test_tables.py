from dataclasses import replace

import pandas as pd
import pytest

from icl.compare.frame import write_runs_csv
from icl.core.errors import InputError
from icl.harness.experiment import load_experiment
from icl.papers import printed as papers
from icl.papers.experiments import draw_experiment
from icl.render.cells import displayed
from icl.render.style import canvas_of
from icl.report import Results, Score, Table


def cell(table, row, column):
    return next(cells for cells in table.all_rows if cells[0] == row)[list(table.columns).index(column)]


def test_variants_and_protocols_are_never_averaged(runs):
    records = runs("wine", "knn", [10, 20, 30]) + runs("wine", "knn", [90], {"n_neighbors": 1})
    records += runs("wine", "knn", [70], protocol={"scaling": "zscore"})
    table = draw_experiment(load_experiment("knn_k"), records)[0]
    assert cell(table, "wine", "KNN").ours == Score(20, 10, 3)
    assert cell(table, "wine", "KNN n_neighbors=1").ours == Score(90, None, 1, best=True)
    assert cell(table, "glass", "KNN").ours == Score()


def test_subsampled_and_failed_runs_are_marked(runs):
    records = runs("kdd", "knn", [50], diagnostics={"subsampled_rows": 10_000})
    records += runs("kdd", "rrcf", [None], status="failed")
    table, _ = draw_experiment(load_experiment("table3"), records)
    assert cell(table, "kdd", "KNN").mark == "‡"
    assert cell(table, "kdd", "RRCF").ours == Score(mark="!")


def test_icl_plus_joins_table2_only_where_it_has_runs(runs):
    experiment = load_experiment("table2")
    without, _ = draw_experiment(experiment, runs("wine", "icl", [80]))
    with_runs, _ = draw_experiment(experiment, runs("wine", "icl", [80]) + runs("wine", "icl_plus", [85]))
    assert (without.columns[-1], with_runs.columns[-2:]) == (
        "KNN (scaled)",
        ["KNN (scaled)", "Neighbour blend"],
    )
    assert cell(without, "wine", "ICL") == Score(80, None, 1, 90.0, 6.3)


def test_another_protocol_is_not_set_beside_the_papers_values(runs):
    experiment, protocol = load_experiment("table3"), {"scaling": "zscore"}
    experiment = replace(
        experiment, blocks=[replace(block, protocol=protocol) for block in experiment.blocks]
    )
    (table,) = draw_experiment(
        experiment, runs("wine", "knn", [10]) + runs("wine", "knn", [70], protocol=protocol)
    )
    assert cell(table, "wine", "KNN") == Score(70, None, 1)
    assert "scaling=zscore" in table.title


def test_table1_takes_each_datasets_own_configuration_and_marks_quoted_values(runs):
    records = runs("kdd", "goad_kdd", [98]) + runs("kdd", "goad_thyroid", [70]) + runs("kdd", "icl", [99])
    table = draw_experiment(load_experiment("table1"), records)[0]
    assert cell(table, "GOAD", "kdd") == Score(98, None, 1, 98.4, 0.2, paper_mark="†")
    assert cell(table, "ICL", "kdd") == Score(99, None, 1, 99.4, 0.1, best=True)


def test_table5_shows_measured_sizes_their_differences_and_copied_rows(runs):
    data = {"rows": 378, "features": 30, "anomalies": 21, "copied_share": 0.125}
    (table,) = draw_experiment(load_experiment("table5"), runs("wbc", "knn", [1, 2], data=data))
    assert (cell(table, "wbc", "Rows").mean, cell(table, "wbc", "Rows").paper) == (378, 278)
    assert cell(table, "wbc", "Features").paper is None
    assert cell(table, "wbc", "Copied, %") == Score(12.5, 0, 2)
    assert cell(table, "kdd", "Rows").mean is None
    assert any(note.startswith("wbc: ") for note in table.notes)


def test_figure2_keeps_icl_however_few_datasets_it_has(runs, papers_cells):
    records = [record for record in papers_cells if record.run.method != "icl"]
    records += runs("wine", "icl", [90]) + runs("wbc", "icl", [70])
    figure = draw_experiment(load_experiment("figure2"), records)[0]
    ours, _ = canvas_of(figure).axes
    assert len(ours.lines) == 12 and "2 datasets" in ours.get_title()


def test_figure2s_panels_have_the_same_methods_and_datasets(runs, papers_cells):
    extra = [record for name in papers.DATASETS for record in runs(name, "knn_scaled", [99])]
    figure = draw_experiment(load_experiment("figure2"), papers_cells + extra)[0]
    ours, theirs = canvas_of(figure).axes
    # The runs are the paper's cells, so the curves coincide only if the panels cover the same ground.
    assert len(ours.lines) == 12
    for left, right in zip(ours.lines, theirs.lines, strict=True):
        assert left.get_xydata() == pytest.approx(right.get_xydata())
    assert {"ICL", "KNN"} <= {text.get_text() for text in ours.texts}


def test_table2_is_clean_and_its_differences_are_a_table_of_their_own(runs):
    records = runs("wine", "icl", [60, 70]) + runs("glass", "icl", [27.2] * 3)
    table, differences = draw_experiment(load_experiment("table2"), records)
    shown = displayed(table)
    assert cell(shown, "wine", "ICL") == Score(65, pytest.approx(50**0.5), 2)
    assert (cell(shown, "in paper", "ICL").mean, cell(shown, "Splits", "ICL")) == (pytest.approx(58.6), "2–3")
    assert cell(differences, "wine", "ICL") == Score(-25, paper=90, mark="•", form="+z.1f")
    assert cell(differences, "glass", "ICL").mark == ""
    assert "known number of anomalies" in table.notes[-1] and "kddrev" in table.notes[-1]


@pytest.mark.parametrize("name", ["table3", "table1", "table7", "table5", "agreement"])
def test_each_protocol_of_an_experiment_is_shown_and_labelled(runs, name):
    experiment, protocol = load_experiment(name), {"contamination": 0.02}
    blocks = [*experiment.blocks, *(replace(block, protocol=protocol) for block in experiment.blocks)]
    data = {"rows": 3772, "features": 6, "anomalies": 93, "copied_share": 0.123, "training_anomalies": 37}
    records = runs("thyroid", "icl", [71.5]) + runs("thyroid", "icl", [12.3], protocol=protocol, data=data)
    tables = [o for o in draw_experiment(replace(experiment, blocks=blocks), records) if isinstance(o, Table)]
    assert len({table.name for table in tables}) == len(tables)
    other = next(table for table in tables if table.title.endswith("contamination=0.02"))
    assert tables[0].title.endswith("the paper's protocol")
    assert [pytest.approx(12.3) in [s.mean for s in table.scores] for table in (tables[0], other)] == [
        False,
        True,
    ]
    assert name == "table5" or "Anomalies among the training rows: thyroid 37." in other.notes


def test_an_unknown_metric_is_refused(runs):
    experiment = replace(load_experiment("table3"), options={"metric": "acu"})
    with pytest.raises(InputError, match="'auc'"):
        draw_experiment(experiment, runs("wine", "knn", [1]))


def test_the_frame_has_the_columns_of_runs_csv(runs, tmp_path):
    records = runs("wine", "knn", [10, 20], {"n_neighbors": 1}) + runs("wine", "lof", [None], status="failed")
    frame, written = Results(records).frame(), pd.read_csv(write_runs_csv(records, tmp_path))
    assert list(frame.columns) == list(written.columns) == list(Results([]).frame().columns)
    assert frame[["variant", "seed", "f1"]].to_numpy().tolist() == [
        ["n_neighbors=1", 0, 10],
        ["n_neighbors=1", 1, 20],
    ]
