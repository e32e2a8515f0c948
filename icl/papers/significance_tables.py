"""The significance tests and the profile of any comparison, as tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, Paired, bootstrap_interval, friedman, holm, wilcoxon
from icl.papers.comparison import Comparison
from icl.papers.variant import MethodVariant
from icl.render import plots
from icl.render.labels import METRICS, p_text
from icl.render.outputs import Cell, Figure, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# With fewer values, a percentile interval is much too narrow.
_FEWEST_FOR_BOOTSTRAP = 6
_INTERVAL_NOTE = f"Intervals are bootstrapped over datasets, and need {_FEWEST_FOR_BOOTSTRAP}."
_TEST_NOTE = (
    f"Two-sided tests at the {ALPHA:.0%} level; tied pairs are left out. "
    "With too few pairs, not even winning every one would be significant."
)


@dataclass(frozen=True)
class DatasetTest:
    """Wilcoxon's test of one variant against a rival, on the datasets that both have."""

    pair: Comparison
    test: Paired
    #: Holm's correction of its p, and the number of tests that it corrects for.
    p: float
    family: int


def dataset_tests(comparison: Comparison, reference: MethodVariant) -> list[DatasetTest]:
    """`reference` against each other variant.

    ICL's tests against the paper's baselines are a family of their own, so that their corrected p is the
    same in every table and in the verdict, whatever other methods stand beside them.
    """
    rivals = [variant for variant in comparison.variants if variant is not reference]
    pairs = [pair for rival in rivals if (pair := comparison.among([reference, rival]).complete()).datasets]
    tests = [wilcoxon(*pair.means.T) for pair in pairs]
    families = np.array([reference.name == "icl" and pair.variants[1].in_paper for pair in pairs])
    corrected = np.array([test.p for test in tests])
    for family in set(families):
        corrected[families == family] = holm(corrected[families == family])
    return [
        DatasetTest(pair, test, p, int((families == family).sum()))
        for pair, test, p, family in zip(pairs, tests, corrected.tolist(), families, strict=True)
    ]


def dataset_tests_table(name: str, comparison: Comparison, reference: MethodVariant) -> list[Table]:
    tests = dataset_tests(comparison, reference)
    rows: list[list[Cell]] = []
    for found in tests:
        differences = found.pair.means[:, 0] - found.pair.means[:, 1]
        lead = [f"{differences.mean():+.1f}", _interval(differences, "+.1f")]
        outcome = [p_text(found.test.p), p_text(found.p), _reading(found.test, found.p, found.family)]
        rows.append([found.pair.labels[1], found.test.pairs, found.test.tally, *lead, *outcome])
    metric = METRICS[comparison.metric]
    columns = ["Against", "Datasets", "Win/tie/loss", "Mean lead", "95% interval", "p", "Holm's p", "Reading"]
    is_one_family = all(found.family == len(tests) for found in tests)
    family = "the table's rows" if is_one_family else "the paper's baselines, and separately the other rows"
    note = (
        f"One pair is one dataset's mean {metric} for each method ({comparison.split_counts}). "
        f"{_INTERVAL_NOTE} Holm's correction covers {family}. {_TEST_NOTE}"
    )
    title = f"{reference.label} against the others in {metric}: Wilcoxon test over datasets"
    return [Table(name, title, columns, rows, notes=[note])] if rows else []


def split_tests_table(name: str, comparison: Comparison, reference: MethodVariant) -> list[Table]:
    """On each dataset, a Wilcoxon test of `reference` against the best other, pairing the splits."""
    others = comparison.among(variant for variant in comparison.variants if variant is not reference)
    rows: list[list[Cell]] = []
    for dataset, means in zip(others.datasets, others.means, strict=True):
        if np.isnan(means).all():
            continue
        rival = others.variants[int(np.nanargmax(means))]
        ours, theirs = reference.paired(rival, dataset, comparison.metric)
        if ours:
            test = wilcoxon(ours, theirs)
            lead = f"{np.mean(ours) - np.mean(theirs):+.1f}"
            rows.append(
                [dataset, rival.label, test.pairs, test.tally, lead, p_text(test.p), _reading(test, test.p)]
            )
    columns = ["Dataset", "Best other method", "Splits", "Win/tie/loss", "Mean lead", "p", "Reading"]
    note = (
        "One pair is one split that both methods ran, as in the paper. Splits of one dataset share rows, "
        f"and p is not corrected, so it says nothing of other data. {_TEST_NOTE}"
    )
    metric = METRICS[comparison.metric]
    title = f"{reference.label} against the best other method in {metric}: Wilcoxon test over splits"
    return [Table(name, title, columns, rows, notes=[note], detail=True)] if rows else []


