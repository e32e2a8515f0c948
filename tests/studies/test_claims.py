"""The drawing functions, fed with runs whose right summary is known: mostly the paper's own cells."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from icl.harness.experiment import load_experiment
from icl.harness.record import Record, Run
from icl.papers import printed as papers
from icl.papers.claims import statements
from icl.papers.evidence import mean_of_splits
from icl.papers.experiments import draw_experiment
from icl.papers.studies.gaussian import best_auc, density_auc
from icl.render.style import canvas_of
from icl.report import Claim, Table


def runs(dataset, metrics, settings=None, details=None, method="icl", seeds=range(3), machine="", **fields):
    """Runs whose metrics lie 0.01 apart around the given ones."""
    common = {"fit_seconds": 1.0, "score_seconds": 0.5, "device": "cpu", "diagnostics": {}, **fields}
    return [
        Record(
            Run(dataset, method, seed, settings or {}),
            "finished",
            {name: value + 0.01 * (seed - 1) for name, value in metrics.items()},
            data={},
            details=details or {},
            provenance={"machine": machine},
            **common,
        )
        for seed in seeds
    ]


def from_paper(column, settings=None, datasets=papers.DATASETS):
    return [
        record
        for name in datasets
        for record in runs(
            name, {m: column[name, m].paper for m in ("f1", "auc") if (name, m) in column}, settings
        )
    ]


def drawn(name, records):
    outputs = draw_experiment(load_experiment(name), records)
    return [o for o in outputs if isinstance(o, Table)], [o for o in outputs if isinstance(o, Claim)]


@pytest.mark.parametrize(
    ("variant", "printed_f1", "printed_auc"),
    [
        ("k=1", 67.0, 88.8),
        ("hidden_layers=1", 66.8, 88.6),
        ("hidden_layers=3", 59.0, 85.6),
        ("repeats=1", 64.1, 87.2),
        ("permute=all repeats=1", 64.4, 87.2),
    ],
)
def test_the_shipped_cells_give_the_papers_printed_means(variant, printed_f1, printed_auc):
    for metric, printed in (("f1", printed_f1), ("auc", printed_auc)):
        cells = [papers.column(f"icl {variant}")[name, metric].paper for name in papers.DATASETS]
        assert np.mean(cells) == pytest.approx(printed, abs=0.35)


def test_the_papers_table_8_gives_its_changes_and_verdicts():
    records = from_paper(papers.column("icl"))
    for layers in (1, 3):
        records += from_paper(papers.column(f"icl hidden_layers={layers}"), {"hidden_layers": layers})
    (table, _), (shallow, _, deep, _) = drawn("table8", records)
    assert all(cell.mean == pytest.approx(cell.paper) for row in table.rows for cell in row[1:])
    assert [cell.mean for cell in table.footer[1][2:4]] == pytest.approx([-2.8, -10.6], abs=0.15)
    assert (shallow.verdict, deep.verdict) == ("holds", "holds")


def test_six_datasets_decide_nothing_about_thirty():
    six = papers.DATASETS[:6]
    records = from_paper(papers.column("icl")) + from_paper(papers.column("icl k=1"), {"k": 1}, six)
    (table,), (small, _) = drawn("table7", records)
    assert (table.footer[0][0], small.verdict) == ("Mean of 6", "too few runs")


def test_changes_use_only_the_splits_that_both_variants_have():
    records = runs("wine", {"f1": 80, "auc": 90}, seeds=[1]) + runs("wine", {"f1": 20, "auc": 50}, seeds=[7])
    (table,), _ = drawn("table7", records + runs("wine", {"f1": 77, "auc": 90}, {"k": 1}, seeds=[1]))
    assert table.footer[1][2].mean == pytest.approx(-3)


def test_the_authors_code_is_compared_one_setting_at_a_time():
    records = [
        *runs("wine", {"f1": 80, "auc": 90}),
        *runs("wine", {"f1": 85, "auc": 91}, {"permute": "all"}),
        *runs("thyroid", {"f1": 70, "auc": 98}),
        *runs("thyroid", {"f1": 68, "auc": 98}, {"batch_size": 1000}),
    ]
    (permuted, batches), _ = drawn("authors_code", records)
    assert [table.footer[1][2].mean for table in (permuted, batches)] == pytest.approx([5, -2])
    assert "wine" not in [row[0] for row in batches.rows]


def test_table_4_needs_all_four_datasets_and_can_refute():
    four = ["wine", "glass", "thyroid", "letter"]
    default, no_tanh = papers.column("icl", "4"), papers.column("icl first_activation=leaky_relu", "4")
    leaky = {"first_activation": "leaky_relu"}

    def claim(first, second, datasets):
        return drawn("table4", from_paper(first, {}, datasets) + from_paper(second, leaky, datasets))[1][0]

    assert claim(default, no_tanh, four).verdict == "holds"
    assert claim(default, no_tanh, four).ours == claim(default, no_tanh, four).published
    assert claim(no_tanh, default, four).verdict == "does not hold"
    assert claim(default, no_tanh, four[:2]).verdict == "too few runs"


def test_tables_9_and_11_read_the_repeats_of_default_runs():
    summary = {"up_to": {"f1": [50, 60, 70]}, "original": {"f1": 50}, "permuted": {"f1": 55}}
    single = {"up_to": {"f1": [40]}, "original": {"f1": 40}}
    records = [
        *runs("wine", {"f1": 70}, details={"window_summary": summary}, diagnostics={"repeats": 3}),
        *runs("wine", {"f1": 0}, {"repeats": "faster"}, fit_seconds=0.25),
        *runs("wine", {"f1": 0}, {"repeats": "faster"}, seeds=[9], device="cuda"),
        *runs("musk", {"f1": 40}, details={"window_summary": single}, diagnostics={"repeats": 1}),
        *runs("musk", {"f1": 45}, {"permute": "all"}, {"window_summary": {"permuted": {"f1": 45}}}),
    ]
    nine, eleven = (
        {row[0]: row for row in drawn(name, records)[0][0].rows} for name in ("table9", "table11")
    )
    assert [cell.mean for cell in nine["wine"][1:3] + nine["musk"][1:3]] == [50, 55, 40, 45]
    assert [cell.mean for cell in eleven["wine"][3:]] == pytest.approx([1.5, 0.75, 70, 60])
    assert [cell.mean for cell in eleven["musk"][3:]] == pytest.approx([1.5, 1.5, 40, 40])


def test_table_11_compares_times_on_one_processor_or_card():
    faster = {"repeats": "faster"}
    records = [
        *runs("wine", {"f1": 70}, machine="Slow", fit_seconds=9.5),
        *runs("wine", {"f1": 70}, seeds=[3], machine="Quick", fit_seconds=2.5),
        *runs("wine", {"f1": 70}, faster, seeds=[0], machine="Quick", fit_seconds=0.5),
        *runs("glass", {"f1": 20}, machine="Quick; Card", device="cuda"),
        *runs("glass", {"f1": 20}, faster, machine="Quick; Other card", device="cuda"),
    ]
    rows = {row[0]: row for row in drawn("table11", records)[0][0].rows}
    assert (rows["wine"][2], rows["wine"][3].mean, rows["wine"][4].mean) == ("Quick", 3.0, 1.0)
    assert (rows["glass"][2], rows["glass"][3].mean, rows["glass"][4].mean) == ("Card", 1.5, None)


def test_the_assumptions_and_their_correlations():
    rng, records, gaps = np.random.default_rng(0), [], []
    f1s = np.linspace(10, 95, 30)
    for name, f1 in zip(papers.DATASETS, f1s, strict=True):
        normal = rng.uniform(0.02, 0.04)
        anomalous = normal if name == "pima" else f1 / 10 + rng.uniform(0, 1)
        gaps.append(normal - anomalous)
        metrics = {"f1": f1, "normal_loss": normal, "anomalous_loss": anomalous}
        records += runs(name, metrics, details={"window_summary": {"windows": 5}})
    learned, specific = drawn("figure3", records)[1]
    assert (learned.ours, specific.ours, specific.verdict) == (
        "on 30 of 30",
        "on 29 of 30; not on pima",
        "holds",
    )
    strong = drawn("figure5", records)[1][1]
    assert (strong.ours, strong.verdict) == (f"r = {np.corrcoef(f1s, gaps)[0, 1]:.2f}", "holds")


def test_explanation_claims_come_from_the_counts():
    leads = dict.fromkeys(("default", "windows", "window_sums", "z_scores"), [0, 10, 80, 0, 10, 0])
    faults = {"planted": [10, 10], "hits": dict.fromkeys(("default", "windows", "z_scores"), [10, 6])}
    records = runs("thyroid", {}, details={"leading_columns": {"detected": leads}})
    for name in ("synthetic_related_8", "synthetic_related_30"):
        records += runs(name, {}, details={"planted_faults": {"shifted": faults, "broken_relation": faults}})
    (thyroid, _, planted), (t3, pair, named) = drawn("explanations", records)
    assert (thyroid.rows[2][0], thyroid.rows[2][2].mean, thyroid.rows[2][2].paper) == ("T3", 80, 83)
    assert [cell.mean for cell in planted.rows[0][2:7]] == [50, 80, 80, 80, 60]
    assert [t3.verdict, pair.verdict, named.verdict] == ["holds", "too few runs", "does not hold"]


def test_the_bounds_of_table_10_agree_with_simulation():
    related = np.eye(4)
    related[1, 2] = related[2, 1] = 0.85
    normal, anomalous = (stats.multivariate_normal(cov=c, seed=i) for i, c in enumerate((related, np.eye(4))))
    X, y = np.vstack([normal.rvs(100_000), anomalous.rvs(100_000)]), np.repeat([0, 1], 100_000)
    assert best_auc() == pytest.approx(
        100 * roc_auc_score(y, anomalous.logpdf(X) - normal.logpdf(X)), abs=0.3
    )
    assert density_auc() == pytest.approx(100 * roc_auc_score(y, -normal.logpdf(X)), abs=0.3)


def test_curves_are_compared_by_epochs_not_by_points():
    fixed, records = {"repeats": 1, "stop_loss": 0.0, "max_epochs": 300}, []
    for noise, changes, losses in (
        ("uniform", {}, [1, 1, 0.2]),
        ("uniform", {"first_activation": "leaky_relu"}, [2, 2, 0.1]),
        ("gaussian", {}, [1, 0.1, 0.05]),
    ):
        curve = {"loss_curve": {"epochs": [1, 10, 100], "losses": losses}}
        records += [
            r for d in (6, 15, 30) for r in runs(f"synthetic_{noise}_{d}", {}, fixed | changes, curve)
        ]
    (table,), (ratio,) = drawn("figure9", records)
    assert [(cell.mean, cell.mark) for cell in table.rows[0][1:]] == [
        (100, "+"),
        (100, ""),
        (10, ""),
        (None, ""),
    ]
    assert (ratio.ours, drawn("figure6", records)[1][0].ours) == (
        "0.10 of the epochs",
        "higher in 90% of the epochs",
    )


@pytest.mark.parametrize(
    ("samples", "ending"),
    [
        ({"a": [1, 2, 3], "b": [1, 2, 3]}, "; 2 datasets, 3 splits"),
        ({"a": [1, 2, 3], "b": []}, "; 3 splits; too few datasets"),
        ({"a": [1, 2, 3], "b": [1]}, "2 datasets, 1 to 3 splits; too few splits"),
        ({"a": [1], "b": []}, "1 split; too few datasets and splits"),
    ],
)
def test_an_open_estimate_says_what_it_lacks(samples, ending):
    assert statements()["table4.tanh"].judged(mean_of_splits(samples)).uncertainty.endswith(ending)


def test_the_interval_of_a_percentage_stays_between_0_and_100():
    high, low = (
        mean_of_splits({"a": [98, 99, 100]}, percent=True),
        mean_of_splits({"a": [0, 1, 2]}, percent=True),
    )
    half = stats.t.ppf(0.975, 2) / np.sqrt(3)
    assert (high.low, high.high) == (pytest.approx(99 - half), 100)
    assert (low.low, low.high) == (0, pytest.approx(1 + half))
    assert mean_of_splits({"a": [99, 98]}, percent=True).short_of == "splits"


def test_figure7_has_bands_of_one_standard_error_and_no_stray_points():
    records = runs("thyroid", {"f1": 70}, diagnostics={"k": 2}) + runs(
        "wine", {"f1": 80}, diagnostics={"k": 2}
    )
    figure = draw_experiment(load_experiment("figure7"), records + runs("wine", {"f1": 60}, {"k": 1}))[0]
    (ax,) = canvas_of(figure).axes
    ((line,), (band,)) = ax.lines, ax.collections
    assert line.get_ydata() == pytest.approx([60, 80])
    assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(80 + 0.01 / 3**0.5)


def test_figure8_does_not_join_single_splits_and_shows_the_defaults_noise():
    records = runs("arrhythmia", {"f1": 60, "auc": 80}, diagnostics={"k": 124})
    records += runs("arrhythmia", {"f1": 50, "auc": 70}, {"k": 1}, seeds=[1])
    (bars,) = canvas_of(draw_experiment(load_experiment("figure8"), records)[0]).axes[0].containers
    assert bars.lines[0].get_linestyle() == "None"
    assert bars.lines[2][0].get_segments()[0][:, 1] == pytest.approx([49.99, 50.01])


def test_a_gap_is_paired_with_the_default_and_with_the_authors_network():
    theirs, ours, changed = [100, 90, 70], [90, 70, 70], [90, 90, 80]
    records = [
        record
        for settings, values in (({}, ours), ({"permute": "all"}, changed))
        for seed, f1 in enumerate(values)
        for record in runs("wine", {"f1": f1 - 0.01 * (seed - 1), "auc": 90}, settings, seeds=[seed])
    ]
    records += runs("arrhythmia", {"f1": 30, "auc": 50}, method="dagmm")
    (settings, wine), _ = drawn("gaps", records)

    def paired(first, second):
        low, high = stats.ttest_rel(first, second).confidence_interval()
        return f"{np.mean(first) - np.mean(second):+.1f} ({low:+.1f} to {high:+.1f})"

    assert [row[2] for row in settings.rows] == ["default", "permute=all", "default"]
    assert settings.rows[1][4] == paired(changed, ours)
    assert settings.rows[2][3].paper == 49.8
    assert [row[2] for row in wine.rows] == ["", paired(ours, theirs), paired(changed, theirs)]
