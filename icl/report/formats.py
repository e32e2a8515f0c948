"""Tables as Markdown and CSV."""

import csv
import io
import re
from collections.abc import Sequence

from icl.report.cells import caption, is_best, main_text, side_text, text_columns
from icl.report.outputs import Cell, Score, Table

# CSV columns that a score adds after its mean.
_SCORE_FIELDS = {
    "sd": "SD",
    "splits": "splits",
    "mark": "mark",
    "paper": "paper",
    "paper_sd": "paper SD",
    "paper_mark": "paper mark",
}


def escape_markdown(text: str) -> str:
    """Text that GitHub shows as it is. An underscore inside a word is already plain."""
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def markdown_grid(table: Table) -> str:
    """The table alone, without its title and caption."""
    rule = [":--" if is_text else "--:" for is_text in text_columns(table)]
    header = [escape_markdown(column) for column in table.columns]
    rows = [[_markdown_cell(cell) for cell in row] for row in table.all_rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def to_markdown(table: Table, level: int = 1) -> str:
    notes = "".join(f"\n{escape_markdown(note)}\n" for note in caption(table))
    return f"{'#' * level} {escape_markdown(table.title)}\n\n{markdown_grid(table)}{notes}"


def _markdown_cell(cell: Cell) -> str:
    text = escape_markdown(main_text(cell))
    text = f"**{text}**" if is_best(cell) else text
    side = escape_markdown(side_text(cell)).replace(" ", "&nbsp;")
    return f"{text}<br><sub>{side}</sub>" if side else text


def to_csv(table: Table) -> str:
    """Numbers as numbers: a score's SD, split count and published value get columns of their own."""
    rows = table.all_rows
    header: list[object] = []
    lines: list[list[object]] = [[] for _ in rows]
    for position, column in enumerate(table.columns):
        cells = [row[position] for row in rows]
        scores = [cell for cell in cells if isinstance(cell, Score)]
        fields = [name for name in _SCORE_FIELDS if any(_field(score, name) is not None for score in scores)]
        header += [column, *(f"{column} {_SCORE_FIELDS[name]}" for name in fields)]
        for line, cell in zip(lines, cells, strict=True):
            line += [cell.mean if isinstance(cell, Score) else cell, *(_field(cell, name) for name in fields)]
    return csv_text([header, *lines])


def _field(cell: Cell, name: str) -> object:
    value = getattr(cell, name, None) if isinstance(cell, Score) else None
    return (value or None) if name in ("splits", "mark", "paper_mark") else value


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    """Rows as CSV, with six significant digits, and no text that a spreadsheet would run as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_csv_value(value) for value in row] for row in rows)
    return text.getvalue()


def _csv_value(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if value == value else ""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return value if re.fullmatch(r"[-+][\d. ,eto+-]*", value) else f"'{value}"
    return value
