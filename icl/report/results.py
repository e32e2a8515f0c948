"""Select and summarise records, without ever mixing two variants or two protocols."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from icl.core.methods import method_config, method_label, method_names
from icl.harness.record import Record, Run, canonical
from icl.report import published
from icl.report.benchmark.display import summary_html, summary_text
from icl.report.benchmark.export import export
from icl.report.benchmark.plots import captioned
from icl.report.benchmark.selection import Names, ProtocolChoice, select
from icl.report.benchmark.standings import Standings
from icl.report.frame import INTERNAL, runs_frame
from icl.report.render.outputs import FAILED, SUBSAMPLED, Cell, PaperValue, Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Settings = Mapping[str, Any] | None

_PAPER_POSITION = {name: position for position, name in enumerate(published.DATASETS)}


class IndexedRecords(list[Record]):
    """Records that no longer change, so that all the drawing functions of a report can share one index."""

    def __init__(self, records: Iterable[Record]) -> None:
        super().__init__(records)
        #: By method and variant, then dataset, then seed.
        self.finished: dict[tuple[str, str], dict[str, dict[int, Record]]] = defaultdict(dict)
        #: Seeds by method, variant and dataset.
        self.failed: dict[tuple[str, str, str], set[int]] = defaultdict(set)
        #: The cells computed so far, by method, variant, dataset and metric.
        self.scores: dict[tuple[str, str, str, str], Score] = {}
        for record in self:
            run = record.run
            if record.status == "finished":
                self.finished[run.method, run.variant].setdefault(run.dataset, {})[run.seed] = record
            else:
                self.failed[run.method, run.variant, run.dataset].add(run.seed)


class Results:
    """Records, looked up by dataset, method and variant.

    In every method, `settings` and `protocol` are those of a `Run`: the changes to the method's
    defaults and to the paper's protocol. A setting given with its default value is ignored.
    """

    def __init__(self, records: Iterable[Record], stored: Iterable[Record] = ()) -> None:
        self._own = records if isinstance(records, IndexedRecords) else IndexedRecords(records)
        own_runs = {record.run for record in self._own}
        self._stored = [record for record in stored if record.run not in own_runs]
        self._index = IndexedRecords([*self._own, *self._stored]) if self._stored else self._own

    @cached_property
    def full_frame(self) -> pd.DataFrame:
        """`frame` with the columns that reports need besides."""
        return runs_frame(self._own, self._stored)

    def frame(self) -> pd.DataFrame:
        """A row for each finished run, with the columns of runs.csv."""
        return self.full_frame.drop(columns=list(INTERNAL))

    def runs(
        self, dataset: str, method: str, settings: Settings = None, protocol: Settings = None
    ) -> list[Record]:
        """The finished runs, one a seed, in the order of their seeds."""
        by_seed = self._index.finished.get(_key(method, settings, protocol), {}).get(dataset, {})
        return [by_seed[seed] for seed in sorted(by_seed)]

    def values(
        self,
        dataset: str,
        method: str,
        settings: Settings = None,
        protocol: Settings = None,
        metric: str = "f1",
    ) -> dict[int, float]:
        """One metric by seed."""
        runs = self.runs(dataset, method, settings, protocol)
        values = {record.run.seed: record.metrics.get(metric) for record in runs}
        return {seed: value for seed, value in values.items() if value is not None}

    def score(
        self,
        dataset: str,
        method: str,
        settings: Settings = None,
        protocol: Settings = None,
        metric: str = "f1",
        paper: PaperValue | None = None,
        form: str = ".1f",
    ) -> Score:
        """A table cell, marked if a run subsampled its rows or failed."""
        cell = (*_key(method, settings, protocol), dataset)
        if (*cell, metric) not in self._index.scores:
            runs = self.runs(dataset, method, settings, protocol)
            mark = SUBSAMPLED * any(record.diagnostics.get("subsampled_rows") for record in runs)
            mark += FAILED * bool(self._index.failed.get(cell, set()) - {record.run.seed for record in runs})
            values = self.values(dataset, method, settings, protocol, metric).values()
            self._index.scores[*cell, metric] = replace(Score.of(values), mark=mark)
        mean, sd = paper or (None, None)
        return replace(self._index.scores[*cell, metric], paper=mean, paper_sd=sd, form=form)

    def datasets(self, method: str, settings: Settings = None, protocol: Settings = None) -> list[str]:
        """The datasets that have a finished run."""
        return in_paper_order(self._index.finished.get(_key(method, settings, protocol), {}))

    def variants(self) -> list[Record]:
        """One finished record of each method, settings and protocol that has any."""
        return [
            next(iter(next(iter(by_dataset.values())).values()))
            for _, by_dataset in sorted(self._index.finished.items())
        ]

    def leaderboard(
        self,
        metric: str = "auc",
        datasets: Names | None = None,
        methods: Names | None = None,
        protocol: ProtocolChoice | None = None,
    ) -> pd.DataFrame:
        """Rank the methods, each with its default settings. No missing run is filled in.

        Parameters
        ----------
        metric : str
            "auc", "f1" or "average_precision".
        datasets : str or list of str, optional
            Names or suites, or "shared" for those that every method has. By default all that have a run;
            for the published runs, the paper's.
        methods : list of str, optional
            By default all that have a run.
        protocol : str or dict, optional
            By default the only one that has runs, or else "paper". Two protocols are never mixed.

        Returns
        -------
        DataFrame
            Indexed by method, best first, with `elo`, `elo_low`, `elo_high`, `mean`, `mean_rank`, `win_rate`,
            `p_holm`, `seconds`, `coverage`, `datasets`, `min_splits`, `max_splits`, `failed` and `source`.
            `attrs["notes"]` says how they are computed and what is missing.
        """
        return self.standings(metric, datasets, methods, protocol).with_notes()

    def plot(self, kind: str, metric: str = "auc", **choices: Any) -> "Canvas":
        """A matplotlib figure of the leaderboard.

        Parameters
        ----------
        kind : str
            "profile", "critical_difference", "pareto" (Elo against time) or "wins".
        metric, **choices
            As for `leaderboard`.
        """
        return captioned(kind, self.standings(metric, **choices), method_label)

    def export(self, folder: str | Path, metric: str = "auc", **choices: Any) -> list[Path]:
        """Write the leaderboard's tables and figures for a paper, and return the files.

        Parameters
        ----------
        folder : str or Path
            It gets LaTeX, Markdown and CSV tables, PDF and PNG figures, and benchmark_preview.tex.
        metric, **choices
            As for `leaderboard`.
        """
        return export(self.standings(metric, **choices), method_label, Path(folder).expanduser())

    def standings(self, *choices: Any, **named_choices: Any) -> Standings:
        """The statistics behind `leaderboard`, for the same arguments."""
        failed = [record for record in (*self._own, *self._stored) if record.status == "failed"]
        return Standings.of(select(self.full_frame, failed, *choices, **named_choices))

    def __repr__(self) -> str:
        return summary_text(len(self.full_frame), self.standings)

    def _repr_html_(self) -> str:
        return summary_html(len(self.full_frame), self.standings)


def in_paper_order(datasets: Iterable[str]) -> list[str]:
    """The paper's datasets as it lists them, then the others by name."""
    return sorted(set(datasets), key=lambda name: (_PAPER_POSITION.get(name, len(_PAPER_POSITION)), name))


