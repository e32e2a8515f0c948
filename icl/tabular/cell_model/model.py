"""All the expectations of a table, and the score of a row."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from icl.core.arrays import Array, Floats, Ints
from icl.io.dates import DAY
from icl.tabular.cell_model import constants as c
from icl.tabular.cell_model.checks import Aspect, CategoryCheck, KeyCheck, NumberCheck, OrderCheck
from icl.tabular.cell_model.groups import row_hashes
from icl.tabular.cell_model.keys import KeyRule, agreements, collision_chance, first_copies, joined_columns
from icl.tabular.cell_model.ranges import Range, identifies, novelty_surprise
from icl.tabular.cell_model.regression import Prediction
from icl.tabular.cell_model.rows import RowCheck
from icl.tabular.cell_model.sample import Sample
from icl.tabular.cell_model.shapes import Shape
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.progress import Progress, no_progress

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

    number: NumberCheck | None
    aspects: list[CategoryCheck]
    orders: list[OrderCheck]
    keys: list[KeyRule]
    #: The surprise of a category that training did not hold.
    novelty: float
    #: The share of the training cells that could not be read, and of those that were blank.
    stray_share: float
    blank_share: float
    is_filled: bool
    #: Whether its codes for missing are only its way of writing a blank.
    codes_are_blank: bool
    #: Whether it rises with the rows or their dates, as an invoice number does.
    is_counter: bool

    @property
    def checks(self) -> list[Check]:
        keys = [KeyCheck(self.keys)] if self.keys else []
        return [*([self.number] if self.number else []), *self.aspects, *self.orders, *keys]

    @property
    def needs(self) -> set[int]:
        """The other columns on which its checks rest."""
        return {j for check in self.checks for j in check.needs}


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

    def __post_init__(self) -> None:
        if len(self.parts) != len(self.columns):
            raise ValueError("its columns and their checks differ in number")

    @classmethod
    def fit(
        cls,
        columns: list[Column],
        values: Floats,
        seed: int = 0,
        contaminated: bool = True,
        private: bool = False,
        progress: Progress = no_progress,
        only: Collection[int] | None = None,
    ) -> tuple[Self, Floats]:
        """Also returns the rows' out-of-fold scores. `only` limits the columns that are checked."""
        order = np.random.default_rng(seed).permutation(len(values))
        fitter = _Fitter(columns, values, order, contaminated, private, only)
        parts, worst, marked = fitter.fit_columns(np.ones(len(values), dtype=bool), progress)
        # Frequent errors distort every fit that they enter, so a second round leaves their rows out.
        if marked.any() and (~marked).sum() >= max(c.SMALL_BATCH, len(values) / 5):
            parts, worst, _ = fitter.fit_columns(~marked, progress)
        rows, fitted = RowCheck.fit(fitter.sample, contaminated)
        model = cls(columns, parts, rows, collision_chance(fitter.X, fitter.kappa))
        whole = _completed(
            fitted, fitter.rows, len(order), lambda rest: model.row_surprises(values[order[rest]])
        )
        back = np.argsort(order)
        worst = worst[back]
        for j in range(len(columns)):
            np.maximum(worst, model.outright(j, values[:, j]), out=worst)
        return model, model.combine(worst, whole[back])

    @property
    def allowance(self) -> float:
        """A row of d cells has d chances to surprise, so log d is taken from its score."""
        return float(np.log(len(self.columns)))

    @property
    def ranges(self) -> dict[int, Range]:
        return {j: part.number.range for j, part in enumerate(self.parts) if part.number}

    def scores(self, values: Floats) -> Floats:
        return self.combine(self.surprises(values).max(axis=1), self.row_surprises(values))

    def combine(self, worst_cell: Floats, whole_row: Floats) -> Floats:
        return np.logaddexp(worst_cell - self.allowance, 2 + c.ROW_WEIGHT * np.log1p(whole_row))

    def row_surprises(self, values: Floats) -> Floats:
        X = cleaned(self.columns, self.ranges, values.copy())
        X[:, self.changed] = np.nan
        return self.rows(X) if self.rows else np.zeros(len(values))

    def surprises(self, values: Floats) -> Floats:
        """Of shape (rows, columns)."""
        found = enumerate(self.predictions(values))
        return np.column_stack(
            [
                np.max([self.outright(j, values[:, j]), *(p.surprise for p in each)], axis=0)
                for j, each in found
            ]
        )

    def predictions(self, values: Floats) -> Iterator[list[Prediction]]:
        """For each column, what each of its `checks` makes of these rows."""
        X = cleaned(self.columns, self.ranges, values.copy())

        def of_column(j: int) -> list[Prediction]:
            cells = _for_keys(self.columns[j], values[:, j], X[:, j])
            return [check(X, cells, j in self.own) for check in self.parts[j].checks]

        return _side_by_side(of_column, range(len(self.parts)), len(X))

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


