"""All the expectations of a table, and the score of a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed

from icl.core.arrays import Array, Floats
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import CategoryCheck, KeyCheck
from icl.tabular.cell_model.keys import KeyRule
from icl.tabular.cell_model.numbers import NumberCheck
from icl.tabular.cell_model.orders import OrderCheck
from icl.tabular.cell_model.regression import Prediction
from icl.tabular.cell_model.rows import RowCheck
from icl.tabular.cell_model.shapes import Shape
from icl.tabular.columns import UNSEEN, Column

T = TypeVar("T")
Check = NumberCheck | CategoryCheck | KeyCheck | OrderCheck


class Practice(NamedTuple):
    """A finding of the training rows, with their share and highest score."""

    id: str
    rate: float
    highest: float


@dataclass(frozen=True)
class ColumnModel:
    """The expectations of one column."""

    #: The share of the training cells that could not be read, and of those that were blank.
    stray_share: float
    blank_share: float
    is_filled: bool
    number: NumberCheck | None = None
    aspects: list[CategoryCheck] = field(default_factory=list)
    orders: list[OrderCheck] = field(default_factory=list)
    keys: list[KeyRule] = field(default_factory=list)
    #: Keys that settled its value in training, but may name people. Each batch must agree with itself.
    withheld: list[int] = field(default_factory=list)
    #: The surprise of a category that training did not hold.
    novelty: float = 0.0
    #: Whether its codes for missing are only its way of writing a blank.
    codes_are_blank: bool = False
    #: Whether it goes on from row to row, or from date to date, as a balance or a monthly rate does.
    is_counter: bool = False
    #: Whether it goes on for each key, as a meter's reading does.
    is_running: bool = False

    @property
    def checks(self) -> list[Check]:
        keys = [KeyCheck(self.keys)] if self.keys else []
        return [*([self.number] if self.number else []), *self.aspects, *self.orders, *keys]

    @property
    def shares(self) -> Floats:
        """Of a category's values in training."""
        return next((check.shares for check in self.aspects if check.aspect == "level"), np.empty(0))

    @property
    def is_ruled(self) -> bool:
        """Whether an exact formula, key or group settles its cells, so that no exception is chance."""
        if self.number and not self.is_counter and self.number.regressions[0].is_exact:
            return True
        is_settled = any(a.aspect == "level" and a.strength == c.STRENGTHS[0] for a in self.aspects)
        return is_settled or any(rule.obeying for rule in self.keys)

    @property
    def needs(self) -> set[int]:
        """The other columns on which its checks rest."""
        return {j for check in self.checks for j in check.needs}

    def excused(self, X: Floats, cells: Floats, in_sample: bool) -> Array:
        """The other checks expect one value for all time, so they do not judge a key's changed value."""
        return np.any([rule.explains(X, cells, in_sample) for rule in self.keys], axis=0)


