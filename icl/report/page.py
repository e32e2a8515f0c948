"""The whole report as one HTML file that needs no other."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib import resources
from itertools import product

from jinja2 import Environment, StrictUndefined

from icl import datasets
from icl.compare.results import Results
from icl.compare.selection import select
from icl.compare.tables import leaderboard_table
from icl.core.errors import InputError
from icl.papers import verdict
from icl.render import cells
from icl.render.labels import METRICS
from icl.render.outputs import Section, Table

#: The figure beside the answer.
CHART = "agreement-chart"
_SUITES = {"adbench": "ADBench", "paper": "The ICL paper's datasets"}
_PROTOCOLS = {"paper": "clean training", "dte": "DTE's protocol", "unsupervised": "unsupervised"}


def html_page(
    title: str,
    results: Results,
    sections: Sequence[Section],
    verdicts: verdict.Verdicts | None,
    files: Mapping[str, bytes],
) -> str:
    """`files` holds each figure as PNG, under its name."""
    template, style, script = (
        (resources.files("icl.report") / f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["table"] = lambda output: isinstance(output, Table)
    drawn = {output.name: output for section in sections for output in section.drawn}
    return environment.from_string(template).render(
        title=title,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        sections=[section for section in sections if section.drawn],
        verdicts=verdicts,
        chart=drawn.get(CHART),
        boards=_leaderboards(results),
        drawn=drawn,
        verdict=verdict,
        cells=cells,
        png=lambda figure: b64encode(files[f"{figure.name}.png"]).decode(),
    )


def _leaderboards(results: Results) -> dict[str, dict[str, Table]]:
    """By datasets and protocol, then by metric. Those on which ICL has the most datasets come first."""
    others = set(results.full_frame["dataset"]).difference(datasets.names(), datasets.suite("synthetic"))
    groups = {label: [suite] for suite, label in _SUITES.items()} | {"Your datasets": sorted(others)}
    boards: dict[str, dict[str, Table]] = {}
    coverage: dict[str, int] = {}
    for (label, names), protocol, metric in product(
        groups.items(), _PROTOCOLS, ("auc", "f1", "average_precision")
    ):
        # A combination without runs has no leaderboard.
        with suppress(InputError):
            scores = select(results.with_failed, metric, names, protocol=protocol).started()
            if len(scores.methods) > 1:
                key = f"{label}, {_PROTOCOLS[protocol]}"
                board = leaderboard_table("", scores, highlight=[*{"icl"} & {*scores.methods}], tests=False)
                boards.setdefault(key, {})[METRICS[metric]] = board
                coverage[key] = scores.means.count().get("icl", 0)
    return dict(sorted(boards.items(), key=lambda item: -coverage[item[0]]))
