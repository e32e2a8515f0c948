"""Choose the runs that a leaderboard compares: one metric, one protocol, and no changed settings."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from icl import datasets as catalogue
from icl.compare.scores import Scores, in_order
from icl.core.errors import InputError, unknown_name
from icl.core.wording import counted, listed
from icl.harness.experiment import protocol_changes
from icl.harness.record import Record
from icl.harness.twins import RUN_ON, twins
from icl.render.labels import METRICS, assignments

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]
ProtocolChoice = str | Mapping[str, Any]
#: As a choice of datasets: those on which every chosen method has a run.
SHARED = "shared"
# Other people's names for the metrics, which spelling alone would not suggest.
_OTHER_NAMES = {
    **dict.fromkeys(("ap", "auprc", "aupr", "aucpr", "prauc", "avgpr"), "average_precision"),
    **dict.fromkeys(("auroc", "aucroc", "rocauc", "roc"), "auc"),
}


def select(
    runs: pd.DataFrame,
    metric: str = "auc",
    datasets: Names | None = None,
    methods: Names | None = None,
    protocol: ProtocolChoice | None = None,
) -> Scores:
    """Narrow `Results.with_failed`. `Results.leaderboard` describes the choices."""
    check_metric(metric)
    if runs.failed.all():
        reasons = (f"{record.run.label} failed: {record.error}" for record in runs.record)
        raise InputError(f"There is no finished run to compare. {next(reasons, 'Run a method first.')}")
    runs = runs[(runs.settings == "") & (runs[metric].notna() | runs.failed)]
    runs = runs[runs.protocol == _protocol(runs[~runs.failed], protocol)]
    if methods is not None:
        methods = _chosen("method", as_names(methods), sorted(runs.method.unique()))
        runs = runs[runs.method.isin(methods)]
    names = _once_each(_datasets(runs, datasets), runs)
    scores = Scores.of(runs, metric, datasets=names, methods=methods)
    present = scores.splits.to_numpy() > 0
    if not present.any():
        raise InputError(
            f"These methods have no finished run on {listed(names) or 'a dataset that they all share'}. "
            "Choose other datasets or fewer methods, or run them with icl.benchmark."
        )
    if present.any(axis=0).sum() > 1 and (pd.notna(scores.values).sum(axis=2) < 2).all():
        raise too_few_datasets(scores, "A leaderboard needs two methods with a run on the same split")
    return scores


def one_run(
    runs: pd.DataFrame, name: str, dataset: str, seed: int, protocol: ProtocolChoice | None
) -> Record:
    """The record of one run, or an error that names the first choice that no run has."""
    for kind, column, value in (
        ("method", "name", name),
        ("dataset", "dataset", dataset),
        ("seed", "seed", seed),
    ):
        _chosen(kind, [str(value)], sorted(runs[column].astype(str).unique()))
        runs = runs[runs[column].astype(str) == str(value)]
    return runs.record[runs.protocol == _protocol(runs, protocol)].iloc[0]


def check_metric(metric: object) -> None:
    if str(metric) not in METRICS:
        if meant := _OTHER_NAMES.get("".join(filter(str.isalnum, str(metric).lower()))):
            raise InputError(f"Unknown metric {metric!r}. Did you mean {meant!r}?")
        raise unknown_name("metric", metric, METRICS)


def as_names(names: Names) -> list[str]:
    """One name or path, or several, as a list of strings without repeats."""
    many = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names if many else [names])))  # type: ignore[arg-type]


def too_few_datasets(scores: Scores, need: str) -> InputError:
    """The error for a comparison that the coverage does not allow."""
    coverage = listed(f"{method} on {count}" for method, count in scores.means.count().items())
    return InputError(
        f"Too few shared datasets. {need}, but of {counted(len(scores.datasets), 'dataset')} there are "
        f"runs of {coverage}. Run the methods on more of the same datasets, or choose fewer methods and "
        f"datasets={SHARED!r}."
    )


def _protocol(runs: pd.DataFrame, protocol: ProtocolChoice | None) -> str:
    present = sorted(runs.protocol.unique())
    if protocol is None and len(present) == 1:
        return str(present[0])
    switches = "" if protocol in (None, "paper") else assignments(protocol_changes(protocol))
    if switches not in present:
        raise InputError(
            f"None of these runs is under the protocol {protocol or 'paper'}. "
            f"There are runs under: {listed(name or 'paper' for name in present) or 'none'}."
        )
    return switches


def _datasets(runs: pd.DataFrame, choice: Names | None) -> list[str]:
    present = in_order(runs.dataset)
    if choice is None or (as_names(choice) == [SHARED] and SHARED not in present):
        # Stored runs default to the paper's suite, or else ADBench's. A suite counts only if it has runs of
        # its own, and not just copies from the other suite's identical datasets.
        suites = (set(catalogue.suite(suite)) for suite in ("paper", "adbench") if runs.stored.all())
        originals = {record.run.dataset for record in runs.record if RUN_ON not in record.provenance}
        suite = next((suite for suite in suites if suite & originals), set(present))
        finished = runs[~runs.failed]
        coverage = finished.groupby("dataset").method.nunique()
        shared = set(coverage.index[coverage == finished.method.nunique()])
        return [name for name in present if name in suite and (choice is None or name in shared)]
    expanded = catalogue.expand(as_names(choice))
    named = [catalogue.entry(n).name if n not in present and os.path.isfile(n) else n for n in expanded]
    _chosen("dataset", [name for name in named if name not in catalogue.names()], present)
    return list(dict.fromkeys(named))


def _once_each(names: list[str], runs: pd.DataFrame) -> list[str]:
    """Two suites may hold the same rows under two names, which must not count as two datasets."""
    first = runs.groupby("dataset").record.first()
    kept: list[str] = []
    for name in names:
        if name not in first or not any(
            twin.dataset in kept and twin.dataset in first for twin in twins(first[name].run)
        ):
            kept.append(name)
    return kept


def _chosen(kind: str, names: list[str], known: list[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"No run is of this {kind}. {unknown_name(kind, name, known)}")
    return names
