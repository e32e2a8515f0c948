"""A clock for timing fits, which also counts the earlier work that a resumed fit builds on."""

import time
from typing import NamedTuple


class Seconds(NamedTuple):
    wall: float
    processor: float


_credited = Seconds(0.0, 0.0)


def now() -> Seconds:
    """Only the difference of two readings means anything."""
    return Seconds(time.perf_counter() + _credited.wall, time.process_time() + _credited.processor)


def since(start: Seconds) -> Seconds:
    end = now()
    return Seconds(end.wall - start.wall, end.processor - start.processor)


def credit(work: Seconds) -> None:
    """Add the time that an interrupted attempt spent on this fit."""
    global _credited
    _credited = Seconds(_credited.wall + work.wall, _credited.processor + work.processor)
