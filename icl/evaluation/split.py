"""Divide a labelled dataset into training and test rows. A seed gives every method the same split."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import is_number

SETTINGS = ("one_class", "unsupervised", "holdout_clean", "holdout_mixed")
SCALINGS = ("none", "zscore", "minmax", "zscore_all")


@dataclass(frozen=True)
class Protocol:
    """How a dataset is split. The defaults are the paper's.

    Attributes
    ----------
    setting
        `one_class` trains on a share of the normal rows and tests on all other rows. `unsupervised` fits on
        every row and scores those same rows. The two `holdout` settings draw a share of all rows, as Goix
        does, and either discard the anomalies among them (`_clean`) or train on them too (`_mixed`).
    contamination
        The share of the training rows that are anomalies. They are taken out of the test set.
    scaling
        `zscore` and `minmax` are fitted on the training rows, `zscore_all` on all rows.
    drop_duplicates
        Keep only the first of identical rows.
    anomaly_cap
        Keep at most this many anomalies per normal row.
    """

    setting: str = "one_class"
    train_share: float = 0.5
    contamination: float = 0.0
    scaling: str = "none"
    drop_duplicates: bool = False
    anomaly_cap: float | None = None

    def __post_init__(self) -> None:
        if self.setting not in SETTINGS:
            raise unknown_name("protocol.setting", self.setting, SETTINGS)
        if self.scaling not in SCALINGS:
            raise unknown_name("protocol.scaling", self.scaling, SCALINGS)
        if not (is_number(self.train_share) and self.train_share < 1):
            raise _bad_switch("train_share", self.train_share, "a number above 0 and below 1")
        if not (is_number(self.contamination, allow_zero=True) and self.contamination < 1):
            raise _bad_switch("contamination", self.contamination, "a number from 0 to below 1")
        if not (self.anomaly_cap is None or is_number(self.anomaly_cap)):
            raise _bad_switch("anomaly_cap", self.anomaly_cap, "a positive number or null")
        if not isinstance(self.drop_duplicates, bool):
            raise _bad_switch("drop_duplicates", self.drop_duplicates, "true or false")
        if self.contamination and self.setting != "one_class":
            raise _bad_switch("contamination", self.contamination, f"0 with setting={self.setting}")
        if self.setting == "unsupervised" and self.train_share != Protocol.train_share:
            raise _bad_switch("train_share", self.train_share, "its default: unsupervised fits on all rows")

    @classmethod
    def from_switches(cls, switches: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name in switches:
            if name not in known:
                raise unknown_name("protocol switch", name, known)
        return cls(**switches)

    def changes(self) -> dict[str, Any]:
        """The switches that differ from the paper's."""
        return {name: value for name, value in asdict(self).items() if value != getattr(Protocol, name)}


@dataclass(frozen=True)
class Split:
    """`train_rows` and `test_rows` are row numbers in the dataset. A label of 1 marks an anomaly."""

    X_train: Floats
    y_train: Ints
    X_test: Floats
    y_test: Ints
    train_rows: Ints
    test_rows: Ints

    @property
    def copied_share(self) -> float:
        """The share of test rows that have an exact copy among the training rows."""
        seen = {row.tobytes() for row in self.X_train + 0.0}
        return sum(row.tobytes() in seen for row in self.X_test + 0.0) / len(self.X_test)


def make_split(X: Floats, y: Ints, seed: int, protocol: Protocol | None = None) -> Split:
    """Split X, of shape (n, d), by its labels y. Both parts are shuffled, so order betrays no label."""
    protocol = protocol or Protocol()
    generator = np.random.default_rng(seed)
    rows = generator.permutation(_first_copies(X) if protocol.drop_duplicates else len(X))
    if protocol.anomaly_cap is not None:
        anomalies = rows[y[rows] == 1]
        surplus = anomalies[_floor(protocol.anomaly_cap * (len(rows) - len(anomalies))) :]
        rows = generator.permutation(np.setdiff1d(rows, surplus))
    train, test = _divide(rows, y, protocol)
    if len(train) < 2 or not (y[test] == 0).any() or (y.any() and not y[test].any()):
        raise InputError(
            f"Too few rows: the split leaves {len(train)} to train on, and {len(test)} to test on, "
            f"{y[test].sum()} of them anomalous. Use more data or another protocol.train_share."
        )
    train = generator.permutation(train)
    test = train if protocol.setting == "unsupervised" else generator.permutation(test)
    X_train, X_test = X[train], X[test]
    if protocol.scaling != "none":
        offset, unit = _scaling(X[rows] if protocol.scaling == "zscore_all" else X_train, protocol.scaling)
        X_train, X_test = (X_train - offset) / unit, (X_test - offset) / unit
    return Split(X_train, y[train], X_test, y[test], train, test)


def _divide(shuffled: Ints, y: Ints, protocol: Protocol) -> tuple[Ints, Ints]:
    if protocol.setting == "unsupervised":
        return shuffled, shuffled
    if protocol.setting != "one_class":
        train, test = np.split(shuffled, [_floor(protocol.train_share * len(shuffled))])
        return (train[y[train] == 0] if protocol.setting == "holdout_clean" else train), test
    normal, anomalies = shuffled[y[shuffled] == 0], shuffled[y[shuffled] == 1]
    # The authors' loader takes one row more than half.
    n_normal = _floor(protocol.train_share * len(normal)) + 1
    n_mixed = round(n_normal * protocol.contamination / (1 - protocol.contamination))
    if n_mixed and n_mixed >= len(anomalies):
        raise InputError(
            f"protocol.contamination={protocol.contamination} puts {n_mixed} anomalies into training, but "
            f"the dataset has only {len(anomalies)}, and the test set needs one. Lower it."
        )
    return (
        np.concatenate([normal[:n_normal], anomalies[:n_mixed]]),
        np.concatenate([normal[n_normal:], anomalies[n_mixed:]]),
    )


def _scaling(X: Floats, kind: str) -> tuple[Floats, Floats]:
    span = np.ptp(X, axis=0)
    offset, unit = (X.min(axis=0), span) if kind == "minmax" else (X.mean(axis=0), X.std(axis=0))
    # Judged by the span, because rounding gives a constant column a tiny SD.
    return offset, np.where((span > 0) & (unit > 0), unit, 1.0)


def _first_copies(X: Floats) -> Ints:
    first: dict[bytes, int] = {}
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    for number, row in enumerate(X + 0.0):
        first.setdefault(row.tobytes(), number)
    return np.array(list(first.values()), dtype=np.int64)


def _floor(value: float) -> int:
    """Round down a product such as 0.29 * 100, which floating point puts just under 29."""
    return math.floor(round(value, 9))


def _bad_switch(name: str, value: object, expected: str) -> InputError:
    return InputError(f"protocol.{name}={value!r} cannot be used. Set it to {expected}.")
