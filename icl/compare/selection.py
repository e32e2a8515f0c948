"""Choose the runs that a leaderboard compares: one metric, one protocol, and no changed settings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from icl import datasets as catalogue
from icl.core.errors import InputError, unknown_name
from icl.core.wording import listed
from icl.harness.experiment import protocol_changes
from icl.harness.record import Record, Run
from icl.render.labels import METRICS, assignments

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]
ProtocolChoice = str | Mapping[str, Any]
#: As a choice of datasets: those on which every chosen method has a run.
SHARED = "shared"


@dataclass(frozen=True)
class Selection:
    """Finished runs that may be compared, and what is missing from them."""

    #: Rows of `Results.full_frame`.
    runs: pd.DataFrame
    metric: str
    #: The switches that differ from the paper's, as they are typed.
    protocol: str
    #: Those that have a finished run.
    datasets: list[str]
    #: All that were chosen, with or without a finished run.
    methods: list[str]
    failed: list[Run]
    #: Chosen datasets that have no finished run.
    empty_datasets: list[str]


def select(
    runs: pd.DataFrame,
    failed: Sequence[Record] = (),
    metric: str = "auc",
    datasets: Names | None = None,
    methods: Names | None = None,
    protocol: ProtocolChoice | None = None,
) -> Selection:
    """Narrow `Results.full_frame` and the failed records. `Results.leaderboard` describes the choices."""
    if metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    if runs.empty:
        reason = f"{failed[0].run.label} failed: {failed[0].error}" if failed else "Run a method first."
        raise InputError(f"There is no finished run to compare. {reason}")
    runs = runs[runs.settings == ""].dropna(subset=metric)
    switches = _protocol(runs, protocol)
    runs = runs[runs.protocol == switches]
    failures = [r.run for r in failed if not r.run.settings and assignments(r.run.protocol) == switches]

    known_methods = sorted({*runs.method.unique(), *(run.method for run in failures)})
    if methods is not None:
        methods = _chosen("method", as_names(methods), known_methods)
        runs, failures = runs[runs.method.isin(methods)], [r for r in failures if r.method in methods]
    names = _datasets(runs, failures, datasets)
    runs, failures = runs[runs.dataset.isin(names)], [run for run in failures if run.dataset in names]
    if runs.empty:
        raise InputError(
            f"These methods have no finished run on {listed(names) or 'a dataset that they all share'}. "
            "Choose other datasets or fewer methods, or run them with icl.benchmark."
        )
    present = set(runs.dataset.unique())
    return Selection(
        runs,
        metric,
        switches,
        datasets=[name for name in names if name in present],
        methods=list(methods or sorted({*runs.method.unique(), *(run.method for run in failures)})),
        failed=failures,
        empty_datasets=[name for name in names if name not in present],
    )


def as_names(names: Names) -> list[str]:
    """One name or path, or several, as a list of strings without repeats."""
    many = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names if many else [names])))  # type: ignore[arg-type]


def _protocol(runs: pd.DataFrame, protocol: ProtocolChoice | None) -> str:
    present = sorted(runs.protocol.unique())
    if protocol is None and len(present) == 1:
        return str(present[0])
    switches = "" if protocol in (None, "paper") else assignments(protocol_changes(protocol))
    if switches not in present:
        raise InputError(
            f"No method has finished a run with its defaults under the protocol {protocol or 'paper'}. "
            f"There are runs under: {listed(name or 'paper' for name in present) or 'none'}."
        )
    return switches


def _datasets(runs: pd.DataFrame, failures: Sequence[Run], choice: Names | None) -> list[str]:
    present = {*runs.dataset.unique(), *(run.dataset for run in failures)}
    names = [*(n for n in catalogue.names() if n in present), *sorted(present - set(catalogue.names()))]
    if choice is None or (as_names(choice) == [SHARED] and SHARED not in present):
        # The ledger's suites overlap, and a dataset must not count twice.
        suites = (set(catalogue.suite(suite)) for suite in ("paper", "adbench") if runs.stored.all())
        suite = next((suite for suite in suites if suite & present), present)
        coverage = runs.groupby("dataset").method.nunique()
        shared = set(coverage.index[coverage == runs.method.nunique()])
        return [name for name in names if name in suite and (choice is None or name in shared)]
    expanded = catalogue.expand(as_names(choice))
    named = [catalogue.entry(n).name if n not in present and os.path.isfile(n) else n for n in expanded]
    _chosen("dataset", [name for name in named if name not in catalogue.names()], names)
    return list(dict.fromkeys(named))


def _chosen(kind: str, names: list[str], known: list[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"No run is of this {kind}. {unknown_name(kind, name, known)}")
    return names
