"""What Tables 2, 3 and 6 show beyond their cells: the paper's claims, and the tests that it does not run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, Paired, mean_ranks, wilcoxon
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.evidence import ENOUGH_DATASETS, MIN_DATASETS, Statement, all_hold
from icl.papers.margins import LEAD_NEEDS, lead_claim, leads, pairwise_leads
from icl.papers.significance_tables import (
    DatasetTest,
    dataset_tests,
    dataset_tests_table,
    ranking,
    split_tests_table,
)
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.labels import METRICS, p_text, split_range
from icl.render.outputs import BEYOND, Cell, Claim, Needs, Output, Table, Verdict

SPLIT_TEST_RULE = (
    "Wilcoxon tests over paired splits, one-sided, the reading that is kinder to the paper. Holds if every "
    "dataset reaches the level. Does not hold if one misses it with as many splits as the paper had, or if "
    "ICL is significantly behind on one."
)
_PAPERS_SPLITS = 20


@dataclass(frozen=True)
class SplitTest:
    """ICL against one rival on one dataset, and whether it reaches the level that the paper reports."""

    dataset: str
    rival: MethodVariant
    test: Paired
    verdict: Verdict

    @classmethod
    def of(
        cls, dataset: str, icl: MethodVariant, rival: MethodVariant, level: float, papers_splits: int
    ) -> "SplitTest":
        test = wilcoxon(*icl.paired(rival, dataset, "f1"))
        verdict: Verdict = "too few runs"
        if test.ahead and test.p / 2 < level:
            verdict = "holds"
        elif test.pairs >= papers_splits or (not test.ahead and test.p < ALPHA):
            verdict = "does not hold"
        return cls(dataset, rival, test, verdict)


def split_test_claim(statement: Statement, tests: Sequence[SplitTest]) -> Claim:
    """The claim that every one of `tests` reaches its level."""
    reached, missed, short = (
        [test for test in tests if test.verdict == verdict]
        for verdict in ("holds", "does not hold", "too few runs")
    )
    ours = "; ".join(
        f"{word} on {listed(test.dataset for test in group)}"
        for word, group in (("reached", reached), ("missed", missed))
        if group
    )
    uncertainty = split_range(test.test.pairs for test in tests)
    uncertainty += f"; too few to tell on {counted(len(short), 'dataset')}" * bool(short)
    needs = Needs(
        datasets=[test.dataset for test in short], methods=["icl", *(t.rival.method for t in short)]
    )
    return replace(statement, needs=needs).claim(ours or "–", uncertainty, all_hold(t.verdict for t in tests))


@per_protocol
def significance(study: Study) -> list[Output]:
    """Wilcoxon tests over datasets and over splits, and Friedman's test, for F1 and AUC."""
    outputs: list[Output] = []
    for metric, name in (("f1", study.name), ("auc", f"{study.name}-auc")):
        comparison = study.comparison(metric)
        subject = [variant for variant in comparison.started().variants if variant.method == "icl"][:1]
        drawn = ranking(f"{name}-ranks", comparison, keep=subject)
        for icl in subject:
            drawn += dataset_tests_table(f"{name}-datasets", comparison, icl)
            drawn += split_tests_table(f"{name}-splits", comparison, icl) if metric == "f1" else []
        outputs += [replace(o, detail=True) if isinstance(o, Table) and metric != "f1" else o for o in drawn]
    if study.protocol:
        return outputs
    twelve = study.as_in_paper(["icl", *papers.BASELINES])
    return [
        *outputs,
        *_leads(study, twelve),
        *_papers_wins(f"{study.name}-wins", twelve),
        _over_datasets(twelve, "deep", papers.DEEP_BASELINES),
        _over_datasets(twelve, "classical", papers.CLASSICAL_BASELINES),
    ]


def _leads(study: Study, twelve: Comparison) -> list[Claim]:
    def in_mean(statement: Statement, methods: list[str], metric: str = "f1") -> Claim:
        """The claim that the first of `methods` leads each of the others."""
        found = pairwise_leads(study.as_in_paper(methods, metric))
        return lead_claim(replace(statement, needs=replace(LEAD_NEEDS, methods=methods)), found)

    deep = Statement(
        "Table 2",
        "ICL has a higher mean F1 than every configuration of GOAD and DROCC.",
        "ICL 69.7, GOAD (Thyroid) 55.9",
        evidence="table2",
        topic="ICL's lead over the deep baselines",
    )
    classical = Statement(
        "Table 3",
        "ICL has a higher mean F1 than every classical method.",
        "ICL 69.7, KNN 67.7",
        evidence="table3",
        topic="ICL's lead over the classical methods",
    )
    rank = Statement(
        "Tables 2, 3",
        "ICL has the best mean rank of the twelve methods.",
        "ICL 2.6, KNN 3.8",
        needs=replace(LEAD_NEEDS, methods=papers.METHODS),
        evidence="table2",
        topic="ICL's best mean rank",
    )
    knn = Statement(
        "Tables 2, 3",
        "KNN is the strongest of the eleven baselines in mean F1.",
        "KNN 67.7, IForest 58.2",
        evidence="table3",
        topic="KNN as the strongest baseline",
    )
    auc = Statement(
        "Table 6",
        "ICL has a higher mean AUC than GOAD, DROCC and COPOD.",
        "ICL 89.7, GOAD at most 81.0, COPOD 79.1",
        evidence="table6",
        topic="ICL's lead in AUC",
    )
    claims = [
        in_mean(deep, ["icl", *papers.DEEP_BASELINES]),
        in_mean(classical, ["icl", *papers.CLASSICAL_BASELINES]),
        lead_claim(rank, leads(twelve, lambda scores: -mean_ranks(scores))),
        in_mean(knn, ["knn", *papers.BASELINES]),
        in_mean(auc, ["icl", *papers.DEEP_BASELINES, "copod"], "auc"),
    ]
    for metric, table in (("f1", "table2"), ("auc", "table6")):
        text = f"ICL has a higher mean {METRICS[metric]} than KNN on scaled features."
        topic = f"ICL's lead over scaled KNN in {METRICS[metric]}"
        control = Statement("Control", text, "not tested", paper=BEYOND, evidence=table, topic=topic)
        claims.append(in_mean(control, ["icl", "knn_scaled"], metric))
    return claims


