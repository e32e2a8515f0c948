"""The findings as plain data, and the JSON file that --findings writes and --accept reads."""

import json
import math
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from icl.core.errors import InputError
from icl.core.files import write_atomically
from icl.io.cells import as_text, shown
from icl.tabular.findings import EXAMPLES, Finding, single_ids
from icl.tabular.reasons import Cell
from icl.tabular.scoring import Scored

VERSION = 1
#: Findings files, or findings as in `attrs["findings"]`.
Accept: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str] | Mapping[str, Any]]
_CONTEXT_CELLS = 3


def finding_records(scored: Scored) -> list[dict[str, Any]]:
    """Each finding with its examples. Rows count from 0."""
    rows = sorted({cell.row for finding in scored.findings for cell in finding.cells[:EXAMPLES]})
    names, chunk = scored.row_names(rows), scored.table.take(np.array(rows, dtype=int))
    used, positions = scored.reader.used, scored.reader.positions
    # Keys, and categories of many values, name the row's product or customer.
    naming = [k for k, column in enumerate(used) if column.kind == "key" or len(column.levels) >= 5]
    naming.sort(key=lambda k: -(len(used[k].levels) or np.inf))

    def example(cell: Cell) -> dict[str, Any]:
        blamed, partner = (cell.reason.column, cell.reason.partner) if cell.reason else (-1, None)
        hidden = {scored.identifier, *scored.ignored}
        others = [k for k in (partner, *naming) if k not in (None, blamed) and positions[k] not in hidden]
        at = int(np.searchsorted(chunk.rows, cell.row))
        texts = {k: as_text(chunk.columns[positions[k]].slice(at, 1))[0].as_py() for k in others[:9]}
        context = [f"{shown(scored.name(k))} = {shown(text)}" for k, text in texts.items() if text]
        described = {"reason": scored.cell_text(cell), "context": ", ".join(context[:_CONTEXT_CELLS])}
        return {"row": cell.row, "id": names[cell.row], "value": cell.text} | described

    return [
        _fields(scored, finding)
        | {"examples": [example(cell) for cell in finding.cells[:EXAMPLES]]}
        | {"rows": [cell.row for cell in finding.cells]}
        for finding in scored.findings
    ]


def write_findings(scored: Scored, path: str | PathLike[str]) -> None:
    """Rows count from 1, as in every output that people read."""
    content: dict[str, Any] = {"version": VERSION}
    for key, findings in (("findings", scored.findings), ("accepted", scored.accepted)):
        content[key] = [
            _fields(scored, finding)
            | {"cells": [{"row": c.row + 1, "value": c.text, "expected": c.expected or None} for c in cells]}
            for finding in findings
            for cells in [sorted(finding.cells, key=lambda cell: cell.row)]
        ]
    write_atomically(Path(path), json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def accepted_scores(sources: Iterable[Any]) -> dict[str, float]:
    """The highest score of each accepted finding. One that is given without a score has no limit."""
    scores: dict[str, float] = {}
    for source in sources:
        is_file = isinstance(source, str | PathLike)
        for number, finding in enumerate(_read_findings(source) if is_file else [source], 1):
            if not (isinstance(finding, Mapping) and isinstance(finding.get("id"), str)):
                place = f"Finding {number} of {source}" if is_file else "A finding given as accept"
                raise InputError(f"{place} has no id. Copy each finding whole from those of an earlier run.")
            score = given if isinstance(given := finding.get("score"), int | float) else math.inf
            scores |= {name: max(score, scores.get(name, score)) for name in single_ids(finding["id"])}
    return scores


def _read_findings(path: Any) -> list[Any]:
    remedy = "Give --accept a file that --findings wrote."
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. {remedy}") from error
    fields = content if isinstance(content, dict) else {}
    version, findings, accepted = fields.get("version"), fields.get("findings"), fields.get("accepted", [])
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} has version {version}, and this release reads {VERSION}. Upgrade icl.")
    if version != VERSION or not isinstance(findings, list) or not isinstance(accepted, list):
        raise InputError(f'{path} lacks "version": {VERSION} or a list of "findings". {remedy}')
    return findings + accepted


def _fields(scored: Scored, finding: Finding) -> dict[str, Any]:
    column = None if finding.column is None else scored.name(finding.column)
    named = {"id": finding.id, "kind": finding.kind, "column": column}
    score = round(finding.cells[0].score, 2) if finding.cells else None
    return named | {"sentence": finding.sentence, "count": finding.count, "score": score}
