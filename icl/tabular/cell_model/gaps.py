"""Whether the few negative gaps between two columns are errors, or just the tail of the other gaps."""

import numpy as np
from scipy.special import log_expit
from scipy.stats import binom, chi2_contingency, entropy, rankdata
from scipy.stats.contingency import crosstab

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c


def are_ordered(a: Floats, b: Floats, gaps: Floats, are_dates: bool) -> bool:
    """Whether the negative `gaps` between a and b are errors, and not the tail of the positive ones."""
    # Unlike numbers, dates mostly do have an order, even if they are only a few days apart.
    if are_dates and only_errors(gaps, c.SWAP_LEAD):
        return True
    # Where most pairs occur once, a repeated one, such as of two caps, is one observation and no wall.
    _, first, counts = np.unique([a, b], axis=1, return_index=True, return_counts=True)
    if (counts == 1).sum() > len(a) / 2:
        a, b, gaps = a[first], b[first], gaps[first]
    width, is_wall, rise = _wall(gaps)
    # Small counts have too few gaps to show a wall, so only a near-unanimous order counts among them.
    if len(np.unique(gaps[(gaps > 0) & (gaps <= width)])) < c.FEWEST and (gaps < 0).mean() > c.RARE / 2:
        return False
    # Skewed amounts crowd near zero, and so do their gaps. A real wall also shows in their ratios.
    is_positive = (a > 0) & (b > 0)
    ratios = gaps[is_positive] / (a + b)[is_positive]
    if min(a.min(), b.min()) >= 0 and (ratios > 0).sum() >= 2 * c.SMALL_BATCH:
        is_wall &= _wall(ratios)[1]
    if is_wall and not _is_tail(gaps[(a != 0) | (b != 0)], c.CROWDED):
        return rise <= c.RISE[0]
    # Two dates far apart are a start and an end. Only a planned and an actual one often change places.
    return bool(are_dates and np.median(gaps) > c.SPAN * np.std(b) and rise <= c.RISE[1])


def exchanged(a: Floats, b: Floats) -> Array:
    """In which rows two numbers have changed places. But for their order, such rows are like all others."""
    pairs = np.column_stack([a[: c.LINEAR_ROWS], b[: c.LINEAR_ROWS]])
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    sign = np.sign(np.sign(pairs @ [1, -1]).sum())
    if not 0 < ((gaps := sign * pairs @ [1, -1]) < 0).sum() <= c.MOST_SWAPS * np.count_nonzero(gaps):
        return np.zeros(len(a), dtype=bool)
    # No tail leads to the negative gaps if there is no small gap at all.
    least, low, high = np.quantile(np.abs(gaps), [c.RARE, 0.25, 0.75])
    gaps, pairs = gaps[gaps != 0], np.sort(pairs[gaps != 0])
    # Nor does one if the numbers hardly overlap, as ages and counts of children do not.
    is_below = np.quantile(pairs[:, 0], 1 - c.RARE) < np.quantile(pairs[:, 1], c.RARE)
    is_apart = bool(least > high - low or (is_below and least > low / c.FEWEST))
    is_swap = is_apart or lead_over_tail(gaps) > c.PLAUSIBLE_LEAD
    # Few values may well occur in both orders, as a debit's zero or a picture's sides do.
    is_swap = is_swap and all(_eighths(cells).max() + 1 >= c.FEWEST for cells in pairs.T)
    traits = *pairs.T, np.abs(gaps), np.abs(gaps) / np.abs(pairs).sum(axis=1)
    return (sign * (a - b) < 0) & (
        is_swap and all(_are_alike(gaps < 0, x, c.ALIKE[is_apart]) for x in traits)
    )


def only_errors(gaps: Floats, lead: float) -> bool:
    """Whether the negative gaps are rare, or by `lead` likelier as errors than as a tail."""
    gaps = gaps[gaps != 0]
    return ((gaps < 0).mean() <= c.RARE or lead_over_tail(gaps) > lead) and not _is_tail(gaps, c.RARE)


def has_one_rate(exceptions: Array, groups: Array, level: float = c.RARE**2) -> bool:
    """Whether chance explains how the groups' shares of exceptions differ, by the G-test."""
    counts = crosstab(exceptions, groups).count
    return bool(exceptions.any() and chi2_contingency(counts, lambda_=0).pvalue > level)


def _is_tail(gaps: Floats, level: float) -> bool:
    """Whether the negative gaps crowd against zero, as a distribution's tail does and errors do not."""
    misses = np.sort(-gaps[gaps < 0])
    broken, seen = (np.searchsorted(sizes, misses * (1 + 1e-9)) for sizes in (misses, np.sort(np.abs(gaps))))
    is_crowded = binom.sf(broken - 1, seen, len(misses) / len(gaps)) < level
    return bool((is_crowded & (c.WALL * broken > seen - broken)).any())


def lead_over_tail(gaps: Floats) -> float:
    """The log-likelihood ratio of errors at one rate to a smooth tail, as the cause of the negative gaps.

    In Laplace's tail, the log-odds of a positive gap start at 0 and rise with its size, up to the median.
    """
    rate, sizes = (gaps < 0).mean(), np.clip(gaps / np.median(gaps[gaps > 0]), -1, 1)
    sizes, counts = np.unique(sizes.round(2), return_counts=True)
    as_tail = log_expit(np.outer(np.geomspace(0.1, 30, 40), sizes)) @ counts
    return float(-len(gaps) * entropy([rate, 1 - rate]) - as_tail.max())


def _are_alike(exceptions: Array, values: Floats, level: float) -> bool:
    """Whether the exceptions' values are ordinary ones, and as frequent in each eighth of all values."""
    low, high = np.quantile(values[~exceptions], [c.RARE, 1 - c.RARE])
    is_ordinary = ((low <= values) & (values <= high))[exceptions].mean() > 1 - c.MOST_ERRORS
    return is_ordinary and has_one_rate(exceptions, _eighths(values), level)


def _eighths(values: Floats) -> Ints:
    """Each value's eighth, from 0. There are fewer if many values are equal."""
    return np.unique(np.ceil(8 * rankdata(values) / len(values)), return_inverse=True)[1]


def _wall(gaps: Floats) -> tuple[float, bool, float]:
    """The width of the smallest gaps, whether their density ends at zero, and how it rises beyond them."""
    width = np.quantile(gaps[gaps > 0], max(c.NEAR_GAPS, c.SMALL_BATCH / (gaps > 0).sum()), method="lower")
    below, near, beyond = (((gaps > k * width) & (gaps <= (k + 1) * width)).sum() for k in (-1, 0, 1))
    below += (gaps == -width).sum() - (gaps == 0).sum()
    # Columns that merely differ in size have gaps that thin out smoothly.
    return float(width), c.WALL * (below + np.sqrt(below)) < near * min(1, near / (beyond + 1)), beyond / near
