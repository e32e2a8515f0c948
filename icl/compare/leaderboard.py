"""The leaderboard's statistics, and the sentences that state their method and their gaps."""

from functools import cache, lru_cache

import numpy as np
import pandas as pd

from icl import datasets as catalogue
from icl.compare.scores import Scores
from icl.core.errors import unknown_name
from icl.core.wording import counted, listed
from icl.evaluation.elo import elo, win_shares
from icl.evaluation.significance import FEWEST_DATASETS, mean_ranks
from icl.harness.experiment import protocol_changes
from icl.render.labels import assignments

#: The method whose Elo is 1000.
ANCHOR = "knn_scaled"
_SUITES = {"odds": "ODDS", "paper": "the ICL paper", "adbench": "ADBench", "goix": "Goix's paper"}
_NAMED_PROTOCOLS = {"dte": "DTE's protocol", "unsupervised": "the unsupervised protocol"}


def leaderboard(scores: Scores, reference: str | None = None, tests: bool = True) -> pd.DataFrame:
    """A row for each method, highest Elo first. `Results.leaderboard` describes the columns.

    Elo, win rates and leads compare two methods at a time, on the splits that both have. Means, mean ranks
    and times are comparable only over the same datasets, so only the methods of `complete` get them.
    """
    if reference is not None and reference not in scores.methods:
        raise unknown_name("reference", reference, scores.methods)
    board, complete = ratings(scores).copy(), scores.complete().means
    wins, runs = _wins(scores), scores.runs
    # Without a reference, test against the best of the methods that have every dataset.
    baseline = reference or str(board.elo[complete.columns].fillna(-np.inf).idxmax())
    leads = scores.leads(baseline)
    stored = runs.groupby("name").stored.mean()
    board = board.assign(
        mean=complete.mean(),
        mean_rank=pd.Series(mean_ranks(complete), complete.columns),
        win_rate=wins.sum(axis=1) / (wins + wins.T).sum(axis=1),
        p_holm=pd.Series({m: lead.p for m, lead in leads.items()}, dtype=float),
        seconds=seconds(scores),
        coverage=scores.means.count() / scores.splits.any(axis=1).sum(),
        datasets=scores.means.count(),
        min_splits=scores.splits[scores.splits > 0].min().fillna(0).astype(int),
        max_splits=scores.splits.max(),
        failed=runs.groupby("name").failed.sum().reindex(scores.methods, fill_value=0),
        source=stored.reindex(scores.methods, fill_value=0).map({0: "local", 1: "published"}).fillna("both"),
    )
    if reference:
        bounds = {method: [-lead.mean, -lead.high, -lead.low] for method, lead in leads.items()}
        columns = ["lead", "lead_low", "lead_high"]
        found = pd.DataFrame.from_dict({reference: [0.0, np.nan, np.nan], **bounds}, "index", columns=columns)
        board = board.join(found.where(np.isfinite(found)))
    board = board.drop(columns=[] if tests else "p_holm")
    board.attrs = {"notes": _notes(scores, board, scores.label(baseline))}
    return board


@lru_cache(maxsize=4)
def ratings(scores: Scores) -> pd.DataFrame:
    """`elo`, `elo_low` and `elo_high`, highest first. Cached, since each table and plot needs them."""
    anchor = scores.methods.index(ANCHOR) if _is_anchored(scores) else None
    found = elo(win_shares(scores.values[scores.splits.any(axis=1)]), anchor)
    columns = {"elo": found.rating, "elo_low": found.low, "elo_high": found.high}
    board = pd.DataFrame(columns, pd.Index(scores.methods, name="method"))
    # Tied ratings differ by rounding error, which would order them differently on another machine.
    return board.sort_values("elo", ascending=False, kind="stable", key=lambda rating: rating.round(6))


def win_rates(scores: Scores) -> pd.DataFrame:
    """How often the row's method beats the column's. NaN where they share no split."""
    wins = _wins(scores)
    return wins / (wins + wins.T)


def seconds(scores: Scores) -> "pd.Series[float]":
    """The median over datasets of a split's time, for the methods that one machine timed on all of them.

    That machine is the user's if it timed any run, and else the one that timed the most methods.
    """
    complete = scores.complete()
    if "timer" not in complete.runs:
        return pd.Series(dtype=float)
    runs = complete.runs[~complete.runs.failed]
    runs = runs[runs.timed_here] if runs.timed_here.any() else runs
    medians = [
        timed.pivot_table("seconds", "dataset", "name").reindex(complete.datasets).dropna(axis=1).median()
        for _, timed in runs.groupby("timer")
    ]
    return max(medians, key=len, default=pd.Series(dtype=float))


