"""The training rows, prepared once for the checks of all columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.stats import norm

from icl.core.arrays import Array, Floats, Ints
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.groups import Factor
from icl.tabular.cell_model.linear import Equation
from icl.tabular.cell_model.marks import is_frequent, spoilt_together
from icl.tabular.cell_model.ranges import Range, identifies
from icl.tabular.columns import Column


class Sample:
    def __init__(
        self,
        columns: Sequence[Column],
        X: Floats,
        rows: Ints,
        codes: dict[int, Floats],
        hidden: list[int] | None,
        times: list[int],
    ) -> None:
        """These `rows` of X. `hidden` columns predict nothing; unless it is None, the model is private."""
        #: Some rows, including those that are left out as frequent errors.
        self.with_errors = X[: c.LINEAR_ROWS]
        self.columns, self.rows, self.X = columns, rows, (X := X[rows] if len(rows) < len(X) else X)
        #: The columns that tell when a row was written.
        self.times = times
        self.ranges = {
            j: Range.fit(known, columns[j].step, codes[j], hidden is not None)
            for j in codes
            if len(known := X[~np.isnan(X[:, j]), j])
        }
        # The year 1970, from which dates count, is no special one.
        for j in (j for j in self.ranges if columns[j].kind == "date"):
            self.ranges[j] = replace(
                self.ranges[j], floor=0.0, log_tails=None, zero_surprise=0.0, wrong_sign=-1e300
            )
        #: For each amount, the `floor` of its logarithmic scale, or 0. A flag of 0 and 1 has no such scale.
        self.floors = {j: r.floor * (len(r.common) != 2 or r.common[0] != 0) for j, r in self.ranges.items()}
        self.floors |= {j: -self.ranges[j].step / 2 for j in self._reversed() if not self.floors[j]}
        ranks = pd.DataFrame(X[: c.LINEAR_ROWS]).rank(pct=True).fillna(0.5).to_numpy() - 0.5
        ranks -= ranks.mean(axis=0)
        self._ranks = ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
        self._equations: dict[int, Equation | None] = {}
        self.exact: dict[int, tuple[Factor, Ints]] = {}
        self._binned: dict[int, tuple[Factor, Ints]] = {}
        for j in sorted(set(range(len(columns))) - set(hidden or ())):
            factor = Factor(j, np.empty(0))
            ids, labels = pd.factorize(factor(X))
            is_fine = len(labels) > c.TOO_FINE * len(X) or (
                hidden is not None and identifies(np.bincount(ids))
            )
            if len(labels) > 1 and not (j in self.ranges and is_fine):
                self.exact[j] = factor, ids.astype(np.int32)
            if j in self.ranges and (is_fine or len(labels) > 2 * c.BINS):
                factor = Factor(j, np.unique(np.nanquantile(X[:, j], np.arange(1, c.BINS) / c.BINS)))
                self._binned[j] = factor, pd.factorize(factor(X))[0].astype(np.int8)

    def _reversed(self) -> list[int]:
        """The amounts that turn negative together in a minority of rows, as those of a refund do."""
        signs = {j: self.X[: c.LINEAR_ROWS, j] < 0 for j in self.ranges if self.columns[j].kind == "number"}
        signs = {j: is_negative for j, is_negative in signs.items() if is_frequent(is_negative)}
        pairs = permutations(signs, 2)
        return [j for j, k in pairs if (signs[j] & signs[k]).sum() > c.MOSTLY * (signs[j] | signs[k]).sum()]

    def inputs(self, target: int) -> list[int]:
        """The columns from which `target` is predicted: categories, then numbers by rank correlation."""
        related = np.argsort(-np.abs(self._ranks[:, target] @ self._ranks), kind="stable").tolist()
        related = [j for j in related if j != target and (j in self.exact or j in self._binned)]
        groups = [j for j in related if j not in self.ranges]
        numbers = [j for j in related if j in self.ranges]
        return (groups[: max(c.MOST_INPUTS // 2, c.MOST_INPUTS - len(numbers))] + numbers)[: c.MOST_INPUTS]

    def number_inputs(self, target: int) -> list[int]:
        return [k for k in self.inputs(target) if k in self.ranges and self.columns[k].kind == "number"]

    def equation(self, j: int) -> Equation | None:
        """Column j as a sum of products, if it is one."""
        if j not in self._equations:
            numbers = self.number_inputs(j)
            # A flat tax on the result would explain it at once, and so hide the formula.
            numbers = [k for k in numbers if self._ranks[:, j] @ self._ranks[:, k] < 1 - c.RARE**2]
            is_number = self.columns[j].kind == "number"
            self._equations[j] = Equation.find(self.X, j, numbers, self.ranges[j].step) if is_number else None
        return self._equations[j]

    def is_factor(self, k: int, j: int) -> bool:
        return (equation := self.equation(j)) is not None and k in equation.linear.terms.columns

    def spoilt_with(self, j: int) -> list[int]:
        """The numbers that a bad load has spoilt along with column j, so that they cannot vouch for it."""
        X, inputs = self.with_errors, self.inputs(j)
        groupings = [pd.factorize(self.exact[k][0](X))[0] for k in inputs if k not in self.ranges]
        return spoilt_together(X[:, j], {k: X[:, k] for k in inputs if k in self.ranges}, groupings)

    def tells_apart(self, numbers: list[int], exceptions: Array, classes: Floats) -> bool:
        """Whether one of `numbers` differs between exceptions and the rest of their class, by a rank test.

        It does between the married and the unmarried of one age, but not between right and mistyped rows.
        """
        odd, classes, scores = exceptions[: len(self._ranks)], classes[: len(self._ranks)], []
        for at in (classes == value for value in np.unique(classes[odd])):
            if min(odd[at].sum(), (~odd[at]).sum()) >= 2 * c.FEWEST:
                ranks = self._ranks[at][:, numbers]
                error = np.maximum(ranks.std(axis=0), 1e-9) * odd[at].std() * np.sqrt(at.sum())
                scores.extend(np.abs((odd[at] - odd[at].mean()) @ ranks) / error)
        return bool(2 * norm.sf(max(scores, default=0)) * max(len(scores), 1) < c.RARE)

    def timeless(self, inputs: list[int]) -> list[int]:
        """A bad load fills a stretch of time, so only these inputs can excuse what looks like an error."""
        return [j for j in inputs if j not in self.times]

    def factors(self, inputs: list[int], rows: Ints, binned: bool) -> list[tuple[Factor, Ints]]:
        """Ways to divide these rows, each with their groups from 0. Amounts count only if `binned`."""
        usable = [self.exact[j] for j in inputs if j in self.exact][: c.MOST_GROUPINGS]
        usable += [self._binned[j] for j in inputs if binned and j in self._binned]
        return [(factor, ids[rows].astype(np.intp)) for factor, ids in usable]
