"""Turn a user's labelled file into X and y, through the reader that `icl score` uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from icl.core.arrays import Array, Floats
from icl.core.errors import InputError, unknown_name
from icl.core.validation import as_matrix
from icl.io import array_files
from icl.io.cells import TRUTHS, as_text, is_blank, map_distinct, name_key, shown, value_key
from icl.io.counters import is_row_counter
from icl.io.labels import read_labels
from icl.io.locale import find_spellings
from icl.io.numbers import is_numeric, parse_numbers, split_number
from icl.io.options import TableOptions
from icl.io.reading import read_table
from icl.io.table import Chunk, Table

USUAL_LABELS = ("y", "label", "labels", "is_anomaly", "anomaly", "is_outlier", "outlier", "class", "target")


@dataclass(frozen=True)
class UserTable:
    X: Floats
    y: Array
    feature_names: list[str]
    #: The columns that were left out because they number the rows.
    counters: list[str]
    #: What the reader skipped or assumed.
    notes: list[str]


def read_labelled(path: Path, options: TableOptions, keep: Sequence[str]) -> UserTable:
    """Every column is a feature but the label, those in `options.ignore`, and row counters not in `keep`."""
    is_array_file = path.suffix.lower() in array_files.SUFFIXES
    features, table, label = (_read_arrays if is_array_file else _read_table)(path, options)
    if not features:
        raise InputError("It has no column besides the label. Give it some data.")
    kept = [_find(name, list(features), "column to keep") for name in keep]
    first = next(iter(features)) if is_array_file else table.names[0]
    counters = [
        n for n, values in features.items() if n not in kept and is_row_counter(n, values, n == first)
    ]
    names = [name for name in features if name not in counters]
    if not names:
        raise InputError(f"Column {counters[0]!r} only numbers the rows. If it is data, set dataset.keep.")
    y, meaning = read_labels(table, label, options, require_all=True)
    if np.isnan(y).any():
        place = table.take(np.flatnonzero(np.isnan(y))[:1]).place(0)
        raise InputError(f"There is no label in {place}. Fill or drop such rows.")
    if y.all() or not y.any():
        raise InputError("All rows are of one class. A benchmark needs normal rows and anomalies.")
    notes = [*table.notes, *(f"Left out {shown(name)!r}, a row counter (dataset.keep)." for name in counters)]
    if not options.anomaly and not (_truth_values(table.sample(1000, seed=0).columns[label]) >= 0).all():
        notes.append(meaning)
    return UserTable(np.column_stack([features[name] for name in names]), y == 1, names, counters, notes)


def _read_table(path: Path, options: TableOptions) -> tuple[dict[str, Floats], Table, int]:
    """The features by name, the table, and the position of its label column."""
    table = read_table(path, options)
    if not table.has_header and options.label not in table.names:
        raise InputError(
            f"It has no header. Name the label column by position, as in dataset.label={table.names[-1]}, "
            "or set dataset.header_row=1 if the first line holds the names."
        )
    dropped = [_find(name, table.names, "column to drop") for name in options.ignore]
    label = _label_among([name for name in table.names if name not in dropped], options)
    if twice := [name for name in table.header if name and table.header.count(name) > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Give each column its own header.")
    # pandas and R write their row index as a first column without a name.
    index = [*table.index_names, *table.names[: not table.header[0]]]
    used = [j for j, name in enumerate(table.names) if name not in (label, *dropped, *index)]
    rows = table.take(np.arange(table.n_rows))
    marks = find_spellings(table, rows, dict.fromkeys(used, "number"), options, {})
    features = {table.names[j]: _numbers(table.names[j], rows, j, marks[j] or "point") for j in used}
    return features, table, table.names.index(label)


def _read_arrays(path: Path, options: TableOptions) -> tuple[dict[str, Floats], Table, int]:
    """The columns of X by name, and a table that holds only the labels."""
    arrays = array_files.load_arrays(path)
    X = arrays.get("X", arrays.get("x"))
    if X is None or X.ndim != 2:
        raise InputError(f"It has no matrix named X, only {sorted(arrays)}. Save X as rows by columns.")
    label = _label_among(list(arrays), options)
    labels = arrays[label].ravel()
    if len(labels) != len(X):
        raise InputError(f"X has {len(X)} rows but there are {len(labels)} labels. Give one label a row.")
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])
    frame = frame.drop(columns=[_find(name, list(frame), "column to drop") for name in options.ignore])
    table = read_table(pd.DataFrame({label: labels.astype(str) if labels.dtype.kind == "S" else labels}))
    return dict(zip(frame.columns, as_matrix(frame).T, strict=True)), table, 0


def _numbers(name: str, rows: Chunk, j: int, decimal: str) -> Floats:
    """Column j as finite numbers. A column of true and false becomes 1 and 0."""
    cells = rows.columns[j]
    first = None if is_numeric(cells) else split_number(as_text(cells[:1])[0].as_py())
    values = parse_numbers(cells, decimal, [first.unit] if first else [])
    if np.isfinite(values).all():
        return values
    if ((truths := _truth_values(cells)) >= 0).any() and not np.isinf(truths).any():
        values = truths
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        text = as_text(cells[bad[0] : bad[0] + 1])[0].as_py()
        problem = "is blank" if is_blank(text) else f"holds {shown(text)!r}, which is not a finite number,"
        raise InputError(
            f"Column {shown(name)!r} {problem} in {rows.place(bad[0])}. Correct or encode such cells, or "
            "list the column in dataset.drop. `icl score` takes blanks, text and dates as they are."
        )
    return values


def _truth_values(cells: pa.Array) -> Floats:
    """1 for true or yes, 0 for false or no, NaN for a blank and minus infinity for anything else."""
    values = {"true": 1.0, "false": 0.0, None: -np.inf}
    return map_distinct(cells, lambda text: np.nan if is_blank(text) else values[TRUTHS.get(value_key(text))])


def _label_among(names: list[str], options: TableOptions) -> str:
    if options.label is not None:
        return _find(options.label, names, "label")
    usual = [name for name in names if name_key(name) in map(name_key, USUAL_LABELS)]
    if len(usual) != 1:
        raise InputError(
            f"Cannot tell which of {', '.join(map(shown, (usual or names)[:40]))} holds the labels. "
            "Name it with dataset.label; for a file without labels use `icl score` or `icl select`."
        )
    return usual[0]


def _find(name: str, names: list[str], role: str) -> str:
    """The column of this name, or else the only one that differs just in case and spacing."""
    alike = [name] if name in names else [other for other in names if name_key(other) == name_key(name)]
    if len(alike) != 1:
        raise unknown_name(role, name, names)
    return alike[0]
