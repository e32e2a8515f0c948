"""One method with its settings and protocol: a column of a table, and the rows of the frame behind it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from icl.harness.record import Record
from icl.papers import printed as papers
from icl.render.labels import assignments
from icl.render.outputs import FAILED, SUBSAMPLED, Score


@dataclass(frozen=True, eq=False)
class MethodVariant:
    """Runs that may be averaged on each dataset."""

    method: str
    #: The changes to the method's defaults and to the paper's protocol.
    settings: Mapping[str, Any]
    protocol: Mapping[str, Any]
    #: Its rows of `Results.full_frame`.
    runs: pd.DataFrame
    label: str
    paper: papers.PaperColumn
    #: The datasets on which one of its runs failed.
    failed: frozenset[str] = frozenset()
    _columns: dict[str, dict[str, dict[int, Any]]] = field(default_factory=dict, init=False, repr=False)
    _scores: dict[tuple[str, str, str], Score] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        """The method and its settings as they are typed."""
        return f"{self.method} {assignments(self.settings)}".strip()

    @property
    def in_paper(self) -> bool:
        """Whether it is one of the twelve columns of Tables 2 and 3."""
        return self.name in papers.METHODS and not self.protocol

    @cached_property
    def datasets(self) -> list[str]:
        """Those that have a finished run."""
        return papers.in_paper_order(self.runs["dataset"].tolist())

    def values(self, dataset: str, column: str = "f1") -> dict[int, Any]:
        """A column of the frame by seed, for the runs that have a value in it."""
        if column not in self._columns:
            found = self._columns[column] = defaultdict(dict)
            if column in self.runs:
                present = self.runs[column].notna().to_numpy()
                parts = (self.runs[key].to_numpy()[present].tolist() for key in ("dataset", "seed", column))
                for name, seed, value in zip(*parts, strict=True):
                    found[name][seed] = value
        return self._columns[column].get(dataset, {})

    def records(self, dataset: str) -> list[Record]:
        return list(self.values(dataset, "record").values())

    def details(self, dataset: str, measure: str) -> dict[int, Any]:
        """What a measure kept, by seed, for the runs in which it was taken."""
        return {r.run.seed: kept for r in self.records(dataset) if (kept := r.details.get(measure))}

    def score(self, dataset: str, metric: str = "f1", form: str = ".1f") -> Score:
        """A table cell, with the paper's value if it has one."""
        if (dataset, metric, form) not in self._scores:
            paper = self.paper.get((dataset, metric), Score())
            mark = SUBSAMPLED * bool(self.values(dataset, "subsampled_rows")) + FAILED * (
                dataset in self.failed
            )
            self._scores[dataset, metric, form] = Score.of(
                self.values(dataset, metric).values(),
                paper=paper.paper,
                paper_sd=paper.paper_sd,
                paper_mark=paper.paper_mark,
                mark=mark,
                form=form,
            )
        return self._scores[dataset, metric, form]

    def paired(self, other: "MethodVariant", dataset: str, metric: str) -> tuple[list[float], list[float]]:
        """Both variants' values on the splits that both have run."""
        ours, theirs = self.values(dataset, metric), other.values(dataset, metric)
        seeds = [seed for seed in ours if seed in theirs]
        return [ours[seed] for seed in seeds], [theirs[seed] for seed in seeds]

    def derived(self, measure: str, metrics: Callable[[Any], Mapping[str, Any] | None]) -> "MethodVariant":
        """The runs that took a measure, with the `metrics` of what it kept in place of their own."""
        rows = [
            {"dataset": record.run.dataset, "seed": record.run.seed, "record": record, **found}
            for record in self.runs["record"]
            if record.details.get(measure) and (found := metrics(record.details[measure]))
        ]
        runs = pd.DataFrame(rows) if rows else self.runs.iloc[:0]
        return replace(self, runs=runs, paper={})
