"""Which of a category's values are its levels, and which are blanks, misspellings or misplaced."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icl.core.arrays import Array
from icl.core.errors import InputError
from icl.io import limits
from icl.io.cells import BLANK_WORDS, as_text, distinct_values, map_distinct, shown, value_key
from icl.tabular.cell_model.constants import MIN_GROUP, MOST_ERRORS, MOSTLY
from icl.tabular.column_types import level_counts
from icl.tabular.columns import Column
from icl.tabular.misspellings import COMMON_LEVEL, without_slips

#: From this share on, a category's blanks are one of its values.
COMMON_BLANKS = 0.2
#: The share of values seen just once estimates the chance of a new one (Good-Turing).
#: Below this chance, a new one is a surprise.
RARE_NOVELTY = 0.003


def with_levels(
    column: Column,
    cells: pa.Array,
    by_cell: bool,
    others: list[pa.Array] | None,
    vocabularies: dict[int, dict[str, tuple[str, int]]],
) -> Column:
    written = [level for key, level in level_counts(cells).items() if column.level_key(key)]
    words = [text for text, _ in written if value_key(text) not in BLANK_WORDS]
    # Among EU and APAC, NA is a region. So it is beside empty cells, which are how that file writes a blank.
    are_codes = all(text.isupper() or not any(map(str.isalpha, text)) for text in words)
    is_blank_word = len(words) < len(written)
    has_empties = sum(count for _, count in written) < len(cells)
    rare = sum(count for text, count in written if text not in words) < len(cells) / 20
    words_are_blank = column.kind == "boolean" or not (
        are_codes or (is_blank_word and (has_empties or not rare))
    )
    column = replace(column, words_are_blank=words_are_blank)

    counts: Counter[str] = Counter()
    spellings = {"": ""}
    for text, count in written:
        if key := column.level_key(text):
            counts[key] += count
            spellings.setdefault(key, text)
    if (blanks := len(cells) - counts.total()) >= COMMON_BLANKS * len(cells):
        counts[""] = blanks
    if len(counts) > limits.MAX_CATEGORIES + 1:
        raise InputError(
            f"Column {shown(column.name)!r} has {len(counts):,} values, and the limit for a category is "
            f"{limits.MAX_CATEGORIES:,}. Leave out --category, or group its values."
        )
    keys = sorted(counts, key=lambda key: (-counts[key], key))
    singles = sum(count == 1 for count in counts.values())
    if by_cell:

        def is_vouched(key: str) -> bool:
            if others is None or counts[key] < COMMON_LEVEL:
                return others is None
            rows = map_distinct(cells, lambda text: column.level_key(text) == key) > 0
            return any(_has_own_keys(other, rows) for other in others)

        keys = without_slips(keys, counts, is_vouched)
        for k, theirs in vocabularies.items():
            # Two columns of countries may share values too, but misplaced ones repeat their own row's.
            if others and (foreign := _misplaced(counts, theirs)):
                copies = level_counts(as_text(cells).filter(pc.equal(as_text(cells), as_text(others[k]))))
                if sum(n for _, n in copies.values()) > MOSTLY * sum(counts[key] for key in foreign):
                    keys = [key for key in keys if key not in foreign]
        column = replace(column, spelled=sum(counts[key] >= COMMON_LEVEL for key in keys))
    return replace(
        column, levels=tuple(spellings[k] for k in keys), closed=singles <= RARE_NOVELTY * len(cells)
    )


def _has_own_keys(cells: pa.Array, rows: Array) -> bool:
    """Whether most of these rows have values that repeat among them and occur in no other row."""
    positions = distinct_values(cells)[1]
    inside, counts = np.unique(positions[rows], return_counts=True)
    own = counts[(counts > 1) & (counts == np.bincount(positions)[inside])]
    return len(own) > 1 and own.sum() > rows.sum() / 2


def _misplaced(counts: Counter[str], theirs: dict[str, tuple[str, int]]) -> set[str]:
    """The rarest values, if those and no others are commoner in another column."""
    foreign = {key for key in theirs.keys() & counts.keys() if key}
    if len(foreign) < MIN_GROUP or any(theirs[key][1] <= counts[key] for key in foreign):
        return set()
    sizes = [counts[key] for key in foreign]
    is_apart = not any(COMMON_LEVEL <= counts[key] <= max(sizes) for key in counts.keys() - foreign)
    return foreign if is_apart and sum(sizes) <= MOST_ERRORS * counts.total() else set()