class _Fitter:
    """Fits the columns on the rows in random `order`. Rows that repeat a record count once."""

    def __init__(
        self,
        columns: list[Column],
        values: Floats,
        order: Ints,
        contaminated: bool,
        private: bool,
        only: Collection[int] | None,
    ) -> None:
        self.columns, self.values, self.order, self.contaminated = columns, values, order, contaminated
        self.wanted = range(len(columns)) if only is None else only
        self.X = X = cleaned(columns, {}, values[order])
        self.kappa = agreements(X)
        # A number that many other values repeat with may be a person's, as a key may.
        people = [
            j
            for j, column in enumerate(columns)
            if private
            and (column.kind == "key" or (column.kind == "number" and self.kappa[j].max() > c.DETERMINES))
            and identifies(pd.Series(X[:, j]).value_counts().to_numpy())
        ]
        self.hidden = people if private else None
        self.joined = joined_columns(X, self.kappa, people)
        is_rare = collision_chance(X, self.kappa) * len(X) < c.RARE
        self.is_first = np.ones((2, len(X)), dtype=bool)
        for k, cells in enumerate((X if is_rare else X[:, :0], X[:, self.joined])):
            if cells.size and len(first := np.unique(first_copies(row_hashes(cells)))) >= c.FEWEST:
                self.is_first[k] = np.isin(np.arange(len(X)), first)

    def fit_columns(self, is_sound: Array, progress: Progress) -> tuple[list[ColumnModel], Floats, Array]:
        """The columns' models, each row's greatest surprise, and the rows with a frequent error."""
        samples = []
        for is_first in self.is_first[: 1 + bool(self.joined)]:
            self.rows = np.flatnonzero(is_first & is_sound if (is_first & is_sound).any() else is_first)
            self.sample = Sample(self.columns, self.X[self.rows], self.hidden)
            samples.append((self.sample, self.rows))
        X = cleaned(self.columns, samples[0][0].ranges, self.X)
        parts, worst, marked = list[ColumnModel](), np.zeros(len(X)), np.zeros(len(X), dtype=bool)

        def fit(j: int) -> tuple[ColumnModel, Floats, Ints]:
            return self._fit_column(j, *samples[j in self.joined])

        for part, surprise, rows in _side_by_side(fit, range(len(self.columns)), len(X)):
            progress("Learning", len(parts), len(self.columns))
            parts.append(part)
            worst, marked[rows] = np.maximum(worst, surprise), True
        return parts, worst, marked

    def _fit_column(self, j: int, sample: Sample, rows: Ints) -> tuple[ColumnModel, Floats, Ints]:
        column, values, X = self.columns[j], self.values[self.order, j], self.X
        cells, known = _for_keys(column, values, X[:, j]), X[~np.isnan(X[:, j]), j]
        number, novelty, marked = None, 0.0, rows[:0]
        surprise: Floats = np.zeros(len(X))
        aspects: dict[Aspect, object] = {}
        if j in self.wanted and column.has_levels:
            counts = np.bincount(known.astype(np.intp))
            novelty = novelty_surprise(np.r_[counts, np.ones((values == UNSEEN).sum())], True)
            aspects = {"level": len(column.levels) > 1}
        elif j in self.wanted and j in sample.ranges:
            number, fitted, is_marked = NumberCheck.fit(sample, j, len(self.columns) <= c.MOST_BOOSTED)
            judge, marked = partial(number, cells=cells, in_sample=False), rows[is_marked]
            surprise = _completed(fitted, rows, len(X), lambda rest: judge(X[rest]).surprise)
            has_days = column.kind == "date" and len(known) >= 100 and len(np.unique(known // DAY)) >= 20
            aspects = {
                "zero": number.range.zero_is_none,
                "blank": min(np.isnan(values).sum(), len(known)) >= 10,
            }
            aspects |= {"weekend": has_days, "hour": has_days and column.has_time}
        checks = [CategoryCheck.fit(sample, j, aspect) for aspect, applies in aspects.items() if applies]
        # A blank or a zero is odd only where other columns say that there should be none.
        checks = [check for check in checks if check.factors or check.aspect not in ("blank", "zero")]
        peers = [k for k in sample.inputs(j) if number and self.columns[k].kind == column.kind][
            : c.MOST_TERMS
        ]
        orders = filter(None, (OrderCheck.fit(sample, j, k) for k in peers))
        is_private = self.hidden is not None and (j in self.hidden or column.kind == "key")
        keys = [k for k in np.argsort(-self.kappa[:, j]) if self.kappa[k, j] >= c.KEY_AGREEMENT]
        keys = [k for k in keys if self._may_group(k) and j in self.wanted and not is_private][: c.MOST_KEYS]
        is_number = [other.kind == "number" for other in self.columns]
        once = np.where(self.is_first[0], cells, np.inf)
        rules = (KeyRule.fit(X, int(k), once, (is_number[k], is_number[j])) for k in keys)
        coded = np.isin(values, number.range.codes).mean() if number else 0.0
        part = ColumnModel(
            number,
            checks,
            list(orders),
            sorted(filter(None, rules), key=lambda rule: -rule.obeying),
            novelty,
            stray_share=float(np.isinf(values).mean()),
            blank_share=float(column.blanks(values).mean()),
            is_filled=len(values) >= 1 / c.RARE and not column.blanks(values).any(),
            codes_are_blank=bool(not self.contaminated and coded >= c.POPULATION),
            is_counter=bool(number) and self._rises(j),
        )
        found = [check(X, cells, True).surprise for check in replace(part, number=None).checks]
        return part, np.max([surprise, *found], axis=0), marked

    def _may_group(self, k: int) -> bool:
        counts = pd.Series(self.X[:, k]).value_counts().to_numpy()
        return self.hidden is None or self.columns[k].has_levels or not identifies(counts)

    def _rises(self, j: int) -> bool:
        dates = [k for k, column in enumerate(self.columns) if column.kind == "date" and k != j]
        some = pd.DataFrame(np.column_stack([self.order, self.X[:, [*dates, j]]])[: c.LINEAR_ROWS])
        return bool((some.corr("spearman").iloc[-1, :-1].abs() > 0.9).any())


def cleaned(columns: Sequence[Column], ranges: dict[int, Range], values: Floats) -> Floats:
    """Blank, in place, all that cannot help to predict another cell."""
    for j, column in enumerate(columns):
        cells = values[:, j]
        unusable = (cells < 0) | (cells >= len(column.levels)) if column.has_levels else np.isinf(cells)
        unusable |= j in ranges and np.isin(cells, ranges[j].codes)
        # Beyond this a value is as odd as it can be, and its square must not overflow.
        values[:, j] = np.where(unusable, np.nan, np.clip(cells, -1e100, 1e100))
    return values


def _for_keys(column: Column, values: Floats, usable: Floats) -> Floats:
    """A column's cells as `KeyRule` takes them."""
    unusable = np.where(column.has_levels & (values == UNSEEN), -np.inf, np.inf)
    return np.where(column.blanks(values), np.nan, np.where(np.isnan(usable), unusable, usable))


def _completed(fitted: Floats, rows: Ints, count: int, judge: Callable[[Ints], Floats]) -> Floats:
    """The surprises of `count` rows: `fitted` for those that were learned from, and `judge` for the rest."""
    surprise, rest = np.zeros(count), np.setdiff1d(np.arange(count), rows, assume_unique=True)
    surprise[rows], surprise[rest] = fitted, judge(rest) if len(rest) else 0
    return surprise


def _side_by_side(task: Callable[[int], T], columns: Iterable[int], rows: int) -> Iterator[T]:
    """In threads, which LightGBM and NumPy let run at once, if there are enough rows for that to pay."""
    threads = Parallel(min(cpu_count(), 8) if rows >= 500 else 1, prefer="threads", return_as="generator")
    return threads(delayed(task)(j) for j in columns)
