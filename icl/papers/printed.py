"""The numbers that Shenkar & Wolf and Goix print. None of them is a result of ours."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from importlib import resources

from icl.render.outputs import Score

#: One method's cells, by dataset and metric. They have only the paper's fields.
PaperColumn = Mapping[tuple[str, str], Score]

#: The marks in printed.csv: the paper has no value, it quotes another paper's, or it evidently misprints it.
NOT_AVAILABLE, QUOTED, MISPRINT = "N/A", "†", "?"

_ROWS = list(csv.DictReader((resources.files("icl.papers") / "printed.csv").read_text("utf-8").splitlines()))
# These tables report other runs of cells that Table 2 has too, or other protocols.
_SEPARATE_TABLES = ("1", "4", "goix novelty", "goix unsupervised")
_COLUMNS: dict[tuple[str, str], dict[tuple[str, str], Score]] = defaultdict(dict)
for _row in _ROWS:
    _mean, _sd = (float(_row[key]) if _row[key] else None for key in ("mean", "sd"))
    _cells = _COLUMNS[_row["table"] if _row["table"] in _SEPARATE_TABLES else "", _row["column"]]
    _cells[_row["dataset"], _row["metric"]] = Score(paper=_mean, paper_sd=_sd, paper_mark=_row["mark"])

#: The 30 datasets in the order of Table 2.
DATASETS = tuple(dict.fromkeys(row["dataset"] for row in _ROWS if row["table"] == "2"))
#: Speech and Mulcross are optional: a verdict uses their runs if any exist.
OBTAINED = frozenset(DATASETS) - {"speech", "mulcross"}
DEEP_BASELINES = (
    *("drocc_thyroid", "drocc_arrhythmia", "drocc_abalone"),
    *("goad_thyroid", "goad_kddrev", "goad_kdd"),
)
CLASSICAL_BASELINES = ("copod", "iforest", "knn", "pidforest_authors", "rrcf")
BASELINES = (*DEEP_BASELINES, *CLASSICAL_BASELINES)
#: The twelve methods of Tables 2 and 3.
METHODS = (*BASELINES, "icl")
#: From Goix's thesis: a criterion's agreement with ROC, with PR, and with both where they agree.
GOIX_COUNTS = {
    ("novelty", "EM"): ("28/36", "29/36", "27/33"),
    ("novelty", "MV"): ("27/36", "26/36", "25/33"),
    ("unsupervised", "EM"): ("26/36", "27/36", "24/31"),
    ("unsupervised", "MV"): ("27/36", "28/36", "24/31"),
}


def column(name: str, table: str = "") -> PaperColumn:
    """The cells of a method and its settings, such as "icl k=1". Those of `table` replace the others."""
    return {**_COLUMNS.get(("", name), {}), **_COLUMNS.get((table, name), {})}
