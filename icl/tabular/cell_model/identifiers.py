"""Which columns name the rows, so that a repeated value is an error."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.io.cells import as_text
from icl.io.numbers import parse_numbers
from icl.tabular.cell_model import constants as c
from icl.tabular.columns import Column


def unique_columns(columns: list[Column], cells: list[pa.Array], worded: list[int]) -> list[int]:
    """At most two. `worded` columns hold addresses or words, and count only if --id names them."""
    distinct = {
        j: pc.count_distinct(as_text(cells[j])).as_py()
        for j, column in enumerate(columns)
        if (column.is_text and (column.why == "--id" or (column.why == "identifier" and j not in worded)))
        or _is_numbered(column, cells[j])
    }
    # Beside the rows' own identifier, a code that often recurs out of order names a customer or the like.
    fewest = (1 - c.RARE) * max(distinct.values(), default=0)
    unique = [j for j, n in distinct.items() if n >= fewest and not _recurs(cells[j])]
    unique = [j for j in distinct if j in unique or columns[j].why == "--id" or _is_serial(cells[j])]
    unique = [j for j in unique if distinct[j] >= c.UNIQUE * len(cells[j])]
    return sorted(unique, key=lambda j: (columns[j].why != "--id", not columns[j].is_text))[:2]


def _is_serial(cells: pa.Array) -> bool:
    """Whether the codes mostly rise or fall from row to row, as invoice numbers do."""
    steps = np.sign(np.diff(pc.rank(as_text(cells), tiebreaker="dense").to_numpy().astype(int)))
    return bool(abs(steps.mean()) > c.MOST_ERRORS)


def _is_numbered(column: Column, cells: pa.Array) -> bool:
    """Whether whole numbers are an identifier, which shows in how they repeat."""
    if column.kind != "number" or column.decimals:
        return False
    texts = as_text(cells)
    if _is_serial(cells):
        # A meter's reading or a sorted amount stands still about as often as it moves by one.
        steps = np.abs(np.diff(parse_numbers(cells, "point")))
        return bool((steps == 0).sum() + 1 <= c.CHANCE * ((steps == 1).sum() - c.FEWEST))
    # Prices and salaries are round.
    is_round = pc.mean(pc.ends_with(texts, "0")).as_py() > c.NOTABLE + 1 / np.sqrt(len(texts))
    widths = pc.utf8_length(texts).to_numpy()
    if np.ptp(widths) or widths[0] < c.IDENTIFIER_DIGITS or is_round:
        return False
    # Amounts repeat by chance, so a few repeats prove nothing unless chance gives next to none.
    repeats, expected = _repeats(cells)
    return expected < c.RARE or repeats >= max(c.FEWEST, expected / c.CHANCE)


def _recurs(cells: pa.Array) -> bool:
    """Whether the codes repeat at least about as often as random ones would."""
    repeats, expected = _repeats(cells)
    return expected >= c.FEWEST and repeats > (1 - c.MOST_ERRORS) * expected


def _repeats(cells: pa.Array) -> tuple[int, float]:
    """How many codes repeat, and how many would if their last two characters and the rest were random."""
    codes, chance = pc.unique(as_text(cells)), 1.0
    for part in (pc.utf8_slice_codeunits(codes, 0, -2), pc.utf8_slice_codeunits(codes, -2)):
        counts = pc.value_counts(part).field("counts").to_numpy()
        chance *= (counts @ (counts - 1) + 1) / len(codes) ** 2
    return len(cells) - len(codes), float(len(cells) + np.expm1(-chance * len(cells)) / chance)
