"""From the values of a table's columns to the finite matrix that a detector takes, and back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from icl.core.arrays import Array, Floats
from icl.io.dates import DAY
from icl.tabular.blanks import Guesser
from icl.tabular.columns import UNSEEN, Column
from icl.tabular.features import MAX_INDICATORS, DateFeature, Feature, LevelFeature, NumberFeature

_ORDINARY_VALUES = 1000
_COMPANY_FEATURES = 200


@dataclass(frozen=True)
class Part:
    """How one used column is encoded."""

    feature: Feature
    #: Values that training held, in order. Guesses and expectations are always among them.
    ordinary: Floats
    #: For a date that follows another closely, that column: the gap in days is what gets encoded.
    anchor: int | None = None

    def nearest(self, features: Floats) -> Floats:
        """The ordinary values whose features are closest to these."""
        return self.ordinary[KDTree(self.feature.transform(self.ordinary)).query(features)[1]]


class Encoder:
    """Values come from `ValueReader`, with one column for each of `columns`."""

    def __init__(
        self, columns: Sequence[Column], parts: list[Part], guesser: Guesser, marked: list[int]
    ) -> None:
        self.columns = list(columns)
        self.parts = parts
        self._guesser = guesser
        #: The columns whose blanks follow a pattern, and so get an indicator after the other features.
        self.marked = marked
        ends = np.cumsum([part.feature.transform(part.ordinary[:1]).shape[1] for part in parts]).tolist()
        self._spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        #: For each column, the features that it gives.
        self.groups = [list(range(span.start, span.stop)) for span in self._spans]
        for i, j in enumerate(marked):
            self.groups[j].append(ends[-1] + i)

    @classmethod
    def fit(cls, columns: Sequence[Column], values: Floats, date_horizon: float = 0.0) -> Self:
        anchors = _find_anchors(columns, values)
        values = _with_gaps(values, anchors)
        parts = _fit_parts(columns, values, anchors, date_horizon)
        X = _features(parts, values)
        encoder = cls(columns, parts, Guesser.fit(X), [])
        return cls(columns, parts, encoder._guesser, _patterned_blanks(values, X, encoder.groups))

    @property
    def feature_names(self) -> list[str]:
        names = {
            i: column.name if len(group) == 1 else f"{column.name}[{k}]"
            for column, group in zip(self.columns, self.groups, strict=True)
            for k, i in enumerate(group)
        }
        return [names[i] for i in sorted(names)]

    def as_seen(self, values: Floats) -> Floats:
        """The values as they are encoded: a stray is a blank, and an anchored date is a gap in days."""
        return _with_gaps(values, [part.anchor for part in self.parts])

    def transform(self, values: Floats) -> Floats:
        """Of shape (rows, features), and finite. Each row depends on its own values alone."""
        seen = self.as_seen(values)
        X = _features(self.parts, seen)
        blank = np.isnan(seen)
        if blank.any():
            X = self._guesser.fill(X)
            for j in np.flatnonzero(blank.any(axis=0)):
                part, at = self.parts[j], (blank[:, j], self._spans[j])
                # A real value, because half way between two categories or two counts is itself unheard of.
                X[at] = part.feature.transform(part.nearest(X[at]))
        return np.hstack([X, blank[:, self.marked]])

    def decode(self, X: Floats) -> Floats:
        """The ordinary values, as in `as_seen`, that rows of features stand for."""
        values = np.column_stack(
            [p.nearest(X[:, span]) for p, span in zip(self.parts, self._spans, strict=True)]
        )
        for j in self.marked:
            values[X[:, self.groups[j][-1]] > 0.5, j] = np.nan
        return values

    def novelties(self, values: Floats) -> Array:
        """(rows, columns) true for an unseen value in a closed category, and for a constant that moved."""
        novel = np.zeros(values.shape, dtype=bool)
        for j, column in enumerate(self.columns):
            if column.closed and column.has_levels:
                novel[:, j] = values[:, j] == UNSEEN
            elif column.closed and column.constant is not None:
                # Loose enough for a constant that went through single precision; dates are exact.
                tolerance = 0.5 if column.kind == "date" else 1e-7 * abs(column.constant)
                novel[:, j] = np.isfinite(values[:, j]) & (np.abs(values[:, j] - column.constant) > tolerance)
        return novel

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON-ready facts and arrays, from which `from_saved` builds an equal encoder."""
        arrays = {"mean": self._guesser.mean, "precision": self._guesser.precision}
        parts = []
        for j, part in enumerate(self.parts):
            arrays[f"{j}/ordinary"] = part.ordinary
            if isinstance(part.feature, LevelFeature):
                arrays[f"{j}/points"] = part.feature.points
            settings = {} if isinstance(part.feature, LevelFeature) else asdict(part.feature)
            parts.append({"anchor": part.anchor, "settings": settings})
        return {"parts": parts, "marked": self.marked}, arrays

    @classmethod
    def from_saved(cls, columns: Sequence[Column], facts: dict[str, Any], arrays: dict[str, Array]) -> Self:
        parts = []
        for j, (column, saved) in enumerate(zip(columns, facts["parts"], strict=True)):
            feature: Feature
            if column.has_levels:
                feature = LevelFeature(arrays[f"{j}/points"][np.arange(len(column.levels) + 1)])
            elif column.kind == "date" and saved["anchor"] is None:
                feature = DateFeature(**saved["settings"])
            else:
                feature = NumberFeature(**saved["settings"])
            ordinary, anchor = arrays[f"{j}/ordinary"].astype(float), saved["anchor"]
            sound = (
                np.isin(ordinary, range(len(column.levels))) if column.has_levels else abs(ordinary) < np.inf
            )
            if not sound.all() or (
                anchor is not None and (column.kind, columns[anchor].kind) != ("date", "date")
            ):
                raise ValueError("a column's encoding makes no sense")
            parts.append(Part(feature, ordinary, anchor))
        return cls(columns, parts, Guesser(arrays["mean"], arrays["precision"]), facts["marked"])


