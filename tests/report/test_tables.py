from dataclasses import replace

import pytest

from icl.harness.experiment import load_experiment
from icl.report import Results, Score, mean_row
from icl.report.comparison import Comparison, Contender
from icl.report.experiments import draw_experiment
from icl.report.inference import over_datasets, over_splits, ranking
from icl.report.leaderboard import leaderboard_table


def cell(table, row, column):
    return next(cells for cells in table.all_rows if cells[0] == row)[list(table.columns).index(column)]


def compare(records, methods, datasets):
    results = Results(records)
    return Comparison([Contender(results, method) for method in methods], datasets)


def test_variants_and_protocols_are_never_averaged(runs):
    results = Results(
        runs("wine", "knn", [10, 20, 30])
        + runs("wine", "knn", [90], {"n_neighbors": 1})
        + runs("wine", "knn", [70], protocol={"scaling": "zscore"})
    )
    assert results.score("wine", "knn") == Score(20, 10, 3)
    assert results.score("wine", "knn", {"n_neighbors": 5}) == Score(20, 10, 3)
    assert results.score("wine", "knn", {"n_neighbors": 1}) == Score(90, None, 1)
    assert results.score("wine", "knn", protocol={"scaling": "zscore"}).mean == 70
    assert results.score("glass", "knn", paper=(1.0, 2.0)) == Score(paper=1, paper_sd=2)


def test_subsampled_and_failed_runs_are_marked(runs):
    results = Results(
        runs("kdd", "ocsvm", [50], diagnostics={"subsampled_rows": 10_000})
        + runs("kdd", "lof", [None], status="failed")
    )
    assert results.score("kdd", "ocsvm").mark == "‡"
    assert results.score("kdd", "lof") == Score(mark="!")


def test_means_cover_the_same_datasets_in_every_column(runs):
    records = runs("wine", "a", [10]) + runs("glass", "a", [90]) + runs("wine", "b", [20])
    table = leaderboard_table("t", "T", compare(records, "abc", ["wine", "glass"]))
    assert [[getattr(cell, "mean", cell) for cell in row] for row in table.footer] == [
        ["Mean of 1", 10, 20, None],
        ["Mean of 2", 50, None, None],
        ["Rank of 2", 2, 1, None],
    ]
    assert mean_row("Mean", [row[:3] for row in table.rows]) == ["Mean of 1", Score(10), Score(20)]


def test_icl_plus_joins_table2_only_where_it_has_runs(runs):
    experiment = load_experiment("table2")
    (without,) = draw_experiment(experiment, runs("wine", "icl", [80]))
    (with_runs,) = draw_experiment(experiment, runs("wine", "icl", [80]) + runs("wine", "icl_plus", [85]))
    assert (without.columns[-1], with_runs.columns[-2:]) == ("KNN (scaled)", ["KNN (scaled)", "ICL+"])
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
    assert "scaling=zscore" in " ".join(table.notes)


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


@pytest.mark.parametrize(("splits", "expected"), [(5, "too few pairs"), (6, "better")])
def test_splits_are_paired_by_seed_and_too_few_are_called_so(runs, splits, expected):
    records = runs("wine", "a", [10 * seed + 1 for seed in range(splits)])
    records += runs("wine", "b", [10 * seed for seed in range(9)]) + runs("wine", "c", [0] * 9)
    comparison = compare(records, "abc", ["wine"])
    (table,) = over_splits("t", comparison, comparison.contenders[0])
    assert [*table.rows[0][1:5], table.rows[0][-1]] == ["b", splits, f"{splits}/0/0", "+1.0", expected]


def test_tests_over_datasets_are_corrected_for_their_number(runs):
    names = [f"d{number}" for number in range(8)]
    records = [
        r
        for name in names
        for method, f1 in zip("abc", (50, 40, 60), strict=True)
        for r in runs(name, method, [f1])
    ]
    comparison = compare(records, "abc", names)
    (table,) = over_datasets("t", comparison, comparison.contenders[0])
    assert [row[-3:] for row in table.rows] == [["0.0078", "0.016", "better"], ["0.0078", "0.016", "worse"]]


def test_a_sparse_method_is_left_out_of_the_ranking_by_name(runs):
    names = ["d1", "d2", "d3"]
    records = [r for name in names for method in "ab" for r in runs(name, method, [ord(method)])]
    table, _ = ranking("t", compare(records + runs("d1", "sparse", [100]), ["a", "b", "sparse"], names))
    assert [(row[0], row[3]) for row in table.rows] == [("b", "1.00"), ("a", "2.00")]
    assert "Left out for their gaps: sparse" in table.notes[0]
    assert "too few datasets" in table.notes[0]


def test_figure2_keeps_icl_however_few_datasets_it_has(runs, papers_cells):
    records = [record for record in papers_cells if record.run.method != "icl"] + runs("wine", "icl", [90])
    figure = draw_experiment(load_experiment("figure2"), records)[0]
    assert not any("Left out" in note for note in figure.notes)
