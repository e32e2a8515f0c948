"""One method's lead over others on fixed datasets, with an interval for the luck of splits and gaps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from icl.core.arrays import Floats
from icl.core.wording import counted
from icl.papers.comparison import Comparison
from icl.papers.evidence import MIN_DATASETS, MIN_SPLITS, Estimate, Statement
from icl.render.labels import split_range
from icl.render.outputs import Claim, Needs, Score

#: From scores of shape (..., datasets, methods) to one figure a method, (..., methods). Higher is better.
Statistic = Callable[[Floats], Floats]
#: By the rival's label. None where the two share no dataset.
Leads = Mapping[str, Estimate | None]

INTERVAL_RULE = (
    "The interval allows for split noise, and for datasets without runs by taking them to be like the others."
)
LEAD_RULE = (
    "Holds if the 95% interval of the lead is above 0 against every rival; does not hold if it is below 0 "
    f"against one. Each comparison needs {MIN_DATASETS} datasets. {INTERVAL_RULE}"
)
LEAD_NEEDS = Needs(MIN_SPLITS, MIN_DATASETS)
_DRAWS = 2000


def mean_score(scores: Floats) -> Floats:
    return scores.mean(axis=-2)


def leads(comparison: Comparison, statistic: Statistic = mean_score) -> Leads:
    """The first variant's lead over each other one, on the datasets that all of them have."""
    block = comparison.complete()
    if not block.datasets:
        return dict.fromkeys(block.labels[1:])
    values, means = statistic(block.means), filled(redrawn(block.scores), comparison.lacking())
    # A statistic that ranks or counts would turn an unknown spread into a number.
    draws = np.where(np.isnan(means).any(), np.nan, statistic(means))
    found = {}
    for rival, label in enumerate(block.labels[1:], 1):
        # A negated statistic, such as a mean rank, is quoted without its sign.
        facts = {"first": block.labels[0], "rival": label, "own": abs(values[0]), "other": abs(values[rival])}
        lead = estimate_of(values[0] - values[rival], draws[:, 0] - draws[:, rival], block.scores)
        found[label] = replace(lead, facts=facts)
    return found


def pairwise_leads(comparison: Comparison) -> Leads:
    """The first variant's lead in the mean over each other one, on the datasets that those two have."""
    first, *rivals = comparison.variants
    return {rival.label: leads(comparison.among([first, rival]))[rival.label] for rival in rivals}


def lead_claim(statement: Statement, found: Leads, digits: int = 1) -> Claim:
    """The claim that all these leads are real. `LEAD_RULE` completes the statement's own rule."""
    ours = f"{{first}} {{own:.{digits}f}}, {{rival}} {{other:.{digits}f}}: lead {{mean}}"
    statement = replace(statement, rule=f"{statement.rule} {LEAD_RULE}".strip())
    return statement.judge(found, above=0, ours=ours, form="+.2f")


def estimate_of(
    value: float, draws: Floats, scores: Sequence[Sequence[Score]], needed: int = MIN_DATASETS
) -> Estimate:
    """A figure of `scores`, which has a row for each dataset, with the central 95% of its redrawn values."""
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    basis = (
        f"{counted(len(scores), 'dataset')}, {split_range(score.splits for row in scores for score in row)}"
    )
    if np.isnan(low):
        return Estimate(float(value), -np.inf, np.inf, basis, "splits")
    return Estimate(float(value), low, high, basis, "datasets" * (len(scores) < needed))


def redrawn(scores: Sequence[Sequence[Score]]) -> Floats:
    """The means that other splits might have given, of shape (draws, datasets, methods).

    Each is drawn from a normal distribution with the cell's standard error. A cell with too few splits
    for an SD of its own uses the paper's, or else `_substitute_sds`.
    """
    known = np.array([[s.sd if s.splits >= MIN_SPLITS else s.paper_sd for s in row] for row in scores], float)
    spreads = np.where(np.isnan(known), _substitute_sds(known), known)
    errors = spreads / np.sqrt([[score.splits for score in row] for row in scores])
    means = np.array([[score.mean for score in row] for row in scores], float)
    return means + errors * np.random.default_rng(0).standard_normal((_DRAWS, *means.shape))


def _substitute_sds(known: Floats) -> Floats:
    """For each cell, the larger of its dataset's largest SD and its method's root mean square SD.

    A method with no known SD gets NaN: other methods' SDs cannot replace it.
    """
    of_methods = np.sqrt(np.ma.masked_invalid(known**2).mean(axis=0).filled(np.nan))
    return np.maximum(np.fmax.reduce(known, axis=1, keepdims=True, initial=0), of_methods)


def filled(draws: Floats, lacking: int) -> Floats:
    """`redrawn` means with `lacking` more datasets, each a copy of a random earlier one.

    Copies can be copied again. This is Pólya's urn, the Bayesian bootstrap of a finite population: it also
    allows for how little the known datasets say about the rest.
    """
    rng = np.random.default_rng(1)
    for _ in range(lacking):
        copied = draws[np.arange(len(draws)), rng.integers(draws.shape[1], size=len(draws))]
        draws = np.concatenate([draws, copied[:, None]], axis=1)
    return draws
