"""How large a table may be. Past these limits it is refused before it can exhaust the machine."""

from icl.core.errors import InputError

MAX_COLUMNS = 4096
MAX_ROWS = 200_000_000
#: A column with more values than this is set aside.
MAX_CATEGORIES = 1000
#: The standard csv module's own limit.
MAX_CELL_CHARACTERS = 131_072
MAX_LINE_CHARACTERS = 16_000_000
#: Compressed data may unpack to this size, or to `MAX_EXPANSION` times its own if that is more.
FREE_UNPACKED_BYTES = 100_000_000
MAX_EXPANSION = 200
#: Workbooks, JSON arrays, .mat and .npz files are held in memory at least in part.
MAX_LOADED_BYTES = 2_000_000_000

#: Rows are read, scored and written in chunks of about this many cells.
CHUNK_CELLS = 1_000_000
CHUNK_CHARACTERS = 32_000_000


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep the columns that matter, or transpose it if each column is a record."
        )


def check_height(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more rows than the limit of {MAX_ROWS:,}. Split it, and use --model.")


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit for compressed "
            "data. If you trust it, unpack it and save it as plain CSV."
        )


def check_loadable(name: str, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(
            f"{name} holds {size / 1e9:,.1f} GB of data, and the limit for its format is "
            f"{MAX_LOADED_BYTES / 1e9:.0f} GB. Save it as CSV or Parquet, which are read in chunks."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place} has a cell longer than the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Look for a quote that is never closed, or remove that column."
    )
