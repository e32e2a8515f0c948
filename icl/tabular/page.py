"""The HTML report: one file that needs no network and runs no script.

People forward it, so it holds only the rows that it shows, without ignored columns, and the counts behind
its charts. The template escapes every piece of the user's text.
"""

from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from icl.core.files import write_atomically
from icl.io.cells import NAME_WIDTH, as_text, shown
from icl.tabular.charts import finding_chart
from icl.tabular.findings import EXAMPLES
from icl.tabular.records import finding_records
from icl.tabular.scoring import Scored, describe_metrics
from icl.tabular.summary import describe_use

_MOST_ROWS, _FEWEST_ROWS = 200, 10
_MOST_FINDINGS, _MOST_CHARTS = 100, 30
_MOST_CELLS = 60
_CHARTED_CELLS = 500_000


def write_page(scored: Scored, path: Path) -> None:
    from jinja2 import Environment, StrictUndefined

    folder, table = resources.files("icl.tabular"), scored.table
    flagged = int(scored.flagged.sum())
    listed = {cell.row for finding in scored.findings[:_MOST_CHARTS] for cell in finding.cells[:EXAMPLES]}
    listed |= set(scored.order[: min(max(flagged, _FEWEST_ROWS), _MOST_ROWS)].tolist())
    rows = _rows(scored, sorted(listed, key=lambda row: scored.ranks[row]))
    hidden = {name for j, name in enumerate(table.names) if j in scored.ignored}
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string((folder / "page.html").read_text("utf-8")).render(
        title=Path(table.name).name,
        verdict=scored.verdict,
        metrics=describe_metrics(scored.metrics) if scored.metrics else "",
        findings=_findings(scored, {row["index"]: row["rank"] for row in rows}),
        finding_count=len(scored.findings),
        rows=rows,
        left_out=max(0, flagged - len(rows)),
        summary=[line.strip() for line in describe_use(scored.model.columns, scored.reader, hidden)],
        css=(folder / "page.css").read_text("utf-8"),
    )
    write_atomically(path, page.encode(errors="replace"))


def _findings(scored: Scored, ranks: dict[int, int]) -> list[dict[str, Any]]:
    table, reader = scored.table, scored.reader
    usual = reader.values(table.sample(min(5000, _CHARTED_CELLS // len(table.names)), seed=0))
    pairs = list(zip(scored.findings, finding_records(scored), strict=True))
    pairs = [pair for k, pair in enumerate(pairs) if k < _MOST_FINDINGS or not pair[0].cells]
    examples = np.array([cell.row for finding, _ in pairs for cell in finding.cells[:EXAMPLES]], dtype=int)
    values = dict(zip(examples.tolist(), reader.values(table.take(examples)), strict=True))
    for k, (finding, record) in enumerate(pairs):
        marks = [(values[cell.row], cell.reason) for cell in finding.cells[:EXAMPLES] if cell.reason]
        is_charted = k < _MOST_CHARTS and finding.column in range(len(reader.used)) and marks
        record["chart"] = finding_chart(reader, usual, marks) if is_charted else None
        for example in record["examples"]:
            example |= {"rank": ranks.get(example["row"]), "id": shown(example["id"])}
    return [record for _, record in pairs]


def _rows(scored: Scored, rows: list[int]) -> list[dict[str, Any]]:
    chunk, names = scored.table.take(np.array(rows)), scored.row_names(rows)
    visible = [j for j in range(len(chunk.columns)) if j not in scored.ignored]
    described = []
    for i, row in enumerate(rows):
        blamed = scored.blamed_positions(row)
        cells = [
            (
                shown(scored.table.names[j], NAME_WIDTH),
                shown(as_text(chunk.columns[j].slice(i, 1))[0].as_py(), 200),
                j in blamed,
            )
            for k, j in enumerate(visible)
            if k < _MOST_CELLS or j in blamed
        ]
        described.append(
            {
                "index": row,
                "rank": scored.ranks[row],
                "place": chunk.place(i),
                "name": shown(names[row]),
                "score": float(scored.scores[row]),
                "flagged": bool(scored.flagged[row]),
                "text": scored.reason_text(row),
                "cells": cells,
            }
        )
    return described
