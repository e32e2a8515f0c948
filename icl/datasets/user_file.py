"""A user's labelled file as a dataset."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from icl.core.arrays import Array
from icl.core.errors import InputError, unknown_name
from icl.datasets.download import sha256_of
from icl.datasets.formats import Labelled, read_arrays

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".mat", ".npz", ".parquet")
USUAL_LABELS = ("y", "label", "labels", "is_anomaly", "anomaly", "is_outlier", "outlier", "class", "target")


def is_file_source(text: str) -> bool:
    """Whether `text` is meant as a path rather than as a dataset's name."""
    return text.lower().endswith(SUFFIXES) or "/" in text or os.sep in text


@dataclass(frozen=True)
class UserFile:
    """The keys of configs/dataset/file.yaml."""

    path: Path
    name: str | None = None
    label: str | None = None
    anomaly: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        keys = [field.name for field in fields(cls)]
        for key in config:
            if key not in keys:
                raise unknown_name("dataset key", key, keys)
        if config.get("path") in (None, "", "???"):
            raise InputError("The dataset has no path. Set dataset.path to your labelled file.")
        path = Path(str(config["path"])).expanduser().absolute()
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"Cannot use {path} as a dataset. Save it as one of {', '.join(SUFFIXES)}.")
        name, label = (None if config.get(key) is None else str(config[key]) for key in ("name", "label"))
        return cls(path, name, label, _texts(config.get("anomaly")), _texts(config.get("drop")))

    def require_exists(self) -> None:
        if not os.path.isfile(self.path):
            raise InputError(f"There is no file {self.path}. Check the path.")

    def identity(self) -> list[object]:
        """All that determines the arrays, so that an edited file or option never meets a stored run."""
        self.require_exists()
        return [sha256_of(self.path), self.label, sorted(self.anomaly), sorted(self.drop)]

    def read(self) -> Labelled:
        from icl.core.validation import as_matrix

        try:
            is_table = self.path.suffix.lower() in (".csv", ".parquet")
            features, labels = self._read_table() if is_table else self._read_arrays()
            for column in self.drop:
                if column not in features.columns:
                    raise unknown_name("column to drop", column, features.columns)
            features = features.drop(columns=list(self.drop))
            if 0 in features.shape:
                raise InputError("It has no rows, or no column besides the label. Give it some data.")
            for column, dtype in features.dtypes.items():
                if dtype.kind not in "biuf" and not _all_numbers(features[column]):
                    raise InputError(
                        f"Column {column!r} is not all numbers. Encode it, or list it in dataset.drop."
                    )
            X = as_matrix(features.astype(np.float64))
            return Labelled(X, self._anomalies(labels), list(features.columns))
        except InputError as error:
            raise InputError(
                str(error) if str(self.path) in str(error) else f"{self.path}: {error}"
            ) from error

    def _read_table(self) -> tuple["pd.DataFrame", "pd.Series"]:
        import pyarrow
        from pyarrow import csv, parquet

        try:
            if self.path.suffix.lower() == ".parquet":
                frame = parquet.read_table(self.path).to_pandas()
            else:
                with self.path.open(errors="replace") as stream:
                    delimiter = max(",;\t", key=stream.readline().count)
                options = csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
                empty_is_missing = csv.ConvertOptions(strings_can_be_null=True, null_values=["", "NA", "NaN"])
                frame = csv.read_csv(self.path, None, options, empty_is_missing).to_pandas()
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"It is damaged, truncated or not a table ({error}). Export it again."
            ) from error
        frame.columns = [str(column).strip() for column in frame.columns]
        if len(frame.columns) and frame.columns[0] == "":
            # The row numbers that pandas and R write by default.
            frame = frame.iloc[:, 1:]
        if repeated := list(frame.columns[frame.columns.duplicated()]):
            raise InputError(f"Two columns are named {repeated[0]!r}. Give each column its own header.")
        label = self._label_among(list(frame.columns))
        return frame.drop(columns=label), frame[label]

    def _read_arrays(self) -> tuple["pd.DataFrame", "pd.Series"]:
        import pandas as pd

        arrays = read_arrays(self.path)
        X = arrays.get("X", arrays.get("x"))
        if X is None or X.ndim != 2:
            raise InputError(f"It has no matrix named X, only {sorted(arrays)}. Save X as rows by columns.")
        labels = arrays[self._label_among(list(arrays))].ravel()
        if len(labels) != len(X):
            raise InputError(f"X has {len(X)} rows but there are {len(labels)} labels. Give one label a row.")
        return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])]), pd.Series(labels)

    def _label_among(self, columns: list[str]) -> str:
        if self.label is not None:
            if self.label not in columns:
                raise unknown_name("label", self.label, columns)
            return self.label
        usual = [name for name in columns if name.lower() in USUAL_LABELS and name not in self.drop]
        if len(usual) != 1:
            raise InputError(
                f"Cannot tell which of {', '.join((usual or columns)[:40])} holds the labels. "
                "Name it with dataset.label; for a file without labels use `icl score` or `icl select`."
            )
        return usual[0]

    def _anomalies(self, labels: "pd.Series") -> Array:
        if labels.isna().any():
            raise InputError(f"Row {int(np.argmax(labels.isna()))} has no label. Fill or drop such rows.")
        texts = labels.map({value: _canonical(value) for value in labels.unique()})
        found = set(texts)
        if not self.anomaly and not found <= {"0", "1"}:
            raise InputError(
                f"The labels are {', '.join(sorted(found)[:10])}, not 0 and 1. "
                "Say which mark an anomaly with dataset.anomaly."
            )
        for value in self.anomaly:
            if _canonical(value) not in found:
                raise unknown_name("anomaly label", value, found)
        y = texts.isin([_canonical(value) for value in self.anomaly or ("1",)]).to_numpy(dtype=bool)
        if y.all() or not y.any():
            raise InputError("All rows are of one class. A benchmark needs normal rows and anomalies.")
        return y


def _texts(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int | float) else tuple(map(str, value))


def _canonical(label: object) -> str:
    """One spelling for 1, 1.0, "1" and True, and for "yes", which YAML reads as True."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
    text = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text.lower(), text)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


def _all_numbers(column: "pd.Series") -> bool:
    try:
        column.astype(np.float64)
    except (TypeError, ValueError):
        return False
    return column.dtype.kind not in "cmM"
