"""Tables 9 and 11: the order of the features and the number of repeats, mostly from Table 2's runs."""

from statistics import mode
from typing import Any

import pandas as pd

from icl.harness.provenance import parts_of_machine
from icl.harness.record import Record
from icl.papers import printed
from icl.papers.evidence import Parts, leads
from icl.papers.frames import Drawn, derived, joined, per_protocol, plan_of, rows_of, scores_of
from icl.papers.studies.variants import variant_table
from icl.render.outputs import Cell, Score, Table

SUMMARY = "window_summary"
_FASTER, _FASTER_REPEATS = "icl repeats=faster", 2


def single_repeat(runs: pd.DataFrame, order: str, **settings: Any) -> pd.DataFrame:
    """The summary of one repeat in the "original" or a "permuted" order of columns.

    It comes from the default run of a split if that has such a repeat, and else from a permuted run.
    """
    names = [plan_of(runs).icl(**settings, permute=permute) for permute in ("after_first", "all")]
    parts = [derived(runs, name, SUMMARY, lambda kept: kept.get(order)) for name in names]
    return pd.concat(parts).drop_duplicates(["dataset", "seed"])


@per_protocol
def table9(runs: pd.DataFrame) -> Drawn:
    return [variant_table(_with_repeats(runs), plan_of(runs).options)]


@per_protocol
def table11(runs: pd.DataFrame) -> Drawn:
    plan = plan_of(runs)
    f1 = scores_of(_with_repeats(runs), "f1", ["icl", _FASTER])
    rows = [[*_times(runs, name), f1.cell(name, "icl"), f1.cell(name, _FASTER)] for name in f1.datasets]
    both = f1.select(f1.means.dropna().index)
    means: list[Cell] = [f"Mean of {len(both.datasets)}", "", "", "", "", *map(both.mean, f1.methods)]
    columns = ["Dataset", "Repeats", "Device"]
    columns += [f"{what}: {how}" for what in ("Seconds", "F1") for how in ("Default", "Faster")]
    return [Table(plan.name, plan.title, columns, rows, [means] if both.datasets else [], plan.notes)]


def leads_of_repeats(runs: pd.DataFrame, **arguments: Any) -> Parts:
    """`leads` among the variants of `_with_repeats`."""
    return leads(_with_repeats(runs), **arguments)


def _with_repeats(runs: pd.DataFrame) -> pd.DataFrame:
    """With the variants that have fewer repeats taken from the default runs, whose first repeats they are."""

    def first_two(kept: dict[str, Any]) -> dict[str, float]:
        return {metric: values[:_FASTER_REPEATS][-1] for metric, values in kept["up_to"].items()}

    variants = {
        "icl repeats=1": single_repeat(runs, "original"),
        "icl permute=all repeats=1": single_repeat(runs, "permuted"),
        _FASTER: derived(runs, "icl", SUMMARY, first_two),
    }
    return joined(runs, variants)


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
