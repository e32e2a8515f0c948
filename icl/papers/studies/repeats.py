"""Tables 9 and 11: the order of the features and the number of repeats, mostly from Table 2's runs."""

from dataclasses import replace
from statistics import fmean, mode
from typing import Any

import pandas as pd

from icl.harness.provenance import parts_of_machine
from icl.harness.record import Record
from icl.papers import printed as papers
from icl.papers.evidence import (
    ENOUGH_DATASETS,
    OVER_DATASETS,
    SMALL_LOSS,
    Statement,
    changes,
    mean_over_datasets,
)
from icl.papers.leaderboard import mean_row
from icl.papers.studies.variants import SMALL_RULE, variant_table
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.outputs import Cell, Output, Score, Table

SUMMARY = "window_summary"
_NO_ADVANTAGE = 3.0
_FASTER_REPEATS = 2
_BEATEN_BY_ONE_REPEAT = ("goad_thyroid", "goad_kddrev", "goad_kdd", "copod")


def first_repeats(study: Study, count: int) -> MethodVariant:
    """The metrics of the default runs' first `count` repeats, or of all where they have fewer."""
    return study.icl().derived(
        SUMMARY, lambda kept: {key: row[:count][-1] for key, row in kept["up_to"].items()}
    )


def single_repeat(study: Study, order: str, **settings: Any) -> MethodVariant:
    """The summary of one repeat in the "original" or a "permuted" order of columns.

    It comes from the default run of a split if that has such a repeat, and else from a permuted run.
    """
    default, permuted = (
        study.icl(order.capitalize(), **settings, permute=permute).derived(
            SUMMARY, lambda kept: kept.get(order)
        )
        for permute in ("after_first", "all")
    )
    if parts := [variant.runs for variant in (default, permuted) if len(variant.runs)]:
        return replace(default, runs=pd.concat(parts).drop_duplicates(["dataset", "seed"]))
    return default


@per_protocol
def table9(study: Study) -> list[Output]:
    original = replace(single_repeat(study, "original"), paper=study.icl(repeats=1).paper)
    permuted = replace(single_repeat(study, "permuted"), paper=study.icl(repeats=1, permute="all").paper)
    note = (
        "One repeat each: the paper's r = 0 and r = 1. They are the first and second repeat of a default "
        "run; sets with one repeat by default have a permuted run of their own. The paper does not give "
        "its fixed permutation, so each split draws one, which then serves training and scoring."
    )
    order = Statement(
        "Table 9",
        "The original order of the features has no clear advantage over a permuted one.",
        "+0.3 points of F1 when permuted",
        f"Holds if permuting changes mean F1 by less than {_NO_ADVANTAGE:g} points either way. "
        + OVER_DATASETS,
        ENOUGH_DATASETS,
        topic="the irrelevance of the features' order",
    )
    alone = Statement(
        "Appendix D",
        "Even one repeat has a higher mean F1 than GOAD and COPOD.",
        "64.1 against at most 55.9",
        f"Holds if its lead on the same splits is above 0 against all four. {OVER_DATASETS}",
        replace(ENOUGH_DATASETS, methods=["icl", *_BEATEN_BY_ONE_REPEAT]),
        topic="the lead of one repeat",
    )
    leads = {
        rival.label: mean_over_datasets(changes(original, rival, study.datasets))
        for rival in map(study.variant, _BEATEN_BY_ONE_REPEAT)
    }
    change = mean_over_datasets(changes(permuted, original, study.datasets))
    return [
        variant_table(study, [original, permuted], note),
        order.judge(change, -_NO_ADVANTAGE, _NO_ADVANTAGE, "{mean} points of F1 when permuted"),
        alone.judge(leads, above=0, ours="{mean} points of F1 against {part}"),
    ]


@per_protocol
def table11(study: Study) -> list[Output]:
    default, timed = study.icl(), study.icl(repeats="faster")
    faster = replace(first_repeats(study, _FASTER_REPEATS), paper=timed.paper)
    rows = [
        [*_times(default, timed, name), default.score(name), faster.score(name)] for name in study.datasets
    ]
    heading, *means = mean_row([[row[0], *row[-2:]] for row in rows])
    footer = [[heading, "", "", "", "", *means]] if any(means) else []
    columns = ["Dataset", "Repeats", "Device"]
    columns += [f"{what}: {how}" for what in ("Seconds", "F1") for how in ("Default", "Faster")]
    note = (
        "The faster mode stops at 2 repeats, so its F1 comes from the first two of each default run. Its "
        "time needs a run of its own, as repeats train side by side. Seconds are wall time for fitting and "
        "scoring on the row's device; the paper's are on a Tesla K80. Runs that shared their device with "
        "others took longer than they would alone."
    )
    minor = Statement(
        "Table 11",
        "Stopping at two repeats costs little F1.",
        _papers_change("icl repeats=faster", "icl"),
        SMALL_RULE,
        ENOUGH_DATASETS,
        topic="the small cost of two repeats",
    )
    helps = Statement(
        "Figure 7",
        "Adding repeats raises F1.",
        f"{_papers_change('icl', 'icl repeats=1')}, from Tables 2 and 9",
        f"Holds if the default repeats have a higher mean F1 than the first alone. {OVER_DATASETS}",
        ENOUGH_DATASETS,
        topic="the gain from repeats",
    )
    return [
        Table(study.name, study.title, columns, rows, footer, [note]),
        minor.judge(mean_over_datasets(changes(faster, default, study.datasets)), above=-SMALL_LOSS),
        helps.judge(mean_over_datasets(changes(default, first_repeats(study, 1), study.datasets)), above=0),
    ]


def _papers_change(variant: str, base: str) -> str:
    first, second = papers.column(variant), papers.column(base)
    gaps = [(first[name, "f1"].paper or 0) - (second[name, "f1"].paper or 0) for name in papers.DATASETS]
    return f"{fmean(gaps):+.1f} points of F1"


def _times(default: MethodVariant, faster: MethodVariant, dataset: str) -> list[Cell]:
    """The dataset, its default repeats, a device, and the seconds of both modes on that device."""
    slow = default.records(dataset)
    repeats = slow[0].diagnostics.get("repeats") if slow else None
    quick = slow if repeats is not None and repeats <= _FASTER_REPEATS else faster.records(dataset)
    # A ledger may mix processors and cards, whose times can be neither compared nor averaged.
    with_both = [name for name in map(_hardware, quick) if name in map(_hardware, slow)]
    device = mode(with_both or map(_hardware, slow or quick)) if slow or quick else None
    seconds = []
    for variant, runs in ((default, slow), (faster, quick)):
        printed = variant.score(dataset, "seconds")
        times = (run.fit_seconds + run.score_seconds for run in runs if _hardware(run) == device)
        seconds.append(Score.of(times, paper=printed.paper, paper_sd=printed.paper_sd))
    return [dataset, repeats, device, *seconds]


def _hardware(record: Record) -> str:
    """The model of the run's GPU, or else of its processor."""
    processor, gpu = parts_of_machine(record.provenance)
    return gpu or processor or str(record.device)
