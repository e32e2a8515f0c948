"""The counts behind Goix's "80 %": pairs of detectors that EM or MV orders as the labels do."""

from itertools import combinations

import numpy as np
import pandas as pd

from icl.papers import printed
from icl.papers.evidence import Evidence
from icl.papers.frames import plan_of, rows_of
from icl.render.outputs import Cell, Table

METHODS = ("iforest", "ocsvm", "lof")
#: By heading: the record's metric, its factor to Goix's units, its format, and 1 if larger is better.
FIGURES = {
    "ROC": ("auc", 0.01, ".3f", 1),
    "PR": ("pr_area", 0.01, ".3f", 1),
    "EM": ("em_goix", 1.0, ".1e", 1),
    "MV": ("mv_goix", 1.0, ".1e", -1),
}
_MIN_DATASETS = 10


def measured(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that have Goix's measure, with a column for each of `FIGURES` and one for what it kept."""
    own = runs[runs["name"].isin(plan_of(runs).variants)]
    figures = {heading: factor * own.get(metric, np.nan) for heading, (metric, factor, *_) in FIGURES.items()}
    kept = [record.details.get("emmv_goix") for record in own["record"]]
    return own.assign(**figures, kept=kept, name=own["method"]).dropna(subset="EM")


def agreement_table(name: str, parts: dict[str, pd.DataFrame]) -> Table:
    """`parts` has the `measured` runs of each setting."""
    rows: list[list[Cell]] = []
    for (setting, criterion), his in printed.GOIX_COUNTS.items():
        orders = _orders(parts[setting], criterion)
        rows.append([setting, criterion, "Goix, published", *his])
        for label, column in (("ours, his grids", criterion), ("ours, exact", "exact")):
            counts = (_count(agrees) if len(agrees) else None for agrees in _agreement(orders, column))
            rows.append([setting, criterion, label, *counts])
    columns = ["Setting", "Criterion", "Source", "With ROC", "With PR", "Where ROC and PR agree"]
    notes = [
        "Pairs of detectors (three a dataset) that the criterion orders as the labels do, by means over "
        'splits. His "80%" is the first row\'s 27/33.',
        "The exact rows use only draws in which both detectors had hits, and skip a pair unless most did.",
    ]
    return Table(name, "How often EM and MV agree with ROC and PR", columns, rows, notes=notes)


def share(runs: pd.DataFrame, criterion: str) -> Evidence | None:
    """How often the criterion finds the better of two detectors, where ROC and PR agree on it."""
    orders = _orders(measured(runs), criterion)
    agrees, exact = (_agreement(orders, column)[-1] for column in (criterion, "exact"))
    if agrees.empty:
        return None
    # The bootstrap resamples datasets, since the pairs of one dataset are not independent.
    by_dataset = agrees.groupby("dataset", sort=False).agg(["sum", "size"]).to_numpy()
    agreed, pairs = np.random.default_rng(0).choice(by_dataset, (10_000, len(by_dataset))).sum(axis=1).T
    low, high = np.quantile(agreed / pairs, [0.025, 0.975])
    datasets, facts = orders.index.nunique(), {"count": _count(agrees), "exact": _count(exact)}
    short_of = "datasets" * (datasets < _MIN_DATASETS)
    return Evidence(agrees.mean(), low, high, f"{datasets} of his 12 datasets", short_of, facts)


def _orders(runs: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """A row for each dataset and pair of detectors, with 1 where the first is better and 0 for a tie.

    The columns are `FIGURES` and the criterion's `exact` area, on the splits that all three detectors have.
    """
    runs = runs[runs["method"].isin(METHODS)]
    runs = runs[runs.groupby(["dataset", "seed"])["method"].transform("size") == len(METHODS)]
    rows = []
    for dataset in [name for name in plan_of(runs).datasets if name in set(runs["dataset"])]:
        for first, second in combinations([rows_of(runs, method, dataset) for method in METHODS], 2):
            leads = [sign * (first[key].mean() - second[key].mean()) for key, (*_, sign) in FIGURES.items()]
            rows.append([dataset, *np.sign([*leads, _exact_lead(first, second, criterion)])])
    return pd.DataFrame(rows, columns=["dataset", *FIGURES, "exact"]).set_index("dataset")


def _exact_lead(first: pd.DataFrame, second: pd.DataFrame, criterion: str) -> float:
    """In the mean area over the draws in which both had hits; NaN unless those are most draws."""
    key = f"log_{criterion.lower()}"
    logs = np.array([[v for kept in own["kept"] for v in kept[key]] for own in (first, second)], dtype=float)
    both = ~np.isnan(logs).any(axis=0)
    if both.mean() <= 0.5:
        return np.nan
    a, b = np.exp(logs[:, both]).mean(axis=1)
    return float(FIGURES[criterion][3] * (a - b))


def _agreement(orders: pd.DataFrame, column: str) -> list["pd.Series[bool]"]:
    """Whether each pair's order is ROC's, PR's, and theirs where they agree. A tie agrees with nothing."""
    orders = orders.dropna(subset=column)
    with_roc, with_pr = ((orders[column] == orders[key]) & (orders[column] != 0) for key in ("ROC", "PR"))
    return [with_roc, with_pr, with_roc[(orders["ROC"] == orders["PR"]) & (orders["ROC"] != 0)]]


def _count(agrees: "pd.Series[bool]") -> str:
    return f"{agrees.sum()}/{len(agrees)}"
