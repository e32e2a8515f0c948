"""Read a column of known anomalies. Every command follows these rules."""

import math
from collections.abc import Mapping

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.io.cells import BLANKS, TRUTHS, map_distinct, shown, value_key
from icl.io.numbers import split_number
from icl.io.options import TableOptions
from icl.io.table import Table

_ANOMALY_WORDS = {"anomaly", "anomalous", "abnormal", "outlier", "fraud", "attack"}
_NORMAL_WORDS = {"normal", "inlier", "benign", "ok"}


def read_labels(table: Table, j: int, options: TableOptions, require_all: bool = False) -> tuple[Floats, str]:
    """Column j as 1 for an anomaly, 0 for a normal row and NaN for a blank; and a sentence that says how.

    At least one value of `options.anomaly` must occur in the column; with `require_all`, every one.
    """
    codes: dict[str, int] = {}
    name = shown(table.names[j])

    def code(text: str) -> float:
        key = _label_key(text)
        return math.nan if key in BLANKS or key == "na" else codes.setdefault(key, len(codes))

    coded = np.concatenate([map_distinct(chunk.columns[j], code) for chunk in table.chunks()])
    counts = dict(zip(codes, np.bincount(coded[~np.isnan(coded)].astype(int)).tolist(), strict=True))
    listing = ", ".join(repr(shown(key)) for key in list(codes)[:8]) or "nothing"
    matches = {value: _spellings(_label_key(value), counts) for value in options.anomaly}
    absent = [value for value, found in matches.items() if not found]
    if absent and (require_all or len(absent) == len(matches)):
        raise InputError(f"No label in {name!r} is {absent[0]!r}. Give --anomaly one of: {listing}.")
    marks = [key for found in matches.values() for key in found] or _default_marks(counts)
    if marks is None:
        raise InputError(
            f"The label column {name!r} holds {listing}. Say which marks an anomaly with --anomaly."
        )
    labels = np.where(np.isnan(coded), np.nan, np.isin(coded, [codes[mark] for mark in marks]))
    are_truths = all(TRUTHS.get(mark) == "true" for mark in marks)
    meaning = "1, true or yes" if are_truths else " or ".join(repr(shown(mark)) for mark in marks)
    return labels, f"In {name}, {meaning} marks an anomaly (--anomaly)."


def _label_key(text: str) -> str:
    """Equal for 1, 1.00, +1 and 1e0, and for words that differ only in case and spacing."""
    written = split_number(text)
    value = written.value(written.decimals[0]) if written and not written.unit else None
    return value_key(text) if value is None else f"{value + 0:.15g}"


def _spellings(key: str, counts: Mapping[str, int]) -> list[str]:
    """The labels that mean `key`. Among other classes, `t` and `y` are not two spellings of true."""
    is_boolean = {TRUTHS.get(label) for label in counts} == {"true", "false"}
    if key in counts and not is_boolean:
        return [key]
    return [label for label in counts if key in TRUTHS and TRUTHS.get(label) == TRUTHS[key]]


def _default_marks(counts: Mapping[str, int]) -> list[str] | None:
    """The labels of anomalies when the user names none, or None if that cannot be told."""
    if all(label in TRUTHS for label in counts):
        return [label for label in counts if TRUTHS[label] == "true"]
    if len(counts) != 2:
        return None
    rarest = min(counts.values())
    for marks in (
        [label for label in counts if label in _ANOMALY_WORDS],
        [label for label in counts if label not in _NORMAL_WORDS],
        [label for label in counts if counts[label] == rarest],
    ):
        if len(marks) == 1:
            return marks
    return None
