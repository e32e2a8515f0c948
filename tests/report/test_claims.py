"""The claims of claims.yaml, judged on runs whose right verdict is known."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from icl.harness.experiment import load_experiment, seed_list
from icl.harness.experiment_filters import Choices, narrow
from icl.harness.record import Record
from icl.papers import printed
from icl.papers.answer import answer
from icl.papers.claims import judge, statements
from icl.papers.evidence import Evidence, leads
from icl.papers.experiments import draw_experiment
from icl.papers.frames import frame_of
from icl.report import Claim, Results, Table

OBTAINED = [name for name in printed.DATASETS if name in printed.OBTAINED]


def frame(records):
    return frame_of(load_experiment("table2"), Results(records))


def claim(name, records):
    statement = statements()[name]
    runs = frame_of(load_experiment(statement.experiment), Results(records))
    return statement.judged(statement.measured(runs))


def shifted(records, points, datasets=printed.DATASETS):
    return [
        replace(record, metrics={**record.metrics, "f1": record.metrics["f1"] + points})
        if record.run.method == "icl" and record.run.dataset in datasets
        else record
        for record in records
    ]


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (Evidence(1.5, 1, 2, ""), "holds"),
        (Evidence(0.5, -1, 2, ""), "too close to call"),
        (Evidence(5, 4, 6, ""), "too close to call"),
        (Evidence(-1.5, -2, -1, ""), "does not hold"),
        (Evidence(6.5, 6, 7, ""), "does not hold"),
        (Evidence(1.5, 1, 2, "", "splits"), "too few runs"),
        (Evidence(1.5, -np.inf, np.inf, ""), "too few runs"),
        (Evidence(1.5, 1, 2, "", confirmed=False), "too close to call"),
        (Evidence(-1.5, -2, -1, "", confirmed=False), "too close to call"),
        (Evidence(4, 4, 6, "", is_range=True), "too few runs"),
    ],
)
def test_an_interval_against_the_bounds_0_and_5(evidence, expected):
    assert replace(statements()["table4.tanh"], above=0, below=5).verdict(evidence) == expected


def test_one_failed_part_refutes_a_claim_and_is_quoted():
    statement = replace(statements()["table4.tanh"], ours="{part}")
    parts = {"holds": Evidence(-2, -3, -1, ""), "missing": None, "fails": Evidence(2, 1, 3, "")}
    assert (statement.judged(parts).verdict, statement.judged(parts).ours) == ("does not hold", "fails")
    del parts["fails"]
    assert statement.judged(parts).verdict == "too few runs"
    assert statement.judged(parts).command == "icl reproduce table4 seeds=3 budget=none"


def test_without_runs_only_the_exact_bound_is_decided():
    experiments = dict.fromkeys(statement.experiment for statement in statements().values())
    claims = [found for name in experiments for found in judge(name, Results([]))]
    assert [found.id for found in claims if found.verdict != "too few runs"] == ["table10.out_of_reach"]


def test_each_command_gives_its_claim_enough_runs():
    """The measures that keep curves or counts are tested with their studies."""
    rng, by_command = np.random.default_rng(0), {}
    for statement in statements().values():
        if statement.run and statement.experiment not in (
            "emmv",
            "selection",
            "explanations",
            "figure6",
            "figure9",
        ):
            by_command.setdefault(tuple(statement.run), []).append(statement.id)

    def record(run):
        f1, loss = rng.uniform(40, 60), rng.uniform(0.1, 0.2)
        summary = {
            "windows": 5,
            "up_to": {"f1": [f1 - 1, f1]},
            "original": {"f1": f1},
            "permuted": {"f1": f1 - 1},
        }
        metrics = {"f1": f1, "auc": f1, "normal_loss": loss, "anomalous_loss": 3 * loss}
        return Record(run, "finished", metrics, 1, 1, "cpu", {}, {"k": 124}, {"window_summary": summary}, {})

    undecided = []
    for words, names in by_command.items():
        keys = {
            key: yaml.safe_load(value) for key, _, value in (word.partition("=") for word in words) if value
        }
        grid = {"k": keys["settings.k"]} if "settings.k" in keys else {}
        seeds = seed_list(keys["seeds"]) if "seeds" in keys else None
        choices = Choices(keys.get("datasets"), keys.get("methods"), seeds=seeds, settings=grid)
        experiments = narrow([load_experiment(word) for word in words if "=" not in word], choices)
        planned = {run: None for experiment in experiments for run in experiment.runs() if run.seed < 20}
        records = list(map(record, planned))
        undecided += [name for name in names if claim(name, records).verdict == "too few runs"]
    assert undecided == []


def test_the_papers_cells_uphold_its_leads_but_not_all_of_them_over_datasets(papers_cells):
    found = {c.id.partition(".")[2]: c.verdict for c in judge("significance", Results(papers_cells))}
    assert {found[name] for name in ("deep", "knn_strongest", "deep_in_general")} == {"holds"}
    assert (found["classical_in_general"], found["wins"]) == ("does not hold", "too few runs")


@pytest.mark.parametrize(
    ("points", "expected"), [(2, "holds"), (-2, "too close to call"), (-6, "does not hold")]
)
def test_a_lead_within_split_noise_is_open(papers_cells, points, expected):
    assert claim("significance.classical", shifted(papers_cells, points)).verdict == expected


def test_one_dataset_can_decide_a_lead_on_the_papers_table_but_not_one_in_general(runs):
    records = [r for name in OBTAINED for m in ("icl", "knn_scaled") for r in runs(name, m, [70, 71, 72])]
    records = shifted(records, -56, ["cover"])
    (on_table,) = leads(frame(records), "icl", "knn_scaled", "splits").values()
    assert on_table.high == pytest.approx(-2)
    in_general = claim("significance.scaled_knn_f1", records)
    assert "p = 1" in in_general.uncertainty and not in_general.facts["is_behind"]


def test_few_datasets_decide_nothing(papers_cells):
    few = Results(shifted([r for r in papers_cells if r.run.dataset in printed.DATASETS[:6]], -20))
    claims = [found for name in ("significance", "agreement", "figure2") for found in judge(name, few)]
    assert {found.verdict for found in claims} == {"too few runs"}


def test_figure2s_claims_cover_the_figures_datasets(papers_cells, runs):
    extra = [record for method in printed.DEEP_BASELINES[:3] for record in runs("ecoli", method, [1, 2, 3])]
    outputs = draw_experiment(load_experiment("figure2"), papers_cells + extra)
    claims = [output for output in outputs if isinstance(output, Claim)]
    assert "23 datasets" in outputs[1].notes[0]
    assert ["; 23 datasets" in found.uncertainty for found in claims] == [True, True]
    assert [found.ours[:8] for found in claims] == ["ICL 0.88", "ICL 0.88"]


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
    claims = judge("agreement", Results(shifted(papers_cells, points, printed.DATASETS[:datasets])))
    assert [found.verdict for found in claims] == [each, mean]


def table1_runs(runs, f1_of):
    cells = [run for run in load_experiment("table1").runs() if run.seed == 0]
    return [r for run in cells for r in runs(run.dataset, run.method, f1_of(run.method), run.settings)]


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
    records = table1_runs(runs, lambda method: icl if method == "icl" else [50] * 3)
    assert claim("table1.thyroid", records).verdict == expected


@pytest.mark.parametrize(
    ("copod", "rescaled", "lead", "strongest"),
    [
        (40, [40] * 3, "holds", "holds"),
        (79, [], "too few runs", "too few runs"),
        (90, [40] * 3, "does not hold", "does not hold"),
        (40, [99] * 3, "does not hold", "does not hold"),
    ],
)
def test_no_claim_of_table1_rests_on_dagmms_handicap(runs, copod, rescaled, lead, strongest):
    f1 = {"icl": 85, "fbae": 80, "goad": 80, "dagmm": 78, "copod": copod}
    records = table1_runs(runs, lambda method: [f1.get(method.partition("_")[0], 40)] * 3)
    records += runs("arrhythmia", "dagmm", rescaled, {"scale": "minmax"})
    table, *claims = draw_experiment(load_experiment("table1"), records)
    assert (claims[0].verdict, claims[-1].verdict) == (lead, strongest)
    (dagmm,) = [row for row in table.rows if row[0] == "DAGMM"]
    assert [cell.mark for cell in dagmm[1:]] == ["*" * (name == "arrhythmia") for name in table.columns[1:]]


@pytest.mark.parametrize(
    ("differences", "verdict", "ours"),
    [
        ([1] * 20, "too few runs", "reached on lympho"),
        ([1] * 10, "too few runs", "–"),
        ([1] * 15 + [-1] * 5, "does not hold", "missed on lympho"),
        ([-1] * 6, "does not hold", "missed on lympho"),
    ],
)
def test_the_papers_p_values_are_refuted_only_with_as_many_splits_or_a_defeat(
    runs, differences, verdict, ours
):
    records = runs("lympho", "copod", [80] * 20) + runs("lympho", "icl", [80 + d for d in differences])
    found = claim("significance.wins", records)
    assert (found.verdict, found.ours) == (verdict, ours)


def test_datasets_without_runs_widen_a_lead_as_polyas_urn_does(runs):
    known = np.random.default_rng(0).normal(1, 10, 20)
    records = [r for name, f1 in zip(OBTAINED, known, strict=False) for r in runs(name, "a", [f1] * 3)]
    records += [r for name in OBTAINED for r in runs(name, "b", [0] * 3)]
    (lead,) = leads(frame(records), "a", "b", "splits").values()

    rng, urns = np.random.default_rng(1), np.tile(known, (20_000, 1))
    for size in range(20, 28):
        urns = np.c_[urns, urns[np.arange(len(urns)), rng.integers(size, size=len(urns))]]
    assert (lead.high - lead.mean) / 1.96 == pytest.approx(urns.mean(axis=1).std(), rel=0.02)


def test_the_papers_own_gaps_and_unobtainable_datasets_widen_nothing(runs):
    names = [name for name in OBTAINED if printed.column("drocc_thyroid")[name, "f1"].paper is not None]
    records = [r for n, name in enumerate(names) for r in runs(name, "icl", [n] * 3)]
    records += [
        r for name in names for method in ("knn", "drocc_thyroid") for r in runs(name, method, [0] * 3)
    ]
    found = leads(frame(records), "icl", ["drocc_thyroid", "knn"], "splits")
    assert [lead.high > lead.low for lead in found.values()] == [False, True]


@pytest.mark.parametrize(("points", "expected"), [(0, "too few runs"), (-40, "does not hold")])
def test_while_icl_lacks_datasets_only_a_significant_defeat_refutes_significance(
    papers_cells, points, expected
):
    records = [record for record in papers_cells if (record.run.dataset, record.run.method) != ("kdd", "icl")]
    assert claim("significance.classical_in_general", shifted(records, points)).verdict == expected


def test_the_verdict_and_the_tables_give_the_same_p(papers_cells, runs):
    extra = [r for n, name in enumerate(printed.DATASETS) for r in runs(name, "knn_scaled", [3 * n] * 3)]
    outputs = draw_experiment(load_experiment("significance"), papers_cells + extra)
    claims = {output.id: output for output in outputs if isinstance(output, Claim)}
    rows = {o.name: {row[0]: row for row in o.rows} for o in outputs if isinstance(o, Table)}
    deep, control = claims["significance.deep_in_general"], claims["significance.scaled_knn_f1"]
    assert deep.uncertainty.endswith(f"Holm's p = {rows[deep.evidence][deep.facts['rival']][6]}")
    assert control.uncertainty.endswith(f"p = {rows[control.evidence]['KNN (scaled)'][6]}")


@pytest.mark.parametrize(("lof", "verdict", "ahead"), [(70, "holds", 0), (90, "does not hold", 1)])
def test_todays_methods_on_adbench(runs, lof, verdict, ahead):
    experiment, f1 = load_experiment("adbench"), {"icl": 80, "lof": lof}
    cells = [(name, method) for name in experiment.datasets[:20] for method in experiment.methods]
    records = [record for name, method in cells for record in runs(name, method, [f1.get(method, 50)])]
    found = claim("adbench.todays_methods", records)
    assert (found.verdict, found.facts["ahead"]) == (verdict, ahead)
    assert found.facts["beaten"] == len(experiment.methods) - 1 - ahead
    rivals = len(experiment.methods) - 1
    expected = f"beats {rivals - ahead} of {rivals} rivals and loses to {ahead or 'none'}."
    assert answer([found])[2] == f"On 20 ADBench sets it clearly {expected}"


def test_an_interval_that_ends_just_below_zero_shows_why_its_claim_fails():
    claim = statements()["agreement.mean"].judged(
        Evidence(-1.8, -3.5, -0.02, "", facts={"own": 1, "other": 3})
    )
    assert (claim.verdict, claim.uncertainty) == ("does not hold", "95% interval -3.5 to -0.0")
