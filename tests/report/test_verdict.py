"""The answer in five sentences, and the one count of claims."""

import re
from dataclasses import replace

import pytest

from icl.papers import printed
from icl.papers.answer import answer
from icl.papers.claims import judge, statements
from icl.report import Results
from icl.report.build import Report


def sentences(records, *names):
    return answer([claim for name in names for claim in judge(name, Results(records))])


@pytest.mark.parametrize(
    ("shift", "numbers", "baselines"),
    [
        (
            0,
            "on 30 of 30 datasets, with no gap on average.",
            "GOAD and DROCC, but does not clearly beat KNN.",
        ),
        (-2, "on 30 of 30 datasets, and 2.0 points lower on average.", "but does not clearly beat "),
        (-40, "on 0 of 30 datasets, and 40.0 points lower on average.", "it loses to "),
    ],
)
def test_the_answer_follows_the_runs(papers_cells, shift, numbers, baselines):
    records = [
        replace(record, metrics={"f1": record.metrics["f1"] + shift * (record.run.method == "icl")})
        for record in papers_cells
    ]
    first, second, third, _, last = sentences(records, "agreement", "significance")
    assert first.endswith(numbers) and baselines in second
    assert "too few runs" in third and "rest on 3 splits a dataset" in last


def test_the_opening_states_a_gap_whose_interval_reaches_zero(papers_cells):
    by_dataset, mean = judge("agreement", Results(papers_cells))
    mean = replace(mean, verdict="too close to call", facts={**mean.facts, "mean": -1.7})
    assert answer([by_dataset, mean])[0].endswith(
        "1.7 points lower on average, a gap that chance could explain."
    )


def test_the_opening_does_not_call_a_wide_gap_close_because_a_dataset_is_noisy(papers_cells):
    # The paper's SD on glass is 10.6, so the claim's tolerance there is 21 points.
    records = [
        replace(r, metrics={"f1": r.metrics["f1"] - 15}) if r.run.key[:2] == ("glass", "icl") else r
        for r in papers_cells
    ]
    claims = judge("agreement", Results(records))
    assert (
        claims[0].ours.startswith("on 30 of 30")
        and "3 points of the paper's on 29 of 30" in answer(claims)[0]
    )


@pytest.mark.parametrize(
    ("f1", "auc", "expected"),
    [
        ([-1], [-1], "It loses to scaled KNN in F1 and AUC."),
        ([1, -1], [-1], "It loses to scaled KNN in AUC, though not clearly in F1."),
        ([1], [-1], "It beats scaled KNN in F1 and loses to scaled KNN in AUC."),
        ([1, -1], [1, -1], "It neither clearly beats nor loses to scaled KNN in F1 or AUC."),
    ],
)
def test_the_sentence_on_scaled_knn_says_what_both_tests_show(runs, f1, auc, expected):
    records = []
    for n, name in enumerate(printed.DATASETS):
        (icl,), knn = runs(name, "icl", [70]), runs(name, "knn_scaled", [70])
        records += [*knn, replace(icl, metrics={"f1": 70 + f1[n % len(f1)], "auc": 85 + auc[n % len(auc)]})]
    assert sentences(records, "significance")[2] == expected


def test_there_is_one_count_and_table10s_failures_are_the_experiments(runs):
    records = runs("synthetic_correlated", "icl", [20, 21, 22], {"repeats": 1})
    records += runs("synthetic_correlated", "goad_kdd", [50, 52, 50])
    report = Report(Results(records))
    report.add_experiments()
    page, total = report.verdicts().markdown(), sum(s.paper == "icl" for s in statements().values())
    assert re.findall(r"(\d+) claims", page) == [str(total)]
    assert f"2 fail and {total - 2} are undecided; a faulty experiment explains 2 of the failures." in page
    assert (
        "The fault is the experiment's: on the data as described, any detector reaches at most 78.9" in page
    )
