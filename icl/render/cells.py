"""The text of a table's cells and of its legend, shared by every format but CSV."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from icl.core.wording import counted
from icl.render.outputs import FAILED, SUBSAMPLED, Cell, Claim, Score, Table

GAP = "–"


def displayed(table: Table) -> Table:
    """The table as it is read: with a legend, and with the numbers of splits in one column or row."""
    if table.clean:
        rows = [list(map(_ours, row)) for row in table.rows]
        footer = [line for row in table.footer for line in _apart(row)]
        notes = (
            ["In paper: the row above, from the paper's cells."] if len(footer) > len(table.footer) else []
        )
        table = replace(table, rows=rows, footer=footer, notes=[*notes, *table.notes])
    counts = {score.splits for score in table.scores} - {0}
    over = counted(min(counts), "split") if len(counts) == 1 else "splits"
    table = replace(table, notes=[*_legend(table, over), *table.notes])
    if len(counts) < 2:
        return table
    if table.clean:
        by_column = list(zip(*table.rows, strict=True))[1:]
        return replace(table, footer=[*table.footer, ["Splits", *map(_splits, by_column)]])
    rows, footer = ([[*row, _splits(row)] for row in part] for part in (table.rows, table.footer))
    return replace(table, columns=[*table.columns, "Splits"], rows=rows, footer=footer)


def cell_text(cell: Cell) -> str:
    """For a score, our mean and SD, then the paper's value in brackets."""
    if isinstance(cell, Score):
        spread = "" if cell.sd is None else f"±{cell.sd:{cell.form}}"
        ours = GAP if cell.mean is None else f"{cell.mean:{cell.form}}{spread}"
        # A difference has a sign, but the paper's value beside it is no difference.
        paper = ("" if cell.paper is None else f"{cell.paper:{cell.form.lstrip('+')}}") + cell.paper_mark
        return ours + cell.mark + (f" [{paper}]" if paper else "")
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return GAP
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.4g}"


def is_bold(cell: Cell) -> bool:
    return isinstance(cell, Score) and cell.best


def is_underlined(cell: Cell, table: Table) -> bool:
    return table.runner_up and isinstance(cell, Score) and cell.second


def text_columns(table: Table) -> list[bool]:
    """For each column, whether it holds words, which go left, or numbers, which go right."""
    return [
        index == 0 or any(_is_words(row[index]) for row in table.rows) for index in range(len(table.columns))
    ]


def claims_table(claims: Sequence[Claim], title: str = "Claims") -> Table:
    rows = [[c.statement, c.verdict, c.published, f"{c.ours} ({c.uncertainty})"] for c in claims]
    return Table("claims", title, ["Claim", "Verdict", "Published", "These runs"], rows)


def _ours(cell: Cell) -> Cell:
    return cell.ours if isinstance(cell, Score) else cell


def _apart(row: Sequence[Cell]) -> list[list[Cell]]:
    """A summary row with our values, and under it one with the paper's if it has any."""
    theirs: list[Cell] = [
        Score(cell.paper, form=cell.form) if isinstance(cell, Score) and cell.paper is not None else ""
        for cell in row[1:]
    ]
    return [list(map(_ours, row)), *([["in paper", *theirs]] if any(theirs) else [])]


def _splits(cells: Iterable[Cell]) -> str:
    counts = [cell.splits for cell in cells if isinstance(cell, Score) and cell.splits]
    return "–".join(map(str, sorted({min(counts), max(counts)}))) if counts else ""


def _legend(table: Table, over: str) -> list[str]:
    scores = table.scores
    has_sd = any(score.sd is not None for score in scores)
    used = {
        f"mean±SD over {over}" if has_sd else "one split": any(score.splits for score in scores),
        "[brackets] hold the paper's value": any(score.paper is not None for score in scores),
        "bold is the best": any(score.best for score in scores),
        "underlined is the second best": any(is_underlined(score, table) for score in scores),
        f"{GAP} has no finished run": any(score.mean is None for score in scores),
        f"{SUBSAMPLED} was fitted on a subsample": any(SUBSAMPLED in score.mark for score in scores),
        f"{FAILED} has failed runs": any(FAILED in score.mark for score in scores),
    }
    legend = "; ".join(text for text, is_used in used.items() if is_used)
    return [f"Cells: {legend}."] if legend else []


def _is_words(cell: Cell) -> bool:
    return isinstance(cell, str) and re.search(r"[^\W\d_]{2}", cell.replace(" to ", " ")) is not None
