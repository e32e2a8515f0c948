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

from icl.report.cells import GAP, caption, is_best, main_text, side_text, text_columns
from icl.report.outputs import Cell, Score, Table

#: The width assumed when the output goes to a file or a pipe.
DEFAULT_WIDTH = 100
# Sentences wrap, and need no more room than this.
_WRAPPED_WIDTH = 24


def default_console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=DEFAULT_WIDTH)


def show(table: Table, console: Console | None = None) -> None:
    """Print a table. One that is too wide is cut into panels, each repeating the first column."""
    console = console or default_console()
    console.print(Text(f"\n{_printable(table.title)}", style="bold"))
    waiting = [main_text(row[0]) for row in table.rows if _has_no_run(row)]
    table = replace(table, rows=[row for row in table.rows if not _has_no_run(row)])
    for number, panel in enumerate(_panels(table, console.width)):
        console.print(Padding(_grid(table, panel), (int(number > 0), 0, 0, 0), expand=False))
    if waiting:
        console.print(Text(_printable(f"No finished run: {', '.join(waiting)}.")))
    for note in caption(table):
        console.print(Text(_printable(note), style="dim"))


def _has_no_run(row: Sequence[Cell]) -> bool:
    """Such rows would push the results off the screen, so they are named in one line instead."""
    return len(row) > 1 and all(isinstance(cell, Score) and main_text(cell) == GAP for cell in row[1:])


def _panels(table: Table, width: int) -> list[list[int]]:
    """The fewest groups of columns that fit, as even as they can be."""
    widths = [_narrowest(table, position) + 1 for position in range(len(table.columns))]
    others = list(range(1, len(widths)))
    for count in range(1, len(others) + 1):
        size = math.ceil(len(others) / count)
        panels = [[0, *others[start : start + size]] for start in range(0, len(others), size)]
        if size == 1 or all(sum(widths[position] for position in panel) - 1 <= width for panel in panels):
            return panels
    return [[0]]


def _narrowest(table: Table, position: int) -> int:
    cells = [row[position] for row in table.all_rows]
    texts = [text for cell in cells for text in (main_text(cell), side_text(cell))]
    words = _heading(table.columns[position]).split()
    return min(max(map(cell_len, [*texts, *words, ""])), _WRAPPED_WIDTH)


def _grid(table: Table, positions: list[int]) -> Grid:
    grid = Grid(box=box.HORIZONTALS, padding=0, show_edge=False)
    is_text = text_columns(table)
    for position in positions:
        grid.add_column(
            Text(_heading(table.columns[position])),
            justify="left" if is_text[position] else "right",
            overflow="fold",
            width=None if is_text[position] else _narrowest(table, position),
        )
    for rows in (table.rows, table.footer):
        grid.add_section()
        for row in rows:
            grid.add_row(*(_text(row[position]) for position in positions))
    return grid


def _heading(column: str) -> str:
    # A qualifier in brackets wraps on to the second line, where it is narrower without them.
    return _printable(column.replace(" (", " ").removesuffix(")") if column.endswith(")") else column)


def _text(cell: Cell) -> Text:
    text = Text.assemble((_printable(main_text(cell)), "bold" if is_best(cell) else ""))
    return text.append(f"\n{side}", style="dim") if (side := side_text(cell)) else text


def _printable(text: str) -> str:
    """A user's name for a dataset or method must not send escape codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
