"""Tables 9 and 11: the order of the features and the number of repeats, mostly from Table 2's runs."""

from statistics import mode
from typing import Any

import pandas as pd

from icl.compare.tables import mean_row
from icl.harness.provenance import parts_of_machine
from icl.harness.record import Record
from icl.papers import printed
from icl.papers.evidence import Parts, leads
from icl.papers.frames import Drawn, derived, joined, per_protocol, plan_of, rows_of, scores_of
from icl.papers.studies.variants import variant_table
from icl.render.outputs import Cell, Score, Table

SUMMARY = "window_summary"
_FASTER, _FASTER_REPEATS = "icl repeats=faster", 2


def first_repeats(runs: pd.DataFrame, count: int) -> pd.DataFrame:
    """The metrics of the default runs' first `count` repeats, or of all where they have fewer."""
    return derived(
        runs, "icl", SUMMARY, lambda kept: {k: row[:count][-1] for k, row in kept["up_to"].items()}
    )


def single_repeat(runs: pd.DataFrame, order: str, **settings: Any) -> pd.DataFrame:
    """The summary of one repeat in the "original" or a "permuted" order of columns.

    It comes from the default run of a split if that has such a repeat, and else from a permuted run.
    """
    names = [plan_of(runs).icl(**settings, permute=permute) for permute in ("after_first", "all")]
    parts = [derived(runs, name, SUMMARY, lambda kept: kept.get(order)) for name in names]
    return pd.concat(parts).drop_duplicates(["dataset", "seed"])


@per_protocol
def table9(runs: pd.DataFrame) -> Drawn:
    printed_as = {"Original": "icl repeats=1", "Permuted": "icl permute=all repeats=1"}
    return [variant_table(_with_repeats(runs), {name: name for name in printed_as}, printed_as)]


@per_protocol
def table11(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    f1 = scores_of(_with_repeats(runs), "f1", ["icl", "Two repeats"], printed_as={"Two repeats": _FASTER})
    rows = [
        [*_times(runs, dataset), *(f1.cell(dataset, name) for name in f1.methods)] for dataset in f1.datasets
    ]
    heading, *means = mean_row([[row[0], *row[-2:]] for row in rows])
    footer = [[heading, "", "", "", "", *means]] if any(means) else []
    columns = ["Dataset", "Repeats", "Device"]
    columns += [f"{what}: {how}" for what in ("Seconds", "F1") for how in ("Default", "Faster")]
    return [Table(plan.name, plan.title, columns, rows, footer, plan.options["notes"])]


def leads_of_repeats(runs: pd.DataFrame, **arguments: Any) -> Parts:
    """`leads`, which may also name the variants that `_with_repeats` adds."""
    return leads(_with_repeats(runs), **arguments)


def _with_repeats(runs: pd.DataFrame) -> pd.DataFrame:
    orders = {order.capitalize(): single_repeat(runs, order) for order in ("original", "permuted")}
    counts = {"One repeat": first_repeats(runs, 1), "Two repeats": first_repeats(runs, _FASTER_REPEATS)}
    return joined(runs, orders | counts)


def _times(runs: pd.DataFrame, dataset: str) -> list[Cell]:
    """The dataset, its default repeats, a device, and the seconds of both modes on that device."""
    slow, quick = (rows_of(runs, name, dataset)["record"].tolist() for name in ("icl", _FASTER))
    repeats = slow[0].diagnostics.get("repeats") if slow else None
    if repeats is not None and repeats <= _FASTER_REPEATS:
        quick = slow
    # A ledger may mix processors and cards, whose times can be neither compared nor averaged.
    with_both = [name for name in map(_hardware, quick) if name in map(_hardware, slow)]
    device = mode(with_both or map(_hardware, slow or quick)) if slow or quick else None
    seconds = []
    for name, records in (("icl", slow), (_FASTER, quick)):
        theirs = (
            Score() if plan_of(runs).protocol else printed.column(name).get((dataset, "seconds"), Score())
        )
        times = (record.seconds for record in records if _hardware(record) == device)
        seconds.append(Score.of(times, paper=theirs.paper, paper_sd=theirs.paper_sd))
    return [dataset, repeats, device, *seconds]


def _hardware(record: Record) -> str:
    """The model of the run's GPU, or else of its processor."""
    processor, gpu = parts_of_machine(record.provenance)
    return gpu or processor or str(record.device)
