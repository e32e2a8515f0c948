"""The text of a table's cells and of its legend, shared by every format."""

import math
import re

from icl.report.outputs import Cell, Score, Table
from icl.report.results import FAILED, SUBSAMPLED

GAP = "–"


def main_text(cell: Cell) -> str:
    """The cell's value: for a score, our mean and SD."""
    if isinstance(cell, Score):
        if cell.mean is None:
            return GAP + cell.mark
        spread = "" if cell.sd is None else f"±{cell.sd:{cell.form}}"
        return f"{cell.mean:{cell.form}}{spread}{cell.mark}"
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return GAP
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.4g}"


def side_text(cell: Cell) -> str:
    """What stands beside a score's value: its number of splits and the paper's value."""
    if not isinstance(cell, Score):
        return ""
    splits = f"{cell.splits}×" if cell.splits else ""
    paper = ("" if cell.paper is None else f"{cell.paper:{cell.form}}") + cell.paper_mark
    return f"{splits} [{paper}]".strip() if paper else splits


def is_best(cell: Cell) -> bool:
    return isinstance(cell, Score) and cell.best


def text_columns(table: Table) -> list[bool]:
    """For each column, whether it holds words, which go left, or numbers, which go right."""
    return [
        position == 0 or any(_is_words(row[position]) for row in table.rows)
        for position in range(len(table.columns))
    ]


def caption(table: Table) -> list[str]:
    """A legend of the notation that the table uses, then its own notes."""
    scores = [cell for row in table.all_rows for cell in row if isinstance(cell, Score)]
    used = {
        "mean±SD over splits": any(score.sd is not None for score in scores),
        "N× is the number of splits": any(score.splits for score in scores),
        "[brackets] hold the paper's value": any(score.paper is not None for score in scores),
        "bold is our best": any(score.best for score in scores),
        f"{GAP} has no finished run": any(score.mean is None for score in scores),
        f"{SUBSAMPLED} was fitted on a subsample": any(SUBSAMPLED in score.mark for score in scores),
        f"{FAILED} has failed runs": any(FAILED in score.mark for score in scores),
    }
    legend = "; ".join(text for text, is_used in used.items() if is_used)
    return [*([f"Cells: {legend}."] if legend else []), *table.notes]


def _is_words(cell: Cell) -> bool:
    return isinstance(cell, str) and re.search(r"[^\W\d_]{2}", cell.replace(" to ", " ")) is not None
