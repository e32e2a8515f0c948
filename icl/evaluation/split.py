"""Divide a labelled dataset into training and test rows. A seed gives every method the same split."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.core.distinct import distinct_rows
from icl.core.errors import InputError, unknown_name
from icl.core.param_checks import is_count, is_number
from icl.core.scaling import fit_scaling
from icl.evaluation.anomaly_types import ANOMALY_TYPES, generate

SETTINGS = ("one_class", "unsupervised", "holdout_clean", "holdout_mixed", "dte")
SCALINGS = ("none", "zscore", "minmax", "zscore_all")

_CONTAMINATION = ("contamination", "max_contamination")
#: The switches that a setting cannot honour, and that must keep their defaults with it.
_FIXED_SWITCHES = {
    "holdout_clean": _CONTAMINATION,
    "holdout_mixed": _CONTAMINATION,
    "unsupervised": (*_CONTAMINATION, "train_share", "train_subsample", "validation_share"),
    "dte": (*_CONTAMINATION, "train_share", "drop_duplicates", "anomaly_cap", "max_rows", "validation_share"),
}
#: DTE resamples a table with fewer rows than the first number, or more than the second, to that size.
DTE_ROWS = (1_000, 50_000)
#: A sample for `max_rows` holds at least this share of anomalies, if the dataset has enough of them.
_MIN_SAMPLED_ANOMALIES = 0.01


@dataclass(frozen=True)
class Protocol:
    """How a dataset is split. The defaults are the paper's.

    Parameters
    ----------
    setting : str
        `one_class` trains on a share of the normal rows and tests on all other rows. `unsupervised` fits on
        every row and scores those same rows. The two `holdout` settings draw a share of all rows, as Goix
        does, and either discard the anomalies among them (`_clean`) or train on them too (`_mixed`).
        `dte` resamples and splits as Livernoche et al. (ICLR 2024) do.
    train_share : float
        The share of the normal rows to train on; in the `holdout` settings, of all rows.
    contamination : float
        The share of the training rows that are anomalies. They are taken out of the test set.
    scaling : str
        `zscore` and `minmax` are fitted on the training rows, `zscore_all` on all rows.
    drop_duplicates : bool
        Keep only the first of identical rows.
    anomaly_cap : float, optional
        Keep at most this many anomalies per normal row.
    max_contamination : float, optional
        Keep the anomalies that this contamination would need out of the test set, so that every lower
        level is tested on the same rows. A sweep sets it to its highest level.
    max_rows : int, optional
        Use a random sample of a dataset that has more rows. None applies the dataset's own cap, if any.
    train_subsample : float
        The share of the training rows to keep. The test rows do not change.
    irrelevant_ratio : float
        The number of noise columns to append per real column. The rows do not change.
    validation_share : float
        The share of each class's distinct rows that moves from the test rows into a validation part.
    anomaly_type : str, optional
        `local`, `cluster`, `global` or `dependency` splits a table generated with only that type of anomaly,
        in place of the dataset. Row indices then refer to that table.
    """

    setting: str = "one_class"
    train_share: float = 0.5
    contamination: float = 0.0
    scaling: str = "none"
    drop_duplicates: bool = False
    anomaly_cap: float | None = None
    max_contamination: float | None = None
    max_rows: int | None = None
    train_subsample: float = 1.0
    irrelevant_ratio: float = 0.0
    validation_share: float = 0.0
    anomaly_type: str | None = None

    def __post_init__(self) -> None:
        if self.setting not in SETTINGS:
            raise unknown_name("protocol.setting", self.setting, SETTINGS)
        if self.scaling not in SCALINGS:
            raise unknown_name("protocol.scaling", self.scaling, SCALINGS)
        if self.anomaly_type not in (None, *ANOMALY_TYPES):
            raise unknown_name("protocol.anomaly_type", self.anomaly_type, ANOMALY_TYPES)
        if not (is_number(self.train_share) and self.train_share < 1):
            raise _bad_switch("train_share", self.train_share, "a number above 0 and below 1")
        for name in ("contamination", "validation_share"):
            if not (is_number(share := getattr(self, name), allow_zero=True) and share < 1):
                raise _bad_switch(name, share, "a number from 0 to below 1")
        highest = self.max_contamination
        if not (highest is None or (is_number(highest) and self.contamination <= highest < 1)):
            raise _bad_switch("max_contamination", highest, "a number from protocol.contamination to below 1")
        if not (self.anomaly_cap is None or is_number(self.anomaly_cap)):
            raise _bad_switch("anomaly_cap", self.anomaly_cap, "a positive number or null")
        if not isinstance(self.drop_duplicates, bool):
            raise _bad_switch("drop_duplicates", self.drop_duplicates, "true or false")
        if not (self.max_rows is None or is_count(self.max_rows)):
            raise _bad_switch("max_rows", self.max_rows, "a whole number or null")
        if not (is_number(self.train_subsample) and self.train_subsample <= 1):
            raise _bad_switch("train_subsample", self.train_subsample, "a number above 0, at most 1")
        if not is_number(self.irrelevant_ratio, allow_zero=True):
            raise _bad_switch("irrelevant_ratio", self.irrelevant_ratio, "a number, 0 or more")
        # A run's identity tells 1 from 1.0, but both ask for the same split.
        object.__setattr__(self, "irrelevant_ratio", float(self.irrelevant_ratio))
        for name, value in self.changes().items():
            if name in _FIXED_SWITCHES.get(self.setting, ()):
                default = "null" if getattr(Protocol, name) is None else str(getattr(Protocol, name)).lower()
                raise _bad_switch(name, value, f"{default} with setting={self.setting}")

    @classmethod
    def from_switches(cls, switches: Mapping[str, Any]) -> Self:
        """Like the constructor, but a misspelt switch gets a suggestion."""
        known = [field.name for field in fields(cls)]
        for name in switches:
            if name not in known:
                raise unknown_name("protocol switch", name, known)
        return cls(**switches)

    def changes(self) -> dict[str, Any]:
        """The switches that differ from the paper's."""
        return {name: value for name, value in asdict(self).items() if value != getattr(Protocol, name)}


