"""The two curves and their areas, exactly, from two arrays of scores.

Volumes here are shares of the box, whose own volume may overflow and is kept apart as a logarithm.
The level set of a held-out row holds everything that scores at most as high as that row.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from icl.core.arrays import Floats, Ints

#: MV is integrated over masses from LOW to HIGH, and EM until it has fallen to LOW.
LOW, HIGH = 0.9, 0.999
#: Where the curves are sampled for plots: masses for MV, heights for EM.
MASSES = np.linspace(LOW, HIGH, 100)
HEIGHTS = np.linspace(1.0, LOW, 101)


@dataclass(frozen=True)
class LevelSets:
    """The level sets of the held-out rows."""

    #: Shape (n,), in the rows' order: the share of the box that each row's level set takes.
    volumes: Floats
    #: The number of points in the set of mass 0.9; with unequal weights, their effective sample size.
    hits: float
    #: The share of the box that the lowest-scoring point stands for.
    resolution: float = 0.0

    def with_a_hit(self) -> "LevelSets":
        """Floor every volume at that of the lowest-scoring point, the smallest that can be measured."""
        return replace(self, volumes=np.maximum(self.volumes, self.resolution))

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.volumes)

    def areas(self, row_weights: Floats | None = None) -> tuple[float, float]:
        """The EM and MV areas in a box of volume 1. Without hits, EM is infinite."""
        volumes, masses = self._tail(row_weights)
        mv = float(volumes @ np.diff(np.minimum(masses, HIGH), prepend=LOW))
        if volumes[0] == 0:
            return np.inf, mv
        widths, slopes = _majorant(volumes, masses)
        return float(LOW * slopes[0] + widths @ slopes**2 / 2), mv

    def mv_curve(self) -> Floats:
        """MV at each of `MASSES`."""
        return np.quantile(self.volumes, MASSES, method="inverted_cdf")

    def em_curve(self) -> Floats:
        """The t at which EM(t) has fallen to each of `HEIGHTS`. There must be hits."""
        widths, slopes = _majorant(*self._tail())
        volumes, masses = np.cumsum(widths), LOW + np.cumsum(widths * slopes)
        return np.maximum(((masses - HEIGHTS[:, None]) / volumes).max(axis=1), 0.0)

    def _tail(self, row_weights: Floats | None = None) -> tuple[Floats, Floats]:
        """The distinct volumes of the sets heavier than LOW, ascending, with the largest mass of each."""
        volumes = self.volumes[self._order]
        masses = np.cumsum(np.ones(len(volumes)) if row_weights is None else row_weights[self._order])
        masses /= masses[-1]
        kept = (masses > LOW) & np.r_[volumes[1:] > volumes[:-1], True]
        return volumes[kept], masses[kept]


def level_sets(row_scores: Floats, point_scores: Floats, point_weights: Floats | None = None) -> LevelSets:
    """Measure each held-out row's level set by the points that fall in it.

    Parameters
    ----------
    row_scores : (n,) array
    point_scores : (N,) array
        Of points drawn uniformly in the box, unless `point_weights` says otherwise.
    point_weights : (N,) array, optional
        Proportional to the volume that each point stands for.
    """
    order = np.argsort(point_scores)
    weights = np.ones(len(order)) if point_weights is None else point_weights[order]
    # Ties count as inside, for mass and volume alike.
    inside = np.searchsorted(point_scores[order], row_scores, side="right")
    running = np.r_[0.0, np.cumsum(weights)]
    hit = weights[: int(np.quantile(inside, LOW, method="inverted_cdf"))]
    hits = 1 / np.square(hit / hit.sum()).sum() if hit.sum() > 0 else 0.0
    return LevelSets(running[inside] / running[-1], round(float(hits), 1), float(running[1] / running[-1]))


def monte_carlo_errors(
    row_scores: Floats, point_scores: Floats, point_weights: Floats | None, generator: np.random.Generator
) -> tuple[float, float]:
    """Relative standard errors of the two areas due to the points, by a Bayesian bootstrap."""
    order = np.argsort(point_scores)
    weights = np.ones(len(order)) if point_weights is None else point_weights[order]
    inside = np.searchsorted(point_scores[order], np.sort(row_scores), side="right")
    replicates = []
    for _ in range(40):
        running = np.r_[0.0, np.cumsum(weights * generator.standard_exponential(len(weights)))]
        replicates.append(LevelSets(running[inside] / running[-1], hits=np.nan).areas())
    em, mv = np.log(replicates).std(axis=0, ddof=1)
    return float(em), float(mv)


def _majorant(volumes: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Widths and slopes of the least concave curve from (0, LOW) that lies above every (volume, mass).

    EM(t) is the largest mass - t * volume, so it equals LOW + sum(width * max(slope - t, 0)) until it
    reaches LOW at the first slope.
    """
    widths = np.diff(volumes, prepend=0.0)
    fit = isotonic_regression(np.diff(masses, prepend=LOW) / widths, weights=widths, increasing=False)
    return fit.weights, fit.x[fit.blocks[:-1]]
