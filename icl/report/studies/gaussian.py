"""Table 10: the correlated Gaussian, and the best AUC that any detector can reach on it."""

from collections.abc import Sequence

import numpy as np
from scipy import integrate

from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.datasets.synthetic import CORRELATION, NORMAL_ROWS
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.claims import above
from icl.report.render.outputs import BEYOND, Cell, Output, Score, Table
from icl.report.studies.evidence import OVER_SPLITS, Statement, changes, over_splits, percent_over_splits
from icl.report.studies.published import paper_column
from icl.report.studies.study import Study

DATASET = "synthetic_correlated"
RECIPE = (
    f"The paper gives no sample size: each split is a new sample of {NORMAL_ROWS:,} normal and "
    f"{NORMAL_ROWS:,} anomalous rows, and half of the normal ones train."
)
_PAPERS_AUC, _PAPERS_SD = 88.1, 1.5
_RIVALS = ("copod", "iforest", "ocsvm", "goad_kdd", "goad_thyroid")


def best_auc(correlation: float = CORRELATION) -> float:
    """The AUC in percent of the two classes' likelihood ratio, which no detector beats (Neyman-Pearson)."""
    variances = _normal_variances(correlation)
    return _quadratic_auc(1 / variances - 1, variances)


def density_auc(correlation: float = CORRELATION) -> float:
    """The AUC in percent of the true density of normal rows: the ideal of a one-class density estimate."""
    variances = _normal_variances(correlation)
    return _quadratic_auc(1 / variances, variances)


def table10(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    methods = {
        method: study.variant(method_label(method), {}, paper_column(10, method), method)
        for method in dict.fromkeys((*_RIVALS, *experiment.methods))
    }
    rows: list[list[Cell]] = [[variant.label, variant.score(DATASET, "auc")] for variant in methods.values()]
    bound = best_auc()
    ideals: list[list[Cell]] = [
        ["True density of normal rows", Score(density_auc())],
        ["Best possible: likelihood ratio", Score(bound)],
    ]
    note = (
        f"ICL has k = 2 and one repeat. {RECIPE} The last two rows are exact, not runs. The likelihood "
        "ratio knows both distributions, and no detector has a higher expected AUC on the data as the "
        "paper describes it."
    )
    ours = study.variant("ICL")
    reached = Statement(
        "Table 10",
        "ICL reaches an AUC of 88.1 on the correlated Gaussian.",
        f"{_PAPERS_AUC} ± {_PAPERS_SD}",
        f"Holds if our AUC is within two published SDs of it. {OVER_SPLITS}",
    )
    leads = Statement(
        "Table 10",
        "ICL has a higher AUC than every baseline on the correlated Gaussian.",
        "+14.1 points of AUC against GOAD (KDD)",
        f"Holds if its lead on the same samples is above 0 against all five. {OVER_SPLITS}",
    )
    impossible = Statement(
        "Table 10",
        "No detector can reach the paper's AUC on the correlated Gaussian as it is described.",
        f"{_PAPERS_AUC} for ICL",
        "Holds if the AUC of the two Gaussians' likelihood ratio is below the paper's figure.",
        BEYOND,
    )
    return [
        Table(study.name, study.title, ["Method", "AUC"], rows, ideals, [note]),
        reached.judged(
            percent_over_splits({DATASET: list(ours.values(DATASET, "auc").values())}),
            lambda e: e.within(_PAPERS_AUC, 2 * _PAPERS_SD),
            "{}",
            ".1f",
        ),
        leads.judged_on_all(
            {methods[m].label: over_splits(changes(ours, methods[m], [DATASET], "auc")) for m in _RIVALS},
            lambda e: e.above(0),
            "{} points of AUC against {part}",
        ),
        impossible.claim(
            f"at most {bound:.1f}", "exact, by numerical integration", above(-bound, -bound, -_PAPERS_AUC)
        ),
    ]


def _normal_variances(correlation: float) -> Floats:
    """Along the pair's sum and difference and the two other features. Anomalous rows have 1 along all."""
    return np.array([1 + correlation, 1 - correlation, 1, 1])


def _quadratic_auc(weights: Floats, normal_variances: Floats) -> float:
    """How often, in percent, a weighted sum of squares is larger for an anomaly than for a normal row."""
    return 100 * _chance_positive([*weights, *(-weights * normal_variances)])


def _chance_positive(weights: Sequence[float]) -> float:
    """Imhof's integral for the chance that a weighted sum of squared unit Gaussians is positive."""
    w = np.array(weights)

    def integrand(u: float) -> float:
        return float(np.sin(np.arctan(w * u).sum() / 2) / (u * np.prod(1 + (w * u) ** 2) ** 0.25))

    return 0.5 + integrate.quad(integrand, 0, np.inf)[0] / np.pi