def _papers_wins(name: str, twelve: Comparison) -> list[Output]:
    """The datasets on which the paper has ICL strictly first, each against the paper's runner-up."""
    icl, *rivals = twelve.variants
    tests = [
        SplitTest.of(dataset, icl, rivals[int(np.nanargmax(theirs[1:]))], 0.0001, _PAPERS_SPLITS)
        for dataset, theirs in zip(twelve.datasets, twelve.paper_means, strict=True)
        if theirs[0] > np.nanmax(theirs[1:])
    ]
    statement = Statement(
        "Tables 2, 3",
        "Wherever ICL comes first, it beats the runner-up with Wilcoxon's p < 0.0001.",
        f"p < 0.0001 on {len(tests)} datasets",
        SPLIT_TEST_RULE,
        evidence=name,
        topic="p < 0.0001 for each of ICL's wins",
    )
    rows: list[list[Cell]] = [
        [
            t.dataset,
            t.rival.label,
            t.test.pairs,
            t.test.tally,
            p_text(t.test.p) if t.test.pairs else None,
            t.verdict,
        ]
        for t in tests
    ]
    columns = [
        "Dataset",
        "The paper's runner-up",
        "Splits",
        "Win/tie/loss",
        "Two-sided p",
        "The paper's claim",
    ]
    title, notes = (
        "The paper's wins in F1: Wilcoxon test over splits",
        [f"The claim: {statement.text}", SPLIT_TEST_RULE],
    )
    tables = [Table(name, title, columns, rows, notes=notes, detail=True)] * any(t.test.pairs for t in tests)
    return [*tables, split_test_claim(statement, tests)]


def _over_datasets(twelve: Comparison, kind: str, methods: Sequence[str]) -> Claim:
    icl = twelve.variants[0]
    theirs = {}
    for rival in (variant for variant in twelve.variants if variant.method in methods):
        cells = twelve.among([icl, rival]).paper_means
        theirs[rival.label] = wilcoxon(*cells[~np.isnan(cells).any(axis=1)].T).p
    weakest = max(theirs, key=theirs.__getitem__)
    statement = Statement(
        "Datasets as pairs",
        f"Over datasets, ICL's F1 is significantly higher than every {kind} baseline's.",
        f"not tested; its cells give p = {p_text(theirs[weakest])} against {weakest}, uncorrected",
        "Wilcoxon tests that pair datasets, with Holm's correction for the paper's eleven baselines. Holds "
        f"if each has ICL ahead with p < {ALPHA}; does not hold if one has not, unless ICL has yet to run on "
        f"a dataset that this baseline has. Each needs {MIN_DATASETS} datasets.",
        replace(ENOUGH_DATASETS, datasets=None, methods=["icl", *methods]),
        BEYOND,
        "significance-datasets",
        f"the {kind} baselines over datasets",
    )
    tests = {t.pair.labels[1]: t for t in dataset_tests(twelve, icl) if t.pair.variants[1].method in methods}
    if not tests:
        return statement.untested()
    verdicts = {label: _significance_verdict(found) for label, found in tests.items()}
    label = max(tests, key=lambda label: (verdicts[label] == "does not hold", tests[label].test.p))
    quoted = tests[label]
    return statement.claim(
        f"against {label}, win/tie/loss {quoted.test.tally}, Holm's p = {p_text(quoted.p)}",
        f"{counted(quoted.test.pairs, 'dataset')}, {quoted.pair.split_counts}",
        all_hold(verdicts.get(label, "too few runs") for label in theirs),
    )


def _significance_verdict(found: DatasetTest) -> Verdict:
    """A test that finds nothing may only lack pairs, so it refutes nothing while ICL has some to add."""
    icl, rival = found.pair.variants
    if found.test.pairs < MIN_DATASETS:
        return "too few runs"
    if found.p < ALPHA:
        return "holds" if found.test.ahead else "does not hold"
    unrun = set(papers.DATASETS).intersection(rival.datasets).difference(icl.datasets)
    return "too few runs" if unrun else "does not hold"
