"""ECOD: Li, Zhao, Hu, Botta, Ionescu and Chen, outliers by empirical distribution functions (TKDE 2022)."""

from typing import Any

import numpy as np

from icl.baselines.ecdf import TailMethod
from icl.core.arrays import Floats


class ECOD(TailMethod):
    """Per column, the largest of the skewed, the left and the right tail. See `TailMethod`."""

    def _combine(self, left: Floats, right: Floats, skewed: Floats) -> Floats:
        return np.maximum(skewed, np.maximum(left, right))

    def _pyod_model(self) -> Any:
        from pyod.models import ecod

        return ecod.ECOD()
