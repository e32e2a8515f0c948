"""What Tables 2, 3 and 6 show beyond their cells: the paper's claims, and the tests that it does not run."""

from dataclasses import replace

import numpy as np

from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, mean_ranks, wilcoxon
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.claims import MIN_DATASETS, NO_RUNS, all_hold, undecided
from icl.report.comparison import Comparison
from icl.report.inference import over_datasets, over_splits, ranking, tests_over_datasets
from icl.report.leads import lead_claim, leads, pairwise_leads
from icl.report.paper.split_tests import SplitTest, split_test_claim
from icl.report.render.labels import p_text
from icl.report.render.outputs import BEYOND, Cell, Claim, Output, Table, Verdict
from icl.report.results import Results


def significance(experiment: Experiment, records: list[Record]) -> list[Output]:
    """Wilcoxon tests in both units and Friedman's test, for F1 and AUC."""
    results = Results(records)
    outputs: list[Output] = []
    for metric, name in (("f1", experiment.name), ("auc", f"{experiment.name}-auc")):
        comparison = Comparison.of(experiment, results, metric)
        subject = comparison.columns_of("icl")[:1]
        outputs += ranking(f"{name}-ranks", comparison, keep=subject)
        for icl in subject:
            outputs += over_datasets(f"{name}-datasets", comparison, icl)
            outputs += over_splits(f"{name}-splits", comparison, icl) if metric == "f1" else []
    twelve = Comparison.as_in_paper(results, ["icl", *published.BASELINES])
    return [
        *outputs,
        *_leads(results, twelve),
        *_papers_wins(experiment.name, twelve),
        *_beyond(results, twelve),
    ]


def _leads(results: Results, twelve: Comparison) -> list[Claim]:
    def in_mean(first: str, rivals: tuple[str, ...], metric: str = "f1") -> Comparison:
        return Comparison.as_in_paper(results, [first, *(name for name in rivals if name != first)], metric)

    return [
        lead_claim(
            "Table 2",
            "ICL has a higher mean F1 than every configuration of GOAD and DROCC.",
            "ICL 69.7, GOAD (Thyroid) 55.9",
            pairwise_leads(in_mean("icl", published.DEEP_BASELINES)),
            evidence="table2",
        ),
        lead_claim(
            "Table 3",
            "ICL has a higher mean F1 than every classical method.",
            "ICL 69.7, KNN 67.7",
            pairwise_leads(in_mean("icl", published.CLASSICAL_BASELINES)),
            evidence="table3",
        ),
        lead_claim(
            "Tables 2, 3",
            "ICL has the best mean rank of the twelve methods.",
            "ICL 2.6, KNN 3.8",
            leads(twelve, lambda scores: -mean_ranks(scores)),
            lambda negated: f"{-negated:.1f}",
            evidence="table2",
        ),
        lead_claim(
            "Tables 2, 3",
            "KNN is the strongest of the eleven baselines in mean F1.",
            "KNN 67.7, IForest 58.2",
            pairwise_leads(in_mean("knn", published.BASELINES)),
            evidence="table3",
        ),
        lead_claim(
            "Table 6",
            "ICL has a higher mean AUC than GOAD, DROCC and COPOD.",
            "ICL 89.7, GOAD at most 81.0, COPOD 79.1",
            pairwise_leads(in_mean("icl", (*published.DEEP_BASELINES, "copod"), "auc")),
            evidence="table6",
        ),
    ]


