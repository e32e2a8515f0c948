"""Calibration: turn any measure of deviation into a surprise, by the quantiles of the training values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats
from icl.tabular.cell_model import constants as c

#: The shares of values beyond each knot.
_SHARES = np.array([0.5, 0.25, 0.1, 0.04, 0.016, 0.0064, c.OUTERMOST])


@dataclass(frozen=True)
class Tail:
    """The upper tail of a distribution: empirical up to the last knot, and generalised Pareto beyond."""

    knots: Floats
    #: The distance beyond the last knot that adds one nat.
    slope: float
    #: For a detached population, the two tails of its logarithmic distance from the median.
    population: "Tails | None" = None

    @classmethod
    def fit(cls, values: Floats, least_slope: float, population: float = c.POPULATION) -> Self:
        """Knots are accepted from the inside out, so that large errors cannot widen the tail."""
        shares = _SHARES[: max(2, int((_SHARES * len(values) >= c.FEWEST).sum()))]
        knots = np.quantile(values, 1 - shares)
        # Tied knots must still increase, so that a value on the tie gets the lowest surprise.
        knots += 1e-6 * least_slope * np.arange(len(knots))
        slopes = np.diff(knots) / -np.diff(np.log(shares))
        tail = cls(knots[:2], max(slopes[0], least_slope))
        for k in range(2, len(knots)):
            if tail.surprise(knots[k : k + 1])[0] + np.log(shares[k]) > c.TAIL_SLACK:
                if shares[k] < population:
                    break
                detached = tail.surprise(values) + np.log(shares[k]) > c.TAIL_SLACK / 2
                inner = cls.fit(values[~detached], least_slope, 1)
                distances = np.log(values[detached] - inner.knots[0])
                return cls(inner.knots, inner.slope, Tails.fit(distances, c.LEAST_LOG_SLOPE, 1))
            tail = cls(knots[: k + 1], max(*slopes[k - 2 : k], least_slope))
        return tail

    def surprise(self, values: Floats) -> Floats:
        inside = np.interp(values, self.knots, -np.log(_SHARES[: len(self.knots)]))
        excess = np.maximum(values - self.knots[-1], 0) / self.slope
        surprise = inside + c.DEGREES * np.log1p(excess / c.DEGREES)
        if self.population is None:
            return surprise
        distances = np.log(np.maximum(values - self.knots[0], 1e-300))
        return np.minimum(surprise, self.population.surprise(distances) - np.log(c.POPULATION))

    @property
    def usual_limit(self) -> float:
        """About the 98th percentile, or the last knot of a small sample."""
        return float(self.knots[:5][-1])


@dataclass(frozen=True)
class Tails:
    """Both tails, each with its own shape, since delays and prices are skewed."""

    upper: Tail
    lower: Tail

    @classmethod
    def fit(cls, values: Floats, least_slope: float, population: float = c.POPULATION) -> Self:
        # Floor the tails' scale, so that a value just outside a small or bounded sample is not extreme.
        width = float(np.ptp(np.quantile(values, [0.25, 0.75])))
        least_slope = max(least_slope, width * (c.LEAST_SLOPE + c.FEWEST / len(values)))
        return cls(Tail.fit(values, least_slope, population), Tail.fit(-values, least_slope, population))

    def surprise(self, values: Floats) -> Floats:
        return np.maximum(self.upper.surprise(values), self.lower.surprise(-values)) - np.log(2)

    @property
    def usual(self) -> tuple[float, float]:
        return -self.lower.usual_limit, self.upper.usual_limit

    @property
    def extent(self) -> tuple[float, float]:
        """As `usual`, but with the detached populations."""
        low, high = (
            tail.knots[0] + np.exp(tail.population.usual[1]) if tail.population else tail.usual_limit
            for tail in (self.lower, self.upper)
        )
        return -low, high
