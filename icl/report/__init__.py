"""Tables, figures and verdicts, as functions of one DataFrame of runs."""

from icl.report.render.outputs import Cell, Claim, Figure, Output, Score, Table
from icl.report.results import Results

__all__ = ["Cell", "Claim", "Figure", "Output", "Results", "Score", "Table"]
