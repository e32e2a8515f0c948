"""Goix's dataset table, his ROC / PR / EM / MV tables, and the agreement counts behind his "80 %"."""

from itertools import combinations

import numpy as np
import pandas as pd

from icl import datasets
from icl.compare.tables import mark_best
from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.harness.record import Record
from icl.papers import printed
from icl.papers.emmv.agreement import Count, counts, pair_orders
from icl.papers.evidence import Evidence
from icl.papers.frames import Drawn, by_protocol, plan_of
from icl.render.outputs import Cell, Score, Table

MEASURE = "emmv_goix"
METHODS = ("iforest", "ocsvm", "lof")
SETTINGS = {"holdout_clean": "novelty", "holdout_mixed": "unsupervised"}
#: By heading: the record's metric, its factor to Goix's units, its format, and 1 if larger is better.
FIGURES = {
    "ROC": ("auc", 0.01, ".3f", 1),
    "PR": ("pr_area", 0.01, ".3f", 1),
    "EM": ("em_goix", 1.0, ".1e", 1),
    "MV": ("mv_goix", 1.0, ".1e", -1),
}
NO_HITS = "†"
MIN_DATASETS = 10

#: Finished runs by (dataset, method).
Runs = dict[tuple[str, str], list[Record]]


def tables(frame: pd.DataFrame) -> Drawn:
    plan, runs = plan_of(frame), {setting: Runs() for setting in SETTINGS.values()}
    for part in by_protocol(frame):
        if setting := SETTINGS.get(plan_of(part).protocol.get("setting", "")):
            runs[setting] = _runs(part)
    names, methods = plan.datasets, [m for m in dict.fromkeys([*METHODS, *plan.methods]) if m in plan.methods]
    tallies = {key: _tally(runs[key[0]], names, key[1]) for key in printed.GOIX_COUNTS}
    return [
        _dataset_table(plan.name, names, runs),
        *(_results_table(plan.name, setting, runs[setting], names, methods) for setting in runs),
        _agreement_table(plan.name, tallies),
    ]


def agreement_share(frame: pd.DataFrame, criterion: str) -> Evidence | None:
    """How often the criterion finds the better of two detectors, where ROC and PR agree on it."""
    (*_, count), (*_, exact) = _tally(_runs(frame), plan_of(frame).datasets, criterion)
    if not count.pairs.sum():
        return None
    basis, short_of = (
        f"{counted(len(count.pairs), 'dataset')} of 12",
        "datasets" * (len(count.pairs) < MIN_DATASETS),
    )
    return Evidence(count.share, *count.interval(), basis, short_of, {"count": count, "exact": exact})


def _runs(frame: pd.DataFrame) -> Runs:
    own = frame[frame["name"].isin(plan_of(frame).variants())]
    own = own.loc[["em_goix" in record.metrics for record in own["record"]]]
    return own.groupby(["dataset", "method"])["record"].agg(list).to_dict()


def _dataset_table(prefix: str, names: list[str], runs: dict[str, Runs]) -> Table:
    novelty, unsupervised = (
        {dataset: records[0].data for (dataset, _), records in runs[setting].items() if records}
        for setting in SETTINGS.values()
    )
    rows: list[list[Cell]] = []
    notes = [
        "Anomalies beyond 10% of the normal rows are dropped at random before each split. The rows used are "
        "those of the unsupervised setting; the novelty setting also drops the training half's anomalies."
    ]
    for known in [datasets.entry(name) for name in names if name in datasets.suite("goix")]:
        assert known.paper_shape is not None
        his, data = known.paper_shape, (novelty | unsupervised).get(known.name, {})
        share = 100 * data["anomalies"] / data["rows"] if data else None
        rows.append(
            [
                _short(known.name),
                Score(data.get("rows"), paper=his.rows, form=",.0f"),
                Score(data.get("features"), paper=his.features, form=",.0f"),
                Score(share, paper=100 * his.anomalies / his.rows, form=".3g"),
                data["training_rows"] + data["test_rows"] if known.name in unsupervised else None,
            ]
        )
        notes += [f"{_short(known.name)}: {known.note}"] if known.note else []
    columns = ["Dataset", "Rows", "Features", "Anomalies, %", "Rows used"]
    return Table(f"{prefix}_datasets", "Goix's datasets", columns, rows, notes=notes, detail=True)


