"""The training rows, prepared once for the checks of all columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from icl.core.arrays import Floats, Ints
from icl.tabular.cell_model.groups import Factor
from icl.tabular.cell_model.ranges import Range
from icl.tabular.columns import Column

#: In a wider table, a column is predicted from this many others: those most related to it.
MOST_INPUTS = 32
_MOST_FACTORS = 10
_ROWS_COMPARED = 2000
_BINS = 24


@dataclass(frozen=True)
class Factors:
    """Ways to divide the rows, with each row's group numbered from 0."""

    candidates: list[Factor]
    ids: list[Ints]


class Sample:
    def __init__(self, columns: Sequence[Column], X: Floats, ranges: dict[int, Range]) -> None:
        """X has its rows in random order, so that any first rows are a random sample."""
        self.columns, self.X, self.ranges = columns, X, ranges
        ranks = pd.DataFrame(X[:_ROWS_COMPARED]).rank(pct=True).fillna(0.5).to_numpy() - 0.5
        ranks -= ranks.mean(axis=0)
        self._ranks = ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
        self._exact: dict[int, tuple[Factor, Ints]] = {}
        self._binned: dict[int, tuple[Factor, Ints]] = {}
        for j in range(len(columns)):
            factor = Factor(j, np.empty(0))
            ids, labels = pd.factorize(factor(X))
            if len(labels) > 1 and (j not in ranges or len(labels) <= 0.4 * len(X)):
                self._exact[j] = factor, ids.astype(np.int32)
            if j in ranges and len(labels) > min(2 * _BINS, 0.4 * len(X), len(X) - 1):
                factor = Factor(j, np.unique(np.nanquantile(X[:, j], np.arange(1, _BINS) / _BINS)))
                self._binned[j] = factor, pd.factorize(factor(X))[0].astype(np.int8)

    def inputs(self, target: int) -> list[int]:
        """The columns from which `target` is predicted: categories, then numbers by rank correlation."""
        related = np.argsort(-np.abs(self._ranks[:, target] @ self._ranks), kind="stable").tolist()
        related = [j for j in related if j != target and (j in self._exact or j in self._binned)]
        groups = [j for j in related if j not in self.ranges]
        numbers = [j for j in related if j in self.ranges]
        return (groups[: max(MOST_INPUTS // 2, MOST_INPUTS - len(numbers))] + numbers)[:MOST_INPUTS]

    def factors(self, inputs: list[int], rows: Ints, binned: bool) -> Factors:
        """Those of the columns `inputs`, for these rows. Continuous numbers count only if `binned`."""
        usable = [self._exact[j] for j in inputs if j in self._exact][:_MOST_FACTORS]
        usable += [self._binned[j] for j in inputs if binned and j in self._binned]
        return Factors([factor for factor, _ in usable], [ids[rows].astype(np.intp) for _, ids in usable])