def _papers_wins(name: str, twelve: Comparison) -> list[Output]:
    """The datasets on which the paper has ICL strictly first, each against the paper's runner-up."""
    icl, *rivals = twelve.contenders
    tests = [
        SplitTest.of(dataset, icl, rivals[int(np.nanargmax(theirs[1:]))], level=0.0001, papers_splits=20)
        for dataset, theirs in zip(twelve.datasets, twelve.paper_means, strict=True)
        if theirs[0] > np.nanmax(theirs[1:])
    ]
    statement = "Wherever ICL comes first, it beats the runner-up with Wilcoxon's p < 0.0001."
    claim = split_test_claim("Tables 2, 3", statement, f"p < 0.0001 on {len(tests)} datasets", tests)
    rows: list[list[Cell]] = [
        [
            entry.dataset,
            entry.rival,
            entry.test.pairs,
            entry.test.tally,
            p_text(entry.test.p) if entry.test.pairs else None,
            entry.verdict,
        ]
        for entry in tests
    ]
    columns = [
        "Dataset",
        "The paper's runner-up",
        "Splits",
        "Win/tie/loss",
        "Two-sided p",
        "The paper's claim",
    ]
    title = "The paper's wins in F1: Wilcoxon test over splits"
    table = Table(f"{name}-wins", title, columns, rows, notes=[f"The claim: {statement}", claim.rule])
    return (
        [table, replace(claim, evidence=table.name)] if any(entry.test.pairs for entry in tests) else [claim]
    )


def _beyond(results: Results, twelve: Comparison) -> list[Claim]:
    scaled = [
        lead_claim(
            "Control",
            f"ICL has a higher mean {label} than KNN on scaled features.",
            "not tested",
            pairwise_leads(Comparison.as_in_paper(results, ["icl", "knn_scaled"], metric)),
            paper=BEYOND,
            evidence=table,
        )
        for metric, label, table in (("f1", "F1", "table2"), ("auc", "AUC", "table6"))
    ]
    return [*scaled, _over_datasets(twelve, deep=True), _over_datasets(twelve, deep=False)]


def _over_datasets(twelve: Comparison, deep: bool) -> Claim:
    methods = published.DEEP_BASELINES if deep else published.CLASSICAL_BASELINES
    kind = "deep" if deep else "classical"
    statement = f"Over datasets, ICL's F1 is significantly higher than every {kind} baseline's."
    rule = (
        "Wilcoxon tests that pair datasets, with Holm's correction for the eleven baselines. Holds if each "
        f"has ICL ahead with p < {ALPHA}; does not hold if one has not, unless ICL has yet to run on a "
        f"dataset that this baseline has. Each needs {MIN_DATASETS} datasets."
    )
    theirs = {}
    for column, contender in enumerate(twelve.contenders):
        if contender.method in methods:
            cells = twelve.paper_means[:, [0, column]]
            theirs[contender.label] = wilcoxon(*cells[~np.isnan(cells).any(axis=1)].T).p
    weakest = max(theirs, key=theirs.__getitem__)
    printed = f"not tested; its cells give p = {p_text(theirs[weakest])} against {weakest}, uncorrected"

    found = [
        (pair, test, p)
        for pair, test, p in tests_over_datasets(twelve, twelve.contenders[0])
        if pair.contenders[1].method in methods
    ]
    if not found:
        return undecided("Datasets as pairs", statement, printed, rule, NO_RUNS, BEYOND)
    verdicts: dict[str, Verdict] = {
        pair.labels[1]: _significance_verdict(twelve.among(pair.contenders), test.ahead, p)
        for pair, test, p in found
        if test.pairs >= MIN_DATASETS
    }
    pair, test, p = max(
        found, key=lambda entry: (verdicts.get(entry[0].labels[1]) == "does not hold", entry[1].p)
    )
    ours = f"against {pair.labels[1]}, win/tie/loss {test.tally}, Holm's p = {p_text(p)}"
    uncertainty = f"{counted(test.pairs, 'dataset')}; {pair.split_counts}"
    if short := [label for label in theirs if label not in verdicts]:
        uncertainty += f"; too few datasets for {listed(short, 3)}"
    verdict = all_hold(verdicts.get(label, "undecided") for label in theirs)
    return Claim(
        "Datasets as pairs",
        statement,
        printed,
        ours,
        uncertainty,
        verdict,
        rule,
        BEYOND,
        "significance-datasets",
    )


def _significance_verdict(pair: Comparison, is_ahead: bool, p: float) -> Verdict:
    """A test that finds nothing may only lack pairs, so it refutes nothing while ICL has some to add."""
    if p < ALPHA:
        return "holds" if is_ahead else "does not hold"
    ours, theirs = np.isfinite(pair.means).T
    return "undecided" if (theirs & ~ours).any() else "does not hold"
