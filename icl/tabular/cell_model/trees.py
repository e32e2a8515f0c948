"""Boosted trees. LightGBM grows them; NumPy evaluates them, so no native parser ever reads a model file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from icl.core.arrays import Array, Floats, Ints
from icl.core.errors import IclError
from icl.tabular.cell_model.constants import TREE_GAIN

FOLDS = 3
# Columns are fitted side by side, so one thread each gives the same trees on any machine.
_COMMON = {"num_threads": 1, "verbose": -1, "force_col_wise": True, "max_bin": 127, "min_data_per_group": 10}
# Sorting all rows to find the bins would take longer than growing the trees.
_COMMON["bin_construct_sample_cnt"] = 5000
_MEAN = {"objective": "huber", "num_leaves": 24, "learning_rate": 0.2, "min_data_in_leaf": 10}
_SIZE = {"objective": "gamma", "num_leaves": 8, "learning_rate": 0.3, "min_data_in_leaf": 30}
_LEAVES, LEVELS, _MOST_TREES, _ROWS_AT_ONCE = 32, 256, 100, 4096


@dataclass(frozen=True)
class Trees:
    """Trees in the layout of QuickScorer (Lucchese et al., 2015), which has no links that could loop.

    A split that sends a row right rules out the leaves on its left. The row ends in the first remaining leaf.
    """

    #: For each split: its tree, its feature, and a bit for each leaf on its left.
    tree: Ints
    feature: Ints
    left_leaves: Array
    #: A number goes left up to the threshold. That is NaN for a category, which goes left if its bit is set.
    threshold: Floats
    left_levels: Array
    blank_left: Array
    #: Of shape (trees, 32). The prediction is `unit` times the leaves' sum, or times its exponential.
    leaves: Floats
    unit: float
    is_log: bool

    def __post_init__(self) -> None:
        splits = (self.tree, self.feature, self.left_leaves, self.threshold, self.blank_left)
        if not (
            all(part.shape == self.tree.shape[:1] for part in splits)
            and self.left_levels.shape == (np.isnan(self.threshold).sum(), LEVELS // 8)
            and self.leaves.shape[1:] == (_LEAVES,)
            and len(self.tree) < _LEAVES * len(self.leaves) <= _LEAVES * _MOST_TREES
            and np.isfinite(self.leaves).all()
            and ((self.tree >= 0) & (self.tree < len(self.leaves)) & (self.feature >= 0)).all()
            and (self.left_leaves < 2 ** (_LEAVES - 1)).all()
        ):
            raise ValueError("its trees do not fit together")

    def __call__(self, features: Floats) -> Floats:
        total, starts = np.empty(len(features)), _LEAVES * np.arange(len(self.leaves)) - 127
        for start in range(0, len(features), _ROWS_AT_ONCE):
            part = features[start : start + _ROWS_AT_ONCE]
            remaining = np.full((len(part), len(self.leaves)), 2**_LEAVES - 1, dtype=np.uint32)
            for j, edges, table in self._tables:
                remaining &= table.take(np.searchsorted(edges, part[:, j]), axis=0)
            # x & -x keeps the lowest bit, whose position is then the exponent of a float.
            first = (remaining & -remaining).astype(np.float32).view(np.int32) >> 23
            total[start : start + len(part)] = self.leaves.take(starts + first).sum(axis=1)
        return self.unit * (np.exp(total) if self.is_log else total)

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Array]]:
        """For each feature, the edges of its bins, and the leaves that remain for each bin and tree."""
        tables, is_category = [], np.isnan(self.threshold)
        for j in np.unique(self.feature).tolist():
            at = self.feature == j
            if is_category[at].any():
                edges = np.r_[np.arange(LEVELS + 1) - 0.5, np.inf]
                bits = np.unpackbits(self.left_levels[at[is_category]], axis=1, bitorder="little")
                goes_right = np.pad(bits, ((0, 0), (1, 1))) == 0
            else:
                edges = np.unique(np.r_[self.threshold[at], np.inf])
                goes_right = edges > self.threshold[at, None]
            # NaN sorts after infinity, so a blank has the last bin.
            ruled_out = np.column_stack([goes_right, self.blank_left[at] == 0]) * self.left_leaves[at, None]
            table = np.zeros((len(self.leaves), len(edges) + 1), dtype=np.uint32)
            np.bitwise_or.at(table, self.tree[at], ruled_out)
            tables.append((j, edges, np.ascontiguousarray(~table.T)))
        return tables

    @classmethod
    def parse(cls, text: str, unit: float) -> Self:
        """From LightGBM's text format, which is also what model files of format 2 hold."""
        header, *blocks = text.partition("end of trees")[0].split("\nTree=", _MOST_TREES)
        splits: list[tuple[int, int, int, float, bool]] = []
        leaves, levels = np.zeros((len(blocks), _LEAVES)), []
        for t, block in enumerate(blocks):
            lines = (line.partition("=") for line in block.splitlines())
            tree = {name: numbers.split() for name, _, numbers in lines}
            spans: dict[int, range] = {}
            leaf_order = _number_leaves(tree, 0 if tree["split_feature"] else -1, spans, [])
            leaves[t, : len(leaf_order)] = [float(tree["leaf_value"][leaf]) for leaf in leaf_order]
            for node, span in spans.items():
                kind, threshold = int(tree["decision_type"][node]), float(tree["threshold"][node])
                # Bit 0 marks a category, bit 1 sends blanks left, and bit 3 says that training had blanks.
                blank_left = not kind & 1 and bool(kind & 2 if kind & 8 else threshold >= 0)
                if kind & 1:
                    low, high = map(int, tree["cat_boundaries"][int(threshold) :][:2])
                    words = np.array(tree["cat_threshold"][low:high], dtype="<u4")
                    levels.append(np.pad(words, (0, LEVELS // 32 - len(words))).view(np.uint8))
                mask, feature = sum(1 << leaf for leaf in span), int(tree["split_feature"][node])
                splits.append((t, feature, mask, np.nan if kind & 1 else threshold, blank_left))
        table = np.array(splits, dtype="i2,i2,u4,f8,?")
        left_levels = np.array(levels, dtype=np.uint8).reshape(-1, LEVELS // 8)
        parts = table["f0"], table["f1"], table["f2"], table["f3"], left_levels, table["f4"]
        return cls(*parts, leaves, float(unit), "objective=gamma" in header)

    @classmethod
    def for_residuals(
        cls, features: Floats, categories: list[int], residuals: Floats, unit: float
    ) -> tuple[Self | None, Floats]:
        """The first fold's trees, and each row's out-of-fold prediction; none if they do not help.

        The rows come in random order. New rows meet one fold's trees too, so the calibration holds for them.
        """
        target, lightgbm = np.clip(residuals / unit, -1e3, 1e3), _lightgbm()
        data = lightgbm.Dataset(features, target, categorical_feature=categories, params=_COMMON | _MEAN)
        settings = _COMMON | _MEAN | {"min_gain_to_split": 0.5}
        folds = np.arange(len(target)) % FOLDS
        predictions = np.zeros(len(target))
        for fold in range(FOLDS):
            booster = lightgbm.train(settings, data.subset(np.flatnonzero(folds != fold).tolist()), 40)
            held_out = folds == fold
            predictions[held_out] = booster.predict(features[held_out], num_threads=1)
            if fold == 0:
                before, after = (np.log1p(3 * np.abs(target - p)[held_out]).mean() for p in (0, predictions))
                if after > (1 - TREE_GAIN) * before:
                    return None, np.zeros(len(target))
                first = cls.parse(booster.model_to_string(), unit)
        return first, unit * predictions

    @classmethod
    def for_sizes(cls, features: Floats, categories: list[int], sizes: Floats) -> Self:
        """Trees for the mean of the positive `sizes`."""
        unit, lightgbm = float(sizes.mean()), _lightgbm()
        data = lightgbm.Dataset(features, sizes / unit, categorical_feature=categories)
        settings = _COMMON | _SIZE | {"min_gain_to_split": 6, "max_delta_step": 2}
        return cls.parse(lightgbm.train(settings, data, 20).model_to_string(), unit)


def _number_leaves(
    tree: dict[str, list[str]], node: int, spans: dict[int, range], seen: list[int]
) -> list[int]:
    """The leaves from left to right. `spans` gets the positions of those on the left of each split."""
    if node in spans or len(spans) >= _LEAVES:
        raise ValueError("a tree loops or is too large")
    if node < 0:
        return [*seen, ~node]
    spans[node] = range(0)
    after_left = _number_leaves(tree, int(tree["left_child"][node]), spans, seen)
    spans[node] = range(len(seen), len(after_left))
    return _number_leaves(tree, int(tree["right_child"][node]), spans, after_left)


def _lightgbm() -> Any:
    """Imported only to fit, since it loads an OpenMP runtime of its own."""
    try:
        import lightgbm
    except OSError as error:
        raise IclError(
            "LightGBM needs the OpenMP library. Install it with `brew install libomp` on macOS or "
            "`apt install libgomp1` on Debian, or choose --method icl_plus."
        ) from error
    return lightgbm
