"""Tables 7 and 8 and Appendices F and H: one setting changed, on every dataset."""

from collections.abc import Sequence

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import Comparison
from icl.report.leads import lead_claim, pairwise_leads
from icl.report.render.labels import METRICS
from icl.report.render.outputs import Cell, Claim, Output, Score, Table
from icl.report.results import Settings, mean_row
from icl.report.studies.evidence import OVER_DATASETS, SMALL_LOSS, Statement, changes, over_datasets
from icl.report.studies.published import paper_column
from icl.report.studies.study import Study, Variant

SMALL_RULE = f"Holds if mean F1 on the same splits falls by less than {SMALL_LOSS:g} points. {OVER_DATASETS}"
LOWER_RULE = f"Holds if mean F1 on the same splits falls. {OVER_DATASETS}"
_LOSSES = {"normal_loss": "Normal", "anomalous_loss": "Anomalous"}


def variant_table(
    study: Study,
    variants: Sequence[Variant],
    notes: Sequence[str],
    metrics: Sequence[str] = ("f1", "auc"),
) -> Table:
    """A row a dataset and a column a metric and variant. The first variant is the one compared against."""
    pairs = [(metric, variant) for metric in metrics for variant in variants]
    rows: list[list[Cell]] = [
        [name, *(variant.score(name, metric) for metric, variant in pairs)] for name in study.datasets
    ]
    columns = ["Dataset", *(f"{METRICS[metric]}: {variant.label}" for metric, variant in pairs)]
    complete = [row[0] for row in rows if all(c.mean is not None for c in row if isinstance(c, Score))]
    differences: list[Cell] = []
    for metric, variant in pairs:
        change = over_datasets(changes(variant, variants[0], map(str, complete), metric))
        differences.append(Score(change.mean, form="+.1f") if change and variant is not variants[0] else "")
    footer = [mean_row("Mean", rows), ["Change, same splits", *differences]] if complete else []
    return Table(study.name, study.title, columns, rows, footer, notes)


def table7(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    default, single = study.default(), study.variant("k = 1", {"k": 1}, paper_column(7, "k=1"))
    small = Statement("Table 7", "Windows of one feature cost little F1.", "-2.6 points of F1", SMALL_RULE)
    return [
        variant_table(
            study, [default, single], ["By default k is 2 below 40 features, 10 up to 160, then d - 150."]
        ),
        small.judged(over_datasets(changes(single, default, study.datasets)), lambda e: e.above(-SMALL_LOSS)),
        _beats_baselines(study, "Table 7", "With k = 1", {"k": 1}, "67.0"),
    ]


def table8(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    default = study.default()
    fewer, more = (
        study.variant(label, {"hidden_layers": layers}, paper_column(8, f"hidden_layers={layers}"))
        for label, layers in (("1 layer", 1), ("3 layers", 3))
    )
    note = (
        "The default has 2 hidden layers. The paper gives no widths for the others: we drop the second "
        "hidden layer of F and of G, or repeat it with the same width."
    )
    shallow = Statement("Table 8", "One hidden layer fewer costs little F1.", "-2.8 points of F1", SMALL_RULE)
    deep = Statement("Table 8", "One hidden layer more lowers F1.", "-10.2 points of F1", LOWER_RULE)
    return [
        variant_table(study, [default, fewer, more], [note]),
        _loss_table(study, [default, fewer, more]),
        shallow.judged(
            over_datasets(changes(fewer, default, study.datasets)), lambda e: e.above(-SMALL_LOSS)
        ),
        _beats_baselines(study, "Table 8", "With one hidden layer", {"hidden_layers": 1}, "66.8"),
        deep.judged(over_datasets(changes(more, default, study.datasets)), lambda e: e.below(0)),
        _gap_claim(study, default, more),
    ]


def appendix_f(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    default, rows = study.default(), study.variant("Other rows", {"negatives": "rows"})
    note = (
        "The paper prints no numbers for this variant, nor how it drew the negatives. We keep their number, "
        "m - 1: in training they are the same window of the next rows in the shuffled batch, and in scoring "
        "that of stored training rows, so that a row's score does not depend on the rows scored with it."
    )
    worse = Statement(
        "Appendix F", "Negatives from other rows give a lower F1.", "lower on almost all datasets", LOWER_RULE
    )
    found = changes(rows, default, study.datasets)
    ours = f"{{}} points of F1; lower on {sum(sum(values) < 0 for values in found.values())}"
    ours += f" of {sum(map(bool, found.values()))}"
    return [
        variant_table(study, [default, rows], [note]),
        worse.judged(over_datasets(found), lambda e: e.below(0), ours),
    ]


def _beats_baselines(study: Study, source: str, condition: str, settings: Settings, theirs: str) -> Claim:
    rivals = [study.contender(method=method) for method in published.BASELINES]
    return lead_claim(
        source,
        f"{condition}, ICL still has a higher mean F1 than every baseline.",
        f"{theirs}, although Table 3 gives KNN 67.7",
        pairwise_leads(Comparison([study.contender(settings), *rivals], published.DATASETS)),
    )


def _loss_table(study: Study, variants: Sequence[Variant]) -> Table:
    pairs = [(metric, variant) for metric in _LOSSES for variant in variants]
    rows: list[list[Cell]] = [
        [
            name,
            *(
                variant.score(name, metric, ".3f" if metric == "normal_loss" else ".2f")
                for metric, variant in pairs
            ),
        ]
        for name in study.datasets
        if any(variant.values(name, "normal_loss") for variant in variants[1:])
    ]
    return Table(
        f"{study.name}-losses",
        "Appendix H: mean loss of a window by number of hidden layers",
        ["Dataset", *(f"{_LOSSES[metric]}: {variant.label}" for metric, variant in pairs)],
        rows,
        [mean_row("Mean", rows)] if rows else [],
        [
            "Over the test rows of each class, all windows and all repeats, for the datasets that have a "
            "run with another depth. The paper's means over its 30 datasets: normal rows 0.016 by default "
            "and 0.014 with 3 layers; anomalous rows 1.54 and 0.96."
        ],
    )


def _gap_claim(study: Study, default: Variant, more: Variant) -> Claim:
    normal, anomalous = (changes(more, default, study.datasets, metric) for metric in _LOSSES)
    gaps = {name: [a - n for a, n in zip(anomalous[name], normal[name], strict=False)] for name in normal}
    return Statement(
        "Appendix H",
        "One hidden layer more narrows the gap between the losses of anomalous and normal rows.",
        "-0.58, from 1.52 to 0.95",
        f"Holds if the gap in the mean loss of a window, on the same splits, falls. {OVER_DATASETS}",
        evidence=f"{study.name}-losses",
    ).judged(over_datasets(gaps), lambda e: e.below(0), "{} in the gap", "+.2f")
