"""Tell frequent errors among numbers from a second population, by the marks that errors have."""

import numpy as np
import pandas as pd
from scipy.stats import binom, ks_2samp, norm, t

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import month_for_day
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.gaps import lead_over_tail
from icl.tabular.cell_model.groups import mean_of_others, period_of
from icl.tabular.cell_model.linear import usual_size


def slipped(y: Floats, expected: Floats) -> Array:
    """Which of `y` are a power of ten off, or have the wrong sign."""
    sizes, ratios = log_ratios(y, np.ones(1)), log_ratios(y, expected)
    core = some = ratios[: c.TREE_ROWS[1]]
    for _ in range(3):
        centre = np.median(core)
        spread = max(1.5 * np.median(np.abs(core - centre)), c.LEAST_RATIO_SPREAD)
        core = some[np.abs(some - centre) < c.CORE_RATIOS * spread]
    ratios -= centre
    found = np.zeros(len(y), dtype=bool)
    for power in (*range(-c.MOST_POWERS, 0), *range(1, c.MOST_POWERS + 1)):
        rows = _cluster(ratios, power, spread)
        if not rows.any():
            continue
        is_near = np.abs(ratios - power) < abs(power) / 2
        # Among percentages, 2 is no fraction, since none is as large as 200. Far from all, it would be.
        is_possible = power * (ratios - power) > (power * ratios[~is_near]).min(initial=0) - 1e-9
        is_possible |= np.abs(ratios) > c.RELATION_GAP[1] * spread
        # Pack sizes of 10 and 100 are no errors, so the values must vary as the others do.
        width = max(usual_size(sizes[rows] - np.median(sizes[rows])), c.LEAST_RATIO_SPREAD)
        # That holds for their signs too: around zero, any cluster is some power of ten away.
        is_alike = width > c.NARROW * spread and abs((y[rows] < 0).mean() - (y < 0).mean()) < c.MOST_ERRORS
        varies = len(np.unique(y[rows])) >= c.FEWEST and (rows.sum() < c.COPY[0] or is_alike)
        if varies or _are_twins(sizes[is_near] - power, sizes[~is_near]):
            # Slips have tails as sound values do, and any that were left would vouch for the rest.
            found |= is_near & is_possible if abs(power) > 1 else rows
    # A column may as well be negative, as western longitudes are.
    y, expected = np.sign(np.median(expected)) * np.array([y, expected])
    # A straight line through skewed amounts expects a few negative ones, but not just where they are.
    is_unexpected = (y < 0).any() and (expected[y < 0] > 0).mean() > c.MOSTLY * (expected > 0).mean()
    if is_unexpected and is_frequent(y < 0) and not _passes_zero(y, ratios):
        found |= (y < 0) & (abs(np.median(ratios[y < 0])) < spread or _is_copy(ratios[y < 0], ratios[y > 0]))
    return found


def too_fine(y: Floats) -> Array:
    """Which values have more decimals than the others, and are like them once their point is moved."""
    rows, is_amount = has_digits_after(y, usual_decimals(y)), np.abs(y) > 0
    if not is_frequent(rows[is_amount]):
        return np.zeros_like(rows)
    fine, others = y[rows], y[is_amount & ~rows]
    power = powers_off(np.median(fine, keepdims=True), np.median(others, keepdims=True))
    is_slip = 1 < power <= c.MOST_POWERS and are_as_varied(fine, others)
    return rows & (is_slip and _is_copy((fine * 10.0**power).round(9), others))


def are_as_varied(slips: Floats, others: Floats) -> bool:
    """Quarters of an hour and the months of infants are spread evenly too, but take fewer values."""
    return len(np.unique(slips)) > max(1, (1 - c.MOST_ERRORS) * len(np.unique(others[: len(slips)])))


def usual_decimals(y: Floats) -> int:
    """Those of most values; all that a float has if they were not rounded."""
    some = y[np.abs(y) > 0][: c.LINEAR_ROWS]
    for decimals in range(c.MOST_DECIMALS + 1):
        if has_digits_after(some, decimals).sum() <= c.MOST_ERRORS * len(some):
            return decimals
    return 15


def has_digits_after(y: Floats, decimals: int) -> Array:
    """But for the noise of single precision."""
    return np.abs(y - y.round(decimals)) > 1e-7 * np.abs(y)


