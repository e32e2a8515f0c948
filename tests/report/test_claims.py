import re
from dataclasses import replace

import numpy as np
import pytest

from icl.compare.overview import comparisons
from icl.harness.experiment import load_experiment
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.experiments import draw_experiment
from icl.papers.margins import estimate_of, filled, leads, mean_score, redrawn
from icl.report import Claim, Results, Score, Table


def compare(records, methods):
    return Comparison(list(map(Results(records).variant, methods)))


def lead_verdicts(*arguments):
    return [lead.verdict(above=0) for lead in leads(*arguments).values()]


def verdicts(name, records):
    outputs = draw_experiment(load_experiment(name), records)
    return {output.statement: output.verdict for output in outputs if isinstance(output, Claim)}


def verdict(found, words):
    (only,) = [verdict for statement, verdict in found.items() if words in statement]
    return only


def shifted(records, points, datasets=papers.DATASETS):
    return [
        replace(record, metrics={**record.metrics, "f1": record.metrics["f1"] + points})
        if record.run.method == "icl" and record.run.dataset in datasets
        else record
        for record in records
    ]


@pytest.mark.parametrize("name", ["table1", "figure2", "knn_k", "significance", "agreement"])
def test_without_runs_every_claim_is_listed_with_too_few_runs(name):
    assert set(verdicts(name, []).values()) == {"too few runs"}


def test_the_papers_cells_uphold_its_leads_but_not_significance_over_datasets(papers_cells):
    found = verdicts("significance", papers_cells) | verdicts("figure2", papers_cells)
    for words in ("every configuration", "every classical method", "best mean rank", "KNN is the", "profile"):
        assert verdict(found, words) == "holds"
    assert verdict(found, "every deep baseline") == "holds"
    assert verdict(found, "every classical baseline") == "does not hold"
    assert verdict(found, "p < 0.0001") == "too few runs"


@pytest.mark.parametrize(("points", "expected"), [(-2, "too close to call"), (-6, "does not hold")])
def test_a_lead_within_split_noise_is_open(papers_cells, points, expected):
    assert (
        verdict(verdicts("significance", shifted(papers_cells, points)), "every classical method") == expected
    )


def test_few_datasets_decide_nothing(papers_cells):
    few = shifted([record for record in papers_cells if record.run.dataset in papers.DATASETS[:6]], -20)
    assert set((verdicts("significance", few) | verdicts("agreement", few)).values()) == {"too few runs"}


@pytest.mark.parametrize(
    ("points", "datasets", "each", "mean"),
    [
        (0, 30, "holds", "holds"),
        (-2, 30, "holds", "does not hold"),
        (-25, 8, "holds", "does not hold"),
        (-25, 9, "does not hold", "does not hold"),
    ],
)
def test_agreement_needs_22_datasets_and_a_close_mean(papers_cells, points, datasets, each, mean):
    found = verdicts("agreement", shifted(papers_cells, points, papers.DATASETS[:datasets]))
    assert (verdict(found, "each dataset"), verdict(found, "mean F1")) == (each, mean)


@pytest.mark.parametrize(
    ("icl", "expected"),
    [
        ([70, 71, 72], "holds"),
        ([70, 71], "too few runs"),
        ([45, 55, 53], "too close to call"),
        ([30, 31, 32], "does not hold"),
    ],
)
def test_table1_needs_three_splits_and_a_clear_lead(runs, icl, expected):
    records = runs("thyroid", "icl", icl)
    for method in ("ocsvm", "lof", "dagmm", "fbae", "drocc_abalone", "goad_thyroid", "copod"):
        records += runs(
            "thyroid", method, [50] * 3, {"scale": "zscore"} if method in ("ocsvm", "lof") else {}
        )
    assert verdict(verdicts("table1", records), "on thyroid") == expected


@pytest.mark.parametrize(
    ("leads", "expected"),
    [([1] * 20, "holds"), ([1] * 10, "too few runs"), ([1] * 15 + [-1] * 5, "does not hold")],
)
def test_the_papers_p_values_are_refuted_only_with_as_many_splits(runs, leads, expected):
    records = runs("lympho", "copod", [80] * 20) + runs("lympho", "icl", [80 + lead for lead in leads])
    outputs = draw_experiment(load_experiment("significance"), records)
    table = next(output for output in outputs if getattr(output, "name", "") == "significance-wins")
    assert (table.rows[0][0], table.rows[0][-1]) == ("lympho", expected)


def test_split_noise_has_each_cells_standard_error_and_borrows_one_for_single_splits():
    first = [Score(50, 8, 16, paper_sd=99), Score(50, None, 1, paper_sd=5), Score(50, 0.0, 2)]
    second = [Score(50, 1, 4), Score(50, None, 1), Score(50, 2, 4)]
    expected = np.array([[2, 5, 8 / np.sqrt(2)], [0.5, 5, 1]])
    assert redrawn([first, second]).std(axis=0) == pytest.approx(expected, rel=0.05)
    alone = [[Score(50, None, 1)]]
    assert estimate_of(50, redrawn(alone), alone, needed=1).verdict(above=0) == "too few runs"


