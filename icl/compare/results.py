"""Run records as one DataFrame, and the selection of its rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from icl.compare.display import summary_html, summary_text
from icl.compare.export import export
from icl.compare.frame import INTERNAL, runs_frame
from icl.compare.plots import captioned
from icl.compare.selection import Names, ProtocolChoice, select
from icl.compare.standings import Standings
from icl.core.methods import method_label, method_names
from icl.harness.methods import Method
from icl.harness.record import Record, Run
from icl.papers import printed as papers
from icl.papers.variant import MethodVariant
from icl.render.labels import assignments
from icl.render.outputs import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Settings = Mapping[str, Any] | None


class Results(list[Record]):
    """A list of run records, failed ones included, and the DataFrame of those that finished.

    The methods that select runs never mix two variants. Their `settings` and `protocol` are the changes to
    the method's defaults and to the paper's protocol; a setting given with its default value is ignored.

    Parameters
    ----------
    records : iterable of Record
        As `icl.harness.store.load_records` returns them.
    stored : iterable of Record
        Published runs that complete them. A run that `records` has too is left out.
    """

    def __init__(self, records: Iterable[Record], stored: Iterable[Record] = ()) -> None:
        self._own = list(records)
        own_runs = {record.run for record in self._own} if stored else set()
        self._stored = [record for record in stored if record.run not in own_runs]
        self._variants: dict[tuple[str, str], MethodVariant] = {}
        super().__init__([*self._own, *self._stored])

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Results":
        """`records` itself if it is a `Results`, so that a report builds its frame only once."""
        return records if isinstance(records, Results) else cls(records)

    def frame(self) -> pd.DataFrame:
        """A row for each finished run, with the columns of runs.csv."""
        return self.full_frame.drop(columns=list(INTERNAL))

    @cached_property
    def full_frame(self) -> pd.DataFrame:
        """`frame` with the columns that reports need besides."""
        return runs_frame(self._own, self._stored)

    def variant(self, method: str, settings: Settings = None, protocol: Settings = None) -> MethodVariant:
        """The runs of one method with these settings under this protocol, if it has any."""
        if settings and method in method_names():
            settings = Method.named(method).changes(settings)
        return self._variant_of(Run("", method, 0, dict(settings or {}), dict(protocol or {})))

    def variants(self) -> list[MethodVariant]:
        """Every variant that has a finished run, by method."""
        records = self.full_frame["record"]
        return [self._variant_of(records.iloc[rows[0]].run) for _, rows in sorted(self._rows.items())]

    def datasets(self, method: str, settings: Settings = None, protocol: Settings = None) -> list[str]:
        """The datasets that have a finished run."""
        return self.variant(method, settings, protocol).datasets

    def runs(
        self, dataset: str, method: str, settings: Settings = None, protocol: Settings = None
    ) -> list[Record]:
        """The finished runs, in the order of their seeds."""
        return self.variant(method, settings, protocol).records(dataset)

    def values(
        self,
        dataset: str,
        method: str,
        settings: Settings = None,
        protocol: Settings = None,
        metric: str = "f1",
    ) -> dict[int, float]:
        """One metric by seed."""
        return self.variant(method, settings, protocol).values(dataset, metric)

    def score(
        self,
        dataset: str,
        method: str,
        settings: Settings = None,
        protocol: Settings = None,
        metric: str = "f1",
    ) -> Score:
        """A table cell: the mean, SD and number of splits of one metric."""
        return self.variant(method, settings, protocol).score(dataset, metric)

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
        failed = [record for record in self if record.status == "failed"]
        return Standings.of(select(self.full_frame, failed, *choices, **named_choices))

    def __repr__(self) -> str:
        return summary_text(len(self.full_frame), self.standings)

    def _repr_html_(self) -> str:
        return summary_html(len(self.full_frame), self.standings)

    @cached_property
    def _rows(self) -> dict[tuple[str, str], Any]:
        """The frame's row indices by method and variant."""
        return self.full_frame.groupby(["method", "variant"]).indices

    @cached_property
    def _failed(self) -> dict[tuple[str, str], set[str]]:
        """By method and variant, the datasets with a run that failed and has not succeeded since."""
        failed = {record.run for record in self if record.status != "finished"}
        datasets = defaultdict(set)
        for run in failed and failed - {record.run for record in self if record.status == "finished"}:
            datasets[run.method, run.variant].add(run.dataset)
        return datasets

    def _variant_of(self, run: Run) -> MethodVariant:
        key, typed = (run.method, run.variant), assignments(run.settings)
        if key not in self._variants:
            self._variants[key] = MethodVariant(
                run.method,
                run.settings,
                run.protocol,
                runs=self.full_frame.iloc[self._rows.get(key, [])],
                label=f"{method_label(run.method)} {typed}".strip(),
                # The paper's numbers say nothing of another protocol.
                paper={} if run.protocol else papers.column(f"{run.method} {typed}".strip()),
                failed=frozenset(self._failed.get(key, ())),
            )
        return self._variants[key]
