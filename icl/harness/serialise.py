"""A record as JSON, and back."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from icl.harness.record import Record, Run, canonical

VERSION = 1

_RUN_TYPES = {"dataset": str, "method": str, "seed": int, "settings": dict, "protocol": dict}
_NUMBER = (int, float)
_RECORD_TYPES: dict[str, type | tuple[type, ...]] = {
    "status": str,
    "fit_seconds": _NUMBER,
    "score_seconds": _NUMBER,
    "device": str,
    "error": (str, type(None)),
    **dict.fromkeys(
        ("metrics", "data", "diagnostics", "details", "provenance", "definition", "measures"), dict
    ),
}


def plain(value: Any) -> Any:
    """`value` in JSON's types. NaN and infinity, which JSON lacks, become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def to_json(record: Record) -> str:
    """One line, the same for equal records."""
    content = {field.name: getattr(record, field.name) for field in fields(Record)}
    content["run"] = {name: getattr(record.run, name) for name in _RUN_TYPES}
    return canonical({"version": VERSION, **content})


def from_json(text: str | bytes) -> Record:
    """Raises ValueError, with the reason, for anything but a whole record."""
    content = json.loads(text)
    if not isinstance(content, dict) or "version" not in content:
        raise ValueError("it is not a run record")
    if content["version"] != VERSION:
        raise ValueError(f"its format is version {content['version']}, and this release reads {VERSION}")
    record = Record(Run(**_checked(content.get("run"), _RUN_TYPES)), **_checked(content, _RECORD_TYPES))
    if record.status not in ("finished", "failed"):
        raise ValueError(f"its status is {record.status!r}")
    if not all(isinstance(value, _NUMBER) and math.isfinite(value) for value in record.metrics.values()):
        raise ValueError("a metric is not a number")
    if record.status == "finished":
        _checked(record.data, {"rows": int, "features": int})
    if not isinstance(record.definition.get("settings", {}), dict):
        raise ValueError("its definition has no settings")
    return record


def _checked(content: Any, types: Mapping[str, type | tuple[type, ...]]) -> dict[str, Any]:
    for name, expected in types.items():
        if not isinstance(content, dict) or name not in content or not isinstance(content[name], expected):
            raise ValueError(f"its field {name!r} is missing or of the wrong type")
    return {name: content[name] for name in types}
