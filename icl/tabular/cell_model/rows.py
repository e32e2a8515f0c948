"""The evidence of the whole row: how far it lies from the means of small clusters of training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.plus.views import soften
from icl.tabular.blanks import MAX_REGRESSED, Guesser
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.sample import Sample
from icl.tabular.cell_model.tails import Tail
from icl.tabular.cell_model.trees import FOLDS
from icl.tabular.features import MAX_INDICATORS, NumberFeature

_ROWS_AT_ONCE = 4000


@dataclass(frozen=True)
class Clusters:
    """Cluster means in whitened coordinates, in which breaking a relation between columns is a long way."""

    centre: Floats
    scale: Floats
    whitening: Floats
    means: Floats
    #: The number of nearest means over which the distance is averaged. With 1, it is their soft minimum.
    reach: int

    @classmethod
    def fit(cls, Z: Floats, contaminated: bool) -> Self:
        if contaminated:
            centred = Z - Z.mean(axis=0)
            lengths = np.linalg.norm([centred, centred @ _whitening(Z)], axis=2)
            distances = (lengths / (lengths.std(axis=1, keepdims=True) + 0.2)).sum(axis=0)
            Z = Z[distances <= np.quantile(distances, c.CORE, method="higher")]
        centre, scale = Z.mean(axis=0), np.maximum(Z.std(axis=0), c.LEAST_SCALES[contaminated])
        Z = soften((Z - centre) / scale)
        whitening = _whitening(Z)
        means = _cluster_means(Z @ whitening)
        return cls(
            centre, scale, whitening, means, max(1, round(c.REACH * len(means))) if contaminated else 1
        )

    def __call__(self, Z: Floats) -> Floats:
        """Each row's distance. A blank takes whichever value brings its row closest to each mean."""
        points = np.nan_to_num(soften((Z - self.centre) / self.scale)) @ self.whitening
        squares = (self.means**2).sum(axis=1) - 2 * points @ self.means.T
        self._discount_blanks(squares, points, np.isnan(Z))
        distances = np.sqrt(np.maximum(squares + (points**2).sum(axis=1)[:, None], 1e-4))
        if self.reach == 1:
            return np.linalg.norm(distances, ord=-c.SOFT_MINIMUM, axis=1)
        return np.partition(distances, self.reach - 1, axis=1)[:, : self.reach].mean(axis=1)

    def _discount_blanks(self, squares: Floats, points: Floats, blank: Array) -> None:
        """Take from the squared distances, in place, what least squares over a row's blanks can remove.

        One guess for all means would not do: that of a blank category lies between the clusters.
        """
        precision, of_means = self.whitening @ self.whitening.T, self.whitening @ self.means.T
        counts = blank.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, 1 + len(alike) * count * c.MOST_CLUSTERS // 2**21):
                at = np.nonzero(blank[rows])[1].reshape(len(rows), count)
                pull = (
                    np.take_along_axis(points[rows] @ self.whitening.T, at, axis=1)[..., None] - of_means[at]
                )
                inverse = np.linalg.inv(precision[at[:, :, None], at[:, None, :]])
                squares[rows] -= (pull * (inverse @ pull)).sum(axis=1)


@dataclass(frozen=True)
class RowCheck:
    numbers: Ints
    features: list[NumberFeature]
    #: Each indicator's column and level.
    categories: Ints
    levels: Floats
    clusters: Clusters
    tail: Tail

    @classmethod
    def fit(cls, sample: Sample, contaminated: bool) -> tuple[Self | None, Floats]:
        """Also returns the surprises of the sample's rows, each judged without itself."""
        X, columns = sample.X[: c.CLUSTER_ROWS], sample.columns
        # Dates are left out: new rows always lie beyond the training rows in time.
        numbers = [
            j for j in sample.ranges if columns[j].kind == "number" and np.isfinite(X[:, j]).mean() > 0.5
        ]
        numbers = numbers[:MAX_REGRESSED]
        indicators = [
            (j, level)
            for j, column in enumerate(columns)
            if 1 < len(column.levels) <= MAX_INDICATORS
            for level in range(len(column.levels) == 2, len(column.levels))
        ][: MAX_REGRESSED - len(numbers)]
        if not numbers and not indicators:
            return None, np.zeros(len(sample.X))
        features = [NumberFeature.fit(X[np.isfinite(X[:, j]), j]) for j in numbers]
        categories, levels = np.array(indicators, dtype=int).reshape(-1, 2).T
        raw = _encoded(X, np.array(numbers, int), features, categories, levels)
        Z = Guesser.fit(raw).fill(raw)
        distances = np.empty(len(Z))
        for fold in range(FOLDS):
            held_out = np.arange(len(Z)) % FOLDS == fold
            distances[held_out] = Clusters.fit(Z[~held_out], contaminated)(raw[held_out])
        clusters, tail = Clusters.fit(Z, contaminated), Tail.fit(distances, 0.1)
        check = cls(np.array(numbers, int), features, categories, levels.astype(float), clusters, tail)
        return check, np.r_[check._surprise(distances), check(sample.X[len(X) :])]

    def __call__(self, X: Floats) -> Floats:
        distances = np.empty(len(X))
        for start in range(0, len(X), _ROWS_AT_ONCE):
            part = X[start : start + _ROWS_AT_ONCE]
            raw = _encoded(part, self.numbers, self.features, self.categories, self.levels)
            distances[start : start + len(part)] = self.clusters(raw)
        return self._surprise(distances)

    def _surprise(self, distances: Floats) -> Floats:
        # The tail is flat below the median, where the rows should still keep their order.
        return self.tail.surprise(distances) * np.minimum(distances / self.tail.knots[0], 1)


def _encoded(
    X: Floats, numbers: Ints, features: list[NumberFeature], categories: Ints, levels: Floats
) -> Floats:
    codes = X[:, categories]
    parts = [feature.transform(X[:, j]) for j, feature in zip(numbers, features, strict=True)]
    Z = np.hstack([*parts, np.where(np.isnan(codes), np.nan, codes == levels)])
    # One far cell is for its own check to find, so it counts only logarithmically here.
    return soften(Z)


def _cluster_means(points: Floats) -> Floats:
    """Microaggregation: from the outside in, each point that is left joins its nearest few.

    Unlike k-means, it leaves no point in a cluster too small to be saved, so sparse regions stay covered.
    """
    size = max(c.MIN_GROUP, -(-len(points) // c.MOST_CLUSTERS))
    squares = (points**2).sum(axis=1)
    is_left, means = np.ones(len(points), dtype=bool), []
    for i in np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable"):
        if is_left[i]:
            left = np.flatnonzero(is_left)
            if len(left) >= 2 * size:
                left = left[np.argpartition((squares - 2 * (points @ points[i]))[left], size - 1)[:size]]
            is_left[left] = False
            means.append(points[left].mean(axis=0))
    return np.array(means)


def _whitening(Z: Floats) -> Floats:
    centred = Z - Z.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(Z))
    return axes / np.sqrt(variances + c.RIDGE[0] + c.RIDGE[1] * Z.shape[1] / len(Z))
