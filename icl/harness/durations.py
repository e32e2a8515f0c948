"""Lengths of time, as users write and read them."""

import math

from icl.core.errors import InputError


def parse_duration(name: str, value: object) -> float:
    """`90s`, `10m`, `2h` or a bare number of seconds. `none` is infinite."""
    text = str(value).strip().lower()
    if text in ("none", "null"):
        return math.inf
    unit = {"s": 1, "m": 60, "h": 3600, "d": 86400}.get(text[-1:])
    try:
        seconds = float(text[:-1]) * unit if unit else float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise InputError(f"{name}={value} is not a length of time. Write it like 90s, 10m or 2h, or none.")
    return seconds


def format_duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{math.ceil(seconds)} s"