def slipped_groups(y: Floats, groups: Ints) -> Array:
    """Which rows lie in a group that is a power of ten off, as one shop's cents are, where the rest agree."""
    sizes = pd.Series(np.log10(np.abs(np.where(y == 0, np.nan, y)))).groupby(groups)
    medians = sizes.median()[sizes.count() >= c.FEWEST]
    offsets = medians - medians.median()
    # Kinds of things often differ tenfold, so it takes a hundred.
    is_off = (offsets.round().abs() > 1) & ((offsets - offsets.round()).abs() < np.log10(c.ABOUT))
    rows = np.isin(groups, medians.index[is_off]) & ~np.isnan(y)
    # A few groups, as of units or currencies, may agree by chance.
    agree = offsets.abs() < np.log10(c.UNIT)
    is_slip = (
        agree.sum() >= c.FEWEST
        and (agree | is_off).mean() >= c.MOSTLY
        and len(np.unique(y[rows])) >= c.FEWEST
    )
    return rows & (is_slip and is_frequent(rows))


def spoilt_together(y: Floats, numbers: dict[int, Floats], groupings: list[Ints]) -> list[int]:
    """Which of `numbers` are stuck, or a power of ten off, in the rows where `y` is so for its group."""
    stuck, slips = far_value(y), (y > 0) & ((y > 0).sum() >= c.SMALL_BATCH)
    if slips.any():
        logs = np.log(y[slips]) - np.log(np.median(y[slips]))
        candidates = [np.zeros(len(logs), int), *(ids[slips] for ids in groupings)]
        groups = min(candidates, key=lambda ids: np.abs(logs - mean_of_others(ids, logs)).mean())
        slips[slips] = slipped(y[slips], pd.Series(y[slips]).groupby(groups).transform("median").to_numpy())

    def is_spoilt(x: Floats) -> bool:
        inside, outside = (x[rows & (x > 0)] for rows in (slips, ~slips))
        is_off = len(inside) and len(outside) and powers_off(np.median(inside)[None], np.median(outside))
        return bool(is_off or (stuck.any() and far_value(x)[stuck].mean() > c.MOSTLY))

    return [k for k, x in numbers.items() if is_spoilt(x)] if (stuck | slips).any() else []


def excuse_for(y: Floats, expected: Floats, is_exact: bool = False, are_dates: bool = False) -> c.Excuse:
    """Scrambled values, one negative code, another unit and whole years need a better excuse than a rate."""
    if are_dates:
        years = np.abs(misses := (y - expected).round()) / (c.CENTURY / 100)
        is_odd = np.mean(np.abs(years - years.round().clip(1)) < c.RARE) > c.MOSTLY
    else:
        misses = (ratios := y[expected != 0] / expected[expected != 0]).round(2) - 1
        is_odd = len(np.unique(y)) == 1 and y[0] < 0 and len(np.unique(misses)) >= c.FEWEST
        is_odd |= any(
            np.isclose(ratios, f, c.EXACT).sum() > len(y) / 2 for f in np.power.outer(c.UNITS, [1, -1]).flat
        )
    if is_odd or is_scrambled(misses, len(y)):
        return c.IF_MARKED if is_exact else c.IF_ODD
    return c.IF_PLAUSIBLE


def is_scrambled(misses: Floats, possible: int) -> bool:
    """Whether they fall on both sides and take many of the `possible` values, as no new rate does."""
    is_two_sided = min((misses > 0).sum(), (misses < 0).sum()) > c.SCATTERED * len(misses)
    return bool(is_two_sided and len(np.unique(misses)) > c.SCATTERED * possible)


def powers_off(y: Floats, expected: Floats) -> int:
    """By how many powers of ten the sizes of `y` typically miss; 0 for a wrong sign."""
    return round(np.median(np.abs(log_ratios(y, expected)))) if len(y) else 0


def log_ratios(y: Floats, expected: Floats) -> Floats:
    return np.log10(np.maximum(np.abs(y), 1e-300)) - np.log10(np.maximum(np.abs(expected), 1e-100))


