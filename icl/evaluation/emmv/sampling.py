"""The columns, box and points of each draw. They depend on the data and the seed, never on the detector."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import is_count

MIN_ROWS = 10
#: The most columns without refitting: there a Gaussian's 90 % level set gets 2 points in 100,000.
MOST_COLUMNS_AT_ONCE = 20
FOCUS_BINS = 20


@dataclass(frozen=True)
class Sampling:
    """How volumes are estimated. The fields are documented at `em_mv`."""

    points: int = 100_000
    draws: int = 50
    subset_size: int = 5
    subsample_above: int = 8
    min_distinct: int = 10
    sampler: str = "uniform"

    def __post_init__(self) -> None:
        least = {"points": 100, "draws": 2, "subset_size": 1, "subsample_above": 0, "min_distinct": 2}
        for name, lowest in least.items():
            value = getattr(self, name)
            if not is_count(value, lowest):
                raise InputError(f"{name}={value!r} cannot be used. Give a whole number, {lowest} or more.")
        if self.sampler not in ("uniform", "focused"):
            raise unknown_name("sampler", self.sampler, ["uniform", "focused"])


@dataclass(frozen=True)
class Draw:
    """What every detector is to score in one draw."""

    #: The columns that the detector sees.
    columns: Ints
    #: The held-out rows, (n, len(columns)), and the points, (N, len(columns)).
    rows: Floats
    points: Floats
    #: (N,), or None for uniform points.
    weights: Floats | None
    log_volume: float


class Design:
    """The draws for one held-out matrix.

    Parameters
    ----------
    X : (n, d) array
        The held-out rows.
    can_refit : bool
        Whether detectors can be fitted anew on some of the columns.
    box : (2, d) array, optional
        Lower and upper corners. By default those of X.
    """

    def __init__(
        self, X: Floats, sampling: Sampling, seed: int, can_refit: bool, box: Floats | None = None
    ) -> None:
        if len(X) < MIN_ROWS:
            raise InputError(f"EM and MV need at least {MIN_ROWS} held-out rows, not {len(X)}. Give more.")
        self.X, self.sampling, self.seed, self.can_refit = X, sampling, seed, can_refit
        self.low, high = (X.min(axis=0), X.max(axis=0)) if box is None else box
        with np.errstate(over="ignore"):
            self.widths = high - self.low
        if not np.isfinite(self.widths).all():
            raise InputError(f"The range of column {np.argmax(self.widths)} overflows. Rescale it.")
        distinct = np.array([len(np.unique(column)) for column in X.T])
        # A discrete column has zero volume, so a detector that memorised its values would have infinite EM.
        self.measured = np.flatnonzero(distinct >= sampling.min_distinct)
        self.left_out = np.flatnonzero(distinct < sampling.min_distinct)
        if not len(self.measured):
            raise InputError(
                f"Every column is constant or discrete, with fewer than {sampling.min_distinct} distinct "
                "values among the held-out rows. EM and MV measure volume, so they need a continuous column."
            )
        self.subsampled = can_refit and len(self.measured) > max(
            sampling.subsample_above, sampling.subset_size
        )
        if not can_refit and len(self.measured) > max(MOST_COLUMNS_AT_ONCE, sampling.subsample_above):
            raise InputError(
                f"In {len(self.measured)} dimensions no random point hits a level set, so its volume is "
                "unknown. Pass X_train, and copies of the detector are refitted on subsets of the features."
            )

    def __len__(self) -> int:
        return self.sampling.draws if self.subsampled else 1

    def __iter__(self) -> Iterator[Draw]:
        return (
            self._draw(np.random.default_rng([self.seed, number, *b"emmv"])) for number in range(len(self))
        )

    def _draw(self, generator: np.random.Generator) -> Draw:
        columns, count = self.measured, self.sampling.points
        if self.subsampled:
            # Sorted, because the order of the columns matters to ICL.
            columns = np.sort(generator.choice(columns, self.sampling.subset_size, replace=False))
        low, widths = self.low[columns], self.widths[columns]
        unit: Floats = generator.random((count, len(columns)))
        weights = None
        if self.sampling.sampler == "focused":
            unit, weights = _focus(unit, (self.X[:, columns] - low) / widths)
        points, log_volume = low + unit * widths, float(np.log(widths).sum())
        if self.can_refit or not len(self.left_out):
            return Draw(columns, self.X[:, columns], points, weights, log_volume)
        # A detector that cannot be refitted still needs the other columns: they come from real rows.
        complete = self.X[generator.integers(len(self.X), size=count)]
        complete[:, columns] = points
        return Draw(np.arange(self.X.shape[1]), self.X, complete, weights, log_volume)


def _focus(uniform: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Importance sampling in the unit cube: move half of the points to where the rows are.

    Each coordinate of a moved point is uniform within one of its column's quantile bins. The other
    half stays uniform, so that no point stands for more than twice a uniform point's volume.
    """
    points, moved = uniform.copy(), len(uniform) // 2
    density = np.ones(len(points))
    # Extra bins in the tails, where the level sets that matter end.
    shares = np.r_[0.002, 0.01, np.arange(1, FOCUS_BINS) / FOCUS_BINS, 0.99, 0.998]
    for j, column in enumerate(rows.T):
        edges = np.unique(np.r_[0.0, np.quantile(column, shares).clip(0, 1), 1.0].round(12))
        bins = len(edges) - 1
        points[:moved, j] = np.interp(uniform[:moved, j] * bins, np.arange(bins + 1), edges)
        found = np.searchsorted(edges[1:-1], points[:, j], side="right")
        density /= bins * np.diff(edges)[found]
    return points, 1 / (moved * density + len(points) - moved)
