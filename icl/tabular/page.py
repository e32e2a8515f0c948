"""The HTML report: one file that needs no network. The template escapes every piece of the user's text."""

import math
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from icl.core.files import write_atomically
from icl.io.cells import as_text, shown
from icl.tabular.features import NumberFeature
from icl.tabular.scoring import Scored, describe_metrics
from icl.tabular.summary import describe_use

MAX_ROWS = 500
_MIN_ROWS = 10
_MAX_CELLS_SHOWN = 60
_NORMAL_ROWS = 500
_BINS = 60


def write_page(scored: Scored, path: Path) -> None:
    from jinja2 import Environment, StrictUndefined

    folder = resources.files("icl.tabular")
    assets = {part: (folder / f"page.{part}").read_text("utf-8") for part in ("html", "css", "js")}
    flagged = int(scored.flagged.sum())
    chunk = scored.table.take(scored.order[: min(max(flagged, _MIN_ROWS), MAX_ROWS)])
    cells = [as_text(column).to_pylist() for column in chunk.columns]
    visible = [j for j in range(len(cells)) if j not in scored.ignored][:_MAX_CELLS_SHOWN]
    identifier = scored.identifier
    rows = [
        {
            "rank": i + 1,
            "row": row + 1,
            "place": chunk.place(i),
            "name": "" if identifier is None else shown(cells[identifier][i]),
            "score": float(scored.scores[row]),
            "flagged": bool(scored.flagged[row]),
            "text": scored.reason_text(row),
            "cells": [shown(cells[j][i], 200) for j in visible],
        }
        for i, row in enumerate(chunk.rows.tolist())
    ]
    data = {
        "names": [shown(scored.table.names[j]) for j in visible],
        "histogram": _histogram(scored),
        "rows": rows,
        "columns": _add_reasons(rows, scored),
    }
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(assets["html"]).render(
        title=Path(scored.table.name).name,
        verdict=scored.verdict,
        metrics=describe_metrics(scored.metrics) if scored.metrics else "",
        summary=[line.strip() for line in describe_use(scored.model.columns, scored.reader)],
        identifier=None if identifier is None else shown(scored.table.names[identifier]),
        left_out=max(0, flagged - len(rows)),
        data=data,
        css=assets["css"],
        js=assets["js"],
    )
    write_atomically(path, page.encode(errors="replace"))


def _histogram(scored: Scored) -> dict[str, Any]:
    """Counts of unflagged and flagged rows; on a logarithmic axis if a few scores dwarf the rest."""
    scores = scored.scores
    usual = float(np.quantile(np.abs(scores), 0.9))
    knee = usual / 2 if scores.max() > 8 * usual else 0.0
    placed = np.arcsinh(scores / knee) if knee else scores
    edges = np.linspace(placed.min(), max(placed.max(), placed.min() + 1e-6), _BINS + 1)
    counts = [np.histogram(placed[scored.flagged == flag], edges)[0].tolist() for flag in (False, True)]
    by_threshold = np.array_equal(scored.flagged, scores > scored.model.threshold)
    return {
        "knee": knee,
        "edges": (knee * np.sinh(edges) if knee else edges).tolist(),
        "normal": counts[0],
        "flagged": counts[1],
        "threshold": scored.model.threshold if by_threshold else float(scores[scored.flagged].min()),
    }


def _add_reasons(rows: list[dict[str, Any]], scored: Scored) -> dict[int, dict[str, Any]]:
    """Give each row its reasons. Returns histograms of the scored table's columns that these name."""
    for row in rows:
        row["reasons"] = [
            {"column": r.column, "text": r.text, "value": _number(r.value), "expected": _number(r.expected)}
            for r in scored.reasons.get(row["row"] - 1, [])
        ]
    values = scored.model.encoder.as_seen(scored.reader.values(scored.table.sample(_NORMAL_ROWS, seed=0)))
    columns = {}
    for k in {reason["column"] for row in rows for reason in row["reasons"]}:
        known, axis = values[np.isfinite(values[:, k]), k], _describe_axis(scored, k)
        if axis["levels"]:
            places, counts = np.unique(known, return_counts=True)
            axis["levels"] = [level if i in places else "" for i, level in enumerate(axis["levels"])]
        else:
            counts, edges = np.histogram(np.clip(known, -1e15, 1e15), _BINS)
            places = (edges[1:] + edges[:-1]) / 2
        columns[k] = axis | {"normal": np.repeat(places, counts).tolist()}
    return columns


def _describe_axis(scored: Scored, k: int) -> dict[str, Any]:
    encoder = scored.model.encoder
    column, part = encoder.columns[k], encoder.parts[k]
    name = shown(column.name)
    if part.anchor is not None:
        name = f"days from {shown(encoder.columns[part.anchor].name)} to {name}"
    return {
        "name": name,
        "levels": [shown(level, 18) or "(blank)" for level in column.levels] if column.has_levels else None,
        "date": column.kind == "date" and part.anchor is None,
        "knee": part.feature.knee if isinstance(part.feature, NumberFeature) else 0,
    }


def _number(value: float) -> float | None:
    return float(np.clip(value, -1e150, 1e150)) if math.isfinite(value) else None