def detached(y: Floats, expected: Floats, step: float) -> tuple[Array, bool]:
    """Which of `y` break a relation that is tight for the others, and whether it is exact for those."""
    misses, some = np.abs(y - expected), y[: c.TREE_ROWS[1]]
    best, rows, width = 0, np.zeros(len(y), dtype=bool), usual_size(some - np.median(some)) - step
    for units in (1, np.maximum(np.abs(expected), step)):
        if usual_size(np.maximum(misses - step, 0) / units) * np.median(units) >= c.FORMULA * width:
            continue
        sizes = misses / np.maximum(usual_size(misses / units) * units, c.ROUNDING * step)
        # The sound rows' tail may be short or long, so the gap behind it is sought at each doubling.
        for start, end in np.outer(2 ** np.arange(8), c.RELATION_GAP):
            far, lead = sizes > end, (sizes > end).sum() - 2 * ((sizes > start) & (sizes <= end)).sum()
            best, rows = (lead, far) if lead > best else (best, rows)
    # A sum of counts gives whole steps. Rounding explains a miss of one, but not many larger misses.
    is_off, is_beyond = misses > step / 2, misses > 1.5 * step
    is_sum = usual_size(misses) < 1e-6 * step < width and np.allclose(
        misses / step, np.round(misses / step), 0, 1e-3
    )
    if is_sum and is_beyond.sum() > c.MOST_ERRORS * is_off.sum():
        best, rows = 1, rows if rows.sum() > c.MOSTLY * is_beyond.sum() else is_off
    return rows & is_frequent(rows), bool(best) and usual_size(misses) < (1 + 1e-6) * step


def broken_sum(y: Floats, numbers: dict[int, Floats], step: float) -> tuple[Array, list[int]]:
    """Which of `y` miss the sum or difference of two `numbers` that the others meet, and those two."""
    rows, names = np.flatnonzero(np.abs(y) > step / 2)[: c.PRODUCT_ROWS], list(numbers)
    parts = np.array([x[rows] for x in numbers.values()]).reshape(len(names), len(rows))
    parts[parts == 0] = np.nan
    is_met = np.abs([y[rows] - parts[:, None] - sign * parts for sign in (1, -1)]) < step / 2
    is_met[:, range(len(names)), range(len(names))] = False
    if is_met.any():
        best = minus, a, b = np.unravel_index(is_met.sum(axis=-1).argmax(), is_met.shape[:-1])
        total = numbers[names[a]] + (-1) ** minus * numbers[names[b]]
        broken = np.abs(y - total) > 1.5 * step
        # Rows of nothing but zeros meet any sum.
        telling = broken[(y != 0) | (numbers[names[a]] != 0)]
        if is_frequent(telling) and len(np.unique(y[rows][is_met[best]])) >= 2 * c.FEWEST:
            # A third part that only those rows have, such as a credit, explains them.
            has_third = any(x[broken].any() and not np.nansum(abs(x[~broken])) for x in numbers.values())
            if not (has_third or lines_up(broken, total)):
                return broken, [names[a], names[b]]
    return np.zeros(len(y), dtype=bool), []


def lines_up(exceptions: Array, values: Floats) -> bool:
    """Whether the exceptions fill some ranges of `values`, as overtime does. Rows must be shuffled."""
    ordered = exceptions[np.argsort(values, kind="stable")]
    return bool((ordered[1:] & ordered[:-1]).sum() > (1 - c.MOST_ERRORS) * exceptions.sum())


def far_value(y: Floats) -> Array:
    """Which of `y` hold one repeated value that lies further from the others than those are wide."""
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    repeated = values[(counts >= max(c.FEWEST, c.RARE * len(y))) & (len(values) > 4 * c.FEWEST)]
    for value in (*repeated[:1], *repeated[-1:]):
        if not is_frequent(y == value):
            continue
        low, high = np.nanquantile(y[y != value], [c.RARE, 1 - c.RARE])
        if max(low - value, value - high) > high - low:
            return y == value
    return np.zeros(len(y), dtype=bool)


def periods_off(dates: Floats, period: float) -> Array:
    """Which dates lie far from the others but would join them some centuries, or some years, away."""
    shifts = period * np.round((dates - np.nanquantile(dates, 0.5, method="lower")) / period)
    low, high = np.quantile(dates[shifts == 0], [c.RARE, 1 - c.RARE])
    is_near, would_be = ((2 * low - high <= d) & (d <= 2 * high - low) for d in (dates, dates - shifts))
    rows = would_be & ~is_near
    # Dates that reach back for centuries also fill the years between.
    return rows & (is_frequent(rows[~np.isnan(dates)]) and rows.sum() > c.MOSTLY * (np.abs(shifts) > 0).sum())


def miswritten(cells: Floats, is_date: bool) -> Array:
    """Which dates have a wrong century, year or order, or which years have two digits."""
    if is_date:
        return periods_off(cells, c.CENTURY) | periods_off(cells, c.CENTURY / 100) | day_month_off(cells)
    is_short, is_year = (cells > 0) & (cells < 100), (cells > c.YEARS[0]) & (cells < c.YEARS[1])
    are_years = (is_year | is_short | np.isnan(cells)).mean() > 1 - c.RARE
    return is_short & (are_years and is_year.any() and is_frequent(is_short[is_short | is_year]))


