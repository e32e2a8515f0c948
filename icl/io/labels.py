"""Read a column of known anomalies."""

import math

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.io.cells import BLANKS, TRUTHS, map_distinct, shown, value_key
from icl.io.options import TableOptions
from icl.io.table import Table

_ANOMALY_WORDS = {"anomaly", "anomalous", "abnormal", "outlier", "fraud", "attack"}


def read_labels(table: Table, j: int, options: TableOptions) -> tuple[Floats, str]:
    """1 for an anomaly, 0 for a normal row and NaN for a blank; and a line that says which is which."""
    codes: dict[str, int] = {}
    name = shown(table.names[j])

    def code(text: str) -> float:
        key = value_key(text)
        if key in BLANKS or key == "na":
            return math.nan
        return codes.setdefault(TRUTHS.get(key, key), len(codes)) if len(codes) < 10_000 else 0

    coded = np.concatenate([map_distinct(chunk.columns[j], code) for chunk in table.chunks()])
    listing = ", ".join(repr(shown(key)) for key in list(codes)[:8]) or "nothing"
    if options.anomaly:
        marks = [TRUTHS.get(key, key) for key in map(value_key, options.anomaly)]
        if not set(marks) & set(codes):
            raise InputError(
                f"No label in {name!r} is {options.anomaly[0]!r}. Give --anomaly one of: {listing}."
            )
    elif set(codes) <= {"true", "false"}:
        marks = ["true"]
    elif len(codes) == 2:
        rarer = min(codes, key=lambda key: np.count_nonzero(coded == codes[key]))
        marks = list(_ANOMALY_WORDS & set(codes)) or [rarer]
    else:
        raise InputError(
            f"The label column {name!r} holds {listing}. Say which marks an anomaly with --anomaly."
        )
    is_anomaly = np.isin(coded, [codes[mark] for mark in marks if mark in codes])
    meaning = " or ".join("1, true or yes" if mark == "true" else repr(shown(mark)) for mark in marks)
    return np.where(
        np.isnan(coded), np.nan, is_anomaly
    ), f"In {name}, {meaning} marks an anomaly (--anomaly)."
