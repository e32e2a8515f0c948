"""Turn one column's values into features of about unit spread. NaN stays NaN."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Floats
from icl.io.dates import DAY

#: Beyond this a value is as odd as it can be, and squaring it must not overflow.
_FARTHEST = 1e6
_LARGEST = 1e75
#: New rows are usually newer than all training rows. Only beyond this distance is a date itself odd.
DATE_HORIZON = 2 * 365.25 * DAY
MAX_INDICATORS = 10
_MAX_DIRECTIONS = 3


@dataclass(frozen=True)
class NumberFeature:
    """The standardised value. A skewed column, as prices are, is logarithmic between `knee` and `top`.

    The logarithm makes products linear and a long tail ordinary. Past `top` it would hide real excess.
    """

    knee: float
    top: float
    centre: float
    scale: float

    @classmethod
    def fit(cls, known: Floats) -> Self:
        knee, top = _logarithmic_range(known)
        bent = _bend(known, knee, top)
        trimmed = np.clip(bent, *np.quantile(bent, [0.01, 0.99], method="nearest"))
        centre = float(np.median(bent))
        spreads = [float(part.std()) for part in (trimmed, bent) if np.ptp(part) > 1e-13 * abs(centre)]
        return cls(knee, top, centre, next(filter(None, [*spreads, abs(centre) / 10]), 1.0))

    def transform(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standardised = (_bend(values, self.knee, self.top) - self.centre) / self.scale
        # Without the rounding, a detector that rescales its features would magnify 1.1 + 2.2 - 3.3.
        return np.clip(standardised, -_FARTHEST, _FARTHEST).round(12)[:, None]


@dataclass(frozen=True)
class DateFeature:
    """The place in time; and whether it is a weekend and the time of day, where these are not uniform."""

    first: float
    last: float
    horizon: float
    centre: float
    scale: float
    weekend: bool
    clock: bool

    @classmethod
    def fit(cls, known: Floats, horizon: float) -> Self:
        spread = np.std(np.clip(known, *np.quantile(known, [0.01, 0.99], method="nearest"))) or known.std()
        angle = 2 * np.pi * known / DAY
        many = len(known) >= 50
        return cls(
            float(known.min()),
            float(known.max()),
            horizon,
            float(np.median(known)),
            max(float(spread), 1.0),
            weekend=many and len(np.unique(known // DAY)) >= 20 and not 0.12 < is_weekend(known).mean() < 0.5,
            clock=bool(
                many
                and np.ptp(known) > 2 * DAY
                and (known % DAY != 0).mean() > 0.5
                and abs(np.exp(1j * angle).mean()) > 0.3
            ),
        )

    def transform(self, values: Floats) -> Floats:
        # Mirrored at the ends of the training period, next month looks like last month.
        period = 2 * (self.last - self.first) or 1e-3
        mirrored = self.first + period / 2 - np.abs((values - self.first) % period - period / 2)
        outside = np.maximum(self.first - values, values - self.last)
        moments = np.where((outside > 0) & (outside <= self.horizon), mirrored, values)
        parts = [np.clip((moments - self.centre) / self.scale, -_FARTHEST, _FARTHEST)]
        if self.weekend:
            parts.append(np.where(np.isnan(values), np.nan, is_weekend(values)))
        if self.clock:
            angle = 2 * np.pi * (values % DAY) / DAY
            parts += [np.sin(angle), np.cos(angle)]
        return np.column_stack(parts)


@dataclass(frozen=True)
class LevelFeature:
    """A point for each value of a category. The last stands for an unseen one."""

    points: Floats

    @classmethod
    def indicators(cls, counts: Floats) -> Self:
        """One indicator a value, or a single one for two values."""
        present = np.flatnonzero(counts)
        points = np.eye(len(counts) + 1)[:, present]
        if len(present) == 2:
            points = np.where(points.any(axis=1, keepdims=True), points[:, 1:], 2.0)
        return cls(points if len(present) else np.zeros((len(counts) + 1, 1)))

    @classmethod
    def by_company(cls, codes: Floats, levels: int, others: Floats) -> Self:
        """Many values in a few features: how rare each is, and where its rows lie in the `others`.

        Indicators would put two rows far apart for any difference in this column, and drown the rest.
        """
        known = ~np.isnan(codes)
        at = codes[known].astype(int)
        counts = np.bincount(at, minlength=levels + 1).astype(float)
        rarity = -np.log(counts + 1)
        points = ((rarity - np.median(rarity[at])) / max(rarity[at].std(), 0.5))[:, None]
        white = _whitened(others[known])
        if not white.shape[1]:
            return cls(points)
        sums = np.column_stack([np.bincount(at, column, levels + 1) for column in white.T])
        _, strengths, directions = np.linalg.svd(sums / np.sqrt(counts + 1)[:, None], full_matrices=False)
        # Unrelated columns would give singular values of up to this size (Marchenko-Pastur).
        chance = np.sqrt(np.count_nonzero(counts)) + np.sqrt(white.shape[1])
        real = directions[strengths > 1.2 * chance][:_MAX_DIRECTIONS]
        places = sums @ real.T / (counts + 0.1)[:, None]
        # A direction's sign is arbitrary; fix it so that equal tables give equal features.
        places *= np.sign(places[np.abs(places).argmax(axis=0), np.arange(len(real))])
        return cls(np.column_stack([points, places]))

    def transform(self, values: Floats) -> Floats:
        points = self.points[np.nan_to_num(values).astype(int)]
        points[np.isnan(values)] = np.nan
        return points


Feature = NumberFeature | DateFeature | LevelFeature


def _bend(values: Floats, knee: float, top: float) -> Floats:
    values = np.clip(values, -_LARGEST, _LARGEST)
    if not knee:
        return values
    inside = np.clip(values, -knee, top)
    excess = values - inside
    return np.arcsinh(inside / knee) + excess / np.where(excess > 0, top, knee)


def _logarithmic_range(known: Floats) -> tuple[float, float]:
    """Zeros, unless a logarithm makes a long upper tail nearly symmetric."""
    marks = np.quantile(np.clip(known, -_LARGEST, _LARGEST), [0.05, 0.5, 0.9, 0.95])
    low, middle, _, high = marks
    if low < 0 or middle == low or high - middle < 2 * (middle - low):
        return 0.0, 0.0
    knee = max(float(np.quantile(known[known > 0], 0.02)), 1 / _LARGEST)
    low, middle, upper, high = np.arcsinh(marks / knee)
    if not 0.65 < (high - middle) / max(middle - low, 1e-12) < 4:
        return 0.0, 0.0
    # The 99th percentile of a log-normal column, judged from quantiles that anomalies do not reach.
    return knee, knee * float(np.sinh(min(middle + 1.8 * (upper - middle), 200)))


def is_weekend(moments: Floats) -> Floats:
    return ((moments // DAY + 3) % 7 >= 5).astype(float)  # Day 0 was a Thursday.


def _whitened(X: Floats) -> Floats:
    """Uncorrelated columns of unit variance, with outliers drawn in and blanks at the centre."""
    X = np.clip(np.nan_to_num(X), -4, 4)
    X -= X.mean(axis=0)
    variances, axes = np.linalg.eigh(X.T @ X / len(X))
    kept = variances > 0.01
    return X @ (axes[:, kept] / np.sqrt(variances[kept]))
