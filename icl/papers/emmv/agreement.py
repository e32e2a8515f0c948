"""Count the pairs of detectors that a label-free criterion orders as the labels do."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from icl.core.arrays import Array, Floats


@dataclass(frozen=True)
class Count:
    """Per dataset: the pairs on which two orders agree, and the pairs that count."""

    agreed: Floats
    pairs: Floats

    def __str__(self) -> str:
        return f"{self.agreed.sum():.0f}/{self.pairs.sum():.0f}"

    @property
    def share(self) -> float:
        return float(self.agreed.sum() / self.pairs.sum())

    def interval(self) -> tuple[float, float]:
        """A 95 % bootstrap interval of `share`. It resamples datasets, whose pairs are not independent."""
        counted = np.flatnonzero(self.pairs)
        picks = np.random.default_rng(0).choice(counted, size=(10_000, len(counted)))
        low, high = np.quantile(
            self.agreed[picks].sum(axis=1) / self.pairs[picks].sum(axis=1), [0.025, 0.975]
        )
        return float(low), float(high)


#: Agreement with ROC, with PR, and with both where they agree.
Counts = tuple[Count, Count, Count]


def pair_orders(goodness: Floats) -> Floats:
    """From (datasets, methods), higher being better, to (datasets, pairs) of 1, -1, 0 for a tie, or NaN."""
    first, second = np.array(list(combinations(range(goodness.shape[1]), 2))).T
    return np.sign(goodness[:, first] - goodness[:, second])


def counts(criterion: Array, roc: Array, pr: Array) -> Counts:
    """From three results of `pair_orders`.

    A tie agrees with nothing, and a pair that the criterion cannot order (NaN) does not count.
    """

    def count(labelled: Array, among: Array) -> Count:
        among = among & ~np.isnan(criterion)
        return Count((among & (criterion == labelled) & (criterion != 0)).sum(axis=1), among.sum(axis=1))

    everywhere = np.ones(roc.shape, dtype=bool)
    return count(roc, everywhere), count(pr, everywhere), count(roc, (roc == pr) & (roc != 0))
