"""Tables 7 and 8, Appendices F and H, and the authors' code: one setting changed, on every dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.evidence import (
    ENOUGH_DATASETS,
    OVER_DATASETS,
    SMALL_LOSS,
    Statement,
    changes,
    mean_over_datasets,
)
from icl.papers.leaderboard import mean_row
from icl.papers.margins import lead_claim, pairwise_leads
from icl.papers.study import Study, per_protocol
from icl.papers.variant import MethodVariant
from icl.render.labels import METRICS
from icl.render.outputs import Cell, Claim, Output, Score, Table

SMALL_RULE = f"Holds if mean F1 on the same splits falls by less than {SMALL_LOSS:g} points. {OVER_DATASETS}"
_LOWER_RULE = f"Holds if mean F1 on the same splits falls. {OVER_DATASETS}"
#: By metric: its heading and its format.
_LOSSES = {"normal_loss": ("Normal", ".3f"), "anomalous_loss": ("Anomalous", ".2f")}
#: Where the authors' code departs from our defaults, by setting: its value, its label, and what is known.
_DEPARTURES = {
    "permute": (
        "all",
        "All permuted",
        "The paper keeps the first repeat's columns in their order, and so does our default. The authors' "
        "code permutes them too. Both columns share every other repeat of a split.",
    ),
    "batch_size": (
        1000,
        "Batch of 1,000",
        "The paper states no batch size. Three public copies of the authors' code have 3,000, our default, "
        "and one has 1,000. It can matter only with over 1,000 training rows.",
    ),
}


def variant_table(study: Study, variants: Sequence[MethodVariant], note: str) -> Table:
    """A row a dataset and a column a metric and variant. The first variant is the one compared against."""
    pairs = [(metric, variant) for metric in ("f1", "auc") for variant in variants]
    rows: list[list[Cell]] = [
        [name, *(variant.score(name, metric) for metric, variant in pairs)] for name in study.datasets
    ]
    columns = ["Dataset", *(f"{METRICS[metric]}: {variant.label}" for metric, variant in pairs)]
    complete = [name for name in study.datasets if all(v.values(name, metric) for metric, v in pairs)]
    differences: list[Cell] = []
    for metric, variant in pairs:
        means = [
            np.mean(values) for values in changes(variant, variants[0], complete, metric).values() if values
        ]
        differences.append(
            Score(float(np.mean(means)), form="+.1f") if means and variant is not variants[0] else ""
        )
    footer = [mean_row(rows), ["Change, same splits", *differences]] if complete else []
    return Table(study.name, study.title, columns, rows, footer, [note])


@per_protocol
def table7(study: Study) -> list[Output]:
    default, single = study.icl(), study.icl("k = 1", k=1)
    small = Statement(
        "Table 7",
        "Windows of one feature cost little F1.",
        "-2.6 points of F1",
        SMALL_RULE,
        ENOUGH_DATASETS,
        topic="the small cost of k = 1",
    )
    return [
        variant_table(
            study, [default, single], "By default k is 2 below 40 features, 10 up to 160, then d - 150."
        ),
        small.judge(mean_over_datasets(changes(single, default, study.datasets)), above=-SMALL_LOSS),
        _beats_baselines(study, "Table 7", "k = 1", single, "67.0"),
    ]


@per_protocol
def table8(study: Study) -> list[Output]:
    default, fewer, more = (
        study.icl(),
        study.icl("1 layer", hidden_layers=1),
        study.icl("3 layers", hidden_layers=3),
    )
    note = (
        "The default has 2 hidden layers. The paper gives no widths for the others: we drop the second "
        "hidden layer of F and of G, or repeat it with the same width."
    )
    shallow = Statement(
        "Table 8",
        "One hidden layer fewer costs little F1.",
        "-2.8 points of F1",
        SMALL_RULE,
        ENOUGH_DATASETS,
        topic="the small cost of a hidden layer fewer",
    )
    deep = Statement(
        "Table 8",
        "One hidden layer more lowers F1.",
        "-10.2 points of F1",
        _LOWER_RULE,
        ENOUGH_DATASETS,
        topic="the harm of a hidden layer more",
    )
    narrower = Statement(
        "Appendix H",
        "One hidden layer more narrows the gap between the losses of anomalous and normal rows.",
        "-0.58, from 1.52 to 0.95",
        f"Holds if the gap in the mean loss of a window, on the same splits, falls. {OVER_DATASETS}",
        ENOUGH_DATASETS,
        evidence=f"{study.name}-losses",
    )
    normal, anomalous = (changes(more, default, study.datasets, metric) for metric in _LOSSES)
    gaps = {name: [a - n for a, n in zip(anomalous[name], normal[name], strict=False)] for name in normal}
    return [
        variant_table(study, [default, fewer, more], note),
        _loss_table(study, [default, fewer, more]),
        shallow.judge(mean_over_datasets(changes(fewer, default, study.datasets)), above=-SMALL_LOSS),
        _beats_baselines(study, "Table 8", "one hidden layer", fewer, "66.8"),
        deep.judge(mean_over_datasets(changes(more, default, study.datasets)), below=0),
        narrower.judge(mean_over_datasets(gaps), below=0, ours="{mean} in the gap", form="+.2f"),
    ]


@per_protocol
def appendix_f(study: Study) -> list[Output]:
    default, rows = study.icl(), study.icl("Other rows", negatives="rows")
    note = (
        "The paper prints no numbers for this variant, nor how it drew the negatives. We keep their number, "
        "m - 1: in training they are the same window of the next rows in the shuffled batch, and in scoring "
        "that of stored training rows, so that a row's score does not depend on the rows scored with it."
    )
    worse = Statement(
        "Appendix F",
        "Negatives from other rows give a lower F1.",
        "lower on almost all datasets",
        _LOWER_RULE,
        ENOUGH_DATASETS,
        topic="the harm of negatives from other rows",
    )
    found = changes(rows, default, study.datasets)
    totals = [sum(values) for values in found.values() if values]
    ours = f"{{mean}} points of F1; lower on {sum(total < 0 for total in totals)} of {len(totals)}"
    return [
        variant_table(study, [default, rows], note),
        worse.judge(mean_over_datasets(found), below=0, ours=ours),
    ]


@per_protocol
def authors_code(study: Study) -> list[Output]:
    """Do the points on which the authors' code departs from our defaults explain a gap to Table 2?"""
    outputs: list[Output] = []
    for setting, (value, label, note) in _DEPARTURES.items():
        if blocks := [block for block in study.experiment.blocks if setting in block.settings]:
            part = Study(replace(study.experiment, blocks=blocks), study.results)
            table = variant_table(part, [part.icl(), part.icl(label, **{setting: value})], note)
            title = f"ICL with {setting}={value}, as in the authors' code"
            outputs.append(replace(table, name=f"{study.name}-{setting}", title=title))
    return outputs


