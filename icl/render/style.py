"""The one style of all figures, and their bytes, which depend on nothing but what is drawn."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from icl.render.labels import escaped
from icl.render.outputs import Canvas, Figure

#: Okabe and Ito's palette for colour-blind readers, without its yellow, which fades in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv<>PX*h"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#dddddd",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "image.cmap": "cividis",
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,
    "svg.hashsalt": "icl",
}
_WITHOUT_DATE: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": None},
}
FIGURE_FORMATS = tuple(_WITHOUT_DATE)


def line_style(index: int) -> dict[str, Any]:
    """Colour, dashes and marker of a figure's `index`th series, so that it stands out in grey too."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }


def plain_label(text: str) -> str:
    """A user's name as a label that matplotlib neither reads as mathematics nor hides from a legend."""
    return (" " if text.startswith("_") else "") + "\n".join(
        escaped(line, lambda part: part.replace("$", r"\$")) for line in text.split("\n")
    )


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the project's style. The user's matplotlibrc is ignored, and is left as it was."""
    import matplotlib.style
    from cycler import cycler

    style: list[Any] = ["default", {**_STYLE, "axes.prop_cycle": cycler(color=COLOURS)}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def canvas_of(figure: Figure) -> Canvas:
    """The drawn matplotlib figure."""
    import matplotlib.figure

    if isinstance(figure.draw, matplotlib.figure.Figure):
        return figure.draw
    with styled():
        canvas = matplotlib.figure.Figure(figsize=figure.size, dpi=_STYLE["savefig.dpi"])
        figure.draw(canvas)
        # Laid out here and never again: saving is quicker, and every format looks the same.
        if engine := canvas.get_layout_engine():
            engine.execute(canvas)
        matplotlib.rcParams["figure.constrained_layout.use"] = False
        canvas.set_layout_engine(None)
    return canvas


def render(figure: Figure, formats: Iterable[str] = FIGURE_FORMATS) -> dict[str, bytes]:
    """The figure's files by suffix."""
    canvas, files = canvas_of(figure), {}
    with styled():
        for suffix in formats:
            buffer = io.BytesIO()
            canvas.savefig(buffer, format=suffix, metadata=_WITHOUT_DATE[suffix])
            files[suffix] = _with_palette(buffer) if suffix == "png" else buffer.getvalue()
    return files


def _with_palette(png: io.BytesIO) -> bytes:
    """Line drawings look the same in 256 colours, at a third of the size."""
    from PIL import Image

    image, smaller = Image.open(png), io.BytesIO()
    reduced = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    reduced.save(smaller, "png", dpi=image.info["dpi"])
    return smaller.getvalue()
