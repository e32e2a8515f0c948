"""A user's table as it was read: its cells, stored in chunks so that it need not fit in memory."""

import io
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Ints
from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import TEXT, as_text, encodable, is_text, name_key, shown, text_column, typed_column

#: Past this size the chunks go to a temporary file.
_KEPT_IN_MEMORY = 64_000_000


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table."""

    #: (n,) positions in the table, from 0.
    rows: Ints
    #: (n,) where each row starts in the file, from 1; 0 in formats that have no lines.
    lines: Ints
    columns: list[pa.Array]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Chunk":
        return Chunk(self.rows[positions], self.lines[positions], [c.take(positions) for c in self.columns])

    def place(self, position: int) -> str:
        """The row's number and line, for messages."""
        line = self.lines[position]
        return f"row {self.rows[position] + 1}" + (f" (line {line})" if line else "")


class Table:
    """A reader calls `add` for each chunk and then `finish`. After that, `chunks` can be read repeatedly."""

    def __init__(self, name: str) -> None:
        self.name = encodable(name)
        #: The column names as written, and the same made unique and non-empty.
        self.header: list[str] = []
        self.names: list[str] = []
        self.has_header = True
        #: The separator, if the table was delimited text.
        self.separator: str | None = None
        #: A column that the format itself marks as labels.
        self.label: str | None = None
        #: The columns that the format itself marks as the row index.
        self.index_names: list[str] = []
        #: What the reader skipped or had to assume.
        self.notes: list[str] = []
        self.n_rows = 0
        self._store = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._store.close)
        self._extents: list[tuple[int, int]] = []
        self._types: list[pa.DataType] = []
        self._mixed: set[int] = set()
        self._filled: set[int] = set()
        self._kept: list[int] = []

    def add(self, columns: Sequence[pa.Array | Sequence[Any]], lines: Sequence[int] | None = None) -> None:
        """Append rows, given column by column. Chunks may differ in width and in their columns' types."""
        limits.check_width(self.name, len(columns))
        if not columns or not len(columns[0]):
            return
        arrays = [self._as_array(j, column) for j, column in enumerate(columns)]
        for j, array in enumerate(arrays):
            self._update_column(j, array)
        numbered = pa.array(np.zeros(len(arrays[0]), np.int64) if lines is None else lines, pa.int64())
        batch = pa.record_batch([numbered, *arrays], names=[str(j) for j in range(len(arrays) + 1)])
        start = self._store.seek(0, io.SEEK_END)
        with pa.ipc.new_stream(self._store, batch.schema) as writer:
            writer.write_batch(batch)
        self._extents.append((start, self._store.tell() - start))
        self.n_rows += len(batch)
        limits.check_height(self.name, self.n_rows)

    def finish(self, header: Sequence[str]) -> "Table":
        """Name the columns, and drop those with neither a name nor a value."""
        if not self.n_rows:
            what = "has a header but no rows under it" if any(header) else "is empty"
            raise InputError(
                f"{self.name} {what}. Check that the export finished, and give a table with rows."
            )
        padded = [encodable(name.strip()) for name in header] + [""] * (len(self._types) - len(header))
        self._types += [pa.null()] * (len(padded) - len(self._types))
        self._kept = [j for j, name in enumerate(padded) if name or j in self._filled]
        self.header = [padded[j] for j in self._kept]
        self.names = unique_names(self.header)
        if not self.has_header:
            self.header = self.names
        return self

    def chunks(self) -> Iterator[Chunk]:
        first = 0
        for start, size in self._extents:
            self._store.seek(start)
            lines, *stored = pa.ipc.open_stream(self._store.read(size)).read_next_batch().columns
            stored += [pa.nulls(len(lines))] * (len(self._types) - len(stored))
            columns = [_cast(stored[j], self._types[j]) for j in self._kept]
            yield Chunk(np.arange(first, first + len(lines)), lines.to_numpy(), columns)
            first += len(lines)

    def take(self, rows: Ints) -> Chunk:
        """The rows at these positions, in the order given."""
        order = np.argsort(rows, kind="stable")
        wanted = rows[order]
        parts = []
        for chunk in self.chunks():
            low, high = np.searchsorted(wanted, [chunk.rows[0], chunk.rows[-1] + 1])
            parts.append(chunk.take(wanted[low:high] - chunk.rows[0]))
        columns = [pa.concat_arrays(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)]
        whole = Chunk(wanted, np.concatenate([part.lines for part in parts]), columns)
        return whole if np.array_equal(wanted, rows) else whole.take(np.argsort(order))

    def sample(self, size: int, seed: int) -> Chunk:
        """At most `size` rows, drawn evenly from the whole table and kept in order."""
        drawn = np.random.default_rng(seed).choice(self.n_rows, min(size, self.n_rows), replace=False)
        return self.take(np.sort(drawn))

    def is_untyped(self, j: int) -> bool:
        """Whether the file gives column j no type, so that its text may stand for numbers."""
        return self.separator is not None or self._kept[j] in self._mixed

    def find(self, name: str) -> int | None:
        """The column of this name; failing that, the only one that differs just in case and spacing."""
        if name in self.names:
            return self.names.index(name)
        alike = [j for j, other in enumerate(self.names) if name_key(other) == name_key(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, wanted_by: str) -> int:
        if (j := self.find(name)) is not None:
            return j
        nearest = get_close_matches(name, self.names, n=1)
        hint = f"Is it {shown(nearest[0])!r}? " if nearest else ""
        listing = ", ".join(map(shown, self.names[:30])) + (", ..." if len(self.names) > 30 else "")
        raise InputError(
            f"{self.name} has no column {shown(name)!r}, which {wanted_by} needs. {hint}"
            f"Add or rename it. Its columns are: {listing}."
        )

    def _as_array(self, j: int, column: pa.Array | Sequence[Any]) -> pa.Array:
        if isinstance(column, pa.Array):
            return column
        if (typed := typed_column(column)) is not None:
            return typed
        self._mixed.add(j)
        return text_column(column)

    def _update_column(self, j: int, array: pa.Array) -> None:
        if j == len(self._types):
            self._types.append(pa.null())
        known, new = self._types[j], TEXT if is_text(array) else array.type
        if known == pa.null():
            self._types[j] = new
        elif {known, new} == {pa.int64(), pa.float64()}:
            self._types[j] = pa.float64()
        elif new not in (known, pa.null()):
            self._types[j] = TEXT
            self._mixed.add(j)
        if not is_text(array):
            if array.null_count < len(array):
                self._filled.add(j)
            return
        # Counting bytes is cheap and gives an upper bound, so characters are rarely counted.
        if (pc.max(pc.binary_length(array)).as_py() or 0) > limits.MAX_CELL_CHARACTERS and (
            pc.max(pc.utf8_length(array)).as_py() > limits.MAX_CELL_CHARACTERS
        ):
            raise limits.cell_too_long(f"Column {j + 1} of {self.name}")
        if j not in self._filled and pc.any(pc.not_equal(pc.utf8_trim_whitespace(array), "")).as_py():
            self._filled.add(j)


def unique_names(header: Sequence[str]) -> list[str]:
    """column_3 for a third column without a name, and "price (2)" for a second "price"."""
    names: dict[str, None] = {}
    for j, written in enumerate(header):
        name, copy = written or f"column_{j + 1}", 1
        while name in names:
            copy += 1
            name = f"{written or f'column_{j + 1}'} ({copy})"
        names[name] = None
    return list(names)


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == kind:
        return array
    if array.type == pa.null():
        return pa.nulls(len(array), kind)
    return as_text(array) if kind == TEXT and not is_text(array) else array.cast(kind, safe=False)
