"""Tables as Markdown and CSV."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from icl.render.cells import cell_text, claims_table, displayed, is_bold, is_underlined, text_columns
from icl.render.labels import escaped
from icl.render.outputs import Cell, Figure, Score, Section, Table

# The CSV columns that a score adds after its mean.
_SCORE_FIELDS = {
    "sd": "SD",
    "splits": "splits",
    "mark": "mark",
    "paper": "paper",
    "paper_sd": "paper SD",
    "paper_mark": "paper mark",
}
# Markdown is also read as plain text, so a character is escaped only where it would be markup.
_MARKUP = re.compile(
    r"""[\\`*|~$] | ^[>#]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word, an underscore is plain.
    | <(?![ ]) | &(?=\#?\w+;)     # A tag, an entity.
    | (?<=\])[(:]                 # A link, or its definition.
    """,
    re.VERBOSE,
)
# A signed number that is alone, in a range or followed by words is no formula.
_SIGNED_NUMBER = re.compile(r"[-+][\d.,e+-]*%?( [\w(\[][^|!@]*)?")


def escape_markdown(text: str) -> str:
    """Text that GitHub shows as it is."""
    return escaped(" ".join(text.split()), lambda part: _MARKUP.sub(r"\\\g<0>", part))


def markdown_grid(table: Table) -> str:
    """The cells alone, without the title and the notes."""
    rule = [":--" if is_text else "--:" for is_text in text_columns(table)]
    header, *rows = (
        [_markdown_cell(cell, table) for cell in row] for row in [table.columns, *table.all_rows]
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def to_markdown(table: Table, level: int = 1) -> str:
    table = displayed(table)
    notes = "".join(f"\n{escape_markdown(note)}\n" for note in table.notes)
    return f"{'#' * level} {escape_markdown(table.title)}\n\n{markdown_grid(table)}{notes}"


def figure_markdown(figure: Figure, path: str) -> str:
    caption = escape_markdown(" ".join([f"{figure.title.rstrip('.')}.", *figure.notes]))
    return f"![{figure.name}]({path})\n\n{caption}\n"


def section_markdown(section: Section, link: Callable[[str], str] = str) -> str:
    """One page with all of a section. `link` gives the path from the page to a file."""
    parts = [
        to_markdown(output, level=2)
        if isinstance(output, Table)
        else figure_markdown(output, link(f"{output.name}.png"))
        for output in [*section.drawn, *[claims_table(section.claims)] * bool(section.claims)]
    ]
    heading = f"# {escape_markdown(section.title)}\n"
    page = "\n".join(parts)
    return page[1:] if page.startswith(f"#{heading}") else f"{heading}\n{page}"


def _markdown_cell(cell: Cell, table: Table) -> str:
    text = escape_markdown(cell_text(cell))
    if is_bold(cell) or cell in table.highlight:
        return f"**{text}**"
    return f"<ins>{text}</ins>" if is_underlined(cell, table) else text


def to_csv(table: Table) -> str:
    """Numbers as numbers: a score's SD, split count and published value get columns of their own."""
    rows = table.all_rows
    header: list[object] = []
    lines: list[list[object]] = [[] for _ in rows]
    for index, column in enumerate(table.columns):
        cells = [row[index] for row in rows]
        fields = [name for name in _SCORE_FIELDS if any(_field(cell, name) is not None for cell in cells)]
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
    return _inert(value) if isinstance(value, str) else value


@lru_cache(maxsize=1024)
def _inert(text: str) -> str:
    text = escaped(text)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