def ranking(name: str, comparison: Comparison, keep: Sequence[MethodVariant] = ()) -> list[Table | Figure]:
    """Means with intervals, mean ranks, Friedman's test and its critical-difference diagram."""
    block = comparison.started().largest_block(keep)
    if len(block.variants) < 2 or len(block.datasets) < 2:
        return []
    test, metric, means = friedman(block.means), METRICS[block.metric], block.frame()
    best = block.means.round(9) == block.means.round(9).max(axis=1, keepdims=True)
    rows: list[list[Cell]] = [
        [
            block.labels[column],
            f"{block.means[:, column].mean():.1f}",
            _interval(block.means[:, column], ".1f"),
            f"{test.mean_ranks[column]:.2f}",
            int(best[:, column].sum()),
        ]
        for column in np.argsort(test.mean_ranks, kind="stable")
    ]
    summary = (
        f"On the {counted(len(block.datasets), 'dataset')} that all these methods have "
        f"({block.split_counts}), Friedman's test gives χ² = {test.statistic:.1f} and p = {p_text(test.p)}. "
        f"Mean ranks that differ by {test.critical_difference:.2f} or more differ significantly (Nemenyi, "
        f"{ALPHA:.0%} level)."
    )
    if test.critical_difference > len(block.variants) - 1:
        summary += " These are too few datasets for any two to do so."
    notes = [summary, *left_out(comparison, block)]

    def draw(canvas: "Canvas") -> None:
        plots.plot_critical_difference(canvas.subplots(), means)

    columns = ["Method", f"Mean {metric}", "95% interval", "Mean rank", "Best on"]
    size = plots.critical_difference_size(len(block.variants))
    bars = "Rank 1 is best. A thick bar has a dot on each of the methods that it cannot tell apart."
    return [
        Table(name, f"Ranking by {metric}", columns, rows, notes=[*notes, _INTERVAL_NOTE]),
        Figure(f"{name}-diagram", f"Critical-difference diagram for {metric}", draw, size, [*notes, bars]),
    ]


def profile(
    name: str, title: str, comparison: Comparison, keep: Sequence[MethodVariant] = ()
) -> list[Figure]:
    """The Dolan-Moré profile of the largest part without gaps, if any. The variants in `keep` stand out."""
    block = comparison.started().largest_block(keep)
    if not block.datasets or len(block.variants) < 2:
        return []
    means, metric = block.frame(), METRICS[block.metric]
    leaders = plots.profile_leaders(means, [variant.label for variant in keep])
    notes = [*profile_notes(block, leaders), *left_out(comparison, block)]
    return [
        Figure(name, title, lambda c: plots.plot_profile(c.subplots(), means, leaders, metric), notes=notes)
    ]


def profile_notes(block: Comparison, leaders: Sequence[str]) -> list[str]:
    grey = [label for label in block.labels if label not in leaders]
    return [
        f"Higher is better. The best is taken among these {len(block.variants)} methods, on the "
        f"{counted(len(block.datasets), 'dataset')} without a gap. Ours are means of {block.split_counts}.",
        *([f"In grey: {listed(grey, 12)}."] if grey else []),
    ]


def left_out(comparison: Comparison, block: Comparison) -> list[str]:
    """A note on the variants that have runs, but too few to be in `block`."""
    labels = [variant.label for variant in comparison.started().variants if variant not in block.variants]
    return [f"Left out for their gaps: {listed(labels)}."] if labels else []


def _reading(test: Paired, p: float, family: int = 1) -> str:
    """What a test says of its first method, where `p` is corrected for `family` tests."""
    if p < ALPHA:
        return "better" if test.ahead else "worse"
    return "too few pairs" if test.smallest_p * family >= ALPHA else "not significant"


def _interval(values: ArrayLike, form: str) -> str | None:
    if np.size(values) < _FEWEST_FOR_BOOTSTRAP:
        return None
    low, high = bootstrap_interval(values)
    return f"{low:{form}} to {high:{form}}"
