"""All the checks of a table, and the score of a row."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed

from icl.core.arrays import Floats
from icl.io.dates import DAY
from icl.tabular.cell_model.checks import Aspect, CategoryCheck, NumberCheck
from icl.tabular.cell_model.ranges import Range, novelty_surprise
from icl.tabular.cell_model.regression import Prediction
from icl.tabular.cell_model.rows import RowCheck
from icl.tabular.cell_model.sample import Sample
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.progress import Progress, no_progress

#: Without training rows, a row is flagged above this score.
THRESHOLD = 7.5
#: Beyond this many columns, the trees are left out.
MOST_BOOSTED = 150
#: A misspelling, or a cell that cannot be read, scores this far above the threshold.
CERTAIN = 9.0
#: From this share of a column on, such cells are barely flagged, so that they hide nothing.
_FREQUENT = 0.01
#: From this share on, a code for missing is how the column writes a blank, and flags no row.
CODE_IS_BLANK = 0.05
_MOST_THREADS = 8

T = TypeVar("T")


@dataclass(frozen=True)
class ColumnModel:
    """The checks of one column. A key, such as a customer's number, has none."""

    number: NumberCheck | None
    aspects: list[CategoryCheck]
    #: The surprise of a category that training did not hold.
    novelty: float
    #: The share of the training cells that could not be read, and of those that were blank.
    stray_share: float
    blank_share: float

    @property
    def checks(self) -> list[NumberCheck | CategoryCheck]:
        return [self.number, *self.aspects] if self.number else [*self.aspects]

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
    threshold: float = THRESHOLD
    #: The columns whose checks were fitted on the very rows that are being scored.
    own: list[int] = field(default_factory=list)
    #: The columns that have changed as a whole since training. The evidence of whole rows does without them.
    changed: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.parts) != len(self.columns):
            raise ValueError("its columns and their checks differ in number")

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        values: Floats,
        seed: int,
        contaminated: bool,
        progress: Progress = no_progress,
        only: Collection[int] | None = None,
    ) -> tuple[Self, Floats]:
        """Also returns the rows' scores, each made without that row. `only` limits the columns checked."""
        order = np.random.default_rng(seed).permutation(len(values))
        ranges = {
            j: Range.fit(
                known, DAY if column.kind == "date" and not column.has_time else 10.0**-column.decimals
            )
            for j, column in enumerate(columns)
            if column.kind in ("number", "date")
            and len(known := _bounded(values[np.isfinite(values[:, j]), j]))
        }
        sample = Sample(columns, _cleaned(columns, ranges, values[order]), ranges)
        parts, worst = list[ColumnModel](), np.zeros(len(values))
        fits = [
            partial(_fit_column, sample, j, values[:, j], only is None or j in only)
            for j in range(len(columns))
        ]
        for part, surprise in _side_by_side(fits, len(values)):
            progress("Learning", len(parts), len(columns))
            parts.append(part)
            np.maximum(worst, surprise, out=worst)
        rows, whole = RowCheck.fit(sample, contaminated)
        model, back = cls(list(columns), parts, rows), np.argsort(order)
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
        """A row's evidence orders the ordinary rows, but has to be very strong to outrank a wrong cell."""
        return np.logaddexp(worst_cell - self.allowance, 2 + 1.5 * np.log1p(whole_row))

    def row_surprises(self, values: Floats) -> Floats:
        X = self.cleaned(values)
        X[:, self.changed] = np.nan
        return self.rows(X) if self.rows else np.zeros(len(values))

    def surprises(self, values: Floats) -> Floats:
        """Of shape (rows, columns)."""
        X = self.cleaned(values)

        def of_column(j: int) -> Floats:
            checked = [prediction.surprise for prediction in self.predictions(j, X)]
            return np.max([self.outright(j, values[:, j]), *checked], axis=0)

        tasks = [partial(of_column, j) for j in range(len(self.parts))]
        return np.column_stack(list(_side_by_side(tasks, len(X))))

    def predictions(self, j: int, X: Floats) -> list[Prediction]:
        """What each of column j's `checks` makes of `cleaned` rows."""
        part = self.parts[j]
        return [
            *([part.number(X)] if part.number else []),
            *(check(X, j in self.own) for check in part.aspects),
        ]

    def outright(self, j: int, values: Floats) -> Floats:
        """The surprise of column j's strays, codes for missing, misspellings and unseen categories."""
        part, flagged = self.parts[j], self.threshold + self.allowance
        surprise = np.where(
            np.isinf(values), flagged + (0.5 if part.stray_share >= _FREQUENT else CERTAIN), 0
        )
        if self.columns[j].has_levels:
            surprise[values == UNSEEN] = part.novelty
            surprise[values < UNSEEN] = flagged + CERTAIN
        elif part.number and part.number.range.code_share < CODE_IS_BLANK:
            surprise[np.isin(values, part.number.range.codes)] = flagged + 0.5
        return surprise

    def cleaned(self, values: Floats) -> Floats:
        return _cleaned(self.columns, self.ranges, values.copy())


def _bounded(values: Floats) -> Floats:
    """Beyond this a value is as odd as it can be, and its square must not overflow."""
    return np.clip(values, -1e100, 1e100)


def _cleaned(columns: Sequence[Column], ranges: dict[int, Range], values: Floats) -> Floats:
    """Blank, in place, all that cannot help to predict another cell."""
    for j, column in enumerate(columns):
        cells = values[:, j]
        unusable = np.isinf(cells)
        if column.has_levels:
            unusable = (cells < 0) | (cells >= len(column.levels))
        elif j in ranges:
            unusable |= np.isin(cells, ranges[j].codes)
        values[:, j] = np.where(unusable, np.nan, _bounded(cells))
    return values


def _fit_column(sample: Sample, j: int, values: Floats, is_wanted: bool) -> tuple[ColumnModel, Floats]:
    column, cells = sample.columns[j], sample.X[:, j]
    number, novelty = None, 0.0
    surprise: Floats = np.zeros(len(cells))
    aspects: list[Aspect] = []
    if is_wanted and column.has_levels:
        counts = np.bincount(values[values >= 0].astype(np.intp))
        novelty = novelty_surprise(np.r_[counts, np.ones((values == UNSEEN).sum())])
        aspects += ["level"] if len(column.levels) > 1 else []
    elif is_wanted and j in sample.ranges:
        number, surprise = NumberCheck.fit(sample, j, boost=len(sample.columns) <= MOST_BOOSTED)
        known = cells[~np.isnan(cells)]
        aspects += ["zero"] if number.range.zero_is_none else []
        aspects += ["blank"] if min(np.isnan(values).sum(), len(known)) >= 10 else []
        if column.kind == "date" and len(known) >= 100 and len(np.unique(known // DAY)) >= 20:
            aspects += ["weekend", "hour"] if column.has_time else ["weekend"]
    checks = []
    for aspect in aspects:
        check, found = CategoryCheck.fit(sample, j, aspect)
        # A blank or a zero is odd only where other columns say that there should be none.
        if check.factors or aspect not in ("blank", "zero"):
            checks.append(check)
            surprise = np.maximum(surprise, found)
    return ColumnModel(
        number, checks, novelty, float(np.isinf(values).mean()), float(column.blanks(values).mean())
    ), surprise


def _side_by_side(tasks: Sequence[Callable[[], T]], rows: int) -> Iterator[T]:
    """In threads, which LightGBM and NumPy let run at once, if there are enough rows for that to pay."""
    threads = Parallel(
        min(cpu_count(), _MOST_THREADS) if rows >= 500 else 1, prefer="threads", return_as="generator"
    )
    return threads(delayed(task)() for task in tasks)
