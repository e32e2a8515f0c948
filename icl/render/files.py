"""Tables and figures as files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from icl.core.files import write_atomically
from icl.render.formats import to_csv, to_markdown
from icl.render.latex import to_latex
from icl.render.outputs import Figure, Output, Table
from icl.render.style import FIGURE_FORMATS, render

_TABLE_WRITERS = {"md": to_markdown, "csv": to_csv, "tex": to_latex}
FORMATS = (*_TABLE_WRITERS, *FIGURE_FORMATS)


def files_of(outputs: Iterable[Output], formats: Sequence[str] = FORMATS) -> dict[str, bytes]:
    """The content of each table's and figure's files, by file name."""
    files = {}
    for output in outputs:
        if isinstance(output, Table):
            for suffix, writer in _TABLE_WRITERS.items():
                if suffix in formats:
                    files[f"{output.name}.{suffix}"] = writer(output).encode()
        elif isinstance(output, Figure) and (wanted := [s for s in FIGURE_FORMATS if s in formats]):
            for suffix, content in render(output, wanted).items():
                files[f"{output.name}.{suffix}"] = content
    return files


def write_files(files: dict[str, bytes], folder: Path) -> list[Path]:
    for name, content in files.items():
        write_atomically(folder / name, content)
    return [folder / name for name in files]
