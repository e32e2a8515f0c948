"""Tables in the terminal."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from icl.render.cells import GAP, cell_text, displayed, is_bold, text_columns
from icl.render.labels import escaped
from icl.render.outputs import Cell, Score, Table

#: No table is wider, whatever the terminal's width.
WIDTH = 100
# Sentences wrap, and need no more room than this.
_WRAPPED_WIDTH = 24


def default_console() -> Console:
    console = Console(highlight=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    return console


def show(table: Table, console: Console | None = None) -> None:
    """Print a table. One that is too wide is cut into panels, each repeating the first column."""
    console = console or default_console()
    console.print(Text(f"\n{escaped(table.title)}", style="bold"))
    waiting = [cell_text(row[0]) for row in table.rows if _has_no_run(row)]
    table = displayed(replace(table, rows=[row for row in table.rows if not _has_no_run(row)]))
    widths = _widths(table, by_word=False)
    if sum(widths) + len(widths) - 1 > console.width:
        widths = _widths(table, by_word=True)
    for number, panel in enumerate(_panels(widths, console.width)):
        grid = _grid(table, {index: widths[index] for index in panel}, console.width)
        console.print(Padding(grid, (int(number > 0), 0, 0, 0), expand=False))
    if waiting:
        console.print(Text(escaped(f"No finished run: {', '.join(waiting)}.")))
    for note in table.notes:
        console.print(Text(escaped(note), style="dim"))


def _has_no_run(row: Sequence[Cell]) -> bool:
    """Such rows would push the results off the screen, so they are named in one line instead."""
    return len(row) > 1 and all(isinstance(c, Score) and cell_text(c).split()[0] == GAP for c in row[1:])


def _widths(table: Table, by_word: bool) -> list[int]:
    """The room that each column needs. `by_word` puts the paper's value on a line of its own."""
    widths = []
    for column, *cells in zip(table.columns, *table.all_rows, strict=True):
        texts = _heading(column).split()
        for cell in cells:
            text = escaped(cell_text(cell))
            texts += text.split() if by_word and isinstance(cell, Score) else [text]
        widths.append(min(max(map(cell_len, ["", *texts])), _WRAPPED_WIDTH))
    return widths


def _panels(widths: Sequence[int], room: int) -> list[list[int]]:
    """The fewest groups of columns that fit, as even as they can be."""
    others = list(range(1, len(widths)))
    for count in range(1, len(others) + 1):
        size = math.ceil(len(others) / count)
        panels = [[0, *others[start : start + size]] for start in range(0, len(others), size)]
        if size == 1 or all(sum(widths[index] + 1 for index in panel) - 1 <= room for panel in panels):
            return panels
    return [[0]]


def _grid(table: Table, widths: dict[int, int], room: int) -> Grid:
    spare = room - sum(widths.values()) - 2 * len(widths)
    grid = Grid(box=box.HORIZONTALS, padding=(0, 0, 0, int(spare >= 0)), pad_edge=False, show_edge=False)
    is_text = text_columns(table)
    for index, width in widths.items():
        grid.add_column(
            Text(_heading(table.columns[index])),
            justify="left" if is_text[index] else "right",
            overflow="fold",
            width=None if width == _WRAPPED_WIDTH else width,
        )
    for rows in (table.rows, table.footer):
        grid.add_section()
        for row in rows:
            grid.add_row(*(Text(escaped(cell_text(row[i])), "bold" * is_bold(row[i])) for i in widths))
    return grid


def _heading(column: str) -> str:
    # A qualifier in brackets wraps on to the second line, where it is narrower without them.
    return escaped(column.replace(" (", " ").removesuffix(")") if column.endswith(")") else column)
