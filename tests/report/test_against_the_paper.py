"""Fed the paper's cells, the statistics must give what the paper prints beneath them."""

import numpy as np
import pytest

from icl.compare.scores import Scores
from icl.evaluation.significance import mean_ranks
from icl.harness.experiment import load_experiment
from icl.papers import printed as papers
from icl.papers.experiments import draw_experiment
from icl.report import Results

PRINTED_MEANS = [21.7, 29.6, 33.6, 55.9, 42.8, 51.3, 44.7, 58.2, 67.7, 43.4, 37.0, 69.7]
PRINTED_RANKS = [9.1, 8.8, 8.0, 5.3, 6.5, 5.7, 7.1, 4.7, 3.8, 7.7, 8.4, 2.6]


@pytest.fixture(scope="module")
def means(papers_cells):
    return Scores.of(Results(papers_cells).full_frame, methods=papers.METHODS).means


def test_the_mean_row_counts_missing_cells_as_zero(means):
    assert np.nan_to_num(means).mean(axis=0) == pytest.approx(PRINTED_MEANS, abs=0.3)


def test_the_mean_ranks(means):
    assert mean_ranks(means) == pytest.approx(PRINTED_RANKS, abs=0.1)


def test_icl_against_knn_over_datasets(papers_cells):
    test = Scores.of(Results(papers_cells).full_frame).lead("icl", "knn", over="datasets").test
    assert (test.tally, round(test.p, 2)) == ("17/3/10", 0.29)


def test_table3_shows_the_printed_means_and_marks_the_misprint(papers_cells):
    table, _ = draw_experiment(load_experiment("table3"), papers_cells)
    label, *scores, control = table.footer[0]
    assert (label, control) == ("Mean of 30", "")
    assert [score.mean for score in scores] == pytest.approx(PRINTED_MEANS[6:], abs=0.3)
    seismic = next(row for row in table.rows if row[0] == "seismic")
    assert [score.paper_mark for score in seismic[1:4]] == ["", "?", ""]


def test_table2_ranks_among_all_twelve_on_the_datasets_without_a_gap(papers_cells):
    table, _ = draw_experiment(load_experiment("table2"), papers_cells)
    assert [row[0] for row in table.footer] == [
        "Mean of 30",
        "Rank of 3",
        "Mean of 23",
        "Rank of 7",
        "Rank of 12",
    ]
    assert all(score.mean == score.paper for score in table.footer[-1][1:8])
    ecoli = next(row for row in table.rows if row[0] == "ecoli")
    assert (ecoli[1].mean, ecoli[1].paper_mark) == (None, "N/A")
