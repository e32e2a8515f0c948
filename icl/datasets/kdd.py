"""The two datasets made from the 10 % file of the KDD Cup 1999."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd

from icl.core.arrays import Ints
from icl.datasets.catalogue import Labelled

COLUMNS = """
duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins
logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files
num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate
srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count
dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label
""".split()  # noqa: SIM905
ONE_HOT = ("protocol_type", "service", "flag", "land", "logged_in", "is_guest_login")
ROWS_PER_BLOCK = 2048


def kdd(path: Path) -> Labelled:
    """Attacks, the majority, are the normal class; ordinary connections are the anomalies."""
    distinct, rows = _read_distinct(path)
    X, names = _encode(distinct, rows)
    return Labelled(X, (distinct["label"] == "normal.").to_numpy()[rows], names)


def kddrev(path: Path, seed: int) -> Labelled:
    """Ordinary connections are normal; a quarter as many attacks, drawn by the seed, are the anomalies."""
    distinct, rows = _read_distinct(path)
    is_attack = (distinct["label"] != "normal.").to_numpy()
    ordinary, attacks = rows[~is_attack[rows]], rows[is_attack[rows]]
    # A separate random stream, because the split uses the same seed.
    generator = np.random.default_rng([seed, *b"kddrev"])
    rows = np.r_[ordinary, generator.choice(attacks, len(ordinary) // 4, replace=False)]
    X, names = _encode(distinct, rows)
    return Labelled(X, is_attack[rows], names)


def _read_distinct(path: Path) -> tuple[pd.DataFrame, Ints]:
    """A table of the distinct lines, and each line's index in it. Parsing repeats, 71 %, is skipped."""
    position: dict[bytes, int] = {}
    with io.BufferedReader(gzip.open(path), 1 << 20) as stream:
        # The authors' loader takes the first row for a header.
        stream.readline()
        rows = np.array([position.setdefault(line, len(position)) for line in stream])
    text = io.BytesIO(b"".join(position))
    return pd.read_csv(text, names=COLUMNS, dtype=dict.fromkeys([*ONE_HOT, "label"], "category")), rows


def _encode(distinct: pd.DataFrame, rows: Ints) -> tuple[np.ndarray, list[str]]:
    """One-hot columns take the place of the column they encode, with their levels in ASCII order."""
    names: list[str] = []
    targets, values = [], []
    for column in COLUMNS[:-1]:
        if column in ONE_HOT:
            levels = sorted(distinct[column].cat.categories)
            codes = distinct[column].cat.reorder_categories(levels).cat.codes.to_numpy(dtype=np.intp)
            targets.append(len(names) + codes)
            names += [f"{column}={level}" for level in levels]
        elif column != "is_host_login":
            values.append(column)
            names.append(column)
    numbers = np.ascontiguousarray(distinct[values].to_numpy(dtype=np.float64))
    number_columns = [names.index(column) for column in values]
    ones = np.column_stack(targets)
    # Filled in cache-sized blocks, so that the only large array is the result.
    X = np.zeros((len(rows), len(names)))
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        block, sources = X[start : start + ROWS_PER_BLOCK], rows[start : start + ROWS_PER_BLOCK]
        block[:, number_columns] = numbers[sources]
        np.put_along_axis(block, ones[sources], 1.0, axis=1)
    return X, names
