import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import icl
from icl.report import Results

DATASETS = [f"set{number}" for number in range(8)]


@pytest.fixture
def table():
    """AUC by method, dataset and seed."""
    noise = np.random.default_rng(0).normal(size=(3, 8, 3))
    return dict(zip(["mine", "knn_scaled", "lof"], noise + np.reshape([82, 81, 78], (3, 1, 1)), strict=True))


@pytest.fixture
def field(records, table):
    seconds = {"mine": 10.0, "knn_scaled": 1.0, "lof": 2.0}
    return [
        record
        for name, values in table.items()
        for record in records(name, dict(zip(DATASETS, values.tolist(), strict=True)), seconds=seconds[name])
    ]


def test_every_column_against_a_direct_computation(field, table):
    board = Results(field).leaderboard()
    means = np.array([values.mean(axis=1) for values in table.values()])
    assert list(board.index) == ["mine", "knn_scaled", "lof"]
    assert (
        board.elo["knn_scaled"] == 1000 and board.elo_low["mine"] < board.elo["mine"] < board.elo_high["mine"]
    )
    assert board["mean"].tolist() == pytest.approx(means.mean(axis=1))
    assert board.mean_rank.tolist() == pytest.approx(stats.rankdata(-means, axis=0).mean(axis=1))
    assert board.win_rate["mine"] == pytest.approx(
        np.mean([table["mine"] > table[m] for m in board.index[1:]])
    )
    near, far = (stats.wilcoxon(means[0], other).pvalue for other in means[1:])
    assert board.p_holm.tolist() == pytest.approx([np.nan, max(near, 2 * far), 2 * far], nan_ok=True)
    assert board.seconds.tolist() == [10, 1, 2] and board.coverage.tolist() == [1, 1, 1]
    assert list(Results(field).leaderboard("f1").index) == ["lof", "knn_scaled", "mine"]


def test_a_method_with_gaps_gets_no_mean_and_moves_no_other_mean(field, records):
    lucky = records("lucky", {"set0": [99, None], "set1": [99], "set2": [None]})
    board = Results(field + lucky).leaderboard()
    assert board.loc["lucky", ["mean", "mean_rank", "seconds"]].isna().all()
    assert board.loc["lucky", ["coverage", "datasets", "failed", "win_rate"]].tolist() == [0.25, 2, 2, 1]
    for column in ("mean", "mean_rank"):
        assert board[column].drop("lucky").equals(Results(field).leaderboard()[column])
    assert np.isnan(board.p_holm["mine"]), "the best is chosen among the methods without gaps"
    notes = " ".join(board.attrs["notes"])
    assert "lucky has 2" in notes and "2 of lucky" in notes
    assert board.index[0] == "lucky" and repr(Results(field + lucky)).splitlines()[5].split()[0] == "lucky"
    assert "lucky" in Results(field + lucky).plot("profile").get_supxlabel()

    shared = Results(field + lucky).leaderboard(datasets="shared")
    assert shared["mean"]["lucky"] == 99 and set(shared.datasets) == {2}


def test_a_method_that_always_failed_is_listed(field, records):
    results = Results(field + records("broken", {"set0": [None]}))
    row = results.leaderboard().iloc[-1]
    assert (row.name, row.failed, row.coverage) == ("broken", 1, 0) and np.isnan(row.elo)
    with pytest.raises(icl.IclError, match="no finished run.*broken on set0.*no luck"):
        Results(records("broken", {"set0": [None]})).leaderboard()


def test_protocols_and_settings_are_never_mixed(field, records):
    dte = {"setting": "dte", "scaling": "zscore"}
    others = records("lof", {"set0": [1]}, protocol=dte) + records("lof", {"set0": [2]}, {"n_neighbors": 3})
    assert Results(field + others).leaderboard().equals(Results(field).leaderboard())
    assert Results(field + others).leaderboard(protocol="dte")["mean"].to_dict() == {"lof": 1}
    assert Results(others[:1]).leaderboard()["mean"].to_dict() == {"lof": 1}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"metric": "auroc"}, "Did you mean 'auc'"),
        ({"metric": "AUPRC"}, "Did you mean 'average_precision'"),
        ({"reference": "min"}, "Did you mean 'mine'"),
        ({"reported": True}, 'needs protocol="dte"'),
        ({"methods": ["min"]}, "Did you mean 'mine'"),
        ({"datasets": ["set9"]}, "Unknown dataset 'set9'"),
        ({"datasets": "adbench"}, "no finished run on adbench_"),
        ({"protocol": "dte"}, "There are runs under: paper"),
        ({"protocol": "dta"}, "Did you mean 'dte'"),
    ],
)
def test_a_wrong_choice_is_named(field, choice, message):
    with pytest.raises(icl.IclError, match=message):
        Results(field).leaderboard(**choice)


