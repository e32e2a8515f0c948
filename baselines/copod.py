"""COPOD: Li, Zhao, Botta, Ionescu and Hu, "Copula-Based Outlier Detection" (ICDM 2020)."""

from typing import Any

import numpy as np

from icl.baselines.ecdf import TailMethod
from icl.core.arrays import Floats


class COPOD(TailMethod):
    """Per column, the larger of the skewed tail and the mean of both tails. See `TailMethod`."""

    def _combine(self, left: Floats, right: Floats, skewed: Floats) -> Floats:
        return np.maximum(skewed, (left + right) / 2)

    def _pyod_model(self) -> Any:
        from pyod.models import copod

        return copod.COPOD()
