"""A leaderboard as the files of a paper."""

import hashlib
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np

from icl.compare.leaderboard import ratings, scope
from icl.compare.plots import COLUMN_WIDTH, PLOTS
from icl.compare.scores import Scores
from icl.compare.tables import dataset_table
from icl.core.version import __version__
from icl.harness.ledger import published_ledger
from icl.render.files import files_of, write_files
from icl.render.labels import file_stem
from icl.render.latex import escape_latex, to_latex
from icl.render.outputs import Figure, Table

#: A two-column document that shows all the other files. It is not named like a user's own paper.
PREVIEW = "benchmark_preview.tex"
# More columns of mean±SD than this cannot be read across a page.
_METHODS_IN_A_TABLE = 10
_PICTURES = ("pdf", "png")


@cache
def ledger_version() -> str:
    """The version of the stored runs to cite. It changes whenever one of them does."""
    return f"{__version__}+{hashlib.sha256(published_ledger().read_bytes()).hexdigest()[:8]}"


def version_notes(scores: Scores) -> list[str]:
    return [f"Stored runs: icl-anomaly leaderboard {ledger_version()}."] * bool(scores.runs.stored.any())


def beside_leaderboard(scores: Scores, prefix: str = "") -> list[Table | Figure]:
    """The figures that the runs allow, and the scores by dataset."""
    figures = [figure for kind, plot in PLOTS.items() for figure in plot(prefix + kind, scores)]
    return [*figures, *dataset_tables(f"{prefix}by_dataset", scores)]


def export(scores: Scores, board: Table, folder: Path) -> list[Path]:
    """Write each table and figure, a LaTeX float for each, references, and a document that inputs them."""
    # LaTeX has one set of labels, and takes a picture from the first folder that has a file of its name.
    tag = _tag(folder)
    outputs = [replace(board, notes=[*board.notes, *version_notes(scores)]), *beside_leaderboard(scores)]
    texts: dict[str, str] = {}
    files: dict[str, bytes] = {}
    for output in outputs:
        unique = f"{tag}-{output.name}"
        if isinstance(output, Table):
            table = replace(output, highlight=board.highlight, runner_up=True)
            texts[f"{output.name}.tex"] = to_latex(table, unique)
            files |= files_of([table], ("md", "csv"))
        else:
            texts[f"{output.name}.tex"] = _float(output, unique)
            files |= files_of([replace(output, name=unique)], _PICTURES)
    preview = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=0.8in]{geometry}",
        r"\usepackage{booktabs,graphicx,colortbl}",
        r"\begin{document}",
        r"\twocolumn[\section*{Results}]",
        *(rf"\input{{{output.name}}}" for output in outputs),
        r"\end{document}",
    ]
    texts |= {PREVIEW: "\n".join(preview) + "\n", **_references(scores)}
    files |= {name: text.encode() for name, text in texts.items()}
    outdated = _previous_export(folder).difference(files)
    written = write_files(files, folder)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    return written


def dataset_tables(name: str, scores: Scores) -> list[Table]:
    """`dataset_table` with the best methods first, cut into parts that fit the width of a page."""
    ordered = scores.select(scores.started().datasets, ratings(scores).index)
    whole = dataset_table(name, f"By dataset: {scope(scores)}", ordered)
    count = len(ordered.methods)
    parts = np.array_split(np.arange(1, count + 1), math.ceil(count / _METHODS_IN_A_TABLE))
    return [
        replace(
            whole.with_columns([0, *part]),
            name=name if number == 1 else f"{name}_{number}",
            title=whole.title + f", part {number} of {len(parts)}" * (len(parts) > 1),
            detail=True,
        )
        for number, part in enumerate(parts, 1)
    ]


def _tag(folder: Path) -> str:
    """The folder's path from the working directory, or else its last two parts, as one safe word."""
    path, here = folder.resolve(), Path.cwd().resolve()
    parts = path.relative_to(here).parts if here in path.parents else path.parts[-2:]
    return file_stem("_".join(parts)).replace(".", "-")


def _previous_export(folder: Path) -> set[str]:
    """The files that the last export wrote here. A paper must not go on showing one that is outdated."""
    if not os.path.isfile(folder / PREVIEW):
        return set()
    names = re.findall(
        rf"\\input{{(by_dataset_\d+|{'|'.join(PLOTS)})}}", (folder / PREVIEW).read_text("utf-8")
    )
    floats = "".join(path.read_text("utf-8") for n in names if (path := folder / f"{n}.tex").is_file())
    pictures = re.findall(rf"{{((?:[\w-]+-)?(?:{'|'.join(PLOTS)}))\.pdf}}", floats)
    return {
        *(f"{name}.{suffix}" for name in names for suffix in ("tex", *("md", "csv") * (name not in PLOTS))),
        *(f"{name}.{suffix}" for name in pictures for suffix in _PICTURES),
    }


def _float(figure: Figure, unique: str) -> str:
    kind = "figure" if figure.size[0] <= COLUMN_WIDTH else "figure*"
    lines = [
        r"% Needs \usepackage{graphicx}, and \graphicspath if the PDF is not beside the main file.",
        rf"\begin{{{kind}}}[tp]",
        rf"\centering\includegraphics[width=\linewidth]{{{unique}.pdf}}",
        rf"\caption{{{escape_latex(' '.join([f'{figure.title}.', *figure.notes]))}}}",
        rf"\label{{fig:{unique}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _references(scores: Scores) -> dict[str, str]:
    """One BibTeX file, the same in every export, and a sentence that cites this table's methods."""
    entries = (resources.files("icl.compare") / "baselines.bib").read_text("utf-8")
    sources: Mapping[str, Sequence[str]] = {
        key: methods.split() for key, methods in re.findall(r"@\w+{(\w+),\s+methods = {(.*)}", entries)
    }
    cited = [
        rf"{escape_latex(scores.label(method))}~\cite{{{key}}}"
        for method in scores.methods
        for key, methods in sources.items()
        if method in methods
    ]
    sentence = f"We compare with {', '.join(cited)}.\n" * bool(cited)
    sentence += "The stored runs are those of icl-anomaly~\\cite{iclanomaly}.\n" * bool(version_notes(scores))
    return {"baselines.bib": entries.replace("VERSION", ledger_version()), "baselines.tex": sentence}