def share_test_rows(
    protocols: Sequence[Mapping[str, Any]], names: Sequence[str | None] | None = None
) -> list[dict[str, Any]]:
    """Give the levels of each sweep over `contamination` one test set, by setting `max_contamination`.

    Parameters
    ----------
    protocols : sequence of mappings
        The `Protocol.changes()` of every combination of one command or experiment. Those that differ only
        in `contamination` form a sweep. The others, and any with a `max_contamination`, stay as they are.
    names : sequence of str or None, optional
        The protocol file that each was chosen by. Different files never form a sweep, so that `paper`
        beside `contaminated` is still the paper's protocol.
    """
    keys = [
        (name, frozenset(item for item in protocol.items() if item[0] != "contamination"))
        for protocol, name in zip(protocols, names or [None] * len(protocols), strict=True)
    ]
    levels: dict[object, set[float]] = {}
    for key, protocol in zip(keys, protocols, strict=True):
        levels.setdefault(key, set()).add(protocol.get("contamination", 0.0))
    return [
        {"max_contamination": max(levels[key]), **protocol} if len(levels[key]) > 1 else dict(protocol)
        for key, protocol in zip(keys, protocols, strict=True)
    ]


@dataclass(frozen=True)
class Split:
    """The parts of a dataset. `*_rows` are row indices in the dataset, and a label of 1 marks an anomaly.

    The validation part is empty unless the protocol has a `validation_share`.
    """

    X_train: Floats
    y_train: Ints
    X_test: Floats
    y_test: Ints
    train_rows: Ints
    test_rows: Ints
    X_validation: Floats = field(default_factory=lambda: np.empty((0, 0)))
    y_validation: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    validation_rows: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    @property
    def copied_share(self) -> float:
        """The share of test rows that have an exact copy among the training rows."""
        # Distinct rows are numbered in order of first appearance, so the training rows come first.
        inverse, n = distinct_rows(np.vstack([self.X_train, self.X_test]))[1], len(self.X_train)
        return float(np.mean(inverse[n:] <= inverse[:n].max()))


