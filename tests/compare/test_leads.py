"""The array of scores, its rule for gaps, and the one lead."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from icl.compare.leads import estimate
from icl.compare.scores import Scores
from icl.compare.tables import dataset_table, leads_table, split_leads_table
from icl.core.errors import InputError
from icl.report import Results


def scores_of(values):
    """From an array of datasets by seeds by methods, which are named a, b, c and so on."""
    rows = [(f"set{d}", seed, "abcde"[m], value) for (d, seed, m), value in np.ndenumerate(values)]
    return Scores.of(pd.DataFrame(rows, columns=["dataset", "seed", "name", "f1"]))


def test_over_splits_one_dataset_is_students_paired_test():
    values = np.random.default_rng(0).normal(size=(1, 7, 2))
    lead, test = scores_of(values).lead("a", "b", over="splits"), stats.ttest_rel(*values[0].T)
    assert (lead.low, lead.high, lead.p) == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_over_splits_two_datasets_are_welchs_test():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 1, 4), rng.normal(1, 5, 9)
    found, test = (
        estimate({"x": first, "y": second}, "splits"),
        stats.ttest_ind(first, -second, equal_var=False),
    )
    assert (2 * found.low, 2 * found.high, found.p) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )


def test_the_interval_over_splits_covers_when_some_datasets_have_one_split():
    rng = np.random.default_rng(0)
    found = [estimate({n: rng.normal(size=n) for n in (1, 2, 3, 10)}, "splits") for _ in range(400)]
    assert np.mean([each.low < 0 < each.high for each in found]) == pytest.approx(0.95, abs=0.03)
    assert estimate({"x": [1, 2], "y": [3]}, "splits").reading == "too few runs"


def test_over_datasets_is_wilcoxons_test_and_a_bootstrap_of_the_means():
    values = np.random.default_rng(0).normal(size=(9, 3, 2))
    lead, means = scores_of(values).lead("a", "b", over="datasets"), (values[..., 0] - values[..., 1]).mean(1)
    interval = stats.bootstrap([means], np.mean, method="percentile", random_state=0).confidence_interval
    assert (lead.mean, lead.p) == pytest.approx((means.mean(), stats.wilcoxon(means).pvalue))
    assert (lead.low, lead.high) == pytest.approx(interval, abs=0.03)


def test_a_lead_that_one_dataset_carries_holds_for_these_datasets_only():
    values = np.random.default_rng(0).normal(0, 0.1, size=(8, 5, 2))
    values[..., 0] += np.array([40, 1, -1, 2, -2, 1.5, -1.5, -0.5])[:, None]
    scores = scores_of(values)
    assert [scores.lead(*pair, over="splits").reading for pair in ("ab", "ba")] == ["ahead", "behind"]
    assert scores.lead("a", "b", over="datasets").reading == "not significant"
    assert [row[6] for row in split_leads_table("", scores, "a")[0].rows[:3]] == ["ahead", "ahead", "behind"]


def test_winning_everywhere_needs_six_datasets_and_more_in_a_family():
    values = np.arange(3.0) * np.arange(1, 7)[:, None, None]
    five, six = (scores_of(part).lead("c", "a", over="datasets") for part in (values[:5], values))
    assert (five.reading, five.interval(), six.reading, six.has_interval) == (
        "too few runs",
        None,
        "ahead",
        True,
    )
    (table,) = leads_table("", scores_of(values), "c")
    assert [row[5:] for row in table.rows] == [["0.031", "0.062", "too few runs"]] * 2


def test_a_lead_uses_only_the_splits_that_both_have():
    scores = scores_of(np.array([[[5, 4, np.nan], [np.nan, 90, 1]]]))
    assert scores.lead("a", "b", over="datasets").mean == 1 and scores.lead("a", "c", over="splits") is None


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(bool, (4, 1, 4)), st.sets(st.sampled_from("abcd")))
def test_the_part_without_gaps_has_none_and_no_score_chooses_it(present, keep):
    noise = np.random.default_rng(0).normal(size=present.shape)
    scores, other = (scores_of(np.where(present, values, np.nan)) for values in (noise, -noise))
    block = scores.complete(sorted(keep))
    assert block.means.notna().all(axis=None)
    assert block.splits.equals(other.complete(sorted(keep)).splits)
    if block.datasets:
        assert keep & set(scores.started().methods) <= set(block.methods)
        assert block.methods == list(scores.means.loc[block.datasets].dropna(axis=1))
    assert block.datasets or len(keep) > 1 or not present.any()


def test_a_table_has_means_and_ranks_without_gaps_and_for_all_methods():
    table = dataset_table("", "", scores_of(np.array([[[1, 2, 9]], [[5, 3, np.nan]], [[6, 1, np.nan]]])))
    assert [[getattr(cell, "mean", cell) for cell in row] for row in table.footer] == [
        ["Mean of 3", 4, 2, ""],
        ["Rank of 2", pytest.approx(4 / 3), pytest.approx(5 / 3), ""],
        ["Mean of 1", 1, 2, 9],
        ["Rank of 3", 3, 2, 1],
    ]


def test_the_public_frame_keeps_variants_apart_and_the_full_one_refuses_two_protocols(runs):
    results = Results(runs("wine", "knn", [10]) + runs("wine", "knn", [20], protocol={"scaling": "zscore"}))
    assert Scores.of(results.frame()).means.to_numpy().tolist() == [[10, 20]]
    with pytest.raises(InputError, match="Select one protocol"):
        Scores.of(results.full_frame)