@dataclass(frozen=True)
class CellModel:
    """Values come from `ValueReader`, with one column for each of `columns`."""

    columns: list[Column]
    parts: list[ColumnModel]
    rows: RowCheck | None
    #: The chance that two different records are equal.
    collision: float
    shapes: list[Shape] = field(default_factory=list)
    practice: list[Practice] = field(default_factory=list)
    threshold: float = c.THRESHOLD
    #: The columns whose checks were fitted on the very rows that are being scored.
    own: list[int] = field(default_factory=list)
    #: The columns that have changed as a whole since training, which a row's distance leaves out.
    changed: list[int] = field(default_factory=list)
    #: Dates and running totals that have moved on. Only formulas, orders and keys still rest on them.
    ran_on: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        pairs = zip(self.parts, self.columns, strict=False)
        if len(self.parts) != len(self.columns) or any(len(p.shares) > len(k.levels) for p, k in pairs):
            raise ValueError("its columns and their checks do not match")

    @property
    def allowance(self) -> float:
        """A row of d cells has d chances to surprise, so log d is taken from its score."""
        return float(np.log(len(self.columns)))

    @property
    def codes(self) -> dict[int, Floats]:
        return {j: part.number.range.codes for j, part in enumerate(self.parts) if part.number}

    def scores(self, values: Floats) -> Floats:
        return self.combine(self.surprises(values).max(axis=1), self.row_surprises(values))

    def combine(self, worst_cell: Floats, whole_row: Floats) -> Floats:
        return np.logaddexp(worst_cell - self.allowance, c.ROW_FLOOR + c.ROW_WEIGHT * np.log1p(whole_row))

    def row_surprises(self, values: Floats) -> Floats:
        X = cleaned(self.columns, self.codes, values.copy())
        X[:, self.changed] = np.nan
        return self.rows(X) if self.rows else np.zeros(len(values))

    def surprises(self, values: Floats) -> Floats:
        """Of shape (rows, columns)."""
        surprises = np.empty(values.shape)
        for j, found in enumerate(self.predictions(values)):
            surprises[:, j] = np.max([self.outright(j, values[:, j]), *(p.surprise for p in found)], axis=0)
        return surprises

    def predictions(self, values: Floats) -> Iterator[list[Prediction]]:
        """For each column, what each of its `checks` makes of these rows."""
        X = cleaned(self.columns, self.codes, values.copy())
        timeless = np.where(np.isin(range(X.shape[1]), self.ran_on), np.nan, X) if self.ran_on else X

        def of_column(j: int, part: ColumnModel) -> list[Prediction]:
            holds = j in self.own or j in self.ran_on
            cells = for_keys(self.columns[j], values[:, j], X[:, j])
            is_loose = part.number and not (holds or part.number.is_formula)
            found = [
                ch(timeless if is_loose and ch is part.number else X, cells, j in self.own)
                for ch in part.checks
            ]
            excused = part.excused(X, cells, j in self.own)
            return [replace(p, surprise=np.where(excused, 0, p.surprise)) for p in found]

        return side_by_side(of_column, enumerate(self.parts), len(X))

    def outright(self, j: int, values: Floats) -> Floats:
        """The surprise of cells that are odd in any row: unreadable, coded, misspelt, unseen or blank."""
        part, flagged = self.parts[j], self.threshold + self.allowance
        surprise = np.isinf(values) * (flagged + (c.BARELY if part.stray_share >= c.RARE else c.CERTAIN))
        if part.is_filled:
            surprise[np.isnan(values)] = max(flagged, c.THRESHOLD + self.allowance) + c.BARELY
        if self.columns[j].has_levels:
            surprise[values == UNSEEN] = part.novelty
            surprise[values < UNSEEN] = flagged + c.CERTAIN
        elif part.number and not part.codes_are_blank:
            surprise[np.isin(values, part.number.range.codes)] = flagged + c.BARELY
        return surprise


def cleaned(columns: Sequence[Column], codes: dict[int, Floats], values: Floats) -> Floats:
    """Blank, in place, all that cannot help to predict another cell."""
    for j, column in enumerate(columns):
        cells = values[:, j]
        unusable = (cells < 0) | (cells >= len(column.levels)) if column.has_levels else np.isinf(cells)
        unusable |= j in codes and np.isin(cells, codes[j])
        values[:, j] = np.where(unusable, np.nan, np.clip(cells, -c.LARGEST, c.LARGEST))
    return values


def for_keys(column: Column, values: Floats, usable: Floats) -> Floats:
    """A column's cells as `KeyRule` takes them."""
    unusable = np.where(column.has_levels & (values == UNSEEN), -np.inf, np.inf)
    return np.where(column.blanks(values), np.nan, np.where(np.isnan(usable), unusable, usable))


def side_by_side(task: Callable[..., T], arguments: Iterable[tuple[Any, ...]], rows: int) -> Iterator[T]:
    """In threads, which LightGBM and NumPy let run at once, if there are enough rows for that to pay."""
    threads = Parallel(min(cpu_count(), 8) if rows >= 500 else 1, prefer="threads", return_as="generator")
    return threads(delayed(task)(*each) for each in arguments)
