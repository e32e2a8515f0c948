"""Run records as one DataFrame, with their leaderboard, plots and exports."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from icl.compare.export import export, ledger_version
from icl.compare.frame import INTERNAL, run_name, runs_frame
from icl.compare.leaderboard import leaderboard, retime_hint, scope
from icl.compare.plots import captioned
from icl.compare.reported import reported_rows
from icl.compare.scores import Scores
from icl.compare.selection import Names, ProtocolChoice, as_names, one_run, select
from icl.compare.tables import leaderboard_table
from icl.core.errors import InputError
from icl.core.wording import counted
from icl.harness.record import Record
from icl.render.cells import cell_text
from icl.render.labels import printable
from icl.render.outputs import Canvas


class Results(list[Record]):
    """A list of run records, failed ones included, and the DataFrame of those that finished.

    Parameters
    ----------
    records : iterable of Record
        As `icl.harness.store.load_records` returns them.
    stored : iterable of Record
        Published runs that complete them. A run that `records` has too is left out.
    """

    def __init__(self, records: Iterable[Record], stored: Iterable[Record] = ()) -> None:
        self._own = list(records)
        stored = list(stored)
        own_runs = {record.run for record in self._own} if stored else set()
        self._stored = [record for record in stored if record.run not in own_runs]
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
        return self.with_failed[~self.with_failed.failed].reset_index(drop=True)

    @cached_property
    def with_failed(self) -> pd.DataFrame:
        """`full_frame`, and a row without metrics for each run that has only failed."""
        return runs_frame(self._own, self._stored, failed=True)

    def leaderboard(
        self,
        metric: str = "auc",
        datasets: Names | None = None,
        methods: Names | None = None,
        protocol: ProtocolChoice | None = None,
        *,
        reference: str | None = None,
        reported: bool = False,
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
        reference : str, optional
            A method to test the others against. It adds `lead`, `lead_low` and `lead_high`: each row minus
            that one, with a 95% interval over datasets.
        reported : bool
            Under `protocol="dte"`, add that paper's own means, as rows whose `source` is "reported".

        Returns
        -------
        DataFrame
            Indexed by method, best first, with `elo`, `elo_low`, `elo_high`, `mean`, `mean_rank`, `win_rate`,
            `p_holm`, `seconds`, `coverage`, `datasets`, `min_splits`, `max_splits`, `failed` and `source`.
            `attrs["notes"]` says how they are computed and what is missing, and `attrs["version"]` is the
            version of the stored runs.
        """
        scores = _as_typed(select(self.with_failed, metric, datasets, methods, protocol))
        board = leaderboard(scores, reference)
        notes = [f"{scope(scores)}.", *board.attrs["notes"], *retime_hint(scores)]
        if reported:
            rows, note = reported_rows(scores)
            board, notes = pd.concat([board, rows]).rename_axis("method"), [*notes, note]
        board.attrs = {"notes": notes, "version": ledger_version()}
        return board

    def scores(
        self,
        method: str,
        dataset: str,
        seed: int = 0,
        protocol: ProtocolChoice | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """One run's score for each test row: read if it is kept, else recomputed and checked against its AUC.

        Parameters
        ----------
        method, dataset : str
        seed : int
        protocol : str or dict, optional
            By default the only one that has this run, or else "paper".
        settings : dict, optional
            The changes to the method's defaults.

        Returns
        -------
        DataFrame
            With `row`, its number in the dataset from 0; `label`, 1 for an anomaly; and `score`.
        """
        from icl.harness.row_scores import row_scores

        arrays = row_scores(one_run(self.with_failed, run_name(method, settings), dataset, seed, protocol))
        return pd.DataFrame(
            {"row": arrays["test_rows"], "label": arrays["y_test"], "score": arrays["scores"]}
        )

    def plot(self, kind: str, metric: str = "auc", **choices: Any) -> Canvas:
        """A matplotlib figure of the leaderboard.

        Parameters
        ----------
        kind : str
            "profile", "critical_difference", "pareto" (Elo against time) or "wins".
        metric, **choices
            `metric`, `datasets`, `methods` and `protocol`, as for `leaderboard`.
        """
        return captioned(kind, select(self.with_failed, metric, **choices))

    def export(
        self,
        folder: str | Path,
        metric: str = "auc",
        *,
        highlight: Names = (),
        labels: Mapping[str, str] | None = None,
        math: bool = False,
        reference: str | None = None,
        reported: bool = False,
        **choices: Any,
    ) -> list[Path]:
        """Write the leaderboard's tables and figures for a paper, and return the files.

        Parameters
        ----------
        folder : str or Path
            It gets LaTeX, Markdown and CSV tables, PDF and PNG figures, BibTeX, and benchmark_preview.tex.
        highlight : str or list of str
            The methods whose rows and columns are shaded.
        labels : dict, optional
            How to print some methods' names.
        math : bool
            Typeset what stands between dollar signs in a name as mathematics.
        metric, reference, reported, **choices
            As for `leaderboard`.
        """
        scores = select(self.with_failed, metric, **choices).labelled(labels or {}, math)
        also = [other for other in ("auc", "average_precision") if other != metric]
        board = leaderboard_table(
            "leaderboard",
            scores,
            reference=reference,
            highlight=as_names(highlight),
            also=also,
            reported=reported,
        )
        return export(scores, board, Path(folder).expanduser())

    def __repr__(self) -> str:
        heading, table, notes = self._summary()
        return "\n".join([heading, *([] if table.empty else [table.to_string(index=False)]), *notes])

    def _repr_html_(self) -> str:
        heading, table, notes = self._summary()
        grid = "" if table.empty else table.to_html(index=False, border=0)
        # These classes stop a notebook from reading a name with dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>{grid}'
            f"<p><small>{'<br>'.join(map(escape, notes))}</small></p></div>"
        )

    def _summary(self) -> tuple[str, pd.DataFrame, list[str]]:
        """The default leaderboard as text, or why there is none. Showing results must never raise."""
        heading = f"Results of {counted(len(self.full_frame), 'finished run')}"
        try:
            scores = select(self.with_failed)
        except InputError as error:
            return heading, pd.DataFrame(), [printable(str(error))]
        table = leaderboard_table("", _as_typed(scores), heading)
        rows = [list(map(cell_text, row)) for row in table.all_rows]
        notes = [printable(note) for note in (*table.notes, *retime_hint(scores))]
        return printable(table.title), pd.DataFrame(rows, columns=table.columns), notes


def _as_typed(scores: Scores) -> Scores:
    """In Python a method goes by the name that a user types, not by its label for a paper."""
    return scores.labelled({name: name for name in scores.methods})
