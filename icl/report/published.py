"""The numbers that Shenkar & Wolf print in Tables 1, 2, 3 and 6. None of them is a result of ours."""

import csv
from importlib import resources

from icl.report.render.outputs import PaperValue

_ROWS = list(
    csv.DictReader((resources.files("icl.report") / "published.csv").read_text("utf-8").splitlines())
)
_CELLS: dict[tuple[bool, str, str, str], PaperValue] = {
    (row["table"] == "1", row["dataset"], row["method"], row["metric"]): (
        float(row["mean"]),
        float(row["sd"]) if row["sd"] else None,
    )
    for row in _ROWS
    if row["mean"]
}
_NOT_AVAILABLE = {(row["dataset"], row["method"], row["metric"]) for row in _ROWS if not row["mean"]}

#: The 30 datasets in the order of Table 2.
DATASETS = tuple(dict.fromkeys(row["dataset"] for row in _ROWS if row["table"] == "2"))
#: The ones whose files we could get. A claim counts Speech and Mulcross if they have runs, but never waits.
OBTAINED = frozenset(DATASETS) - {"speech", "mulcross"}
DEEP_BASELINES = (
    "drocc_thyroid",
    "drocc_arrhythmia",
    "drocc_abalone",
    "goad_thyroid",
    "goad_kddrev",
    "goad_kdd",
)
CLASSICAL_BASELINES = ("copod", "iforest", "knn", "pidforest_authors", "rrcf")
BASELINES = (*DEEP_BASELINES, *CLASSICAL_BASELINES)
#: The twelve methods of Tables 2 and 3.
METHODS = (*BASELINES, "icl")
#: Table 3 prints 73.9 here, which no forest comes near; its neighbours in the row are about 30.
MISPRINT = ("seismic", "iforest", "f1")
#: Appendix C: KNN's mean F1 over the 30 datasets, by its number of neighbours.
KNN_F1_BY_K = {1: 67.1, 2: 66.3, 5: 67.7, 10: 66.8, 20: 66.4}


def cell(dataset: str, method: str, metric: str = "f1") -> PaperValue | None:
    """The mean and SD in Table 2 or 3 (F1) or Table 6 (AUC), or None where the paper has no value."""
    return _CELLS.get((False, dataset, method, metric))


def is_not_available(dataset: str, method: str, metric: str = "f1") -> bool:
    """Whether the paper has this cell, and prints N/A in it."""
    return (dataset, method, metric) in _NOT_AVAILABLE


def table1_cell(dataset: str, method: str) -> PaperValue | None:
    """Table 1's F1, where "goad" and "drocc" each stand for one configuration a dataset."""
    return _CELLS.get((True, dataset, method, "f1"))
