"""Goix's dataset table, his ROC / PR / EM / MV tables, and the agreement counts behind his "80 %"."""

from itertools import combinations
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from icl import datasets
from icl.compare.tables import mark_best
from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.papers import printed
from icl.papers.emmv.agreement import Counts, counts, pair_orders
from icl.papers.evidence import Evidence
from icl.papers.frames import Drawn, Plan, by_protocol, plan_of, rows_of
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


def tables(runs: pd.DataFrame) -> Drawn:
    plan, parts = plan_of(runs), dict.fromkeys(SETTINGS.values(), _measured(runs)[:0])
    for part in by_protocol(runs):
        if setting := SETTINGS.get(plan_of(part).protocol.get("setting", "")):
            parts[setting] = _measured(part)
    return [
        _dataset_table(plan, parts),
        *(_results_table(plan, setting, part) for setting, part in parts.items()),
        _agreement_table(plan, parts),
    ]


def agreement_share(runs: pd.DataFrame, criterion: str) -> Evidence | None:
    """How often the criterion finds the better of two detectors, where ROC and PR agree on it."""
    (*_, count), (*_, exact) = _tally(_measured(runs), plan_of(runs).datasets, criterion)
    if not count.pairs.sum():
        return None
    basis = f"{len(count.pairs)} of his 12 datasets"
    short_of = "datasets" * (len(count.pairs) < MIN_DATASETS)
    return Evidence(count.share, *count.interval(), basis, short_of, {"count": count, "exact": exact})


def _measured(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that have Goix's measure, with a column for each of `FIGURES` and one for what it kept."""
    own = runs[runs["name"].isin(plan_of(runs).variants())]
    figures = {heading: factor * own.get(metric, np.nan) for heading, (metric, factor, *_) in FIGURES.items()}
    kept = [record.details.get(MEASURE) for record in own["record"]]
    return own.assign(**figures, kept=kept, name=own["method"]).dropna(subset="EM")


def _dataset_table(plan: Plan, parts: dict[str, pd.DataFrame]) -> Table:
    novelty, unsupervised = (dict(zip(p["dataset"], p["record"], strict=True)) for p in parts.values())
    rows: list[list[Cell]] = []
    notes = [
        "Anomalies beyond 10% of the normal rows are dropped at random before each split. The rows used are "
        "those of the unsupervised setting; the novelty setting also drops the training half's anomalies."
    ]
    for known in [datasets.entry(name) for name in plan.datasets if name in datasets.suite("goix")]:
        assert known.paper_shape is not None
        his, record = known.paper_shape, (novelty | unsupervised).get(known.name)
        data = record.data if record else {}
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
    return Table(f"{plan.name}_datasets", "Goix's datasets", columns, rows, notes=notes, detail=True)


def _results_table(plan: Plan, setting: str, runs: pd.DataFrame) -> Table:
    methods = [method for method in dict.fromkeys([*METHODS, *plan.methods]) if method in plan.methods]
    rows: list[list[Cell]] = []
    for dataset in plan.datasets:
        by_method = {method: rows_of(runs, method, dataset) for method in methods}
        figures = [_cells(setting, dataset, by_method, heading) for heading in FIGURES]
        rows += [
            [_short(dataset), method_label(method), *cells, *_hits(own["kept"])]
            for (method, own), *cells in zip(by_method.items(), *figures, strict=True)
        ]
    source = "his slides" if setting == "novelty" else "his thesis"
    notes = [
        f"Brackets hold Goix's values, from {source}. Larger EM and smaller MV are better; both use his "
        "grids and z-scored units. PR is the trapezoid area. Bold marks a dataset's best detector.",
        "Hits are the uniform points in the 90% level set, as the median over draws. With n hits, a draw's "
        "volume has a relative error of about 1/sqrt(n).",
        f"{NO_HITS} Some draws had no hit, and his grids then cap the area. Such a column has no best.",
    ]
    columns = ["Dataset", "Detector", *FIGURES, "Hits", "Draws without"]
    title = f"ROC, PR, EM and MV in the {setting} setting"
    return Table(f"{plan.name}_{setting}", title, columns, rows, notes=notes, detail=True)


def _hits(details: "pd.Series[Any]") -> list[Cell]:
    """The typical number of hits, and how many draws had none."""
    if not (kept := [own for own in details if "median_hits" in own]):
        return [None, None]
    draws = [area for own in kept for area in own["log_em"]]
    return [round(median(own["median_hits"] for own in kept)), f"{draws.count(None)}/{len(draws)}"]


def _cells(setting: str, dataset: str, by_method: dict[str, pd.DataFrame], heading: str) -> list[Score]:
    *_, form, sign = FIGURES[heading]
    cells = []
    for method, own in by_method.items():
        his = printed.column(method, f"goix {setting}").get((dataset, heading), Score())
        capped = heading in ("EM", "MV") and any(None in kept["log_em"] for kept in own["kept"])
        cells.append(Score.of(own[heading], paper=his.paper, mark=NO_HITS * capped, form=form))
    return cells if any(cell.mean is None or cell.mark for cell in cells) else mark_best(cells, sign)


def _tally(runs: pd.DataFrame, names: list[str], criterion: str) -> tuple[Counts, Counts]:
    """The counts by Goix's grids and by the exact areas, on the splits that all three detectors have."""
    runs = runs[runs["method"].isin(METHODS)]
    runs = runs[runs.groupby(["dataset", "seed"])["method"].transform("size") == len(METHODS)]
    complete = [[rows_of(runs, m, name) for m in METHODS] for name in names if name in set(runs["dataset"])]

    def orders(heading: str) -> Floats:
        means = [[own[heading].mean() for own in dataset] for dataset in complete]
        return pair_orders(FIGURES[heading][3] * np.reshape(means, (-1, len(METHODS))))

    exact = [[_exact_order(a, b, criterion) for a, b in combinations(dataset, 2)] for dataset in complete]
    roc, pr = orders("ROC"), orders("PR")
    return counts(orders(criterion), roc, pr), counts(np.reshape(exact, roc.shape), roc, pr)


def _exact_order(first: pd.DataFrame, second: pd.DataFrame, criterion: str) -> float:
    """By the mean area over the draws in which both had hits; NaN unless those are most draws."""
    key = f"log_{criterion.lower()}"
    logs = np.array([[v for kept in own["kept"] for v in kept[key]] for own in (first, second)], dtype=float)
    both = ~np.isnan(logs).any(axis=0)
    if both.mean() <= 0.5:
        return np.nan
    a, b = np.exp(logs[:, both]).mean(axis=1)
    return float(FIGURES[criterion][3] * np.sign(a - b))


def _agreement_table(plan: Plan, parts: dict[str, pd.DataFrame]) -> Table:
    rows: list[list[Cell]] = []
    for key in printed.GOIX_COUNTS:
        official, exact = _tally(parts[key[0]], plan.datasets, key[1])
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
        f"{plan.name}_agreement", "How often EM and MV agree with ROC and PR", columns, rows, notes=notes
    )


def _short(dataset: str) -> str:
    return dataset.removeprefix("goix_")
