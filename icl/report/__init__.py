"""Tables, figures and verdicts, as functions of one DataFrame of runs."""

from icl.compare.results import Results
from icl.render.outputs import Cell, Claim, Figure, Output, Score, Table

__all__ = ["Cell", "Claim", "Figure", "Output", "Results", "Score", "Table"]
