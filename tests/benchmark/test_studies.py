from dataclasses import replace

import numpy as np
import pytest

import icl
from icl.compare.reported import reported_frame
from icl.evaluation.split import Protocol, make_split
from icl.harness.experiment import Block, load_experiment
from icl.harness.measures import Trial
from icl.harness.record import Run
from icl.measures.tuning import emmv_validation
from icl.papers.experiments import draw_experiment
from icl.render.outputs import Score
from icl.render.terminal import show


def rows_of(table):
    """The cells by row and column, with scores as plain numbers."""
    return {
        row[0]: {
            name: c.mean if isinstance(c, Score) else c for name, c in zip(table.columns, row, strict=True)
        }
        for row in table.all_rows
    }


def test_each_way_of_tuning_follows_its_own_criterion(records):
    def point(k, *splits):
        names = ("auc", "validation_auc", "validation_em", "validation_mv")
        metrics = [dict(zip(names, values, strict=False)) for values in splits]
        return records("knn", {"pima": metrics}, {"n_neighbors": k} if k != 5 else {}, protocol)

    protocol = {"validation_share": 0.3}
    block = Block(["pima"], ["knn"], range(3), {"n_neighbors": [1, 2, 3, 4, 5]}, protocol)
    runs = [
        # Split 1 has no EM or MV and a tie in validation. Split 2 lacks most of its grid.
        *point(5, (50, 10, 1, 9), (50, 70), (0, 0)),
        *point(1, (60, 99, 1, 9), (20, 70), (0, 0)),
        *point(2, (70, 10, 9, 9), (20, 10)),
        *point(3, (80, 10, 1, 1), (20, 10)),
        *point(4, (90, 10, 1, 9), (60, 10)),
    ]
    table, _ = draw_experiment(replace(load_experiment("tuning"), blocks=[block]), runs)
    assert list(rows_of(table)["KNN"].values())[1:] == [50, 55, 60, 65, 75, "+5.0", 1]
    assert "upper bound" in table.columns[5] and "default was kept, on 1 of 2 splits" in table.notes[1]


def test_tuning_never_sees_the_datasets_for_evaluation_only():
    assert not set(load_experiment("tuning").datasets) & set(icl.datasets.suite("adbench_held_out"))


def test_emmv_for_tuning_uses_no_test_row_and_no_label():
    data = icl.datasets.load("wbc")
    split = make_split(data.X[:, :3], data.y, 0, Protocol(validation_share=0.3))
    detector = icl.make_detector("knn").fit(split.X_train)
    trial = Trial(Run("wbc", "knn", 0), detector, split, detector.decision_function(split.X_test), {})
    areas, _ = emmv_validation(trial, points=500)
    blind = replace(split, X_test=split.X_test * np.nan, y_validation=1 - split.y_validation)
    assert set(areas) == {"validation_em", "validation_mv"}
    assert emmv_validation(replace(trial, split=blind), points=500)[0] == areas


def test_all_points_of_all_curves_have_the_same_test_rows():
    X, y = np.random.default_rng(0).normal(size=(400, 4)), np.arange(400) // 340
    splits = [
        make_split(X, y, 0, Protocol(**block.protocol)) for block in load_experiment("robustness").blocks
    ]
    assert all(np.array_equal(split.X_test[:, :4], splits[0].X_test) for split in splits)
    assert len({(split.X_train.shape, split.y_train.sum()) for split in splits}) == len(splits)


def test_a_curve_averages_the_same_splits_at_every_level(records):
    experiment = load_experiment("robustness")
    base, low, middle, high = (block.protocol for block in experiment.blocks[:4])
    runs = [
        *records("lof", {"pima": [90, 10], "cardio": [80], "breastw": [0]}, protocol=base),
        *records("lof", {"pima": [80, 10], "cardio": [70]}, protocol=low),
        *records("lof", {"pima": [70, None], "cardio": [60]}, protocol=middle),
        *records("lof", {"pima": [60, 10], "cardio": [50]}, protocol=high),
    ]
    figure, table = draw_experiment(experiment, runs)
    assert rows_of(table) == {"LOF": {"Method": "LOF", "0": 85, "2": 75, "5": 65, "10": 55}}
    assert "IForest" in figure.notes[0] and "breastw" in figure.notes[0]