def _results_table(prefix: str, setting: str, runs: Runs, names: list[str], methods: list[str]) -> Table:
    rows: list[list[Cell]] = []
    for dataset in names:
        figures = [_cells(setting, runs, dataset, methods, heading) for heading in FIGURES]
        rows += [
            [_short(dataset), method_label(method), *cells, *_hits(runs.get((dataset, method), []))]
            for method, *cells in zip(methods, *figures, strict=True)
        ]
    source = "his slides" if setting == "novelty" else "his thesis"
    notes = [
        f"Brackets hold Goix's values, from {source}. Larger EM and smaller MV are better; both use his "
        "grids and z-scored units. PR is the trapezoid area. Bold marks a dataset's best detector.",
        "Hits are the uniform points in the 90% level set, as the median over draws. A draw's volume is "
        "uncertain by about one part in their square root, so 100 hits give 10%.",
        f"{NO_HITS} Some draws had no hit, and his grids then cap the area. Such a column has no best.",
    ]
    columns = ["Dataset", "Detector", *FIGURES, "Hits", "Draws without"]
    title = f"ROC, PR, EM and MV in the {setting} setting"
    return Table(f"{prefix}_{setting}", title, columns, rows, notes=notes, detail=True)


def _hits(records: list[Record]) -> list[Cell]:
    """The typical number of hits, and how many draws had none."""
    kept = [record.details[MEASURE] for record in records if "median_hits" in record.details[MEASURE]]
    if not kept:
        return [None, None]
    draws = [area for own in kept for area in own["log_em"]]
    return [
        round(float(np.median([own["median_hits"] for own in kept]))),
        f"{draws.count(None)}/{len(draws)}",
    ]


def _cells(setting: str, runs: Runs, dataset: str, methods: list[str], heading: str) -> list[Score]:
    metric, factor, form, sign = FIGURES[heading]
    cells = []
    for method in methods:
        records = runs.get((dataset, method), [])
        his = printed.column(method, f"goix {setting}").get((dataset, heading), Score())
        values = [factor * record.metrics[metric] for record in records]
        capped = heading in ("EM", "MV") and any(None in r.details[MEASURE]["log_em"] for r in records)
        cells.append(Score.of(values, paper=his.paper, mark=NO_HITS * capped, form=form))
    if any(cell.mean is None or cell.mark for cell in cells):
        return cells
    return mark_best(cells, sign)


def _tally(runs: Runs, names: list[str], criterion: str) -> tuple[tuple[Count, ...], tuple[Count, ...]]:
    """The counts by Goix's grids and by the exact areas, on the splits that all three detectors have."""
    complete = []
    for dataset in names:
        by_seed = [{record.run.seed: record for record in runs.get((dataset, m), [])} for m in METHODS]
        if seeds := sorted(set.intersection(*map(set, by_seed))):
            complete.append([[own[seed] for seed in seeds] for own in by_seed])

    def orders(heading: str) -> Floats:
        metric, _, _, sign = FIGURES[heading]
        means = [[np.mean([r.metrics[metric] for r in own]) for own in dataset] for dataset in complete]
        return pair_orders(sign * np.reshape(means, (-1, len(METHODS))))

    exact = [[_exact_order(a, b, criterion) for a, b in combinations(dataset, 2)] for dataset in complete]
    roc, pr = orders("ROC"), orders("PR")
    return counts(orders(criterion), roc, pr), counts(np.reshape(exact, roc.shape), roc, pr)


def _exact_order(first: list[Record], second: list[Record], criterion: str) -> float:
    """By the mean area over the draws in which both had hits; NaN unless those are most draws."""
    key = f"log_{criterion.lower()}"
    logs = np.array(
        [[v for r in own for v in r.details[MEASURE][key]] for own in (first, second)], dtype=float
    )
    both = ~np.isnan(logs).any(axis=0)
    if both.mean() <= 0.5:
        return np.nan
    a, b = np.exp(logs[:, both]).mean(axis=1)
    return float(FIGURES[criterion][3] * np.sign(a - b))


def _agreement_table(
    prefix: str, tallies: dict[tuple[str, str], tuple[tuple[Count, ...], tuple[Count, ...]]]
) -> Table:
    rows: list[list[Cell]] = []
    for key, (official, exact) in tallies.items():
        rows.append([*key, "Goix, published", *printed.GOIX_COUNTS[key]])
        for label, found in (("ours, his grids", official), ("ours, exact", exact)):
            rows.append([*key, label, *(str(count) if count.pairs.sum() else None for count in found)])
    columns = ["Setting", "Criterion", "Source", "With ROC", "With PR", "Where ROC and PR agree"]
    notes = [
        "Pairs of detectors (three a dataset) that the criterion orders as the labels do, by means over "
        'splits. His "80%" is the first row\'s 27/33.',
        "The exact rows use only draws in which both detectors had hits, and skip a pair unless most did.",
    ]
    return Table(
        f"{prefix}_agreement", "How often EM and MV agree with ROC and PR", columns, rows, notes=notes
    )


def _short(dataset: str) -> str:
    return dataset.removeprefix("goix_")
