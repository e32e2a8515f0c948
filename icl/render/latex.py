"""Tables as LaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from icl.render.cells import cell_text, displayed, is_bold, text_columns
from icl.render.labels import file_stem
from icl.render.outputs import Cell, Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\n": " ",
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
# With more columns, a table spans both columns of a page and its headings take two lines.
_NARROW_COLUMNS = 6


def escape_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def to_latex(table: Table) -> str:
    """A float, shrunk if it is wider than the page, or several if the rows do not fit on one page."""
    table = displayed(table)
    is_wide = len(table.columns) > _NARROW_COLUMNS
    kind = "table*" if is_wide else "table"
    alignment = "".join(
        ("p{5cm}" if _longest(table, index) > 45 else "l") if is_text else "r"
        for index, is_text in enumerate(text_columns(table))
    )
    # LaTeX numbers tables itself.
    title = re.sub(r"^((?:Table|Figure|Appendix) \w+): (.*)", r"\2 (the paper's \1)", table.title)
    header = " & ".join(_heading(column, is_wide) for column in table.columns) + r" \\"
    body = [*map(_row, table.rows), *[r"\midrule"] * bool(table.footer), *map(_row, table.footer)]
    notes = rf"\par\smallskip\parbox{{\linewidth}}{{{escape_latex(' '.join(table.notes))}}}"
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for start in range(0, max(len(body), 1), _ROWS_ON_A_PAGE):
        end = start + _ROWS_ON_A_PAGE
        lines += [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{escape_latex(title)}{', continued' if start else ''}}}",
            *([] if start else [rf"\label{{tab:{file_stem(table.name)}}}"]),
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


def _row(cells: Sequence[Cell]) -> str:
    texts = [(escape_latex(cell_text(cell)), is_bold(cell)) for cell in cells]
    return " & ".join(rf"\textbf{{{text}}}" if bold else text for text, bold in texts) + r" \\"
