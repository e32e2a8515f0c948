"""The statistics of a leaderboard, and the sentences that state their method and their gaps."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from icl.compare.selection import SHARED, Selection
from icl.core.arrays import Floats
from icl.core.errors import InputError
from icl.core.wording import counted, listed
from icl.evaluation.elo import elo, win_shares
from icl.evaluation.significance import ALPHA, holm, mean_ranks, wilcoxon
from icl.render.labels import METRICS

#: The method whose Elo is 1000.
ANCHOR = "knn_scaled"
Labeller = Callable[[str], str]


def without_gaps(means: pd.DataFrame) -> pd.DataFrame:
    """Of datasets by methods: the datasets that the two best-covered methods share, and all who have those.

    A method with gaps is dropped, not the datasets that it lacks, which may be those where it does worst.
    """
    coverage = means.count()
    best_covered = coverage[coverage > 0].nlargest(2).index
    rows = means.dropna(subset=best_covered)
    return (rows if len(rows) else means.dropna(subset=best_covered[:1])).dropna(axis="columns")


@dataclass(frozen=True)
class Standings(Selection):
    """A selection of runs with its statistics. No missing run is ever filled in.

    Elo, win rates and p-values compare two methods at a time, on the splits that both have. Means, mean
    ranks and times are comparable only over the same datasets, so only the methods of `complete` get them.
    """

    @classmethod
    def of(cls, selection: Selection) -> "Standings":
        standings = cls(**vars(selection))
        if standings.runs.method.nunique() > 1 and not standings.shares.any():
            raise standings.too_few_datasets("A leaderboard needs two methods with a run on the same split")
        return standings

    @cached_property
    def scores(self) -> Floats:
        """Shape (datasets, seeds, methods), with NaN for a missing run."""
        seeds, seed_index = np.unique(self.runs.seed, return_inverse=True)
        dataset_index = pd.Index(self.datasets).get_indexer(self.runs.dataset)
        method_index = pd.Index(self.methods).get_indexer(self.runs.method)
        scores = np.full((len(self.datasets), len(seeds), len(self.methods)), np.nan)
        scores[dataset_index, seed_index, method_index] = self.runs[self.metric]
        return scores

    @cached_property
    def shares(self) -> Floats:
        """Shape (datasets, methods, methods): the share of shared splits that one wins against another."""
        return win_shares(self.scores)

    @cached_property
    def means(self) -> pd.DataFrame:
        """The mean over splits: a row for each dataset, a column for each method, NaN for a gap."""
        return self._by_cell(self.runs[self.metric])

    @cached_property
    def complete(self) -> pd.DataFrame:
        return without_gaps(self.means)

    @cached_property
    def win_rates(self) -> pd.DataFrame:
        """How often the row's method beats the column's. NaN where they share no split."""
        wins = pd.DataFrame(self.shares.sum(axis=0), self.methods, self.methods)
        return wins / (wins + wins.T)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each method, highest Elo first. `Results.leaderboard` describes the columns."""
        ratings = elo(self.shares, self.methods.index(ANCHOR) if self._is_anchored else None)
        board = pd.DataFrame(
            {"elo": ratings.rating, "elo_low": ratings.low, "elo_high": ratings.high},
            pd.Index(self.methods, name="method"),
        )
        complete, wins = self.complete, pd.DataFrame(self.shares.sum(axis=0), self.methods, self.methods)
        seconds = self._by_cell(self.runs.fit_seconds + self.runs.score_seconds)
        splits = pd.DataFrame(np.isfinite(self.scores).sum(axis=1), columns=self.methods)
        stored = self.runs.groupby("method").stored.mean()
        failures = Counter(run.method for run in self.failed)
        board = board.assign(
            mean=complete.mean(),
            mean_rank=pd.Series(mean_ranks(complete), complete.columns),
            win_rate=wins.sum(axis=1) / (wins + wins.T).sum(axis=1),
            p_holm=self._p_values(self._best(board)),
            seconds=seconds.loc[complete.index, complete.columns].median(),
            coverage=self.means.count() / len(self.datasets),
            datasets=self.means.count(),
            min_splits=splits[splits > 0].min().fillna(0).astype(int),
            max_splits=splits.max(),
            failed=[failures[method] for method in self.methods],
            source=stored.map(lambda share: {0: "local", 1: "published"}.get(share, "both")),
        )
        # Tied ratings differ by rounding error, which would order them differently on another machine.
        board = board.sort_values("elo", ascending=False, kind="stable", key=lambda rating: rating.round(6))
        return board.fillna({"source": "local"})

    def with_notes(self) -> pd.DataFrame:
        """`leaderboard`, with all the notes in `attrs`."""
        board = self.leaderboard.copy()
        board.attrs["notes"] = [
            f"{self.title}.",
            *self.method_notes(),
            *self.source_notes(),
            *self.gap_notes(),
        ]
        return board

    @property
    def title(self) -> str:
        protocol = f", under the protocol {self.protocol}" if self.protocol else ""
        return f"{METRICS[self.metric]} on {counted(len(self.datasets), 'dataset')}{protocol}"

    def method_notes(self, label: Labeller = str) -> list[str]:
        """How the leaderboard's columns are computed."""
        origin = label(ANCHOR) if self._is_anchored else "the mean rating"
        best, machines = label(self._best(self.leaderboard)), self.runs.machine.nunique()
        return [
            "Elo: Bradley-Terry ratings from the splits that two methods share, with equal weight for each "
            f"dataset and {origin} at 1000. The 95% interval is a bootstrap over datasets.",
            f"p: Wilcoxon's two-sided signed-rank test over datasets against {best}, with Holm's correction.",
            "Time: to fit and score one split, as the median over datasets."
            + f" It was measured on {machines} different machines." * (machines > 1),
        ]

    def source_notes(self, label: Labeller = str) -> list[str]:
        """Which runs are the user's own, if some are not."""
        if self.runs.stored.nunique() < 2:
            return []
        counts = self.runs.groupby("method").stored.agg(["size", "sum"]).itertuples()
        own = [
            label(method) + f" ({total - stored} of {total} runs)" * bool(stored)
            for method, total, stored in counts
            if stored < total
        ]
        return [f"Run for this table: {listed(own, 20)}. The other runs are those stored with icl-anomaly."]

    def gap_notes(self, label: Labeller = str) -> list[str]:
        """What is missing or failed, and what follows from that."""
        board, total, notes = self.leaderboard, len(self.datasets), []
        if len(self.complete) < total:
            left_out = listed(self.means.index.difference(self.complete.index, sort=False))
            notes.append(f"Means, ranks and times leave out {left_out}, for gaps in the runs.")
        if partial := [method for method in board.index if method not in self.complete]:
            counts = ", ".join(f"{label(method)} has {board.datasets[method]}" for method in partial)
            notes.append(f"No mean, rank or time, for having fewer than {total} datasets: {counts}.")
        if (board.min_splits[self.complete.columns] < board.max_splits.max()).any():
            notes.append("A mean is over the splits that its method has, which are fewer for some.")
        if self.failed:
            counts = ", ".join(f"{n} of {label(method)}" for method, n in board.failed.items() if n)
            notes.append(f"Failed runs, which count neither as wins nor as losses: {counts}.")
        if self.empty_datasets:
            notes.append(f"No finished run on {listed(self.empty_datasets)}.")
        # Winning on all of n datasets has a two-sided p of 2 / 2^n.
        if len(board) > 1 and 2.0 ** (1 - total) > ALPHA:
            notes.append(
                f"Too few shared datasets ({total}) to tell methods apart: the test needs at least 6."
            )
        return notes

    def too_few_datasets(self, need: str) -> InputError:
        """The error for a comparison that the coverage does not allow."""
        coverage = listed(f"{method} on {count}" for method, count in self.means.count().items())
        return InputError(
            f"Too few shared datasets. {need}, but of {counted(len(self.datasets), 'dataset')} there are "
            f"runs of {coverage}. Run the methods on more of the same datasets, or choose fewer methods and "
            f"datasets={SHARED!r}."
        )

    @property
    def _is_anchored(self) -> bool:
        return ANCHOR in self.methods and bool(self.win_rates[ANCHOR].notna().any())

    def _best(self, board: pd.DataFrame) -> str:
        """The highest rated of the methods without gaps. A lead on a few datasets would say little."""
        return str(board.elo[self.complete.columns].fillna(-np.inf).idxmax())

    def _p_values(self, best: str) -> "pd.Series[float]":
        """Each other method against `best`, by their mean difference on each dataset's shared splits."""
        differences = self.scores - self.scores[..., [self.methods.index(best)]]
        splits = np.isfinite(differences).sum(axis=1)
        p = {}
        for index, method in enumerate(self.methods):
            if method != best and (shared := splits[:, index] > 0).any():
                margins = np.nanmean(differences[shared, :, index], axis=1)
                p[method] = wilcoxon(margins, np.zeros_like(margins)).p
        return pd.Series(holm(list(p.values())), list(p), dtype=float)

    def _by_cell(self, values: "pd.Series[float]") -> pd.DataFrame:
        means = values.groupby([self.runs.dataset, self.runs.method]).mean().unstack()
        return means.reindex(index=self.datasets, columns=self.methods)
