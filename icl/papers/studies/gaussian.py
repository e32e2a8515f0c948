"""Table 10: the correlated Gaussian, and the best AUC that any detector can reach on it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from icl.core.arrays import Floats
from icl.datasets.synthetic import CORRELATION, NORMAL_ROWS
from icl.papers.evidence import Evidence
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of
from icl.render.outputs import Cell, Score, Table

DATASET = "synthetic_correlated"
RECIPE = (
    f"The paper gives no sample size: each split is a new sample of {NORMAL_ROWS:,} normal and "
    f"{NORMAL_ROWS:,} anomalous rows, and half of the normal ones train."
)


def best_auc(correlation: float = CORRELATION) -> float:
    """The AUC in percent of the two classes' likelihood ratio, which no detector beats (Neyman-Pearson)."""
    variances = _normal_variances(correlation)
    return _quadratic_auc(1 / variances - 1, variances)


def density_auc(correlation: float = CORRELATION) -> float:
    """The AUC in percent of the true density of normal rows: the ideal of a one-class density estimate."""
    variances = _normal_variances(correlation)
    return _quadratic_auc(1 / variances, variances)


@per_protocol
def table10(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    labels = {method: "" for method in plan.methods if method != "icl"} | {plan.icl(): "ICL"}
    auc = scores_of(runs, "auc", labels, [DATASET])
    rows: list[list[Cell]] = [[auc.label(name), auc.cell(DATASET, name)] for name in labels]
    ideals: list[list[Cell]] = [
        ["True density of normal rows", Score(density_auc())],
        ["Best possible: likelihood ratio", Score(best_auc())],
    ]
    note = (
        f"ICL has k = 2 and one repeat. {RECIPE} The last two rows are exact, not runs. The likelihood "
        "ratio knows both distributions, and no detector has a higher expected AUC on the data as the "
        "paper describes it."
    )
    return [Table(plan.name, plan.title, ["Method", "AUC"], rows, ideals, [note])]


def best_possible(runs: pd.DataFrame) -> Evidence:
    return Evidence.exact(best_auc(), "exact, by numerical integration")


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
