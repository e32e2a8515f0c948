"""Tell the user what was done with each column, and which cells could not be read."""

from collections.abc import Collection, Sequence

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.core.wording import counted, listed
from icl.io.cells import as_text, shown
from icl.io.table import Chunk, Table
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.schema import ValueReader

_NAMES_LISTED = 40
_STRAYS_LISTED = 5
_SPELLINGS = {"comma": "decimal comma", "dmy": "day first", "mdy": "month first"}


def describe_table(table: Table) -> list[str]:
    size = f"{table.name}: {counted(table.n_rows, 'row')}, {counted(len(table.names), 'column')}."
    return [size, *(f"  {note}" for note in table.notes)]


def describe_use(columns: Sequence[Column], reader: ValueReader, hidden: Collection[str] = ()) -> list[str]:
    """One line for each kind of column, without those whose names are `hidden`."""
    columns = [column for column in columns if column.name not in hidden]
    spellings = {c.name: reader.spellings.get(j) for c, j in zip(reader.used, reader.positions, strict=True)}
    kinds = {"number": "Numbers", "date": "Dates", "category": "Categories", "boolean": "Booleans"}
    kinds["key"] = "Keys that group rows"
    lines = []
    for kind, title in (kinds | {"aside": "Set aside"}).items():
        if named := [_with_remarks(c, spellings.get(c.name)) for c in columns if c.kind == kind]:
            lines.append(f"  {title}: {listed(named, _NAMES_LISTED)}.")
    if names := [shown(name) for name in reader.extra if name not in hidden]:
        extra = listed(names, _NAMES_LISTED)
        lines.append(f"  Extra columns, not in the training data and passed through: {extra}.")
    return lines


def describe_cells(reader: ValueReader) -> list[str]:
    """The blanks and strays of a table that is not being scored."""
    tally = CellTally(reader)
    for chunk in reader.table.chunks():
        tally.add(chunk, reader.values(chunk))
    return tally.lines()


class CellTally:
    """Counts blanks, strays and unseen values as a table's values go by."""

    def __init__(self, reader: ValueReader) -> None:
        self._reader = reader
        self._rows = 0
        self._blanks, self._strays, self._unseen = np.zeros((3, len(reader.used)), dtype=np.int64)
        self._examples: list[list[str]] = [[] for _ in reader.used]

    def add(self, chunk: Chunk, values: Floats) -> None:
        stray = np.isinf(values)
        self._rows += len(values)
        self._blanks += np.isnan(values).sum(axis=0)
        self._strays += stray.sum(axis=0)
        self._unseen += (values <= UNSEEN).sum(axis=0) * [column.has_levels for column in self._reader.used]
        for k in np.flatnonzero(stray.any(axis=0)):
            at = np.flatnonzero(stray[:, k])[: _STRAYS_LISTED - len(self._examples[k])]
            texts = as_text(chunk.columns[self._reader.positions[k]].take(at)).to_pylist()
            self._examples[k] += [f"{shown(t)!r} in {chunk.place(i)}" for i, t in zip(at, texts, strict=True)]

    def check_readable(self) -> None:
        """A column that is mostly strays is not the column that the model knows.

        A sample of cells decides a column's kind, so a bare majority of strays may be chance.
        """
        for column, count, examples in zip(self._reader.used, self._strays, self._examples, strict=True):
            if count >= 20 and count > self._rows * 2 / 3:
                raise InputError(
                    f"Column {shown(column.name)!r} should hold {column.kind}s, but most of its cells in "
                    f"{self._reader.table.name} do not, such as {examples[0]}. Check that it is the right "
                    "column and unit, and check --decimal and --dates."
                )

    def lines(self) -> list[str]:
        used = self._reader.used
        lines = []
        for title, counts in (
            ("Blanks", self._blanks),
            ("Unknown values", self._unseen),
        ):
            if named := [f"{shown(c.name)} ({n:,})" for c, n in zip(used, counts, strict=True) if n]:
                lines.append(f"  {title}: {listed(named, _NAMES_LISTED)}.")
        for column, count, examples in zip(used, self._strays, self._examples, strict=True):
            if count:
                more = f" and {count - len(examples):,} more" if count > len(examples) else ""
                what = f"Not a {column.kind}"
                lines.append(f"  {what}, in {shown(column.name)}: {', '.join(examples)}{more}.")
        return lines


def _with_remarks(column: Column, spelling: str | None) -> str:
    remarks = [column.why, _SPELLINGS.get(spelling or "", "")]
    if column.constant is not None or len(column.levels) == 1:
        remarks.append("constant")
    elif column.kind == "category":
        remarks.append(f"{len(column.levels):,} values")
    remark = ", ".join(filter(None, remarks))
    return shown(column.name) + (f" ({remark})" if remark else "")
