"""Describe a training table's columns, and read any table's cells as those columns' values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import (
    TEXT,
    as_text,
    distinct_values,
    is_text,
    name_key,
    shown,
    value_key,
)
from icl.io.dates import DAY, parse_dates
from icl.io.locale import find_spellings
from icl.io.numbers import is_numeric, parse_numbers
from icl.io.options import TableOptions
from icl.io.table import Chunk, Table
from icl.tabular.cell_model.constants import REPEATING
from icl.tabular.cell_model.ranges import identifies
from icl.tabular.column_types import (
    MIN_FILLED,
    examined_cells,
    find_kind,
    level_counts,
    names_people,
    usual_signs,
)
from icl.tabular.columns import Column, Kind
from icl.tabular.conventions import with_conventions
from icl.tabular.levels import with_levels
from icl.tabular.misspellings import Speller

#: Columns are described, and detectors fitted, on a sample of at most this many rows and cells.
FIT_ROWS, FIT_CELLS = 100_000, 5_000_000
RESULT_COLUMNS = ("anomaly_score", "anomaly_rank", "is_anomaly", "reasons")
# So many values are enough to tell misspellings from free text.
_SPELLED = 30


@dataclass(frozen=True)
class _Field:
    """A used column as one table spells it."""

    column: Column
    position: int
    spelling: str | None
    unit: str
    missing: tuple[str, ...]
    #: The decimal mark of dates that are written as serial numbers.
    decimal: str
    is_ignored: bool

    def cells(self, chunk: Chunk) -> pa.Array:
        cells = chunk.columns[self.position]
        return pa.nulls(len(cells), TEXT) if self.is_ignored else _blanked(cells, self.missing)

    def values(self, chunk: Chunk) -> Floats:
        cells, column = self.cells(chunk), self.column
        if self.is_ignored:
            return np.full(len(cells), np.nan)
        if column.has_levels:
            return column.codes(cells)
        if column.kind == "key":
            return column.hashes(cells)
        if column.kind == "date":
            return parse_dates(cells, self.spelling or "dmy", self.decimal)
        values = parse_numbers(cells, self.spelling or "point", [column.unit or self.unit])
        # One file's 5 % is the other's 0.05.
        if self.unit == "%" and column.unit != "%" and column.fractions:
            return values / 100
        if self.unit == "fraction" and column.unit == "%" and not column.fractions:
            return values * 100
        return values


class ValueReader:
    """Matches `columns` to a table's by name, and turns its cells into one float for each used column.

    A blank is NaN, a stray is infinite, a date is in seconds, and a category is its `Column.codes`.
    """

    def __init__(self, columns: Sequence[Column], table: Table, sample: Chunk, options: TableOptions) -> None:
        self.table = table
        self.used = [column for column in columns if column.kind != "aside"]
        matched = _match(columns, table)
        self.positions = [matched[column.name] for column in self.used]
        #: The table's columns that training did not have.
        self.extra = [name for j, name in enumerate(table.names) if j not in matched.values()]
        placed = dict(zip(self.positions, self.used, strict=True))
        kinds: dict[int, str] = {j: column.kind for j, column in placed.items()}
        trained = {j: column.spelling for j, column in placed.items()}
        self.spellings = find_spellings(table, sample, kinds, options, trained)
        ignored = named_positions(table, options.ignore, "--ignore")
        #: The used columns, then the identifiers and free text, of which only the writing is checked.
        self.checked = self.used + [column for column in columns if column.is_text and column.name in matched]
        self.places = [matched[column.name] for column in self.checked]
        #: Those that --ignore names, which happens with a fitted model. They read as blank.
        self.ignored = [k for k, j in enumerate(self.places) if j in ignored]
        self._texts: dict[int, dict[float, str]] = {}
        self._fields = [
            _Field(
                column,
                j,
                self.spellings.get(j),
                self._unit(column, j, sample),
                options.missing,
                _serials_mark(column, sample.columns[j]),
                j in ignored,
            )
            for j, column in zip(self.places, self.checked, strict=True)
        ]

    def values(self, chunk: Chunk) -> Floats:
        """Of shape (rows, used columns)."""
        values = {field.column.name: field.values(chunk) for field in self._fields[: len(self.used)]}
        for k, column in enumerate(self.used):
            cells = values[column.name]
            if column.blank_is_zero and k not in self.ignored:
                values[column.name] = np.where(np.isnan(cells), 0, cells)
            if column.ends in values:
                start = np.nan_to_num(values[column.ends], posinf=0)
                values[column.name] = cells + DAY * (cells <= start - DAY / 2)
        return np.column_stack(list(values.values()))

    def cells(self, chunk: Chunk, k: int) -> pa.Array:
        """Those of checked column k, with the user's own spellings of a blank made empty."""
        return self._fields[k].cells(chunk)

    def text_of(self, k: int, value: float) -> str:
        """A value of used column k as text. A key is stored as a hash, so it is looked up in the table."""
        column = self.used[k]
        if column.kind == "key" and k not in self._texts:
            texts = pc.unique(as_text(self.table.sample(FIT_ROWS, 0).columns[self.places[k]]))
            self._texts[k] = dict(zip(column.hashes(texts), texts.to_pylist(), strict=True))
        if column.has_levels:
            return column.levels[int(value)]
        return self._texts[k].get(value, "") if column.kind == "key" else column.format(value)

    def _unit(self, column: Column, j: int, sample: Chunk) -> str:
        if column.kind != "number":
            return ""
        cells = sample.columns[j]
        unit = usual_signs(examined_cells(cells))[1] if is_text(cells) else ""
        if column.unit == "%" and not unit:
            values = np.abs(parse_numbers(cells, self.spellings[j] or "point"))
            values = values[np.isfinite(values)]
            return "fraction" if _are_fractions(values) and (values % 1).any() else ""
        return unit