def test_too_few_shared_datasets(field, records):
    apart = Results(records("a", {"set0": [1]}) + records("b", {"set1": [2]}))
    with pytest.raises(icl.IclError, match="Too few shared datasets.*a on 1, b on 1"):
        apart.leaderboard()
    assert "Too few shared datasets" in repr(apart)
    with pytest.raises(icl.IclError, match="Too few shared datasets"):
        Results(field).plot("critical_difference", datasets="set0")
    board = Results(field).leaderboard(datasets="set0")
    assert board.elo_low.isna().all() and "Too few shared datasets" in board.attrs["notes"][-1]


def test_the_pareto_line_joins_the_methods_that_no_faster_one_beats(field):
    figure = Results(field).plot("pareto")
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert list(pickle.loads(pickle.dumps(figure)).axes[0].lines[0].get_xdata()) == [1, 10]
    with pytest.raises(icl.IclError, match="Did you mean 'pareto'"):
        Results(field).plot("paretto")


def test_leads_over_a_reference(field, table):
    board = Results(field).leaderboard(reference="knn_scaled")
    leads = (table["lof"] - table["knn_scaled"]).mean(axis=1)
    low, high = stats.bootstrap([leads], np.mean, method="percentile", random_state=0).confidence_interval
    found = board.loc["lof", ["lead", "lead_low", "lead_high"]].tolist()
    assert found == pytest.approx([leads.mean(), low, high], abs=0.03)
    assert board.lead["knn_scaled"] == 0 and board.p_holm.isna().tolist() == [False, True, False]
    few = Results(field).leaderboard(datasets=DATASETS[:5], reference="knn_scaled")
    assert few[["elo_low", "lead_low"]].isna().all(axis=None)


def test_reported_numbers_stand_apart_and_move_nothing(records):
    aucs, dte = {"adbench_thyroid": [90], "adbench_vowels": [80]}, {"setting": "dte", "scaling": "zscore"}
    results = Results(records("knn", aucs, protocol=dte) + records("lof", aucs, protocol=dte))
    board = results.leaderboard(reported=True)
    # The DTE paper prints 98.68 and 82.21 for KNN on these two.
    assert board.loc["knn (reported)", ["mean", "source"]].tolist() == [pytest.approx(90.445), "reported"]
    assert board.elo.dropna().equals(results.leaderboard().elo) and "not our runs" in board.attrs["notes"][-1]


def test_the_same_rows_under_two_names_count_once(records):
    results = Results(records("knn", {"wine": [90], "adbench_wine": [90], "glass": [60]}))
    assert results.leaderboard().loc["knn", ["mean", "datasets"]].tolist() == [75, 2]


def test_times_of_two_machines_are_never_compared(field):
    own, stored = ([record for record in field if (record.run.method == "mine") == b] for b in (True, False))
    results = Results(own, stored)
    assert results.leaderboard().seconds.dropna().to_dict() == {"mine": 10}
    figure = results.plot("pareto")
    front, level = figure.axes[0].lines
    assert list(front.get_xdata()) == [1] and level.get_ydata()[0] == results.leaderboard().elo["mine"]
    assert "retime=True" in figure.get_supxlabel()

    retimed = {"machine": "desk", "retimed": True}
    again = [replace(r, provenance=retimed) if r.run.key[1::2] == ("lof", 0) else r for r in stored]
    assert Results(own, again).leaderboard().seconds.dropna().to_dict() == {"mine": 10, "lof": 2}
    elsewhere = [replace(record, provenance={"machine": "other"}) for record in own]
    assert Results([], elsewhere + stored).leaderboard().seconds.dropna().to_dict() == {
        "knn_scaled": 1,
        "lof": 2,
    }


def test_the_wins_plot_reads_from_row_to_column(field, table):
    rates = Results(field).plot("wins").axes[0].images[0].get_array()
    assert rates[0, 1] == pytest.approx(100 * np.mean(table["mine"] > table["knn_scaled"]))


@pytest.fixture
def odd_name(field, records):
    return Results(field + records("<b>$a_1^$ & 50%", dict.fromkeys(DATASETS, [80])))


def test_a_name_stays_text_in_a_notebook(odd_name):
    assert "&lt;b&gt;$a_1^$ &amp; 50%" in odd_name._repr_html_() and "<b>$" not in odd_name._repr_html_()


def test_the_published_leaderboard_is_the_papers_suite_and_loads_no_detector():
    code = """
import sys, icl
results = icl.published()
board, runs = results.leaderboard(), results.frame()
runs = runs[(runs.variant == "") & (runs.method == "knn") & runs.dataset.isin(icl.datasets.suite("paper"))]
assert abs(board["mean"]["knn"] - runs.groupby("dataset").auc.mean().mean()) < 1e-9
assert board.elo["knn_scaled"] == 1000 and set(board.source) == {"published"}
assert not {"torch", "sklearn", "matplotlib", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (("min", "set0"), "Did you mean 'mine'"),
        (("lof", "set9"), "dataset 'set9'"),
        (("lof", "set0", 7), "0, 1, 2"),
    ],
)
def test_scores_of_a_run_that_does_not_exist(field, run, message):
    with pytest.raises(icl.IclError, match=message):
        Results(field).scores(*run)
