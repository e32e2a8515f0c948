"""Recognise columns that only number the rows. In a sorted file, such a column gives away the label."""

import re

import numpy as np

from icl.core.arrays import Floats

#: What pandas and R call an index that was saved with the table.
_INDEX_NAME = re.compile(r"(unnamed|level|index level)( \d+)+|index|rownames?|row names")
_COUNTER_NAME = re.compile(r"(^| )(id|key|no|nr|num|number|index|idx|row|ref|#)$")
#: In a shorter column, distinct whole numbers are too likely to be real data.
_MIN_ROWS = 20


def is_row_counter(name: str, numbers: Floats, is_first: bool, table_rows: int | None = None) -> bool:
    """Whether a column's finite `numbers`, in file order, are row numbers or serial numbers.

    `table_rows` is the table's length if `numbers` is only a sample of the column.
    """
    n, table_rows = len(numbers), table_rows or len(numbers)
    if n < 2 or (numbers != numbers.round()).mean() > 0.01:
        return False
    words = " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
    steps, distinct_share = np.diff(numbers), len(np.unique(numbers)) / n
    # The index of concatenated tables starts again with each part, so its numbers repeat.
    if (_INDEX_NAME.fullmatch(words) and distinct_share >= 0.5) or (
        n >= _MIN_ROWS and (steps == 1).mean() > 0.9 and distinct_share >= 0.3
    ):
        return True
    if distinct_share < 0.95:
        return False
    if _COUNTER_NAME.search(words):
        return True
    if n < _MIN_ROWS:
        return n > 3 and is_first and bool((steps == 1).all())
    is_shuffled = np.ptp(numbers) < 1.1 * table_rows
    is_filtered = is_first and (steps > 0).all() and np.median(steps) <= 10 * table_rows / n
    return bool(is_shuffled or is_filtered)