def describe_columns(
    table: Table,
    sample: Chunk,
    options: TableOptions,
    by_cell: bool = False,
    private: bool = False,
    is_sound: bool = False,
) -> list[Column]:
    """Every column of a training table, from a sample of its rows and the user's flags.

    The cell model, `by_cell`, also uses columns that are mostly blank, and repeated identifiers as keys.
    If it is `private`, so are categories whose values may name people, since a key's values are not stored.
    In a table that `is_sound`, a repeated spelling is no mistake.
    """
    chosen = _chosen_kinds(table, options)
    cells = [_blanked(column, options.missing) for column in sample.columns]
    columns = []
    for j, name in enumerate(table.names):
        column = Column(name, *(chosen.get(j) or find_kind(name, cells[j], table.n_rows, j == 0)))
        if by_cell and (column.kind == "category" or (column.is_text and _repeats(cells[j], table.n_rows))):
            column = _category_or_key(column, cells[j], j in chosen, private)
        if column.kind == "number" and not is_numeric(cells[j]):
            currency, unit = usual_signs(examined_cells(cells[j]))
            column = replace(column, currency=currency, unit=unit)
        columns.append(column)
    _require_some(columns, table)
    levels = {j: level_counts(cells[j]) for j, column in enumerate(columns) if column.has_levels}
    for j in levels:
        columns[j] = with_levels(columns[j], cells[j], by_cell, None if is_sound else cells, levels)
    reader = ValueReader(columns, table, sample, options)
    read = dict(zip(reader.positions, reader.values(sample).T, strict=True))
    for j, values in read.items():
        if columns[j].kind not in ("number", "date"):
            continue
        known = values[np.isfinite(values)]
        if j in chosen and not len(known):
            raise InputError(
                f"No cell of column {shown(table.names[j])!r} reads as a {columns[j].kind}. "
                f"Leave out --{columns[j].kind}, or check --decimal and --dates."
            )
        if j not in chosen and len(known) < (1 if by_cell else MIN_FILLED * len(values)):
            columns[j] = Column(columns[j].name, "aside", "mostly blank")
        else:
            columns[j] = _with_values(columns[j], known, reader.spellings[j])
    _require_some(columns, table)
    return with_conventions(columns, read) if by_cell else columns


def label_position(table: Table, options: TableOptions) -> int | None:
    name = options.label or table.label
    return None if name is None else table.require(name, "--label")


def named_positions(table: Table, texts: Sequence[str], flag: str) -> list[int]:
    """The columns that a flag names, once each time it is given or separated by commas."""
    names = [name for text in texts for name in ([text] if table.find(text) is not None else text.split(","))]
    return [table.require(name.strip(), flag) for name in names]


def _chosen_kinds(table: Table, options: TableOptions) -> dict[int, tuple[Kind, str]]:
    """The kinds that the user's flags fix."""
    chosen: dict[int, tuple[Kind, str]] = {}
    flags: dict[str, Kind] = {"number": "number", "category": "category", "date": "date", "ignore": "aside"}
    for flag, kind in flags.items():
        for j in named_positions(table, getattr(options, flag), f"--{flag}"):
            if chosen.setdefault(j, (kind, "--ignore" * (flag == "ignore")))[0] != kind:
                raise InputError(
                    f"Column {shown(table.names[j])!r} is given two kinds. Name it in one flag only."
                )
    if options.id is not None and (j := table.require(options.id, "--id")) not in chosen:
        chosen[j] = ("aside", "--id")
    if (label := label_position(table, options)) is not None:
        chosen[label] = ("aside", "label")
    results = {name_key(name + suffix) for name in RESULT_COLUMNS for suffix in ("", "_input")}
    for j, name in enumerate(table.names):
        if name_key(name) in results:
            chosen.setdefault(j, ("aside", "named like a result"))
    return chosen


