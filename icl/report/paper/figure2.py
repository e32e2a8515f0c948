"""Figure 2: Dolan-Moré profiles."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from icl.evaluation.profiles import ratios_to_best
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import EXTRA_METHOD, Comparison
from icl.report.labels import METRICS, counted, listed
from icl.report.leads import lead_claim, leads
from icl.report.outputs import Claim, Figure, Output
from icl.report.plots import plot_profile, profile_style
from icl.report.results import Results
from icl.report.style import plain_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_EMPHASISED = ("icl", "knn_scaled", "knn", EXTRA_METHOD)


def figure2(experiment: Experiment, records: list[Record]) -> list[Output]:
    """The profile for F1 and for AUC, each beside the one that the paper's own cells give."""
    results = Results(records)
    outputs: list[Output] = []
    for metric, name in (("f1", experiment.name), ("auc", f"{experiment.name}-auc")):
        started = Comparison.of(experiment, results, metric).started()
        block = started.largest_block()
        if block.datasets and len(block.contenders) > 1:
            left_out = [label for label in started.labels if label not in block.labels]
            outputs.append(_profile(name, f"{experiment.title}, {METRICS[metric]}", block, left_out))
    return [*outputs, *_claims(results)]


def _profile(name: str, title: str, block: Comparison, left_out: list[str]) -> Figure:
    first = [c for method in _EMPHASISED for c in block.contenders if c.method == method]
    block = block.among([*first, *(c for c in block.contenders if c not in first)])
    styles = [profile_style(index, index < len(first)) for index in range(len(block.contenders))]
    has_column = ~np.isnan(block.paper_means).all(axis=0)
    theirs = block.paper_means[:, has_column]
    theirs = theirs[~np.isnan(theirs).any(axis=1)]
    beside_paper = len(theirs) > 0 and has_column.sum() > 1

    def draw(canvas: "Canvas") -> None:
        ours, *paper = canvas.subplots(1, 1 + beside_paper, sharey=True, squeeze=False)[0]
        lines = plot_profile(ours, block.means, styles)
        ours.set_title(f"Our runs, {counted(len(block.datasets), 'dataset')}")
        ours.set_ylabel(f"Share of datasets with {METRICS[block.metric]} ≥ θ × best")
        for ax in paper:
            plot_profile(ax, theirs, [styles[column] for column in np.flatnonzero(has_column)])
            ax.set_title(f"The paper's values, {counted(len(theirs), 'dataset')}")
            start = min(ax.get_xlim()[0], ours.get_xlim()[0])
            ax.set_xlim(left=start)
            ours.set_xlim(left=start)
        labels = [plain_label(label) for label in block.labels]
        canvas.legend(lines, labels, loc="outside lower center", ncols=5, handlelength=3)

    notes = [
        "Higher is better. Each panel takes the best of its own methods, and leaves out datasets with a gap, "
        f"as the paper does. Ours are means of {block.split_counts}."
    ]
    if left_out:
        notes.append(f"Left out for their gaps: {listed(left_out)}.")
    return Figure(name, title, draw, (8.0, 4.4), notes)


def _area(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return ratios_to_best(scores).mean(axis=-2)


def _worst_quarter(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.quantile(ratios_to_best(scores), 0.25, axis=-2)


def _claims(results: Results) -> list[Claim]:
    twelve = Comparison.as_in_paper(results, ["icl", *published.BASELINES])
    theirs = twelve.paper_means[~np.isnan(twelve.paper_means).any(axis=1)]
    deep = len(published.DEEP_BASELINES)
    area, quarter = _area(theirs), _worst_quarter(theirs)
    return [
        lead_claim(
            "Figure 2",
            "ICL's performance profile leads those of the eleven baselines.",
            f"area {area[0]:.2f} against at most {area[1:].max():.2f}, from its cells",
            leads(twelve, _area),
            "{:.2f}".format,
            "Compares the areas under the profiles of the twelve methods.",
        ),
        lead_claim(
            "Section 5",
            "ICL is more stable across datasets than the recent deep methods.",
            f"{quarter[0]:.2f} against at most {quarter[1 : 1 + deep].max():.2f}, from its cells",
            leads(twelve, _worst_quarter)[:deep],
            "{:.2f}".format,
            "The paper names no measure. Ours is the share of the best F1 that a method reaches on three "
            "datasets in four.",
        ),
    ]
