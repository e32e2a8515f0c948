"""The whole report as one HTML file that needs no other, and no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib import resources

from jinja2 import Environment, StrictUndefined

from icl.render import cells
from icl.render.outputs import Section, Table
from icl.report import verdict


def html_page(
    title: str, sections: Sequence[Section], verdicts: verdict.Verdicts | None, files: Mapping[str, bytes]
) -> str:
    """`files` holds each figure as PNG, under its name."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["table"] = lambda output: isinstance(output, Table)
    template = environment.from_string((resources.files("icl.report") / "page.html").read_text("utf-8"))
    return template.render(
        title=title,
        sections=[section for section in sections if section.drawn],
        verdicts=verdicts,
        drawn={output.name for section in sections for output in section.drawn},
        verdict=verdict,
        cells=cells,
        png=lambda figure: b64encode(files[f"{figure.name}.png"]).decode(),
    )