def _beats_baselines(study: Study, source: str, condition: str, variant: MethodVariant, theirs: str) -> Claim:
    statement = Statement(
        source,
        f"With {condition}, ICL still has a higher mean F1 than every baseline.",
        f"{theirs}, although Table 3 gives KNN 67.7",
        "",
        replace(ENOUGH_DATASETS, methods=papers.METHODS),
        topic=f"ICL's lead with {condition}",
    )
    variants = [replace(variant, label=f"ICL with {condition}"), *map(study.variant, papers.BASELINES)]
    return lead_claim(statement, pairwise_leads(Comparison(variants)))


def _loss_table(study: Study, variants: Sequence[MethodVariant]) -> Table:
    pairs = [(metric, variant) for metric in _LOSSES for variant in variants]
    rows: list[list[Cell]] = [
        [name, *(variant.score(name, metric, _LOSSES[metric][1]) for metric, variant in pairs)]
        for name in study.datasets
        if any(variant.values(name, "normal_loss") for variant in variants[1:])
    ]
    note = (
        "Over the test rows of each class, all windows and all repeats, for the datasets that have a "
        "run with another depth. The paper's means over its 30 datasets: normal rows 0.016 by default "
        "and 0.014 with 3 layers; anomalous rows 1.54 and 0.96."
    )
    columns = ["Dataset", *(f"{_LOSSES[metric][0]}: {variant.label}" for metric, variant in pairs)]
    title = "Appendix H: mean loss of a window by number of hidden layers"
    return Table(f"{study.name}-losses", title, columns, rows, [mean_row(rows)] if rows else [], [note])
