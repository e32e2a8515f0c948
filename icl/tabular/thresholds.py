"""Where to draw the line. A row is flagged when its score is above the threshold."""

import math

import numpy as np

from icl.arrays import Floats
from icl.errors import InputError

DEFAULT_FALSE_ALARMS = 0.01
_MAX_HELD_OUT = 20_000


def held_out_count(rows: int, false_alarms: float) -> int:
    """A third of the rows; up to half if fewer could not show so rare an event."""
    if not 0 < false_alarms < 1:
        raise InputError(f"--false-alarms {false_alarms:g} is not a share between 0 and 1. Write 0.01 or 1%.")
    return min(max(min(rows // 3, _MAX_HELD_OUT), math.ceil(min(1 / false_alarms, rows))), rows // 2)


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
    return threshold, rule


def outlying_threshold(scores: Floats) -> tuple[float, str]:
    """A score far beyond the bulk of `scores`, some of which may be anomalies; and the rule in words."""
    median, upper = np.quantile(scores, [0.5, 0.9])
    return float(median + 6 * (upper - median)), "far out"
