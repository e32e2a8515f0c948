"""Tables 9 and 11: the order of the features and the number of repeats, mostly from Table 2's runs."""

from statistics import mode

from icl.core.methods import method_label
from icl.harness.experiment import Experiment
from icl.harness.provenance import parts_of_machine
from icl.harness.record import Record
from icl.report import published
from icl.report.render.outputs import Cell, Output, Score, Table
from icl.report.results import mean_row
from icl.report.studies.evidence import OVER_DATASETS, SMALL_LOSS, Statement, changes, over_datasets
from icl.report.studies.published import paper_column, paper_default, papers_change
from icl.report.studies.study import Study, Variant
from icl.report.studies.variants import SMALL_RULE, variant_table

_NO_ADVANTAGE = 3.0
_FASTER_REPEATS = 2
_BEATEN_BY_ONE_REPEAT = ("goad_thyroid", "goad_kddrev", "goad_kdd", "copod")


def table9(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    original, permuted = (_single_repeat(study, order) for order in ("original", "permuted"))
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
        f"{OVER_DATASETS}",
    )
    alone = Statement(
        "Appendix D",
        "Even one repeat has a higher mean F1 than GOAD and COPOD.",
        "64.1 against at most 55.9",
        f"Holds if its lead on the same splits is above 0 against all four. {OVER_DATASETS}",
    )
    leads = {
        method_label(method): over_datasets(
            changes(original, study.variant("", method=method), study.datasets)
        )
        for method in _BEATEN_BY_ONE_REPEAT
    }
    return [
        variant_table(study, [original, permuted], [note]),
        order.judged(
            over_datasets(changes(permuted, original, study.datasets)),
            lambda e: e.within(0, _NO_ADVANTAGE),
            "{} points of F1 when permuted",
        ),
        alone.judged_on_all(leads, lambda e: e.above(0), "{} points of F1 against {part}"),
    ]


def table11(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    default = study.default()
    faster = study.derived("Faster", study.up_to(_FASTER_REPEATS), paper_column(11, "faster"))
    rows = [[*_times(study, name), default.score(name), faster.score(name)] for name in study.datasets]
    heading, *means = mean_row("Mean", [[row[0], *row[-2:]] for row in rows])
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
        papers_change(paper_column(11, "faster"), paper_default, published.DATASETS),
        SMALL_RULE,
    )
    helps = Statement(
        "Figure 7",
        "Adding repeats raises F1.",
        papers_change(paper_default, paper_column(9, "original"), published.DATASETS)
        + ", from Tables 2 and 9",
        f"Holds if the default repeats have a higher mean F1 than the first alone. {OVER_DATASETS}",
    )
    first_alone = study.derived("", study.up_to(1))
    return [
        Table(study.name, study.title, columns, rows, footer, [note]),
        minor.judged(over_datasets(changes(faster, default, study.datasets)), lambda e: e.above(-SMALL_LOSS)),
        helps.judged(over_datasets(changes(default, first_alone, study.datasets)), lambda e: e.above(0)),
    ]


def _single_repeat(study: Study, order: str) -> Variant:
    def values(dataset: str, metric: str) -> dict[int, float]:
        repeats = study.single_repeats(dataset, order)
        return {seed: repeat[metric] for seed, repeat in repeats.items() if metric in repeat}

    return study.derived(order.capitalize(), values, paper_column(9, order))


def _times(study: Study, dataset: str) -> list[Cell]:
    """The dataset, its default repeats, a device, and the seconds of both modes on that device."""
    default = study.runs(dataset)
    repeats = default[0].diagnostics.get("repeats") if default else None
    is_same = repeats is not None and repeats <= _FASTER_REPEATS
    faster = default if is_same else study.runs(dataset, {"repeats": "faster"})
    # A ledger may mix processors and cards, whose times can be neither compared nor averaged.
    with_both = [name for name in map(_hardware, faster) if name in map(_hardware, default)]
    candidates = with_both or [_hardware(record) for record in default or faster]
    device = mode(candidates) if candidates else None
    seconds = [
        Score.of(
            (record.fit_seconds + record.score_seconds for record in runs if _hardware(record) == device),
            paper_column(11, variant)(dataset, "seconds"),
        )
        for variant, runs in (("default", default), ("faster", faster))
    ]
    return [dataset, repeats, device, *seconds]


def _hardware(record: Record) -> str:
    """The model of the run's GPU, or else of its processor."""
    processor, gpu = parts_of_machine(record.provenance)
    return gpu or processor or str(record.device)
