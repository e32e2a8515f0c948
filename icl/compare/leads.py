"""Does one method lead another? The one estimate, test and answer, for these datasets or for others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from icl.core.arrays import Floats
from icl.core.errors import unknown_name
from icl.core.wording import counted
from icl.evaluation.significance import ALPHA, FEWEST_DATASETS, Paired, bootstrap_interval, holm, wilcoxon
from icl.render.labels import split_range

#: "datasets" asks about datasets like these, and "splits" about these very datasets.
Over = Literal["datasets", "splits"]
Reading = Literal["ahead", "behind", "not significant", "too few runs"]
#: Fewer splits say too little about a dataset's spread.
FEWEST_SPLITS = 3


@dataclass(frozen=True)
class Estimate:
    """A mean with equal weight for each dataset, its 95% interval, and a two-sided test against 0."""

    over: Over
    mean: float
    #: Infinite if the runs are too few.
    low: float
    high: float
    #: Wilcoxon's over datasets, or Student's over splits. `p` is corrected for a family of `tests`.
    p: float
    raw_p: float
    #: One value for each dataset, or for each split.
    values: Floats = field(compare=False)
    datasets: int
    min_splits: int
    max_splits: int
    tests: int = 1

    @cached_property
    def test(self) -> Paired:
        """Wilcoxon's test of `values`. It is slow for hundreds of splits, so it waits until it is needed."""
        return wilcoxon(self.values, np.zeros_like(self.values))

    @property
    def has_interval(self) -> bool:
        return bool(np.isfinite(self.low))

    @property
    def reading(self) -> Reading:
        """The answer to "does the first lead the second?"."""
        by_ranks = self.over == "datasets"
        if self.p < ALPHA:
            return "ahead" if (self.test.ahead if by_ranks else self.mean > 0) else "behind"
        could_tell = self.test.smallest_p * self.tests < ALPHA if by_ranks else self.has_interval
        return "not significant" if could_tell else "too few runs"

    @property
    def basis(self) -> str:
        """The runs behind it, as in "6 datasets, 3 to 5 splits"."""
        splits = split_range([self.min_splits, self.max_splits])
        return splits if self.datasets == 1 else f"{counted(self.datasets, 'dataset')}, {splits}"

    def interval(self, form: str = "+.1f") -> str | None:
        return f"{self.low:{form}} to {self.high:{form}}" if self.has_interval else None


def estimate(samples: Mapping[str, ArrayLike] | pd.DataFrame, over: Over) -> Estimate | None:
    """Estimate the mean of any values, such as paired differences. None if there are none.

    Parameters
    ----------
    samples : dict or DataFrame
        For each dataset, or in each row, one value for each split. NaN is a gap.
    over : "datasets" or "splits"
        What is taken to be a random sample.
    """
    if over not in ("datasets", "splits"):
        raise unknown_name("value of over", over, ("datasets", "splits"))
    rows = samples.to_numpy(float) if isinstance(samples, pd.DataFrame) else samples.values()
    arrays = [np.asarray(row, dtype=float) for row in rows]
    present = [values for row in arrays if len(values := row[~np.isnan(row)])]
    if not present:
        return None
    means, sizes = np.array([values.mean() for values in present]), [len(values) for values in present]
    if over == "splits":
        values, (low, high, p) = np.concatenate(present), _student(present)
    else:
        values, p = means, wilcoxon(means, np.zeros_like(means)).p
        low, high = bootstrap_interval(means) if len(means) >= FEWEST_DATASETS else (-np.inf, np.inf)
    return Estimate(over, float(means.mean()), low, high, p, p, values, len(means), min(sizes), max(sizes))


def corrected(family: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """The estimates, with Holm's correction for having tested them all."""
    adjusted = holm([found.raw_p for found in family.values()]).tolist()
    return {
        name: replace(found, p=p, tests=len(family))
        for (name, found), p in zip(family.items(), adjusted, strict=True)
    }


def _student(samples: list[Floats]) -> tuple[float, float, float]:
    """The interval and p of the mean of the samples' means, with Welch's degrees of freedom."""
    sizes = np.array([len(values) for values in samples])
    is_known = sizes >= FEWEST_SPLITS
    if not is_known.any():
        return -np.inf, np.inf, 1.0
    mean = float(np.mean([values.mean() for values in samples]))
    variances = np.array([values.var(ddof=1) for values in samples if len(values) >= FEWEST_SPLITS])
    # A dataset with too few splits takes the mean of the others' variances, which adds to their weights.
    weights = 1 / sizes[is_known] + (1 / sizes[~is_known]).sum() / is_known.sum()
    terms = weights * variances / len(samples) ** 2
    if (error := np.sqrt(terms.sum())) < 1e-9:
        return mean, mean, float(abs(mean) < 1e-9)
    freedom = terms.sum() ** 2 / (terms**2 / (sizes[is_known] - 1)).sum()
    half = float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2) * error)
    return mean - half, mean + half, float(2 * scipy.special.stdtr(freedom, -abs(mean) / error))
