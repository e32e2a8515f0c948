"""The HTML report: one file that needs no network. The template escapes every piece of the user's text."""

import math
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from icl.core.arrays import Floats
from icl.core.files import write_atomically
from icl.io.cells import as_text, shown
from icl.tabular.features import NumberFeature
from icl.tabular.scoring import Scored, describe_metrics

MAX_ROWS = 500
_MIN_ROWS = 10
_MAX_CELLS_SHOWN = 60
_NORMAL_ROWS = 500
_BINS = 60
#: A reason is also drawn against another column if their features correlate at least this much.
_RELATED = 0.4


def write_page(scored: Scored, path: Path) -> None:
    from jinja2 import Environment, StrictUndefined

    folder = resources.files("icl.tabular")
    assets = {part: (folder / f"page.{part}").read_text("utf-8") for part in ("html", "css", "js")}
    flagged = int(scored.flagged.sum())
    chunk = scored.table.take(scored.order[: min(max(flagged, _MIN_ROWS), MAX_ROWS)])
    cells = [as_text(column).to_pylist() for column in chunk.columns]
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
            "cells": [shown(column[i], 200) for column in cells[:_MAX_CELLS_SHOWN]],
        }
        for i, row in enumerate(chunk.rows.tolist())
    ]
    values = scored.model.encoder.as_seen(scored.reader.values(chunk))
    data = {
        "names": [shown(name) for name in scored.table.names[:_MAX_CELLS_SHOWN]],
        "histogram": _histogram(scored),
        "rows": rows,
        "columns": _add_reasons(rows, values, scored),
    }
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(assets["html"]).render(
        title=Path(scored.table.name).name,
        verdict=scored.verdict,
        metrics=describe_metrics(scored.metrics) if scored.metrics else "",
        summary=[line.strip() for line in scored.summary],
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


def _normal_values(scored: Scored) -> Floats:
    """Training rows; or, where the table is its own training, rows that are not flagged."""
    encoder = scored.model.encoder
    if not scored.is_own_training:
        return encoder.decode(scored.model.detector.reference_rows_)
    calm = scored.order[min(int(scored.flagged.sum()), len(scored.order) // 2) :]
    drawn = np.random.default_rng(0).choice(calm, min(len(calm), _NORMAL_ROWS), replace=False)
    return encoder.as_seen(scored.reader.values(scored.table.take(np.sort(drawn))))


def _add_reasons(rows: list[dict[str, Any]], values: Floats, scored: Scored) -> dict[int, dict[str, Any]]:
    """Give each row its reasons. Returns the normal data of the columns that these draw on."""
    normal = _normal_values(scored)
    features = [
        np.clip(np.nan_to_num(part.feature.transform(column)), -4, 4)
        for part, column in zip(scored.model.encoder.parts, normal.T, strict=True)
    ]
    partners: dict[int, int | None] = {}
    for row, row_values in zip(rows, values, strict=True):
        row["reasons"] = []
        for reason in scored.reasons.get(row["row"] - 1, []):
            if reason.column not in partners:
                partners[reason.column] = _most_related(features, reason.column)
            partner = partners[reason.column]
            row["reasons"].append(
                {
                    "column": reason.column,
                    "text": reason.text,
                    "value": _number(reason.value),
                    "expected": _number(reason.expected),
                    "partner": partner,
                    "partnerValue": None if partner is None else _number(row_values[partner]),
                }
            )
    drawn = {*partners, *(partner for partner in partners.values() if partner is not None)}
    return {
        k: _describe_axis(scored, k) | {"normal": [_number(v) for v in normal[:, k]]} for k in sorted(drawn)
    }


def _most_related(features: list[Floats], k: int) -> int | None:
    def unit(block: Floats) -> Floats:
        centred = block - block.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)

    own = unit(features[k])
    strengths = [
        0.0 if j == k else float(np.linalg.norm(own.T @ unit(other), 2)) for j, other in enumerate(features)
    ]
    return int(np.argmax(strengths)) if max(strengths) >= _RELATED else None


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
