"""Tables, figures and verdicts, as pure functions of run records."""

from icl.report import published
from icl.report.labels import method_label
from icl.report.outputs import Cell, Claim, Figure, Output, Score, Table
from icl.report.results import Results, mean_row

__all__ = [
    "Cell",
    "Claim",
    "Figure",
    "Output",
    "Results",
    "Score",
    "Table",
    "mean_row",
    "method_label",
    "published",
]
