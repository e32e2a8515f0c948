"""Read JSON Lines, or one JSON array of objects. A nested object becomes columns named "outer.inner"."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from icl.core.errors import InputError
from icl.io import limits
from icl.io.table import Table


def read_json_lines(lines: Iterator[str], table: Table) -> Table:
    return _read(_parsed(lines, table.name), table)


def read_json_array(text: str, table: Table) -> Table:
    try:
        records = json.loads(text)
    except json.JSONDecodeError as error:
        raise _not_records(table.name, error.lineno, error.msg) from error
    return _read(((0, record) for record in records), table)


def _parsed(lines: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        if line.strip() and not line.lstrip().startswith(("```", "//", "#")):
            try:
                yield number, json.loads(line.strip().removesuffix(","))
            except json.JSONDecodeError as error:
                raise _not_records(name, number, error.msg) from error


def _read(records: Iterable[tuple[int, Any]], table: Table) -> Table:
    names: dict[str, None] = {}
    batch: list[dict[str, Any]] = []
    lines: list[int] = []

    def flush() -> None:
        table.add([[record.get(name) for record in batch] for name in names], lines)
        batch.clear()
        lines.clear()

    for line, record in records:
        if not isinstance(record, dict):
            raise _not_records(table.name, line or 1, f"it holds a {type(record).__name__}")
        if flat := dict(_flattened(record)):
            batch.append(flat)
            lines.append(line)
            names |= dict.fromkeys(flat)
            limits.check_width(table.name, len(names))
        if len(batch) * len(names) >= limits.CHUNK_CELLS:
            flush()
    flush()
    return table.finish(list(names))


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _not_records(name: str, line: int, why: str) -> InputError:
    return InputError(
        f"Line {line} of {name} is not a JSON object ({why}). "
        'Write each row on one line, like {"price": 3, "region": "North"}.'
    )