def _with_gaps(values: Floats, anchors: Sequence[int | None]) -> Floats:
    values = np.where(np.isfinite(values), values, np.nan)
    for j, anchor in enumerate(anchors):
        if anchor is not None:
            values[:, j] = (values[:, j] - values[:, anchor]) / DAY
    return values


def _features(parts: Sequence[Part], values: Floats) -> Floats:
    return np.hstack([part.feature.transform(column) for part, column in zip(parts, values.T, strict=True)])


def _known(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    return known if len(known) else np.zeros(1)


def _find_anchors(columns: Sequence[Column], values: Floats) -> list[int | None]:
    """A delivery date says little by itself; its distance from the order date says much."""

    def spread(column: Floats) -> float:
        return float(np.ptp(np.quantile(_known(column), [0.1, 0.9])))

    values = _with_gaps(values, [])
    dates = [j for j, column in enumerate(columns) if column.kind == "date"]
    anchors: list[int | None] = [None] * len(columns)
    free: list[int] = []
    for j in sorted(dates, key=lambda j: float(np.median(_known(values[:, j])))):
        for anchor in free:
            gaps = values[:, j] - values[:, anchor]
            if 2 * np.isfinite(gaps).sum() > np.isfinite(values[:, j]).sum() and (
                spread(gaps) < spread(values[:, j]) / 2
            ):
                anchors[j] = anchor
                break
        else:
            free.append(j)
    return anchors


def _fit_parts(
    columns: Sequence[Column], values: Floats, anchors: list[int | None], horizon: float
) -> list[Part]:
    parts = []
    crowded = []
    for j, column in enumerate(columns):
        known = _known(values[:, j])
        ordinary = np.unique(known)
        feature: Feature
        if column.has_levels:
            counts = np.bincount(known.astype(int), minlength=len(column.levels)).astype(float)
            if len(ordinary) > MAX_INDICATORS:
                crowded.append(j)
                counts[3 * MAX_INDICATORS :] = 0
            feature = LevelFeature.indicators(counts)
        else:
            is_moment = column.kind == "date" and anchors[j] is None
            feature = DateFeature.fit(known, horizon) if is_moment else NumberFeature.fit(known)
            if len(ordinary) > _ORDINARY_VALUES:
                ordinary = np.unique(
                    np.quantile(known, np.linspace(0, 1, _ORDINARY_VALUES), method="nearest")
                )
        parts.append(Part(feature, ordinary, anchors[j]))

    # Until now a crowded category has had indicators for its commonest values, as company for the others.
    first_draft = list(parts)
    for j in crowded:
        company: list[Floats] = [np.empty((len(values), 0))]
        width = 0
        for k in sorted(range(len(parts)), key=crowded.__contains__):
            if k != j and width < _COMPANY_FEATURES:
                company.append(first_draft[k].feature.transform(values[:, k]))
                width += company[-1].shape[1]
        feature = LevelFeature.by_company(values[:, j], len(columns[j].levels), np.hstack(company))
        parts[j] = Part(feature, parts[j].ordinary)
    return parts


def _patterned_blanks(values: Floats, X: Floats, groups: list[list[int]]) -> list[int]:
    """The columns whose blanks another column predicts, as a status predicts that of a shipping date."""
    step = 1 + len(X) // 5000
    X, blank = np.clip(np.nan_to_num(X[::step]), -4, 4), np.isnan(values[::step])
    X -= X.mean(axis=0)
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-12)
    marked = []
    for j in np.flatnonzero((blank.sum(axis=0) >= 10) & (blank.mean(axis=0) < 1)):
        pattern = blank[:, j] - blank[:, j].mean()
        correlations = np.abs(pattern @ X) / np.linalg.norm(pattern)
        correlations[groups[j]] = 0
        if correlations.max() > 0.7:
            marked.append(int(j))
    return marked
