"""Tables as LaTeX."""

import re
from collections.abc import Sequence

from icl.report.cells import caption, is_best, main_text, side_text, text_columns
from icl.report.outputs import Cell, Table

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
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
    "→": r"$\to$",
    "Δ": r"$\Delta$",
    "α": r"$\alpha$",
    "θ": r"$\theta$",
    "ρ": r"$\rho$",
    "σ": r"$\sigma$",
    "τ": r"$\tau$",
    "χ": r"$\chi$",
}
_ROWS_ON_A_PAGE = 40
# With more columns, cells and headings take two lines, or the table would be shrunk beyond reading.
_COLUMNS_ON_ONE_LINE = 6


def escape_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def to_latex(table: Table) -> str:
    """A floating table, shrunk if it is wider than the page; or one that runs over several pages."""
    alignment = "".join(
        ("p{5cm}" if _longest(table, position) > 45 else "l") if is_text else "r"
        for position, is_text in enumerate(text_columns(table))
    )
    # LaTeX numbers tables itself.
    title = escape_latex(
        re.sub(r"^((?:Table|Figure|Appendix) \w+): (.*)", r"\2 (the paper's \1)", table.title)
    )
    notes = escape_latex(" ".join(caption(table)))
    is_wide = len(table.columns) > _COLUMNS_ON_ONE_LINE
    head = [
        r"\toprule",
        " & ".join(_heading(column, is_wide) for column in table.columns) + r" \\",
        r"\midrule",
    ]
    footer = [r"\midrule", *(_row(row, is_wide) for row in table.footer)] if table.footer else []
    body = [*(_row(row, is_wide) for row in table.rows), *footer, r"\bottomrule"]
    if len(table.all_rows) > _ROWS_ON_A_PAGE:
        lines = [
            r"% Needs \usepackage{booktabs,longtable}.",
            r"{\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{title}}} \\",
            *(*head, r"\endfirsthead", *head, r"\endhead", *body),
            r"\end{longtable}",
            rf"\noindent {notes}\par}}",
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table}[htbp]",
            rf"\caption{{{title}}}",
            r"\smallskip\centering\scriptsize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{alignment}}}", *head, *body, r"\end{tabular}}"),
            rf"\par\smallskip\parbox{{\linewidth}}{{{notes}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _longest(table: Table, position: int) -> int:
    return max((len(main_text(row[position])) for row in table.all_rows), default=0)


def _heading(column: str, is_wide: bool) -> str:
    lines = column.split(" ", 1) if is_wide else [column]
    stacked = r" \\ ".join(map(escape_latex, lines))
    return rf"\shortstack[r]{{{stacked}}}" if len(lines) > 1 else stacked


def _row(cells: Sequence[Cell], is_wide: bool) -> str:
    values = [
        rf"\textbf{{{escape_latex(main_text(cell))}}}" if is_best(cell) else escape_latex(main_text(cell))
        for cell in cells
    ]
    sides = [rf"{{\tiny {escape_latex(side)}}}" if (side := side_text(cell)) else "" for cell in cells]
    if is_wide and any(sides):
        return " & ".join(values) + " \\\\[-2pt]\n" + " & ".join(sides) + r" \\[1pt]"
    return " & ".join(f"{value} {side}".strip() for value, side in zip(values, sides, strict=True)) + r" \\"
