"""One metric of many runs as an array of datasets by seeds by methods, and the one rule for its gaps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from icl import datasets as catalogue
from icl.compare.leads import Estimate, Over, corrected, estimate
from icl.core.arrays import Floats
from icl.core.errors import InputError, unknown_name
from icl.core.methods import method_label
from icl.render.labels import METRICS, is_shipped, printable, split_range, with_maths
from icl.render.outputs import FAILED, SUBSAMPLED, Score

#: By dataset, method and metric.
Cells = Mapping[tuple[str, str, str], Score]


@dataclass(frozen=True, eq=False)
class Scores:
    """What every comparison starts from. Higher is better, and no missing run is ever filled in."""

    #: The rows that `values` is made of. The column `name` holds their entry of `methods`.
    runs: pd.DataFrame
    metric: str
    datasets: list[str]
    methods: list[str]
    #: No two methods have the same label.
    labels: Mapping[str, str]
    #: Somebody else's values, which tables show beside ours.
    reported: Cells = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        runs: pd.DataFrame,
        metric: str = "f1",
        *,
        datasets: Iterable[str] | None = None,
        methods: Iterable[str] | None = None,
        by: str = "name",
        labels: Mapping[str, str] | None = None,
        reported: Cells | None = None,
    ) -> "Scores":
        """Arrange runs of one protocol.

        Parameters
        ----------
        runs : DataFrame
            With the columns `dataset`, `seed`, `metric` and `by`.
        metric : str
        datasets, methods : list of str, optional
            Those to keep, in order, whether or not they have runs. By default all that have.
        by : str
            The column that tells methods apart. The default is the method with its settings.
        labels : dict, optional
            How to print each method.
        reported : dict, optional
            By dataset, method and metric, a `Score` with a paper's values.
        """
        if "name" not in runs and "method" in runs:
            runs = runs.assign(
                name=(runs.method + " " + runs.get("variant", "")).fillna(runs.method).str.strip()
            )
        runs = runs.assign(name=runs[by], failed=runs.get("failed", False), stored=runs.get("stored", False))
        if methods is not None:
            runs = runs[runs.name.isin(methods := list(dict.fromkeys(methods)))]
        datasets = in_order(runs.dataset) if datasets is None else list(dict.fromkeys(datasets))
        runs = runs[runs.dataset.isin(datasets)]
        methods = sorted(runs.name.unique()) if methods is None else list(methods)
        if len(repeated := runs[runs.duplicated(["dataset", "seed", "name"])]):
            dataset, seed, name = repeated.iloc[0][["dataset", "seed", "name"]]
            raise InputError(
                f"{name} has two runs on {dataset}, seed {seed}. Select one protocol and one variant first."
            )
        return cls(runs, metric, datasets, methods, _labels(methods, labels or {}), reported or {})

    @classmethod
    def from_means(cls, means: pd.DataFrame, metric: str = "") -> "Scores":
        """From one value for each dataset (row) and method (column), such as ranks or a paper's table."""
        cells = pd.MultiIndex.from_product([means.index, means.columns], names=["dataset", "name"])
        runs = pd.DataFrame({"seed": 0, metric: means.to_numpy(float).ravel()}, cells).reset_index()
        return cls.of(runs, metric, datasets=means.index, methods=means.columns)

    @cached_property
    def seeds(self) -> list[int]:
        return sorted(self.runs.seed.unique().tolist())

    @cached_property
    def values(self) -> Floats:
        """Shape (datasets, seeds, methods), with NaN for a missing run."""
        axes = {
            "dataset": pd.Index(self.datasets),
            "seed": pd.Index(self.seeds),
            "name": pd.Index(self.methods),
        }
        values = np.full([len(axis) for axis in axes.values()], np.nan)
        if self.metric in self.runs and len(self.runs):
            places = tuple(axis.get_indexer(self.runs[column]) for column, axis in axes.items())
            values[places] = self.runs[self.metric].to_numpy(float)
        return values

    @cached_property
    def splits(self) -> pd.DataFrame:
        """The number of runs: a row for each dataset, a column for each method."""
        return pd.DataFrame((~np.isnan(self.values)).sum(axis=1), self.datasets, self.methods)

    @cached_property
    def means(self) -> pd.DataFrame:
        """The mean over splits, in the shape of `splits`."""
        return np.nansum(self.values, axis=1) / self.splits.where(self.splits > 0)

    @cached_property
    def reported_means(self) -> pd.DataFrame:
        cells = [[self._theirs(d, m).paper for m in self.methods] for d in self.datasets]
        return pd.DataFrame(cells, self.datasets, self.methods, dtype=float)

    @property
    def metric_label(self) -> str:
        return METRICS.get(self.metric, self.metric)

    @property
    def split_counts(self) -> str:
        """As in "1 to 20 splits"."""
        return split_range(self.splits.to_numpy().ravel().tolist())

    def label(self, method: str) -> str:
        return self.labels[method]

    def labelled(self, labels: Mapping[str, str], math: bool = False) -> "Scores":
        """With these methods printed otherwise. `math` typesets what any label has between dollar signs."""
        for method in set(labels).difference(self.methods):
            raise unknown_name("method to label", method, self.methods)
        merged = _labels(self.methods, {**self.labels, **labels})
        return replace(self, labels={m: with_maths(text) if math else text for m, text in merged.items()})

    def of_method(self, method: str) -> pd.DataFrame:
        """A row for each dataset, a column for each seed."""
        if method not in self.methods:
            raise unknown_name("method", method, map(str, self.methods))
        return pd.DataFrame(self.values[..., self.methods.index(method)], self.datasets, self.seeds)

    def cell(self, dataset: str, method: str, form: str = ".1f") -> Score:
        """The mean and SD over splits, with its marks and any reported value."""
        values = self.values[self.datasets.index(dataset), :, self.methods.index(method)]
        ours = Score.of(values[~np.isnan(values)])
        mark = "".join(sign for sign, cells in self._marked.items() if (dataset, method) in cells)
        theirs = self._theirs(dataset, method)
        return replace(theirs, mean=ours.mean, sd=ours.sd, splits=ours.splits, mark=mark, form=form)

    def mean(self, method: str, form: str = ".1f") -> Score:
        """The mean over datasets, beside the reported one. A gap leaves no mean."""
        both = (means[method].mean(skipna=False) for means in (self.means, self.reported_means))
        ours, theirs = (None if np.isnan(mean) else mean for mean in both)
        return Score(ours, paper=theirs, form=form)

    def in_metric(self, metric: str) -> "Scores":
        return replace(self, metric=metric)

    def select(self, datasets: Iterable[str] | None = None, methods: Iterable[str] | None = None) -> "Scores":
        datasets = self.datasets if datasets is None else list(dict.fromkeys(datasets))
        methods = self.methods if methods is None else list(dict.fromkeys(methods))
        runs = self.runs[self.runs.dataset.isin(datasets) & self.runs.name.isin(methods)]
        labels = _labels(methods, self.labels)
        return replace(self, runs=runs, datasets=datasets, methods=methods, labels=labels)

    def started(self) -> "Scores":
        """Without the datasets and methods that have no run."""
        present = self.splits > 0
        return self.select(present.index[present.any(axis=1)], present.columns[present.any()])

    def complete(self, keep: Sequence[str] = ()) -> "Scores":
        """The part without gaps, on which means and ranks can be compared. It is chosen by coverage alone.

        Its datasets are those that the methods in `keep` share, or else the two best-covered methods. Any
        other method with a gap there is dropped, since it may lack the datasets where it does worst.
        """
        present = self.splits > 0
        by_coverage = present.sum().sort_values(ascending=False, kind="stable")
        started = list(by_coverage.index[by_coverage > 0])
        chosen = [method for method in keep if method in started]
        pair = list(dict.fromkeys([*chosen, *started]))[: max(2, len(chosen))]
        rows = present[pair].all(axis=1) & bool(pair)
        if not rows.any() and pair and len(chosen) < 2:
            rows = present[pair[0]]
        return self.select(present.index[rows], present.columns[present[rows].all() & rows.any()])

    def lead(self, a: str, b: str, *, over: Over) -> Estimate | None:
        """`a` minus `b` on the splits that both have run, or None if there are none.

        `over="datasets"` asks whether `a` would lead on other datasets like these. `over="splits"` asks
        only whether it leads on these very datasets, whichever splits are drawn.
        """
        return estimate(self.of_method(a) - self.of_method(b), over)

    def leads(self, a: str, rivals: Iterable[str] | None = None) -> dict[str, Estimate]:
        """`a` against each rival over datasets, with Holm's correction for all these tests."""
        others = [rival for rival in (self.methods if rivals is None else rivals) if rival != a]
        return corrected({b: lead for b in others if (lead := self.lead(a, b, over="datasets"))})

    def _theirs(self, dataset: str, method: str) -> Score:
        return self.reported.get((dataset, method, self.metric), Score())

    @cached_property
    def _marked(self) -> dict[str, set[tuple[str, str]]]:
        columns = {SUBSAMPLED: "subsampled_rows", FAILED: "failed"}
        marked = {
            sign: self.runs[self.runs[column].fillna(0).astype(bool)]
            for sign, column in columns.items()
            if column in self.runs
        }
        return {sign: set(zip(runs.dataset, runs.name, strict=True)) for sign, runs in marked.items()}


def in_order(datasets: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """The `known` datasets, by default the catalogue's, as they are listed, then the others by name."""
    present, known = set(datasets), known or catalogue.names()
    return [name for name in known if name in present] + sorted(present.difference(known))


def variant_label(name: str) -> str:
    """How to print a method with its settings, such as "icl k=1"."""
    method, _, settings = name.partition(" ")
    return f"{method_label(method)} {settings}".strip()


def _labels(methods: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    labels = {name: printable(given.get(name) or variant_label(str(name))) for name in methods}
    # Labels must be unique, so a user's detector named like a baseline, such as "KNN", gets a suffix.
    counts = Counter(labels.values())
    for name in sorted(methods, key=lambda name: is_shipped(str(name))):
        while counts[label := labels[name]] > 1:
            labels[name] = f"{label} (own)"
            counts.update({label: -1, labels[name]: 1})
    return labels