def make_split(
    X: Floats, y: Ints, seed: int, protocol: Protocol | None = None, max_rows: int | None = None
) -> Split:
    """Split a dataset. Every part is shuffled, so that a row's position says nothing about its label.

    Parameters
    ----------
    X : array of shape (n, d)
    y : array of shape (n,)
        1 for an anomaly, 0 for a normal row.
    seed : int
    protocol : Protocol, optional
        The paper's by default.
    max_rows : int, optional
        The dataset's own cap, `Dataset.max_rows`. `protocol.max_rows` overrides it and `dte` ignores it.
    """
    protocol = protocol or Protocol()
    if protocol.anomaly_type:
        X, y = generate(X, y, protocol.anomaly_type, seed)
    generator = np.random.default_rng(seed)
    if protocol.setting == "dte":
        rows = _dte_rows(len(X), seed)
    else:
        rows = _shuffled_rows(X, y, protocol, protocol.max_rows or max_rows, generator)
    train, test = _divide(rows, y, protocol)
    train = generator.permutation(train)
    test = train if protocol.setting == "unsupervised" else generator.permutation(test)
    # Rows are only removed from here on, so that all points of a curve have the same test rows.
    train = _thin_training_rows(train, y, protocol)
    if len(train) < 2 or not (y[test] == 0).any() or (y.any() and not y[test].any()):
        switch = "train_share" if protocol.train_subsample == 1 else "train_subsample"
        raise InputError(
            f"Too few rows: the split leaves {len(train)} to train on, and {len(test)} to test on, "
            f"{y[test].sum()} of them anomalous. Use more data or another protocol.{switch}."
        )
    validation, test = _take_validation_rows(test, X, y, protocol.validation_share, seed)
    parts = [X[train], X[test], X[validation]]
    if protocol.scaling != "none":
        fitted_on = X[rows] if protocol.scaling == "zscore_all" else parts[0]
        scaling = fit_scaling(fitted_on, protocol.scaling.removesuffix("_all"))
        parts = [scaling(part) for part in parts]
    if protocol.irrelevant_ratio:
        noise = _noise_columns(parts[0], len(X), protocol.irrelevant_ratio, seed)
        parts = [np.c_[part, noise[at]] for part, at in zip(parts, (train, test, validation), strict=True)]
    return Split(parts[0], y[train], parts[1], y[test], train, test, parts[2], y[validation], validation)


def _shuffled_rows(
    X: Floats, y: Ints, protocol: Protocol, max_rows: int | None, generator: np.random.Generator
) -> Ints:
    """The indices of the rows that take part, in random order."""
    rows: Ints = generator.permutation(_first_copies(X) if protocol.drop_duplicates else len(X))
    if protocol.anomaly_cap is not None:
        anomalies = rows[y[rows] == 1]
        surplus = anomalies[_floor(protocol.anomaly_cap * (len(rows) - len(anomalies))) :]
        rows = generator.permutation(np.setdiff1d(rows, surplus))
    if max_rows is not None and len(rows) > max_rows:
        # In strict proportion, a sample of 10,000 rows would keep 3 of smtp's 30 anomalies.
        share = max(y[rows].mean(), _MIN_SAMPLED_ANOMALIES)
        n_anomalies = min(round(share * max_rows), int(y[rows].sum()))
        rows = generator.permutation(rows[_first_of_each_class(y[rows], max_rows - n_anomalies, n_anomalies)])
    return rows


def _dte_rows(n: int, seed: int) -> Ints:
    """DTE's draw, with NumPy's legacy generator. Small tables are drawn with replacement."""
    size = int(np.clip(n, *DTE_ROWS))
    return np.arange(n) if size == n else np.random.RandomState(seed).choice(n, size, replace=size > n)


