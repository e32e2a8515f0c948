"""Whether one method's lead over others, on fixed datasets, is more than the luck of splits and gaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from icl.core.wording import counted
from icl.report.claims import MIN_DATASETS, MIN_SPLITS, NO_RUNS, above, all_hold, undecided
from icl.report.comparison import Comparison
from icl.report.render.outputs import ICL_PAPER, Claim, Score, Verdict

#: From scores of shape (..., datasets, methods) to one figure a method, (..., methods). Higher is better.
Statistic = Callable[[NDArray[np.float64]], NDArray[np.float64]]

INTERVAL_RULE = (
    "The interval allows for split noise, and for datasets without runs by taking them to be like the others."
)
LEAD_RULE = (
    "Holds if the 95% interval of the lead is above 0 against every rival; does not hold if it is below 0 "
    f"against one. Each comparison needs {MIN_DATASETS} datasets. {INTERVAL_RULE}"
)
_DRAWS = 2000


def mean_score(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores.mean(axis=-2)


@dataclass(frozen=True)
class Lead:
    """The first contender of `block` against its closest rival there."""

    block: Comparison
    rival: int
    #: The statistic of each contender.
    values: NDArray[np.float64]
    low: float
    high: float

    @property
    def margin(self) -> float:
        return float(self.values[0] - self.values[self.rival])

    @property
    def verdict(self) -> Verdict:
        return above(self.low, self.high) if len(self.block.datasets) >= MIN_DATASETS else "undecided"


def redrawn(scores: Sequence[Sequence[Score]]) -> NDArray[np.float64]:
    """The means that other splits might have given, of shape (draws, datasets, methods).

    Each is drawn from a normal distribution with the cell's standard error. A cell with too few splits
    for an SD of its own borrows the paper's, or else `_stand_ins`.
    """
    known = np.array([[s.sd if s.splits >= MIN_SPLITS else s.paper_sd for s in row] for row in scores], float)
    spreads = np.where(np.isnan(known), _stand_ins(known), known)
    errors = spreads / np.sqrt([[score.splits for score in row] for row in scores])
    means = np.array([[score.mean for score in row] for row in scores], float)
    return means + errors * np.random.default_rng(0).standard_normal((_DRAWS, *means.shape))


def _stand_ins(known: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each cell, the larger of its dataset's largest SD and its method's root mean square SD.

    Steady rivals say nothing of a randomised method's noise, so a method without any SD gets NaN.
    """
    of_methods = np.sqrt(np.ma.masked_invalid(known**2).mean(axis=0).filled(np.nan))
    return np.maximum(np.fmax.reduce(known, axis=1, keepdims=True, initial=0), of_methods)


def filled(draws: NDArray[np.float64], lacking: int) -> NDArray[np.float64]:
    """`redrawn` means with `lacking` more datasets, each a copy of a random earlier one.

    Copies can be copied again. This is Pólya's urn, the Bayesian bootstrap of a finite population: it also
    allows for how little the known datasets say about the rest.
    """
    rng = np.random.default_rng(1)
    for _ in range(lacking):
        copied = draws[np.arange(len(draws)), rng.integers(draws.shape[1], size=len(draws))]
        draws = np.concatenate([draws, copied[:, None]], axis=1)
    return draws


def interval(draws: NDArray[np.float64]) -> tuple[float, float]:
    """The central 95 % of redrawn values; unbounded if a spread is unknown."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return (-np.inf, np.inf) if np.isnan(low) else (float(low), float(high))


def leads(block: Comparison, statistic: Statistic = mean_score) -> list[Lead | None]:
    """The first contender's lead over each other one, on the datasets that all have; None without any."""
    block, lacking = block.complete(), block.lacking()
    rivals = range(1, len(block.contenders))
    if not block.datasets:
        return [None for _ in rivals]
    values, means = statistic(block.means), filled(redrawn(block.scores), lacking)
    # A statistic that ranks or counts would turn an unknown spread into a number.
    draws = np.where(np.isnan(means).any(), np.nan, statistic(means))
    return [Lead(block, rival, values, *interval(draws[:, 0] - draws[:, rival])) for rival in rivals]


def pairwise_leads(comparison: Comparison) -> list[Lead | None]:
    """The first contender's lead in the mean over each other one, on the datasets that those two have."""
    first, *rivals = comparison.contenders
    return [lead for rival in rivals for lead in leads(comparison.among([first, rival]))]


def lead_claim(
    source: str,
    statement: str,
    published: str,
    found: Sequence[Lead | None],
    form: Callable[[float], str] = "{:.1f}".format,
    method: str = "",
    paper: str = ICL_PAPER,
    evidence: str = "",
) -> Claim:
    """The claim that all these leads are real. It quotes the one that decides, or else the narrowest."""
    rule = f"{method} {LEAD_RULE}".strip()
    known = [lead for lead in found if lead]
    if not known:
        return undecided(source, statement, published, rule, NO_RUNS, paper)
    verdict = all_hold(lead.verdict if lead else "undecided" for lead in found)
    quoted = min(known, key=lambda lead: (lead.verdict != "does not hold", lead.margin))
    block, (first, rival) = quoted.block, quoted.values[[0, quoted.rival]]
    ours = (
        f"{block.labels[0]} {form(first)}, {block.labels[quoted.rival]} {form(rival)}, "
        f"on {counted(len(block.datasets), 'dataset')}"
    )
    uncertainty = f"lead {quoted.margin:+.2f}, 95% interval {quoted.low:+.2f} to {quoted.high:+.2f}"
    uncertainty += f"; {block.split_counts}"
    if short := sum(not lead or len(lead.block.datasets) < MIN_DATASETS for lead in found):
        uncertainty += f"; too few datasets for {short} of {counted(len(found), 'comparison')}"
    return Claim(source, statement, published, ours, uncertainty, verdict, rule, paper, evidence)
