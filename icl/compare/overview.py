"""Compare whatever has been run, a user's own methods and datasets too: one section for each protocol."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from icl import datasets as catalogue
from icl.compare.leaderboard import ANCHOR
from icl.compare.plots import critical_difference, profile
from icl.compare.results import Results
from icl.compare.scores import Scores
from icl.compare.tables import data_table, dataset_table, leaderboard_table, leads_table, split_leads_table
from icl.core.wording import listed
from icl.render.labels import METRICS, file_stem, is_shipped
from icl.render.outputs import Figure, Section, Table

# These keep the report of a large sweep quick to make and to read.
_MOST_VARIANTS = 6
_MOST_REFERENCES = 3
_PROTOCOLS_WITH_FIGURES = 2
_LONGEST_ERROR = 200


def comparisons(results: Results) -> list[Section]:
    """A section for each protocol, the paper's first."""
    runs = results.with_failed
    # Synthetic sets belong to their studies, not in a mean.
    runs = runs[~runs.dataset.isin(catalogue.suite("synthetic")) & (runs.f1.notna() | runs.failed)]
    groups = [(str(protocol), part) for protocol, part in runs.groupby("protocol") if not part.failed.all()]
    sections: list[Section] = []
    for protocol, part in sorted(groups, key=lambda group: (bool(group[0]), -group[1].name.nunique())):
        name = f"comparison-{file_stem(protocol)}" if protocol else "comparison"
        outputs = all_statistics(name, part)
        if len(sections) >= _PROTOCOLS_WITH_FIGURES:
            outputs = [output for output in outputs if not isinstance(output, Figure)]
        finished, where = part[~part.failed], _under(part)
        shapes: dict[str, dict[str, int]] = {dataset: {} for dataset in finished.dataset}
        data = data_table(f"{name}-data", f"Datasets and copied rows{where}", finished, shapes)
        sections.append(Section(name, f"All methods{where}", [*outputs, replace(data, detail=True)]))
    return sections


def all_statistics(name: str, runs: pd.DataFrame, notes: Sequence[str] = ()) -> list[Table | Figure]:
    """For runs of one protocol: every cell, the ranking, and the tests of the methods under study."""
    methods, cut = _columns(runs[~runs.failed])
    notes = [*notes, *cut]
    references, where = _references(runs[runs.name.isin(methods) & ~runs.failed]), _under(runs)
    outputs: list[Table | Figure] = []
    every = Scores.of(runs, methods=methods)
    for metric, label in METRICS.items():
        scores = every.in_metric(metric)
        stem = name if metric == "f1" else f"{name}-{metric}"
        drawn: list[Table | Figure] = [
            dataset_table(stem, f"{label} of all methods{where}", scores, notes, references[:1])
        ]
        if metric != "average_precision" and len(methods) > 1:
            if min(scores.complete().means.shape) > 1:
                drawn.append(leaderboard_table(f"{stem}-ranks", scores, tests=False))
            drawn += critical_difference(f"{stem}-ranks-diagram", scores, references[:1])
            for reference in references:
                whose = f"{stem}-{file_stem(reference)}"
                tests = leads_table(f"{whose}-datasets", scores, reference)
                tests += split_leads_table(f"{whose}-splits", scores, reference)
                drawn += [replace(table, title=table.title + where) for table in tests]
            drawn += profile(f"{stem}-profile", scores, references[:1])
        outputs += [replace(o, detail=True) if isinstance(o, Table) and metric != "f1" else o for o in drawn]
    return outputs


def run_summary(results: Results) -> Section:
    """Where the runs were made, and which of them failed."""
    origins = results.full_frame[["machine", "device", "commit"]].rename(columns=str.title).fillna("unknown")
    counts = origins.value_counts().sort_index().to_frame("Runs")
    tables = [Table.of("provenance", "Where the runs were made", counts)]
    if failed := [(record.run, record.error or "") for record in results if record.status == "failed"]:
        rows = [(run.dataset, run.method, run.variant, error[:_LONGEST_ERROR]) for run, error in failed]
        cell = ["Dataset", "Method", "Variant"]
        errors = pd.DataFrame(rows, columns=[*cell, "error"]).groupby(cell).error
        tables.append(
            Table.of("failures", "Failed runs", errors.agg(Runs="size", **{"First error": "first"}))
        )
    return Section("provenance", "The runs", tables)


def _columns(runs: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The variants to compare, the user's own methods first, and a note if some are left out.

    Variants that the user ran on the same dataset as the defaults are left to their sweep's table.
    """
    columns, cut = [], []
    groups = sorted(runs.groupby("method"), key=lambda group: (group[1].stored.all(), is_shipped(group[0])))
    for method, own in groups:
        with_default = own.dataset[(own.name == method) & ~own.stored]
        swept = set(own.name[own.dataset.isin(with_default)]) - {method}
        names = sorted(set(own.name) - swept, key=lambda name: (len(name), name))
        columns += names[:_MOST_VARIANTS]
        cut += [method] * (len(names) > _MOST_VARIANTS)
    note = (
        f"Only the first {_MOST_VARIANTS} variants of {listed(cut)} are compared; its sweep's table has all."
    )
    return columns, [note] * bool(cut)


def _references(runs: pd.DataFrame) -> list[str]:
    """The methods to test against all others: the user's, or else ICL, scaled KNN or the best covered.

    Scores play no part in the choice, since testing whichever method came first would bias the tests.
    """
    local = runs if runs.stored.all() else runs[runs.name.isin(runs.name[~runs.stored])]
    coverage = local.groupby(["method", "name"]).dataset.nunique().sort_values(ascending=False, kind="stable")
    fullest = coverage.reset_index().groupby("method", sort=False).name.first()
    own = [method for method in fullest.index if not is_shipped(method)][:_MOST_REFERENCES]
    usual = [method for method in ("icl", ANCHOR, *fullest.index) if method in fullest]
    return fullest[own or usual[:1]].tolist()


def _under(runs: pd.DataFrame) -> str:
    return f" under {protocol}" if (protocol := runs.protocol.iloc[0]) else ""