def _divide(rows: Ints, y: Ints, protocol: Protocol) -> tuple[Ints, Ints]:
    """The training and test rows. The training rows include the anomalies held for `max_contamination`."""
    if protocol.setting == "unsupervised":
        return rows, rows
    if protocol.setting.startswith("holdout"):
        train, test = np.split(rows, [_floor(protocol.train_share * len(rows))])
        return (train[y[train] == 0] if protocol.setting == "holdout_clean" else train), test
    normal, anomalies = rows[y[rows] == 0], rows[y[rows] == 1]
    if protocol.setting == "dte":
        n_normal = round(len(normal) / 2)
    else:
        # The authors' loader takes one row more than half.
        n_normal = _floor(protocol.train_share * len(normal)) + 1
    highest = protocol.max_contamination or protocol.contamination
    n_mixed = _anomalies_for(highest, n_normal)
    if n_mixed and n_mixed >= len(anomalies):
        raise InputError(
            f"A protocol.contamination of {highest} puts {n_mixed} anomalies into training, but the dataset "
            f"has only {len(anomalies)}, and the test set needs one. Lower the highest level."
        )
    return (
        np.concatenate([normal[:n_normal], anomalies[:n_mixed]]),
        np.concatenate([normal[n_normal:], anomalies[n_mixed:]]),
    )


def _thin_training_rows(train: Ints, y: Ints, protocol: Protocol) -> Ints:
    """Apply `train_subsample`, and keep only as many anomalies as `contamination` asks for."""
    n_normal, n_anomalies = (round(protocol.train_subsample * n) for n in _class_sizes(y[train]))
    if protocol.setting == "one_class":
        n_anomalies = _anomalies_for(protocol.contamination, n_normal)
        if protocol.contamination and not n_anomalies:
            raise InputError(
                f"protocol.contamination={protocol.contamination} adds no anomaly to {n_normal} training "
                f"rows. One anomaly is a share of {1 / (n_normal + 1):.2g}: use at least that, or 0."
            )
    return train[_first_of_each_class(y[train], n_normal, n_anomalies)]


def _take_validation_rows(test: Ints, X: Floats, y: Ints, share: float, seed: int) -> tuple[Ints, Ints]:
    """The validation rows and the remaining test rows. Both get at least one row of each class.

    Identical rows stay on one side, because a copy would reveal a test row's label to whoever tunes.
    """
    if not share:
        return test[:0], test
    _, group, counts = distinct_rows(X[test])
    group = np.random.default_rng([seed, 2]).permutation(len(counts))[group]
    group_labels = (np.bincount(group, weights=y[test]) > 0).astype(np.int64)
    sizes = _class_sizes(group_labels)
    if min(sizes) < 2:
        raise InputError(
            f"A validation part needs 2 distinct normal rows and 2 distinct anomalies outside training, but "
            f"there are {sizes[0]} and {sizes[1]}. Use more data, or protocol.validation_share=0."
        )
    taken = _first_of_each_class(group_labels, *(min(max(round(share * n), 1), n - 1) for n in sizes))[group]
    return test[taken], test[~taken]


def _noise_columns(X_train: Floats, n_rows: int, ratio: float, seed: int) -> Floats:
    """Columns for all rows of the dataset, each drawn from the training values of a random real column.

    They have the scale and shape of real columns but say nothing about a row. A higher ratio only appends.
    """
    generator = np.random.default_rng([seed, 1])
    n_features = X_train.shape[1]
    count = math.ceil(round(ratio * n_features, 9))
    columns = [generator.choice(X_train[:, generator.integers(n_features)], n_rows) for _ in range(count)]
    return np.column_stack(columns)


def _anomalies_for(contamination: float, n_normal: int) -> int:
    return round(n_normal * contamination / (1 - contamination))


def _class_sizes(labels: Ints) -> tuple[int, int]:
    return int((labels == 0).sum()), int((labels == 1).sum())


def _first_of_each_class(labels: Ints, n_normal: int, n_anomalies: int) -> np.ndarray:
    """A mask of the first `n_normal` zeros and the first `n_anomalies` ones."""
    return np.where(labels == 1, np.cumsum(labels == 1) <= n_anomalies, np.cumsum(labels == 0) <= n_normal)


def _first_copies(X: Floats) -> Ints:
    return np.unique(distinct_rows(X)[1], return_index=True)[1]


def _floor(value: float) -> int:
    """Round down a product such as 0.29 * 100, which floating point puts just under 29."""
    return math.floor(round(value, 9))


def _bad_switch(name: str, value: object, expected: str) -> InputError:
    return InputError(f"protocol.{name}={value!r} cannot be used. Set it to {expected}.")
