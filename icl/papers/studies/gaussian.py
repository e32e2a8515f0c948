"""Table 10: the correlated Gaussian, and the best AUC that any detector can reach on it."""

from collections.abc import Sequence

import numpy as np
import scipy

from icl.core.arrays import Floats
from icl.datasets.synthetic import CORRELATION, NORMAL_ROWS
from icl.papers.evidence import (
    OVER_SPLITS,
    Estimate,
    Statement,
    changes,
    mean_over_splits,
    samples,
)
from icl.papers.study import Study, per_protocol
from icl.render.outputs import BEYOND, Cell, Output, Score, Table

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


@per_protocol
def table10(study: Study) -> list[Output]:
    ours = study.icl("ICL")
    rivals = [study.variant(m) for m in dict.fromkeys((*_RIVALS, *study.experiment.methods)) if m != "icl"]
    rows: list[list[Cell]] = [[variant.label, variant.score(DATASET, "auc")] for variant in (*rivals, ours)]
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
    reached = Statement(
        "Table 10",
        "ICL reaches an AUC of 88.1 on the correlated Gaussian.",
        f"{_PAPERS_AUC} ± {_PAPERS_SD}",
        f"Holds if our AUC is within two published SDs of it. {OVER_SPLITS}",
        topic="Table 10's AUC of 88.1",
    )
    leads = Statement(
        "Table 10",
        "ICL has a higher AUC than every baseline on the correlated Gaussian.",
        "+14.1 points of AUC against GOAD (KDD)",
        f"Holds if its lead on the same samples is above 0 against all five. {OVER_SPLITS}",
        topic="ICL's lead in Table 10",
    )
    impossible = Statement(
        "Table 10",
        "No detector can reach the paper's AUC on the correlated Gaussian as it is described.",
        f"{_PAPERS_AUC} for ICL",
        "Holds if the AUC of the two Gaussians' likelihood ratio is below the paper's figure.",
        paper=BEYOND,
    )
    auc = mean_over_splits(samples(ours, [DATASET], "auc"), percent=True)
    margins = {v.label: mean_over_splits(changes(ours, v, [DATASET], "auc")) for v in rivals[: len(_RIVALS)]}
    exact = Estimate(bound, bound, bound, "exact, by numerical integration")
    return [
        Table(study.name, study.title, ["Method", "AUC"], rows, ideals, [note]),
        reached.judge(auc, _PAPERS_AUC - 2 * _PAPERS_SD, _PAPERS_AUC + 2 * _PAPERS_SD, "AUC {mean}", ".1f"),
        leads.judge(margins, above=0, ours="{mean} points of AUC against {part}"),
        impossible.judge(exact, below=_PAPERS_AUC, ours="at most {mean}", form=".1f"),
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

    return 0.5 + scipy.integrate.quad(integrand, 0, np.inf)[0] / np.pi
