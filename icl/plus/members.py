"""The scores that `icl_plus` combines. Each compares a row with training rows in one view."""

from collections.abc import Callable, Iterator

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.plus.search import Search
from icl.plus.views import View

#: Maps rows (n, d), and for each the index of a training row to leave out or -1, to scores (n,).
Member = Callable[[Floats, Ints], Floats]

_VALUES_AT_ONCE = 2**17
#: Added to squared distances, which are zero between copies of a row.
_SMALLEST_SQUARE = 1e-4


class Nearest:
    """The mean distance to the `k` nearest of the training `rows[ids]`, which are two or more."""

    def __init__(
        self, view: View, rows: Floats, ids: Ints, k: int, rng: np.random.Generator, device: str
    ) -> None:
        self._view = view
        self._ids = ids
        self._points = view(rows[ids])
        self._search = Search(self._points, min(k + 1, len(ids)), rng, device)

    def __call__(self, X: Floats, own: Ints) -> Floats:
        return np.concatenate([self._summarise(offsets) for offsets in self._offsets(X, own)])

    def _summarise(self, offsets: Floats) -> Floats:
        return np.sqrt(_squared_lengths(offsets)).mean(axis=1)

    def _offsets(self, X: Floats, own: Ints) -> Iterator[Floats]:
        """Block by block, the vectors (rows, k, d) from each row to its neighbours."""
        queries = self._view(X)
        found = self._search(queries)
        step = max(1, _VALUES_AT_ONCE // (found.shape[1] * queries.shape[1]))
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            offsets = self._points[found[block]]
            offsets -= queries[block, None]
            # The search found k + 1 neighbours. Drop the row itself if it is among them, else the farthest.
            remoteness = 0.5 * _squared_lengths(offsets) + self._search.tie_breakers[found[block]]
            remoteness[self._ids[found[block]] == own[block, None]] = np.inf
            offsets[np.arange(len(offsets)), remoteness.argmax(axis=1)] = offsets[:, -1]
            yield offsets[:, :-1]


class Plane(Nearest):
    """How well a row x can be written as a mean of its neighbours t, with weights w that add up to 1.

    The score is the root of the least `|x - sum(w t)|^2 + sum(w^2 (0.3 |x - t|^2 + 0.2 s))`, where s is the
    usual squared distance between neighbours. A row may lie far along their plane, but not off it.
    """

    def __init__(
        self, view: View, rows: Floats, ids: Ints, k: int, rng: np.random.Generator, device: str
    ) -> None:
        super().__init__(view, rows, ids, k, rng, device)
        probes = rng.permutation(ids)[:256]
        squared = [_squared_lengths(offsets) for offsets in self._offsets(rows[probes], probes)]
        self._floor = 0.2 * np.concatenate(squared).mean() + _SMALLEST_SQUARE

    def _summarise(self, offsets: Floats) -> Floats:
        gram = offsets @ offsets.transpose(0, 2, 1)
        diagonal = np.einsum("nkk->nk", gram)
        diagonal += 0.3 * diagonal + self._floor
        # The least value of w'Gw, given sum(w) = 1, is 1 / sum(G^-1).
        return np.linalg.solve(gram, np.ones((*gram.shape[:2], 1))).sum(axis=(1, 2)) ** -0.5


class QuantileDistance:
    """The distance within which a row finds the share `reach` of the training `rows[ids]`.

    It is averaged from half that share upwards. `ids` is a small sample, as only a quantile is wanted.
    """

    def __init__(self, view: View, rows: Floats, ids: Ints, reach: float) -> None:
        self._view = view
        self._ids = ids
        self._points = view(rows[ids])
        self._k = min(max(2, int(reach * len(ids))), len(ids) - 1)

    def __call__(self, X: Floats, own: Ints) -> Floats:
        scores = np.empty(len(X))
        queries = self._view(X)
        lengths = _squared_lengths(self._points)
        step = _VALUES_AT_ONCE // len(self._ids)
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            squared = -2 * queries[block] @ self._points.T
            squared += lengths
            squared[self._ids == own[block, None]] = np.inf
            squared.sort(axis=1)
            band = squared[:, self._k // 2 : self._k] + _squared_lengths(queries[block])[:, None]
            scores[block] = np.sqrt(band + _SMALLEST_SQUARE).mean(axis=1)
        return scores


def _squared_lengths(vectors: Floats) -> Floats:
    return np.einsum("...d,...d->...", vectors, vectors)
