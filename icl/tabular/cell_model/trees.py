"""LightGBM's part: what a linear fit and group medians leave, and how large the residuals are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from icl.core.arrays import Floats
from icl.core.errors import IclError

try:
    import lightgbm
except OSError as error:
    raise IclError(
        "LightGBM needs the OpenMP library. Install it with `brew install libomp` on macOS or "
        "`apt install libgomp1` on Debian, or choose --method icl_plus."
    ) from error

FOLDS = 3
# Columns are fitted side by side, so one thread each gives the same trees on any machine.
_COMMON = {"num_threads": 1, "verbose": -1, "force_col_wise": True, "max_bin": 127, "min_data_per_group": 10}
_MEAN = {"objective": "huber", "num_leaves": 24, "learning_rate": 0.2, "min_data_in_leaf": 10}
_SIZE = {"objective": "gamma", "num_leaves": 8, "learning_rate": 0.3, "min_data_in_leaf": 30}


@dataclass(frozen=True)
class Trees:
    #: LightGBM's own text format.
    text: str
    #: The unit of the target.
    unit: float

    @cached_property
    def _booster(self) -> Any:
        return lightgbm.Booster(model_str=self.text)

    def __call__(self, features: Floats) -> Floats:
        return self.unit * self._booster.predict(features, num_threads=1)

    @classmethod
    def for_residuals(
        cls, features: Floats, categories: list[int], residuals: Floats, unit: float
    ) -> tuple[Self | None, Floats]:
        """The first fold's trees, and each row's out-of-fold prediction; none if they do not help.

        The rows come in random order. New rows meet one fold's trees too, so the calibration holds for them.
        """
        target = np.clip(residuals / unit, -1e3, 1e3)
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
                if after > 0.97 * before:
                    return None, np.zeros(len(target))
                first = cls(booster.model_to_string(), unit)
        return first, unit * predictions

    @classmethod
    def for_sizes(cls, features: Floats, categories: list[int], sizes: Floats) -> Self:
        """Trees for the mean of the positive `sizes`."""
        unit = float(sizes.mean())
        data = lightgbm.Dataset(features, sizes / unit, categorical_feature=categories)
        settings = _COMMON | _SIZE | {"min_gain_to_split": 6, "max_delta_step": 2}
        return cls(lightgbm.train(settings, data, 20).model_to_string(), unit)