def _match(columns: Sequence[Column], table: Table) -> dict[str, int]:
    if not table.has_header and len(table.names) == len(columns):
        return {column.name: j for j, column in enumerate(columns)}
    exact = {name: j for j, name in enumerate(table.names)}
    matched = {column.name: exact[column.name] for column in columns if column.name in exact}
    for column in columns:
        if column.name in matched:
            continue
        j = table.find(column.name) if column.kind == "aside" else table.require(column.name, "the model")
        if j is not None and j not in matched.values():
            matched[column.name] = j
        elif column.kind != "aside":
            raise InputError(
                f"{table.name} has no column {shown(column.name)!r}, which the model needs. Add it."
            )
    return matched


def _serials_mark(column: Column, cells: pa.Array) -> str:
    """A serial has five digits before its mark, so the cells themselves tell which mark it is."""
    is_written = column.kind == "date" and is_text(cells)
    has_comma = is_written and pc.any(pc.match_substring_regex(cells, r"^\s*\d{5},\d+\s*$")).as_py()
    return "comma" if has_comma else "point"


def _blanked(cells: pa.Array, missing: tuple[str, ...]) -> pa.Array:
    """With the user's own spellings of a blank made empty."""
    if not missing:
        return cells
    keys = set(map(value_key, missing))
    text = as_text(cells)
    found = [value for value in pc.unique(text).to_pylist() if value_key(value) in keys]
    return pc.if_else(pc.is_in(text, pa.array(found, text.type)), None, cells) if found else cells


def _repeats(cells: pa.Array, table_rows: int) -> bool:
    """Whether the whole table has about two rows or more for each of this column's values.

    The commonest is left out, since among notes or serial numbers it only says that there is none.
    It stays if the other values are its misspellings.
    """
    texts = as_text(cells)
    found = pc.value_counts(texts.filter(pc.not_equal(texts, "")))
    found = found.take(pc.sort_indices(pc.negate(found.field("counts"))))
    values = found.field("values")[:_SPELLED].to_pylist()
    slips = list(map(Speller(values[:1]).meant, values[1:])).count(0)
    counts = found.field("counts").to_numpy()[int(2 * slips < len(values)) :]
    return counts.sum() >= 20 and (counts - 1).sum() > REPEATING * counts.sum() * len(cells) / table_rows


def _category_or_key(column: Column, cells: pa.Array, is_chosen: bool, private: bool) -> Column:
    """A key only groups rows. New values are no surprise in it, as among invoices that are numbered on."""
    texts, positions = distinct_values(cells)
    counts, (early, late) = np.bincount(positions), np.split(positions, [2 * len(cells) // 3])
    is_renewed = len(texts) > 12 and np.isin(late, early).mean() < 2 / 3 and any(map(str.isdigit, texts[0]))
    if column.why in ("--id", "identifier") or (len(texts) > limits.MAX_CATEGORIES or is_renewed) > is_chosen:
        return Column(column.name, "key", "--id" * (column.why == "--id"))
    if private and (identifies(counts[counts > 1]) or names_people(column.name, texts)):
        return Column(column.name, "key", "may name a person or an item")
    return Column(column.name, "category")


def _with_values(column: Column, known: Floats, spelling: str | None) -> Column:
    is_constant = bool(known.max() / 2 - known.min() / 2 <= 1e-14 * abs(known[0]))
    column = replace(
        column,
        spelling=spelling,
        closed=is_constant,
        constant=float(np.median(known)) if is_constant else None,
    )
    if column.kind == "date":
        has_time, has_day = (np.mean([known % DAY != 0, np.abs(known) >= DAY], axis=1) > 0.5).tolist()
        return replace(column, has_time=has_time, has_day=has_day)
    some = known[known != 0] if known.any() else known
    some = np.clip(some[:: 1 + len(some) // 500], -1e15, 1e15)
    decimals = next((d for d in range(12) if np.isclose(some.round(d), some, 1e-7, 0).mean() > 0.95), 12)
    return replace(column, decimals=decimals, fractions=_are_fractions(np.abs(known)))


def _are_fractions(sizes: Floats) -> bool:
    return len(sizes) > 0 and bool((sizes <= 1).mean() > 0.95)


def _require_some(columns: list[Column], table: Table) -> None:
    if all(column.kind == "aside" for column in columns):
        listing = ", ".join(f"{shown(column.name)} ({column.why})" for column in columns[:10])
        raise InputError(
            f"{table.name} has no column to score. These were set aside: {listing}. "
            "Check the separator (--sep), or name a column with --number, --category or --date."
        )