def mean_row(label: str, rows: Sequence[Sequence[Cell]]) -> list[Cell]:
    """A footer of column means for rows that start with a dataset's name.

    Only rows without a gap count, so every mean, the paper's too, covers the same datasets.
    """
    complete = [row for row in rows if all(cell.mean is not None for cell in row if isinstance(cell, Score))]
    means: list[Cell] = []
    for position in range(1, len(rows[0]) if rows else 0):
        scores = [cell for row in complete if isinstance(cell := row[position], Score)]
        ours = [score.mean for score in scores if score.mean is not None]
        theirs = [score.paper for score in scores if score.paper is not None]
        paper = fmean(theirs) if scores and len(theirs) == len(scores) else None
        means.append(Score(fmean(ours), paper=paper, form=scores[0].form) if scores else None)
    return [f"{label} of {len(complete)}", *means]


def _key(method: str, settings: Settings, protocol: Settings) -> tuple[str, str]:
    return method, Run("", method, 0, changed_settings(method, settings), dict(protocol or {})).variant


def changed_settings(method: str, settings: Settings) -> dict[str, Any]:
    """The settings that differ from those in the method's file. Its class is never imported to find more."""
    defaults = _defaults(method) if settings else {}
    return {key: value for key, value in (settings or {}).items() if defaults.get(key) != canonical(value)}


@cache
def _defaults(method: str) -> dict[str, str]:
    config = method_config(method) if method in method_names() else {}
    return {key: canonical(value) for key, value in config.items()}