def day_month_off(dates: Floats) -> Array:
    """Which dates lie outside the months of the others, and inside if day and month are exchanged."""
    months, mended = period_of(dates, "month"), period_of(month_for_day(dates), "month")
    sure = months[np.isnan(mended) & ~np.isnan(dates)]
    low, high = np.quantile(sure, [c.RARE, 1 - c.RARE], method="nearest") if len(sure) else (-np.inf, np.inf)
    is_outside = (months < low) | (months > high)
    rows = is_outside & (low <= mended) & (mended <= high)
    # The first days of the next month would fit too, but such errors scatter over the year.
    return rows & (len(np.unique(months[rows])) >= c.MIN_GROUP and rows.sum() > c.MOSTLY * is_outside.sum())


def is_frequent(errors: Array, least: float = c.RARE) -> bool:
    """Whether these errors are enough to distort a fit, and still few enough to be errors."""
    return bool(errors.sum() >= c.FEWEST and least <= errors.mean() <= c.MOST_ERRORS)


def _cluster(ratios: Floats, power: int, spread: float) -> Array:
    """The ratios near `power`, if they are a shifted copy of the sound ones."""
    reach = min(c.SLIP_REACH * spread, abs(power) / 2)
    members = np.abs(ratios - power) < reach
    if reach <= spread or not is_frequent(members, c.OUTERMOST):
        return np.zeros_like(members)
    # Slips that border on the sound values leave no valley, but they repeat those values' distribution.
    # So do the small values of any column that reaches zero, which is why this holds only above.
    if reach == power / 2 and _is_copy(ratios[members] - power, ratios[np.abs(ratios) < reach]):
        return members
    # Values that are a thousand times further out, as zeros are, say nothing about this part of the tail.
    side = np.sign(power) * ratios[np.abs(ratios) < abs(power) + 3][: c.TREE_ROWS[1]]
    return members & _is_peak(side / spread, abs(power) / spread, reach / spread)


def _is_peak(deviations: Floats, place: float, reach: float) -> bool:
    """Whether a peak at `place` fits better than any falling tail alone, and holds most values in `reach`.

    All are in spreads. The tail is a mixture of half-normals, and the peak is Student's t.
    """
    # Bins of a third of a spread make the fit quick.
    x, counts = np.unique(np.round(3 * deviations[deviations > 1]) / 3, return_counts=True)
    scales = 2 ** np.arange(-0.5, np.log2(2 * x.max(initial=place)), 0.5)
    tails = norm.pdf(x[:, None], scale=scales) / norm.sf(1, scale=scales)
    both = np.column_stack([tails, t.pdf(x - place, c.DEGREES)])
    alone, (*others, peak) = _mixture(tails, counts).sum(axis=0), _mixture(both, counts)
    together, is_near = sum(others) + peak, np.abs(x - place) < reach
    is_most = counts * is_near @ (peak / together - c.PEAK_SHARE) > 0
    return bool(is_most and counts @ np.log(together / alone) > c.PEAK_LEAD)


def _mixture(densities: Floats, counts: Ints) -> Floats:
    """Each component's densities times its weight, which EM fits. The components are then the rows."""
    densities, weights = densities + 1e-100, np.ones(densities.shape[1])
    for _ in range(40):
        weights *= (counts / (densities @ weights)) @ densities / counts.sum()
    return (weights * densities).T


def _passes_zero(y: Floats, ratios: Floats) -> bool:
    """Whether negative values continue the others. Then half of the small ones are negative."""
    if (y > 0).any() and lead_over_tail(y[y != 0]) < -c.TAIL_LEAD:
        return True
    if (ratios < -1).mean() < 2 * c.RARE:
        return False
    small = y[(ratios < -1) & (y != 0)]
    is_even = binom.cdf((small < 0).sum(), len(small), 0.5) > c.RARE
    return is_even or not _is_copy(ratios[y < 0], ratios[y > 0])


def _are_twins(mended: Floats, sound: Floats) -> bool:
    """Whether these are the logarithms of the same few values, as of rates in percent and as fractions."""
    mended, sound = mended.round(6), sound.round(6)
    is_shared = min(np.isin(mended, sound).mean(), np.isin(sound, mended).mean()) > c.MOSTLY
    return is_shared and len(np.unique(mended)) > 1


def _is_copy(slips: Floats, sound: Floats) -> bool:
    return len(slips) >= c.COPY[0] and bool(ks_2samp(slips, sound, method="asymp").pvalue > c.COPY[1])