def scope(scores: Scores) -> str:
    """The metric, the suite and the protocol, for a caption."""
    names = list(scores.splits.index[scores.splits.any(axis=1)])
    suite = next((title for key, title in _SUITES.items() if set(names) <= set(catalogue.suite(key))), "")
    where = counted(len(names), "dataset") + (f" of {suite}" if suite else "")
    if len(names) < FEWEST_DATASETS or not suite:
        where = f"{counted(len(names), 'dataset')} ({listed(names, 5)})"
    switches = next(iter(scores.runs.get("protocol", ())), "")
    protocol = f", under {_protocol_names().get(switches, f'the protocol {switches}')}" if switches else ""
    return f"{scores.metric_label} on {where}{protocol}"


def _notes(scores: Scores, board: pd.DataFrame, baseline: str) -> list[str]:
    """How the columns of `board` are computed, whose runs they are, and what is missing."""
    origin = scores.label(ANCHOR) if _is_anchored(scores) else "the mean rating"
    found = [
        "Elo: Bradley-Terry ratings from the splits that two methods share, with equal weight for each "
        f"dataset and {origin} at 1000. A 95% interval is a bootstrap over datasets, and needs "
        f"{FEWEST_DATASETS}."
    ]
    if "lead" in board:
        found.append(f"Lead: the mean difference from {baseline} on the splits that both have run.")
    if "p_holm" in board:
        found.append(
            f"p: Wilcoxon's two-sided signed-rank test over datasets against {baseline}, with Holm's "
            f"correction for {counted(board.p_holm.count(), 'test')}."
        )
    found.append(time_note(scores, board.seconds))
    return [*found, *_source_notes(scores), *_gap_notes(scores, board)]


def time_note(scores: Scores, timed: "pd.Series[float]") -> str:
    note = "Time: to fit and score one split, as the median over datasets"
    if others := [
        scores.label(method) for method in scores.complete().methods if method not in timed.dropna()
    ]:
        return f"{note}. Only one machine's times are compared, which leaves out {listed(others)}."
    return f"{note}, on one machine."


def retime_hint(scores: Scores) -> list[str]:
    """For the screen, not for a paper's caption."""
    runs = scores.runs
    is_due = runs.stored.any() and runs.timed_here.any() and not runs.timed_here[runs.stored].any()
    return ["To time the cheap baselines on this machine too, add retime=True."] * bool(is_due)


def _wins(scores: Scores) -> pd.DataFrame:
    return pd.DataFrame(win_shares(scores.values).sum(axis=0), scores.methods, scores.methods)


def _is_anchored(scores: Scores) -> bool:
    return ANCHOR in scores.methods and bool(win_rates(scores)[ANCHOR].notna().any())


@cache
def _protocol_names() -> dict[str, str]:
    return {assignments(protocol_changes(name)): words for name, words in _NAMED_PROTOCOLS.items()}


def _source_notes(scores: Scores) -> list[str]:
    """Which runs are the user's own, if some are not."""
    if scores.runs.stored.nunique() < 2:
        return []
    counts = scores.runs.groupby("name").stored.agg(["size", "sum"]).itertuples()
    own = [
        scores.label(method) + f" ({total - stored} of {total} runs)" * bool(stored)
        for method, total, stored in counts
        if stored < total
    ]
    return [f"Run for this table: {listed(own, 20)}. The other runs are those stored with icl-anomaly."]


def _gap_notes(scores: Scores, board: pd.DataFrame) -> list[str]:
    started, complete, found = scores.started().datasets, scores.complete(), []
    if left_out := [name for name in started if name not in complete.datasets]:
        found.append(f"Means, ranks and times leave out {listed(left_out)}, for gaps in the runs.")
    if partial := [method for method in board.index if method not in complete.methods]:
        counts = ", ".join(f"{scores.label(method)} has {board.datasets[method]}" for method in partial)
        found.append(f"No mean, rank or time, for lacking some of the {len(started)} datasets: {counts}.")
    if (board.min_splits[complete.methods] < board.max_splits.max()).any():
        found.append("A mean is over the splits that its method has, which are fewer for some.")
    if board.failed.any():
        counts = ", ".join(
            f"{count} of {scores.label(method)}" for method, count in board.failed.items() if count
        )
        found.append(f"Failed runs, which count neither as wins nor as losses: {counts}.")
    if empty := [name for name in scores.datasets if name not in started]:
        found.append(f"No finished run on {listed(empty)}.")
    if len(board) > 1 and len(started) < FEWEST_DATASETS:
        found.append(
            f"Too few shared datasets ({len(started)}) to tell methods apart: the test needs at least "
            f"{FEWEST_DATASETS}."
        )
    return found
