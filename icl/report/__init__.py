"""Tables, figures and verdicts, as pure functions of run records."""

from icl.core.methods import method_label
from icl.report import published
from icl.report.render.outputs import Cell, Claim, Figure, Output, Score, Table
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
