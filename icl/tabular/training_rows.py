"""The rows of a table that are learned from."""

from icl.core.errors import InputError
from icl.core.wording import counted
from icl.io.table import Chunk, Table

#: Columns are described, and detectors fitted, on a sample of at most this many rows and cells.
FIT_ROWS = 100_000
FIT_CELLS = 5_000_000
MIN_ROWS = 5


def training_sample(table: Table, seed: int) -> Chunk:
    if table.n_rows < MIN_ROWS:
        raise InputError(
            f"{table.name} has only {counted(table.n_rows, 'row')}, too few to learn what is normal. "
            f"Give at least {MIN_ROWS}, or compare it with other rows by --train or --model."
        )
    return table.sample(min(FIT_ROWS, FIT_CELLS // len(table.names)), seed)
