"""Where to draw the line. A row is flagged when its score is above the threshold."""

import math

import numpy as np

from icl.core.arrays import Floats

DEFAULT_FALSE_ALARMS = 0.01
_MAX_HELD_OUT = 20_000
_FENCE = 4
_GAP = 2


def held_out_count(rows: int, false_alarms: float) -> int:
    """A third of the rows; up to half if fewer could not show so rare an event."""
    return min(max(min(rows // 3, _MAX_HELD_OUT), math.ceil(min(1 / false_alarms, rows))), rows // 2)


def cell_threshold(scores: Floats, false_alarms: float, significant: float) -> tuple[float, str]:
    """The cell model's threshold and the rule in words. Its scores mean the same in every table.

    Errors among the training rows cannot lift it above what a clean table allows for that rate.
    """
    if not false_alarms:
        return significant, "which hardly any row of a clean table reaches"
    highest = significant + max(0.0, math.log(0.002 / false_alarms))
    threshold = float(np.quantile(scores, 1 - false_alarms, method="weibull"))
    rate = f"about {100 * false_alarms:.2g}% of normal rows exceed it"
    if threshold > highest or false_alarms < 1 / (len(scores) + 1):
        return highest, f"so that at most {rate}"
    return threshold, f"set on {len(scores):,} training rows so that {rate}"


def calibrated_threshold(held_out_scores: Floats, false_alarms: float) -> tuple[float, str]:
    """The score that this share of fresh normal rows will exceed, and the rule in words.

    A fresh row is equally likely to take any of the m + 1 places among m held-out rows, whatever the
    detector. Weibull's quantile is the one that counts places in this way.
    """
    m = len(held_out_scores)
    threshold = float(np.quantile(held_out_scores, 1 - false_alarms, method="weibull"))
    reached = max(false_alarms, 1 / (m + 1))
    rule = f"set on {m:,} held-out training rows so that about {100 * reached:.2g}% of normal rows exceed it"
    if reached > false_alarms:
        rule += f"; {100 * false_alarms:.2g}% would need {2 * math.ceil(1 / false_alarms):,} training rows"
    median = float(np.median(held_out_scores))
    # A single fault among the held-out rows can lift the threshold over all lesser ones.
    if threshold - median > _GAP * (outlying_threshold(held_out_scores)[0] - median):
        rule += "; some score far above the rest, and if those are anomalies, fit with --contaminated"
    return threshold, rule


def outlying_threshold(scores: Floats) -> tuple[float, str]:
    """A score far beyond the bulk of `scores`, of which a tenth may be anomalies; and the rule in words.

    Under an exponential tail, 0.08 % of scores pass the fence. It comes nearer only for a wide gap.
    """
    median = float(np.median(scores))
    rises = np.sort(scores - median)
    # Where nine rows in ten tie, up to rounding, the next tenth has to show what is usual.
    rounding = 1e-9 * max(abs(median), 1)
    percentile = 90 if np.quantile(rises, 0.9, method="lower") > rounding else 99
    span = max(float(np.quantile(rises, percentile / 100, method="lower")), rounding)
    tail = rises[rises >= span]
    before_gaps = tail[:-1][tail[1:] > _GAP * tail[:-1]]
    if len(before_gaps) and _GAP * before_gaps[0] < _FENCE * span:
        return median + _GAP * float(before_gaps[0]), "which lies in a wide gap between the scores"
    return median + _FENCE * span, f"{_FENCE} times as far from the median as the {percentile}th percentile"