@pytest.mark.parametrize("lacking", [0, 1, 10])
def test_filled_datasets_have_the_mean_and_variance_of_polyas_urn(lacking):
    known = np.array([0.0, 1, 2, 3, 14])
    draws = filled(np.tile(np.c_[known, -known], (40_000, 1, 1)), lacking)
    assert (draws[:, :5, 0] == known).all()
    assert (draws[..., 0] == -draws[..., 1]).all()
    added = draws[:, 5:, 0].sum(axis=1)
    assert added.mean() == pytest.approx(lacking * known.mean(), rel=0.03)
    assert added.var() == pytest.approx(lacking * known.var() * (5 + lacking) / (5 + 1), rel=0.03)


def test_a_narrow_lead_is_decided_only_if_datasets_without_runs_could_hardly_undo_it(runs):
    done = papers.DATASETS[:20]
    records = [
        record
        for name, f1 in zip(done, [61, 41] * 10, strict=True)
        for record in runs(name, "uneven", [f1] * 3)
        + runs(name, "close", [50] * 3)
        + runs(name, "far", [40] * 3)
    ]
    comparison = compare(records, ["uneven", "close", "far"])
    assert lead_verdicts(comparison) == ["too close to call", "holds"]
    assert lead_verdicts(replace(comparison, datasets=done)) == ["holds", "holds"]


def test_the_papers_own_gaps_and_unobtainable_datasets_are_not_lacking(papers_cells):
    records = [record for record in papers_cells if record.run.dataset not in ("wine", "kdd", "speech")]
    assert papers.column("drocc_thyroid")["kdd", "f1"].paper_mark == "N/A"
    assert compare(records, ["icl", "knn"]).lacking() == 2
    assert compare(records, ["icl", "drocc_thyroid"]).lacking() == 1


def test_a_close_mean_is_open_while_missing_datasets_could_move_it(papers_cells):
    records = shifted(shifted(papers_cells, 15, papers.DATASETS[::2]), -15, papers.DATASETS[1::2])
    assert verdict(verdicts("agreement", records), "mean F1") == "holds"
    records = [record for record in records if record.run.dataset in papers.DATASETS[:20]]
    assert verdict(verdicts("agreement", records), "mean F1") == "too close to call"


@pytest.mark.parametrize(("points", "expected"), [(0, "too few runs"), (-40, "does not hold")])
def test_while_icl_lacks_datasets_only_a_significant_defeat_refutes_significance(
    papers_cells, points, expected
):
    records = [record for record in papers_cells if (record.run.dataset, record.run.method) != ("kdd", "icl")]
    assert verdict(verdicts("significance", shifted(records, points)), "every classical baseline") == expected


@pytest.mark.parametrize(("rival_splits", "expected"), [(1, "too few runs"), (3, "holds")])
def test_a_steady_method_lends_no_certainty_to_a_rival_of_unknown_noise(runs, rival_splits, expected):
    records = [
        record
        for name in papers.DATASETS
        for record in runs(name, "steady", [70, 70, 70]) + runs(name, "random", [69, 68, 70][:rival_splits])
    ]
    comparison = compare(records, ["steady", "random"])
    for statistic in (mean_score, lambda scores: (scores > 69.5).mean(axis=-2)):
        assert lead_verdicts(comparison, statistic) == [expected]


@pytest.mark.parametrize(("copod", "expected"), [(40, "holds"), (90, "does not hold")])
def test_table1s_strongest_baselines(runs, copod, expected):
    f1 = {"fbae": 80, "goad": 80, "copod": copod}
    records = [
        record
        for run in load_experiment("table1").runs()
        if run.seed == 0
        for record in runs(
            run.dataset, run.method, [f1.get(run.method.partition("_")[0], 40)] * 3, run.settings
        )
    ]
    assert verdict(verdicts("table1", records), "FB-AE and GOAD") == expected


def test_the_verdict_and_every_table_give_icl_the_same_corrected_p(papers_cells, runs):
    extra = [record for name in papers.DATASETS for record in runs(name, "knn_scaled", [1, 2, 3])]
    outputs = draw_experiment(load_experiment("significance"), papers_cells + extra)
    (claim,) = [o for o in outputs if isinstance(o, Claim) and "every deep baseline" in o.statement]
    rival, p = re.fullmatch(r"against (.*), win.* = (.*)", claim.ours).groups()
    (general,) = comparisons(Results(papers_cells + extra))
    tables = [o for o in [*outputs, *general.outputs] if isinstance(o, Table) and "over datasets" in o.title]
    assert [row[6] for table in tables if "F1" in table.title for row in table.rows if row[0] == rival] == [
        p,
        p,
    ]
