"""A leaderboard as the files of a paper."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

from icl.compare.plots import COLUMN_WIDTH, PLOTS
from icl.compare.standings import Labeller, Standings
from icl.compare.tables import dataset_tables, leaderboard_table
from icl.render.files import files_of, write_files
from icl.render.latex import escape_latex
from icl.render.outputs import Figure, Table

#: A two-column document that shows all the other files. It is not named like a user's own paper.
PREVIEW = "benchmark_preview.tex"
_FORMATS = ("tex", "md", "csv", "pdf", "png")


def outputs_of(standings: Standings, label: Labeller, prefix: str = "") -> list[Table | Figure]:
    """The leaderboard, the figures if the runs allow any, and the scores by dataset."""
    figures = [plot(standings, label) for plot in PLOTS.values()] if min(standings.complete.shape) > 1 else []
    outputs: list[Table | Figure] = [
        leaderboard_table("leaderboard", standings, label),
        *figures,
        *dataset_tables("by_dataset", standings, label),
    ]
    return [replace(output, name=prefix + output.name) for output in outputs]


def export(standings: Standings, label: Labeller, folder: Path) -> list[Path]:
    """Write each table and figure, a LaTeX float for each, and a document that inputs the floats."""
    outputs = outputs_of(standings, label)
    floats = {f"{figure.name}.tex": _float(figure) for figure in outputs if isinstance(figure, Figure)}
    preview = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=0.8in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        r"\twocolumn[\section*{Results}]",
        *(rf"\input{{{output.name}}}" for output in outputs),
        r"\end{document}",
    ]
    texts = {**floats, PREVIEW: "\n".join(preview) + "\n"}
    files = files_of(outputs, _FORMATS)
    _remove_previous_export(folder, keep={output.name for output in outputs})
    return write_files(files | {name: text.encode() for name, text in texts.items()}, folder)


def _remove_previous_export(folder: Path, keep: set[str]) -> None:
    """Delete what the last export wrote and this one does not, so that no paper shows an outdated table."""
    if (folder / PREVIEW).is_file():
        names = re.findall(
            rf"\\input{{(by_dataset_\d+|{'|'.join(PLOTS)})}}", (folder / PREVIEW).read_text("utf-8")
        )
        for name, suffix in product(set(names) - keep, _FORMATS):
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)


def _float(figure: Figure) -> str:
    kind = "figure" if figure.size[0] <= COLUMN_WIDTH else "figure*"
    lines = [
        r"% Needs \usepackage{graphicx}, and \graphicspath if the PDF is not beside the main file.",
        rf"\begin{{{kind}}}[tp]",
        rf"\centering\includegraphics[width=\linewidth]{{{figure.name}.pdf}}",
        rf"\caption{{{escape_latex(' '.join([f'{figure.title}.', *figure.notes]))}}}",
        rf"\label{{fig:{figure.name}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