def test_both_protocols_stand_side_by_side_with_the_copied_rows(records):
    small, large, dte = "adbench_wine", "adbench_cardio", {"setting": "dte", "scaling": "zscore"}
    runs = [
        *records("knn", {small: [70]}),
        *records("lof", {small: [80]}),
        *records("knn", {small: [98, 100]}, protocol=dte, data={"copied_share": 0.9}),
        *records("lof", {small: [90]}, protocol=dte, data={"copied_share": 0.9}),
        *records("pca", {small: [100]}, protocol=dte, data={"copied_share": 0.9}),
    ]
    for protocol in ({}, dte):
        runs += records("knn", {large: [60]}, protocol=protocol, data={"rows": 1831})
        runs += records("lof", {large: [50]}, protocol=protocol, data={"rows": 1831})
    by_method, by_dataset, _, cells = draw_experiment(load_experiment("adbench_protocols"), runs)
    assert list(rows_of(by_method)["KNN"].values())[1:] == [65, 1.5, 79.5, 1, 29, 0]
    assert list(rows_of(by_dataset)[small].values())[1:] == ["resampled", 0, 75, "LOF", 90, 94.5, "KNN"]
    assert rows_of(cells)[small]["KNN"] == 99 and "DTE" in cells.title and "PCA" in by_method.notes[2]


def test_the_adbench_leaderboard_names_what_has_not_run(records, capsys):
    aucs = {name: [70.0] for name in icl.datasets.suite("adbench")}
    cheapest = {name: [90.0] for name in list(aucs)[:15]}
    runs = [*records("knn_scaled", aucs), *records("lof", aucs), *records("dte_c", cheapest)]
    overall, on_cheapest, held_out, *_, by_dataset, _ = draw_experiment(load_experiment("adbench"), runs)
    assert rows_of(overall)["DTE-C"]["AUC"] is None and rows_of(on_cheapest)["DTE-C"]["AUC"] == 90
    assert "9 datasets" in held_out.title and overall.notes[-1].startswith("Not run yet: 1-NN (scaled), KNN,")
    show(by_dataset)
    assert "adbench_donors" in capsys.readouterr().out


def test_our_runs_beside_the_dte_papers_numbers(records):
    dte = {"setting": "dte", "scaling": "zscore"}
    theirs = reported_frame().query("metric == 'auc' and method == 'copod'").set_index("dataset")["mean"]
    wine, cardio = "adbench_wine", "adbench_cardio"
    # On mnist the paper reports 50 with an SD of 0, which is no target.
    aucs = {wine: [theirs[wine] - 1, theirs[wine]], cardio: [theirs[cardio] + 3], "adbench_mnist": [77]}
    (table,) = draw_experiment(load_experiment("adbench_protocols"), records("copod", aucs, protocol=dte))
    row = rows_of(table)["COPOD"]
    assert table.rows[0][2].paper == pytest.approx(theirs[[wine, cardio]].mean())
    assert [row[key] for key in ("Datasets", "Mean gap", "Within 1", "Largest gap")] == pytest.approx(
        [2, 1.75, 1, 3]
    )
    assert row["On"] == cardio


def test_each_type_of_anomaly_has_its_own_means_and_leads(records):
    experiment = load_experiment("anomaly_types")

    def runs(method, kind, auc, datasets=experiment.datasets):
        return records(method, {name: [auc] for name in datasets}, protocol={"anomaly_type": kind})

    found = [*runs("icl", "local", 80), *runs("knn", "local", 90), *runs("knn", "dependency", 60)]
    found += [*runs("icl", "dependency", 75), *runs("lof", "dependency", 99, ["wine"])]
    means, leads = map(rows_of, draw_experiment(experiment, found))

    assert means["ICL"] == {"Method": "ICL", "Local": 80, "Dependency": 75}
    assert "LOF" not in means and means["Datasets"]["Dependency"] == 12
    assert (leads["KNN"]["Local"], leads["KNN"]["Dependency"]) == ("-10.0, behind (12)", "+15.0, ahead (12)")
    assert (leads["LOF"]["Local"], leads["LOF"]["Dependency"]) == (None, "-24.0, too few runs (1)")
