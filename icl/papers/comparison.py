"""Several methods on several datasets, under one protocol: what every leaderboard and test starts from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.papers import printed as papers
from icl.papers.variant import MethodVariant
from icl.render.labels import split_range
from icl.render.outputs import Score


@dataclass(frozen=True)
class Comparison:
    """One metric for each variant on each dataset."""

    variants: Sequence[MethodVariant]
    datasets: Sequence[str] = papers.DATASETS
    metric: str = "f1"

    @cached_property
    def scores(self) -> list[list[Score]]:
        """The cells, a row for each dataset."""
        return [[variant.score(name, self.metric) for variant in self.variants] for name in self.datasets]

    @cached_property
    def means(self) -> Floats:
        """Shape (datasets, variants); NaN is a gap."""
        return self._matrix("mean")

    @cached_property
    def paper_means(self) -> Floats:
        """The paper's values in the shape of `means`; NaN where it has none."""
        return self._matrix("paper")

    @property
    def labels(self) -> list[str]:
        return [variant.label for variant in self.variants]

    @property
    def split_counts(self) -> str:
        """The range of the cells' numbers of splits, in words."""
        return split_range(score.splits for row in self.scores for score in row)

    def frame(self, paper: bool = False) -> pd.DataFrame:
        """`means` or `paper_means`, with their datasets and labels."""
        return pd.DataFrame(self.paper_means if paper else self.means, list(self.datasets), self.labels)

    def among(self, variants: Iterable[MethodVariant]) -> "Comparison":
        return replace(self, variants=list(variants))

    def started(self) -> "Comparison":
        """Without the variants that have no run."""
        return self.among(compress(self.variants, np.isfinite(self.means).sum(axis=0)))

    def printed(self) -> "Comparison":
        """Without the variants for which the paper has no value."""
        return self.among(compress(self.variants, np.isfinite(self.paper_means).sum(axis=0)))

    def complete(self, paper_too: bool = False) -> "Comparison":
        """Without the datasets that have a gap, in our values or also in the paper's."""
        cells = self.means + self.paper_means if paper_too else self.means
        is_complete = [row.size > 0 and np.isfinite(row).all() for row in cells]
        return replace(self, datasets=list(compress(self.datasets, is_complete)))

    def covering(self, datasets: Sequence[str]) -> "Comparison":
        """On these datasets, the variants that have run on all of them."""
        variants = [v for v in self.variants if all(v.values(name, self.metric) for name in datasets)]
        return Comparison(variants, datasets, self.metric)

    def lacking(self) -> int:
        """How many of the paper's obtainable datasets have a gap here that the paper does not share."""
        return sum(
            all(variant.score(name).paper_mark != papers.NOT_AVAILABLE for variant in self.variants)
            for name in papers.OBTAINED.intersection(self.datasets).difference(self.complete().datasets)
        )

    def largest_block(self, keep: Sequence[MethodVariant] = ()) -> "Comparison":
        """A comparison without gaps that has as many cells as dropping the sparsest columns can give.

        Only coverage decides, never a score. The variants in `keep` stay.
        """
        present = ~np.isnan(self.means)
        order = sorted(
            range(len(self.variants)),
            key=lambda column: (self.variants[column] not in keep, -present[:, column].sum()),
        )
        sizes = range(len(order), max(len(keep), min(2, len(order))) - 1, -1)
        size = max(sizes, key=lambda size: size * present[:, order[:size]].all(axis=1).sum(), default=0)
        return self.among(self.variants[column] for column in sorted(order[:size])).complete()

    def _matrix(self, field: str) -> Floats:
        values = [[getattr(score, field) for score in row] for row in self.scores]
        return np.array(values, dtype=float).reshape(len(self.datasets), len(self.variants))
