"""The significance tests of any comparison, as tables and figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, Paired, bootstrap_interval, friedman, holm, wilcoxon
from icl.report.comparison import Comparison, Contender
from icl.report.render.labels import METRICS, p_text
from icl.report.render.outputs import Cell, Figure, Table
from icl.report.render.plots import critical_difference_size, plot_critical_difference

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

TOO_FEW = "too few pairs"
# With fewer values, a percentile interval is much too narrow.
_FEWEST_FOR_BOOTSTRAP = 6
_INTERVAL_NOTE = f"Intervals are bootstrapped over datasets, and need {_FEWEST_FOR_BOOTSTRAP}."
_TEST_NOTE = (
    f"Two-sided tests at the {ALPHA:.0%} level; tied pairs are left out. "
    "With too few pairs, not even winning every one would be significant."
)


def reading(test: Paired, p: float, tests: int = 1) -> str:
    """What a test says of its first method, where `p` is corrected for a family of `tests`."""
    if p < ALPHA:
        return "better" if test.ahead else "worse"
    return TOO_FEW if test.smallest_p * tests >= ALPHA else "not significant"


def tests_over_datasets(
    comparison: Comparison, reference: Contender
) -> list[tuple[Comparison, Paired, float]]:
    """For each other contender: the datasets that both have, the test on them, and Holm's p."""
    others = [contender for contender in comparison.contenders if contender is not reference]
    pairs = [pair for other in others if (pair := comparison.among([reference, other]).complete()).datasets]
    tests = [wilcoxon(*pair.means.T) for pair in pairs]
    return list(zip(pairs, tests, holm([test.p for test in tests]).tolist(), strict=True))


def over_datasets(name: str, comparison: Comparison, reference: Contender) -> list[Table]:
    """Wilcoxon tests of `reference` against each other contender, pairing the datasets' means."""
    tests = tests_over_datasets(comparison, reference)
    rows: list[list[Cell]] = []
    for pair, test, corrected in tests:
        differences = pair.means[:, 0] - pair.means[:, 1]
        rows.append(
            [
                pair.labels[1],
                test.pairs,
                test.tally,
                f"{differences.mean():+.1f}",
                _interval(differences, "+.1f"),
                p_text(test.p),
                p_text(corrected),
                reading(test, corrected, len(tests)),
            ]
        )
    metric = METRICS[comparison.metric]
    columns = ["Against", "Datasets", "Win/tie/loss", "Mean lead", "95% interval", "p", "Holm's p", "Reading"]
    notes = [
        f"One pair is one dataset's mean {metric} for each method ({comparison.split_counts}). "
        f"{_INTERVAL_NOTE} Holm's correction covers the table's rows. {_TEST_NOTE}"
    ]
    title = f"{reference.label} against the others in {metric}: Wilcoxon test over datasets"
    return [Table(name, title, columns, rows, notes=notes)] if rows else []


def over_splits(name: str, comparison: Comparison, reference: Contender) -> list[Table]:
    """On each dataset, a Wilcoxon test of `reference` against the best other, pairing the splits."""
    others = comparison.among(contender for contender in comparison.contenders if contender is not reference)
    rows: list[list[Cell]] = []
    for dataset, means in zip(others.datasets, others.means, strict=True):
        if np.isnan(means).all():
            continue
        rival = others.contenders[int(np.nanargmax(means))]
        ours, theirs = reference.paired(rival, dataset, comparison.metric)
        if ours:
            test = wilcoxon(ours, theirs)
            lead = f"{np.mean(ours) - np.mean(theirs):+.1f}"
            rows.append(
                [dataset, rival.label, test.pairs, test.tally, lead, p_text(test.p), reading(test, test.p)]
            )
    metric = METRICS[comparison.metric]
    columns = ["Dataset", "Best other method", "Splits", "Win/tie/loss", "Mean lead", "p", "Reading"]
    notes = [
        "One pair is one split that both methods ran, as in the paper. Splits of one dataset share rows, "
        f"and p is not corrected, so it says nothing of other data. {_TEST_NOTE}"
    ]
    title = f"{reference.label} against the best other method in {metric}: Wilcoxon test over splits"
    return [Table(name, title, columns, rows, notes=notes)] if rows else []


def ranking(name: str, comparison: Comparison, keep: Sequence[Contender] = ()) -> list[Table | Figure]:
    """Means with intervals, mean ranks, Friedman's test and its critical-difference diagram."""
    started = comparison.started()
    block = started.largest_block(keep)
    if len(block.contenders) < 2 or len(block.datasets) < 2:
        return []
    test, metric = friedman(block.means), METRICS[block.metric]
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
    if test.critical_difference > len(block.contenders) - 1:
        summary += " These are too few datasets for any two to do so."
    if left_out := [label for label in started.labels if label not in block.labels]:
        summary += f" Left out for their gaps: {listed(left_out)}."

    def draw(canvas: "Canvas") -> None:
        plot_critical_difference(canvas.subplots(), pd.DataFrame(block.means, columns=block.labels))

    columns = ["Method", f"Mean {metric}", "95% interval", "Mean rank", "Best on"]
    size = critical_difference_size(len(block.contenders))
    bars = "A bar on the right spans methods that cannot be told apart."
    return [
        Table(
            name,
            f"Ranking by {metric}",
            columns,
            rows,
            notes=[summary, _INTERVAL_NOTE],
        ),
        Figure(f"{name}-diagram", f"Critical-difference diagram for {metric}", draw, size, [summary, bars]),
    ]


def _interval(values: ArrayLike, form: str) -> str | None:
    if np.size(values) < _FEWEST_FOR_BOOTSTRAP:
        return None
    low, high = bootstrap_interval(values)
    return f"{low:{form}} to {high:{form}}"
