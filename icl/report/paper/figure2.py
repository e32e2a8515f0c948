"""Figure 2: Dolan-Moré profiles."""

import numpy as np
from numpy.typing import NDArray

from icl.evaluation.profiles import ratios_to_best
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import Comparison
from icl.report.leads import lead_claim, leads
from icl.report.profile import profile
from icl.report.render.labels import METRICS
from icl.report.render.outputs import Claim, Output
from icl.report.results import Results


def figure2(experiment: Experiment, records: list[Record]) -> list[Output]:
    """The profile for F1 and for AUC, each beside the one that the paper's own cells give."""
    results = Results(records)
    outputs: list[Output] = []
    for metric, name in (("f1", experiment.name), ("auc", f"{experiment.name}-auc")):
        title = f"{experiment.title}, {METRICS[metric]}"
        comparison = Comparison.of(experiment, results, metric)
        # The figure is about ICL, so it stays however few datasets it has.
        outputs += profile(name, title, comparison, keep=comparison.columns_of("icl")[:1])
    return [*outputs, *_claims(results)]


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
