"""Several methods on several datasets, under one protocol: what every leaderboard and test starts from."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl.core.methods import method_label
from icl.harness.experiment import Experiment
from icl.harness.methods import Method
from icl.harness.record import Record
from icl.report import published
from icl.report.render.labels import assignments, count_range
from icl.report.render.outputs import Score
from icl.report.results import Results, in_paper_order

#: The project's own method. It joins a comparison of the paper's wherever it has runs.
EXTRA_METHOD = "icl_plus"


@dataclass(frozen=True, eq=False)
class Contender:
    """One column of a comparison: a method with its settings and protocol, and where its runs are."""

    results: Results
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    protocol: Mapping[str, Any] = field(default_factory=dict)
    #: Whose runs these are, when a comparison draws on two sources.
    origin: str = ""
    _scores: dict[tuple[str, str], Score] = field(default_factory=dict, init=False, repr=False)

    @property
    def label(self) -> str:
        origin = f"[{self.origin}]" if self.origin else ""
        return " ".join(filter(None, [method_label(self.method), assignments(self.settings), origin]))

    @property
    def in_paper(self) -> bool:
        """Whether the paper's tables have this very column."""
        return self.method in published.METHODS and not self.settings and not self.protocol

    def datasets(self) -> list[str]:
        return self.results.datasets(self.method, self.settings, self.protocol)

    def runs(self, dataset: str) -> list[Record]:
        return self.results.runs(dataset, self.method, self.settings, self.protocol)

    def values(self, dataset: str, metric: str) -> dict[int, float]:
        return self.results.values(dataset, self.method, self.settings, self.protocol, metric)

    def score(self, dataset: str, metric: str) -> Score:
        """A cell, with the value in Table 2, 3 or 6 if the paper has this column."""
        if (dataset, metric) not in self._scores:
            paper = published.cell(dataset, self.method, metric) if self.in_paper else None
            score = self.results.score(dataset, self.method, self.settings, self.protocol, metric, paper)
            self._scores[dataset, metric] = score
        return self._scores[dataset, metric]

    def paired(self, other: "Contender", dataset: str, metric: str) -> tuple[list[float], list[float]]:
        """Both contenders' values on the splits that both have run."""
        ours, theirs = self.values(dataset, metric), other.values(dataset, metric)
        seeds = [seed for seed in ours if seed in theirs]
        return [ours[seed] for seed in seeds], [theirs[seed] for seed in seeds]


@dataclass(frozen=True)
class Comparison:
    """One metric for each contender on each dataset."""

    contenders: Sequence[Contender]
    datasets: Sequence[str]
    metric: str = "f1"

    @classmethod
    def of(cls, experiment: Experiment, results: Results, metric: str = "f1") -> "Comparison":
        """An experiment's methods on its datasets, and ICL+ if it has runs there."""
        contenders = {contender.label: contender for _, contender in planned(experiment, results)}
        extra = Contender(results, EXTRA_METHOD, protocol=protocol_of(experiment))
        if set(extra.datasets()) & set(experiment.datasets):
            contenders.setdefault(extra.label, extra)
        return cls(list(contenders.values()), in_paper_order(experiment.datasets), metric)

    @classmethod
    def as_in_paper(cls, results: Results, methods: Iterable[str], metric: str = "f1") -> "Comparison":
        """Methods at their defaults, on the paper's datasets and under its protocol."""
        return cls([Contender(results, method) for method in methods], published.DATASETS, metric)

    @cached_property
    def scores(self) -> list[list[Score]]:
        """The cells, a row for each dataset, with the paper's values where it has them."""
        return [[column.score(name, self.metric) for column in self.contenders] for name in self.datasets]

    @cached_property
    def means(self) -> NDArray[np.float64]:
        """Shape (datasets, contenders); NaN is a gap."""
        means = [[score.mean for score in row] for row in self.scores]
        return np.array(means, dtype=float).reshape(len(self.datasets), len(self.contenders))

    @property
    def paper_means(self) -> NDArray[np.float64]:
        """The paper's values in the shape of `means`; NaN where it has none."""
        means = [[score.paper for score in row] for row in self.scores]
        return np.array(means, dtype=float).reshape(self.means.shape)

    @property
    def labels(self) -> list[str]:
        return [contender.label for contender in self.contenders]

    @property
    def split_counts(self) -> str:
        """The range of the cells' numbers of splits, in words."""
        counts = [score.splits for row in self.scores for score in row if score.splits] or [0]
        return count_range(counts, "split")

    def columns_of(self, method: str) -> list[Contender]:
        """The contenders of this method that have a run."""
        return [contender for contender in self.started().contenders if contender.method == method]

    def among(self, contenders: Iterable[Contender]) -> "Comparison":
        return replace(self, contenders=list(contenders))

    def started(self) -> "Comparison":
        """Without the contenders that have no run."""
        return self.among(itertools.compress(self.contenders, np.isfinite(self.means).sum(axis=0)))

    def complete(self) -> "Comparison":
        """Without the datasets that have a gap."""
        is_complete = [row.size > 0 and not np.isnan(row).any() for row in self.means]
        return replace(self, datasets=list(itertools.compress(self.datasets, is_complete)))

    def lacking(self) -> int:
        """How many of the paper's obtainable datasets have a gap here that the paper does not share."""
        return sum(
            not any(c.in_paper and published.is_not_available(name, c.method) for c in self.contenders)
            for name in published.OBTAINED.intersection(self.datasets).difference(self.complete().datasets)
        )

    def covering(self, datasets: Sequence[str]) -> "Comparison":
        """On these datasets, the contenders that have run on all of them."""
        contenders = [c for c in self.contenders if set(datasets) <= set(c.datasets())]
        return replace(self, contenders=contenders, datasets=datasets)

    def largest_block(self, keep: Sequence[Contender] = ()) -> "Comparison":
        """A comparison without gaps that has as many cells as dropping the sparsest columns can give.

        Only coverage decides, never a score. The contenders in `keep` stay.
        """
        present = ~np.isnan(self.means)
        order = sorted(
            range(len(self.contenders)),
            key=lambda column: (self.contenders[column] not in keep, -present[:, column].sum()),
        )
        sizes = range(len(order), max(len(keep), min(2, len(order))) - 1, -1)
        size = max(sizes, key=lambda size: size * present[:, order[:size]].all(axis=1).sum(), default=0)
        return self.among(self.contenders[column] for column in sorted(order[:size])).complete()


def planned(experiment: Experiment, results: Results) -> list[tuple[Sequence[str], Contender]]:
    """Each method and setting that an experiment lists, with the datasets it lists it for."""
    found: list[tuple[Sequence[str], Contender]] = []
    for block in experiment.blocks:
        for method, values in itertools.product(block.methods, itertools.product(*block.settings.values())):
            point = dict(zip(block.settings, values, strict=True))
            # As `Block.runs` names them: a default may be the constructor's rather than the file's.
            settings = Method.named(method).changes(point) if point else {}
            found.append((block.datasets, Contender(results, method, settings, block.protocol)))
    return found


def protocol_of(experiment: Experiment) -> Mapping[str, Any]:
    """The switches of an experiment whose blocks share one protocol."""
    return experiment.blocks[0].protocol if experiment.blocks else {}
