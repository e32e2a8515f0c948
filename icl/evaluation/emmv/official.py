"""The areas on the grids of Goix's own code, for reproducing his tables.

They differ from the exact ones in three ways: EM's level sets exclude their boundary, its area
overshoots by up to one step, and a set without hits gives an area near 100 instead of infinity.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from icl.core.arrays import Floats
from icl.evaluation.emmv.exact import LOW

LARGEST_T = 100


def official_areas(row_scores: Floats, point_scores: Floats, subsampled: bool) -> tuple[float, float]:
    """EM and MV in a box of volume 1. He used other grids with feature sub-sampling than without."""
    rows, points = np.sort(row_scores), np.sort(point_scores)
    return (
        _em_area(rows, points, steps_per_unit=1000 if subsampled else 100),
        _mv_area(rows, points, steps_per_unit=1000 if subsampled else 10_000),
    )


def _mv_area(rows: Floats, points: Floats, steps_per_unit: int) -> float:
    # The grid runs from 0.9 to one step short of 0.999. Whole numbers keep its ceilings exact.
    steps = np.arange(steps_per_unit * 9 // 10, steps_per_unit * 999 // 1000)
    counts = -(-steps * len(rows) // steps_per_unit)
    volumes = np.searchsorted(points, rows[counts - 1], side="right") / len(points)
    return _trapezoids(volumes) / steps_per_unit


def _em_area(rows: Floats, points: Floats, steps_per_unit: int) -> float:
    levels, counts_below = np.unique(rows, return_index=True)
    masses, volumes = counts_below / len(rows), np.searchsorted(points, levels, side="left") / len(points)
    t = np.arange(LARGEST_T * steps_per_unit) / steps_per_unit
    curve = _upper_envelope(masses, volumes, t)
    curve[0] = 1.0
    fallen = np.flatnonzero(curve <= LOW)
    return _trapezoids(curve[: fallen[0] + 1] if len(fallen) else curve[:-1]) / steps_per_unit


def _upper_envelope(masses: Floats, volumes: Floats, t: Floats) -> Floats:
    """The largest mass - t * volume at each t, and at least 0, without forming every line at every t."""
    heaviest = np.r_[volumes[1:] > volumes[:-1], True]
    masses, volumes = masses[heaviest], volumes[heaviest]
    if volumes[0] > 0:
        masses, volumes = np.r_[0.0, masses], np.r_[0.0, volumes]
    if len(volumes) == 1:
        return np.full(len(t), masses[0])
    widths = np.diff(volumes)
    slopes = isotonic_regression(np.diff(masses) / widths, weights=widths, increasing=False).x
    # A larger set raises mass - t * volume as long as the slope exceeds t.
    best = np.searchsorted(-slopes, -t)
    return masses[best] - t * volumes[best]


def _trapezoids(heights: Floats) -> float:
    return float(heights.sum() - (heights[0] + heights[-1]) / 2)
