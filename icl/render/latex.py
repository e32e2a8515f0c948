"""Tables as LaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from icl.render.cells import cell_text, displayed, is_bold, is_underlined, text_columns
from icl.render.labels import escaped, file_stem
from icl.render.outputs import Cell, Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "²": "$^2$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "•": r"$^\bullet$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
    "→": r"$\to$",
    # The Greek letters that have a macro of their own name.
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΥΦΨΩ"},
    "λ": r"$\lambda$",
    "Λ": r"$\Lambda$",
}
_ROWS_ON_A_PAGE = 45
_SHADE = "[gray]{0.9}"
# With more columns, a table spans both columns of a page and its headings take two lines.
_NARROW_COLUMNS = 6


def escape_latex(text: str) -> str:
    return escaped(text, lambda part: "".join(_LATEX.get(character, character) for character in part))


def to_latex(table: Table, label: str | None = None) -> str:
    """A float, shrunk if it is wider than the page, or several if the rows do not fit on one page."""
    table = displayed(table)
    is_wide = len(table.columns) > _NARROW_COLUMNS
    kind = "table*" if is_wide else "table"
    alignment = "".join(
        rf">{{\columncolor{_SHADE}}}" * (table.columns[index] in table.highlight)
        + (("p{5cm}" if _longest(table, index) > 45 else "l") if is_text else "r")
        for index, is_text in enumerate(text_columns(table))
    )
    # LaTeX numbers tables itself.
    title = re.sub(r"^((?:Table|Figure|Appendix) \w+): (.*)", r"\2 (the paper's \1)", table.title)
    header = " & ".join(_heading(column, is_wide) for column in table.columns) + r" \\"
    rows, footer = ([_row(row, table) for row in part] for part in (table.rows, table.footer))
    body = [*rows, *[r"\midrule"] * bool(footer), *footer]
    notes = rf"\par\smallskip\parbox{{\linewidth}}{{{escape_latex(' '.join(table.notes))}}}"
    lines = [rf"% Needs \usepackage{{booktabs,graphicx{',colortbl' * bool(table.highlight)}}}."]
    for start in range(0, max(len(body), 1), _ROWS_ON_A_PAGE):
        end = start + _ROWS_ON_A_PAGE
        lines += [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{escape_latex(title)}{', continued' if start else ''}}}",
            *([] if start else [rf"\label{{tab:{label or file_stem(table.name)}}}"]),
            r"\smallskip\centering\scriptsize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"),
            *(*body[start:end], r"\bottomrule", r"\end{tabular}}"),
            *([notes] if end >= len(body) else []),
            rf"\end{{{kind}}}",
        ]
    return "\n".join(lines) + "\n"


def _longest(table: Table, index: int) -> int:
    return max((len(cell_text(row[index])) for row in table.all_rows), default=0)


def _heading(column: str, is_wide: bool) -> str:
    lines = column.split(" ", 1) if is_wide else [column]
    stacked = r" \\ ".join(map(escape_latex, lines))
    return rf"\shortstack[r]{{{stacked}}}" if len(lines) > 1 else stacked


def _row(cells: Sequence[Cell], table: Table) -> str:
    shade = rf"\rowcolor{_SHADE} " * (cells[0] in table.highlight)
    return shade + " & ".join(_cell(cell, table) for cell in cells) + r" \\"


def _cell(cell: Cell, table: Table) -> str:
    text = escape_latex(cell_text(cell))
    if is_bold(cell):
        return rf"\textbf{{{text}}}"
    return rf"\underline{{{text}}}" if is_underlined(cell, table) else text
