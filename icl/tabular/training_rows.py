"""The rows of a table that are learned from."""

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError
from icl.core.wording import counted
from icl.io.table import Chunk, Table
from icl.tabular.schema import FIT_CELLS, FIT_ROWS, ValueReader

#: The cell model takes more than `FIT_CELLS`, so that each of many users has rows among them.
CELL_MODEL_CELLS = 6_000_000
MIN_ROWS = 5


def training_sample(table: Table, seed: int) -> Chunk:
    if table.n_rows < MIN_ROWS:
        raise InputError(
            f"{table.name} has only {counted(table.n_rows, 'row')}, too few to learn what is normal. "
            f"Give at least {MIN_ROWS}, or compare it with other rows by --train or --model."
        )
    return table.sample(min(FIT_ROWS, FIT_CELLS // len(table.names)), seed)


def cell_sample(reader: ValueReader, seed: int) -> tuple[Ints, Floats]:
    """The rows for the cell model and their values, read without holding their text."""
    rows = reader.table.n_rows
    drawn = np.random.default_rng(seed).choice(
        rows, min(rows, CELL_MODEL_CELLS // len(reader.used)), replace=False
    )
    drawn.sort()
    values = np.empty((len(drawn), len(reader.used)))
    for chunk in reader.table.chunks():
        low, high = np.searchsorted(drawn, [chunk.rows[0], chunk.rows[-1] + 1])
        values[low:high] = reader.values(chunk.take(drawn[low:high] - chunk.rows[0]))
    return drawn, values
