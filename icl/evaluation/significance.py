"""Whether differences between methods are more than chance. Higher scores are better throughout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # It loads scipy.stats, which takes a second, only on first use.
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
#: With fewer datasets, a bootstrap interval is much too narrow, and Wilcoxon's test cannot reach `ALPHA`.
FEWEST_DATASETS = 6
# Scores that differ by rounding error alone are ties.
_DECIMALS = 9
# The exact distribution costs the cube of the number of pairs. The paper has at most 500.
_MOST_EXACT_PAIRS = 500


@dataclass(frozen=True)
class Paired:
    """The outcome of comparing two methods pair by pair."""

    wins: int
    ties: int
    losses: int
    #: Two-sided.
    p: float
    #: Whether the first method's wins outweigh its losses, in the ranks that the test uses.
    ahead: bool

    @property
    def pairs(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def smallest_p(self) -> float:
        """The p that winning every pair would give: above the level, there are too few pairs."""
        return min(1.0, 2.0 ** (1 - self.pairs))

    @property
    def tally(self) -> str:
        return f"{self.wins}/{self.ties}/{self.losses}"


@dataclass(frozen=True)
class Friedman:
    """Whether any of several methods differ over datasets, and by how much two mean ranks must."""

    statistic: float
    p: float
    #: Shape (methods,); 1 is best.
    mean_ranks: NDArray[np.float64]
    #: Nemenyi's, at level `ALPHA`.
    critical_difference: float


def wilcoxon(a: ArrayLike, b: ArrayLike) -> Paired:
    """Wilcoxon's signed-rank test of paired scores. Tied pairs are left out.

    Up to 500 untied pairs, p is exact even when differences repeat, as they do for F1 with few anomalies.
    There SciPy turns to the normal approximation, which is far off in the tail of the paper's claims.

    Parameters
    ----------
    a, b : (pairs,) arrays
        Two methods' scores on the same splits or datasets.
    """
    differences = np.round(np.asarray(a, dtype=float) - np.asarray(b, dtype=float), _DECIMALS)
    untied = differences[differences != 0]
    # Doubled, so that averaged ranks are whole numbers.
    ranks = np.rint(2 * pd.Series(np.abs(untied)).rank().to_numpy()).astype(int)
    won, lost = int(ranks[untied > 0].sum()), int(ranks[untied < 0].sum())
    if len(untied) > _MOST_EXACT_PAIRS:
        p = float(scipy.stats.wilcoxon(untied, method="approx").pvalue)
    else:
        p = min(1.0, 2 * float(_signed_rank_distribution(ranks)[: min(won, lost) + 1].sum()))
    wins = int((untied > 0).sum())
    return Paired(wins, len(differences) - len(untied), len(untied) - wins, p, ahead=won > lost)


def _signed_rank_distribution(ranks: NDArray[np.int_]) -> NDArray[np.float64]:
    """The probability of each sum of ranks, when each rank is included with probability 1/2."""
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1.0
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return chances


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's correction of a family of p-values, in their own order.

    Parameters
    ----------
    p_values : (tests,) array
    """
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def bootstrap_interval(values: ArrayLike, seed: int = 0, resamples: int = 10_000) -> tuple[float, float]:
    """The 95 % percentile interval of a mean. It is unbounded for fewer than two values.

    Parameters
    ----------
    values : (n,) array
    seed, resamples : int
    """
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return -np.inf, np.inf
    draws = np.random.default_rng(seed).integers(len(sample), size=(resamples, len(sample)))
    low, high = np.quantile(sample[draws].mean(axis=1), [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def t_interval(values: ArrayLike) -> tuple[float, float]:
    """Student's 95 % interval of the mean, for samples so small that the bootstrap's is too narrow."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return -np.inf, np.inf
    if np.ptp(sample.round(_DECIMALS)) == 0:  # SciPy has no interval for a constant.
        return float(sample[0]), float(sample[0])
    low, high = scipy.stats.ttest_1samp(sample, 0).confidence_interval()
    return float(low), float(high)


def ranks(scores: ArrayLike) -> NDArray[np.float64]:
    """Each method's rank on each dataset, for scores of shape (datasets, methods).

    The best is 1, ties share their ranks, and a missing score (NaN) comes last, as in the paper.
    """
    rounded = np.round(np.asarray(scores, dtype=float), _DECIMALS)
    rows = pd.DataFrame(rounded.reshape(-1, rounded.shape[-1]))
    return rows.rank(axis=1, ascending=False, na_option="bottom").to_numpy().reshape(rounded.shape)


def mean_ranks(scores: ArrayLike) -> NDArray[np.float64]:
    """The mean of `ranks` over datasets, of shape (methods,)."""
    return ranks(scores).mean(axis=-2)


def friedman(scores: ArrayLike) -> Friedman:
    """Friedman's test, corrected for ties. Unlike SciPy's, it also takes two methods.

    Parameters
    ----------
    scores : (datasets, methods) array
    """
    ranked = ranks(scores)
    datasets, methods = ranked.shape
    centred = ranked - (methods + 1) / 2
    spread = (centred**2).sum()
    statistic = float((methods - 1) * (centred.sum(axis=0) ** 2).sum() / spread) if spread else 0.0
    quantile = scipy.stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / np.sqrt(2)
    return Friedman(
        statistic,
        float(scipy.stats.chi2.sf(statistic, methods - 1)),
        ranked.mean(axis=0),
        float(quantile * np.sqrt(methods * (methods + 1) / (6 * datasets))),
    )
